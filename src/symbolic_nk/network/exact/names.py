"""When a number that passes from layer to layer gets a name, and when a result is written out again."""

import sympy

from symbolic_nk.algebra.constants.named import Abbreviation, definitions, is_short, nodes, unfold

_MOST_PLAIN_NODES = 40
_MOST_WRITTEN_NODES = 300
_MOST_RADICAND_BITS = 256


def named(value: sympy.Expr, name: str, positive: bool = False, most: int = _MOST_PLAIN_NODES) -> sympy.Expr:
    """Return `value` if it has at most `most` nodes and rests on no other name, and else a name for it."""
    if isinstance(value, Abbreviation):
        return value
    is_plain = is_short(value, most) and not any(
        isinstance(node, Abbreviation) or _is_hard_to_root(node) for node in nodes(value)
    )
    return value if is_plain else Abbreviation(value, name, positive)


def written_out(value: sympy.Expr) -> sympy.Expr:
    """Return a result without its abbreviations, if it is then still short enough to read."""
    # Inner definitions come first, so this stops long before one of them is too large to build.
    for part in definitions(value):
        written = unfold(part)
        if not is_short(written, _MOST_WRITTEN_NODES) or any(map(_is_hard_to_root, nodes(written))):
            return value
    return written if is_short(written := unfold(value), _MOST_WRITTEN_NODES) else value


def _is_hard_to_root(product: sympy.Basic) -> bool:
    """Tell whether sympy could stall on a root of this: it factors the integers and multiplies their powers out."""
    if not (product.is_Mul or product.is_Pow or product.is_Rational):
        return False
    powers = [(f, sympy.S.One) if f.is_Rational else f.as_base_exp() for f in sympy.Mul.make_args(product)]
    powers = [(base, exponent) for base, exponent in powers if base.is_Rational and exponent.is_Rational]
    bits = sum((base.p * base.q).bit_length() for base, _ in powers)
    return bits * max((exponent.q for _, exponent in powers), default=1) ** 2 > _MOST_RADICAND_BITS
