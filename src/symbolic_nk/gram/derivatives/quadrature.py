"""An activation's derivatives in float64, and the rules that integrate them against a Gaussian."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram.float_activation import FARTHEST, WHOLE_LINE, compiled
from symbolic_nk.gram.gaussian_integrals import CLEAR, rule_in_frame
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.symbols import brief

_LEAST_RATE = 0.06  # Below this, some of an integral lies closer to a branch point than float64 can hold.
_LEAST_OFFSET = 1e-307
_WEIGHT_REACH = 1.5  # A Hermite polynomial as a weight moves the mass so many deviations further out.
_MOST_PANELS, _PANELS_AT_ONCE = 5_000_000, 4096


def square_integrable(phi: Activation) -> float:
    """Return the order of the last derivative that has a mean square, which is infinite for a smooth activation."""
    return math.ceil(float(phi.smoothness) - 0.5) if phi.kinks else math.inf


@lru_cache(maxsize=1024)
def kink_distance(phi: Activation) -> float:
    """Return the distance from 0 to the nearest kink."""
    return min((abs(float(kink)) for kink in phi.kinks), default=math.inf)


class Derivatives:
    """φ, φ′, … up to the order `top`, each taken piece by piece.

    A point is an offset from one of the `origins`: the branch points, or else 0. It keeps its digits next to them.
    """

    def __init__(self, phi: Activation, top: int) -> None:
        self.phi, self.top, functions = phi, top, [phi]
        for _ in range(top):
            functions.append(functions[-1].derivative())
        self._floats = [compiled(f, False, 0, None) for f in functions if not f.is_zero or f is phi]
        self.breakpoints, frames = self._floats[0].breakpoints, self._floats[0].frames
        self.frames, self.is_branched = frames or (WHOLE_LINE,), bool(frames)
        self.origins = np.array([frame.point for frame in self.frames])
        # A piece may begin with a whole power, which stays bounded. No fractional one lies below the smoothness.
        self._power = max(min((frame.power for frame in frames), default=math.inf), float(phi.smoothness))

    def __call__(self, origin: int, offsets: Floats) -> Floats:
        """Return each derivative at rows of offsets. A row lies within one piece."""
        values = np.zeros((self.top + 1, *offsets.shape))
        if self.is_branched:
            offsets = np.copysign(np.maximum(abs(offsets), _LEAST_OFFSET), offsets)
        for row, function in zip(values, self._floats, strict=False):
            row[:] = (function.around(function.frames[origin]) if self.is_branched else function)(offsets)[0]
        return values

    def edges(self, limit: float) -> Floats:
        """Return the edges of panels in [−`limit`, `limit`] that suit all the derivatives."""
        return np.unique(np.concatenate([function.edges(limit) for function in self._floats]))

    def reach(self, low: float, high: float) -> float:
        """Return the Z beyond which the integrals gain nothing, for standard deviations from `low` to `high`."""
        reach = max(function.reach(low, high) for function in self._floats)
        return min(math.ceil(2 * reach) / 2 + _WEIGHT_REACH, FARTHEST)

    def rate(self, *orders: int, softened: int = 0) -> float:
        """Return the power of d with which a product of derivatives and x^`softened` has mass within d of a kink."""
        power = min(sum(self._power - order for order in orders), self._power - max(orders))
        rate = float(min(power + softened, 0) + 1)
        if rate >= _LEAST_RATE:
            return rate
        if orders == (max(orders),) * 2 and not softened:
            return self._floats[orders[0]].mass_rate
        raise PrecisionError(
            f"These derivatives of the kernel of {brief(self.phi)} barely exist: their mass lies closer to a kink "
            "than float64 can hold. Raise the fractional power by 0.06, or lower the order."
        )

    def normal_rules(
        self, origin: float, centres: Floats, sigmas: Floats, cuts: Floats, rate: float
    ) -> Iterator[tuple[Any, Floats, Floats, Floats]]:
        """Yield panels in e for origin + centre + σe, with edges at `cuts` too.

        Each comes with the index of its centre, its nodes, its weights and the derivatives at the nodes.
        """
        edges = self.edges(abs(origin + centres).max() + cuts[-1] * sigmas.max())
        for index, frame in enumerate(self.frames):
            own, offsets = edges - frame.point, centres + (origin - frame.point)
            first, last = (np.searchsorted(own, offsets + end * sigmas) for end in cuts[[0, -1]])
            if (last - first).sum() > _MOST_PANELS:
                raise self._floats[0].too_fast(float(edges[-1]))
            for part in chunks(len(centres), _PANELS_AT_ONCE // ((last - first).max() + len(cuts)) + 1):
                rule, points = rule_in_frame(frame, own, offsets[part], sigmas[part], cuts, rate)
                if len(points):
                    yield rule.owner + part.start, rule.nodes, rule.weights, self(index, points)


derivatives_of = lru_cache(maxsize=256)(Derivatives)


def usable(phi: Activation, top: int, last: float, low: float, high: float) -> Derivatives:
    """Return the derivatives up to `top` for deviations from `low` to `high`; up to `last` if they reach a kink."""
    rough = derivatives_of(phi, int(min(top, last)))
    return rough if kink_distance(phi) <= (rough.reach(low, high) + CLEAR) * high else derivatives_of(phi, top)
