"""Named numbers: exact values whose definitions sympy does not look into.

Each layer's variance enters the next layer's formulas several times, so written out they grow
exponentially with depth. To sympy a named number is a leaf whose only arguments are its free parameters.
Chains of them are as long as the network is deep, so nothing here recurses along a chain.
"""

import hashlib
import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import mpmath
import sympy
from flint import arb, ctx
from sympy.core.symbol import Str

from symbolic_nk import limits
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.numerics.balls import accurate, to_ball, to_mpf
from symbolic_nk.numerics.precision import precision, shielded, with_enough_bits
from symbolic_nk.symbols import x

_SHORT = 300  # The most nodes of an expression that sympy rewrites and prints quickly.
_MOST_UNFOLDED_NODES, _MOST_UNFOLDED_LINKS = 2_000, 16  # How far a proof writes out a chain.
_LEAST_BITS = 128  # Requests for fewer share one evaluation.
_BITS_PER_LINK, _MOST_CHAIN_BITS = 16, 4096
# The bits spent on a number that seems to be 0. The cost of quadrature grows like their cube.
_BITS_FOR_ONE_INTEGRAL, _BITS_FOR_INTEGRALS = 4096, 512
_ESTIMATE_MARGIN = 24  # A radius from quadrature may be an estimate, so a sign must exceed it by this many bits.

Rule = dict[sympy.Basic, sympy.Basic]


class _NoDigits(PrecisionError, ValueError):
    """sympy evaluates numbers to sort terms and to guess signs. There it takes a ValueError for "unknown"."""


class BallValued(sympy.Expr):
    """A real number that sympy evaluates through its enclosure."""

    is_elementary = False  # whether it is evaluated without an integral

    @shielded
    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if self.free_symbols:
            return None
        is_declared_positive = isinstance(self, NamedNumber) and self._eval_is_extended_positive()
        if not (is_declared_positive or sign_by_balls(self, is_quick=True)) and cancels(self):
            return sympy.S.Zero
        try:
            value = accurate(self, max(prec, _ESTIMATE_MARGIN), _spare_bits(self))
        except PrecisionError as error:
            raise _NoDigits(*error.args) from None
        return sympy.Float(to_mpf(value, prec), precision=prec)


class NamedNumber(BallValued):
    """A real number defined by `parts`, in which ``x`` is a bound variable."""

    is_commutative = is_real = is_number = True
    printed_size = 1  # roughly how many nodes its printed form shows

    parts: tuple[Any, ...]  # sympy objects and texts, which determine the value, and flags, which do not
    _digest: str
    _inner: tuple["NamedNumber", ...]
    _height: int  # the length of the longest chain below it
    _enclose: Callable[..., arb]  # a method of each subclass, which computes the value at the working precision

    def __new__(cls, *parts: Any) -> Any:
        contents = sympy.Tuple(*(Str(p) if isinstance(p, str) else p for p in parts if not isinstance(p, bool | None)))
        parts_below = list(nodes(contents))
        parameters = {node for node in parts_below if node.is_Symbol} - {x}
        self = super().__new__(cls, *sorted(parameters, key=sympy.default_sort_key))
        self.parts, self._digest = parts, digest(contents)
        self._inner = tuple(node for node in parts_below if isinstance(node, NamedNumber))
        self._height = max((inner._height + 1 for inner in self._inner), default=0)
        self.is_number = cls.is_number and not parameters and all(inner.is_number for inner in self._inner)
        self.is_elementary = cls.is_elementary and _is_elementary(contents)
        return self

    def _replaced(self, rule: Rule) -> sympy.Expr:
        """Return the number with `rule` applied to its parts. A subclass whose parts can change overrides this."""
        return self

    def func(self, *values: sympy.Expr) -> sympy.Expr:
        """Return the number with `values` for its parameters. This is how sympy rebuilds an expression."""
        rule = {old: new for old, new in zip(self.args, values, strict=True) if old != new}
        changed = set(rule)
        for number in named_under(self, lambda number: not changed.isdisjoint(number.args)):
            rule[number] = number._replaced(rule)
        return rule.get(self, self)

    def _eval_ball(self) -> arb:
        # Each link of a chain costs a ball a few bits. An elementary chain gets them here, where they are cheap.
        # Otherwise the caller would raise the precision, and with it that of every integral.
        def bits(number: NamedNumber) -> int:
            floor = min(_BITS_PER_LINK << number._height.bit_length(), _MOST_CHAIN_BITS)
            return max(ctx.prec, floor if number.is_elementary else _LEAST_BITS)

        def is_due(number: NamedNumber) -> bool:
            return bits(number) == ctx.prec and not _slot(number, ctx.prec)

        with precision(bits(self)):
            for number in named_under(self, is_due):
                _slot(number, ctx.prec).append(number._enclose())
            return _slot(self, ctx.prec)[0]

    def _eval_is_extended_positive(self) -> bool | None:
        return None  # sympy's default would evaluate the number.

    _eval_is_extended_negative = _eval_is_extended_positive

    def _eval_is_comparable(self) -> bool:
        return self.is_number  # So would this default, for each factor under an exponential.

    def _hashable_content(self) -> tuple[str]:
        return (self._digest,)

    def class_key(self) -> tuple[int, int, str]:
        return 5, 0, self._digest

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return pickled_call(type(self), self.parts, self)

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        raise Undecided(f"No derivative of {self} in {symbol} is known. Give {symbol} values, and compare the numbers.")

    def _pythoncode(self, printer: Any) -> str:
        """Return a literal, or with parameters a list that assigns each abbreviation of the chain once."""
        if not self.args:
            digits = max(mpmath.mp.dps, 100 if self.is_elementary else 50) + 3  # in case mpmath's precision rises
            return f"({printer._print(self.evalf(digits if printer.printmethod == '_mpmathcode' else 17))})"
        names: Rule = {}
        steps = []
        for number in named_under(self, lambda number: bool(number.args)):
            if not isinstance(number, Abbreviation):
                raise InvalidInput(f"{number} is an integral; give {number.args[0]} a value before lambdify.")
            value = printer._print(number.definition.xreplace(names))
            names[number] = sympy.Symbol(f"named_{number._digest}")
            steps.append(f"({names[number]} := {value})")
        return f"[{', '.join(steps)}][-1]"

    _numpycode = _mpmathcode = _pythoncode


