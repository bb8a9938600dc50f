"""Appendix D.1: the neural kernels as limits of finite networks, and their recursion."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy
from mpmath import mp, mpf

from proofs_checks import ASSUMPTION_4, Exact, Numerical, Part, Statement, Statistical, Variant, grid
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    KINDS,
    POINTS,
    UNEVEN,
    ZERO_INITIALISED,
    Net,
    crossed,
    network,
    of_net,
)
from proofs_checks.decay.wide_networks import TAME, finite_networks, other_network
from proofs_checks.definitions.polynomials import polynomial_mean
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import real
from proofs_checks.library.spot_checks import FLOAT_DIGITS, off_the_sphere
from symbolic_nk import x

WIDTH, SEED = 3, 1


def _output(net: Net, parameters: Sequence[mpf], point: Sequence[float]) -> mpf:
    """Return z^(L) of Definition 1. The parameters come row by row, each row of weights before its bias."""
    sigma_w, sigma_b, _ = map(real, net.sigmas.values())
    phi, values, signal = literal(net.phi).function(), iter(parameters), list(map(mpf, point))
    for layer in range(net.depth):
        inputs = [phi(z) / mp.sqrt(WIDTH) for z in signal] if layer else signal
        signal = [
            sigma_w * mp.fsum(u * next(values) for u in inputs) + sigma_b * next(values)
            for _ in range(WIDTH if layer < net.depth - 1 else 1)
        ]
    return signal[0]


def _gradient_products(net: Net) -> list[mpf]:
    layers = net.finite(WIDTH, SEED).parameters()
    drawn = [mpf(value) for weights, biases in layers for value in np.column_stack([weights, biases]).flat]

    def slope(point: Sequence[float], k: int) -> mpf:
        return mp.diff(lambda value: _output(net, [*drawn[:k], value, *drawn[k + 1 :]], point), drawn[k])

    first, second = ([slope(point, k) for k in range(len(drawn))] for point in POINTS)
    return [mp.fdot(first, first), mp.fdot(first, second)]


def _output_product(net: Net, size: int, seed: int) -> Any:
    outputs = net.finite(size, seed)(POINTS)[:, 0]
    return outputs[0] * outputs


definition_d1 = Statement(
    "definition-D.1",
    "Neural kernels",
    hypotheses=[DEFINED],
    uses=["definition-1"],
    parts=[
        Part(
            "NNGP",
            "The NNGP kernel is the limit of the covariance of the outputs, as the width grows.",
            Statistical(
                how="The mean product of the outputs of seeded networks of width 64, against the library's kernel.",
                cases=[network("relu", 2, UNEVEN), network("tanh", 3, ZERO_INITIALISED)],
                where=[TAME],
                sizes=[64],
                draws=600,
                computed=of_net(_output_product),
                claimed=of_net(lambda net: net.kernel.gram(POINTS)[0]),
            ),
            variants=[
                Variant("it is the NTK", claimed=of_net(lambda net: replace(net, kind="NTK").kernel.gram(POINTS)[0]))
            ],
        ),
        Part(
            "NTK",
            "The NTK is the limit of the inner product of the output's gradients in all parameters.",
            Numerical(
                how="The library's empirical NTK of a small network against difference quotients of its output "
                "in mpmath. Lemma D.2 checks the limit.",
                cases=crossed(
                    [
                        network("relu", 2, BIASED),
                        network("elu", 3, UNEVEN),
                        network("tanh", 4, ZERO_INITIALISED),
                        network("gelu", 3, BIAS_FREE),
                    ],
                    kind=["NTK"],
                ),
                computed=of_net(_gradient_products),
                claimed=of_net(lambda net: net.empirical_gram(WIDTH, SEED)),
                scale=of_net(lambda net: net.empirical_gram(WIDTH, SEED)[0]),
                digits=FLOAT_DIGITS,
            ),
            variants=[
                Variant(
                    "only the last layer's parameters count",
                    claimed=of_net(lambda net: replace(net, kind="NNGP").empirical_gram(WIDTH, SEED)),
                )
            ],
        ),
    ],
)

sigma_w, sigma_b, sigma_i = sympy.symbols("σ_w σ_b σ_i", positive=True)
FIRST, SECOND = (sympy.Matrix(sympy.symbols(names, real=True)) for names in ("x₁ x₂", "y₁ y₂"))


def _mean_of_one_neuron(activation: sympy.Expr, kind: str) -> sympy.Expr:
    """Return the mean kernel of a network of two layers, which is the same at every width."""
    parameters = w1, w2, b1, v, b2 = sympy.symbols("w1 w2 b1 v b2")
    one, other = (
        sigma_w * v * activation.subs(x, sigma_w * (w1 * point[0] + w2 * point[1]) + sigma_b * b1) + sigma_b * b2
        for point in (FIRST, SECOND)
    )
    product = one * other if kind == "NNGP" else sum(one.diff(p) * other.diff(p) for p in parameters)
    deviations = (1, 1, sigma_i, 1, sigma_i)
    return sum(
        coefficient * sympy.prod(sympy.factorial2(k - 1) * s**k for k, s in zip(powers, deviations, strict=True))
        for powers, coefficient in sympy.Poly(product, *parameters).terms()
        if not any(k % 2 for k in powers)
    )


def _recursion(extra: sympy.Expr) -> Any:
    """Return the field for k_2 as printed, with `extra` as the NTK's term σ_b²(1 − σ_i²)."""

    def claimed(activation: sympy.Expr, kind: str) -> sympy.Expr:
        bias = (sigma_b * sigma_i) ** 2
        first = [bias + sigma_w**2 * u.dot(v) for u, v in ((FIRST, FIRST), (SECOND, SECOND), (FIRST, SECOND))]
        nngp = bias + sigma_w**2 * polynomial_mean(activation, *first)
        gain = sigma_w**2 * polynomial_mean(activation.diff(x), *first)
        return nngp if kind == "NNGP" else extra + nngp + gain * (extra + first[2])

    return claimed


