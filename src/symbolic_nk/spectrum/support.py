"""Which degrees of one parity a kernel holds, and how fast they fade."""

from typing import Literal, NamedTuple


class Support(NamedTuple):
    """The even or the odd part of a kernel.

    It is ``"finite"`` (a polynomial of degree `last_degree`, or zero if that is None), ``"smooth"``
    (infinitely differentiable on [−1, 1], but no polynomial) or ``"singular"`` (a fractional power at ±1).
    """

    kind: Literal["finite", "smooth", "singular"]
    last_degree: int | None = None

    def excludes(self, degree: int) -> bool:
        """Return whether the eigenvalue and the Taylor coefficient of `degree`, of this parity, must be 0."""
        return self.kind == "finite" and (self.last_degree is None or degree > self.last_degree)
