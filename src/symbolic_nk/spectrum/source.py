"""What a kernel supplies so that its values, Taylor coefficients and eigenvalues can be computed."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Protocol, TypeGuard, runtime_checkable

from flint import arb

from symbolic_nk.algebra.spans import Spans
from symbolic_nk.numerics.balls import Balls
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import FLOAT_BITS
from symbolic_nk.numerics.refinement import promised_bits


class Source(Hashable, Protocol):
    """A kernel in ball arithmetic. It is hashable, since its approximations are cached.

    Methods set the working precision that they need. `bits` asks for an error below 2^-bits · `scale()`.
    """

    @property
    def positive(self) -> bool:
        """Whether the kernel is the sum of a power series in t with no negative coefficient."""

    @property
    def spans(self) -> Spans | None:
        """A formula's pieces on (−1, 1) in the variable x, each analytic between its ends. A network has None."""

    @property
    def formulas(self) -> tuple["Source", ...]:
        """The formulas in it that are not `positive`. Only they can have a narrow feature inside (−1, 1)."""

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "Source":
        """Return a source, cheaper if possible, whose Taylor coefficients of a parity agree to `relative_bits`."""

    def scale(self, bits: int = 16) -> arb:
        """Return roughly the largest size of the kernel on [−1, 1]. At the `bits` in use it costs least."""

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        """Return κ(t) for 1 − t = `below` and 1 + t = `above`. Only the smaller need be exact.

        The radii hold the errors, which for a network are estimated.
        """

    def taylor(self, count: int, bits: int) -> list[arb]:
        """Return the first Taylor coefficients at 0, with their errors in the radii."""

    def taylor_vanishes(self, n: int) -> bool:
        """Whether the n-th Taylor coefficient is provably 0. Asked only if its ball contains 0."""

    def last_degrees(self) -> tuple[float, float]:
        """Return the last even and odd degree with μ_l ≠ 0: −1 if there is none, `math.inf` if no last."""

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        """Whether a μ_l within `last_degrees` is provably 0. Asked only if its ball contains 0."""

    def singular_power(self) -> float:
        """Return a guess of the power of 1 ∓ t that rules the decay, or `math.inf`. It only saves time."""


@runtime_checkable
class Lowerable(Protocol):
    """A source that can leave out its constant term. An almost constant kernel then needs no bits to cancel it."""

    def lowered(self) -> Source:
        """Return a source that differs from this one by a constant, and is far smaller if that is possible."""

    def removed_constant(self, bits: int) -> arb:
        """Return what a lowered source leaves out."""


@runtime_checkable
class InFloats(Protocol):
    """A source that has a route in float64. It answers only where its estimated error is small enough."""

    def prefers_floats(self) -> bool:
        """Whether that route is likely to be the faster."""

    def float_values(self, below: Floats, above: Floats, error: float) -> Floats:
        """Return the values to `error`·κ(1), and NaN for the others."""

    def float_eigenvalues(self, d: int, degrees: list[int], error: float) -> dict[int, float]:
        """Return those eigenvalues of sorted degrees that have the relative `error`."""


def tries_floats(source: Source, digits: int | None = None) -> TypeGuard[InFloats]:
    """Tell whether to ask the route in float64 first."""
    return promised_bits(digits) <= promised_bits(None) and isinstance(source, InFloats) and source.prefers_floats()


@lru_cache(maxsize=64)
def taylor_zeros(source: Source, count: int) -> list[bool]:
    """Tell for each of the first Taylor coefficients whether it is proved to be 0."""
    last, coefficients = source.last_degrees(), source.taylor(count, FLOAT_BITS)
    return [n > last[n % 2] or (ball.contains(0) and source.taylor_vanishes(n)) for n, ball in enumerate(coefficients)]
