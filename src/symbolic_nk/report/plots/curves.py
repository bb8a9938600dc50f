"""Pictures of an activation, of a kernel and of its Gaussian process."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from matplotlib.axes import Axes

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.kernels import NNGP
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.report.names import activation_name
from symbolic_nk.report.plots.axes import DASHES, axes_of, finish
from symbolic_nk.report.plots.labels import activations_in, as_kernel, entries, labelled, typeset
from symbolic_nk.symbols import eps

_POINTS = 800
_MOST_CURVES = 12


@shielded
def plot_activation(phi: Any, derivatives: int | None = None, span: Any = None, ax: Axes | None = None) -> Axes:
    """Draw an activation and its first derivatives. At a jump, circles mark the two sides.

    `phi` is an activation, a network's kernel, a list of them, or a mapping from labels to them. `derivatives` is the
    highest order that is drawn: by default 2 for one activation, and 0 for several. `span` is the range of x: by
    default from −3 to 3, widened to hold every kink.
    Every parameter needs a value. It draws on `ax` or on a new figure, and returns the axes.

    >>> plot_activation("elu").get_xlim()[1].item()
    3.0
    """
    given = [(label, activations_in(value)) for label, value in entries(phi)]
    named = [
        (label if label is not None and len(own) == 1 else typeset(activation_name(one)), one)
        for label, own in given
        for one in own
    ]
    for _, one in named:
        one.require_numeric()
    last = whole_number(2 * (len(named) == 1) if derivatives is None else derivatives, "derivatives", 0, _MOST_CURVES)
    low, high = _span(span, [float(kink) for _, one in named for kink in one.kinks])
    ax = axes_of(ax)
    for label, one in named:
        _draw_activation(ax, one, last, low, high, label if len(named) > 1 or given[0][0] else None)
    ax.set_xlim(low, high)
    return finish(ax, "$x$")


def _draw_activation(ax: Axes, phi: Activation, last: int, low: float, high: float, label: str | None) -> None:
    """Draw φ and its derivatives: with a `label` in one colour, and otherwise each in its own."""
    kinks = [kink for kink in phi.kinks if low < float(kink) < high]
    curve, color = phi, None
    for k in range(last + 1):
        curve = curve.derivative() if k else phi
        poles = [kink for kink in kinks if any(phi.limit(k, side, kink).is_infinite for side in "-+")]
        jumps = [kink for kink in kinks if kink in poles or phi.jump(k, kink) != 0]
        # A line passes through every kink, and breaks at a jump.
        stretches = [
            np.union1d(np.linspace(a, b, _POINTS), [x for x in map(float, kinks) if a < x < b])[1:-1]
            for a, b in pairwise([low, *map(float, jumps), high])
        ]
        xs = np.concatenate([np.append(stretch, np.nan) for stretch in stretches])[:-1]
        ys = np.concatenate([np.append(curve(stretch), np.nan) for stretch in stretches])[:-1]
        name = r"\varphi" + ("'" * k if k < 4 else f"^{{({k})}}")
        name = f"${name}$" if label is None else label + f", ${name}$" * bool(last)
        (line,) = ax.plot(xs, ys, color=color, linestyle=DASHES[k % len(DASHES)], linewidth=1.4 if k else 2, label=name)
        color = None if label is None else line.get_color()
        for kink in (kink for kink in jumps if kink not in poles):
            sides = [float(phi.limit(k, side, kink)) for side in "-+"]
            ax.plot([float(kink)] * 2, sides, "o:", color=line.get_color(), mfc="white", ms=4.5, lw=0.8, zorder=3)


def _span(span: Any, kinks: list[float]) -> tuple[float, float]:
    if span is None:
        return min(-3, 1.3 * min(kinks, default=0)), max(3, 1.3 * max(kinks, default=0))
    ends = [exact(end, "span") for end in span] if isinstance(span, Iterable) and not isinstance(span, str) else []
    if len(ends) != 2 or any(end.free_symbols for end in ends) or not -1e300 < float(ends[0]) < float(ends[1]) < 1e300:
        raise InvalidInput("span must be two numbers in rising order, such as (-3, 3).")
    return float(ends[0]), float(ends[1])


@shielded
def plot_kernel(kernel: Any, order: Any = 2, ax: Axes | None = None) -> Axes:
    """Draw κ(t) on [−1, 1], with its expansions at both ends laid over it.

    `kernel` is given as for `plot_spectrum`. The expansions hold the powers below `order`. With None, and for several
    kernels, they are left out.
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NTK
    >>> len(plot_kernel(NTK("relu")).lines)
    3
    """
    kernels = labelled(kernel)
    ts = -np.cos(np.linspace(0, np.pi, _POINTS // 2 + 1))  # dense at the ends, where κ is steep
    curves = [(label, kernel(ts)) for label, kernel in kernels]
    has_expansions = order is not None and len(kernels) == 1
    expansions = {at: kernels[0][1].expansion(at, order) for at in (1, -1) if has_expansions}
    ax = axes_of(ax)
    for label, values in curves:
        ax.plot(ts, values, linewidth=2, label=label)
    margin = 0.1 * np.ptp(values) + 1e-9 * np.abs(values).max()
    for (at, series), dashes in zip(expansions.items(), DASHES[1:], strict=False):
        near = ts[at * ts >= 0]
        sums = _partial_sums(series, 1 - at * near)
        # Away from its end a series can run off, and would flatten the kernel.
        sums[(sums < values.min() - margin) | (sums > values.max() + margin)] = np.nan
        error = rf"O(\varepsilon^{{{exact(order, 'order')}}})"
        ax.plot(near, sums, linestyle=dashes, linewidth=1.4, label=f"expansion at $t = {at}$, to ${error}$")
    ax.set_xticks(np.linspace(-1, 1, 5))
    return finish(ax, "$t$", r"$\kappa(t)$")


def _partial_sums(series: Series, gaps: Floats) -> Floats:
    """Return a series' values. One with a logarithm is NaN at 0, and wherever a power of that is not real."""
    with np.errstate(all="ignore"):
        terms = (sympy.lambdify(eps, sympy.N(c), "numpy")(gaps) * gaps ** float(e) for e, c in series.terms.items())
        return sum(terms, np.zeros_like(gaps))


@shielded
def plot_paths(
    kernel: Any, d: int = 1, count: int = 3, seed: int = 0, degree: int = 256, ax: Axes | None = None
) -> Axes:
    """Draw paths of a kernel's Gaussian process along a great circle.

    The `count` paths are ``kernel.draw(d, seed + i, degree=degree)``, with harmonics up to that `degree`. The sphere's
    dimension `d` is 1 or 2; along a circle, their law is the same for both. An activation stands for its NNGP.
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NNGP
    >>> len(plot_paths(NNGP("relu"), count=2, degree=32).lines)
    2
    """
    kernel, seed = as_kernel(kernel, NNGP), whole_number(seed, "seed", 0, 2**63)
    paths = [kernel.draw(d, seed + i, degree=degree) for i in range(whole_number(count, "count", 1, 100))]
    angles = np.linspace(-np.pi, np.pi, max(_POINTS, 4 * paths[0].degree) + 1)
    points = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])[:, : paths[0].d + 1]
    ax = axes_of(ax)
    for path in paths:
        ax.plot(angles, path(points), linewidth=1.2)
    ax.set_xlim(-np.pi, np.pi)
    ax.set_xticks(np.linspace(-np.pi, np.pi, 5), [r"$-\pi$", r"$-\pi/2$", "$0$", r"$\pi/2$", r"$\pi$"])
    return finish(ax, r"angle $\theta$", r"$f(\theta)$")
