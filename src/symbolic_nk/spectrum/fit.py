"""A formula fitted to computed eigenvalues, for a fast decay whose law is not derived."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any, Literal

import numpy as np

from symbolic_nk.algebra.series.series import joined
from symbolic_nk.document.blocks import Math, Typeset
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.spectrum.decay import PARITIES
from symbolic_nk.spectrum.smooth_laws import FactorialLaw, Form, SmoothLaw

DEGREES = range(20, 61)  # that are fitted by default
FEWEST_DEGREES = 10  # of one parity: the later half alone must still settle a formula's numbers

Logarithms = dict[int, float]  # log μ_l by the degree
_POWERS = np.arange(20, 130) / 100  # the p tried in exp(−rate·l^p)
_HIGHEST_ROOT = 0.92  # A fitted p above this cannot be told from 1.
_LEAST_FACTORIAL_RATE = 0.05  # A smaller power of l! cannot be told from a geometric law.
_LARGEST_MISFIT = 0.1
_LARGEST_DRIFT = 0.3
_LEAST_FALL = 1.0  # of log μ_l over the degrees, beyond what a power of l explains
_PARTING = 0.5  # Parities whose logarithms move apart by more than this are fitted apart.
_SHOWN_DIGITS = 6
_TWO_THIRDS = 0.6667  # as it is printed


@dataclass(frozen=True, repr=False)
class MeasuredForm(Typeset):
    """A formula that meets log μ_l from the degree `first` to the degree `last`. Later ones may follow another.

    Attributes
    ----------
    form : {"root-exponential", "geometric", "factorial", "unclear"}
        The first term of log μ_l is −rate·l^power with a power below 1, −rate·l, or −rate·l·log l. The form is
        unclear, and has no numbers, where none fits, as when a steep activation still looks kinked.
    misfit : float or None
        The largest relative error of the formula, as it is printed, on the degrees fitted.
    drift : float or None
        The relative change of the rate when only the later half is fitted. It shows how far from converged that is.
    """

    form: Form | Literal["unclear"]
    first: int
    last: int
    power: float | None = None
    weights: tuple[float, ...] = ()  # of the terms of log μ_l
    misfit: float | None = None
    drift: float | None = None

    @property
    def rate(self) -> float | None:
        """Minus the factor of the first term."""
        return -self.weights[0] if self.weights else None

    def law(self, l: Any) -> Any:
        """Return the fitted formula at a degree, or at each of several."""
        if not self.weights:
            raise InvalidInput(f"There is {self}. Use .eigenvalues, or fit later degrees.")
        return np.exp(self._columns(np.asarray(l, dtype=float)) @ self.weights)

    def _columns(self, l: Floats) -> Floats:
        """Every model has a power of l as a factor, and one correction to it."""
        growth = l ** (self.power or 1)
        factorial = [l * np.log(l)] * (self.form == "factorial")
        return np.stack([*factorial, growth, np.log(l), np.ones_like(l), 1 / growth], axis=-1)

    def _written(self) -> Math:
        window = Math(f"{self.first} ≤ l ≤ {self.last}", rf"{self.first} \le l \le {self.last}")
        if self.misfit is None or self.drift is None:
            return Math(f"no clear law for {window.text}", rf"\text{{no clear law for }} {window.latex}")
        growth = Math("l", "l") if self.power == 1 else Math(f"l^{self.power}", f"l^{{{self.power}}}")
        names = [Math("·l·log l", r"\, l \log l")] * (self.form == "factorial")
        names += [Math(f"·{growth.text}", rf"\, {growth.latex}"), Math("·log l", r" \log l"), Math("", "")]
        names += [Math(f"/{growth.text}", f"/{growth.latex}")]
        numbers = [np.format_float_positional(weight, trim="-") for weight in self.weights]
        text, latex = (joined(list(map(add, numbers, side))) for side in zip(*names, strict=True))
        misfit, drift = f"{100 * self.misfit:.2g}", f"{100 * self.drift:.2g}"
        return Math(
            f"{self.form}, log μ_l ≈ {text}, within {misfit}% for {window.text}; its rate drifts by {drift}%",
            rf"\text{{{self.form}, }} \log \mu_l \approx {latex}, \text{{ within {misfit}\% for }} {window.latex}"
            rf"\text{{; its rate drifts by {drift}\%}}",
        )


@dataclass(frozen=True, repr=False)
class MeasuredDecay(Typeset):
    """The measured form of the `even` and of the `odd` eigenvalues; None where they are not superpolynomial."""

    even: MeasuredForm | None
    odd: MeasuredForm | None
    basis = "numerical"

    def _written(self) -> Math:
        named = [("all", self.even)] if self.even == self.odd else zip(PARITIES, (self.even, self.odd), strict=True)
        parts = [(name, part) for name, part in named if part]
        text = "; ".join(f"{name} l: {part}" for name, part in parts)
        latex = [rf"\text{{{name} }} l \text{{: }} {part._written().latex}" for name, part in parts]
        return Math(f"{text} (numerical)", r"; \quad ".join(latex) + r" \quad \text{(numerical)}")


def fitted_decay(logarithms: Sequence[Logarithms], laws: Sequence[SmoothLaw | None]) -> MeasuredDecay:
    """Fit each parity that has values, in the form of its law if that is derived.

    Unless the two move apart, they share all numbers but the constant.
    """
    even, odd = logarithms
    if even and odd and getattr(laws[0], "form", None) == getattr(laws[1], "form", None) and not _move_apart(even, odd):
        parts, (whole,) = _fitted([even, odd], laws[0]), _fitted([even | odd], laws[0])
        is_one_law = whole.misfit is not None and whole.misfit <= 2 * max(part.misfit or 0 for part in parts)
        return MeasuredDecay(*((whole, whole) if is_one_law else parts))
    return MeasuredDecay(*(_fitted([own], law)[0] if own else None for own, law in zip(logarithms, laws, strict=True)))


def _move_apart(even: Logarithms, odd: Logarithms) -> bool:
    degrees = [l for l in sorted(odd) if min(even) < l < max(even)]
    gaps = np.interp(degrees, sorted(even), [even[l] for l in sorted(even)]) - [odd[l] for l in degrees]
    return not degrees or abs(gaps[-1]) - abs(gaps[0]) > _PARTING or np.ptp(gaps) > abs(gaps[0]) + _PARTING


def _fitted(groups: list[Logarithms], law: SmoothLaw | None) -> list[MeasuredForm]:
    """Return the formula of each group of degrees. They differ only in their constants."""
    degrees, logarithms, group = np.array([(l, y, n) for n, own in enumerate(groups) for l, y in own.items()]).T
    unclear = MeasuredForm("unclear", int(degrees.min()), int(degrees.max()))
    # No power of l! describes nested exponentials, however well one fits for a while.
    if min(map(len, groups)) < FEWEST_DEGREES or (isinstance(law, FactorialLaw) and law.exponentials > 1):
        return [unclear] * len(groups)

    def fit(form: Form, power: float) -> list[MeasuredForm]:
        shape = replace(unclear, form=form, power=power)
        model, is_late = np.column_stack([shape._columns(degrees), group]), degrees >= np.median(degrees)
        weights, late = (np.linalg.lstsq(model[rows], logarithms[rows], None)[0] for rows in (degrees > 0, is_late))
        results = []
        for n in range(len(groups)):
            *first, constant, correction, offset = weights
            shown = tuple(float(f"{w:.{_SHOWN_DIGITS}g}") for w in (*first, constant + n * offset, correction))
            error = np.abs(model[group == n, :-1] @ shown - logarithms[group == n]).max()
            drift = abs(late[0] / shown[0] - 1)
            results.append(replace(shape, weights=shown, misfit=float(np.expm1(min(error, 1))), drift=float(drift)))
        return results

    def misfit(results: list[MeasuredForm]) -> float:
        return max(result.misfit or 0 for result in results)

    if law:
        best = fit(law.form, power := _TWO_THIRDS if law.form == "root-exponential" else 1.0)
    else:
        best = min((fit("root-exponential", float(power)) for power in _POWERS), key=misfit)
        if (power := best[0].power or 1) > _HIGHEST_ROOT:
            best = fit("factorial", 1.0)
            best = best if -best[0].weights[0] >= _LEAST_FACTORIAL_RATE else fit("geometric", 1.0)
    fall = -best[0].weights[0] * np.ptp(degrees ** min(power, 1))
    is_clear = misfit(best) < _LARGEST_MISFIT and fall > _LEAST_FALL and power > _POWERS[0]
    # Where one regime gives way to another within these degrees, a fit can be close and its rate mean nothing.
    return best if is_clear and (best[0].drift or 0) < _LARGEST_DRIFT else [unclear] * len(groups)
