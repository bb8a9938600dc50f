"""The classes S^(m)(I) of Definitions 3 and E.1, and Assumption 4, measured in mpmath."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import mpmath
import sympy
from mpmath import mpf
from sympy import Expr, Interval, oo

import symbolic_nk as nk
from proofs_checks.integrals.branches import Branches, branches, compiled, literal, vanishes
from proofs_checks.integrals.quadrature import real

HIGHEST_ORDER = 3
MEASURED = f"growth of the derivatives up to order {HIGHEST_ORDER}"
LINE, LEFT, RIGHT = Interval(-oo, oo), Interval.open(-oo, 0), Interval.open(0, oo)
_RADII = [10 ** (2**k) for k in range(5)]


@dataclass(frozen=True)
class Bounded:
    """S^(m)(I): functions with m continuous derivatives on an interval, all polynomially bounded.

    >>> Bounded(oo, LINE).excludes(sympy.sin(sympy.exp(nk.x)))
    'its derivative of order 1 outgrows every power towards oo'
    """

    m: Any
    interval: Interval = LINE
    measured = MEASURED

    def excludes(self, function: Branches | Expr) -> str | None:
        f = function if isinstance(function, Branches) else branches(function)
        for point in (b for b in f.breaks if self.interval.start < b < self.interval.end):
            if (k := _first_jump(f, point, self.m)) is not None:
                return f"its derivative of order {k} jumps at {point}"
        for k in range(min(self.m, HIGHEST_ORDER) + 1):
            for end, side in ((self.interval.end, "-"), (self.interval.start, "+")):
                formula = f.derivative(k).formulas[-1 if side == "-" else 0]
                formula = formula if end.is_infinite else f.derivative(k).formula(side, end)
                if not _is_bounded(formula, end, 1 if side == "+" else -1):
                    subject = f"its derivative of order {k}" if k else "it"
                    return f"{subject} {'outgrows every power' if end.is_infinite else 'is unbounded'} towards {end}"
        return None

    def __str__(self) -> str:
        ends = "(["[not self.interval.left_open], ")]"[not self.interval.right_open]
        interval = f"{ends[0]}{self.interval.start}, {self.interval.end}{ends[1]}"
        return f"S^({self.m})({'R' if self.interval == LINE else interval})".replace("oo", "∞")


class Assumption4:
    """The functions that are not zero and lie in S^(∞) on each open half-line."""

    measured = MEASURED

    def excludes(self, phi: Any) -> str | None:
        f = literal(phi)
        if all(formula == 0 for formula in f.formulas):
            return "it is the zero function"
        return Bounded(oo, LEFT).excludes(f) or Bounded(oo, RIGHT).excludes(f)

    def __str__(self) -> str:
        return "the class of Assumption 4"


def _first_jump(f: Branches, point: Expr, m: Any) -> int | None:
    if f.formula("+", point) == f.formula("-", point):
        return None
    return next((k for k in range(min(m, 12) + 1) if not vanishes(f.jump(k, point))), None)


@lru_cache(maxsize=1024)
def _is_bounded(formula: Expr, end: Expr, inwards: int) -> bool:
    """Compare the last two slopes of log(1 + sup|f|) against log R. A power's settle; others' double."""
    with mpmath.workdps(120):
        sizes = list(_log_sizes(formula, end, inwards))
        earlier, later = ((sizes[k] - sizes[k - 1]) / mpmath.log(_RADII[len(sizes) + k - 1]) for k in (-2, -1))
    if later <= (1.25 * max(earlier, 0) + 1 if end.is_infinite else 0.001):
        return True
    if later >= (1.5 * earlier + 2 if end.is_infinite else 0.01):
        return False
    raise nk.Undecided(f"The growth of {formula} towards {end} could not be told from a power's.")


def _log_sizes(formula: Expr, end: Expr, inwards: int) -> Iterator[mpf]:
    f = compiled(formula)
    calls = [call for call in formula.atoms(sympy.Function) if not isinstance(call, sympy.log)]
    arguments = [compiled(call.args[0]) for call in calls]
    for count, radius in enumerate(_RADII, start=1):
        distances = [radius * mpf(2) ** (-k / mpmath.pi**2) for k in range(8)]
        points = [-inwards * r if end.is_infinite else real(end) + inwards / r for r in distances]
        yield mpmath.log1p(max(abs(f(point)) for point in points))
        # Past this, a function of an exponential would cost more digits than there is memory for.
        if count >= 3 and any(abs(argument(points[0])) > mpf(radius) ** 50 for argument in arguments):
            return
