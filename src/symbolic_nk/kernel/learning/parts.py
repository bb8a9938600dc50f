"""The even or the odd degrees of a kernel or of a target, each of which shares a known total among its degrees.

The *mass* of a degree is N_l·μ_l for a kernel, whose total is κ(1). For a target it is the mean square in that degree.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
from flint import arb
from scipy.special import gammaln
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.catalogue import FUNCTIONS
from symbolic_nk.algebra.constants.signs import sign
from symbolic_nk.errors import Error, InvalidInput, UndefinedKernel
from symbolic_nk.kernel.core import KernelCore
from symbolic_nk.kernel.formula.formula_balls import FormulaSource
from symbolic_nk.kernel.formula.formula_spans import ends_of, limits_at
from symbolic_nk.kernel.values import as_float, values
from symbolic_nk.numerics.balls import LN2, accurate, log_size
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, bits_for, whole_words
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.reading.reader import read_formula
from symbolic_nk.spectrum.eigenvalues import eigenvalues
from symbolic_nk.spectrum.funk_hecke import eigenvalues_by_quadrature
from symbolic_nk.spectrum.harmonics import multiplicity
from symbolic_nk.spectrum.smooth_laws import ExponentialLaw
from symbolic_nk.spectrum.source import Source
from symbolic_nk.symbols import t

_MOST_LISTED = 1024  # A polynomial of a higher degree is treated as an endless series.
_SMALL_COEFFICIENT_BITS = 48  # A target's coefficients keep their digits down to this far below its size.


@dataclass(frozen=True)
class Part(ABC):
    """The degrees of one parity of a function on S^d."""

    d: int
    parity: int

    @property
    def source(self) -> Source:
        """The function in ball arithmetic. A target that is given by its degrees has none."""
        raise NotImplementedError

    @abstractmethod
    def masses(self, degrees: Sequence[int], digits: int) -> list[arb]:
        """Return the masses of some degrees."""

    def total(self, digits: int) -> arb:
        """Return the sum of all masses, with its error, for a part that is not `listed`."""
        raise NotImplementedError

    @property
    def is_singular(self) -> bool:
        """Whether a power law is known to take over, however fast the first eigenvalues fall."""
        return False

    @property
    def trend(self) -> Callable[[Floats], Floats] | None:
        """The terms of a smooth kernel's log μ_l that outgrow log l, where its law gives them all."""
        return None

    @cached_property
    def last(self) -> float:
        """The last degree that has mass: −1 if there is none, and ∞ if there is no last."""
        return self.source.last_degrees()[self.parity]

    @property
    def listed(self) -> Sequence[int] | None:
        """All its degrees, if they are few."""
        return range(self.parity, int(self.last) + 1, 2) if self.last <= _MOST_LISTED else None

    @property
    def has_kinks(self) -> bool:
        """Whether it may have a kink inside (−1, 1), which makes the masses swing and high degrees costly."""
        return any(len(formula.spans or ()) > 1 for formula in self.source.formulas)


@dataclass(frozen=True)
class KernelPart(Part):
    """The degrees of one parity of a kernel on S^d."""

    kernel: KernelCore

    @property
    def source(self) -> Source:
        return self.kernel._source()

    @property
    def is_singular(self) -> bool:
        with suppress(Error):
            return self.kernel._support()[self.parity].kind == "singular"
        return False

    @cached_property
    def trend(self) -> Callable[[Floats], Floats] | None:
        law, shift = None, (self.d - 1) / 2
        with suppress(Error):
            if self.kernel._support()[self.parity].kind == "smooth":
                law = self.kernel._smooth_law(self.parity, S(self.d))
        if isinstance(law, ExponentialLaw):
            rate, power = as_float(law.summands[0].rate), float(law.power)
            return lambda l: -rate * (l + shift) ** power
        if law and law.base is not None:
            log_base = math.log(as_float(law.base))
            return lambda l: l * log_base - gammaln(l + shift + 1)
        return None

    def masses(self, degrees: Sequence[int], digits: int) -> list[arb]:
        found = dict(zip(degrees, self.kernel._eigenvalues(self.d, list(degrees), digits, "probability"), strict=True))
        if negative := [l for l, value in found.items() if value < 0]:
            raise UndefinedKernel(
                f"The kernel is not positive definite on S^{self.d}: μ_{negative[0]} is negative. "
                "Nothing can be learned with it there; .eigenvalues shows its spectrum."
            )
        return [arb(found[l]) * multiplicity(l, self.d) for l in degrees]

    def total(self, digits: int) -> arb:
        right, left = map(arb, values(self.source, [1, -1], digits + 2))
        return (right + (-1) ** self.parity * left) / 2 + arb(0, right / 10**digits)