WIDE = [network("relu", 2, BIASED), network("elu", 3, ZERO_INITIALISED), network("relu", 3, BIAS_FREE)]

lemma_d2 = Statement(
    "lemma-D.2",
    "The recursion for the NNGP kernel and the NTK",
    hypotheses=[ASSUMPTION_4, DEFINED],
    uses=["definition-1", "assumption-4", "definition-D.1"],
    notes=["That the convergence is almost sure is cited theory. The simulations show it in the mean square."],
    parts=[
        Part(
            "two layers",
            "k_2^NNGP = σ_b²σ_i² + σ_w²·E[φ(u)φ(v)], and k_2^NTK = σ_b²(1 − σ_i²) + k_2^NNGP + "
            "σ_w²·E[φ′(u)φ′(v)]·k_1^NTK.",
            Exact(
                how="The mean over all parameters of a network of width 1, by Gaussian moments, against the recursion.",
                cases=grid(activation=[sympy.S.One, x, x**2 + x, x**3 - 2], kind=KINDS),
                computed=_mean_of_one_neuron,
                claimed=_recursion(sigma_b**2 * (1 - sigma_i**2)),
            ),
            variants=[Variant("without σ_b²(1 − σ_i²)", claimed=_recursion(sympy.S.Zero))],
        ),
        finite_networks(
            "NNGP",
            "Empirical NNGP kernels converge to k_L = σ_b²σ_i² + σ_w²·E[φ(u)φ(v)], with (u, v) ~ N(0, Σ_(L−1)).",
            crossed([*WIDE, network("heaviside", 3, UNEVEN)], kind=["NNGP"]),
            other_network("σ_b² for σ_b²σ_i²", sigma_i=1),
        ),
        finite_networks(
            "NTK",
            "Empirical NTKs converge to σ_b²(1 − σ_i²) + k_L^NNGP + σ_w²·E[φ′(u)φ′(v)]·k_(L−1)^NTK.",
            crossed(WIDE, kind=["NTK"]),
            other_network("they converge to the NNGP kernel", kind="NNGP"),
            other_network("σ_i plays no part", sigma_i=1),
        ),
        off_the_sphere(crossed([*WIDE, network("selu", 4, UNEVEN), network("sign", 3, UNEVEN)], kind=KINDS)),
    ],
)
