"""The even and the odd degree of Definition D.11, and arithmetic with ±∞ as in Lemma D.12.

The solver holds −∞ as −1 and ∞ as −2, which no degree is. The cross-check computes with sympy's own infinities.
"""

from typing import Any

import sympy
from sympy import Abs, And, Max, Not, Or, oo

from proofs_checks.proving.formulas import At, Choice, Eq, Even, If, Iff, Ne, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.activations import Admissible, Flat, Scaled
from proofs_checks.theory.ends import closed
from proofs_checks.theory.functions import HasParity, Polynomial, Slope
from proofs_checks.theory.hermite import Dual
from proofs_checks.theory.networks import Positive
from proofs_checks.theory.symbols import a, b, c, f, g, h, i, j, n, phi, r, u, x, z
from symbolic_nk.symbols import t as _t


def _number(shown: str, meaning: Any, stands_for: Any = None) -> Any:
    return function(shown, meaning, stands_for=stands_for, integer=True)


NONE = _number("−∞", lambda _: -oo, lambda _: -1)(0)
ENDLESS = _number("∞", lambda _: oo, lambda _: -2)(0)


def _either(a: Any, b: Any, value: Any) -> Any:
    return Or(Eq(a, value), Eq(b, value))


def _extended(a: Any, b: Any, finite: Any) -> Any:
    return Choice(_either(a, b, NONE), NONE, Choice(_either(a, b, ENDLESS), ENDLESS, finite))


Join = _number("{0:()} ∨ {1:()}", Max, lambda a, b: Choice(_either(a, b, ENDLESS), ENDLESS, Choice(a >= b, a, b)))
Plus = _number("{0} + {1}", lambda a, b: -oo if -oo in (a, b) else a + b, lambda a, b: _extended(a, b, a + b))
Times = _number(
    "{0:()}·{1:()}",
    lambda a, b: 0 if 0 in (a, b) else -oo if -oo in (a, b) else a * b,
    lambda a, b: Choice(_either(a, b, 0), 0, _extended(a, b, a * b)),
)
# Here 0 − 1 is −∞, as for the degree of a derivative.
Lowered = _number("{0} − 1", lambda a: a - 1 if a else -oo, lambda a: Choice(a >= 0, a - 1, a))
Raised = _number("{0:()}^{1:()}", lambda a, n: a**n if n else 1)
AtMost = predicate(
    "{0} ≤ {1}", lambda a, b: bool(a <= b), stands_for=lambda a, b: Or(Eq(b, ENDLESS), And(a >= -1, a <= b))
)
RAISED = Defined("powers, with ∞⁰ = 1", Eq(Raised(z, n), Choice(Eq(n, 0), 1, Times(z, Raised(z, n - 1)))))


def _degree(series: Any, parity: int) -> Any:
    polynomial = series.net.polynomial() if hasattr(series, "net") else sympy.Poly(series, _t)
    if polynomial is None:
        raise NotImplementedError("Only the degrees of polynomials are computed.")
    return max((e for (e,), factor in polynomial.terms() if factor and e % 2 == parity), default=-oo)


def _hermite_degree(phi: Any, parity: int) -> Any:
    degree = (phi.odd if parity else phi.even).degree
    return oo if degree is None else degree


Has = predicate("{0} has the term t^{1:()}")
Degree = _number("deg_{1:()}({0})", _degree)
HermiteDegree = _number("deg_{1:()}({0})", _hermite_degree)
Far = function("far({0}, {1}, {2})", integer=True, nonnegative=True)
SumOf = function("{0} + {1}", lambda f, g: f + g)
ProductOf = function("{0:()}·{1:()}", lambda f, g: f * g)
Composed = function("{0:()}∘{1:()}", lambda g, f: g.subs(_t, f))
PowerOf = function("{0:()}^{1:()}")
Line = function("({0} + {1:()}·t)")
Split = function("split({0}, {1}, {2})", integer=True, nonnegative=True)
Source = function("source({0}, {1}, {2})", integer=True, nonnegative=True)

