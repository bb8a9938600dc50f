"""Remark 17: the analogy of wide networks with random walks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import S

from proofs_checks import ERROR, Exact, Growth, Inequality, grid
from proofs_checks.decay.laws import sobolev
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import crossed, named
from proofs_checks.definitions.circle import Neuron
from proofs_checks.definitions.networks import KINDS, Net
from proofs_checks.item import Item

HALF = S.Half
STEPS = [named("heaviside", d=1)]
_SMALL = [S(10) ** -k for k in (4, 6, 8, 10)]
_INTUITION = "Unaffected. The remark is an intuition."


def _walk(n: int, time: Any) -> sympy.Expr:
    return sympy.Add(*sympy.symbols(f"Z:{sympy.floor(n * time)}")) / sympy.sqrt(n)


def _jumps_and_variance(n: int) -> list[Any]:
    """Return the number of the walk's jumps, and the variance of its increment from 1/2 to 5/6."""
    increment = sympy.expand(_walk(n, S(5) / 6) - _walk(n, HALF))
    jumps = sum(a != b for a, b in pairwise(_walk(n, S(k) / (3 * n)) for k in range(3 * n + 1)))
    return [jumps, sum(increment.coeff(toss) ** 2 for toss in increment.free_symbols)]


def _network_jumps(neurons: tuple[Neuron, ...]) -> int:
    """Count the angles at which a neuron switches: those where cos(θ − phase) = −bias."""
    return len({n.phase + side * sympy.acos(-n.bias) for n in neurons if abs(n.bias) < 1 for side in (1, -1)})


def _increments(net: Net, digits: int, at: Sequence[Any]) -> list[mpf]:
    kappa = net.judged_kernel(digits)
    return [kappa(1) - kappa(mp.cos(angle)) for angle in at]


R17 = Item(
    "remark-17",
    "The analogy with random walks",
    hypotheses=["σ_b²σ_i² > 0"],
    uses=["theorem-9", "theorem-14", "example-15"],
)
R17.note("The convergence of the walk to Brownian motion is Donsker's theorem, and is not checked.")
R17.note(
    "The gain of half an order holds in Hölder's scale. In Sobolev's, a step function already lies in H^r "
    "for every r < 1/2, as the limit paths do: see the conjecture of Example 15."
)

R17.claim(
    "the random walk",
    "g_n has n jumps, and its limit the Hölder smoothness 1/2: an increment's variance is its duration.",
)
R17.evidence(
    Exact,
    how="The walk is written out, with symbols as its coin tosses.",
    cases=grid(n=[6, 12]),
    computed=_jumps_and_variance,
    claimed=lambda n: [n, S(1) / 3],
)
R17.wrong("the variance is its square", claimed=lambda n: [n, S(1) / 9])

R17.claim("the RKHS", "The NNGP of a two-layer Heaviside network has the RKHS H^(3/2)(S¹).")
R17.evidence(Spectrum, cases=STEPS, claimed=sobolev(3 * HALF))
R17.repair(
    "It is H¹(S¹), as Theorem 9 says. Theorem 14 then does not apply, but the paths do have the order 1/2.",
    kind=ERROR,
    printed="The NNGP-RKHS of the infinite-width network is H^(3/2)(S¹) by Theorem 9.",
    example="The Heaviside NNGP on S¹ has μ_l = Θ(l^(−2)), so its RKHS is not H^(3/2).",
    main_theorem="Unaffected. The remark misquotes it.",
    claimed=sobolev(1),
)
R17.wrong("H^(1/2)", claimed=sobolev(HALF))

R17.claim("the jumps", "A two-layer Heaviside network of width n has at most n non-smooth points on S¹.")
R17.evidence(
    Inequality,
    how="The angles at which a neuron switches are counted.",
    cases=grid(neurons=[(Neuron(1, 0, HALF),), (Neuron(1, 0, HALF), Neuron(-2, 1, S.Zero), Neuron(1, 2, S(3)))]),
    smaller=_network_jumps,
    larger=lambda neurons: len(neurons),
)
R17.repair(
    "A network of width n has up to 2n jumps, not n.",
    kind=ERROR,
    printed="The network of width n has at most n non-smoothnesses",
    example="On S¹, the single neuron φ(cos θ + 1/2) jumps twice.",
    main_theorem=_INTUITION,
    larger=lambda neurons: 2 * len(neurons),
)
R17.wrong("at most 2n − 1", larger=lambda neurons: 2 * len(neurons) - 1)

R17.claim(
    "the paths",
    "The NNGP's paths have the smoothness 1/2, and there is no NTK: κ(1) − κ(cos θ) is of the order θ, so κ "
    "has no slope at 1.",
)
R17.evidence(Growth, how="κ(1) − κ(cos θ) in mpmath.", cases=STEPS, at=_SMALL, computed=_increments, claimed=1)
R17.wrong("the order θ²", claimed=2)

R17.claim(
    "higher s",
    "For s ≥ 1 the paths have the smoothness s + 1/2, and those of the NTK s − 1/2. By the sum (F.1), paths "
    "have the order r just when the RKHS has the order d/2 + r.",
)
R17.evidence(
    Spectrum,
    cases=crossed([named("relu", d=2)], kind=KINDS),
    claimed=lambda phi, d, kind: sobolev(d * HALF + phi.smoothness + (HALF if kind == "NNGP" else -HALF)),
)
R17.wrong("the order s", claimed=lambda phi, d: sobolev(d * HALF + phi.smoothness))