@dataclass(frozen=True)
class FormulaPart(Part):
    """The degrees of one parity of a zonal target on S^d."""

    expr: sympy.Expr

    @property
    def source(self) -> Source:
        return FormulaSource(self.expr)

    def masses(self, degrees: Sequence[int], digits: int) -> list[arb]:
        counts = [multiplicity(l, self.d) for l in degrees]
        if self.source.positive or self.listed is not None:
            found = list(map(arb, eigenvalues(self.source, self.d, degrees, digits + 1, "probability")))
        else:  # A coefficient may be 0 with no proof of that, so it is not asked for to relative accuracy.
            bits = self._bits(digits, 1) + max(counts).bit_length() // 2
            found = eigenvalues_by_quadrature(self.source, self.d, list(degrees), whole_words(bits))
        return [arb(0) if c.contains(0) else c.mid() ** 2 * count for c, count in zip(found, counts, strict=True)]

    def total(self, digits: int) -> arb:
        own = (self.expr + (-1) ** self.parity * self.expr.xreplace({t: -t})) / 2
        return eigenvalues_by_quadrature(FormulaSource(own**2), self.d, [0], whole_words(self._bits(digits, 2)))[0]

    def _bits(self, digits: int, power: int) -> float:
        """Return the bits for the mean of a power of the target. In a high dimension it is far below its peak."""
        (mean_square,) = eigenvalues(FormulaSource(self.expr**2), self.d, [0], 2, "probability")
        lost = (log_size(self.source.scale()) - log_size(arb(mean_square)) / 2) / LN2
        return bits_for(digits) + power * (_SMALL_COEFFICIENT_BITS + max(lost, 0))


@dataclass(frozen=True)
class GivenPart(Part):
    """Some `degrees` of one parity, and a target's mean square in each."""

    degrees: tuple[int, ...]
    powers: tuple[sympy.Expr, ...]

    @cached_property
    def last(self) -> float:
        return max(self.degrees, default=-1)

    @property
    def listed(self) -> Sequence[int]:
        return self.degrees

    def masses(self, degrees: Sequence[int], digits: int) -> list[arb]:
        return [accurate(power, FLOAT_BITS) for power in self.powers]


def target_parts(target: Any, d: int) -> list[Part]:
    """Return the even and the odd part of a dictionary of mean squares, or of a formula in t."""
    if isinstance(target, Mapping):
        if len(target) > limits.DEGREE_COUNT:
            raise InvalidInput(f"A target has at most {limits.DEGREE_COUNT:,} degrees.")
        powers = {whole_number(l, "A degree of the target", 0, limits.DEGREE): _power(p) for l, p in target.items()}
        degrees = (tuple(sorted(l for l, p in powers.items() if l % 2 == parity and p != 0)) for parity in (0, 1))
        return [GivenPart(d, parity, own, tuple(powers[l] for l in own)) for parity, own in enumerate(degrees)]
    if not isinstance(target, str | sympy.Expr | int | float):
        raise InvalidInput(
            "A target is a dict from degrees to mean squares, such as {1: 0.5, 2: 0.5}, "
            f"or a formula in t, such as 'abs(t)', not a {type(target).__name__}."
        )
    expr = exact(read_formula(target, t, FUNCTIONS) if isinstance(target, str) else target, "A target")
    expr = expr.xreplace({symbol: t for symbol in expr.free_symbols if symbol.name == "t"})
    if names := sorted(map(str, expr.free_symbols - {t})):
        raise InvalidInput(f"A target is a formula in t alone, but this one holds {names[0]}.")
    try:
        for end in ends_of(expr):
            limits_at(expr, end)
    except InvalidInput as error:  # Its message speaks of a kernel.
        raise InvalidInput(f"A target must be real and bounded on [-1, 1], as a kernel must. {error}") from None
    return target_parts({}, d) if expr == S.Zero else [FormulaPart(d, parity, expr) for parity in (0, 1)]


def _power(value: Any) -> sympy.Expr:
    power = exact(value, "A mean square of the target")
    if power.free_symbols or sign(power) < 0:
        raise InvalidInput(f"A mean square of the target must be a number that is not negative, not {power}.")
    return power if sign(power) else S.Zero
