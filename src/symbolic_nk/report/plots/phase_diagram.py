"""The picture of what a deep network does at each σ_w and σ_b. It is drawn from float64 samples."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from symbolic_nk.errors import Error, InvalidInput, PrecisionError
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.architecture import read_activation, read_scale
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.network.propagation.bounds import is_homogeneous, slope_is_chi
from symbolic_nk.network.propagation.moments import has_gradient
from symbolic_nk.network.propagation.points import critical_points
from symbolic_nk.network.propagation.samples import Samples, samples_of
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.report.plots.axes import add_legend, axes_of
from symbolic_nk.report.plots.labels import activations_in

_POINTS = 360  # along each axis
_ROOM = 1.7  # The horizontal axis ends at this multiple of a σ_w on the edge.
_MARGIN = 1.25  # Both axes reach this multiple of a network's own σ's.
_VISIBLE_SHARE = 1e-3  # A smaller region lies under the line of the edge, and gets no entry in the legend.
_CURVE_POINTS = 4  # for each step of the samples
_REGIONS = {"ordered": "#cfe2f3", "chaotic": "#fbdcc0", "variance explodes": "#dddddd"}
_ORDERED, _CHAOTIC, _EXPLODES = range(len(_REGIONS))
_EDGE: dict[str, Any] = {"color": "0.1", "linewidth": 1.6}


@shielded
def plot_phase_diagram(phi: Any, sigma_w: Any = None, sigma_b: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the phases of a deep network whose first layer has the variance 1, with the edge of chaos.

    The axes run from 0 to `sigma_w` and to `sigma_b`; by default far enough to hold the edge, and to 1. The edge is
    dashed where its fixed point is unstable, and dots mark the critical points. `phi` may be a network's kernel,
    whose own σ's get a star.
    It draws on `ax` or on a new figure, and returns the axes.

    >>> [text.get_text() for text in plot_phase_diagram("tanh").get_legend().get_texts()]
    ['ordered', 'chaotic', 'edge of chaos', 'critical point']
    """
    phi, own = _network(phi) if isinstance(phi, Kernel) else (read_activation(phi), None)
    phi.require_numeric()
    least_right, least_top = _MARGIN * np.array(own or (0, 0))
    top, samples = max(1, least_top) if sigma_b is None else _limit(sigma_b, "sigma_b"), samples_of(phi)
    if not len(samples.variances):
        raise PrecisionError("The activation's second moment is past float64's range. Scale it.")
    with np.errstate(all="ignore"):
        weights, biases, is_stable = _edge(samples)
        shown = weights[(top / 2 <= biases) & (biases <= top)]
        usual = np.median(shown) if len(shown) else np.interp(1, samples.variances, samples.means.mass) ** -0.5
        right = max(_ROOM * usual, least_right) if sigma_w is None else _limit(sigma_w, "sigma_w")
        xs, ys = ((np.arange(_POINTS) + 0.5) * (end / _POINTS) for end in (right, top))
        phases = np.column_stack([_phases(samples, has_gradient(phi), w**2, ys**2) for w in xs])
    ax = axes_of(ax)
    handles: list[Any] = []
    for phase, (name, color) in enumerate(_REGIONS.items()):
        if (phases == phase).any():
            ax.contourf(xs, ys, phases >= phase, [0.5, 1.5], colors=[color], zorder=0)
        if (phases == phase).mean() > _VISIBLE_SHARE:
            handles.append(Patch(color=color, label=name))
    is_stable &= not slope_is_chi(phi)  # The slope is then 1 along the whole edge, whatever rounding says.
    for label, style, is_drawn in (("edge of chaos", "-", is_stable), ("edge, unstable", "--", ~is_stable)):
        if (is_drawn & (biases <= top) & (weights <= right)).any() and not is_homogeneous(phi):
            handles += ax.plot(np.where(is_drawn, weights, np.nan), biases, style, label=label, **_EDGE)
    with suppress(Error):
        if points := [(p.sigma_w, p.sigma_b) for p in critical_points(phi) if p.sigma_w <= right and p.sigma_b <= top]:
            dots: dict[str, Any] = {"color": "0.1", "markersize": 5, "clip_on": False, "zorder": 3}
            handles += ax.plot(*zip(*points, strict=True), "o", label="critical point", **dots)
    if own and own[0] <= right and own[1] <= top:
        handles += ax.plot(*own, "*", color="C3", markersize=10, clip_on=False, zorder=2.9, label="this network")
    ax.set(xlim=(0, right), ylim=(0, top), xlabel=r"$\sigma_w$", ylabel=r"$\sigma_b$")
    return add_legend(ax, handles)


def _network(kernel: Kernel) -> tuple[Any, tuple[float, float] | None]:
    """Return a network's activation, and its own σ_w and bias if all layers share them."""
    phi, *others = activations_in(kernel)
    network = kernel.architecture if isinstance(kernel, NetworkKernel) else None
    if others or (network and (network.skip or network.normalize)):
        raise InvalidInput("A phase diagram is that of a network of one activation, without skip or normalize.")
    if not network or not network.shares_scales or network.free_scales:
        return phi, None
    return phi, (float(network.sigma_w), float(network.sigma_b * network.sigma_i))


def _limit(value: Any, name: str) -> float:
    scale = read_scale(value, name, [], may_vanish=False)
    if scale.free_symbols or not 1e-100 < float(scale) < 1e100:
        raise InvalidInput(f"{name} is the end of an axis, and must be a number of moderate size, not {value}.")
    return float(scale)


def _edge(samples: Samples) -> tuple[Floats, Floats, Any]:
    """Return σ_w and σ_b along the edge of chaos, NaN where no bias fits, and where it is stable."""
    q = np.geomspace(samples.variances[0], samples.variances[-1], _CURVE_POINTS * len(samples.variances))
    (mass, growth, gradient), errors = samples.at(q)
    excess = q * gradient - mass
    is_clear = abs(excess) > q * errors.gradient + errors.mass
    biases = np.where(is_clear, np.sqrt(excess / gradient), np.nan)
    # Where the curve comes up from the axis, its first point is put on it.
    biases[np.flatnonzero((excess < 0) & is_clear & np.isfinite(np.roll(biases, -1)))] = 0
    return gradient**-0.5, biases, growth < gradient


def _phases(samples: Samples, has_finite_chi: bool, weight: float, biases: Floats) -> Floats:
    """Follow the variance from 1 to the first fixed point on its way, for each bias."""
    q, (mass, _, gradient) = samples.variances, samples.means
    needed, start = q - weight * mass, min(int(np.searchsorted(q, 1)), len(q) - 1)  # the bias that keeps each variance
    above = start + np.searchsorted(np.maximum.accumulate(needed[start:]), biases)
    below = start + 1 - np.searchsorted(-np.minimum.accumulate(needed[start::-1]), -biases)
    after = np.where(biases > needed[start], above, below)
    high = after.clip(1, len(q) - 1)
    share = ((biases - needed[high - 1]) / (needed[high] - needed[high - 1])).clip(0, 1)
    chi = weight * (gradient[high - 1] + share * (gradient[high] - gradient[high - 1]))
    return np.where(after >= len(q), _EXPLODES, np.where((chi > 1) | (not has_finite_chi), _CHAOTIC, _ORDERED))
