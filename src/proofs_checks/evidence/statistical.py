"""Evidence from simulation, with its confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proofs_checks.cases import Case, value_of
from proofs_checks.evidence.base import Evidence, Outcome, entries, strength_of

STANDARD_ERRORS = 4.5


@dataclass(frozen=True, kw_only=True)
class Statistical(Evidence):
    """The random values `computed` have the mean `claimed`, and converge to it as ``size**rate``.

    Parameters
    ----------
    computed
        Takes ``size`` and ``seed`` by name and returns a float or a sequence of them.
    sizes
        The mean is tested at the last. With more than one, so is the rate of the root mean square error.
    draws
        The number of seeds for each size.

    Examples
    --------
    >>> mean_square = lambda size, seed: np.mean(np.random.default_rng(seed).normal(size=size) ** 2)
    >>> Statistical(computed=mean_square, claimed=1, sizes=[10, 1000]).examine({}).holds
    True
    """

    computed: Any
    claimed: Any
    sizes: Sequence[int] = (1,)
    draws: int = 100
    rate: Any = -0.5

    def examine(self, case: Case) -> Outcome:
        claimed = np.array([float(value) for value in entries(value_of(self.claimed, case))])
        errors = [self._draw(case, place) - claimed for place in range(len(self.sizes))]
        # The floor lets a value that is not random at all differ by its rounding.
        spread = errors[-1].std(axis=0, ddof=1) / math.sqrt(self.draws) + 1e-13 * (abs(claimed).max() or 1)
        scores = abs(errors[-1].mean(axis=0)) / spread
        worst = int(scores.argmax())
        target = np.broadcast_to(claimed, scores.shape)[worst]
        figures = f"mean {errors[-1][:, worst].mean() + target:.4g} ± {spread[worst]:.1g}, claimed {target:.4g}"
        if not np.isfinite(scores).all():
            return Outcome(None, figures)
        if scores[worst] > STANDARD_ERRORS or len(errors) == 1:
            return Outcome(bool(scores[worst] <= STANDARD_ERRORS), figures)
        rate, uncertainty = self._measured_rate(errors[0], errors[-1])
        claimed_rate = float(value_of(self.rate, case))
        figures += f"; rate {rate:.2f} ± {uncertainty:.2f}, claimed {claimed_rate:g}"
        if abs(rate - claimed_rate) > STANDARD_ERRORS * uncertainty:
            return Outcome(False, figures)
        return Outcome(True if STANDARD_ERRORS * uncertainty < abs(claimed_rate) else None, figures)

    def _draw(self, case: Case, place: int) -> np.ndarray:
        seeds = range(place * self.draws, (place + 1) * self.draws)
        values = [value_of(self.computed, case, size=self.sizes[place], seed=seed) for seed in seeds]
        return np.array(values, dtype=float).reshape(self.draws, -1)

    def _measured_rate(self, first: np.ndarray, last: np.ndarray) -> tuple[float, float]:
        squares = [(errors**2).sum(axis=1) for errors in (first, last)]
        span = 2 * math.log(self.sizes[-1] / self.sizes[0])
        variance = sum(square.var(ddof=1) / square.mean() ** 2 for square in squares) / self.draws
        return math.log(squares[1].mean() / squares[0].mean()) / span, math.sqrt(variance) / span

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return strength_of(outcomes, f"simulated, within {STANDARD_ERRORS} standard errors of {self.draws} draws")
