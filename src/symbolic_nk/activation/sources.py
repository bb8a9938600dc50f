"""From each form in which an activation may be given to one sympy expression in x."""

from collections.abc import Callable, Collection, Mapping

import sympy

from symbolic_nk.activation.catalogue import FUNCTIONS, entry_named
from symbolic_nk.algebra.solving import admits
from symbolic_nk.algebra.spans import Span
from symbolic_nk.algebra.splitting import is_analytic
from symbolic_nk.algebra.zeros import zeros
from symbolic_nk.errors import InvalidInput, Unreadable
from symbolic_nk.reading.building import TOO_DEEP, as_number, checked, is_condition, substituted
from symbolic_nk.reading.numbers import exact, without_floats
from symbolic_nk.reading.reader import read_formula
from symbolic_nk.reading.source import title_of
from symbolic_nk.reading.tokens import plain_name
from symbolic_nk.symbols import KernelVariable, parameters_of, x

_ADVICE = "Pass a catalogue name or a formula as text, such as 'x if x > 0 else exp(x) - 1'."


def expression_of(source: object, values: Mapping[str, object]) -> sympy.Expr:
    """Return the expression for a catalogue name, a formula, a sympy expression or a Python function."""
    if values and isinstance(source, str) and (entry := entry_named(source)):
        return checked(entry(x, **{plain_name(key): _setting(key, value) for key, value in values.items()}))
    expr = _expression(source, free=[plain_name(key) for key in values])
    return substituted(expr, parameter_values(parameters_of(expr), dict(values.items()))) if values else expr


def name_of(source: object, values: Mapping[str, object]) -> str | None:
    """Return the catalogue's name or the formula as typed, with the values that came with it."""
    if not isinstance(source, str):
        return None
    settings = ", ".join(f"{key}={value}" for key, value in values.items())
    if entry := entry_named(source):
        return f"{entry.name}({settings})" if values else entry.name
    title = title_of(source)
    return title and title + (f" with {settings}" if values else "")


def _setting(key: str, value: object) -> object:
    if key in ("approximate", "inplace") or value is None:
        return value
    if isinstance(value, list | tuple):
        return tuple(_value(key, item) for item in value)
    return _value(key, value)


def _value(key: object, value: object) -> sympy.Expr:
    number = exact(value, str(key))
    if any(str(symbol) == "x" for symbol in number.free_symbols):
        raise InvalidInput(f"The value of {key} cannot hold x. Write the formula out instead.")
    return number.xreplace({symbol: _own(symbol) for symbol in number.free_symbols})


def _expression(source: object, free: Collection[str]) -> sympy.Expr:
    if isinstance(source, str):
        return read_formula(source, x, {**FUNCTIONS, "zero_near": _zero_near}, free=free)
    if isinstance(source, sympy.Lambda | sympy.FunctionClass):
        return _on_symbol(source)
    if callable(source) and not isinstance(source, sympy.Basic):
        from symbolic_nk.activation.objects import expression_of_object  # Text needs none of the tracers.

        return expression_of_object(source, _on_symbol)
    return _adopted(source, named_only=False)


def _on_symbol(function: Callable[[sympy.Symbol], object]) -> sympy.Expr:
    try:
        value = function(x)
    except Exception as error:
        raise Unreadable(f"The function fails on a sympy symbol ({type(error).__name__}). {_ADVICE}") from error
    return _adopted(value, named_only=True)


def _zero_near(expr: sympy.Expr, guess: sympy.Expr) -> sympy.Expr:
    """Read back a kink that has no closed form, as it prints."""
    expr, guess = as_number(expr), as_number(guess)
    if guess.is_Rational and guess and not parameters_of(expr):
        near = Span(guess - abs(guess) / 10**6, guess + abs(guess) / 10**6, expr)
        if is_analytic(near) and len(found := zeros(expr, near.low, near.high)) == 1:
            return found[0]
    raise InvalidInput("zero_near takes a formula in x and one of its zeros, to seven digits.")


def _adopted(value: object, named_only: bool) -> sympy.Expr:
    if not (isinstance(value, sympy.Expr) or is_condition(value)):
        try:
            return exact(value, "A constant activation")
        except InvalidInput:
            raise InvalidInput(f"A value of type {type(value).__name__} is not an activation. {_ADVICE}") from None
    try:
        expr = without_floats(checked(as_number(value)))
    except RecursionError:
        raise InvalidInput(TOO_DEEP) from None
    symbols = expr.free_symbols
    variables = {symbol for symbol in symbols if str(symbol) == "x"} or (set() if named_only else symbols)
    if len(set(map(str, variables))) > 1:
        raise InvalidInput(f"Which of {', '.join(sorted(map(str, symbols)))} is the variable? Call it x.")
    renamed = {symbol: _own(symbol) for symbol in symbols} | dict.fromkeys(variables, x)
    return substituted(expr, {old: new for old, new in renamed.items() if old != new})


def _own(symbol: sympy.Symbol) -> sympy.Symbol:
    """Return a parameter that is real and is not a kernel's variable."""
    if not symbol.is_Symbol or symbol.is_real is False:
        raise InvalidInput(f"The parameter {symbol} is not a real symbol. Declare it with real=True.")
    return sympy.Symbol(symbol.name, **symbol.assumptions0) if isinstance(symbol, KernelVariable) else symbol


def parameter_values(
    parameters: tuple[sympy.Symbol, ...], given: Mapping[object, object]
) -> dict[sympy.Symbol, sympy.Expr]:
    """Match `given` values, by symbol or by name, with `parameters`, and check them against their assumptions."""
    values = {}
    for key, value in given.items():
        by_name = [p for p in parameters if plain_name(p.name) == plain_name(str(key))]
        meant = [p for p in parameters if p == key] or by_name
        if not meant:
            known = f"Its parameters are {', '.join(map(str, parameters))}." if parameters else "It has none."
            raise InvalidInput(f"The activation has no parameter {key}. {known}")
        number = _value(key, value)
        # In text, a parameter's name means that parameter, with its assumptions.
        same = {p.name: p for p in parameters} if isinstance(value, str) else {}
        number = number.xreplace({s: same.get(s.name, s) for s in number.free_symbols})
        for symbol in meant:
            if not admits(symbol, number):
                raise InvalidInput(
                    f"{symbol} = {number} contradicts the assumptions on {symbol}. Declare it only real."
                )
            values[symbol] = number
    return values
