"""Lemmas C.6 and C.7 and C.10 to C.12: the duals of the reference activations, and the mix terms."""

from typing import Any

from sympy import acos, asin

from proofs_checks.paper.appendix_b.first_terms import LINE, WEAKER
from proofs_checks.paper.appendix_c.coefficients import COEFFICIENTS, IN_L2, J_IS, J_RECURRENCE, J
from proofs_checks.paper.language import *

C10 = Item("definition-C.10", "Mix terms", uses=["proposition-C.5"])

_ON_THE_INTERVAL = [Abs(t) <= 1]
_POINTS = [Rational(-1, 3), 1]


def _c(first: Any, second: Any, index: Any = n) -> Any:
    return At(products(first, second), index)


def _combined(total: Any, first: Any, second: Any = None) -> Any:
    """Cite that a series, given with its coefficients, is a sum of multiples of one or two others."""
    (h, w), (a, f, u), (b, g, v) = total, first, second or (0, *first[1:])
    return COMBINED(h=h, w=w, a=a, f=f, u=u, b=b, g=g, v=v)


def _mix(first: Any, second: Any) -> tuple[Any, Any]:
    return Mix(first, second), products(first, second)


_PRODUCTS = Identity(
    "The coefficients of a mix term.",
    Eq(_c(i, j), J(n - i) * J(n - j) / (2 * pi * factorial(n))),
    COEFFICIENTS(k=[i, j]),
    known_as=C10.id,
)
_DUAL = Step("Mehler's series of s_k.", Series(Dual(Reference(k)), products(k, k)), [MEHLER(φ=Reference(k)), IN_L2])
VANISHES = C10.let(*_ON_THE_INTERVAL).then(
    "For odd i − j, one of the two factors of each coefficient is 0.",
    If(Odd(i - j), Eq(At(Mix(i, j), t), 0)),
    [MIX, COEFFICIENTS(k=[i, j]), J_RECURRENCE(z=[n - i, n - j]), _combined(_mix(i, j), (0, *_mix(i, j)))],
)
_PROPERTIES = C10.let(*_ON_THE_INTERVAL).then(
    "The series agree term by term.",
    And(VANISHES.claim, Eq(At(Mix(i, j), t), At(Mix(j, i), t)), Eq(At(Mix(i, i), t), At(Dual(Reference(i)), t))),
    [
        [VANISHES, MIX(i=[i, j], j=[i, j]), _DUAL(k=i)],
        _combined(_mix(i, j), (1, *_mix(j, i))),
        _combined(_mix(i, i), (1, Dual(Reference(i)), products(i, i))),
    ],
)

C10.claim("", "f_(i,j)(t) = Σ a_n(s_i)·a_n(s_j)·t^n is 0 for odd i − j, is symmetric, and is dual(s_i) for i = j.")
C10.proof(_PROPERTIES, cases=grid(i=[1], j=[2, 3], t=_POINTS))
C10.wrong("it is 0 for all i < j", claim=If(i < j, Eq(At(Mix(i, j), t), 0)))

C6 = Item("lemma-C.6", "The dual of s_0", uses=["definition-A.4", "proposition-C.5"])

_ARCSINE = Map(x, asin(x)), Map(n, odd(n) * DoubleFactorial(n - 2) ** 2 / factorial(n))
_ARCSINE_SERIES = Textbook(
    "Taylor's theorem: the Maclaurin series of arcsin", And(Series(*_ARCSINE), Eq(asin(t), pi / 2 - acos(t)))
)
_C6_TERMS = Step(
    "The squared coefficients of s_0 are those of arcsin, over 2π.",
    Eq(2 * pi * _c(0, 0), At(_ARCSINE[1], n)),
    [
        _PRODUCTS(i=0, j=0),
        Step(
            "J(n)² for n ≥ 0.", Eq(J(n) ** 2, odd(n) * DoubleFactorial(n - 2) ** 2), [J_IS(z=n), DOUBLE_FACTORIAL(z=-n)]
        ),
    ],
)
DUAL_OF_STEP = C6.let(*_ON_THE_INTERVAL).then(
    "So the functions agree.",
    Eq(At(Dual(Reference(0)), t), Rational(1, 4) - acos(t) / (2 * pi)),
    [_DUAL(k=0), _ARCSINE_SERIES, _C6_TERMS, _combined(_ARCSINE, (2 * pi, Dual(Reference(0)), products(0, 0)))],
)

C6.claim("", "dual(s_0)(t) = 1/4 − arccos(t)/(2π).")
C6.proof(DUAL_OF_STEP, cases=grid(t=_POINTS))
C6.wrong("1/2 for 1/4", claim=DUAL_OF_STEP.claim.subs(Rational(1, 4), HALF))