A_PARITY = r <= 1
_D, _FAR = Degree(f, r), Far(f, r, n)
BOUNDS_ITS_TERMS = Let(A_PARITY, Has(f, n), Even(n - r)).by_definition(
    "Definition D.11: deg_0 and deg_1 are the even and the odd degree", AtMost(n, _D)
)
IS_ATTAINED = Let(A_PARITY).by_definition(
    "Definition D.11: a degree is −∞, that of a term, or ∞, and then there are terms as far out as one likes",
    Or(Eq(_D, NONE), And(Has(f, _FAR), Even(_FAR - r), Or(Eq(_D, _FAR), And(Eq(_D, ENDLESS), n <= _FAR)))),
)
_NO_CANCELLING = "the rules of series: f and g stand for series without negative coefficients, so nothing cancels"
OF_A_SUM = Textbook(_NO_CANCELLING, Iff(Has(SumOf(g, f), n), Or(Has(g, n), Has(f, n))))
_SPLIT, _SOURCE = Split(g, f, n), Source(g, f, n)
OF_A_PRODUCT = Textbook(
    _NO_CANCELLING,
    And(
        If(Has(g, i), Has(f, j), Has(ProductOf(g, f), i + j)),
        If(Has(ProductOf(g, f), n), And(n >= _SPLIT, Has(g, _SPLIT), Has(f, n - _SPLIT))),
    ),
)
OF_A_COMPOSITION = Textbook(
    _NO_CANCELLING,
    And(
        If(Has(g, i), Has(PowerOf(f, i), j), Has(Composed(g, f), j)),
        If(Has(Composed(g, f), n), And(Has(g, _SOURCE), Has(PowerOf(f, _SOURCE), n))),
    ),
)
POWER_OF = Defined(
    "powers of a series", Eq(PowerOf(f, i), Choice(Eq(i, 0), Line(1, 0), ProductOf(PowerOf(f, i - 1), f)))
)
TERMS_OF_A_LINE = Defined(
    "the terms of a line", Iff(Has(Line(a, b), n), Or(And(Eq(n, 0), Ne(a, 0)), And(Eq(n, 1), Ne(b, 0))))
)

_IDENTITY = "the rules of series: coefficients are unique, and a positive factor changes no degree"
AS_A_LINE = Textbook(_IDENTITY, Eq(Degree(h, r), Degree(Line(a, b), r)), given=[closed(Eq(At(h, x), a + b * x))])
AS_A_COMPOSITION = Textbook(
    _IDENTITY,
    Eq(Degree(h, r), Degree(SumOf(Line(a, 0), Composed(g, f)), r)),
    given=[
        And(Positive(f), Positive(g), a >= 0, b > 0),
        closed(And(Abs(At(f, x)) <= 1, Eq(At(h, x), a + b * At(g, At(f, x))))),
    ],
)
AS_A_PRODUCT = Textbook(
    _IDENTITY,
    Eq(Degree(h, r), Degree(SumOf(u, ProductOf(g, f)), r)),
    given=[And(Positive(f), Positive(g), Positive(u), c > 0), closed(Eq(At(h, x), At(u, x) + c * At(g, x) * At(f, x)))],
)

_BASIS = "the classical identities of orthogonal polynomials: h_n has the degree and the parity of n"
_HD = HermiteDegree(phi, r)
OF_THE_DUAL = Let(Admissible(phi), a > 0, A_PARITY).by_textbook(
    "Mehler's formula: h_n has the degree and the parity of n",
    And(
        Eq(Degree(Dual(Scaled(phi, a)), r), _HD),
        If(Flat(phi, 1), Eq(Degree(Dual(Scaled(Slope(phi), a)), 1 - r), Lowered(_HD))),
    ),
)
_EVEN, _ODD = HermiteDegree(phi, 0), HermiteDegree(phi, 1)
OF_AN_ACTIVATION = Let(Admissible(phi)).by_textbook(
    _BASIS,
    And(
        Iff(Polynomial(phi), Not(_either(_EVEN, _ODD, ENDLESS))),
        Iff(HasParity(phi, 1), Eq(_ODD, NONE)),
        Iff(HasParity(phi, -1), Eq(_EVEN, NONE)),
        Or(Ne(_EVEN, NONE), Ne(_ODD, NONE)),
        *(Or(Eq(d, NONE), Eq(d, ENDLESS), And(d >= 0, Even(d - parity))) for parity, d in enumerate((_EVEN, _ODD))),
    ),
)
