"""The whole spectrum of a kernel on a sphere."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sympy import S

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.core import KernelCore
from symbolic_nk.kernel.learning.amounts import read_amount, read_amounts
from symbolic_nk.kernel.learning.curve import Curve, Quantity
from symbolic_nk.kernel.learning.lines import Flags, kernel_lines
from symbolic_nk.kernel.learning.masses import FULL_DIGITS, Masses, masses_at
from symbolic_nk.kernel.learning.parts import KernelPart, Part, target_parts
from symbolic_nk.kernel.learning.sums import ERROR, EffectiveDimension, Regression, Training, first_estimate, settled
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.spectrum.harmonics import log_multiplicity

_EIGENVALUE_ERROR = 1e-12
_LOG_UNDERFLOW = -746  # The exponential of this is 0 in float64.
# Where nothing bounds the later eigenvalues, `sorted` looks this many times as far as the last degree that it lists,
# at so many degrees.
_CLEAR_FACTOR, _CHECKED_DEGREES = 4, 2048
# Up to this dimension, simulated regression leaves the prediction once the effective dimension is this share of n.
_LOW_DIMENSION, _CROWDED_SHARE = 4, 0.2


@dataclass(frozen=True, repr=False)
class Spectrum:
    """All eigenvalues of a `kernel` on S^`d`, for the probability measure. `Kernel.spectrum` returns it.

    A `target` is a dict from degrees to the target's mean square in each, or a formula in ``t`` for a zonal function.
    A number as the ridge, size or time gives a number, and an array gives a `Curve`.

    >>> from symbolic_nk import DotProductKernel
    >>> spectrum = DotProductKernel("1 + t").spectrum(3)
    >>> spectrum.sorted(6).round(12).tolist(), round(spectrum.effective_dimension(0.25), 9)
    ([1.0, 0.25, 0.25, 0.25, 0.25, 0.0], 2.8)
    """

    kernel: KernelCore
    d: int

    def __post_init__(self) -> None:
        self.kernel._require_values()
        if not self.kernel._is_definite(S(self.d)):
            with suppress(Undecided):  # A negative eigenvalue is also refused when a sum meets it.
                self.kernel._vanishing_degrees(S(self.d))

    def __repr__(self) -> str:
        return f"<spectrum of {self.kernel!r} on S^{self.d}>"

    @property
    def _parts(self) -> list[Part]:
        return [KernelPart(self.d, parity, self.kernel) for parity in (0, 1)]

    @shielded
    def sorted(self, n: int) -> Curve:
        """Return the `n` largest eigenvalues, each as often as its multiplicity. Past a kernel's rank they are 0."""
        n, levels = whole_number(n, "n", 0, limits.SORTED_COUNT), np.zeros(2, dtype=int)
        while True:
            known = [masses_at(part, level, FULL_DIGITS - 1) for part, level in zip(self._parts, levels, strict=True)]
            logs = _largest(known, n)
            least = max(logs.min(initial=math.inf), _LOG_UNDERFLOW)
            unsettled = [parity for parity in (0, 1) if _may_exceed(known[parity], least)]
            if not unsettled:
                break
            # More degrees of the parity that ends higher may settle the other parity too.
            levels[max(unsettled, key=lambda parity: known[parity].last_log_eigenvalue)] += 1
        with np.errstate(over="ignore"):
            values = _finite(np.exp(logs), "largest eigenvalue")
        return self._curve("eigenvalue", np.arange(1.0, n + 1), values, np.broadcast_to(_EIGENVALUE_ERROR, n))

    @shielded
    def effective_dimension(self, ridge: Any) -> Any:
        """Return Σ N_l·μ_l/(μ_l + `ridge`). At 0 it is the rank, which is ∞ unless the kernel is a polynomial.

        Regression on n samples with the ridge λ has about the effective dimension at λ/n.
        """
        ridges = read_amounts(ridge, "ridge")
        values, errors = np.where(ridges == 0, self._rank(), 0.0), np.full(ridges.shape, ERROR)
        inside = (ridges > 0) & (ridges < math.inf)
        found, errors[inside] = settled(EffectiveDimension(), self._parts + target_parts({}, self.d), ridges[inside])
        values[inside] = _finite(found, "effective dimension")
        return self._curve("effective dimension", ridges, values, errors)

    @shielded
    def learning_curve(self, target: Any, sizes: Any, ridge: Any = 0, noise: Any = 0) -> Any:
        """Predict the error of kernel regression on each number of uniform samples. It is no theorem.

        The error is the mean squared distance from the noiseless `target`. `ridge` is the λ of (K + λI)α = y,
        and `noise` is the variance of the labels' noise. With d ≤ 4 and little or no ridge the real error can be
        many times as large; the curve's `is_rough` marks those sizes.
        """
        points = read_amounts(sizes, "sizes")
        if np.any((points > limits.SAMPLE_SIZE) & (points < math.inf)):
            raise InvalidInput(f"A size is at most {limits.SAMPLE_SIZE:g}, or infinite.")
        parts = self._parts + target_parts(target, self.d)
        regression = Regression(read_amount(ridge, "ridge"), read_amount(noise, "noise"), self._rank())
        values, errors = settled(regression, parts, points.ravel())
        return self._curve("learning curve", points, values, errors, self._is_rough(points, regression.ridge))

    @shielded
    def training_curve(self, target: Any, times: Any) -> Any:
        """Return the error of gradient flow on the population loss, from the function 0: Σ power_l·exp(−2·μ_l·time).

        A time may be infinite. What is left then lies in the degrees whose eigenvalue is 0.
        """
        points, parts = read_amounts(times, "times"), self._parts + target_parts(target, self.d)
        return self._curve("training curve", points, *settled(Training(), parts, points.ravel()))

    def _is_rough(self, sizes: Floats, ridge: float) -> Flags:
        """Tell at which sizes regression resolves the gaps between the samples, which the prediction leaves out."""
        is_rough = np.array((self.d <= _LOW_DIMENSION) & (sizes > 0) & (_CROWDED_SHARE * sizes < self._rank()))
        if ridge and (candidates := sizes[is_rough]).size:
            dimensions = first_estimate(self._parts, ridge / candidates)
            is_rough[is_rough.copy()] = dimensions > _CROWDED_SHARE * candidates
        return is_rough

    def _rank(self) -> float:
        """Return the number of eigenvalues that are not 0."""
        if all(part.listed is not None for part in self._parts):
            known = [masses_at(part, 0, FULL_DIGITS) for part in self._parts]
            return float(sum(_counts(part.degrees[part.logs > -np.inf], self.d).sum() for part in known))
        lasts = [part.last for part in self._parts if part.last >= 0]
        if max(lasts) == math.inf or log_multiplicity(np.array(lasts), self.d).max() > -_LOG_UNDERFLOW / 2:
            return math.inf
        # The harmonics of one parity up to a degree are as many as the monomials of that degree.
        return float(sum(math.comb(int(last) + self.d, self.d) for last in lasts))

    def _curve(self, quantity: Quantity, points: Floats, values: Floats, errors: Floats, is_rough: Any = False) -> Any:
        """Return a `Curve`, or a number for a single point."""
        if not (shape := points.shape):
            return values.item()
        return Curve(
            values.reshape(shape), quantity, points, errors.reshape(shape), np.broadcast_to(is_rough, shape), self
        )


