"""The classes S^(m)(I) of Definitions 3 and E.1, and Assumption 4, measured in mpmath."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import mpmath
import sympy
from mpmath import mpf
from sympy import Expr, Interval, oo

from proofs_checks.integrals.branches import Branches, branches, compiled, literal
from proofs_checks.integrals.quadrature import real
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import x

MEASURED = "growth measured far out"
LINE, LEFT, RIGHT = Interval(-oo, oo), Interval.open(-oo, 0), Interval.open(0, oo)
_RADII = [10 ** (2**k) for k in range(5)]


@dataclass(frozen=True)
class Bounded:
    """S^(m)(I): functions with m continuous derivatives on an interval, all polynomially bounded.

    >>> Bounded(oo, LINE).excludes(sympy.sin(sympy.exp(x)))
    'its derivative of order 1 outgrows every power towards oo'
    """

    m: Any
    interval: Interval = LINE
    measured = MEASURED

    def excludes(self, function: Branches | Expr) -> str | None:
        f = function if isinstance(function, Branches) else branches(function)
        for point in (b for b in f.kinks if self.interval.start < b < self.interval.end):
            if (k := f.smoothness_at(point)) <= self.m:
                return f"its derivative of order {k} jumps at {point}"
        for end, side in ((self.interval.end, "-"), (self.interval.start, "+")):
            k = _first_unbounded(f.formula(side, end), end, 1 if side == "+" else -1)
            if k is not None and k <= self.m:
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
        if f.is_zero:
            return "it is the zero function"
        return Bounded(oo, LEFT).excludes(f) or Bounded(oo, RIGHT).excludes(f)

    def __str__(self) -> str:
        return "the class of Assumption 4"


@lru_cache(maxsize=1024)
def _first_unbounded(formula: Expr, end: Expr, inwards: int) -> int | None:
    """Return the least order of a derivative that is not polynomially bounded towards an end, if there is one."""
    if formula.is_polynomial(x):
        return None
    if not end.is_infinite:
        # Only a power or a logarithm of something that vanishes there can fail, within as many orders as it has.
        powers = [p for p in formula.atoms(sympy.Pow) if not (p.exp.is_Integer and p.exp > 0)]
        if not any(call.args[0].subs(x, end) == 0 for call in [*powers, *formula.atoms(sympy.log)]):
            return None
        highest = 2 + sum(int(p.exp) + 1 for p in formula.atoms(sympy.Pow) if p.exp.is_positive and p.exp.is_number)
        return next((k for k in range(highest + 1) if not _is_bounded(formula.diff(x, k), end, inwards)), None)
    # Far out, a formula that does not oscillate has derivatives within a power of itself or of 1 (l'Hôpital's rule).
    fast = [w for w in formula.atoms(sympy.sin, sympy.cos) if not _is_bounded(w.args[0], end, inwards)]
    steady = {wave: sympy.Dummy() for wave in sympy.ordered(fast)}
    values = {dummy: sympy.Rational(1, k + 2) for k, dummy in enumerate(steady.values())}
    formula = formula.xreplace(steady)
    if not _is_bounded(formula.xreplace(values), end, inwards):
        return 0
    orders = [_outgrown(formula.diff(dummy).xreplace(values), w.args[0], inwards) for w, dummy in steady.items()]
    return min((k for k in orders if k is not None), default=None)


def _outgrown(amplitude: Expr, phase: Expr, inwards: int) -> int | None:
    """Return the first k at which amplitude·phase^k, the size of a wave's k-th derivative, outgrows the powers."""
    with mpmath.workdps(30):
        near, far = (
            -mpmath.log(abs(compiled(amplitude)(point))) / mpmath.log(abs(compiled(phase)(point)))
            for point in (-inwards * mpmath.pi * radius for radius in (10**3, 10**6))
        )
        return None if far > 1.5 * near + 1 or mpmath.isinf(far) else max(int(far + 0.01) + 1, 1)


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
    raise Undecided(f"The growth of {formula} towards {end} could not be told from a power's.")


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
