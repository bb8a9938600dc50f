"""Definition C.1 and Lemma C.2: pseudo-derivatives."""

from itertools import accumulate

import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational

import symbolic_nk as nk
from proofs_checks import Exact, Inequality, Numerical, Part, Statement, Variant, grid
from proofs_checks.definitions.duals import dual
from proofs_checks.definitions.polynomials import exact_hermite_coefficient
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.gaussian import density, hermite_coefficients, hermite_steps, mean
from proofs_checks.integrals.quadrature import integral, polynomial_sums, real
from proofs_checks.paper.shared_duals import (
    CONTINUOUS,
    ENDS,
    HALF,
    QUARTER,
    library_dual,
    mass,
    norm,
    random_piecewise,
)

POLYNOMIAL_PIECES = ["relu", "abs", "x*abs(x)", "x**3 + 1", *random_piecewise(3, seed=2, smoothness=1)]
ACTIVATIONS = ["x", "relu", "heaviside", "elu", "selu", "hardtanh", "softsign", "gelu", POLYNOMIAL_PIECES[-1]]
WITH_JUMPS = Variant("a derivative almost everywhere is enough", drop=[CONTINUOUS])


def integrated(phi: nk.Activation, end: Expr, digits: int) -> mpf:
    """Return φ(0) + ∫_0^end g, where g is the library's derivative."""
    slope = literal(phi.derivative())
    edges = [0, end, *(b for b in slope.breaks if 0 < b / end < 1)]
    return literal(phi)(0, digits) + sympy.sign(end).p * integral(lambda y: slope(y, digits), edges, digits)


definition_c1 = Statement(
    "definition-C.1",
    "Pseudo-derivative",
    parts=[
        Part(
            "integral",
            "g is a pseudo-derivative of f if f(x) = f(0) + ∫_0^x g for all x. A continuous activation has one,"
            " as ReLU has the step.",
            Numerical(
                how="The library's derivative, integrated in mpmath, against the activation's values.",
                cases=grid(phi=ACTIVATIONS, end=[Rational(-7, 2), Rational(1, 3), Rational(7)]),
                where=[CONTINUOUS],
                computed=integrated,
                claimed=lambda phi, end, digits: literal(phi)(end, digits),
                scale=norm,
            ),
            variants=[
                WITH_JUMPS,
                Variant("without f(0)", claimed=lambda phi, end: literal(phi)(end) + literal(phi)(0)),
            ],
        )
    ],
)


def slope_mass(phi: nk.Activation, digits: int) -> mpf:
    return mass(literal(phi).derivative(), digits)


def shifted_coefficients(phi: nk.Activation, digits: int) -> list[mpf]:
    slopes = hermite_coefficients(literal(phi).derivative(), 24, digits=digits)
    return [a / mp.sqrt(n) for n, a in enumerate(slopes, start=1)]


LENGTHS = (2, 8, 32, 128)


def hermite_values(point: Expr) -> list[mpf]:
    return polynomial_sums([real(point)], [mp.one], hermite_steps(LENGTHS[-1]))


def series_errors(phi: nk.Activation, point: Expr, digits: int) -> list[mpf]:
    """Return (f(x) − Σ_(n<N) a_n·h_n(x))² for each length N."""
    coefficients = nk.hermite_coefficients(phi, LENGTHS[-1], digits=digits)
    sums = list(accumulate(a * h for a, h in zip(coefficients, hermite_values(point), strict=True)))
    return [(literal(phi)(point, digits) - sums[length - 1]) ** 2 for length in LENGTHS]


def series_bounds(phi: nk.Activation, point: Expr, digits: int) -> list[mpf]:
    """Return Σ_(n≥N) a_(n−1)(g)² times Σ_(n≥N) h_n(x)²/n, each as its whole sum less the first terms."""
    slopes = hermite_coefficients(literal(phi).derivative(), LENGTHS[-1], digits=digits)
    values, at, far = hermite_values(point), real(point), 2 * mp.sqrt(2 * digits)
    # y ↦ (Φ(y) − 1_(y>x))/density(y) has the Hermite coefficients h_n(x)/√n.
    whole = integral(lambda y: mp.ncdf(y if y < at else -y) ** 2 / density(y), [-far, at, far], digits)
    return [
        (slope_mass(phi, digits) - mp.fsum(a**2 for a in slopes[: length - 1]))
        * (whole - mp.fsum(values[n] ** 2 / n for n in range(1, length)))
        for length in LENGTHS
    ]