def _counts(degrees: Floats, d: int) -> Floats:
    with np.errstate(over="ignore"):
        return np.rint(np.exp(log_multiplicity(degrees, d)))


def _largest(known: list[Masses], n: int) -> Floats:
    """Return the logarithms of the `n` largest eigenvalues among those that are known."""
    logs, counts = [np.array([-np.inf])], [np.array([n])]
    for part in known:
        degrees = part.degrees
        if part.panels:  # They fall, so no more than n of them can be wanted.
            degrees = np.arange(degrees[0], min(part.reach, degrees[-1] + n + 2), 2)
        logs.append(part.log_eigenvalues(degrees))
        counts.append(np.minimum(_counts(degrees, part.part.d), n))
    order = np.argsort(-np.concatenate(logs), kind="stable")
    ends = np.minimum(np.cumsum(np.concatenate(counts)[order]), n).astype(int)
    return np.repeat(np.concatenate(logs)[order], np.diff(ends, prepend=0))


@np.errstate(all="ignore")
def _may_exceed(part: Masses, log_value: float) -> bool:
    """Tell whether an eigenvalue past the part's reach may be above a value."""
    if part.reach == math.inf or log_value == math.inf:
        return False
    if part.part.source.positive:  # The eigenvalues of each power of t fall from l to l + 2.
        return part.last_log_eigenvalue > log_value
    log_rest = math.log(max(part.rest, 0) + part.doubt) + part.log_unit  # No later degree has more mass than this.
    if log_rest - log_multiplicity(part.degrees[-1:], part.part.d).item() <= log_value:
        return False
    # With no bound, the later degrees must stay below the value, and their trend must account for most of the rest.
    steps = np.round(np.linspace(0, part.reach * (1 - 1 / _CLEAR_FACTOR) / 2, _CHECKED_DEGREES))
    is_clear = part.log_eigenvalues(part.edge - 2 * steps).max() <= log_value
    if is_clear and kernel_lines([part], log_value).log_rest < log_rest - math.log(2):
        return False
    if part.next_cost == "out of reach":
        raise PrecisionError(f"The largest eigenvalues may lie past degree {part.reach:,.0f}. Ask for fewer.")
    return True


def _finite(values: Floats, name: str) -> Floats:
    if not np.isfinite(values).all():
        raise InvalidInput(f"The {name} is above float64's range.")
    return values
