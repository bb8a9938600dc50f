"""The measured form of a decay that is faster than every power, where the theory says no more."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from symbolic_nk.document.blocks import Math
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.spectrum.decay import Typeset

DEGREES = range(20, 61)
_POWERS = np.arange(0.2, 1.3, 0.005)  # the p tried in exp(−rate·l^p)
_HIGHEST_ROOT = 0.92  # A fitted p above this cannot be told from 1.
_LEAST_FACTORIAL_RATE = 0.05  # A smaller power of l! cannot be told from a geometric law.
_LARGEST_MISFIT = 0.5  # in log μ_l
_LARGEST_DRIFT = 0.3  # the relative change of the rate when only the later half of the degrees is fitted
_LEAST_FALL = 1.0  # of log μ_l over the degrees, beyond what a power of l explains


@dataclass(frozen=True, repr=False)
class MeasuredForm(Typeset):
    """A law fitted to log μ_l for 20 ≤ l ≤ 60, up to a power of l. Later degrees may follow another.

    Attributes
    ----------
    form : {"root-exponential", "geometric", "factorial", "unclear"}
        μ_l ≈ exp(−rate·l^power) with a power below 1, exp(−rate·l), or (l!)^(−rate) times a geometric factor.
        It is unclear where none of them fits, as when a steep activation still looks kinked at these degrees.
    rate, power : float or None
    """

    form: Literal["root-exponential", "geometric", "factorial", "unclear"]
    rate: float | None = None
    power: float | None = None

    def _written(self) -> Math:
        if self.form == "unclear":
            return Math(f"no clear law up to l = {DEGREES[-1]}", rf"\text{{no clear law up to }} l = {DEGREES[-1]}")
        rate, power = f"{self.rate:.3g}", f"{self.power:.2g}"
        text, latex = {
            "root-exponential": (f"exp(-{rate}·l^{power})", rf"\exp(-{rate}\, l^{{{power}}})"),
            "geometric": (f"exp(-{rate}·l)", rf"\exp(-{rate}\, l)"),
            "factorial": (f"(l!)^(-{rate})", f"(l!)^{{-{rate}}}"),
        }[self.form]
        return Math(f"{self.form}, μ_l ≈ {text}", rf"\text{{{self.form}, }} \mu_l \approx {latex}")


@dataclass(frozen=True, repr=False)
class MeasuredDecay(Typeset):
    """The measured form of the `even` and of the `odd` eigenvalues; None where they are not superpolynomial."""

    even: MeasuredForm | None
    odd: MeasuredForm | None
    basis = "numerical"

    def _parts(self) -> list[tuple[str, MeasuredForm]]:
        return [(name, part) for name, part in (("even", self.even), ("odd", self.odd)) if part]

    def _written(self) -> Math:
        text = "; ".join(f"{name} l: {part}" for name, part in self._parts())
        latex = [rf"\text{{{name} }} l \text{{: }} {part._written().latex}" for name, part in self._parts()]
        return Math(f"{text} (numerical)", r"; \quad ".join(latex) + r" \quad \text{(numerical)}")


def fitted_form(by_degree: dict[int, float]) -> MeasuredForm:
    """Return the law that log μ_l follows. Every model has a power of l as a factor, and one correction to it."""
    if len(by_degree) < len(DEGREES) // 2:
        return MeasuredForm("unclear")
    degrees, logarithms = np.array(list(by_degree.items())).T

    def fit(*columns: Floats) -> tuple[float, float, float]:
        """Return the largest misfit, minus the coefficient of the first column, and that of the later degrees alone."""
        model, half = np.column_stack([*columns, np.log(degrees), np.ones_like(degrees)]), len(degrees) // 2
        weights, later = (np.linalg.lstsq(model[start:], logarithms[start:], rcond=None)[0] for start in (0, half))
        return float(np.abs(model @ weights - logarithms).max()), -float(weights[0]), -float(later[0])

    (misfit, rate, later_rate), power = min((fit(degrees**p, degrees**-p), float(p)) for p in _POWERS)
    result = MeasuredForm("root-exponential", rate, round(power, 2))
    if power > _HIGHEST_ROOT:
        misfit, rate, later_rate = fit(degrees * np.log(degrees), degrees, 1 / degrees)
        result = MeasuredForm("factorial", rate, 1.0)
        if rate < _LEAST_FACTORIAL_RATE:
            misfit, rate, later_rate = fit(degrees, 1 / degrees)
            result = MeasuredForm("geometric", rate, 1.0)
    fall = rate * np.ptp(degrees ** min(power, 1))
    is_clear = misfit < _LARGEST_MISFIT and fall > _LEAST_FALL and power > _POWERS[0]
    # Where one regime gives way to another within these degrees, a fit can be close and its rate mean nothing.
    is_steady = abs(later_rate - rate) < _LARGEST_DRIFT * rate
    return result if is_clear and is_steady else MeasuredForm("unclear")