def difference_quotient(phi: nk.Activation, t: Expr, digits: int) -> mpf:
    step = mpf(10) ** -(digits // 2 + 2)
    with mp.workdps(2 * digits):
        right, left = (dual(phi, real(t) + h, digits=digits * 3 // 2 + 4) for h in (step, -step))
        return (right - left) / (2 * step)


def slope_at_end(phi: nk.Activation, tau: int) -> Expr:
    """Return the one-sided derivative of the library's dual, or ∞ if it has a power below 1."""
    series = nk.Dual(phi).expansion(tau, 3 * HALF)
    return -tau * series.coefficient(1) if series.coefficient(HALF) == 0 else sympy.oo


lemma_c2 = Statement(
    "lemma-C.2",
    "Properties of pseudo-derivatives",
    hypotheses=[CONTINUOUS, "f = φ has the pseudo-derivative g in L²(N(0, 1))"],
    uses=["definition-A.4", "definition-C.1", "lemma-C.8"],
    parts=[
        Part(
            "(a)",
            "f is in L²(N(0, 1)).",
            Inequality(
                how="The library's E[f²] against the bound E[f]² + E[g²] that the proof gives, in mpmath.",
                cases=grid(phi=ACTIVATIONS),
                smaller=lambda phi, digits: library_dual(phi, 1, digits),
                larger=lambda phi, digits: mean(phi, 1, digits) ** 2 + slope_mass(phi, digits),
            ),
            variants=[
                WITH_JUMPS,
                Variant("with E[g²]/2", larger=lambda phi, digits: mean(phi) ** 2 + slope_mass(phi, digits) / 2),
            ],
        ),
        Part(
            "(b), exactly",
            "a_n(f) = a_(n−1)(g)/√n for n ≥ 1.",
            Exact(
                how="The library's a_n(f) for n ≤ 8, against a_(n−1)(g) from the moments of a half-line.",
                cases=grid(f=POLYNOMIAL_PIECES),
                computed=lambda f: [nk.hermite_coefficient(f, n) for n in range(1, 9)],
                claimed=lambda f: [
                    exact_hermite_coefficient(literal(f).derivative(), n - 1) / sympy.sqrt(n) for n in range(1, 9)
                ],
            ),
            variants=[
                Variant(
                    "1/n for 1/√n",
                    claimed=lambda f: [
                        exact_hermite_coefficient(literal(f).derivative(), n - 1) / n for n in range(1, 9)
                    ],
                )
            ],
        ),
        Part(
            "(b)",
            "a_n(f) = a_(n−1)(g)/√n for n ≥ 1.",
            Numerical(
                how="The library's a_n(f) for n ≤ 24, against a_(n−1)(g) by quadrature in mpmath.",
                cases=grid(phi=ACTIVATIONS),
                computed=lambda phi, digits: nk.hermite_coefficients(phi, 25, digits=digits)[1:],
                claimed=shifted_coefficients,
                scale=lambda phi, digits: mp.sqrt(slope_mass(phi, digits) + mass(phi, digits)),
            ),
            variants=[WITH_JUMPS],
        ),
        Part(
            "(c)",
            "The Hermite expansion of f converges pointwise.",
            Inequality(
                how="After 2, 8, 32 and 128 of the library's terms, the squared error is within the product of"
                " two tails of convergent series (Cauchy–Schwarz, as in the proof), computed in mpmath.",
                cases=grid(phi=["relu", "heaviside", "elu", "hardtanh"], point=[sympy.S.Zero, -sympy.S.One, 5 * HALF]),
                smaller=series_errors,
                larger=series_bounds,
                scale=lambda phi, digits: slope_mass(phi, digits) + mass(phi, digits),
            ),
            variants=[
                WITH_JUMPS,
                Variant(
                    "exact after 128 terms",
                    larger=lambda phi, point, digits: [*series_bounds(phi, point, digits)[:-1], 0],
                ),
            ],
        ),
        Part(
            "(d), inside",
            "dual(f) is differentiable, and dual(f)′ = dual(g).",
            Numerical(
                how="A difference quotient of the Gaussian integral in mpmath, against the library's dual of g.",
                cases=grid(phi=ACTIVATIONS, t=[0, -QUARTER]),
                computed=difference_quotient,
                claimed=lambda phi, t, digits: library_dual(phi.derivative(), t, digits),
                scale=lambda phi, digits: slope_mass(phi, digits) + mass(phi, digits),
            ),
            variants=[
                WITH_JUMPS,
                Variant(
                    "with a factor 2", claimed=lambda phi, t, digits: 2 * library_dual(phi.derivative(), t, digits)
                ),
            ],
        ),
        Part(
            "(d), at ±1",
            "dual(f)′ = dual(g) also at t = ±1, from inside.",
            Numerical(
                how="The linear term of the library's expansion, against E[g(Z)·g(±Z)] in mpmath.",
                cases=grid(phi=ACTIVATIONS, tau=ENDS),
                computed=slope_at_end,
                claimed=lambda phi, tau, digits: dual(literal(phi).derivative(), tau, digits=digits),
                scale=slope_mass,
            ),
            variants=[Variant("E[g²] at both ends", claimed=slope_mass)],
        ),
    ],
)
