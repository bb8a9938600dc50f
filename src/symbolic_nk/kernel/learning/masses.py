"""The masses of all degrees of a part, as logarithms: computed at first, then interpolated, and at last continued.

Each level of `masses_at` reaches further than the one before. Nothing here is exact beyond the computed degrees;
`sums.py` estimates what that does to an answer. A *nat* is a factor e, and an *octave* a doubling of the degree.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from flint import arb
from numpy.polynomial import Chebyshev
from scipy.special import logsumexp

from symbolic_nk import limits
from symbolic_nk.errors import PrecisionError
from symbolic_nk.kernel.learning.parts import Part
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import GUARD_BITS, bits_for, precision
from symbolic_nk.spectrum.harmonics import log_multiplicity

FULL_DIGITS = 15
_FIRST_REACH, _FIRST_INTERPOLATED = 32, 256  # degrees
_FIRST_TREND = 128  # From this degree on, a smooth kernel's law guides the continuation. It takes time to derive.
# If the total mass past level 0 is less certain than this share, level 1 repeats level 0 with more digits: so many
# that the total's error is small against the masses from the degree `_FIRST_SMALL` on.
_MOST_DOUBT, _FIRST_SMALL, _MOST_LOST_DIGITS = 1e-10, 8, 400
_NODE_COUNTS = (5, 9, 17, 33, 65)  # of an interpolant. Each count's nodes hold those of the one before.
_MOST_PANEL_DEGREE = 40  # The nodes are rounded to whole degrees, so a higher polynomial would be ill-conditioned.
_WIDE_STEP, _GENTLE_FALL = 8, 8  # Masses that fall by fewer nats in an octave get a level this many times as far.
_SPACING = 0.75  # the ratio of neighbours among the four degrees from which the masses are continued
_BENDS = (-3.0, 2.0)  # the range of the γ in `_bent_line`. The fastest decay that is continued is exp(−l²).
_LEAST_BEND = 1e-7  # A smaller second derivative may be an interpolant's error.
_WINDOWS, _WINDOW_WIDTH = (1.2, 0.8), 0.8  # in log l: how far before the last degree they start, and their width
_SLOPE_STEPS = 8  # of the iteration in `_average_power`

# The cost model. A level is costly if it takes about a second, and out of reach if it would take a minute.
# Its cost grows with its degree times the nats by which the masses have fallen there, or with kinks like degree².
_COSTLY_WORK, _MOST_WORK = 90_000, 3_000_000
_COSTLY_SWINGING, _MOST_SWINGING = 1024, 4096
_POWER_LAW_NATS, _COSTLY_DEGREE = 150, 2**20  # A smaller fall costs little, up to this degree.


@dataclass(frozen=True, eq=False)
class Masses:
    """A part's masses, which are known below the degree `reach`.

    Attributes
    ----------
    degrees, logs
        The first degrees and their log masses. If `reach` is infinite, there are no others.
    panels
        Polynomials in log l for the log masses between those degrees and `reach`.
    rest, doubt
        The mass past `degrees` and its error, in units of exp(`log_unit`).
    is_rival
        Whether these are the `rival` of other masses.
    """

    part: Part
    degrees: Floats
    logs: Floats
    reach: float = math.inf
    panels: tuple[Chebyshev, ...] = ()
    log_unit: float = 0.0
    rest: float = 0.0
    doubt: float = 0.0
    is_rival: bool = False

    def __call__(self, degrees: Floats) -> Floats:
        """Return the log masses at degrees of the part's parity. Past `self.degrees` they need not be whole."""
        logs = np.full(len(degrees), -np.inf)
        is_listed = degrees <= self.degrees.max(initial=-1)
        logs[is_listed] = self.logs[np.searchsorted(self.degrees, degrees[is_listed])]
        for panel in reversed(self.panels):
            inside = ~is_listed & (degrees <= math.exp(panel.domain[1]))
            logs[inside] = panel(np.log(degrees[inside]))
        if (is_beyond := (degrees >= self.reach) & (degrees <= self.part.last)).any():
            logs[is_beyond] = self._continued(degrees[is_beyond])
        return logs

    def log_eigenvalues(self, degrees: Floats) -> Floats:
        """Return a kernel's log μ_l."""
        return self(degrees) - log_multiplicity(degrees, self.part.d)

    @property
    def edge(self) -> Floats:
        """The last degree that is known, as an array."""
        return np.array([self.reach - 2 + self.part.parity], dtype=float)

    @property
    def last_log_eigenvalue(self) -> float:
        return self.log_eigenvalues(self.edge).item()

    @cached_property
    def rival(self) -> "Masses":
        """The same masses, continued from an earlier degree. Their disagreement estimates the error."""
        kept = self.degrees < (reach := self.reach * _SPACING)
        rest = self.rest + np.exp(self.logs[~kept] - self.log_unit).sum()
        return replace(self, degrees=self.degrees[kept], logs=self.logs[kept], reach=reach, rest=rest, is_rival=True)

    @cached_property
    def swings(self) -> bool:
        """Whether the last masses rise and fall, so that only their average can be continued."""
        late = self.logs[len(self.logs) // 3 :]
        if self.panels or not np.isfinite(late).all():
            return not self.panels
        return self.part.has_kinks or bool(np.count_nonzero(np.diff(np.diff(late) > 0)) > 1)

    @cached_property
    def swing(self) -> float:
        """How far the last partial sums stray from those of the continuation, in units of exp(`log_unit`)."""
        late = slice(-len(self.logs) // 4, None)
        own, average = (np.exp(logs - self.log_unit) for logs in (self.logs[late], self._continued(self.degrees[late])))
        return float(np.ptp(np.cumsum(own - average))) if self.swings else 0.0

    @cached_property
    def is_gentle(self) -> bool:
        """Whether the masses fell over the last octave as a low power does."""
        early, late = self(self.edge - np.array([self.reach // 4 * 2, 0]))
        return not self.swings and early - late < _GENTLE_FALL

    @cached_property
    def _continued(self) -> Callable[[Floats], Floats]:
        d = self.part.d

        def position(l: Floats) -> Floats:
            """Return about log l, but shifted so that a power law is straight from lower degrees on."""
            return np.log(l * (l + d - 1)) / 2

        if self.swings:
            line = _average_power(position(self.degrees[1:]), self.logs[1:])
            return lambda l: line(position(l))
        last = self.edge - 2 * np.round(self.edge * (1 - _SPACING ** np.arange(3, -1, -1)) / 2)
        if self.reach < _FIRST_TREND or self.is_gentle or not (trend := self.part.trend):
            line = _bent_line(position(last), self(last), may_steepen=True)
            return lambda l: line(position(l))
        line = _bent_line(position(last), self.log_eigenvalues(last) - trend(last), may_steepen=False)
        return lambda l: line(position(l)) + trend(l) + log_multiplicity(l, d)

    @property
    def next_reach(self) -> int:
        """The reach of the next level."""
        return int(self.reach) * (_WIDE_STEP if self.interpolates and self.is_gentle else 2)

    @property
    def interpolates(self) -> bool:
        """Whether the next level computes only a few of its degrees. Fast falls need more nodes, so start later."""
        first = _FIRST_INTERPOLATED * (1 if self.is_gentle else _WIDE_STEP // 2)
        return self.reach >= first and not self.swings

    @cached_property
    def next_cost(self) -> Literal["cheap", "costly", "out of reach"]:
        """What the next level costs."""
        reach = self.next_reach
        if self.swings:
            return "cheap" if reach <= _COSTLY_SWINGING else "costly" if reach <= _MOST_SWINGING else "out of reach"
        fall = self.logs.max() - self(self.edge + reach - self.reach).item()
        work = reach * fall if fall > _POWER_LAW_NATS else 0
        if work > _MOST_WORK or reach > limits.DEGREE:
            return "out of reach"
        return "costly" if work > _COSTLY_WORK or reach > _COSTLY_DEGREE else "cheap"


def _bent_line(places: Floats, logs: Floats, may_steepen: bool) -> Callable[[Floats], Floats]:
    """Return a + b·u + c·exp(γu) through four points.

    With γ < 0 that is a power law with its first correction. With γ = 2/3 or 1 it is the law of a smooth kernel.
    """
    end, shifted = places[-1], places - places[-1]

    def bends(heights: Floats) -> Floats:
        return np.diff(np.diff(heights) / np.diff(shifted))

    def curved(rate: float, offsets: Floats) -> Floats:
        return np.expm1(rate * offsets) - rate * offsets if abs(rate) > _LEAST_BEND else offsets**2

    early, late = bends(logs)
    rate, (low, high) = -1.0, _BENDS
    high = high if may_steepen and late < 0 else -0.01  # Masses cannot rise ever faster.
    if min(abs(early), abs(late)) > _LEAST_BEND and early * late > 0:
        while high - low > 1e-13:
            first, second = bends(curved(rate := (low + high) / 2, shifted))
            low, high = (rate, high) if second / first < late / early else (low, rate)
    weight = late / bends(curved(rate, shifted))[1]
    slope = (logs[-2] - logs[-1] - weight * curved(rate, shifted)[-2]) / shifted[-2]
    return lambda u: logs[-1] + slope * (u - end) + weight * curved(rate, u - end)


def _average_power(places: Floats, logs: Floats) -> Callable[[Floats], Floats]:
    """Return the power law that has the same sums as the masses under two smooth windows."""
    shifted = places - places[-1]
    scale = -shifted[len(shifted) // 4] / sum(_WINDOWS) * 1.5
    windows = np.sin(np.pi * np.clip((shifted / scale + np.array(_WINDOWS)[:, None]) / _WINDOW_WIDTH, 0, 1)) ** 4
    windows[windows < 1e-30] = 0
    sums, slope = logsumexp(logs, b=windows, axis=1), 0.0
    if not np.isfinite(sums).all():
        return lambda u: np.full_like(u, -np.inf)
    for _ in range(_SLOPE_STEPS):
        early, late = sums - logsumexp(slope * shifted, b=windows, axis=1)
        slope += (late - early) / (scale * (_WINDOWS[0] - _WINDOWS[1]))
    return lambda u: late + slope * (u - places[-1])


@lru_cache(maxsize=256)
def masses_at(part: Part, level: int, digits: int) -> Masses:
    """Return a part's masses at a level. Those that are interpolated have about `digits` right digits."""
    if level == 0:
        return _first_masses(part, FULL_DIGITS)
    before = masses_at(part, level - 1, digits)
    if level == 1 and before.doubt > _MOST_DOUBT:  # A few low degrees may hold nearly all, as in a deep network.
        lost = (math.log(before.doubt) + before.log_unit - before.logs[_FIRST_SMALL // 2 :].max()) / math.log(10)
        if 0 < lost + FULL_DIGITS < math.inf:
            return _first_masses(part, 2 * FULL_DIGITS + math.ceil(min(lost, _MOST_LOST_DIGITS)))
    reach = before.next_reach
    if before.interpolates and (panel := _panel(part, int(before.reach), reach, digits)):
        return replace(before, reach=reach, panels=(*before.panels, panel))
    if before.panels or reach > _MOST_SWINGING:
        raise PrecisionError(f"The spectrum is too irregular past degree {before.reach:,.0f} to be summed.")
    degrees = range(int(before.reach) + part.parity, reach, 2)
    with precision(bits_for(FULL_DIGITS) + GUARD_BITS):
        logs = _logs(part.masses(degrees, FULL_DIGITS))
    added = np.exp(logs - before.log_unit).sum()
    return replace(
        before,
        degrees=np.append(before.degrees, degrees),
        logs=np.append(before.logs, logs),
        reach=reach,
        rest=before.rest - added,
        doubt=before.doubt + added * 10.0 ** (2 - FULL_DIGITS),
    )


def _first_masses(part: Part, digits: int) -> Masses:
    """Return level 0: all degrees if they are few, or else the first ones and what they leave of the total."""
    degrees = range(part.parity, _FIRST_REACH, 2) if part.listed is None else part.listed
    with precision(bits_for(digits) + GUARD_BITS):
        logs = _logs(masses := part.masses(degrees, digits) if degrees else [])
        if part.listed is not None:
            return Masses(part, np.array(degrees, dtype=float), logs)
        rest = part.total(digits) - sum(masses) * arb(1, arb(10) ** (1 - digits))
    log_unit = float(rest.abs_upper().log())
    rest /= arb(log_unit).exp()
    doubt = float(rest.rad()) + 10.0 ** (2 - FULL_DIGITS)
    return Masses(part, np.array(degrees, dtype=float), logs, _FIRST_REACH, (), log_unit, float(rest), doubt)


def _panel(part: Part, low: int, high: int, digits: int) -> Chebyshev | None:
    """Interpolate the log masses between two degrees, or return None if they are not smooth."""
    domain, found = np.log([low - 2, high]), dict[int, float]()
    for count in _NODE_COUNTS:
        places = domain.mean() - np.ptp(domain) / 2 * np.cos(np.linspace(0, np.pi, count))
        wanted = sorted({2 * round((math.exp(place) - part.parity) / 2) + part.parity for place in places} - set(found))
        with precision(bits_for(digits) + 2 * GUARD_BITS):
            found |= zip(wanted, _logs(part.masses(wanted, digits + 1)), strict=True)
        if not np.isfinite(logs := list(found.values())).all():
            return None
        panel = Chebyshev.fit(np.log(list(found)), logs, min(len(found) - 1, _MOST_PANEL_DEGREE), domain)
        if np.abs(panel.coef[-2:]).max() < 10.0 ** (1 - digits) + 1e-15 * np.abs(logs).max():
            return panel
    return None


def _logs(masses: Sequence[arb]) -> Floats:
    return np.array([-math.inf if mass == 0 else float(mass.log()) for mass in masses])
