"""What the exact arithmetics share: each layer's variance, and the way a dual enters the recursion."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy
from flint import arb
from sympy.core.symbol import Str

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import NamedNumber, Rule, digest
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.variance import GENERIC
from symbolic_nk.dual.moments import Moments
from symbolic_nk.errors import PrecisionError
from symbolic_nk.network.architecture import layer_activations
from symbolic_nk.network.exact.names import named
from symbolic_nk.network.recursion import Layer, propagate_exactly
from symbolic_nk.numerics.balls import accurate, log_size

_LARGEST_LOG_VARIANCE = 2_000
_MOST_VARIANCE_NODES = 12  # A variance recurs in every term of the next layer.


class ExactArithmetic(ABC):
    """The recursion on one exact description of a function of t."""

    _mass: sympy.Expr  # E φ² of the layer at hand, by which normalization divides

    @abstractmethod
    def compose(self, phi: Activation, kernel: Any, layer: int) -> Any:
        """Return E[φ(u)φ(v)], where `kernel` is the covariance of the pre-activations of `layer`."""

    @abstractmethod
    def mass(self, phi: Activation, layer: int, features: Any) -> sympy.Expr:
        """Return the value at t = 1 of `features`, which `compose` gave for `phi` and `layer`."""

    def number(self, value: sympy.Expr) -> sympy.Expr:
        """Return a constant as it is."""
        return value

    def dual(self, phi: Activation, inputs: Moments, layer: int) -> Moments:
        """Return the moments of (φ(u), φ(v))."""
        features = self.compose(phi, inputs.left, layer)
        self._mass = self.mass(phi, layer, features)
        return Moments(features, features, None, None)

    def derivative_dual(self, phi: Activation, inputs: Moments, layer: int) -> Any:
        """Return E[φ′(u)φ′(v)]."""
        return self.compose(phi.derivative(), inputs.left, layer)

    def share(self, part: Any, whole: Any) -> Any:
        """Return `part` over the variance of the layer's features."""
        return part * (1 / self._mass)


class ExtremeVariance(NamedNumber):
    """A variance past all use: a positive unknown to sympy, and an error to evaluate.

    The parts are its layer and the digest of its formula.
    """

    is_number = False
    is_positive = True

    def _replaced(self, rule: Rule) -> sympy.Expr:
        return self

    def _enclose(self) -> arb:
        raise PrecisionError(
            f"The variance explodes or collapses past all use in layer {self.parts[0]}, so this number cannot "
            "be evaluated. Lower the depth, change sigma_w, or pass normalize=True."
        )

    def _sympystr(self, printer: Any) -> str:
        return printer._print(sympy.Symbol(f"q_{self.parts[0]}"))

    _latex = _pretty = _sympystr


class _Variances(ExactArithmetic):
    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        return second_moment(phi, kernel)

    def mass(self, phi: Activation, layer: int, features: sympy.Expr) -> sympy.Expr:
        return features


@lru_cache(maxsize=64)
def exact_variances(layers: tuple[Layer, ...]) -> Sequence[sympy.Expr]:
    """Return 1, the squared length of an input, and then the variance q_l of each layer's pre-activations."""

    readers = iter(layer_activations(layers))

    def shorten(variance: sympy.Expr, name: str) -> sympy.Expr:
        layer = name.removeprefix("K_")
        variance = named(variance, f"q_{layer}", positive=True, most=_MOST_VARIANCE_NODES)
        if _is_past_use(variance, next(readers)):
            return ExtremeVariance(Str(layer), Str(digest(variance)))
        return variance

    return sympy.S.One, *propagate_exactly(layers, sympy.S.One, _Variances(), False, shorten)


def _is_past_use(variance: sympy.Expr, phi: Activation) -> bool:
    """Tell whether sympy would stall on exponentials of this variance."""
    if not (variance.is_number and second_moment(phi, GENERIC).has(sympy.exp, sympy.erf, sympy.erfc)):
        return False
    try:
        return abs(log_size(accurate(variance, 8))) > _LARGEST_LOG_VARIANCE
    except PrecisionError:
        return True