class Abbreviation(NamedNumber):
    """A `name` that stands for a long exact expression, its `definition`. ``doit()`` writes it out.

    Examples
    --------
    >>> from sympy import N, Symbol, sqrt
    >>> a = Symbol("a", positive=True)
    >>> alpha = Abbreviation(sqrt(a) + 1, "alpha_2", True)
    >>> 2 * alpha, alpha.definition, N(alpha.subs(a, 2), 5)
    (2*alpha_2, sqrt(a) + 1, 2.4142)
    """

    is_elementary = True  # unless its definition holds an integral

    def __init__(self, definition: sympy.Expr, name: str, is_positive: bool | None) -> None:
        self.definition, self.name = definition, name

    def _replaced(self, rule: Rule) -> sympy.Expr:
        definition = self.definition.xreplace(rule)
        return definition if definition.is_Atom else Abbreviation(definition, *self.parts[1:])

    def _enclose(self) -> arb:
        return to_ball(self.definition)

    def _eval_is_extended_positive(self) -> bool | None:
        return self.parts[2] or None

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        return self.definition.diff(symbol)

    def doit(self, **hints: Any) -> sympy.Expr:
        return unfold(self)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(sympy.Symbol(self.name))

    _latex = _pretty = _sympystr


def sign_by_balls(number: sympy.Expr, is_quick: bool) -> int | None:
    """Return the sign if a ball excludes 0. This is one step of `signs.sign_of`, which other code should call."""
    margin = 0 if _is_elementary(number) else _ESTIMATE_MARGIN

    def attempt() -> int | None:
        value = to_ball(number)
        is_clear = abs(value) > 0 and (not margin or value.rel_accuracy_bits() >= margin)
        return (1 if value > 0 else -1) if is_clear else None

    return with_enough_bits(attempt, _LEAST_BITS // 2, _LEAST_BITS if is_quick else _spare_bits(number))


def _spare_bits(number: sympy.Expr) -> int:
    if _is_elementary(number):
        return limits.WORKING_BITS
    # Unlike a sum, a single integral can be tiny without any cancellation, so it is likely to be nonzero.
    first, *others = (factor for factor in sympy.Mul.make_args(number) if not _is_elementary(factor))
    is_integral = isinstance(first, BallValued) and not isinstance(first, Abbreviation)
    is_single = is_integral and not others and all(inner.is_elementary for inner in getattr(first, "_inner", ()))
    return _BITS_FOR_ONE_INTEGRAL if is_single else _BITS_FOR_INTEGRALS


def _is_elementary(expr: sympy.Basic) -> bool:
    return all(node.is_elementary for node in nodes(expr) if isinstance(node, BallValued))


def cancels(expr: sympy.Expr) -> bool:
    """Tell whether the normal form of `expr` is zero, once enough of its abbreviations are written out."""
    forms = Forms()
    with suppress(Undecided, RecursionError):
        for _ in range(_MOST_UNFOLDED_LINKS):
            if not forms.numerator(expr):
                return True
            heights = [name._height for name in definitions(expr)]
            if not (heights and is_short(expr := _unfolded(expr, max(heights)), _MOST_UNFOLDED_NODES)):
                break
    return False


def is_short(expr: sympy.Expr, most: int = _SHORT) -> bool:
    """Tell whether `expr` prints with at most `most` nodes, without walking further than that."""
    return printed_size(expr, most + 1) <= most


def printed_size(expr: sympy.Basic, enough: int = 1000) -> int:
    """Count the nodes that `expr` prints with, but stop at `enough`."""
    size, stack = 0, [expr]
    while stack and size < enough:
        if isinstance(node := stack.pop(), NamedNumber):
            size += node.printed_size
        else:  # Squaring a fraction in each layer doubles its digits, with no new node.
            size += 1 + (node.p.bit_length() + node.q.bit_length()) // 64 if node.is_Rational else 1
            stack += node.args
    return size


def definitions(expr: Any) -> list[Abbreviation]:
    """Return the abbreviations that an expression or a series rests on, each after those in its own definition.

    Examples
    --------
    >>> from sympy import pi
    >>> first = Abbreviation(pi + 1, "alpha_2", True)
    >>> [(number, number.definition) for number in definitions(Abbreviation(first**2, "alpha_3", True))]
    [(alpha_2, 1 + pi), (alpha_3, alpha_2**2)]
    """
    if not isinstance(expr, sympy.Basic) and not hasattr(expr, "as_expr"):
        raise InvalidInput("definitions takes a series or a sympy expression, such as k.decay(d).even.constant.")
    whole = expr if isinstance(expr, sympy.Basic) else expr.as_expr()
    return [number for number in named_under(whole) if isinstance(number, Abbreviation)]


@shielded
def unfold(expr: sympy.Expr) -> sympy.Expr:
    """Write out every abbreviation in `expr`. The result can grow exponentially with a network's depth.

    Examples
    --------
    >>> from sympy import pi
    >>> unfold(2 * Abbreviation(pi + 1, "alpha_2", True))
    2 + 2*pi
    """
    return _unfolded(expr, 0)


def _unfolded(expr: sympy.Expr, least_height: int) -> sympy.Expr:
    rule: Rule = {}
    for number in named_under(expr):
        if number._height >= least_height:
            is_name = isinstance(number, Abbreviation)
            rule[number] = number.definition.xreplace(rule) if is_name else number._replaced(rule)
    return expr.xreplace(rule)


def named_under(expr: sympy.Expr, wanted: Callable[[NamedNumber], bool] = lambda _: True) -> Iterator[NamedNumber]:
    """Yield the named numbers that `expr` rests on, each after those in its own parts. An unwanted one ends a chain."""
    seen: set[NamedNumber] = set()
    stack = [(node, False) for node in nodes(expr) if isinstance(node, NamedNumber)]
    while stack:
        number, is_ready = stack.pop()
        if is_ready:
            yield number
        elif number not in seen and wanted(number):
            seen.add(number)
            stack += [(number, True), *((inner, False) for inner in number._inner)]


def pickled_call(function: Callable[..., Any], arguments: tuple[Any, ...], expr: sympy.Basic) -> tuple[Any, ...]:
    """Tell pickle to rebuild a value as `function(*arguments)`, where they hold the named numbers of `expr`.

    Pickle alone would recurse along a chain, past Python's limit. Here it meets the innermost numbers first.
    """
    originals = {number: number for number in named_under(expr)}

    class Writer(pickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            if not isinstance(item, NamedNumber):
                return NotImplemented
            # An equal copy is written as a sum of one term, so that it too becomes a reference to the original.
            return (type(item), item.parts) if item is originals[item] else (sympy.Add, (originals[item],))

    Writer(stream := io.BytesIO()).dump((list(originals), function, arguments))
    return _unpickled, (stream.getvalue(),)


def _unpickled(data: bytes) -> Any:
    _, function, arguments = pickle.loads(data)
    return function(*arguments)


def nodes(expr: sympy.Basic, within: Any = sympy.Basic) -> Iterator[sympy.Basic]:
    """Yield each distinct subexpression once, looking only inside the types `within`."""
    seen, stack = set(), [expr]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            stack += node.args if isinstance(node, within) else ()
            yield node


@lru_cache(maxsize=50_000)
def _slot(number: NamedNumber, bits: int) -> list[arb]:
    """Return the place of a value, which is empty until that has been computed."""
    return []


@lru_cache(maxsize=20_000)
def digest(expr: sympy.Basic) -> str:
    """Return a short text that differs between different expressions."""
    if isinstance(expr, NamedNumber):
        text = expr._digest
    elif expr.is_Rational:
        text = f"{expr.p:x}/{expr.q:x}"
    else:
        text = " ".join(map(digest, expr.args)) if expr.args else sympy.srepr(expr)
    return hashlib.blake2b(f"{type(expr).__name__}({text})".encode(), digest_size=16).hexdigest()


def has_parameters(expr: sympy.Expr) -> bool:
    """Return whether `expr` has a free symbol, or anything else that cannot be evaluated."""
    arithmetic = (sympy.Add, sympy.Mul, sympy.Pow)  # Their own `is_number` would walk shared terms again and again.
    return not all(isinstance(node, arithmetic) or node.is_number for node in nodes(expr, arithmetic))
