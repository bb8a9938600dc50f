"""Lemma D.9: the behaviour of g_l, G_l and H_l at 1."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    Holds,
    Hypothesis,
    Inequality,
    Membership,
    Numerical,
    Outcome,
    Part,
    Q,
    Statement,
    Variant,
)
from proofs_checks.cases import Case
from proofs_checks.decay.boundary import FITTED_DIGITS, fitted_coefficient
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DISCONTINUOUS,
    KINKED,
    UNEVEN,
    WITHIN_REACH,
    ZERO_INITIALISED,
    Net,
    crossed,
    network,
    of_net,
)
from proofs_checks.integrals.quadrature import real
from proofs_checks.paper.appendix_d.appendix_d_07_layer_maps import LayerMaps

HALF = sympy.S.Half
NETWORKS = [
    network("heaviside", 2, BIASED),
    network("heaviside", 3, BIAS_FREE),
    network("x + sign(x)", 4, UNEVEN),
    network("relu", 2, BIASED),
    network("relu", 3, BIAS_FREE),
    network("relu", 3, UNEVEN),
    network("abs", 4, BIAS_FREE),
    network("elu", 3, ZERO_INITIALISED),
    network("repu(degree=3)", 3, BIAS_FREE),
    network("x**2 + x", 3, BIASED),
    network("sin", 3, BIAS_FREE),
    network("gelu", 2, UNEVEN),
]
DEEP = Hypothesis("l ≥ 3", lambda depth: depth >= 3)
INFINITELY_SMOOTH = Hypothesis("m = ∞", lambda phi: phi.smoothness == sympy.oo)


def _expansion(net: Net, function: str, order: Any, tau: int = 1) -> nk.Series:
    """Return the library's expansion of g_l, G_l or H_l, up to a positive factor."""
    if function != "g":
        return replace(net, kind="NNGP" if function == "G" else "NTK").kernel.expansion(tau, order)
    sigma_w, sigma_b, sigma_i = net.sigmas.values()
    bias = (sigma_b * sigma_i) ** 2
    variance = bias + sigma_w**2
    if net.depth > 2:
        variance = replace(net, depth=net.depth - 1).kernel.expansion(1, net.unit).coefficient(0)
    return nk.Dual(net.phi, variance).expansion(tau, order) * sigma_w**2 + bias


def _signs(net: Net, function: str, last: Any) -> dict[Any, int]:
    """Return the sign of each term up to t^last, leaving out the whole powers that the lemma leaves open."""
    terms = _expansion(net, function, last + net.unit / 2).stripped().terms
    open_from = 1 if function == "H" or net.jumps else 2
    return {e: int(sympy.sign(sympy.N(c, 20))) for e, c in terms.items() if not (e.is_integer and e >= open_from)}


def _printed(net: Net, function: str) -> dict[Any, int]:
    m = net.phi.smoothness
    if m == 0:
        return {0: 1, HALF if function == "g" else sympy.S(2) ** (1 - net.depth): -1}
    if function == "H":
        return {0: 1, m - HALF: (-1) ** m}
    return {0: 1, 1: -1, m + HALF: (-1) ** (m + 1)}


def _form(functions: str, where: Hypothesis) -> Holds:
    return Holds(
        how="The exponents of the library's exact expansion at 1, with the signs of their coefficients.",
        cases=crossed(NETWORKS, function=functions),
        where=[where],
        computed=of_net(lambda net, function: _signs(net, function, max(_printed(net, function)))),
        claimed=_matches(_printed),
    )


def _matches(form: Callable[[Net, str], dict[Any, int]]) -> Any:
    return of_net(lambda net, function: _signs(net, function, max(form(net, function))) == form(net, function))


def _constant(net: Net, function: str, l: int, exponent: Any) -> mpf:
    """Return the size of a coefficient of g_l(1 − t) or G_l(1 − t), fitted to values in mpmath."""

    def near_one(digits: int) -> Any:
        return lambda step: getattr(LayerMaps(net, digits), function)(l, 1 - step)

    return abs(fitted_coefficient(near_one, sympy.S(exponent)))


def _recursion(formula: Callable[..., mpf]) -> Any:
    """Return the field of a formula in b_l, c_l, B_(l−1), C_(l−1) and β = m + 1/2."""

    def value(net: Net) -> mpf:
        beta = net.phi.smoothness + HALF
        layers = (("g", net.depth), ("G", net.depth - 1))
        return formula(*(_constant(net, name, l, e) for name, l in layers for e in (1, beta)), real(beta))

    return of_net(value)


