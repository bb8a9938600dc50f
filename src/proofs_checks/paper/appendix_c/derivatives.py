"""Lemma C.2: a pseudo-derivative shifts the Hermite coefficients, and differentiates the dual."""

from itertools import accumulate

from mpmath import mp, mpf
from sympy import Expr, S

from proofs_checks import Hypothesis, Inequality, Numerical, grid
from proofs_checks.definitions.duals import dual
from proofs_checks.integrals.branches import Branches, activations
from proofs_checks.integrals.gaussian import density, hermite_coefficients, hermite_steps, mean, second_moment
from proofs_checks.integrals.quadrature import integral, polynomial_sums, real
from proofs_checks.item import Item

DIGITS = 15
LENGTHS = (2, 8, 32)
ACTIVATIONS = activations("relu", "heaviside", "selu", "gelu")
CONTINUOUS = Hypothesis("φ is continuous", lambda phi: phi.smoothness > 0)
_WITH_JUMPS = "a derivative almost everywhere is enough"


def _coefficients(phi: Branches) -> tuple[mpf, ...]:
    return hermite_coefficients(phi, LENGTHS[-1], digits=DIGITS)


def _slope_mass(phi: Branches) -> mpf:
    return second_moment(phi.derivative(), digits=DIGITS)


def _size(phi: Branches) -> mpf:
    return _slope_mass(phi) + second_moment(phi, digits=DIGITS)


def _hermite_values(point: Expr) -> list[mpf]:
    return polynomial_sums([real(point)], [mp.one], hermite_steps(LENGTHS[-1]))


def _series_errors(phi: Branches, point: Expr) -> list[mpf]:
    """Return (f(x) − Σ_(n<N) a_n·h_n(x))² for each length N."""
    sums = list(accumulate(a * h for a, h in zip(_coefficients(phi), _hermite_values(point), strict=True)))
    return [(phi(point) - sums[length - 1]) ** 2 for length in LENGTHS]


def _series_bounds(phi: Branches, point: Expr) -> list[mpf]:
    """Return Σ_(n≥N) a_(n−1)(g)² times Σ_(n≥N) h_n(x)²/n, each as its whole sum less the first terms."""
    slopes, values, at = _coefficients(phi.derivative()), _hermite_values(point), real(point)
    # y ↦ (Φ(y) − 1_(y>x))/density(y) has the Hermite coefficients h_n(x)/√n.
    whole = integral(lambda y: mp.ncdf(y if y < at else -y) ** 2 / density(y), [-10, at, 10], DIGITS)
    return [
        (_slope_mass(phi) - mp.fsum(a**2 for a in slopes[: length - 1]))
        * (whole - mp.fsum(values[n] ** 2 / n for n in range(1, length)))
        + _size(phi) / 10 ** (DIGITS - 3)  # This allows for the errors of the integrals.
        for length in LENGTHS
    ]


def _difference_quotient(phi: Branches, t: Expr) -> mpf:
    """Take it from inside. At ±1 its error is the square root of the step."""
    step = (-1 if t > 0 else 1) * mpf(10) ** -18
    return (dual(phi, real(t) + step) - dual(phi, t)) / step


C2 = Item(
    "lemma-C.2",
    "Properties of pseudo-derivatives",
    hypotheses=[CONTINUOUS, "f = φ has the pseudo-derivative g in L²(N(0, 1))"],
    uses=["definition-A.4", "definition-C.1", "lemma-C.8"],
)

C2.claim("(a)", "f is in L²(N(0, 1)).")
C2.evidence(
    Inequality,
    how="E[f²] against the bound E[f]² + E[g²] that the proof gives, in mpmath.",
    cases=grid(phi=ACTIVATIONS),
    smaller=lambda phi: second_moment(phi, digits=DIGITS) - _size(phi) / 10 ** (DIGITS - 3),
    larger=lambda phi: mean(phi, digits=DIGITS) ** 2 + _slope_mass(phi),
)
C2.wrong(_WITH_JUMPS, drop=[CONTINUOUS])

C2.claim("(b)", "a_n(f) = a_(n−1)(g)/√n for n ≥ 1.")
C2.evidence(
    Numerical,
    how=f"Both sides by quadrature in mpmath, for n < {LENGTHS[-1]}.",
    cases=grid(phi=ACTIVATIONS),
    computed=lambda phi: _coefficients(phi)[1:],
    claimed=lambda phi: [a / mp.sqrt(n) for n, a in enumerate(_coefficients(phi.derivative())[:-1], 1)],
    scale=lambda phi: mp.sqrt(_size(phi)),
    digits=DIGITS,
)
C2.wrong(_WITH_JUMPS, drop=[CONTINUOUS])

C2.claim("(c)", "The Hermite expansion of f converges pointwise.")
C2.evidence(
    Inequality,
    how="After 2, 8 and 32 terms, the squared error is within the product of two tails of convergent "
    "series (Cauchy–Schwarz, as in the proof), in mpmath.",
    cases=grid(phi=ACTIVATIONS, point=[S.Zero, -S.One]),
    smaller=_series_errors,
    larger=_series_bounds,
)
C2.wrong(_WITH_JUMPS, drop=[CONTINUOUS])

C2.claim("(d)", "dual(f) is differentiable on [−1, 1], and dual(f)′ = dual(g).")
C2.evidence(
    Numerical,
    how="A difference quotient of the Gaussian integral in mpmath, inside and at both ends.",
    cases=grid(phi=ACTIVATIONS[:3], t=[-S.One, -S.Half, S.One]),
    computed=_difference_quotient,
    claimed=lambda phi, t: dual(phi.derivative(), t),
    scale=_size,
    digits=8,
)
C2.wrong(_WITH_JUMPS, drop=[CONTINUOUS])
