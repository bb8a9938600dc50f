"""What each route to a dual costs, in steps. A step is one operation on a short ball, called from Python.

The constants are fitted to timings. They only choose between routes that give the same digits, and say when the
work would pass `limits.DUAL_STEPS`.
"""

import math

from flint import arb

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.dual.numeric.weighted_model import WeightedModel

NEGLIGIBLE = 50_000  # Below this, comparing the routes costs more than it saves.
PER_CROSSING = 2_000  # for each span, of a pair of kinks that meet inside the boundary layer
FEW_COEFFICIENTS = 128  # Up to here quadrature is faster than a Fourier series.
SAMPLES_PER_COEFFICIENT = 16  # With more samples than this, quadrature is faster again.
# The boundary layer holds the e up to nats/reach² over this. A series is cheaper by rule, and so takes more.
LAYER_THINNESS = {True: 12, False: 4}

_MODEST_VARIANCE = 8  # The length of a series grows in proportion to the variance.
_DOUBLING_BITS = 400  # At this precision a step takes twice as long.
_RECURRENCE = 20  # for each term of a series by rule
_SPANS_PER_RECURRENCE = 3  # Neighbouring spans share their Hermite polynomials.
_FOURIER = 0.5  # for each product of a term and a wave; there are about √count waves
_QUADRATURE = 0.15  # for each product of a term and a node, which runs inside a matrix product
_WAVES_PER_NODE = 3  # in radians of the last Hermite polynomial
_LAYER = 1.0  # for each pair of a node in s and a node in w
_LAYER_DOUBLING_BITS = 300  # The moments in s grow in number and in length alike.
_FARTHEST_LAYER = 400  # in standard deviations; further out the moments in s are too many


def has_cheap_series(phi: Activation, variance: arb) -> bool:
    """Whether the whole dual costs little more than its slope at 1 would alone."""
    is_simple = not phi.breakpoints or (phi.breakpoints == (0,) and all(map(has_rule, phi.spans)))
    return is_simple and variance.mid() < _MODEST_VARIANCE


def series_by_rule(count: int, bits: int, spans: int, has_tail: bool) -> float:
    """Return the cost of `count` coefficients by recurrences. Fitting a tail takes as many bits as terms."""
    return count * (count if has_tail else _RECURRENCE) * _slowness(bits) * max(spans / _SPANS_PER_RECURRENCE, 1)


def series_by_fourier(count: int, bits: int) -> float:
    """Return the cost of `count` coefficients of a function of one span."""
    return count**1.5 * _FOURIER * _slowness(bits)


def series_by_quadrature(count: int, bits: int, model: WeightedModel) -> float:
    """Return the cost of `count` coefficients from moments, which cancel by a bit for each radian."""
    radians = model.reach * math.sqrt(2 * count)
    return count * (radians / _WAVES_PER_NODE + model.degree) * _QUADRATURE * _slowness(bits + radians)


def boundary_layer(bits: float, model: WeightedModel) -> float:
    """Return the cost of the boundary layer at `bits`, from a model at any precision."""
    nodes = model.degree * bits / model.bits + bits
    return math.inf if model.reach > _FARTHEST_LAYER else nodes**2 * _LAYER * (1 + bits / _LAYER_DOUBLING_BITS) ** 2


def _slowness(bits: float) -> float:
    return 1 + bits / _DOUBLING_BITS
