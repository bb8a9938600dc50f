"""Lemma C.3: what holds of every dual activation, since its Maclaurin coefficients are squares."""

from typing import Any

from sympy import Abs, And, Not, Or, Rational

from proofs_checks import Part, Proof, Statement, Variant, grid
from proofs_checks.integrals.branches import activations
from proofs_checks.proving.formulas import At, Choice, Eq, Even, If, Iff, Map
from proofs_checks.proving.steps import Step
from proofs_checks.theory.functions import PARITY, PARTS, EvenPart, HasParity, OddPart, SquareIntegrable
from proofs_checks.theory.hermite import (
    COMPLETE,
    MEAN_SQUARE,
    MEHLER,
    MIRRORED,
    AlmostConstant,
    Dual,
    Hermite,
    Null,
    squares,
)
from proofs_checks.theory.series import (
    ABEL,
    LINEARITY,
    ONE_TERM,
    POWERS,
    SERIES,
    Regular,
    Sum,
    Summable,
    terms,
)
from proofs_checks.theory.symbols import HALF, c, j, n, phi, t, x, y

_L2 = SquareIntegrable(phi)
_EVEN, _ODD = EvenPart(phi), OddPart(phi)
_VARIES = Not(AlmostConstant(phi))


def _dual(activation: Any, point: Any) -> Any:
    return At(Dual(activation), point)


def _terms(point: Any, activation: Any = phi) -> Any:
    return terms(squares(activation), point)


_SUM = Step(
    "The dual is the sum of its series.",
    And(Summable(_terms(t)), Eq(_dual(phi, t), Sum(_terms(t)))),
    [MEHLER, SERIES(f=Dual(phi), u=squares(phi))],
    given=[_L2, Abs(t) <= 1],
    known_as="lemma-C.3",
)
COEFFICIENTS_OF_PARTS = Step(
    "Each part keeps the Hermite coefficients of its parity.",
    And(
        SquareIntegrable(_EVEN),
        SquareIntegrable(_ODD),
        Eq(Hermite(n, _EVEN), Choice(Even(n), Hermite(n, phi), 0)),
        Eq(Hermite(n, _ODD), Choice(Even(n), 0, Hermite(n, phi))),
    ),
    [PARTS(f=phi), MIRRORED(h=_EVEN, a=HALF, b=HALF), MIRRORED(h=_ODD, a=HALF, b=-HALF)],
    given=[_L2],
    known_as="lemma-C.3",
)
DUALS_OF_PARTS = Step(
    "So its series is half the sum, or half the difference, of the series at t and at −t.",
    And(
        SquareIntegrable(_EVEN),
        SquareIntegrable(_ODD),
        Eq(At(EvenPart(Dual(phi)), t), _dual(_EVEN, t)),
        Eq(At(OddPart(Dual(phi)), t), _dual(_ODD, t)),
    ),
    [
        COEFFICIENTS_OF_PARTS,
        POWERS(x=t),
        PARTS(f=Dual(phi), x=t),
        _SUM(t=[t, -t]),
        _SUM(φ=[_EVEN, _ODD]),
        LINEARITY(u=_terms(t), v=_terms(-t), w=_terms(t, _EVEN), a=HALF, b=HALF),
        LINEARITY(u=_terms(t), v=_terms(-t), w=_terms(t, _ODD), a=HALF, b=-HALF),
    ],
    given=[_L2, Abs(t) <= 1],
    known_as="lemma-C.3",
)
OF_ITS_PARITY = Step(
    "An even or odd function has Hermite coefficients of one parity only.",
    Eq(_dual(phi, -t), c * _dual(phi, t)),
    [
        [PARITY(f=phi), MIRRORED(h=phi, a=0, b=c), POWERS(x=t), _SUM(t=[t, -t])],
        LINEARITY(u=_terms(t), v=_terms(t), w=_terms(-t), a=c, b=0),
    ],
    given=[_L2, HasParity(phi, c), Or(Eq(c, 1), Eq(c, -1)), Abs(t) <= 1],
    cases=[Eq(c, 1), Eq(c, -1)],
    known_as="lemma-C.3",
)