C7 = Item(
    "lemma-C.7",
    "Boundary behaviour of the duals of the reference activations",
    uses=["definition-A.1", "proposition-C.5", "lemma-C.6"],
)

_J_STEP = Step("J, two places on.", Eq(J(n + 2 - i), (i - n) * J(n - i)), J_RECURRENCE(z=n - i))
_RECURRENCE = Identity(
    "The coefficients of a mix term obey a recurrence.",
    Eq((n + 2) * (n + 1) * _c(i, j, n + 2), (n * (n - 1) - (i + j - 1) * n + i * j) * _c(i, j)),
    [COEFFICIENTS(k=[i, j], n=[n, n + 2]), _J_STEP(i=[i, j])],
)
_EXPONENT = (i + j + 1) / 2
_LOCAL_FORM = Let(Series(f, products(i, j)), Even(i - j), AN_END).then(
    "So it solves a differential equation, whose exponents at ±1 are 0 and (i + j + 1)/2.",
    Branch(f, tau, Lead(f, tau, _EXPONENT), _EXPONENT),
    [_RECURRENCE, ITS_EQUATION(u=products(i, j), a=i + j - 1, b=-i * j), FROBENIUS(a=i + j - 1, b=-i * j, ρ=_EXPONENT)],
)
_DERIVATIVE = Step(
    "The dual of s_k is the derivative of that of s_(k+1).",
    IsDerivative(Dual(Reference(k)), Dual(Reference(k + 1))),
    [
        _DUAL(k=[k, k + 1]),
        Identity(
            "Term by term.", Eq(_c(k, k), (n + 1) * _c(k + 1, k + 1, n + 1)), COEFFICIENTS(k=[k, k + 1], n=[n, n + 1])
        ),
        TERMWISE(f=Dual(Reference(k + 1)), u=products(k + 1, k + 1), g=Dual(Reference(k)), v=products(k, k)),
    ],
)
_B = Defined(
    "the constants", Eq(BoundaryConstant(k), Choice(Eq(k, 0), sqrt(2) / (2 * pi), BoundaryConstant(k - 1) / (k + HALF)))
)


def _leading(k: Any) -> Any:
    return (-1) ** (k + 1) * Choice(Even(k), tau, 1) * BoundaryConstant(k)


_OWN_LEAD = Lead(Dual(Reference(k)), tau, k + HALF)
_BRANCH = Let(AN_END, induction=k).then(
    "From arccos on, each integration divides the leading coefficient by −τ·(k + 1/2).",
    And(Branch(Dual(Reference(k)), tau, _leading(k), k + HALF), BoundaryConstant(k) > 0),
    [
        [_B, DUAL_OF_STEP(t=x), ARCCOSINE(f=Dual(Reference(0)), a=Rational(1, 4), b=-1 / (2 * pi))],
        [_DUAL, _LOCAL_FORM(f=Dual(Reference(k)), i=k, j=k), _DERIVATIVE(k=k - 1)],
        SLOPE_OF_BRANCH(f=Dual(Reference(k)), c=_OWN_LEAD, ρ=k + HALF, g=Dual(Reference(k - 1)), a=_leading(k - 1)),
    ],
    cases=[Eq(k, 0), And(k >= 1, Eq(tau, 1)), And(k >= 1, Eq(tau, -1))],
)


def _c7(sign: Any) -> Any:
    return And(Starts(Dual(Reference(k)), tau, sign * BoundaryConstant(k), k + HALF), BoundaryConstant(k) > 0)


_C7 = C7.let(AN_END).then(
    "Analytic functions have the expansions that Q asks for.",
    _c7((-tau) ** (k + 1)),
    [_BRANCH, TAYLOR(f=Dual(Reference(k)), c=_leading(k), ρ=k + HALF)],
)

C7.claim("", "dual(s_k)(τ(1−t)) = (−τ)^(k+1)·b_k·t^(k+1/2) + Q(−1, k + 1/2), with b_k > 0.")
C7.proof(_C7, cases=grid(k=[0, 1, 2], τ=[1, -1]))
C7.wrong("the sign (−τ)^k", claim=_c7((-tau) ** k))
C7.wrong("2·b_k", claim=_c7(2 * (-tau) ** (k + 1)))

C11 = Item("lemma-C.11", "Recursion of the mix terms", uses=["proposition-C.5", "definition-C.10"])


