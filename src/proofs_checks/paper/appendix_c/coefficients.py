"""Definition C.4, Proposition C.5 and Lemmas C.8 and C.9: the Hermite coefficients of s_k."""

from typing import Any

from proofs_checks.paper.language import *

C4 = Item("definition-C.4", "Double factorial")
C4.define("", "n!! = n·(n − 2)⋯, down to 2 or 1, and n!! = 1 for every n ≤ 0.")

C5 = Item(
    "proposition-C.5",
    "Hermite coefficients of the reference activations",
    uses=["definition-A.6", "definition-C.1", "definition-C.4"],
)
C5.note("In the proof's case n = 0, (k−1)!!/k! is written as 1/k!. It is 1/k!!, as the next step has it.")


def _printed(z: Any) -> Any:
    return odd(z) * (-1) ** ((Max(1, z) - 1) / 2) * DoubleFactorial(z - 2) / DoubleFactorial(-z)


J = function("J({0})")
J_IS = Defined("J(n − k) is the printed coefficient times √(2π·n!)", Eq(J(z), _printed(z)))
J_RECURRENCE = C5.step(
    "The printed formula obeys a recurrence, on both sides of 0.",
    And(Eq(J(z + 2), -z * J(z)), Eq(J(1), 1), Iff(Eq(J(z), 0), Even(z))),
    [J_IS(z=[z, z + 2, 1]), DOUBLE_FACTORIAL(z=[z, -z, z - 2, -z - 2, -1, 1])],
    cases=[Even(z), And(Odd(z), z >= 1), Eq(z, -1), And(Odd(z), z <= -3)],
)
_AT_ZERO = Let(Even(n), induction=n).then(
    "So do the values of the Hermite polynomials at 0.",
    Eq(HermiteAtZero(n), J(n + 1)),
    [HERMITE_RECURRENCE(n=[0, n - 2]), J_RECURRENCE(z=n - 1)],
    hypothesis=[{"n": n - 2}],
)
_MOMENTS = Let(Odd(n - k), induction=k).then(
    "Each integration by parts lowers n and k together, or k by 2 where n = 0.",
    Eq(HalfMoment(k, n) * sqrt(2 * pi), factorial(k) * J(n - k)),
    [
        BY_PARTS(n=n - 1),
        BY_PARTS(k=k - 1, n=0),
        HERMITE_RECURRENCE(k=k - 1),
        _AT_ZERO(n=[n - 1, 0]),
        J_RECURRENCE(z=-k),
        Identity("The factorial.", Eq(factorial(k + 2), (k + 2) * (k + 1) * factorial(k)))(k=k - 2),
    ],
    hypothesis=[{"k": k - 1, "n": n - 1}, {"k": k - 2}],
    cases=[Eq(k, 0), And(k >= 1, n >= 1), And(Eq(k, 1), Eq(n, 0)), And(k >= 2, Eq(n, 0))],
)
COEFFICIENTS = C5.step(
    "The coefficients.",
    Eq(Hermite(n, Reference(k)), J(n - k) / sqrt(2 * pi * factorial(n))),
    [COEFFICIENT_OF_REFERENCE, _MOMENTS, J_RECURRENCE(z=n - k)],
)
_AS_PRINTED = C5.step(
    "That is the printed formula.",
    Eq(Hermite(n, Reference(k)), _printed(n - k) / sqrt(2 * pi * factorial(n))),
    [COEFFICIENTS, J_IS(z=n - k)],
)
_HALVES = [sign / (2 * factorial(k)) for sign in (-1, 1)]
_NEXT_HALVES = [sign / (2 * factorial(k + 1)) for sign in (-1, 1)]
IN_L2 = C5.step(
    "s_k is a polynomial on each half-line.",
    SquareIntegrable(Reference(k)),
    [REFERENCE, MONOMIAL(c=_HALVES), FINITE_MOMENTS(u=Map(x, _HALVES[0] * x**k), v=Map(x, _HALVES[1] * x**k))],
)
_PSEUDO_DERIVATIVE = C5.step(
    "The two halves of s_(k+1) meet at 0, and their derivatives are those of s_k.",
    PseudoDerivative(Reference(k), Reference(k + 1)),
    [
        REFERENCE(k=[k, k + 1]),
        MONOMIAL(c=_NEXT_HALVES, k=k + 1),
        POWER_RULE(c=_NEXT_HALVES),
        GLUED_POLYNOMIALS(u=Map(x, _NEXT_HALVES[0] * x ** (k + 1)), v=Map(x, _NEXT_HALVES[1] * x ** (k + 1))),
    ],
)