def _library_constant(net: Net) -> sympy.Expr:
    beta = net.phi.smoothness + HALF
    series = _expansion(net, "G", beta + HALF)
    return (-1) ** (net.phi.smoothness + 1) * series.coefficient(beta) / series.coefficient(0)


@dataclass(frozen=True, kw_only=True)
class _FittedInequality(Inequality):
    """One side has only the digits of a fit."""

    def examine(self, case: Case) -> Outcome:
        return super().examine({**case, "digits": FITTED_DIGITS})


lemma_d9 = Statement(
    "lemma-D.9",
    "Behaviour at 1",
    hypotheses=[ASSUMPTION_4, WITHIN_REACH, "l ≥ 2 is the depth, and m the smoothness"],
    uses=["notation-7", "lemma-D.8", "theorem-A.8", "proposition-B.2"],
    notes=[
        "The lemma holds, but the recursion C_l = b_l·C_(l−1)·(b_l·B_(l−1))^β in its proof does not. The right "
        "one is C_l = b_l·C_(l−1) + c_l·B_(l−1)^β, which gives the lemma's inequality, so Theorem 9 is unaffected. "
        "For ReLU without bias, b_l = B_l = 1 and c_l = C_2 = 2√2/(3π): then C_3 = 2·C_2, where the proof has C_2."
    ],
    parts=[
        Part(
            "1",
            "For m = 0, g_l(1−t) = 1 − c_l·t^(1/2) + Q(0, 1/2) and G_l(1−t) = 1 − C_l·t^(2^(1−l)) + Q(0, 2^(1−l)), "
            "with c_l, C_l > 0.",
            _form("gG", DISCONTINUOUS),
            variants=[Variant("G_l starts like g_l", claimed=_matches(lambda net, function: _printed(net, "g")))],
        ),
        Part(
            "2",
            "For 1 ≤ m < ∞, g_l(1−t) and G_l(1−t) are 1 − B·t − (−1)^m·C·t^(m+1/2) + Q(1, m+1/2), and H_l(1−t) is "
            "A + (−1)^m·D·t^(m−1/2) + Q(0, m−1/2), with positive constants.",
            _form("gGH", KINKED),
            variants=[
                Variant("H_l is like G_l", claimed=_matches(lambda net, function: _printed(net, "G"))),
                Variant(
                    "the signs do not depend on m",
                    claimed=_matches(lambda net, function: {e: 1 if e != 1 else -1 for e in _printed(net, function)}),
                ),
            ],
        ),
        Part(
            "2, the inequality",
            "C_l ≥ g_l′(1)·C_(l−1) for l ≥ 3.",
            _FittedInequality(
                how="C_l is the library's exact coefficient. The other side is fitted to values of "
                f"g_l and G_(l−1) in mpmath, to {FITTED_DIGITS} digits.",
                cases=NETWORKS,
                where=[KINKED, DEEP],
                smaller=_recursion(lambda b, c, B, C, beta: b * C),
                larger=of_net(_library_constant),
            ),
            variants=[Variant("C_l ≥ 3·g_l′(1)·C_(l−1)", smaller=_recursion(lambda b, c, B, C, beta: 3 * b * C))],
        ),
        Part(
            "2, the constant",
            "Behind it stands C_l = b_l·C_(l−1) + c_l·B_(l−1)^(m+1/2). This is not the formula of the printed proof.",
            Numerical(
                how="The library's exact C_l against constants fitted to values of g_l and G_(l−1) in mpmath.",
                cases=NETWORKS,
                where=[KINKED, DEEP],
                computed=of_net(_library_constant),
                claimed=_recursion(lambda b, c, B, C, beta: b * C + c * B**beta),
                digits=FITTED_DIGITS,
            ),
            variants=[
                Variant(
                    "the proof's C_l = b_l·C_(l−1)·(b_l·B_(l−1))^β",
                    claimed=_recursion(lambda b, c, B, C, beta: b * C * (b * B) ** beta),
                )
            ],
        ),
        Part(
            "3",
            "For m = ∞, g_l, G_l and H_l at τ(1−t) are in Q(−1, q) for every q.",
            Membership(
                how="The library's exact expansions at ±1, up to t³, have only whole powers.",
                cases=crossed(crossed(NETWORKS[3:], function="gGH"), tau=[1, -1]),
                where=[INFINITELY_SMOOTH],
                computed=of_net(lambda net, function, tau: _expansion(net, function, 3, tau)),
                claimed=Q(-1, sympy.oo),
            ),
            variants=[Variant("for finite m too", drop=[INFINITELY_SMOOTH])],
        ),
    ],
)
