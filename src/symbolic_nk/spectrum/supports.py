"""The supports of sums, products and compositions of kernels in which nothing cancels."""

import math
from dataclasses import dataclass
from typing import Any

import sympy

from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import by_squaring
from symbolic_nk.spectrum.decay import Support

_KINDS = ("finite", "smooth", "singular")  # In a sum or a product, the later kind prevails.
ABSENT, CONSTANT, SMOOTH, SINGULAR = Support("finite"), Support("finite", 0), Support("smooth"), Support("singular")


@dataclass(frozen=True)
class Degrees:
    """The supports of the even and the odd part of a power series in t with no negative coefficient.

    A number that is added or multiplied counts as positive unless it is literally 0.

    >>> t = Degrees(odd=Support("finite", 1))
    >>> Degrees(even=SMOOTH).of(t**3) * t + 1 == Degrees(CONSTANT, SMOOTH)
    True
    """

    even: Support = ABSENT
    odd: Support = ABSENT

    def __add__(self, other: Any) -> "Degrees":
        other = _as_degrees(other)
        return Degrees(_sum(self.even, other.even), _sum(self.odd, other.odd))

    def __mul__(self, other: Any) -> "Degrees":
        other = _as_degrees(other)
        return Degrees(
            _sum(_product(self.even, other.even), _product(self.odd, other.odd)),
            _sum(_product(self.even, other.odd), _product(self.odd, other.even)),
        )

    def __pow__(self, power: int) -> "Degrees":
        return by_squaring(self, power) if power else Degrees(CONSTANT)

    def of(self, inner: "Degrees") -> "Degrees":
        """Return the degrees of this series with `inner` in place of t, where `inner` is 1 at t = 1."""
        total = Degrees()
        for parity, part in enumerate((self.even, self.odd)):
            if part.kind != "finite":
                # An endless series lends its kind to each parity that a high power of `inner` holds.
                total += inner if inner == Degrees(CONSTANT) else inner ** (2 + parity) * Degrees(part)
            elif isinstance(part.last_degree, sympy.Expr):
                if inner != LINEAR:
                    raise Undecided(f"The kernel's degree depends on {part.last_degree}. Give that a value.")
                total += Degrees(odd=part) if parity else Degrees(part)
            elif part.last_degree is not None:
                total += inner**part.last_degree
        return total

    def derivative(self) -> "Degrees":
        """Return the degrees of the derivative in t."""
        return Degrees(
            *(Support(kind, None if last in (None, 0) else last - 1) for kind, last in (self.odd, self.even))
        )


LINEAR = Degrees(odd=Support("finite", 1))


def _as_degrees(value: Any) -> Degrees:
    return value if isinstance(value, Degrees) else Degrees(ABSENT if value == 0 else CONSTANT)


def _sum(first: Support, second: Support) -> Support:
    degrees = [part.last_degree for part in (first, second) if part.last_degree not in (None, 0)]
    if any(isinstance(degree, sympy.Expr) for degree in degrees):  # Such a degree is that of a symbolic power.
        endless = [part for part in (first, second) if part.kind != "finite"]
        return endless[0] if endless else Support("finite", sympy.Max(*degrees))
    return max(first, second, key=lambda part: (part != ABSENT, _KINDS.index(part.kind), part.last_degree or 0))


def _product(first: Support, second: Support) -> Support:
    if ABSENT in (first, second):
        return ABSENT
    if first.last_degree is None or second.last_degree is None:
        return _sum(first, second)
    return Support("finite", first.last_degree + second.last_degree)


def last_degree(part: Support) -> float:
    """Return the last degree of a part: −1 if it has none, and `math.inf` if it has no last."""
    return math.inf if part.kind != "finite" else -1 if part.last_degree is None else part.last_degree
