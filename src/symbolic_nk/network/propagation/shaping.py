"""Deep kernel shaping: γ·(φ(αx + β) + δ) with the mean 0, the second moment 1, and given slopes of its two maps.

δ and γ follow from the first two conditions. Floats search for α and β from several starts, and Broyden's method then
corrects them until means in balls prove that the conditions are met, and its last step is negligible too.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, arb_mat, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import compare
from symbolic_nk.algebra.spans import Span
from symbolic_nk.dual.numeric.hermite_balls import mean_and_slope
from symbolic_nk.dual.numeric.parity_part import squared_spans
from symbolic_nk.errors import InvalidInput, PrecisionError
from symbolic_nk.gram.gaussian_integrals import gauss_rule
from symbolic_nk.network.architecture import read_activation
from symbolic_nk.network.propagation.bounds import is_homogeneous
from symbolic_nk.network.propagation.moments import has_gradient
from symbolic_nk.numerics.balls import deliver, to_ball, to_fraction, to_mpf
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import GUARD_BITS, bits_for, precision, shielded, whole_words
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import checked_digits, exact
from symbolic_nk.symbols import brief, x

_NAMES = "alpha", "beta", "gamma", "delta"
_EDGES = np.linspace(-14, 14, 29)  # in standard deviations
_GRADING = np.concatenate([[0], 4.0 ** -np.arange(8), -(4.0 ** -np.arange(8))])  # towards a kink, which may be a power
_SHIFTS, _SCALES = (0.5, -0.5, 0, 1, -1, 2, -2, 4, -4), (1, 1 / 30, 30)  # The later scales serve if the first fails.
_SOLVED, _DIFFERENCE = 1e-7, 1e-5  # a residual in floats; the relative step of their difference quotients
_MOST_EVALUATIONS, _MOST_CORRECTIONS = 80, 60
_MISSED = 1e3  # each residual where the means are of no use
_LEAST_EXCESS = sympy.Rational(1, 10**7)  # Floats cannot tell a slope that is nearer to 1 from that of a line.
_SAME_DIGITS = 5  # Two solutions tie if their α² + β² agree to so many digits.
_NEGLIGIBLE = 1e-12  # the share of the variance that may lie in the outermost panels


class ShapedActivation(Activation):
    """The activation γ·(φ(αx + β) + δ) that `shaped` gives, with the numbers `alpha`, `beta`, `gamma` and `delta`.

    >>> round(shaped("tanh", 1.01).alpha, 4)
    0.1425
    """

    __slots__ = _NAMES
    alpha: Any
    beta: Any
    gamma: Any
    delta: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_numbers, (Activation(self.expr), self.name, *(getattr(self, name) for name in _NAMES))


def _with_numbers(phi: Activation, name: str, *numbers: Any) -> ShapedActivation:
    result = object.__new__(ShapedActivation)
    values = {slot: getattr(phi, slot) for slot in Activation.__slots__} | dict(zip(_NAMES, numbers, strict=True))
    for slot, value in (values | {"name": name}).items():
        object.__setattr__(result, slot, value)
    return result


@shielded
def shaped(phi: Any, slope: Any, *, variance_slope: bool = True, digits: int | None = None) -> ShapedActivation:
    """Return ψ(x) = γ·(φ(αx + β) + δ), shaped so that a very deep network keeps its inputs apart.

    For a standard normal u it has E ψ(u) = 0 and E ψ(u)² = 1. The variance map has the slope 1 at the variance 1, and
    the correlation map has the given `slope`, above 1, at the correlation 1. Use it with σ_w = 1 and no bias.
    Of the solutions that are found it is the one with the least α² + β², and with β > 0 in a tie.

    ReLU and its kin have a parameter too few. ``variance_slope=False`` drops that condition, and takes β = ±1.

    >>> psi = shaped("tanh", 1.01)
    >>> from symbolic_nk import gain
    >>> round(gain(psi), 12)
    1.0
    """
    phi, target, digits = read_activation(phi), exact(slope, "slope"), checked_digits(digits)
    phi.require_numeric()
    if not isinstance(variance_slope, bool | np.bool_):
        raise InvalidInput(f"variance_slope must be True or False, not {variance_slope!r}.")
    if target.free_symbols or compare(target, 1 + _LEAST_EXCESS) < 0:
        raise InvalidInput(
            f"slope must be a number of at least 1.0000001, not {slope}: only a linear function has the slope 1, and "
            "none has less. For L layers, 1.5**(1/L) is usual."
        )
    name = brief(phi.name or phi)
    if not has_gradient(phi) or phi.degree in (0, 1):
        kind = "infinite" if not has_gradient(phi) else "1, or undefined,"
        raise InvalidInput(f"{name} cannot be shaped: its correlation slope is {kind} whatever α and β are.")
    if variance_slope and is_homogeneous(phi):
        raise InvalidInput(
            f"For {name} only β/α matters, which cannot set two slopes. Pass variance_slope=False to set the "
            "correlation slope alone."
        )
    conditions = _Conditions(phi, target, bool(variance_slope))
    if (start := conditions.search()) is None:
        raise InvalidInput(
            f"No α and β were found that give {name} the slope {slope}. Try a lower slope, or variance_slope=False."
        )
    with precision(whole_words(bits_for(digits) + 4 * GUARD_BITS)):
        numbers = conditions.correct(start, bits_for(digits))
        length = 17 if digits is None else digits + 2
        alpha, beta, gamma, delta = (sympy.Rational(mpmath.nstr(to_mpf(n, ctx.prec), length)) for n in numbers)
        given = deliver(numbers, digits)
    formula = gamma * (phi.expr.xreplace({x: alpha * x + beta}) + delta)
    return _with_numbers(Activation(formula), f"shaped {name}", *(given if digits else given.tolist()))


class _Conditions:
    """The two conditions on α and β, scaled by how far the slope lies above 1."""

    def __init__(self, phi: Activation, slope: sympy.Expr, variance_slope: bool) -> None:
        self.phi, self.excess, self.variance_slope = phi, slope - 1, variance_slope
        self._kinks, self._derivative = np.array(phi.breakpoints, dtype=float), phi.derivative()

    def _residuals(self, beta: Any, spread: Any, growth: Any, gradient: Any, excess: Any) -> list[Any]:
        """`spread` is the variance of φ(αu + β), `growth` its derivative in log α², and `gradient` is α²·E φ′²."""
        second = (growth / spread - 1) / excess if self.variance_slope else beta * beta - 1
        return [(gradient / spread - 1) / excess - 1, second]

    @np.errstate(all="ignore")
    def _in_floats(self, point: Floats) -> Floats:
        alpha, beta = point
        missed = np.full(2, _MISSED)  # SciPy writes into the array that it is given.
        if not (np.isfinite(point).all() and alpha):
            return missed
        kinks = np.add.outer((self._kinks - beta) / alpha, _GRADING).ravel()
        z, weights = map(np.ravel, gauss_rule(np.union1d(_EDGES, kinks[abs(kinks) < _EDGES[-1]])))
        weights = weights * np.exp(-z * z / 2)
        try:
            values, slopes = self.phi(alpha * z + beta), alpha * self._derivative(alpha * z + beta)
        except (InvalidInput, PrecisionError):
            return missed
        values = values - weights @ values
        spread, growth, gradient = (weights @ integrand for integrand in (values**2, values * slopes * z, slopes**2))
        residuals, shares = (
            np.array(self._residuals(beta, spread, growth, gradient, float(self.excess))),
            weights * values**2,
        )
        is_covered = shares[abs(z) > _EDGES[-2]].sum() < _NEGLIGIBLE * shares.sum()
        return residuals if is_covered and np.isfinite(residuals).all() else missed

    def search(self) -> Floats | None:
        """Return the preferred solution that floats find."""
        from scipy.optimize import root  # SciPy is slow to import.

        near_linear = min(float(self.excess) ** 0.5 * 1.5, 1)
        for scale in _SCALES:
            found = []
            for shift, alpha in product(_SHIFTS, {near_linear, max(near_linear, 0.5)}):
                result = root(self._in_floats, scale * np.array([alpha, shift]), options={"maxfev": _MOST_EVALUATIONS})
                if abs(result.fun).max() < _SOLVED / min(float(self.excess) * 1e3, 1):
                    found.append(np.array([abs(result.x[0]), result.x[1]]))
            if found:
                return min(found, key=lambda point: (round(np.log(point @ point), _SAME_DIGITS), -point[1]))
        return None

    def _in_balls(self, alpha: arb, beta: arb) -> tuple[arb_mat, arb, arb]:
        """Return the residuals, and the mean and the variance of φ(αu + β)."""
        shift, q = sympy.Rational(to_fraction(beta)), (alpha * alpha).mid()

        def mean_of(spans: tuple[Span, ...]) -> tuple[arb, arb]:
            moved = tuple(Span(low - shift, high - shift, f.xreplace({x: x + shift})) for low, high, f in spans)
            return mean_and_slope(moved, q, ctx.prec)

        (mean, drift), (mass, growth), (gradient, _) = map(
            mean_of, (self.phi.spans, *(squared_spans(self.phi, k) for k in (0, 1)))
        )
        spread = mass - mean * mean
        residuals = self._residuals(beta, spread, q * (growth - 2 * mean * drift), q * gradient, to_ball(self.excess))
        return arb_mat([[value] for value in residuals]), mean, spread

    def correct(self, start: Floats, bits: int) -> list[arb]:
        """Return α, β, γ and δ to `bits`. The working precision must leave room for the conditions' cancellation."""
        inverse = arb_mat(np.linalg.pinv(_jacobian(self._in_floats, start)).tolist())
        point, step, before = arb_mat(start[:, None].tolist()), None, None
        for done in range(_MOST_CORRECTIONS):
            advance("corrections", done, _MOST_CORRECTIONS)
            alpha, beta = point.entries()
            residuals, mean, spread = self._in_balls(alpha, beta)
            if step is not None:
                change = inverse * (residuals - before).mid()
                row = step.transpose() * inverse
                inverse = (inverse + (step - change) * row * (1 / (step.transpose() * change)[0, 0])).mid()
            step, before = -(inverse * residuals), residuals
            is_met = all(abs(entry) < arb(2) ** -bits for entry in residuals.entries())
            if is_met and all(abs(entry) < abs(alpha) / 2 ** (bits + GUARD_BITS // 2) for entry in step.entries()):
                return [alpha, beta, spread.rsqrt(), -mean]
            step = step.mid()
            point = (point + step).mid()
            if not all(entry.is_finite() for entry in point.entries()):
                break
        raise PrecisionError("The shaping conditions hardly depend on α and β here, so these cannot be located.")


def _jacobian(function: Callable[[Floats], Floats], point: Floats) -> Floats:
    steps = _DIFFERENCE * abs(point[0]) * np.eye(2)
    return np.column_stack([function(point + step) - function(point - step) for step in steps]) / (2 * steps[0, 0])
