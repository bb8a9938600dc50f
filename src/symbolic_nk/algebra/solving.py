"""The real values of the parameters at which several expressions all vanish."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rewriting import factored
from symbolic_nk.algebra.constants.signs import UnknownSign, Values, as_real, is_zero
from symbolic_nk.algebra.ranges import guards_in
from symbolic_nk.algebra.zeros import zeros
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, parameters_of, x

# Pairs of a parameter, or of Mod(parameter, 2π), and its value in the other parameters.
Solution = tuple[tuple[sympy.Expr, sympy.Expr], ...]


def values_of(solution: Solution) -> Values:
    """Return a value for each parameter that `solution` fixes."""
    return {parameters_of(unknown)[0]: value for unknown, value in solution}


def followed_by(first: Solution, second: Solution) -> Solution | None:
    """Join a solution with one for the parameters that it left free, unless that breaks an assumption."""
    joined = tuple((unknown, value.xreplace(values_of(second))) for unknown, value in first) + second
    valid = all(not value.has(*NOT_FINITE) and admits(symbol, value) for symbol, value in values_of(joined).items())
    return joined if valid else None


def solutions(equations: Sequence[sympy.Expr]) -> list[Solution]:
    """Return the solutions of ``equations = 0``, by factoring and eliminating one parameter at a time."""
    if any(equation.has(*NOT_FINITE) for equation in equations):
        return []
    equations = sorted((equation for equation in equations if not is_zero(equation)), key=sympy.count_ops)
    if not equations:
        return [()]
    if not all(equation.free_symbols for equation in equations):
        return []
    found: list[Solution | None] = []
    for factor in sympy.Mul.make_args(factored(equations[0])):
        for step, others in _steps(factor):
            rest = [equation.xreplace(values_of(step)) for equation in (*others, *equations[1:])]
            found += [followed_by(step, more) for more in solutions(rest)]
    return [solution for solution in dict.fromkeys(found) if solution is not None]


def _steps(factor: sympy.Expr) -> Iterator[tuple[Solution, Sequence[sympy.Expr]]]:
    """Yield the ways for `factor` to vanish: a parameter's value, or simpler equations."""
    if not factor.free_symbols or as_real(factor).is_zero is False or (factor.is_Pow and factor.exp.is_negative):
        return
    if factor.is_Pow or isinstance(factor, sympy.Abs | sympy.sign):
        yield (), [factor.args[0]]
        return
    if switches := factor.atoms(sympy.Abs, sympy.sign):
        raise UnknownSign(min(switches, key=sympy.default_sort_key).args[0])
    if factor.is_Add and all(as_real(term).is_nonnegative for term in factor.args):
        yield (), factor.args
        return
    if isinstance(factor, sympy.sin | sympy.cos) and factor.args[0].is_Symbol:
        first = S.Zero if factor.func is sympy.sin else S.Pi / 2
        yield from ((((sympy.Mod(factor.args[0], 2 * S.Pi), first + n * S.Pi),), []) for n in (0, 1))
        return
    slopes = {symbol: factor.diff(symbol) for symbol in parameters_of(factor)}
    if linear := [symbol for symbol, slope in slopes.items() if not slope.has_free(symbol)]:
        symbol = min(linear, key=lambda s: (len(slopes[s].free_symbols), len(s.assumptions0)))
        rest = factor.xreplace({symbol: S.Zero})
        yield ((symbol, -rest / slopes[symbol]),), []
        yield (), [slopes[symbol], rest]
        return
    yield from ((((symbol, root),), []) for symbol, root in _roots(factor))


def _roots(factor: sympy.Expr) -> list[tuple[sympy.Symbol, sympy.Expr]]:
    for symbol in parameters_of(factor):
        expr = factor.xreplace({symbol: x})
        guards = guards_in(expr)
        positive = symbol.is_positive or x in guards
        if any(guard != x and not guard.is_positive for guard in guards):
            continue
        try:
            found = zeros(expr, S.Zero if positive else S.NegativeInfinity, S.Infinity)
        except (InvalidInput, Undecided):
            continue
        return [(symbol, root) for root in found]
    raise Undecided(f"Cannot list the solutions of {brief(factor)} = 0. Give {parameters_of(factor)[0]} a value.")


def admits(symbol: sympy.Symbol, value: sympy.Expr) -> bool:
    """Tell whether `value` may meet the assumptions on `symbol`."""
    return all(getattr(value, f"is_{fact}") in (holds, None) for fact, holds in symbol.assumptions0.items())
