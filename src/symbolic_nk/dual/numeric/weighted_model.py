"""Where a piecewise function matters under a Gaussian weight, and how finely it must be resolved there."""

import math
from functools import lru_cache

from flint import arb

from symbolic_nk.algebra.covers import Cover
from symbolic_nk.algebra.spans import Spans

# |h_n(z)|·exp(−z²/2) ≤ exp(−z²/4) for every n, by Cramér's inequality.
HERMITE_DECAY = 1 / 4
GAUSSIAN_DECAY = 1 / 2


class WeightedModel(Cover):
    """The cover of a function for z > 0, with the measures of its detail that choose a route."""

    @property
    def degree(self) -> float:
        """The number of coefficients of polynomials that would fit all patches."""
        return sum(patch.degree for patch in self.patches)

    @property
    def finest(self) -> float:
        """The half-width of the narrowest patch, up to 1. Those that only lead up to a singular end do not count."""
        widths = [patch.half_width for patch in self.patches if patch.degree]
        slivers = [patch.low for patch in self.patches if not patch.degree and patch.half_width < 2 ** (-self.bits / 4)]
        if slivers:
            widths = [p.half_width for p in self.patches if p.degree and all(abs(p.low - s) > 1 / 64 for s in slivers)]
        return min([1, *widths])

    def reach_of_square(self, nats: float) -> float:
        """Return the z past which the square of the weighted function has lost `nats`."""
        return self.reach_at(self.log_peak - nats / 2, math.sqrt(2 * nats))


_cached_model = lru_cache(maxsize=64)(WeightedModel)


def weighted_model(
    spans: Spans, variance: arb, bits: int, decay: float = HERMITE_DECAY, log_peak: float = -math.inf
) -> WeightedModel:
    """Return the model of z ↦ f(√variance·z) for z > 0, under the weight exp(−decay·z²)."""
    return _cached_model(spans, variance, bits, decay, log_peak)
