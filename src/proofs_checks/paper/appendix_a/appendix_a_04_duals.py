"""Definition A.4 and Lemma A.5: dual activations, and the neural kernels on the sphere in terms of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy
from mpmath import mpf
from sympy import Expr, Rational

import symbolic_nk as nk
from proofs_checks import ASSUMPTION_4, Exact, Inequality, Numerical, Part, Statement, Variant, grid
from proofs_checks.decay.networks import BIAS_FREE, BIASED, UNEVEN, ZERO_INITIALISED, network
from proofs_checks.definitions.duals import dual
from proofs_checks.definitions.polynomials import polynomial_kernels
from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.quadrature import real
from proofs_checks.paper.shared_duals import (
    CONTINUOUS,
    QUARTER,
    product_series,
    terms_at_a_quarter,
)

POINTS = [-1, Rational(-999999, 10**6), -QUARTER, 0, Rational(9, 10), 1 - Rational(1, 10**12), 1]
KINKED = ["relu", "heaviside", "elu", "selu", "repu(degree=3)", "hardswish", "x**4 + x"]
WITH_CLOSED_FORM = ["relu", "sign", "leaky_relu", "x*abs(x) + 1", "x**3 + x", "elu", "hardtanh", "erf", "gelu", "sin"]


def judged_values(phi: Any, digits: int) -> list[mpf]:
    return [dual(phi, point, digits=digits) for point in POINTS]


def rescaled(phi: nk.Activation, a: Expr) -> Branches:
    """Return x ↦ φ(ax)."""
    g = literal(phi) if a > 0 else literal(phi).reflected()
    return Branches(tuple(b / abs(a) for b in g.breaks), tuple(f.subs(nk.x, abs(a) * nk.x) for f in g.formulas))


def hermite_series(phi: nk.Activation, t: Expr, digits: int, squared: bool = True) -> mpf:
    coefficients = nk.hermite_coefficients(phi, terms_at_a_quarter(digits), digits=digits + 2)
    return product_series(coefficients, coefficients if squared else [1] * len(coefficients), t)


class Layer(NamedTuple):
    alpha: Any
    nngp: Any
    ntk: Any


# The dual of φ (order 0) or φ′ (order 1), rescaled by √α, at a correlation.
DualAt = Callable[[int, Any, Any], Any]


def recursion(dual_at: DualAt, t: Any, depth: int, sigmas: tuple[Any, Any, Any], wrong: str = "") -> list[Layer]:
    """Run the recursion as it is printed, or with a wrong step."""
    weight, bias, initial = (sigma**2 for sigma in sigmas)
    rest = 0 if wrong == "rest" else bias * (1 - initial)
    layers = [Layer(bias * initial + weight, bias * initial + weight * t, rest + bias * initial + weight * t)]
    for _ in range(depth - 1):
        last = layers[-1]
        rho, variance = last.nngp / last.alpha, 1 if wrong == "variance" else last.alpha
        alpha, nngp = (bias * initial + weight * dual_at(0, variance, r) for r in (1, rho))
        factor = last.ntk**2 if wrong == "hat" else last.ntk
        layers.append(Layer(alpha, nngp, rest + nngp + weight * factor * dual_at(1, variance, rho)))
    return layers


SIGMAS = sympy.symbols("sigma_w sigma_b sigma_i", positive=True)
POLYNOMIAL_CASES = [
    *grid(polynomial=[sympy.S.One, nk.x, nk.x**2, nk.x**3 - nk.x + 1], depth=[2]),
    *grid(polynomial=[nk.x + 1, nk.x**2], depth=[3]),
]
NETWORKS = [
    network("relu", 2, BIAS_FREE),
    network("relu", 4, UNEVEN),
    network("heaviside", 3, BIASED),
    network("sign", 3, BIAS_FREE),
    network("elu", 3, ZERO_INITIALISED),
    network("selu", 3, UNEVEN),
    network("gelu", 3, BIASED),
    network("2", 3, UNEVEN),
]
NETWORK_POINTS = [-1, -QUARTER, Rational(99, 100), 1]


def exact_reading(kind: str, wrong: str = "") -> Callable[..., Expr]:
    def kernel(polynomial: Expr, depth: int) -> Expr:
        def dual_at(order: int, alpha: Any, rho: Any) -> Expr:
            phi, q = polynomial.diff(nk.x, order), sympy.Symbol("q", positive=True)
            closed = nk.Dual(phi, q).closed_form() if phi != 0 else sympy.S.Zero
            return sympy.cancel(closed.subs({q: alpha, nk.t: rho}, simultaneous=True))

        return getattr(recursion(dual_at, nk.t, depth, SIGMAS, wrong)[-1], kind)

    return kernel


def judged_layers(phi: Any, t: Any, depth: int, sigmas: tuple, digits: int, kind: str, wrong: str = "") -> list[Layer]:
    def dual_at(order: int, alpha: Any, rho: Any) -> mpf:
        return 0 if order and kind != "ntk" else dual(literal(phi).derivative(order), rho, alpha, digits)

    return recursion(dual_at, real(t), depth, tuple(map(real, sigmas)), wrong)


def numerical_reading(kind: str, wrong: str = "") -> Callable[..., list[mpf]]:
    return lambda phi, depth, sigma_w, sigma_b, sigma_i, digits: [
        getattr(judged_layers(phi, t, depth, (sigma_w, sigma_b, sigma_i), digits, kind, wrong)[-1], kind)
        for t in NETWORK_POINTS
    ]


def kernel_parts(kind: str, claim: str, mistakes: dict[str, str]) -> list[Part]:
    kernel, index = getattr(nk, kind.upper()), ("nngp", "ntk").index(kind)

    def values(phi: Any, depth: int, sigma_w: Any, sigma_b: Any, sigma_i: Any, digits: int) -> list[mpf]:
        return kernel(phi, depth, sigma_w, sigma_b, sigma_i)(NETWORK_POINTS, digits=digits)

    def by_isserlis(polynomial: Expr, depth: int) -> Expr:
        return polynomial_kernels(polynomial, depth, *SIGMAS)[index].as_expr()

    symbolic = Exact(
        how="This recursion with the library's duals, against the covariances of Lemma D.2 by Isserlis' theorem.",
        cases=POLYNOMIAL_CASES,
        computed=by_isserlis,
        claimed=exact_reading(kind),
    )
    closed = Exact(
        how="The library's closed form against the covariances of Lemma D.2 by Isserlis' theorem.",
        cases=POLYNOMIAL_CASES,
        computed=by_isserlis,
        claimed=lambda polynomial, depth: kernel(polynomial, depth, *SIGMAS).closed_form(),
    )
    numerical = Numerical(
        how="The library's kernel against this recursion on Gaussian integrals in mpmath, at four t from −1 to 1.",
        cases=NETWORKS,
        where=[CONTINUOUS] if kind == "ntk" else [],
        computed=values,
        claimed=numerical_reading(kind),
        scale=lambda phi, depth, sigma_w, sigma_b, sigma_i: values(phi, depth, sigma_w, sigma_b, sigma_i, 15)[-1],
    )
    deeper = Variant("one layer more", computed=lambda polynomial, depth: by_isserlis(polynomial, depth + 1))
    return [
        Part(
            f"{kind.upper()}, polynomial φ",
            claim,
            symbolic,
            variants=[Variant(says, claimed=exact_reading(kind, wrong)) for wrong, says in mistakes.items()],
        ),
        Part(
            f"{kind.upper()}, closed form",
            "Unrolled, the recursion gives the kernel as a formula in t.",
            closed,
            variants=[deeper],
        ),
        Part(
            kind.upper(),
            claim,
            numerical,
            variants=[Variant(says, claimed=numerical_reading(kind, wrong)) for wrong, says in mistakes.items()],
        ),
    ]


lemma_a5 = Statement(
    "lemma-A.5",
    "Neural kernels on the unit sphere",
    hypotheses=[ASSUMPTION_4, "σ_w > 0"],
    uses=["definition-1", "assumption-4", "definition-A.4", "lemma-D.2"],
    notes=[
        "In the transcription the hat of the NTK's line also covers the factor κ_(l−1)^NTK, which has lost its"
        " argument. It is read here as in Lemma D.2; the other reading is among the wrong variants."
    ],
    parts=[
        *kernel_parts(
            "nngp",
            "κ_l(t) = σ_b²σ_i² + σ_w²·dual(φ(√α_(l−1)·))(κ_(l−1)(t)/α_(l−1)) is the NNGP kernel at ⟨x, x′⟩ = t.",
            {"variance": "φ is not rescaled"},
        ),
        *kernel_parts(
            "ntk",
            "σ_b²(1 − σ_i²) + κ_l(t) + σ_w²·κ_(l−1)^NTK(t)·dual(φ′(√α_(l−1)·))(κ_(l−1)(t)/α_(l−1)) is the NTK.",
            {"hat": "κ_(l−1)^NTK under the hat, and so squared", "rest": "without σ_b²(1 − σ_i²)"},
        ),
        Part(
            "α_l > 0",
            "α_l > 0 for every l.",
            Inequality(
                how="The recursion for α_l on Gaussian integrals in mpmath.",
                cases=[*NETWORKS, network("min(0, x)**3", 3, {**BIAS_FREE, "sigma_w": "1/10"})],
                smaller=0,
                larger=lambda phi, depth, sigma_w, sigma_b, sigma_i, digits: [
                    layer.alpha for layer in judged_layers(phi, 1, depth, (sigma_w, sigma_b, sigma_i), digits, "nngp")
                ],
                strict=True,
            ),
            variants=[Variant("φ may be 0", drop=[ASSUMPTION_4], cases=[network("0", 2, BIAS_FREE)])],
        ),
    ],
)