C5.claim("L²", "s_k is in L²(N(0, 1)).")
C5.proof(IN_L2)
C5.wrong("so is every function", claim=SquareIntegrable(x))

C5.claim("pseudo-derivative", "s_k is a pseudo-derivative of s_(k+1).")
C5.proof(_PSEUDO_DERIVATIVE)
C5.wrong("the other way round", claim=PseudoDerivative(Reference(k + 1), Reference(k)))

C5.claim("coefficients", "a_n(s_k) = odd(n−k)·(−1)^((max(1, n−k) − 1)/2)·(n−k−2)!!/((k−n)!!·√(2π·n!)).")
C5.proof(_AS_PRINTED, cases=grid(k=[0, 1, 4], n=[0, 3, 8]))
C5.wrong("without the sign", claim=Eq(_AS_PRINTED.claim.lhs, Abs(_AS_PRINTED.claim.rhs)))

C8 = Item("lemma-C.8", "A ratio of factorials", uses=["definition-A.2", "definition-C.4"])

# In Lemma C.8, the odd number m is 2n + 1.
_m = 2 * n + 1


def _ratio(p: Any, m: Any = _m) -> Any:
    return DoubleFactorial(m) / sqrt(factorial(m + p))


Y = function("Y({0}, {1})")
Y_IS = Defined(
    "Y(n, p) is the fourth power of the ratio of the two sides, at m = 2n + 1",
    Eq(Y(n, p), _ratio(p) ** 4 * _m ** (2 * p - 1)),
)


_LARGER = Step(
    "Definition C.4.", Eq(DoubleFactorial(_m + 2), (_m + 2) * DoubleFactorial(_m)), DOUBLE_FACTORIAL(z=_m + 2)
)
_NEXT_M = Identity(
    "From m to m + 2, at p = 0.",
    Eq(Y(n + 1, 0) * (_m + 1) ** 2, Y(n, 0) * _m * (_m + 2)),
    [Y_IS(n=[n, n + 1], p=0), _LARGER],
)
_NEXT_P = Identity("From p to p + 1.", Eq(Y(n, p + 1) * (_m + p + 1) ** 2, Y(n, p) * _m**2), Y_IS(p=[p, p + 1]))
_SQUEEZE = Step(
    "Wallis's squeeze: Y(n, 0) falls, and Y(n, 0)·m/(m + 1) rises.",
    And(Y(n, 0) <= 1, 2 * _m * Y(n, 0) >= _m + 1),
    [_NEXT_M(n=n - 1), Step("The first value.", Eq(Y(0, 0), 1), [Y_IS(n=0, p=0), DOUBLE_FACTORIAL(z=[1, -1])])],
    induction=n,
)
_FACTOR = Let(Y(n, p) >= 0).then(
    "That factor lies between 1/(p + 2)² and 1.",
    And(Y(n, p + 1) <= Y(n, p), Y(n, p) <= (p + 2) ** 2 * Y(n, p + 1)),
    [_NEXT_P],
)
BOUNDS = C8.step(
    "So the bounds do not depend on m.",
    And(Y(n, p) <= 1, 2 * factorial(p + 1) ** 2 * Y(n, p) >= 1),
    [_SQUEEZE, _FACTOR(p=p - 1)],
    induction=p,
)


def _c8(exponent: Any) -> Any:
    return Theta(Map(n, _ratio(p)), Map(n, _m**exponent))


_C8_EXPONENT = Rational(1, 4) - p / 2
_C8_SIDES = Identity(
    "The fourth power of the left side is Y times that of the right side.",
    Eq(_ratio(p) ** 4, Y(n, p) * _m ** (1 - 2 * p)),
    [Y_IS],
)
_C8 = C8.step(
    "Both sides are positive.",
    _c8(_C8_EXPONENT),
    [
        THETA(u=Map(n, _ratio(p)), v=Map(n, _m**_C8_EXPONENT), a=1 / (2 * factorial(p + 1) ** 2), b=1, c=0),
        BOUNDS,
        _C8_SIDES,
    ],
)

C8.claim("", "For p ≥ 0 and odd m = 2n + 1, m!!/√((m+p)!) = Θ(m^(1/4−p/2)) at every index.")
C8.proof(_C8, cases=grid(p=[0, 1, 3]))
C8.wrong("the exponent −p/2", claim=_c8(-p / 2))

