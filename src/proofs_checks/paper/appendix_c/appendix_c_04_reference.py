"""Definition C.4, Proposition C.5 and Lemmas C.8 and C.9: the Hermite coefficients of s_k."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational, pi, sqrt

import symbolic_nk as nk
from proofs_checks import Exact, Growth, Inequality, Limit, Numerical, Part, Statement, Variant, grid
from proofs_checks.definitions.polynomials import exact_hermite_coefficient
from proofs_checks.integrals.branches import literal, reference
from proofs_checks.integrals.gaussian import hermite_coefficients
from proofs_checks.paper.shared_duals import QUARTER, mass
from symbolic_nk import x


def double_factorial(n: int) -> int:
    """Return n!! of Definition C.4, which is 1 for every n ≤ 0."""
    return math.prod(range(n, 0, -2))


definition_c4 = Statement(
    "definition-C.4",
    "Double factorial",
    parts=[
        Part(
            "n > 0",
            "n!! = n·(n − 2)⋯, down to 2 or 1.",
            Exact(
                how="The library's E|Z|^(n+1), which is n!! for odd n and √(2/π)·n!! for even n.",
                cases=grid(n=range(1, 13)),
                computed=lambda n: nk.hermite_coefficient(abs(x) ** (n + 1), 0) * sqrt(pi / 2) ** (1 - n % 2),
                claimed=double_factorial,
            ),
            variants=[Variant("n!", claimed=lambda n: math.factorial(n))],
        ),
        Part(
            "n ≤ 0",
            "n!! = 1 for n ≤ 0. So n!! = n·(n − 2)!! from n = 1 on, and n!!·(n − 1)!! = n! from n = 0 on.",
            Exact(
                how="The two identities, from the first n at which they reach below 1.",
                cases=grid(n=range(13)),
                computed=lambda n: [
                    (n + 1) * double_factorial(n - 1),
                    double_factorial(n) * double_factorial(n - 1),
                    double_factorial(-n),
                ],
                claimed=lambda n: [sympy.factorial2(n + 1), math.factorial(n), 1],
            ),
            variants=[
                Variant(
                    "the recurrence goes on to (−3)!! = −1",
                    cases=[{"n": 3}],
                    claimed=lambda n: [sympy.factorial2(n + 1), math.factorial(n), sympy.factorial2(-n)],
                )
            ],
        ),
    ],
)


def printed_coefficient(n: int, k: int, factorial2: Callable[[int], object] = double_factorial) -> Expr:
    if (n - k) % 2 == 0:
        return sympy.S.Zero
    sign = sympy.S(-1) ** ((max(1, n - k) - 1) // 2)
    return sign * factorial2(n - k - 2) / factorial2(k - n) / sqrt(2 * pi * math.factorial(n))


def integrated_sides(k: int) -> list[Expr]:
    """Return ∫_0^x s_k on each half-line."""
    return [formula.as_poly(x).integrate().as_expr() for formula in reference(k).formulas]


COEFFICIENT_CLAIM = "a_n(s_k) = odd(n−k)·(−1)^((max(1, n−k) − 1)/2)·(n−k−2)!!/((k−n)!!·√(2π·n!))."
COEFFICIENT_VARIANTS = [
    Variant("without the sign", claimed=lambda n, k: abs(printed_coefficient(n, k))),
    Variant("the usual (−3)!! = −1", claimed=lambda n, k: printed_coefficient(n, k, sympy.factorial2)),
]

proposition_c5 = Statement(
    "proposition-C.5",
    "Hermite coefficients of the reference activations",
    uses=["definition-A.6", "definition-C.1", "lemma-C.2", "definition-C.4"],
    notes=["In the proof's case n = 0, (k−1)!!/k! is written as 1/k!. It is 1/k!!, as the next step has it."],
    parts=[
        Part(
            "L²",
            "s_k is in L²(N(0, 1)).",
            Numerical(
                how="E[s_k²] in mpmath against the finite value (2k−1)!!/(2·k!)².",
                cases=grid(k=range(8)),
                computed=lambda k, digits: mass(nk.reference_activation(k), digits),
                claimed=lambda k: Rational(double_factorial(2 * k - 1), (2 * math.factorial(k)) ** 2),
            ),
            variants=[Variant("with norm 1/2 for all k", claimed=QUARTER)],
        ),
        Part(
            "pseudo-derivative",
            "s_k is a pseudo-derivative of s_(k+1).",
            Exact(
                how="The integral of s_k from 0, against the library's s_(k+1), on each half-line.",
                cases=grid(k=range(8)),
                computed=integrated_sides,
                claimed=lambda k: literal(nk.reference_activation(k + 1)).formulas,
            ),
            variants=[Variant("of s_(k+1)/(k+1)", claimed=lambda k: [f / (k + 1) for f in reference(k + 1).formulas])],
        ),
        Part(
            "coefficients",
            COEFFICIENT_CLAIM,
            Exact(
                how="The integral of s_k·h_n, from the Gaussian moments of a half-line.",
                cases=grid(k=range(9), n=range(17)),
                computed=lambda n, k: exact_hermite_coefficient(reference(k), n),
                claimed=printed_coefficient,
            ),
            variants=COEFFICIENT_VARIANTS,
        ),
        Part(
            "coefficients, far out",
            COEFFICIENT_CLAIM,
            Exact(
                how="The library's exact coefficients.",
                cases=grid(k=[0, 1, 2, 5, 12], n=[0, 1, 2, 3, 4, 11, 100, 101]),
                computed=lambda n, k: nk.hermite_coefficient(nk.reference_activation(k), n),
                claimed=printed_coefficient,
            ),
            variants=COEFFICIENT_VARIANTS,
        ),
    ],
)


def fourth_power(m: int, p: int, exponent: int) -> Fraction:
    """Return the fourth power of m!!/√((m+p)!), over m^exponent."""
    return Fraction(double_factorial(m) ** 2, math.factorial(m + p)) ** 2 / Fraction(m) ** exponent


def c8_ratios(p: int, at: Sequence[int]) -> list[mpf]:
    return [mp.fac2(m) / mp.sqrt(mp.factorial(m + p)) / mpf(m) ** (mpf(1 - 2 * p) / 4) for m in at]


def c8_sandwich(p: int, shift: int = 0) -> list[Fraction]:
    return [fourth_power(m, p, 1 - 2 * p + shift) for m in range(1, 302, 2)]


lemma_c8 = Statement(
    "lemma-C.8",
    "A ratio of factorials",
    hypotheses=["p ≥ 0", "m is odd"],
    uses=["definition-A.2", "definition-C.4"],
    parts=[
        Part(
            "limit",
            "m!!/√((m+p)!) = Θ(m^(1/4−p/2)).",
            Limit(
                how="The ratio of the two sides in mpmath tends to (2/π)^(1/4) for each p.",
                cases=grid(p=range(6)),
                at=[10**k + 1 for k in range(3, 9)],
                computed=c8_ratios,
                claimed=(2 / pi) ** QUARTER,
                tolerance=1e-18,
            ),
            variants=[Variant("the limit 1", claimed=1)],
        ),
        Part(
            "every index",
            "The bounds hold at every odd m.",
            Inequality(
                how="For odd m ≤ 301 the ratio's fourth power, a fraction, lies between 1/(2·(p+1)!²) and 1.",
                cases=grid(p=range(6)),
                smaller=lambda p: [Fraction(1, 2 * math.factorial(p + 1) ** 2), max(c8_sandwich(p))],
                larger=lambda p: [min(c8_sandwich(p)), 1],
            ),
            variants=[
                Variant("the exponent −p/2", smaller=lambda p: [0, max(c8_sandwich(p, -1))]),
                Variant("the exponent 1/2 − p/2", larger=lambda p: [min(c8_sandwich(p, 1)), 1]),
            ],
        ),
    ],
)

COUNT = 128

lemma_c9 = Statement(
    "lemma-C.9",
    "Decay of the Hermite coefficients of the reference activations",
    uses=["definition-A.2", "definition-C.4", "proposition-C.5", "lemma-C.8"],
    parts=[
        Part(
            "rate",
            "|a_n(s_k)| = Θ((n+1)^(−3/4−k/2)) for odd n − k.",
            Growth(
                how="The exponent fitted to Hermite coefficients by quadrature in mpmath.",
                cases=grid(k=range(6)),
                at=lambda k: range(49 + k % 2, COUNT, 8),
                computed=lambda k, at: [hermite_coefficients(reference(k), COUNT)[n] for n in at],
                claimed=lambda k: Rational(-3 - 2 * k, 4),
                tolerance=1e-5,
            ),
            variants=[Variant("the exponent −1/2 − k/2", claimed=lambda k: Rational(-1 - k, 2))],
        ),
        Part(
            "every index",
            "Θ holds at every index, so a_n(s_k) = 0 exactly for even n − k.",
            Exact(
                how="The n < 30 at which the integral of s_k·h_n, from the moments of a half-line, is 0.",
                cases=grid(k=range(8)),
                computed=lambda k: [n for n in range(30) if exact_hermite_coefficient(reference(k), n) == 0],
                claimed=lambda k: list(range(k % 2, 30, 2)),
            ),
            variants=[
                Variant("also 0 for n < k", claimed=lambda k: [n for n in range(30) if n < k or (n - k) % 2 == 0])
            ],
        ),
    ],
)
