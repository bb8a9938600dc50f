"""Lemma C.3: what holds of every dual activation, since its Maclaurin coefficients are squares."""

from typing import Any

from proofs_checks.paper.language import *

C3 = Item(
    "lemma-C.3", "General properties of dual activations", hypotheses=["φ ∈ L²(N(0, 1))"], uses=["definition-A.4"]
)

_L2 = SquareIntegrable(phi)
_EVEN, _ODD = EvenPart(phi), OddPart(phi)
_VARIES = Not(AlmostConstant(phi))


def _dual(activation: Any, point: Any) -> Any:
    return At(Dual(activation), point)


def _terms(point: Any, activation: Any = phi) -> Any:
    return terms(squares(activation), point)


_SUM = C3.let(_L2, Abs(t) <= 1).then(
    "The dual is the sum of its series.",
    And(Summable(_terms(t)), Eq(_dual(phi, t), Sum(_terms(t)))),
    [MEHLER, SERIES(f=Dual(phi), u=squares(phi))],
)
COEFFICIENTS_OF_PARTS = C3.let(_L2).then(
    "Each part keeps the Hermite coefficients of its parity.",
    And(
        SquareIntegrable(_EVEN),
        SquareIntegrable(_ODD),
        Eq(Hermite(n, _EVEN), Choice(Even(n), Hermite(n, phi), 0)),
        Eq(Hermite(n, _ODD), Choice(Even(n), 0, Hermite(n, phi))),
    ),
    [PARTS(f=phi), MIRRORED(h=_EVEN, a=HALF, b=HALF), MIRRORED(h=_ODD, a=HALF, b=-HALF)],
)
DUALS_OF_PARTS = C3.let(_L2, Abs(t) <= 1).then(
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
)
OF_ITS_PARITY = C3.let(_L2, HasParity(phi, c), Or(Eq(c, 1), Eq(c, -1)), Abs(t) <= 1).then(
    "An even or odd function has Hermite coefficients of one parity only.",
    Eq(_dual(phi, -t), c * _dual(phi, t)),
    [
        [PARITY(f=phi), MIRRORED(h=phi, a=0, b=c), POWERS(x=t), _SUM(t=[t, -t])],
        LINEARITY(u=_terms(t), v=_terms(t), w=_terms(-t), a=c, b=0),
    ],
)

_GAIN = Map(n, Hermite(n, phi) ** 2 * (y**n - x**n))
_ORDERED = [_L2, x >= 0, x <= y, y <= 1]
_ONE_GAIN = Let(*_ORDERED).then(
    "No term falls from x to y, so the whole gain is at least that of any one term.",
    _dual(phi, y) - _dual(phi, x) >= At(_GAIN, j),
    [_SUM(t=[x, y]), LINEARITY(u=_terms(y), v=_terms(x), w=_GAIN, a=1, b=-1), ONE_TERM(v=_GAIN), POWERS],
)
INCREASING = C3.let(*_ORDERED).then(
    "No term is negative. One with j ≥ 1 rises strictly, unless φ is constant.",
    And(_dual(phi, x) >= 0, _dual(phi, x) <= _dual(phi, y), If(_VARIES, x < y, _dual(phi, x) < _dual(phi, y))),
    [_ONE_GAIN, POWERS(n=[n, j]), COMPLETE, _SUM(t=x), ONE_TERM(v=_terms(x))],
)
_ALL_INCREASING = C3.let(*_ORDERED).then(
    "The same holds of the parts.",
    And(INCREASING.claim, *(And(_dual(f, x) >= 0, _dual(f, x) <= _dual(f, y)) for f in (_EVEN, _ODD))),
    [INCREASING(φ=[phi, _EVEN, _ODD]), COEFFICIENTS_OF_PARTS],
)
SPLIT = C3.let(_L2, Abs(t) <= 1).then(
    "At ±t the dual is E ± O, where E and O are the duals of the parts at t.",
    And(
        Eq(_dual(phi, t), _dual(_EVEN, t) + _dual(_ODD, t)),
        Eq(_dual(phi, -t), _dual(_EVEN, t) - _dual(_ODD, t)),
        SquareIntegrable(_EVEN),
        SquareIntegrable(_ODD),
    ),
    [DUALS_OF_PARTS, PARTS(f=Dual(phi), x=t)],
)
BOUNDED = C3.let(_L2, Abs(t) <= 1).then(
    "|E − O| ≤ E + O, with equality just where E or O is 0.",
    And(
        Abs(_dual(phi, t)) <= _dual(phi, Abs(t)),
        _dual(phi, Abs(t)) <= _dual(phi, 1),
        If(_VARIES, Abs(t) < 1, Abs(_dual(phi, t)) < _dual(phi, 1)),
        Iff(Eq(Abs(_dual(phi, -1)), _dual(phi, 1)), Or(Null(_ODD), Null(_EVEN))),
    ),
    [SPLIT(t=[Abs(t), 1]), INCREASING(φ=[phi, _EVEN, _ODD], x=[Abs(t), 1], y=1), MEAN_SQUARE(φ=[_EVEN, _ODD])],
)
SMOOTH_INSIDE = C3.let(_L2).then(
    "The dual is a power series.", Regular(Dual(phi)), [MEHLER, ABEL(f=Dual(phi), u=squares(phi))]
)

_CASES = activations("relu", "abs")

C3.claim("(a)", "φ_even and φ_odd are in L², and their duals are the even and the odd part of dual(φ).")
C3.proof(DUALS_OF_PARTS, cases=grid(phi=_CASES, t=[Rational(-1, 3)]))
C3.wrong("the parts swapped", claim=Eq(At(EvenPart(Dual(phi)), t), _dual(_ODD, t)))

C3.claim(
    "(b)",
    "The duals of φ, φ_even and φ_odd are non-negative and increasing on [0, 1]; that of φ strictly so, "
    "unless φ is almost surely constant.",
)
C3.proof(_ALL_INCREASING, cases=grid(phi=_CASES, x=[0], y=[Rational(1, 3)]))
C3.wrong("they are positive", claim=_dual(_ODD, x) > 0)

C3.claim(
    "(c)",
    "|dual(φ)(t)| ≤ dual(φ)(|t|) ≤ dual(φ)(1), strictly inside (−1, 1) unless φ is almost surely constant. "
    "|dual(φ)(−1)| = dual(φ)(1) just if φ is almost surely even or odd.",
)
C3.proof(BOUNDED, cases=grid(phi=_CASES, t=[-1, Rational(-1, 3)]))
C3.wrong("strictly at −1 too", claim=If(_VARIES, t < 1, Abs(_dual(phi, t)) < _dual(phi, 1)))

C3.claim("(d)", "dual(φ) is smooth on (−1, 1).")
C3.proof(SMOOTH_INSIDE)
C3.wrong("so is φ", claim=Regular(phi))
