"""What the library says of an activation, with kinks anywhere, confirmed in mpmath."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import mpmath
import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import FINITE_SMOOTHNESS, Exact, Membership, Numerical, grid
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.definitions.boundedness import Assumption4
from proofs_checks.definitions.duals import dual
from proofs_checks.integrals.branches import Branches, branches, compiled, literal
from proofs_checks.integrals.gaussian import hermite_coefficients, second_moment
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from proofs_checks.library.claims import claim_boundary_constants
from symbolic_nk import x
from symbolic_nk.activation.sources import expression_of

KINKED = ["elu", "relu6", "hardswish", "hardshrink", "max(0, x - 1/2)"]
HERMITE_COUNT = 16
CORRELATIONS = [-1, sympy.Rational(-1, 4), sympy.Rational(9, 10), 1]


def _probes(phi: Any) -> list[sympy.Rational]:
    beside = [sympy.Rational(str(b.evalf(20))) + side / sympy.S(10**6) for b in phi.breakpoints for side in (-1, 1)]
    return [*beside, *(sympy.Rational(2 * k + 1, 101) ** 3 * 20 + sympy.Rational(k, 997) for k in range(-50, 50))]


def _places(phi: Any) -> list[tuple[Any, int]]:
    """Return each break, and 0, with each order up to two past the smoothness."""
    highest = 2 + (phi.smoothness if phi.smoothness != sympy.oo else 0)
    return [(point, k) for point in sorted({*literal(phi).breaks, sympy.S.Zero}) for k in range(highest + 1)]


def _one_sided(phi: Any, k: int, side: str, point: Any) -> mpf:
    # A piece may end at a removable singularity, so the differences keep off the point itself.
    formula = literal(phi).formula(side, point)
    return mpmath.diff(
        lambda h: compiled(formula)(real(point) + h), 0, k, singular=True, direction=int(side + "1"), addprec=100
    )


def _jumps(phi: Any) -> list[mpf]:
    return [_one_sided(phi, k, "+", point) - _one_sided(phi, k, "-", point) for point, k in _places(phi)]


jumps = Item("library-jumps", "Jumps and smoothness")

jumps.claim("pieces", "phi.pieces give the function that was written down.")
jumps.evidence(
    Numerical,
    cases=[{"phi": text, "as_written": text} for text in [*KINKED, "max(x, x**3)", "min(exp(x), 2)"]],
    computed=lambda phi, as_written: [expression_of(as_written, {}).subs(x, v) for v in _probes(phi)],
    claimed=lambda phi, digits: [literal(phi)(point, digits) for point in _probes(phi)],
    scale=1,
    how="The formula as written is evaluated across the line, and just beside each break.",
)
jumps.wrong("mirrored", claimed=lambda phi, digits: [literal(phi)(-v, digits) for v in _probes(phi)])

jumps.claim("jumps", "phi.jump(k, at) is the jump of the k-th derivative, at each kink and at 0.")
jumps.evidence(
    Numerical,
    cases=grid(phi=[*KINKED, "tanh", "sin(x)/x"]),
    computed=_jumps,
    claimed=lambda phi: [phi.jump(k, at=point) for point, k in _places(phi)],
    scale=1,
    how="One-sided finite differences of the formulas on both sides, in mpmath.",
)
jumps.wrong("left minus right", claimed=lambda phi: [-phi.jump(k, at=b) for b, k in _places(phi)])

jumps.claim("smoothness", "phi.smoothness is the lowest order that jumps anywhere.")
jumps.evidence(
    Exact,
    cases=grid(phi=[*KINKED, "tanh"]),
    computed=lambda phi: literal(phi).smoothness,
    claimed=lambda phi: phi.smoothness,
    how="The formulas on both sides of each break are differentiated.",
)
jumps.wrong("only 0 counts", claimed=lambda phi: phi.smoothness_at(0))

jumps.claim("Assumption 4", "phi.assumption_4 says whether φ meets it.")
jumps.evidence(
    Membership,
    cases=grid(phi=[*KINKED, "softsign", "exp", "sin(exp(x))", "x*tanh(exp(x))", "celu(alpha=-1)"]),
    computed=lambda phi: literal(phi),
    claimed=Assumption4(),
    member=lambda phi: phi.assumption_4.holds,
    how="The growth of the branches is measured far out, in mpmath.",
)
jumps.wrong("all of them do", member=True)

hermite = Item("library-hermite", "Hermite coefficients, and the dual")

hermite.claim("coefficients", f"hermite_coefficients gives a_n = E[φ(Z)·h_n(Z)], here for n < {HERMITE_COUNT}.")
hermite.evidence(
    Numerical,
    cases=grid(phi=[*KINKED, "tanh"]),
    computed=lambda phi, digits: hermite_coefficients(phi, HERMITE_COUNT, 1, digits),
    claimed=lambda phi, digits: nk.hermite_coefficients(phi, HERMITE_COUNT, digits=digits),
    scale=lambda phi: mpmath.sqrt(second_moment(phi)),
    how="The integrals are computed in mpmath. Errors are relative to √E[φ²].",
)
hermite.wrong("at the variance 2", claimed=lambda phi, digits: nk.hermite_coefficients(phi, HERMITE_COUNT, 2, digits))

hermite.claim("the dual", "Dual(phi) gives E[φ(u)·φ(v)].")
hermite.evidence(
    Numerical,
    cases=grid(phi=[*KINKED, "gelu"]),
    computed=lambda phi, digits: [dual(phi, t, digits=digits) for t in CORRELATIONS],
    claimed=lambda phi, digits: nk.Dual(phi)(CORRELATIONS, digits=digits),
    scale=lambda phi: second_moment(phi),
    how="The Gaussian integral in mpmath, at four correlations. Errors are relative to E[φ²].",
)
hermite.wrong("at the variance 2", claimed=lambda phi, digits: nk.Dual(phi, 2)(CORRELATIONS, digits))


def boundary_term(phi: Any, tau: int, variance: int = 1) -> sympy.Expr:
    """Return the library's coefficient of ε^(s+1/2) in the dual."""
    return nk.Dual(phi, variance).expansion(tau, phi.smoothness + 1).coefficient(phi.smoothness + sympy.S.Half)