C9 = Item(
    "lemma-C.9",
    "Decay of the Hermite coefficients of the reference activations",
    uses=["definition-A.2", "proposition-C.5", "lemma-C.8"],
)

# Past its first k + 3 indices, a_n(s_k) is the ratio of Lemma C.8 with m = 2j + 1 and p = k + 2.
_INDEX, _ODD, _POWER = 2 * j + k + 3, 2 * j + 1, 2 * k + 3
_STRETCH = ((_INDEX + 1) / _ODD) ** _POWER
_FAR = Hermite(_INDEX, Reference(k))
_FAR_OUT = Step(
    "Far out, J is a double factorial.",
    Eq(J(_ODD + 2) ** 4, DoubleFactorial(_ODD) ** 4),
    [J_IS(z=_ODD + 2), DOUBLE_FACTORIAL(z=-_ODD - 2)],
)
Stretch = function("Z({0}, {1})", positive=True)
_STRETCH_IS = Defined("Z compares m with n + 1", Eq(Stretch(j, k), _STRETCH))
_STRETCHED = Step(
    "The quotient (n + 1)/m lies between 1 and k + 4.",
    And(Stretch(j, k) >= 1, Stretch(j, k) <= (k + 4) ** _POWER),
    [_STRETCH_IS, POWERS(x=1, y=(_INDEX + 1) / _ODD, n=_POWER), POWERS(x=(_INDEX + 1) / _ODD, y=k + 4, n=_POWER)],
)
Rate = function("ρ({0}, {1})", lambda n, k: (n + 1) ** (-Rational(3, 4) - k / 2), positive=True)
_RATE_IS = Defined("ρ is the claimed rate", Eq(Rate(n, k), (n + 1) ** (-Rational(3, 4) - k / 2)))
_IN_Y = Identity(
    "So the coefficient's fourth power is that of the rate, times bounded factors.",
    Eq(4 * pi**2 * _FAR**4, Y(j, k + 2) * Stretch(j, k) * Rate(_INDEX, k) ** 4),
    [COEFFICIENTS(n=_INDEX), _FAR_OUT, Y_IS(n=j, p=k + 2), _STRETCH_IS, _RATE_IS(n=_INDEX)],
)
_LEAST, _MOST = 1 / (8 * pi**2 * factorial(k + 3) ** 2), (k + 4) ** _POWER
_BETWEEN = Step(
    "The bounds do not depend on the index.",
    And(_LEAST * Rate(_INDEX, k) ** 4 <= _FAR**4, _MOST * Rate(_INDEX, k) ** 4 >= _FAR**4),
    [_IN_Y, _STRETCHED, BOUNDS(n=j, p=k + 2)],
)
_ZEROS = Step(
    "The coefficient is 0 just for even n − k.",
    Iff(Eq(Hermite(n, Reference(k)), 0), Even(n - k)),
    [COEFFICIENTS, J_RECURRENCE(z=n - k)],
)
_SIZES = Map(n, Abs(Hermite(n, Reference(k))))
_RATES = Map(n, odd(n - k) * Rate(n, k))
_FROM_THEN_ON = Let(n >= k + 3).then(
    "Every n ≥ k + 3 with odd n − k is such an index.",
    And(_LEAST * At(_RATES, n) ** 4 <= At(_SIZES, n) ** 4, At(_SIZES, n) ** 4 <= _MOST * At(_RATES, n) ** 4),
    [_ZEROS, _BETWEEN(j=floor((n - k - 3) / 2))],
    cases=[Even(n - k), Odd(n - k)],
)
_C9 = C9.step(
    "The zeros agree, and the ratio is bounded from n = k + 3 on.",
    Theta(_SIZES, _RATES),
    [THETA(u=_SIZES, v=_RATES, a=_LEAST, b=_MOST, c=k + 3), _ZEROS, _FROM_THEN_ON],
)

C9.claim("", "|a_n(s_k)| = Θ(odd(n − k)·(n+1)^(−3/4−k/2)) at every index.")
C9.proof(_C9, cases=grid(k=[0, 1]))
C9.wrong("the exponent −1/2 − k/2", claim=Theta(_SIZES, Map(n, odd(n - k) * (n + 1) ** (-(k + 1) / 2))))
C9.wrong("without odd(n − k)", claim=Theta(_SIZES, Map(n, Rate(n, k))))
