"""Shorter and factored forms of an expression."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.algebra.constants.named import Abbreviation, is_short
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.rational import quotients
from symbolic_nk.elementary import WAVES
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.symbols import x

# Within these limits on a polynomial, sympy factors it in about a second at most.
_MOST_VARIABLES, _MOST_TERMS, _MOST_DEGREE = 12, 100, 40
_FAR = 1000
_SATURATED = 8  # Past this, erf is within 2^-96 of its limit.
_MOST_SYMPY_VARIABLES = 3  # With more, sympy's randomized factoring can take minutes, so flint factors.
_STEEPEST_EXPONENTIAL = 20  # To sympy, exp(p·x/q) is a polynomial of degree p in exp(x/q).
_COMPLEX_PARTS = (sympy.re, sympy.im, sympy.arg, sympy.atan2, sympy.conjugate)


def shortest(constant: sympy.Expr) -> sympy.Expr:
    """Return `constant`, or its normal form if that is shorter."""
    if not (constant.is_Atom or constant.has(sympy.sin, sympy.cos, sympy.tan)):
        with suppress(Undecided):
            return min(constant, (Forms().coefficients(constant) or {}).get(0, constant), key=sympy.count_ops)
    return constant


def factored(expr: sympy.Expr) -> sympy.Expr:
    """Factor `expr` if it is small. Otherwise only the factors that its terms visibly share are taken out."""
    functions = expr.atoms(sympy.Function)
    steep = {f for f in functions if any(abs(n.p) > _STEEPEST_EXPONENTIAL for n in f.atoms(sympy.Rational))}
    return with_stand_ins(expr, steep, _factored_if_small)


@lru_cache(maxsize=4096)
def tidy(expr: sympy.Expr) -> sympy.Expr:
    """Return a short expression as a person would write it, and one that is long or rests on names as it is."""
    if not is_short(expr) or expr.has(Abbreviation):
        return expr
    forms = with_stand_ins(expr, expr.atoms(sympy.exp), _factored_if_small), sympy.factor_terms(expr), expr
    return min(map(evaluated, forms), key=sympy.count_ops)


def spelled_for(expr: sympy.Expr, point: arb) -> sympy.Expr:
    """Return a formula in x, or its tails alone if at this point its functions are too near their limits for balls."""
    is_saturated = point > 0 and cancelled_bits(expr, point) is None
    return unsaturated(expr)[1] if is_saturated and cancelled_bits(unsaturated(expr)[1], point) else expr


def cancelled_bits(expr: sympy.Expr, point: arb) -> int | None:
    """Return how many bits of the working precision a formula's value loses, or None if it loses all."""
    accuracy = ball_function(expr)(point).rel_accuracy_bits()
    return max(ctx.prec - accuracy, 1) if accuracy > 0 else None


@lru_cache(maxsize=1024)
def unsaturated(expr: sympy.Expr, side: int = 1) -> list[sympy.Expr]:
    """Rewrite in three steps, so that balls see what is left where a function nears its limit, as in 1 − erf(1000).

    A formula in x is rewritten for the points far out on one `side` of 0, in exponentials that decay there.
    """
    tails, turn, forms = {}, {x: -side * x}, Forms(keep_constants=expr.has(x))
    for node in expr.atoms(sympy.erf, sympy.erfc):
        argument = node.args[0] if node.has(x) else unsaturated(node.args[0])[-1]
        if abs(ball := far_value(argument, side)) > _SATURATED or node.has(x):
            limit = 1 if ball > 0 else -1
            value = limit - limit * sympy.erfc(limit * argument, evaluate=False)
            tails[node] = value if node.func is sympy.erf else 1 - value
    expr = fraction = expr.xreplace(tails)
    kept = expr.atoms(sympy.erfc) | {wave for wave in expr.atoms(*WAVES, sympy.tan) if wave.has(x)}
    with suppress(Undecided):
        fraction = with_stand_ins(expr, kept, lambda rest: forms.as_fraction(rest.xreplace(turn)).xreplace(turn))
    return [expr, fraction, fraction.replace(lambda f: f.func is sympy.log and f.args[0].is_Add, _split_logarithm)]


def far_value(expr: sympy.Expr, side: int) -> arb:
    """Return a sample far out on one side of 0, by which to choose a spelling."""
    return to_ball(expr.xreplace({x: sympy.Integer(side * _FAR)}))


def _split_logarithm(logarithm: sympy.Expr) -> sympy.Expr:
    """Write log(large + rest), where `large` is a number, as log(large) plus a term that is as small as the rest."""
    total = logarithm.args[0]
    large = max((term for term in total.args if not term.has(x)), key=lambda term: to_ball(term).mid(), default=S.Zero)
    if not to_ball(large) > 0:
        return logarithm
    return sympy.log(large) + 2 * sympy.atanh((total - large) / (total + large), evaluate=False)


def with_stand_ins(expr: sympy.Expr, kept: set[sympy.Expr], rewrite: Callable[[sympy.Expr], sympy.Expr]) -> sympy.Expr:
    """Apply `rewrite`, with symbols in place of the subexpressions that are to be `kept` whole."""
    names = {node: sympy.Dummy(real=True) for node in sympy.ordered(kept)}
    return rewrite(expr.xreplace(names)).xreplace({name: node for node, name in names.items()})


def _factored_if_small(expr: sympy.Expr) -> sympy.Expr:
    # sympy takes each factor apart, and also multiplies out what is under a function or a root.
    inner = (node.args[0] for node in expr.atoms(sympy.Function, sympy.Pow) if isinstance(node.args[0], sympy.Expr))
    with suppress(Undecided, sympy.PolynomialError):
        if all(_is_small(part) for whole in (expr, *inner) for part in sympy.Mul.make_args(whole) if part.is_Add):
            (quotient,) = quotients(expr)
            if len(quotient.variables) <= _MOST_SYMPY_VARIABLES:
                return sympy.factor(expr)
            return sympy.factor_terms(sympy.Mul(*(base**power for base, power in quotient.factors(True).items())))
    return sympy.factor_terms(expr)


def _is_small(total: sympy.Expr) -> bool:
    if not is_short(total):
        return False
    (quotient,) = quotients(total)
    sides = quotient.top, quotient.bottom
    return len(quotient.variables) <= _MOST_VARIABLES and all(
        len(side) <= _MOST_TERMS and side.total_degree() <= _MOST_DEGREE for side in sides
    )


def evaluated(expr: sympy.Basic) -> sympy.Basic:
    """Return a short expression as sympy would build it. Only that form is equal to its pickled copy."""
    arguments = [evaluated(argument) for argument in expr.args]
    result = expr.func(*arguments) if arguments else expr
    if expr.func is sympy.Abs and result.has(*_COMPLEX_PARTS):  # sympy cannot tell that exp(√(1 − t)) is real.
        return sympy.Max(arguments[0], -arguments[0])
    return result
