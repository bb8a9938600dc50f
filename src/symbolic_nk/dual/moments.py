"""The second moments of a pair of signals, which a dual maps from one layer to the next."""

from typing import Any, NamedTuple


class Moments(NamedTuple):
    """The second moments of a pair of signals. On the sphere `left` and `right` are one object.

    Exact arithmetic has no rounding to avoid. It leaves the gaps None, and its `left` and `right` are
    the whole covariance as a function of t, whose value at 1 is the variance.
    """

    left: Any
    right: Any
    below: Any  # 1 − ρ
    above: Any  # 1 + ρ


def covariance(moments: Moments) -> Any:
    """Return E[uv]. For the last layer's pre-activations this is the NNGP kernel."""
    if moments.below is None:
        return moments.left
    return (moments.above - moments.below) * (scale(moments) / 2)


def scale(moments: Moments) -> Any:
    """Return the geometric mean of the two variances."""
    return moments.left if moments.left is moments.right else moments.left**0.5 * moments.right**0.5
