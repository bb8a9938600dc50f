"""Lemma D.2: the recursion for the kernels of infinitely wide networks."""

from typing import Any

import sympy

from proofs_checks import ASSUMPTION_4, Exact, grid
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, UNEVEN, ZERO_INITIALISED, crossed, network
from proofs_checks.decay.wide_networks import claim_wide_limit, gram_of
from proofs_checks.definitions.networks import KINDS
from proofs_checks.definitions.polynomials import polynomial_mean
from proofs_checks.item import Item
from symbolic_nk.symbols import x

sigma_w, sigma_b, sigma_i = sympy.symbols("σ_w σ_b σ_i", positive=True)
FIRST, SECOND = (sympy.Matrix(sympy.symbols(names, real=True)) for names in ("x₁ x₂", "y₁ y₂"))


def _mean_of_one_neuron(f: sympy.Expr, kind: str) -> sympy.Expr:
    """Return the mean kernel of a network of two layers, which is the same at every width."""
    parameters = w1, w2, b1, v, b2 = sympy.symbols("w1 w2 b1 v b2")
    one, other = (
        sigma_w * v * f.subs(x, sigma_w * (w1 * point[0] + w2 * point[1]) + sigma_b * b1) + sigma_b * b2
        for point in (FIRST, SECOND)
    )
    product = one * other if kind == "NNGP" else sum(one.diff(p) * other.diff(p) for p in parameters)
    deviations = (1, 1, sigma_i, 1, sigma_i)
    return sum(
        coefficient * sympy.prod(sympy.factorial2(k - 1) * s**k for k, s in zip(powers, deviations, strict=True))
        for powers, coefficient in sympy.Poly(product, *parameters).terms()
        if not any(k % 2 for k in powers)
    )


def _recursion(extra: sympy.Expr) -> Any:
    """Return the field for k_2 as printed, with `extra` as the NTK's term σ_b²(1 − σ_i²)."""

    def claimed(f: sympy.Expr, kind: str) -> sympy.Expr:
        bias = (sigma_b * sigma_i) ** 2
        first = [bias + sigma_w**2 * u.dot(v) for u, v in ((FIRST, FIRST), (SECOND, SECOND), (FIRST, SECOND))]
        nngp = bias + sigma_w**2 * polynomial_mean(f, *first)
        gain = sigma_w**2 * polynomial_mean(f.diff(x), *first)
        return nngp if kind == "NNGP" else extra + nngp + gain * (extra + first[2])

    return claimed


WIDE = [network("relu", 2, BIASED), network("elu", 3, ZERO_INITIALISED), network("relu", 3, BIAS_FREE)]

D2 = Item(
    "lemma-D.2",
    "The recursion for the NNGP kernel and the NTK",
    hypotheses=[ASSUMPTION_4, DEFINED],
    uses=["definition-1", "assumption-4", "definition-D.1"],
)
D2.note("That the convergence is almost sure is cited theory. The simulations show it in the mean square.")

D2.claim(
    "two layers",
    "k_2^NNGP = σ_b²σ_i² + σ_w²·E[φ(u)φ(v)], and k_2^NTK = σ_b²(1 − σ_i²) + k_2^NNGP + σ_w²·E[φ′(u)φ′(v)]·k_1^NTK.",
)
D2.evidence(
    Exact,
    how="The mean over all parameters of a network of width 1, by Gaussian moments, against the recursion.",
    cases=grid(f=[sympy.S.One, x, x**2 + x], kind=KINDS),
    computed=_mean_of_one_neuron,
    claimed=_recursion(sigma_b**2 * (1 - sigma_i**2)),
)
D2.wrong("without σ_b²(1 − σ_i²)", claimed=_recursion(sympy.S.Zero))

_NNGP = "Empirical NNGP kernels converge to k_L = σ_b²σ_i² + σ_w²·E[φ(u)φ(v)], with (u, v) ~ N(0, Σ_(L−1))."
claim_wide_limit(D2, "NNGP", _NNGP, crossed([*WIDE, network("heaviside", 3, UNEVEN)], kind=["NNGP"]))
D2.wrong("σ_b² for σ_b²σ_i²", claimed=gram_of(sigma_i=1))

_NTK = "Empirical NTKs converge to σ_b²(1 − σ_i²) + k_L^NNGP + σ_w²·E[φ′(u)φ′(v)]·k_(L−1)^NTK."
claim_wide_limit(D2, "NTK", _NTK, crossed(WIDE, kind=["NTK"]))
D2.wrong("they converge to the NNGP kernel", claimed=gram_of(kind="NNGP"))
D2.wrong("σ_i plays no part", claimed=gram_of(sigma_i=1))
