"""Section 2: the network, and Sobolev spaces on the sphere."""

from typing import Any

import mpmath
import numpy as np
import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import Exact, Growth, Part, Statement, Variant, grid
from proofs_checks.definitions.polynomials import gegenbauer
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import real
from symbolic_nk import t

HALF = sympy.S.Half
# σ_w, σ_b and σ_i: random biases, zero-initialised ones, and none.
REGIMES = [(3 * HALF / 2, HALF, 2), (1, HALF, 0), (HALF, 0, 1)]
POINT = [0.6, -0.8]


def _network(phi: Any, widths: tuple[int, ...], sigmas: tuple[Any, ...], seed: int = 0) -> Any:
    return nk.FiniteNetwork(phi, list(widths), seed, *sigmas)


def _forward(phi: Any, widths: tuple[int, ...], sigmas: tuple[Any, ...], scaled_from: int = 2) -> list[mpf]:
    """Return z^(L) as Definition 1 writes it, with the library's draw of the parameters."""
    sigma_w, sigma_b, _ = map(real, sigmas)
    z, activation = mpmath.matrix(POINT), literal(phi)
    for layer, (weights, biases) in enumerate(_network(phi, widths, sigmas).parameters(), start=1):
        signal = z if layer == 1 else z.apply(activation)
        factor = sigma_w / mpmath.sqrt(len(signal)) if layer >= scaled_from else sigma_w
        z = factor * mpmath.matrix(weights.tolist()) * signal + sigma_b * mpmath.matrix(biases.tolist())
    return list(z)


def _moments(sigmas: tuple[Any, ...], seed: int) -> list[float]:
    (first, first_bias), (second, second_bias) = _network("x", (2, 50, 50), sigmas, seed).parameters()
    weights, biases = np.append(first, second), np.append(first_bias, second_bias)
    powers = [weights, weights**2, weights**4, biases, biases**2, first_bias * second_bias]
    return [float(power.mean()) for power in powers]


l, excess = sympy.symbols("l e", nonnegative=True, integer=True)
DEGREES = (16, 24, 32, 48, 64, 96)


def sobolev_weight(degree: Any, d: Any) -> Any:
    """Return the eigenvalue of 1 − Δ on the harmonics of a degree. Its s-th power weighs them in H^s."""
    return 1 + degree * (degree + d - 1)


def _one_minus_laplacian(degree: int, d: int) -> sympy.Expr:
    zonal = gegenbauer(degree, d).as_expr()
    return zonal - (1 - t**2) * zonal.diff(t, 2) + d * t * zonal.diff(t)


def _margins(power: int) -> list[sympy.Expr]:
    """Return by how much the weight exceeds (l+1)^power/2 and falls short of d·(l+1)^power, for d = 1 + e."""
    weight = sobolev_weight(l, 1 + excess)
    margins = [weight - (l + 1) ** power / 2, (1 + excess) * (l + 1) ** power - weight]
    return [sympy.collect(sympy.expand(margin), excess, sympy.factor) for margin in margins]


def _rough_kernel(beta: Any) -> sympy.Expr:
    return 2 - (1 - t) ** beta


def _spectrum(beta: Any, d: int, digits: int, at: tuple[int, ...]) -> list[mpf]:
    return eigenvalues(lambda point: 2 - (1 - point) ** real(beta), d, at, digits, root=(2 * beta).q)


lemma_2 = Statement(
    "lemma-2",
    "Sobolev spaces on the sphere",
    hypotheses=["d ≥ 1", "s > d/2"],
    notes=[
        "H^s is taken as the domain of (1 − Δ)^(s/2). Both spaces are then weighted sums of squares over the "
        "harmonics, and are equivalent just when the weights are comparable. That charts give the same H^s is "
        "cited theory."
    ],
    parts=[
        Part(
            "the weights of H^s",
            "1 − Δ acts on the harmonics of degree l as 1 + l(l + d − 1).",
            Exact(
                cases=grid(degree=[0, 1, 2, 5], d=[1, 2, 5]),
                computed=_one_minus_laplacian,
                claimed=lambda degree, d: sobolev_weight(degree, d) * gegenbauer(degree, d).as_expr(),
                how="The Laplace–Beltrami operator is applied to the zonal harmonic.",
            ),
            variants=[
                Variant(
                    "1 + l(l + d)",
                    claimed=lambda degree, d: sobolev_weight(degree, d + 1) * gegenbauer(degree, d).as_expr(),
                )
            ],
        ),
        Part(
            "the comparison",
            "Those weights to the power s lie between constant multiples of (l+1)^(2s), for all l ≥ 0.",
            Exact(
                computed=lambda: _margins(2),
                claimed=[(l - 1) ** 2 / 2 + excess * l, 2 * l + excess * (l**2 + l + 1)],
                how="With d = 1 + e, the margins in (l+1)²/2 ≤ 1 + l(l + d − 1) ≤ d·(l+1)² are sums of "
                "terms that are not negative.",
            ),
            variants=[Variant("(l+1)^s", computed=lambda: _margins(1))],
        ),
        Part(
            "the equivalence",
            "The RKHS is equivalent to H^s(S^d) just when c·(l+1)^(−2s) ≤ μ_l ≤ C·(l+1)^(−2s) for all l.",
            Growth(
                cases=grid(beta=[HALF, HALF / 2], d=[1, 2, 3]),
                at=DEGREES,
                computed=_spectrum,
                claimed=lambda beta, d: -2 * sympy.S(nk.DotProductKernel(_rough_kernel(beta)).rkhs(d).even.order),
                tolerance=0.001,
                how="The eigenvalues of 2 − (1 − t)^β in mpmath are set against the order s of the library's RKHS.",
            ),
            variants=[Variant("μ_l = Θ(l^(−2s−1))", claimed=lambda beta, d: -d - 2 * beta - 1)],
        ),
    ],
)
