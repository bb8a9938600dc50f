"""The nearest singularities of a formula with parameters, where those only shift and stretch their places."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import is_zero, sample_values, sign, sign_of
from symbolic_nk.algebra.plane.numbers import Complex
from symbolic_nk.algebra.plane.roots import coefficients_of
from symbolic_nk.algebra.plane.search import Nearest, moving_parameters, nearest
from symbolic_nk.algebra.plane.spelling import guards_of, varying_parts
from symbolic_nk.algebra.spans import Span
from symbolic_nk.algebra.splitting import is_analytic
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.symbols import parameters_of, x

_MOST_FREE_SIGNS = 3


@lru_cache(maxsize=512)
def nearest_to_line(expr: sympy.Expr) -> Nearest:
    """Return the singularities of a plain formula nearest to the real line, for all but special parameters."""
    guards = guards_of(expr)
    if not (moving := moving_parameters(expr)):
        return nearest(expr)
    if (found := _stretched(expr, guards)) is not None:
        return found
    # The sign of a slope matters more often than that of a shift.
    slopes = parameters_of(*(p.diff(x) for guard in guards for p in varying_parts(guard) if p.is_polynomial(x)))
    free = [p for p in dict.fromkeys([*slopes, *moving]) if sign_of(p) is None]
    if not 0 < len(free) <= _MOST_FREE_SIGNS:
        raise _depends_on(moving[0])
    return _for_both_signs(expr, free[0])


def _depends_on(parameter: sympy.Symbol) -> Undecided:
    return Undecided(f"Which singularity is nearest may depend on {parameter.name}. Give it a value.")


def _for_both_signs(expr: sympy.Expr, parameter: sympy.Symbol) -> Nearest:
    """Solve for each sign of a parameter at which the formula is real and analytic, and join the answers."""
    size = sympy.Dummy(parameter.name, positive=True)
    formulas = {side: expr.xreplace({parameter: side * size}) for side in (1, -1)}
    answers = {side: nearest_to_line(formula) for side, formula in formulas.items() if _may_be_analytic(formula)}
    if len(answers) == 1:
        ((side, answer),) = answers.items()
        return _joined(answer, answer, lambda a, _: a.xreplace({size: side * parameter}))
    shapes = [(a.obstacle, a.height is S.Infinity, [term[:2] for _, term in a.terms]) for a in answers.values()]
    if not shapes or shapes[0] != shapes[1]:
        raise _depends_on(parameter)

    def joined(positive: sympy.Expr, negative: sympy.Expr) -> sympy.Expr:
        if positive.xreplace({size: -size}) == negative:
            return positive.xreplace({size: parameter})
        mean, half_gap = (positive + negative) / 2, (positive - negative) / 2
        return (mean + half_gap * parameter / size).xreplace({size: abs(parameter)})

    return _joined(answers[1], answers[-1], joined)


def _may_be_analytic(expr: sympy.Expr) -> bool:
    """Tell whether the formula is analytic on the line, or may be for some sign of another parameter."""
    if any(sign_of(p) is None for p in moving_parameters(expr)):
        return True
    try:
        return is_analytic(Span(S.NegativeInfinity, S.Infinity, expr.xreplace(next(sample_values(expr)))))
    except InvalidInput:
        return False


def _joined(first: Nearest, second: Nearest, joined: Callable[[sympy.Expr, sympy.Expr], sympy.Expr]) -> Nearest:
    """Join two answers of the same shape, number by number."""
    terms = tuple(
        (Complex(*map(joined, p, q)), term._replace(coefficient=joined(term.coefficient, other.coefficient)))
        for (p, term), (q, other) in zip(first.terms, second.terms, strict=True)
    )
    return Nearest(joined(first.height, second.height), terms, first.obstacle)


def _stretched(expr: sympy.Expr, guards: list[sympy.Expr]) -> Nearest | None:
    """Find a substitution x → shift + scale·x that frees the guards of parameters."""
    for shift, scale in itertools.chain.from_iterable(map(_substitutions, guards)):
        formula = _substituted(expr, shift + scale * x)
        if not moving_parameters(formula):
            return _moved(nearest(formula), shift, scale)
    return None


def _moved(found: Nearest, shift: sympy.Expr, scale: sympy.Expr) -> Nearest:
    """Return the singularities of f(x), given those of f(shift + scale·x)."""
    terms = []
    for point, term in found.terms:
        coefficient = sympy.factor_terms(term.coefficient / scale**term.power)
        terms.append((Complex(shift + scale * point.real, scale * point.imag), term._replace(coefficient=coefficient)))
    return Nearest(found.height if found.height is S.Infinity else scale * found.height, tuple(terms), found.obstacle)


def _substitutions(guard: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """Yield real shifts and positive scales that bring a guard to a standard form."""
    with suppress(Undecided):
        if guard.is_polynomial(x) and len(c := coefficients_of(guard)) > 1:
            centre = -c[-2] / ((len(c) - 1) * c[-1])
            spread = sympy.factor(guard.xreplace({x: centre}) / c[-1])
            yield centre, S.One if is_zero(spread) else (sign(spread) * spread) ** (S.One / (len(c) - 1))
    for node in reversed(varying_parts(guard)):
        if node.args and node.is_polynomial(x) and len(c := coefficients_of(node)) == 2:
            with suppress(Undecided):
                yield -c[0] / c[1], sign(c[1]) / c[1]
    for node in (node for node in varying_parts(guard) if node.func is sympy.exp and node.args[0].is_polynomial(x)):
        level, rest = guard.as_independent(x, as_Add=True)
        if len(c := coefficients_of(node.args[0])) == 2 and not (factor := rest / node).has_free(x) and level != 0:
            with suppress(Undecided):
                yield (sympy.log(sign(level / factor) * level / factor) - c[0]) / c[1], sign(c[1]) / c[1]


def _substituted(expr: sympy.Expr, line: sympy.Expr) -> sympy.Expr:
    """Put `line` for x, and multiply out the arguments and bases, in which the parameters should cancel."""
    if not expr.args or not expr.has_free(x):
        return line if expr == x else expr
    parts = [_substituted(argument, line) for argument in expr.args]
    if (expr.is_Function or expr.is_Pow) and parts[0].is_polynomial(x):
        parts[0] = sympy.Add(*(sympy.cancel(c) * x**n for n, c in enumerate(coefficients_of(parts[0]))))
    return expr.func(*parts)