def _recursion(factor: Any = k + 2) -> Any:
    last = k + 1 + 2 * (l - 1)
    return Eq(At(Mix(k, k + 2 * l), t), factor * At(Mix(k + 2, k + 2 * l), t) - t * At(Mix(k + 1, last), t))


_LATER = Map(t, t * At(Mix(i + 1, j - 1), t)), Map(n, Choice(n >= 1, _c(i + 1, j - 1, n - 1), 0))
_C11_TERMS = Let(j >= 1).then(
    "J's recurrence gives the recursion for each coefficient, from n = 0 on.",
    Eq(_c(i, j), (i + 2) * _c(i + 2, j) - At(_LATER[1], n)),
    [_PRODUCTS(i=[i, i + 2]), _PRODUCTS(i=i + 1, j=j - 1, n=n - 1), J_RECURRENCE(z=n - i - 2)],
    cases=[Eq(n, 0), n >= 1],
)
_C11_SERIES = Let(j >= 1, *_ON_THE_INTERVAL).then(
    "So it holds of the series.",
    Eq(At(Mix(i, j), t), (i + 2) * At(Mix(i + 2, j), t) - At(_LATER[0], t)),
    [
        [MIX(i=[i, i + 2]), MIX(i=i + 1, j=j - 1), SHIFT(f=Mix(i + 1, j - 1), u=products(i + 1, j - 1)), _C11_TERMS],
        _combined(_mix(i, j), (i + 2, *_mix(i + 2, j)), (-1, *_LATER)),
    ],
)
_DEFINED = k + 1 + 2 * (l - 1) >= 0
_C11 = C11.let(k + l >= 1, *_ON_THE_INTERVAL).then(
    "The polynomial is 0.", And(_DEFINED, _recursion()), _C11_SERIES(i=k, j=k + 2 * l)
)
_ODD_GAP = C11.let(*_ON_THE_INTERVAL).then(
    "The gap is odd.", Eq(At(Mix(k, k + 2 * l + 1), t), 0), VANISHES(i=k, j=k + 2 * l + 1)
)
_C11_CASES = grid(k=[0, 1], l=[0, 1], t=_POINTS[:1])

C11.claim("even gap", "For k, l ≥ 0, f_(k,k+2l)(t) = (k+2)·f_(k+2,k+2l)(t) − t·f_(k+1,k+2l−1)(t) + a polynomial.")
C11.proof(_C11, given=_ON_THE_INTERVAL, cases=_C11_CASES)
C11.repair(
    "Leave out k = l = 0, where the recursion calls for f_(1,−1). The polynomial is 0.",
    kind=EDGE_CASE,
    printed="Let k, l ∈ ℕ₀. […] f_(k,k+2l)(t) = (k+2)f_(k+2,(k+2)+2(l−1))(t) − tf_(k+1,(k+1)+2(l−1))(t) + "
    "p_(k,k+2l)(t)",
    main_theorem="Unaffected: Proposition C.12 uses the recursion only for l ≥ 1.",
)
C11.wrong("k + 1 for k + 2", claim=_recursion(k + 1))

C11.claim("odd gap", "f_(k,k+2l+1) = 0.")
C11.proof(_ODD_GAP, cases=_C11_CASES)
C11.wrong("for even gaps too", claim=Eq(At(Mix(k, k + 2 * l), t), 0))

C12 = Item(
    "proposition-C.12",
    "Boundary behaviour of the mix terms",
    uses=["definition-A.1", "proposition-B.2", "proposition-C.5", "definition-C.10"],
)

_MIX_LEAD = Lead(Mix(i, j), tau, _EXPONENT)
_C12 = C12.let(AN_END).then(
    "For even i − j the first fractional power is (i + j + 1)/2, and for odd i − j there is none.",
    Starts(Mix(i, j), tau, 0, (i + j) / 2),
    [
        [MIX, _LOCAL_FORM(f=Mix(i, j)), TAYLOR(f=Mix(i, j), c=_MIX_LEAD, ρ=_EXPONENT)],
        WEAKER(f=Mix(i, j), c=_MIX_LEAD, β=_EXPONENT, γ=(i + j) / 2),
        [VANISHES(t=tau * (1 - t)), LINE(h=Mix(i, j), a=0, b=0, β=(i + j) / 2)],
    ],
)

C12.claim("", "f_(i,j)(τ(1−t)) lies in Q(−1, (i + j)/2).")
C12.proof(_C12, cases=grid(i=[0, 1], j=[2], τ=[1, -1]))
C12.wrong("Q(−1, (i + j + 1)/2)", claim=Starts(Mix(i, j), tau, 0, _EXPONENT))
