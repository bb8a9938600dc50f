"""The three variables: an activation's argument, a kernel's, and the distance from t = ±1."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import sympy

_LONGEST_IN_MESSAGE = 80


class KernelVariable(sympy.Symbol):
    """A symbol that equals none of the caller's, so a parameter named ``t`` or ``eps`` stays a parameter."""

    __slots__ = ()


x = sympy.Symbol("x", real=True)
t = KernelVariable("t", real=True)
eps = KernelVariable("eps", positive=True)


def parameters_of(*exprs: sympy.Basic) -> tuple[sympy.Symbol, ...]:
    """Return the free symbols other than x, by name."""
    symbols = set().union(*(expr.free_symbols for expr in exprs)) - {x}
    return tuple(sorted(symbols, key=lambda symbol: symbol.sort_key()))


_shown_variable: ContextVar[sympy.Symbol] = ContextVar("shown_variable", default=x)


@contextmanager
def variable_shown_as(variable: sympy.Symbol) -> Iterator[None]:
    """Let the block's messages show `variable` for x. The algebra works in x, so a kernel swaps its t for that."""
    token = _shown_variable.set(variable)
    try:
        yield
    finally:
        _shown_variable.reset(token)


def brief(expr: object) -> str:
    """Return `expr` as text that fits a message."""
    shown = _shown_variable.get()
    text = str(expr.xreplace({x: shown, shown: x}) if isinstance(expr, sympy.Basic) and shown != x else expr)
    return text if len(text) <= _LONGEST_IN_MESSAGE else f"{text[: _LONGEST_IN_MESSAGE - 3]}..."
