"""Appendix C.3: the mix terms f_(i,j)."""

from collections.abc import Callable

import sympy
from mpmath import mpf
from sympy import Expr, Rational

import symbolic_nk as nk
from proofs_checks import (
    MISPRINT,
    Exact,
    Holds,
    Hypothesis,
    Membership,
    Numerical,
    Part,
    Q,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.definitions.duals import mixed_dual
from proofs_checks.definitions.polynomials import exact_hermite_coefficient
from proofs_checks.integrals.branches import reference
from proofs_checks.integrals.extrapolation import boundary_coefficients
from proofs_checks.integrals.gaussian import hermite_coefficients
from proofs_checks.paper.shared_duals import ENDS, QUARTER, norm, product_series, terms_at_a_quarter
from symbolic_nk import t

PAIRS = grid(i=range(5), j=range(5))
POINTS = [-1, Rational(-999, 1000), Rational(2, 3), 1]


def by_series(i: int, j: int, point: Expr, digits: int) -> mpf:
    rows = [hermite_coefficients(reference(k), terms_at_a_quarter(digits), digits=digits + 4) for k in (i, j)]
    return product_series(rows[0], rows[1], point)


def by_integral(i: int, j: int, digits: int) -> list[mpf]:
    return [mixed_dual(reference(i), reference(j), point, digits=digits) for point in POINTS]


def size(i: int, j: int, digits: int) -> mpf:
    return norm(reference(i), digits) * norm(reference(j), digits)


def series_coefficients(i: int, j: int) -> list[Expr]:
    return [exact_hermite_coefficient(reference(i), n) * exact_hermite_coefficient(reference(j), n) for n in range(16)]


definition_c10 = Statement(
    "definition-C.10",
    "Mix terms",
    uses=["definition-A.4", "definition-A.6"],
    parts=[
        Part(
            "series",
            "f_(i,j)(t) = Σ a_n(s_i)·a_n(s_j)·t^n.",
            Numerical(
                how="The library's closed form, against the series with coefficients by quadrature in mpmath.",
                cases=grid(i=range(5), j=range(5), point=[-QUARTER]),
                computed=lambda i, j, point: nk.mix_term(i, j).subs(t, point),
                claimed=by_series,
                scale=size,
            ),
            variants=[Variant("with (−t)^n", claimed=lambda i, j, point, digits: by_series(i, j, -point, digits))],
        ),
        Part(
            "on all of [−1, 1]",
            "The series is E[s_i(u)·s_j(v)], so f_(i,j) = f_(j,i) and f_(i,i) = dual(s_i).",
            Numerical(
                how="The library's closed form, against the Gaussian integral in mpmath at four t from −1 to 1.",
                cases=PAIRS,
                computed=lambda i, j: [nk.mix_term(i, j).subs(t, point) for point in POINTS],
                claimed=by_integral,
                scale=size,
            ),
            variants=[
                Variant("f_(i,j) depends on i + j alone", claimed=lambda i, j, digits: by_integral(0, i + j, digits))
            ],
        ),
        Part(
            "odd i − j",
            "f_(i,j) = 0 for odd i − j.",
            Exact(
                how="The library's closed form, and the first 16 coefficients from the moments of a half-line.",
                cases=PAIRS,
                where=[ODD_GAP := Hypothesis("i − j is odd", lambda i, j: (i - j) % 2 == 1)],
                computed=lambda i, j: [nk.mix_term(i, j), *series_coefficients(i, j)],
                claimed=[0] * 17,
            ),
            variants=[Variant("for even i − j too", drop=[ODD_GAP])],
        ),
    ],
)

DEFINED = Hypothesis("k + l ≥ 1", lambda k, l: k + l >= 1)
K, L, N = sympy.symbols("k l j", nonnegative=True, integer=True)


def recursion_rest(factor: Callable[[int], int], sign: int = -1) -> Callable[..., Expr]:
    """Return f_(k,k+2l) less the two mix terms on the right: the p of the lemma."""
    return lambda k, l: sympy.expand(
        nk.mix_term(k, k + 2 * l)
        - factor(k) * nk.mix_term(k + 2, k + 2 * l)
        - sign * t * nk.mix_term(k + 1, k + 2 * l - 1)
    )


def late_product(n: Expr, i: Expr, j: Expr) -> Expr:
    """Return 2π·a_n(s_i)·a_n(s_j) of Proposition C.5, for n > i, j with n − i and n − j odd."""

    def odd_double_factorial(m: Expr) -> Expr:
        return 2 ** sympy.expand((m + 1) / 2) * sympy.gamma(sympy.expand(m / 2 + 1)) / sympy.sqrt(sympy.pi)

    sign = (-1) ** sympy.expand((j - i) / 2)
    return sign * odd_double_factorial(n - i - 2) * odd_double_factorial(n - j - 2) / sympy.gamma(n + 1)


def late_ratio(shift: int, i: Expr, j: Expr) -> Expr:
    """Return the coefficient of t^n in t^shift·f_(i,j) over that in f_(k,k+2l), for n = k + 2l + 2j + 3."""
    n = K + 2 * L + 2 * N + 3
    return sympy.cancel(sympy.expand_func(late_product(n - shift, i, j) / late_product(n, K, K + 2 * L)))


RECURSION = "f_(k,k+2l)(t) = (k+2)·f_(k+2,k+2l)(t) − t·f_(k+1,k+2l−1)(t) + a polynomial."

lemma_c11 = Statement(
    "lemma-C.11",
    "Recursion of the mix terms",
    hypotheses=["k, l ≥ 0"],
    uses=["proposition-C.5", "definition-C.10"],
    parts=[
        Part(
            "range",
            "The recursion is stated for all k, l ≥ 0, so its last index k + 1 + 2(l − 1) is at least 0.",
            Holds(
                how="The index itself: Definition C.10 has no f_(i,j) with j < 0.",
                cases=grid(k=range(4), l=range(4)),
                labels=["the index"],
                computed=lambda k, l: k + 1 + 2 * (l - 1),
                claimed=lambda computed: computed >= 0,
            ),
            repair=Repair(
                "Leave out k = l = 0, where the recursion calls for f_(1,−1).",
                kind=MISPRINT,
                main_theorem="Unaffected: Proposition C.12 uses the recursion only for l ≥ 1.",
                assume=[DEFINED],
            ),
            variants=[Variant("the index is always positive", claimed=lambda computed: computed > 0)],
        ),
        Part(
            "even gap, coefficients",
            RECURSION,
            Exact(
                how="By Proposition C.5, the coefficients of t^n on the two sides agree for every"
                " n = k + 2l + 2j + 3. Those of the other parity vanish.",
                computed=lambda: 1 + late_ratio(1, K + 1, K + 2 * L - 1),
                claimed=lambda: (K + 2) * late_ratio(0, K + 2, K + 2 * L),
            ),
            variants=[Variant("k + 1 for k + 2", claimed=lambda: (K + 1) * late_ratio(0, K + 2, K + 2 * L))],
        ),
        Part(
            "even gap, closed forms",
            RECURSION,
            Holds(
                how="In the library's closed forms, the arcsine and the root cancel from the difference.",
                cases=grid(k=range(4), l=range(4)),
                where=[DEFINED],
                computed=recursion_rest(lambda k: k + 2),
                claimed=lambda computed: computed.as_poly(t) is not None,
            ),
            variants=[
                Variant("k + 1 for k + 2", computed=recursion_rest(lambda k: k + 1)),
                Variant("+ t for − t", computed=recursion_rest(lambda k: k + 2, sign=1)),
            ],
        ),
        Part(
            "odd gap",
            "f_(k,k+2l+1) = 0.",
            Exact(
                how="The first 16 coefficients, from the Gaussian moments of a half-line.",
                cases=grid(k=range(4), l=range(3)),
                computed=lambda k, l: series_coefficients(k, k + 2 * l + 1),
                claimed=[0] * 16,
            ),
            variants=[Variant("f_(k,k+2l+2) = 0", computed=lambda k, l: series_coefficients(k, k + 2 * l + 2))],
        ),
    ],
)

FIT_DIGITS = 60


def fitted_roots(i: int, j: int, tau: int, count: int) -> list[mpf]:
    """Return the coefficients of t^(1/2), t^(3/2), …, fitted with every multiple of 1/2 allowed."""
    exponents = [Rational(k, 2) for k in range(20)]

    def mix(rho: mpf) -> mpf:
        return mixed_dual(reference(i), reference(j), rho, digits=FIT_DIGITS)

    fit = boundary_coefficients(mix, tau, exponents, FIT_DIGITS, largest="1e-6")
    return [estimate.value for estimate in fit[1 : 2 * count : 2]]


proposition_c12 = Statement(
    "proposition-C.12",
    "Boundary behaviour of the mix terms",
    uses=["definition-A.1", "lemma-C.7", "definition-C.10", "lemma-C.11"],
    parts=[
        Part(
            "expansion",
            "f_(i,j)(τ(1−t)) is in Q(−1, (i+j)/2) for τ = ±1.",
            Membership(
                how="The expansion of the library's closed form.",
                cases=[case for case in grid(i=range(5), j=range(7), tau=ENDS) if case["i"] <= case["j"]],
                computed=lambda i, j, tau: nk.Series.of(
                    nk.mix_term(i, j).subs(t, tau * (1 - nk.eps)), (i + j) // 2 + 2
                ),
                claimed=lambda i, j: Q(-1, Rational(i + j, 2)),
            ),
            variants=[
                Variant("in Q(−1, (i+j+1)/2)", claimed=lambda i, j: Q(-1, Rational(i + j + 1, 2))),
                Variant("in Q(0, (i+j)/2)", claimed=lambda i, j: Q(0, Rational(i + j, 2))),
            ],
        ),
        Part(
            "from the integral",
            "No fractional power up to (i+j)/2 occurs in f_(i,j)(τ(1−t)).",
            Numerical(
                how="The coefficients of these powers, fitted to E[s_i(u)·s_j(v)] in mpmath.",
                cases=[{"i": i, "j": j, "tau": tau} for i, j in [(1, 1), (0, 2), (1, 3), (0, 6)] for tau in ENDS],
                computed=lambda i, j, tau: fitted_roots(i, j, tau, (i + j) // 2),
                claimed=0,
                scale=size,
                digits=25,
            ),
            variants=[Variant("nor the next", computed=lambda i, j, tau: fitted_roots(i, j, tau, (i + j) // 2 + 1))],
        ),
    ],
)
