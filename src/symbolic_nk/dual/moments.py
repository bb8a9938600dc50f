"""The second moments of a pair of signals (u, v), in the two forms that pass from one layer to the next."""

from collections.abc import Callable
from typing import Any, NamedTuple

Share = Callable[[Any, Any], Any]  # the quotient of a number and a variance


class Moments(NamedTuple):
    """The variances of u and v, and the gaps between their correlation ρ and ±1.

    On the sphere, `left` and `right` are one object.
    """

    left: Any
    right: Any
    below: Any  # 1 − ρ
    above: Any  # 1 + ρ

    @property
    def covariance(self) -> Any:
        """E[uv]. For the last layer's pre-activations this is the NNGP kernel."""
        return (self.above - self.below) * (geometric_mean(self.left, self.right) / 2)

    def times(self, factor: Any) -> "Moments":
        """Return the moments of √`factor`·(u, v)."""
        return self._with_variances(lambda variance: variance * factor)

    def normalized(self, scale: Any, share: Share) -> "Moments":
        """Return the moments of u and v, each divided by its root mean square."""
        return self._with_variances(lambda variance: share(variance, variance))

    @staticmethod
    def of_bias(variance: Any) -> "Moments":
        """Return the moments of a pair with u = v."""
        return Moments(variance, variance, 0, 2)

    @staticmethod
    def of_sum(parts: list[Any], share: Share) -> "Moments":
        """Return the moments of a sum of independent pairs: its gaps are averages of theirs."""
        left = right = sum(part.left for part in parts)
        weights = [share(part.left, left) for part in parts]
        mismatch: Any = 0
        if any(part.left is not part.right for part in parts):
            right = sum(part.right for part in parts)
            roots = [(w**0.5, share(part.right, right) ** 0.5) for w, part in zip(weights, parts, strict=True)]
            weights = [first * second for first, second in roots]
            # This equals 1 − Σ weights, without the cancellation.
            mismatch = sum((first - second) ** 2 for first, second in roots) / 2
        below = sum((part.below * weight for weight, part in zip(weights, parts, strict=True)), mismatch)
        above = sum((part.above * weight for weight, part in zip(weights, parts, strict=True)), mismatch)
        return Moments(left, right, below, above)

    def _with_variances(self, change: Callable[[Any], Any]) -> "Moments":
        left = change(self.left)
        return Moments(left, left if self.left is self.right else change(self.right), self.below, self.above)


class Covariance(NamedTuple):
    """E[uv] alone, with the methods of `Moments`. It is cheaper, and serves where rounding does no harm."""

    covariance: Any

    def times(self, factor: Any) -> "Covariance":
        return Covariance(self.covariance * factor)

    def normalized(self, scale: Any, share: Share) -> "Covariance":
        return Covariance(share(self.covariance, scale))

    @staticmethod
    def of_bias(variance: Any) -> "Covariance":
        return Covariance(variance)

    @staticmethod
    def of_sum(parts: list[Any], share: Share) -> "Covariance":
        return Covariance(sum((part.covariance for part in parts[1:]), parts[0].covariance))


def geometric_mean(left: Any, right: Any) -> Any:
    """Return the geometric mean of two variances."""
    return left if left is right else left**0.5 * right**0.5
