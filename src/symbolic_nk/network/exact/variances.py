"""The exact variance of each layer, and the names that keep such numbers short as they pass through the layers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy
from flint import arb
from sympy.core.symbol import Str

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import Abbreviation, NamedNumber, definitions, digest, is_short, nodes, unfold
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.algebra.series.logarithms import has_logarithm, map_constants
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.errors import PrecisionError, Undecided
from symbolic_nk.network.recursion import Arithmetic, Features, Layer, layer_activations
from symbolic_nk.numerics.balls import accurate, log_size

_LARGEST_LOG_VARIANCE = 2_000  # The exponential of a larger variance has an exponent of a thousand digits.
_MOST_VARIANCE_NODES = 12  # A longer variance gets a name, since it recurs in every term of the next layer.
_MOST_PLAIN_NODES = 40  # Any other number gets a name past this length.
_MOST_WRITTEN_NODES = 300  # A result keeps its names if it would be longer without them.
_MOST_SHRINKING = 10  # Writing out takes long, so it is tried only if shrinking by this factor would be enough.
_MOST_RADICAND_BITS = 256  # sympy factors the integers under a root.
_MOST_NESTED_ROOTS = 5  # Each one doubles the time that sympy takes to evaluate a number.


def named(value: sympy.Expr, name: str, positive: bool = False, most: int = _MOST_PLAIN_NODES) -> sympy.Expr:
    """Return `value` if it has at most `most` nodes and rests on no other name, and else a name for it."""
    if isinstance(value, Abbreviation):
        return value
    if has_logarithm(value):
        return map_constants(value, lambda constant, number: named(constant, f"{name}_{number}", most=most))
    is_plain = is_short(value, most) and not any(
        isinstance(node, Abbreviation) or _is_hard_to_root(node) for node in nodes(value)
    )
    return value if is_plain else Abbreviation(value, name, positive)


def written_out(value: sympy.Expr) -> sympy.Expr:
    """Return a result without its abbreviations, if it is then still short enough to read."""
    if _written_size(value) > _MOST_SHRINKING * _MOST_WRITTEN_NODES:
        return value
    # Inner definitions come first, so this stops long before one of them is too large to build.
    for part in definitions(value):
        written = unfold(part)
        if not is_short(written, _MOST_WRITTEN_NODES) or any(map(_is_hard_to_root, nodes(written))):
            return value
        if _nested_roots(written) > _MOST_NESTED_ROOTS:
            return value
    return written if is_short(written := unfold(value), _MOST_WRITTEN_NODES) else value


def _written_size(value: sympy.Expr) -> int:
    """Count the nodes that a value would have without its abbreviations, if no terms combined."""
    sizes: dict[sympy.Basic, int] = {}

    def size(node: sympy.Basic) -> int:
        if node not in sizes:
            sizes[node] = 1 + sum(map(size, node.args))
        return sizes[node]

    for part in definitions(value):
        sizes[part] = size(part.definition)
    return size(value)


def _nested_roots(expr: sympy.Basic) -> int:
    return max(map(_nested_roots, expr.args), default=0) + bool(expr.is_Pow and not expr.exp.is_Integer)


def _is_hard_to_root(product: sympy.Basic) -> bool:
    """Tell whether sympy could stall on a root of this: it factors the integers and multiplies their powers out."""
    if not (product.is_Mul or product.is_Pow or product.is_Rational):
        return False
    powers = [(f, sympy.S.One) if f.is_Rational else f.as_base_exp() for f in sympy.Mul.make_args(product)]
    powers = [(base, exponent) for base, exponent in powers if base.is_Rational and exponent.is_Rational]
    bits = sum((base.p * base.q).bit_length() for base, _ in powers)
    return bits * max((exponent.q for _, exponent in powers), default=1) ** 2 > _MOST_RADICAND_BITS


class ExtremeVariance(NamedNumber):
    """A variance too large or too small to compute with. Sympy sees a positive symbol, and evaluating it fails.

    The parts are its layer and the digest of its formula.
    """

    is_number = False
    is_positive = True

    def _enclose(self) -> arb:
        raise PrecisionError(
            f"The variance explodes or collapses past all use in layer {self.parts[0]}, so this number cannot "
            "be evaluated. Lower the depth, change sigma_w, or pass normalize=True."
        )

    def _sympystr(self, printer: Any) -> str:
        return printer._print(sympy.Symbol(f"q_{self.parts[0]}"))

    _latex = _pretty = _sympystr


class _Variances(Arithmetic):
    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._activations = layer_activations(layers)

    def features(self, phi: Activation, inputs: sympy.Expr, layer: int, with_ntk: bool) -> Features:
        mass = second_moment(phi, inputs)
        return Features(mass, (mass, mass), None)

    def shortened(self, kernel: sympy.Expr, layer: int, letter: str) -> sympy.Expr:
        variance = named(kernel, f"q_{layer}", positive=True, most=_MOST_VARIANCE_NODES)
        if _is_past_use(variance, self._activations[layer - 1]):
            return ExtremeVariance(Str(str(layer)), Str(digest(variance)))
        return variance


@lru_cache(maxsize=64)
def exact_variances(layers: tuple[Layer, ...]) -> Sequence[sympy.Expr]:
    """Return 1, the squared length of an input, and then the variance q_l of each layer's pre-activations."""
    return sympy.S.One, *_Variances(layers).kernels(layers, sympy.S.One, False)


def require_variances_below(bound: int, layers: tuple[Layer, ...]) -> None:
    """Refuse a network with several hidden layers, if the variance of one of them is a number above `bound`."""
    hidden = exact_variances(layers)[1:-1] if len(layers) > 2 else ()
    if any(variance.is_number and sign_of(variance - bound) == 1 for variance in hidden):
        raise Undecided("The variance explodes through the layers. Lower sigma_w, or pass normalize=True.")


def _is_past_use(variance: sympy.Expr, phi: Activation) -> bool:
    """Tell whether sympy would stall on exponentials of this variance."""
    has_exponentials = any(phi.breakpoints) or second_moment(phi, GENERIC).has(sympy.exp, sympy.erf, sympy.erfc)
    if not (variance.is_number and has_exponentials):
        return False
    try:
        return abs(log_size(accurate(variance, 8))) > _LARGEST_LOG_VARIANCE
    except PrecisionError:
        return True