_GAIN = Map(n, Hermite(n, phi) ** 2 * (y**n - x**n))
_ORDERED = [_L2, x >= 0, x <= y, y <= 1]
_ONE_GAIN = Step(
    "No term falls from x to y, so the whole gain is at least that of any one term.",
    _dual(phi, y) - _dual(phi, x) >= At(_GAIN, j),
    [_SUM(t=[x, y]), LINEARITY(u=_terms(y), v=_terms(x), w=_GAIN, a=1, b=-1), ONE_TERM(v=_GAIN), POWERS],
    given=_ORDERED,
)
INCREASING = Step(
    "No term is negative. One with j ≥ 1 rises strictly, unless φ is constant.",
    And(_dual(phi, x) >= 0, _dual(phi, x) <= _dual(phi, y), If(_VARIES, x < y, _dual(phi, x) < _dual(phi, y))),
    [_ONE_GAIN, POWERS(n=[n, j]), COMPLETE, _SUM(t=x), ONE_TERM(v=_terms(x))],
    given=_ORDERED,
    known_as="lemma-C.3",
)
_ALL_INCREASING = Step(
    "The same holds of the parts.",
    And(INCREASING.claim, *(And(_dual(f, x) >= 0, _dual(f, x) <= _dual(f, y)) for f in (_EVEN, _ODD))),
    [INCREASING(φ=[phi, _EVEN, _ODD]), COEFFICIENTS_OF_PARTS],
    given=_ORDERED,
    known_as="lemma-C.3",
)
SPLIT = Step(
    "At ±t the dual is E ± O, where E and O are the duals of the parts at t.",
    And(
        Eq(_dual(phi, t), _dual(_EVEN, t) + _dual(_ODD, t)),
        Eq(_dual(phi, -t), _dual(_EVEN, t) - _dual(_ODD, t)),
        SquareIntegrable(_EVEN),
        SquareIntegrable(_ODD),
    ),
    [DUALS_OF_PARTS, PARTS(f=Dual(phi), x=t)],
    given=[_L2, Abs(t) <= 1],
    known_as="lemma-C.3",
)
BOUNDED = Step(
    "|E − O| ≤ E + O, with equality just where E or O is 0.",
    And(
        Abs(_dual(phi, t)) <= _dual(phi, Abs(t)),
        _dual(phi, Abs(t)) <= _dual(phi, 1),
        If(_VARIES, Abs(t) < 1, Abs(_dual(phi, t)) < _dual(phi, 1)),
        Iff(Eq(Abs(_dual(phi, -1)), _dual(phi, 1)), Or(Null(_ODD), Null(_EVEN))),
    ),
    [
        SPLIT(t=[Abs(t), 1]),
        INCREASING(φ=[phi, _EVEN, _ODD], x=[Abs(t), 1], y=1),
        MEAN_SQUARE(φ=[_EVEN, _ODD]),
    ],
    given=[_L2, Abs(t) <= 1],
    known_as="lemma-C.3",
)
SMOOTH_INSIDE = Step(
    "The dual is a power series.",
    Regular(Dual(phi)),
    [MEHLER, ABEL(f=Dual(phi), u=squares(phi))],
    given=[_L2],
    known_as="lemma-C.3",
)

_CASES = activations("relu", "abs")

lemma_c3 = Statement(
    "lemma-C.3",
    "General properties of dual activations",
    hypotheses=["φ ∈ L²(N(0, 1))"],
    uses=["definition-A.4"],
    parts=[
        Part(
            "(a)",
            "φ_even and φ_odd are in L², and their duals are the even and the odd part of dual(φ).",
            Proof(DUALS_OF_PARTS, cases=grid(phi=_CASES, t=[Rational(-1, 3)])),
            variants=[Variant("the parts swapped", claim=Eq(At(EvenPart(Dual(phi)), t), _dual(_ODD, t)))],
        ),
        Part(
            "(b)",
            "The duals of φ, φ_even and φ_odd are non-negative and increasing on [0, 1]; that of φ strictly so, "
            "unless φ is almost surely constant.",
            Proof(_ALL_INCREASING, cases=grid(phi=_CASES, x=[0], y=[Rational(1, 3)])),
            variants=[Variant("they are positive", claim=_dual(_ODD, x) > 0)],
        ),
        Part(
            "(c)",
            "|dual(φ)(t)| ≤ dual(φ)(|t|) ≤ dual(φ)(1), strictly inside (−1, 1) unless φ is almost surely constant. "
            "|dual(φ)(−1)| = dual(φ)(1) just if φ is almost surely even or odd.",
            Proof(BOUNDED, cases=grid(phi=_CASES, t=[-1, Rational(-1, 3)])),
            variants=[Variant("strictly at −1 too", claim=If(_VARIES, t < 1, Abs(_dual(phi, t)) < _dual(phi, 1)))],
        ),
        Part(
            "(d)",
            "dual(φ) is smooth on (−1, 1).",
            Proof(SMOOTH_INSIDE),
            variants=[Variant("so is φ", claim=Regular(phi))],
        ),
    ],
)