def _kinks_alone(phi: Any) -> Branches:
    """Return the piecewise power that has φ's leading jumps and is 0 near the origin, where it can be."""
    whole, s = literal(phi), int(phi.smoothness)
    powers = {b: whole.jump(s, b) * (x - b) ** s / sympy.factorial(s) for b in whole.breaks}
    terms = (branches(-power, b, 0) if b < 0 else branches(0, b, power) for b, power in powers.items())
    return reduce(lambda total, term: total.combine(term, add), terms)


boundary = Item("library-boundary", "The dual's singular term", hypotheses=[FINITE_SMOOTHNESS])


def _fitted_to(name: str, function: Callable[[Any], Branches], how: str) -> None:
    boundary.claim(name, "Dual(phi).expansion(τ, …) has the right coefficient of ε^(s+1/2), at both ends τ = ±1.")
    boundary.evidence(
        Numerical,
        cases=grid(phi=KINKED, tau=[1, -1]),
        computed=lambda phi, tau: dual_coefficient(function(phi), tau, phi.smoothness, real(boundary_term(phi, 1))),
        claimed=boundary_term,
        scale=lambda phi: boundary_term(phi, 1),
        digits=FITTED_DIGITS,
        how=how,
    )
    boundary.wrong("at the variance 2", claimed=lambda phi, tau: boundary_term(phi, tau, 2))


_fitted_to(
    "from the kinks",
    _kinks_alone,
    "Powers of ε are fitted, in mpmath, to the dual of the piecewise power with φ's leading jumps. "
    "That shows a term however faint it is beside the rest of φ's dual.",
)
_fitted_to("from the dual", literal, "Powers of ε are fitted to the dual's values next to τ, in mpmath.")
claim_boundary_constants(boundary)
