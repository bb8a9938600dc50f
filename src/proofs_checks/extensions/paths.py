"""The smoothness of sample paths where Theorem 14 says nothing: rough kernels, high d, and one parity."""

from collections.abc import Sequence
from typing import Any

import sympy
from mpmath import mp, mpf

from proofs_checks import FINITE_SMOOTHNESS, Growth, Hypothesis
from proofs_checks.decay.networks import DEFINED, NETWORKS, WITHIN_REACH, crossed
from proofs_checks.definitions.networks import KINDS, Net
from proofs_checks.integrals.quadrature import NotConverged, real
from proofs_checks.item import Item
from proofs_checks.library.derived import TOLERANCE, eigenvalues, far_degrees, kernel_of

CASES = crossed([case for case in NETWORKS if case["phi"].source in ("heaviside", "sign", "relu", "selu")], kind=KINDS)


def _energies(net: Net, d: int, at: Sequence[int]) -> list[mpf]:
    """Return the variance that a path has in the degrees l and l + 1."""

    def energies(degrees: Sequence[int]) -> list[mpf]:
        harmonics = [mp.binomial(l + d, d) - mp.binomial(l + d - 2, d) for l in degrees]
        return [n * mu for n, mu in zip(harmonics, eigenvalues(net, d, tuple(degrees)), strict=True)]

    return [even + odd for even, odd in zip(energies(at), energies([l + 1 for l in at]), strict=True)]


def _increments(net: Net, at: Sequence[Any], digits: int) -> list[mpf]:
    kappa = net.judged_kernel(digits + 20)
    with mp.workdps(digits + 20):
        increments = [2 * (kappa(1) - kappa(mp.cos(real(angle)))) for angle in at]
        smooth_part = increments[0] * real(at[1] / at[0]) ** 2
        if increments[-1] < kappa(1) / 10 ** (digits + 10) or increments[1] < 2 * smooth_part:
            raise NotConverged("the kink is too faint to show at these angles")
        return increments


def _of_smoothness(formula: Any) -> Any:
    """Return the field that is a formula in the library's path smoothness r, and in d."""
    return lambda net, d: formula(kernel_of(net).path_smoothness(d), d)


item = Item(
    "extension-paths",
    "Path smoothness beyond Theorem 14",
    hypotheses=[FINITE_SMOOTHNESS, DEFINED, WITHIN_REACH],
    uses=["theorem-14", "theorem-F.1", "theorem-D.10"],
)
FIT: dict[str, Any] = {"cases": CASES, "step": lambda net: 2 * net.unit, "tolerance": TOLERANCE}

item.claim(
    "Sobolev norms",
    "A path's mean squared H^r norm, Σ N_(l,d)·μ_l·(l+1)^(2r), is finite just for r < path_smoothness(d), "
    "also where the RKHS has an order ≤ d or its parities differ.",
)
item.evidence(
    Growth,
    how="The terms N_(l,d)·μ_l, from the library's eigenvalues, must fall as l^(−1−2r).",
    at=lambda net, d: max(far_degrees(net, d, 0), [l - 1 for l in far_degrees(net, d, 1)], key=max),
    computed=_energies,
    claimed=_of_smoothness(lambda r, d: -1 - 2 * r),
    **FIT,
)
item.wrong("paths are as smooth as the RKHS", claimed=_of_smoothness(lambda r, d: -1 - 2 * r - d))

item.claim(
    "increments", "If r = path_smoothness(d) is below 1, the mean squared increment over an angle θ is Θ(θ^(2r))."
)
item.evidence(
    Growth,
    how="2(κ(1) − κ(cos θ)) from the recursion in mpmath.",
    where=[Hypothesis("r < 1", _of_smoothness(lambda r, d: r < 1))],
    at=[sympy.Rational(1, 10**k) for k in (8, 10, 12, 14, 16)],
    computed=_increments,
    claimed=_of_smoothness(lambda r, d: 2 * r),
    **FIT,
)
item.wrong("every such path is like Brownian motion", claimed=1)
