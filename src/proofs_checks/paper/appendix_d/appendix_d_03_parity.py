"""Appendix D.2: even and odd parts of functions and of neural kernels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy
from mpmath import mpf
from sympy import Expr
from sympy.core.function import AppliedUndef

import symbolic_nk as nk
from proofs_checks import ASSUMPTION_4, Exact, Hypothesis, Numerical, Part, Statement, Variant, grid
from proofs_checks.decay.networks import (
    BIAS_FREE,
    DEFINED,
    HAS_PARITY,
    NO_BIAS,
    TWO_LAYERS,
    UNEVEN,
    ZERO_INITIALISED,
    Net,
    crossed,
    network,
    of_net,
)
from proofs_checks.definitions.polynomials import polynomial_kernels
from proofs_checks.integrals.branches import Branches, branches
from symbolic_nk import t, x

f, g, h = (sympy.Function(name)(x) for name in "fgh")


def even(expr: Expr, variable: sympy.Symbol = x) -> Expr:
    return sympy.expand(expr + expr.subs(variable, -variable)) / 2


def odd(expr: Expr, variable: sympy.Symbol = x) -> Expr:
    return sympy.expand(expr - expr.subs(variable, -variable)) / 2


def _after(outer: Expr, inner: Expr) -> Expr:
    return outer.subs(x, inner)


def _values(*sides: Expr) -> list[Expr]:
    """Turn each value of an undetermined function, such as f(−x), into a free symbol."""
    expanded = map(sympy.expand, sides)
    return [side.xreplace({v: sympy.Symbol(str(v)) for v in side.atoms(AppliedUndef)}) for side in expanded]


def _algebra(name: str, claim: str, left: list[Expr], right: list[Expr], says: str, wrong: list[Expr]) -> Part:
    evidence = Exact(
        how="Both sides are expanded in the values of undetermined functions.",
        computed=lambda: _values(*left),
        claimed=lambda: _values(*right),
    )
    return Part(name, claim, evidence, variants=[Variant(says, claimed=lambda: _values(*wrong))])


def _paired_with_tests(phi: Branches, derivative: int = 0) -> list[Expr]:
    """Return (−1)^k·∫ φ·ψ^(k), for k = `derivative` and polynomials ψ that vanish at ±2."""
    tests = [(x**power * (4 - x**2)).diff(x, derivative) * (-1) ** derivative for power in range(5)]
    spans = [(max(left, -2), min(right, 2), formula) for left, right, formula in phi]
    return [
        sum((primitive := sympy.Poly(formula * test, x).integrate())(b) - primitive(a) for a, b, formula in spans)
        for test in tests
    ]


CONTINUOUS_SPLINES = [branches(0, 0, x), branches(x**2, -1, x + 2, 1, 3 * x**3), branches(1 - x, 0, 1 + x**2)]

lemma_d3 = Statement(
    "lemma-D.3",
    "Even/odd algebra",
    parts=[
        _algebra(
            "(a)",
            "(f + g)_even = f_even + g_even, and likewise for the odd part.",
            [even(f + g), odd(f + g)],
            [even(f) + even(g), odd(f) + odd(g)],
            "the parts of g swapped",
            [even(f) + odd(g), odd(f) + even(g)],
        ),
        _algebra(
            "(b)",
            "(f·g)_even = f_even·g_even + f_odd·g_odd, and (f·g)_odd = f_even·g_odd + f_odd·g_even.",
            [even(f * g), odd(f * g)],
            [even(f) * even(g) + odd(f) * odd(g), even(f) * odd(g) + odd(f) * even(g)],
            "(f·g)_even = f_even·g_even",
            [even(f) * even(g), even(f) * odd(g) + odd(f) * even(g)],
        ),
        _algebra(
            "(c)",
            "For odd g, (f∘g)_even = f_even∘g and (f∘g)_odd = f_odd∘g. For even g, f∘g is even.",
            [even(_after(f, odd(h))), odd(_after(f, odd(h))), odd(_after(f, even(h)))],
            [_after(even(f), odd(h)), _after(odd(f), odd(h)), sympy.S.Zero],
            "(f∘g)_odd = f_odd∘g for even g too",
            [_after(even(f), odd(h)), _after(odd(f), odd(h)), _after(odd(f), even(h))],
        ),
        Part(
            "(d)",
            "(f′)_even is a weak derivative of f_odd, and (f′)_odd one of f_even.",
            Exact(
                how="Integration by parts against five test polynomials, for continuous piecewise polynomials.",
                cases=grid(spline=CONTINUOUS_SPLINES),
                computed=lambda spline: [_paired_with_tests(part, 1) for part in (spline.odd, spline.even)],
                claimed=lambda spline: [
                    _paired_with_tests(part) for part in (spline.derivative().even, spline.derivative().odd)
                ],
            ),
            variants=[
                Variant(
                    "f_even and f_odd swapped",
                    computed=lambda spline: [_paired_with_tests(part, 1) for part in (spline.even, spline.odd)],
                ),
                Variant("for a step, with its derivative almost everywhere", cases=grid(spline=[branches(0, 0, 1)])),
            ],
        ),
    ],
)

ANGLES = tuple(map(sympy.Rational, ("1", "999/1000", "1/3")))
NETWORKS = [
    network("abs", 3, BIAS_FREE),
    network("x*abs(x)", 4, BIAS_FREE),
    network("sign", 3, ZERO_INITIALISED),
    network("x*abs(x)", 2, ZERO_INITIALISED),
    network("tanh", 2, BIAS_FREE),
    network("relu", 2, BIAS_FREE),
    network("relu", 3, BIAS_FREE),
    network("selu", 2, ZERO_INITIALISED),
    network("elu", 2, {**UNEVEN, "sigma_b": 0}),
]
sigma_w, sigma_b, a, b, c, e = sympy.symbols("σ_w σ_b a b c e", positive=True)


def _size(net: Net, digits: int) -> mpf:
    return net.judged_kernel(digits)(1)


def _reflected(net: Net, digits: int) -> list[mpf]:
    return [net.judged_kernel(digits)(-point) * (1 if net.phi.odd.is_zero else -1) for point in ANGLES]


def _parts_of_kernel(net: Net, digits: int) -> list[mpf]:
    kappa = net.judged_kernel(digits)
    return [(kappa(point) + sign * kappa(-point)) / 2 for sign in (1, -1) for point in ANGLES]


def _kernels_of_parts(net: Net, digits: int) -> list[Any]:
    def values(part: nk.Activation) -> list[Any]:
        return [0] * len(ANGLES) if part.is_zero else replace(net, phi=part).kernel(ANGLES, digits)

    return [*values(net.phi.even), *values(net.phi.odd)]


def _sampled(kind: str, where: Hypothesis, computed: Callable[..., Any], claimed: Callable[..., Any]) -> Numerical:
    return Numerical(
        how="One side is the recursion in mpmath and the other the library's kernel, at t = ±1, ±999/1000 and ±1/3.",
        cases=crossed(NETWORKS, kind=[kind]),
        where=[DEFINED, where, NO_BIAS],
        computed=of_net(computed),
        claimed=of_net(claimed),
        scale=of_net(_size),
    )


def _parts(kind: str, bias: str, letters: str) -> list[Part]:
    return [
        Part(
            f"({letters[0]})",
            f"If {bias} = 0 and φ is even or odd, then κ_l^{kind} has the same parity for all l ≥ 2.",
            _sampled(kind, HAS_PARITY, _reflected, lambda net, digits: net.kernel(ANGLES, digits)),
            variants=[Variant("with a bias too", drop=[NO_BIAS], cases=[network("abs", 2, UNEVEN, kind=kind)])],
        ),
        Part(
            f"({letters[1]})",
            f"If {bias} = 0, the even and odd parts of κ_2^{kind} are the kernels of φ_even and φ_odd.",
            _sampled(kind, TWO_LAYERS, _parts_of_kernel, _kernels_of_parts),
            variants=[Variant("at any depth", drop=[TWO_LAYERS])],
        ),
    ]


def _polynomial_parts(bias: Any) -> Any:
    """Return the field: what would have to vanish by (a) to (d), for every cubic φ."""

    def computed() -> list[Expr]:
        def kernels(phi: Expr, layers: int) -> list[Expr]:
            nngp = polynomial_kernels(phi, layers, sigma_w, sigma_b, 0)[0]
            return [nngp.as_expr(), polynomial_kernels(phi, layers, sigma_w, bias, 0)[1].as_expr()]

        even_phi, odd_phi = a + c * x**2, b * x + e * x**3
        split = zip(kernels(even_phi + odd_phi, 2), kernels(even_phi, 2), kernels(odd_phi, 2), strict=True)
        return [
            *(odd(kappa, t) for kappa in kernels(even_phi, 3)),
            *(even(kappa, t) for kappa in kernels(odd_phi, 3)),
            *(sympy.expand(whole - one - other) for whole, one, other in split),
        ]

    return computed


proposition_d4 = Statement(
    "proposition-D.4",
    "Neural kernels of even and odd functions",
    hypotheses=[ASSUMPTION_4],
    uses=["lemma-A.5", "lemma-C.3", "lemma-D.3"],
    notes=["In the proof of (c), the factor σ_w² belongs only to the second summand. Parity is not affected."],
    parts=[
        *_parts("NNGP", "σ_b²σ_i²", "ab"),
        *_parts("NTK", "σ_b²", "cd"),
        Part(
            "cubics",
            "(a) to (d) hold for φ = a + bx + cx² + ex³ and its parts, at L = 3 for (a) and (c).",
            Exact(
                how="The kernels as exact polynomials, with symbols for the coefficients and the σ's.",
                computed=_polynomial_parts(0),
                claimed=[0] * 6,
            ),
            variants=[Variant("the NTK with a zero-initialised bias too", computed=_polynomial_parts(sigma_b))],
        ),
    ],
)
