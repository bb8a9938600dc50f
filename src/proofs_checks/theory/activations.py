"""Activations that meet Assumption 4: their jumps, their rescalings, and what the paper says of their duals."""

from functools import lru_cache
from typing import Any

import sympy
from sympy import Abs, And, Not, Or, sqrt

from proofs_checks.decay.networks import ASSUMPTION_4
from proofs_checks.integrals.branches import Branches
from proofs_checks.proving.formulas import At, Eq, ForAll, If, Iff, Ne, function, predicate
from proofs_checks.proving.steps import Assumed, Defined, Let, Textbook
from proofs_checks.theory.ends import Differentiable, Starts
from proofs_checks.theory.functions import (
    EvenPart,
    HasParity,
    IsEven,
    IsOdd,
    OddPart,
    Polynomial,
    PseudoDerivative,
    Slope,
    SquareIntegrable,
)
from proofs_checks.theory.hermite import AlmostConstant, BoundaryConstant, Dual, Hermite, Null
from proofs_checks.theory.symbols import AN_END, HALF, a, c, f, g, m, n, phi, tau, x


def its_smoothness(phi: Branches) -> int:
    """Return the m of a case: φ's smoothness if that is finite, and otherwise 0, which it does not have."""
    return 0 if phi.smoothness == sympy.oo else int(phi.smoothness)


Admissible = predicate("{0} meets Assumption 4", lru_cache(maxsize=64)(ASSUMPTION_4.test))
IsZero = predicate("{0} = 0", lambda phi: phi.is_zero)
IsConstant = predicate("{0} is constant", lambda phi: phi.degree is not None and phi.degree <= 0)
Jump = function("Δ_{1:()}({0})", lambda phi, k: phi.jump(int(k)))
Flat = predicate("Δ_k({0}) = 0 for k < {1}", lambda phi, m: bool(phi.smoothness >= m))
HasSmoothness = predicate(
    "{0} has the smoothness {1}", stands_for=lambda phi, m: And(Flat(phi, m), Ne(Jump(phi, m), 0))
)
Smooth = predicate("{0} has the smoothness ∞", lambda phi: phi.smoothness == sympy.oo)
Scaled = function("{0:()}(√{1:()}·)")
KINKED = [HasSmoothness(phi, m), m >= 1]


def has_parity(activation: Any) -> Any:
    return Or(IsEven(activation), IsOdd(activation))


SCALED = Defined("Definition A.4", Eq(At(Scaled(phi, a), x), At(phi, sqrt(a) * x)))
FLAT = Defined("Definition 6", And(Flat(phi, 0), Iff(Flat(phi, m + 1), And(Flat(phi, m), Eq(Jump(phi, m), 0)))))
ALWAYS_FLAT = Defined("Definition 6", Iff(Smooth(phi), ForAll(m, Flat(phi, m))))
ZERO = Defined("the zero function", Iff(IsZero(f), ForAll(x, Eq(At(f, x), 0))))
PLAIN = Textbook(
    "elementary algebra: constants are even polynomials, and polynomials have no jumps",
    And(
        If(IsZero(phi), IsConstant(phi)),
        If(IsConstant(phi), And(IsEven(phi), Polynomial(phi))),
        If(Polynomial(phi), And(Smooth(phi), Eq(Jump(phi, m), 0))),
    ),
)

_CALCULUS = "the rules of calculus: the rules of differentiation, on each half-line"
_PSI = Scaled(phi, a)
BOUNDED_BY_POWERS = Let(Admissible(phi), a > 0).by_textbook(
    "the rules of calculus: the normal law has all moments",
    And(SquareIntegrable(_PSI), SquareIntegrable(Scaled(Slope(phi), a))),
)
ALMOST_SURELY = Let(Admissible(phi), a > 0).by_textbook(
    "the rules of calculus: piecewise continuous functions that are equal almost surely are equal",
    And(
        Not(Null(_PSI)),
        Iff(AlmostConstant(_PSI), IsConstant(phi)),
        Iff(Null(OddPart(_PSI)), IsEven(phi)),
        Iff(Null(EvenPart(_PSI)), IsOdd(phi)),
    ),
)
RESCALED = Let(Admissible(phi), a > 0).by_textbook(
    _CALCULUS,
    And(
        Admissible(_PSI),
        Iff(IsConstant(_PSI), IsConstant(phi)),
        Iff(Flat(_PSI, m), Flat(phi, m)),
        Iff(Eq(Jump(_PSI, m), 0), Eq(Jump(phi, m), 0)),
    ),
)
DERIVED = Let(Admissible(phi), Flat(phi, m), m >= 1, Not(IsConstant(phi))).by_textbook(
    _CALCULUS,
    And(
        Admissible(Slope(phi)),
        Flat(Slope(phi), m - 1),
        Eq(Jump(Slope(phi), m - 1), Jump(phi, m)),
        PseudoDerivative(Slope(phi), phi),
        SquareIntegrable(Slope(phi)),
        Not(Null(Slope(phi))),
    ),
)
MIRRORED_SLOPE = Let(Admissible(phi)).by_textbook(
    _CALCULUS,
    And(
        Eq(Slope(EvenPart(phi)), OddPart(Slope(phi))),
        Eq(Slope(OddPart(phi)), EvenPart(Slope(phi))),
        If(HasParity(phi, c), HasParity(Slope(phi), -c)),
    ),
)
ITS_PARTS = Let(Admissible(phi)).by_textbook(
    _CALCULUS, And(Not(IsZero(phi)), *(Or(IsZero(part), Admissible(part)) for part in (EvenPart(phi), OddPart(phi))))
)

LEMMA_C2 = Assumed(
    "lemma-C.2",
    And(
        SquareIntegrable(f),
        Eq(Hermite(n + 1, f), Hermite(n, g) / sqrt(n + 1)),
        Differentiable(Dual(f)),
        If(Abs(x) <= 1, Eq(At(Slope(Dual(f)), x), At(Dual(g), x))),
    ),
    given=[PseudoDerivative(g, f), SquareIntegrable(g)],
)
THEOREM_A8 = Assumed(
    "theorem-A.8",
    And(
        Starts(Dual(phi), tau, Jump(phi, m) ** 2 * (-tau) ** (m + 1) * BoundaryConstant(m), m + HALF),
        BoundaryConstant(m) > 0,
    ),
    given=[Admissible(phi), Flat(phi, m), AN_END],
)
