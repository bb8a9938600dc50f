"""Lemma C.3: general properties of dual activations."""

from typing import Any

from mpmath import mp, mpf
from sympy import Rational

import symbolic_nk as nk
from proofs_checks import Hypothesis, Inequality, Numerical, Part, Statement, Variant, grid
from proofs_checks.decay.networks import NOT_CONSTANT
from proofs_checks.definitions.duals import dual
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.gaussian import hermite_coefficients
from proofs_checks.paper.shared_duals import (
    ENDS,
    HALF,
    QUARTER,
    library_dual,
    mass,
    product_series,
    random_piecewise,
    terms_at_a_quarter,
)

GENERAL = ["relu", "sign", "abs", "selu", "x*(x > 1/2)", "2", "gelu", *random_piecewise(3, seed=3)]
RISING = [0, Rational(1, 10), QUARTER, HALF, Rational(3, 4), 1]
INSIDE = [Rational(-3, 4), -QUARTER, 0, HALF]


def parts_of_dual(phi: nk.Activation, digits: int) -> list[mpf]:
    values = [library_dual(phi, [t, -t], digits + 1) for t in (QUARTER, 1)]
    return [(right + sign * left) / 2 for sign in ENDS for right, left in values]


def duals_of_parts(phi: nk.Activation, digits: int) -> list[mpf]:
    return [dual(part, t, digits=digits) for part in (literal(phi).even, literal(phi).odd) for t in (QUARTER, 1)]


def increments(phi: Any, digits: int, points: Any = RISING) -> list[mpf]:
    """Return the dual at 0, and what it gains from each point to the next."""
    values = [0, *(dual(phi, t, digits=digits) for t in points)]
    return [values[i + 1] - values[i] for i in range(len(points))]


def increments_of_parts(phi: nk.Activation, digits: int, points: Any = RISING) -> list[mpf]:
    whole = literal(phi)
    return [gain for part in (whole, whole.even, whole.odd) for gain in increments(part, digits, points)]


def sizes(phi: nk.Activation, digits: int) -> list[mpf]:
    return [abs(value) for value in library_dual(phi, INSIDE, digits)]


def gap_at_minus_one(phi: nk.Activation, digits: int) -> mpf:
    return library_dual(phi, 1, digits + 1) - abs(library_dual(phi, -1, digits + 1))


def part_masses(phi: nk.Activation, digits: int) -> list[mpf]:
    return [mass(part, digits) for part in (literal(phi).even, literal(phi).odd)]


def taylor_sum(phi: nk.Activation, digits: int, radius: int = 1) -> mpf:
    return mp.fsum(abs(c) * radius**n for n, c in enumerate(nk.Dual(phi).taylor(40, digits=digits)))


def is_visible(phi: nk.Activation, digits: int) -> bool:
    """Tell whether the dual's first gain stands clear of rounding, without which strictness cannot show."""
    varying = [0, *hermite_coefficients(phi, terms_at_a_quarter(digits), digits=digits)[1:]]
    return product_series(varying, varying, RISING[1]) > mass(phi, digits) / 10 ** (digits - 5)


VISIBLE = Hypothesis("the check is within reach: the dual changes in the digits of the run", is_visible)

lemma_c3 = Statement(
    "lemma-C.3",
    "General properties of dual activations",
    hypotheses=["φ is in L²(N(0, 1))"],
    uses=["definition-A.4"],
    parts=[
        Part(
            "(a)",
            "The even and odd parts of dual(φ) are the duals of φ_even and φ_odd.",
            Numerical(
                how="The parts of the library's dual, against Gaussian integrals in mpmath, at t = 1/4 and 1.",
                cases=grid(phi=GENERAL),
                computed=parts_of_dual,
                claimed=duals_of_parts,
                scale=mass,
            ),
            variants=[Variant("the parts swapped", claimed=lambda phi, digits: duals_of_parts(phi, digits)[::-1])],
        ),
        Part(
            "(b)",
            "The duals of φ, φ_even and φ_odd are non-negative and increasing on [0, 1].",
            Inequality(
                how="The Gaussian integrals in mpmath at 0, and their gains over five steps up to 1.",
                cases=grid(phi=GENERAL),
                smaller=0,
                larger=increments_of_parts,
                scale=mass,
            ),
            variants=[
                Variant("on [−1, 0] too", larger=lambda phi, digits: increments_of_parts(phi, digits, [-1, -HALF, 0]))
            ],
        ),
        Part(
            "(b), strictly",
            "If φ is not constant, dual(φ) is strictly increasing on [0, 1].",
            Inequality(
                how="The gains of the Gaussian integral in mpmath over five steps.",
                cases=grid(phi=GENERAL),
                where=[NOT_CONSTANT, VISIBLE],
                smaller=0,
                larger=lambda phi, digits: increments(phi, digits)[1:],
                strict=True,
            ),
            variants=[Variant("for constant φ too", drop=[NOT_CONSTANT, VISIBLE])],
        ),
        Part(
            "(c), (C.2)",
            "|dual(φ)(t)| ≤ dual(φ)(|t|) ≤ dual(φ)(1).",
            Inequality(
                how="The library's dual against Gaussian integrals in mpmath, at four t.",
                cases=grid(phi=GENERAL),
                smaller=lambda phi, digits: [*sizes(phi, digits), *library_dual(phi, [abs(t) for t in INSIDE], digits)],
                larger=lambda phi, digits: [dual(phi, abs(t), 1, digits) for t in [*INSIDE, *[1] * len(INSIDE)]],
                scale=mass,
            ),
            variants=[
                Variant(
                    "≤ dual(φ)(t)",
                    larger=lambda phi, digits: [dual(phi, t, 1, digits) for t in [*INSIDE, *[1] * len(INSIDE)]],
                )
            ],
        ),
        Part(
            "(c), strictly",
            "If φ is not constant, |dual(φ)(t)| < dual(φ)(1) for −1 < t < 1.",
            Inequality(
                how="The library's dual at four t, against E[φ²] in mpmath.",
                cases=grid(phi=GENERAL),
                where=[NOT_CONSTANT, VISIBLE],
                smaller=sizes,
                larger=mass,
                strict=True,
            ),
            variants=[Variant("for constant φ too", drop=[NOT_CONSTANT, VISIBLE])],
        ),
        Part(
            "(c), at −1",
            "|dual(φ)(−1)| = dual(φ)(1) exactly when φ is even or odd.",
            Numerical(
                how="The gap between the library's two values is twice the smaller of E[φ_even²] and"
                " E[φ_odd²], computed in mpmath, and so is 0 just when a part vanishes.",
                cases=grid(phi=GENERAL),
                computed=gap_at_minus_one,
                claimed=lambda phi, digits: 2 * min(part_masses(phi, digits)),
                scale=mass,
            ),
            variants=[Variant("only when φ is even", claimed=lambda phi, digits: 2 * part_masses(phi, digits)[1])],
        ),
        Part(
            "(d)",
            "dual(φ) is infinitely differentiable on (−1, 1).",
            Inequality(
                how="Its power series converges absolutely on [−1, 1]: the sizes of the library's first 40"
                " Taylor coefficients add up to at most E[φ²], computed in mpmath.",
                cases=grid(phi=GENERAL),
                smaller=taylor_sum,
                larger=mass,
            ),
            variants=[Variant("on (−2, 2)", smaller=lambda phi, digits: taylor_sum(phi, digits, radius=2))],
        ),
    ],
)
