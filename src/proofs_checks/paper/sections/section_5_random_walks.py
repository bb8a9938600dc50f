"""Remark 17: the analogy of wide networks with random walks."""

from itertools import pairwise
from typing import Any

import mpmath
import sympy
from mpmath import mpf
from sympy import S

from proofs_checks import ERROR, MISPRINT, Exact, Growth, Inequality, Part, Repair, Statement, Variant, grid
from proofs_checks.definitions.circle import Neuron
from proofs_checks.definitions.kernels import Network
from proofs_checks.paper.sections.section_2 import DEGREES, HALF
from proofs_checks.paper.sections.section_5_sample_paths import ONE_NEURON, order_of_paths, random_neurons


def _walk(n: int, time: Any) -> sympy.Expr:
    return sympy.Add(*sympy.symbols(f"Z:{sympy.floor(n * time)}")) / sympy.sqrt(n)


def _walk_jumps(n: int) -> int:
    return sum(a != b for a, b in pairwise(_walk(n, S(k) / (3 * n)) for k in range(3 * n + 1)))


def _increment_variance(n: int, start: Any, end: Any) -> sympy.Expr:
    increment = sympy.expand(_walk(n, end) - _walk(n, start))
    return sum(increment.coeff(toss) ** 2 for toss in increment.free_symbols)


def _network_jumps(neurons: tuple[Neuron, ...]) -> int:
    """Count the angles at which a neuron switches. Over one turn, solve gives each of them once."""
    angle = sympy.Symbol("theta", real=True)
    switches = [(n.phase, sympy.solve(sympy.cos(angle) + n.bias, angle)) for n in neurons if abs(n.bias) < 1]
    return len({phase + root for phase, roots in switches for root in roots})


def _heaviside(digits: int) -> Network:
    return Network("heaviside", digits=digits)


def _slope_of_dual(digits: int, at: tuple[Any, ...]) -> list[mpf]:
    kappa = _heaviside(digits).nngp
    return [(kappa(1) - kappa(1 - step)) / step for step in at]


_SPECTRUM: dict[str, Any] = {
    "cases": grid(parity=[0, 1]),
    "at": lambda parity: [degree + parity for degree in DEGREES],
    "computed": lambda digits, at: _heaviside(digits).eigenvalues("nngp", 1, at),
}
_SMALL = [S(10) ** -k for k in (4, 6, 8, 10)]

remark_17 = Statement(
    "remark-17",
    "The analogy with random walks",
    hypotheses=["σ_b²σ_i² > 0"],
    uses=["theorem-9", "theorem-14", "example-15"],
    notes=[
        "The convergence of the walk to Brownian motion is Donsker's theorem, and is not checked.",
        "The gain of half an order holds in Hölder's scale. In Sobolev's, a step function already lies in H^r "
        "for every r < 1/2, as the limit paths do: see the conjecture of Example 15.",
    ],
    parts=[
        Part(
            "random walk, jumps",
            "The random walk g_n has n jumps on [0, 1].",
            Exact(
                cases=grid(n=[1, 2, 7]),
                computed=_walk_jumps,
                claimed=lambda n: n,
                how="The walk is written out, with symbols as its coin tosses.",
            ),
            variants=[Variant("n − 1", claimed=lambda n: n - 1)],
        ),
        Part(
            "random walk, limit",
            "Its limit has the Hölder smoothness 1/2: an increment over the time h has the variance h.",
            Exact(
                cases=grid(n=[12, 60], start=[0, HALF], h=[S(1) / 12, S(1) / 3]),
                computed=lambda n, start, h: _increment_variance(n, start, start + h),
                claimed=lambda h: h,
                how="The squared coefficients of the coin tosses are added up.",
            ),
            variants=[Variant("the variance h²", claimed=lambda h: h**2)],
        ),
        Part(
            "Heaviside network, jumps",
            "A two-layer Heaviside network of width n has at most n non-smooth points on S¹.",
            Inequality(
                cases=lambda: grid(neurons=[ONE_NEURON, *(random_neurons(n, n) for n in (2, 3, 4, 6))]),
                smaller=_network_jumps,
                larger=lambda neurons: len(neurons),
                how="The angles at which a neuron switches are solved for, and counted.",
            ),
            repair=Repair(
                "It has at most 2n: each neuron switches on at one point of the circle and off at another.",
                kind=ERROR,
                main_theorem="Unaffected. The remark is an intuition.",
                larger=lambda neurons: 2 * len(neurons),
            ),
            variants=[Variant("at most 2n − 1", larger=lambda neurons: 2 * len(neurons) - 1)],
        ),
        Part(
            "Heaviside network, RKHS",
            "By Theorem 9, the RKHS of its NNGP is H^(3/2)(S¹), so that μ_l = Θ(l^(−3)).",
            Growth(claimed=-3, how="The rate of the eigenvalues, computed in mpmath.", **_SPECTRUM),
            repair=Repair(
                "The RKHS is H¹(S¹), as Theorem 9 says: d/2 + 2^(1−L) = 1. Theorem 14 then just fails to apply, "
                "since α = 0, but the paths do have the order 1/2.",
                kind=MISPRINT,
                main_theorem="Unaffected. The remark misquotes it.",
                transcription=True,
                claimed=-2,
            ),
            variants=[Variant("H^(1/2)", claimed=-1)],
        ),
        Part(
            "Heaviside network, Sobolev order",
            "The NNGP's paths have the smoothness 1/2.",
            Growth(
                claimed=-1 - 2 * HALF,
                how="By the sum (F.1), paths on S¹ have the order r just when μ_l = Θ(l^(−1−2r)), also where "
                "α = 0. The eigenvalues are computed in mpmath.",
                **_SPECTRUM,
            ),
            variants=[Variant("the smoothness 1, which H^(3/2) would give", claimed=-3)],
        ),
        Part(
            "Heaviside network, Hölder order",
            "In Hölder's scale too: an increment over the angle θ has a variance of the order θ.",
            Growth(
                at=_SMALL,
                computed=lambda digits, at: [
                    _heaviside(digits).nngp(1) - _heaviside(digits).nngp(mpmath.cos(angle)) for angle in at
                ],
                claimed=1,
                how="κ(1) − κ(cos θ) is computed in mpmath.",
            ),
            variants=[Variant("the order θ²", claimed=2)],
        ),
        *order_of_paths("higher s", "For s ≥ 1, the NNGP's paths have the smoothness s + 1/2.", "NNGP", HALF, []),
        *order_of_paths("NTK", "The NTK's paths are one level rougher, of smoothness s − 1/2.", "NTK", -HALF, []),
        Part(
            "no NTK",
            "The Heaviside activation has no NTK.",
            Growth(
                at=_SMALL,
                step=HALF,
                computed=_slope_of_dual,
                claimed=-HALF,
                how="The NTK at t = 1 would hold the slope of the NNGP there. In mpmath, its difference quotient "
                "over the step ε grows as ε^(−1/2).",
            ),
            variants=[Variant("the slope is finite", claimed=0)],
        ),
    ],
)
