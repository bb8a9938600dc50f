"""A formula written with few kinds of operation, and the formulas at whose zeros it may be singular.

Each rewriting holds on the real line with principal branches, so it holds for the continuation too.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import sympy
from flint import fmpq
from sympy import I, S, atan, exp, log, sqrt

from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.elementary import ELEMENTARY, WAVES, guard_of
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import brief, x

z = sympy.Dummy("z")  # It stands for x where sympy must not take that to be real.
ENTIRE = (exp, *WAVES, sympy.erf, sympy.erfi, sympy.Si)

_AS_LOGARITHMS: dict[type, Callable[[sympy.Expr], sympy.Expr]] = {
    atan: lambda u: I * log(1 - I * u) / 2 - I * log(1 + I * u) / 2,
    sympy.asin: lambda u: -I * log(sqrt(1 - u**2) + I * u),
    sympy.asinh: lambda u: log(u + sqrt(u**2 + 1)),
    sympy.acosh: lambda u: log(u + sqrt(u**2 - 1)),
}


@lru_cache(maxsize=4096)
def plain(expr: sympy.Expr) -> sympy.Expr:
    """Write a formula with constant powers, logarithms, four inverse functions and those in `ENTIRE`."""
    if not (expr.args and expr.has_free(x)):
        return expr
    parts = [plain(argument) for argument in expr.args]
    if expr.is_Pow and expr.exp.has_free(x):
        return exp(parts[1] * log(parts[0]))
    if expr.func is exp:
        return _exponential(parts[0])
    if expr.is_Mul and len(joined := [part for part in parts if part.func is exp and part.has_free(x)]) > 1:
        return sympy.Mul(exp(sum(part.args[0] for part in joined)), *(part for part in parts if part not in joined))
    if expr.is_Add or expr.is_Mul or expr.is_Pow or expr.func in (*ENTIRE, log, *_AS_LOGARITHMS):
        return expr.func(*parts)
    if expr.func is sympy.erfc:
        return 1 - sympy.erf(parts[0])
    if (known := ELEMENTARY.get(expr.func)) and known.definition:
        return plain(known.definition(parts[0]))
    raise Undecided(f"No continuation of {brief(expr)} to complex numbers is known. Use elementary functions.")


def _exponential(u: sympy.Expr) -> sympy.Expr:
    """Return exp(u), as a product of powers if exp undoes all logarithms in u."""
    if u.has(log, sympy.asinh):
        product = exp(sympy.expand_mul(u.replace(sympy.asinh, _AS_LOGARITHMS[sympy.asinh])))
        if not any(node.func is log for node in varying_parts(product)):
            return product
    return exp(u)


@lru_cache(maxsize=4096)
def in_logarithms(expr: sympy.Expr) -> sympy.Expr:
    """Write a plain formula so that only its logarithms and powers have branches."""
    if not (expr.args and expr.has_free(x)):
        return expr
    return _AS_LOGARITHMS.get(expr.func, expr.func)(*map(in_logarithms, expr.args))


def varying_parts(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return the distinct parts of a formula that depend on x, from the innermost on."""
    return list(_varying_parts(expr))


@lru_cache(maxsize=4096)
def _varying_parts(expr: sympy.Expr) -> dict[sympy.Expr, None]:
    inner = {part: None for argument in expr.args for part in _varying_parts(argument)}
    return inner | {expr: None} if inner or expr == x else {}


def has_branches(node: sympy.Expr) -> bool:
    """Tell whether the top operation is a logarithm, or a power that is not whole."""
    return node.func is log or (node.is_Pow and not node.exp.is_Integer)


@lru_cache(maxsize=1024)
def branching_bases(expr: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """Return the formulas of which `expr` takes a logarithm or a root, from the innermost on."""
    return tuple(dict.fromkeys(node.args[0] for node in varying_parts(expr) if has_branches(node)))


def guards_of(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return formulas such that a plain formula is analytic wherever none is zero, from the innermost on."""
    guards = (guard for node in varying_parts(expr) if node.args for guard in _own_guards(node))
    return list(dict.fromkeys(factor for guard in guards for factor in factors_of(guard)))


def _own_guards(node: sympy.Expr) -> list[sympy.Expr]:
    if node.func in _AS_LOGARITHMS:  # The logarithms in asin, asinh and acosh are never those of 0.
        u = node.args[0]
        return [1 + I * u, 1 - I * u] if node.func is atan else [u**2 + (1 if node.func is sympy.asinh else -1)]
    return [] if (guard := guard_of(node)) is None else [guard]


@lru_cache(maxsize=4096)
def factors_of(expr: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """Return formulas, one of which is zero wherever `expr` is zero and none of its own operations is singular."""
    if not expr.has_free(x) or expr.func is exp or (expr.is_Pow and expr.exp.is_negative):
        return ()
    if expr.is_Mul or expr.is_Pow:
        return tuple(factor for part in expr.args for factor in factors_of(part))
    if expr.func is log:
        return factors_of(expr.args[0] - 1)
    if expr.is_Add:
        top, bottom = _as_quotient(expr)
        if bottom is not S.One:
            return factors_of(top)
        if (shared := sympy.factor_terms(expr)).is_Mul and sum(part.has_free(x) for part in shared.args) > 1:
            return factors_of(shared)
        rises = [[f for f in sympy.Mul.make_args(term) if f.func is exp and f.has_free(x)] for term in expr.args]
        if all(len(rise) == 1 for rise in rises):
            return factors_of(sympy.Add(*(plain(term / rises[0][0]) for term in expr.args)))
    return (expr,)


def _as_quotient(total: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Put a sum over the common denominator of its terms. Unlike sympy, leave exp(−x) and fractions as they are."""
    powers: dict[sympy.Expr, sympy.Expr] = {}
    for term in total.args:
        for factor in sympy.Mul.make_args(term):
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0 and factor.has_free(x):
                powers[factor.base] = max(powers.get(factor.base, S.Zero), -factor.exp)
    factors = [base**power for base, power in powers.items()]
    return sympy.Add(*(sympy.Mul(term, *factors) for term in total.args)), sympy.Mul(*factors)


@lru_cache(maxsize=4096)
def vanishes_with(expr: sympy.Expr, equation: sympy.Expr) -> bool:
    """Try to show that a formula in x or z is zero wherever it is finite and `equation` is zero."""
    if expr.xreplace({z: x}) == equation or equation in factors_of(expr):
        return True
    with suppress(Undecided):
        return Forms().vanishes_with(expr.xreplace({x: z}), equation.xreplace({x: z}))
    return False


class _Cancelling(Forms):
    def reduced(self, expr: sympy.Expr) -> sympy.Expr:
        """Return `expr` as one quotient, without the sums that divide both of its sides."""
        top, bottom = self._cleared(self.of(expr))
        left = []
        for index, power in bottom:
            divisor = self._generators[index].expansion
            while power >= 1 and divisor and (quotient := self.quotient(top, divisor)) is not None:
                top, power = quotient, power - 1
            left += [(index, power)] if power else []
        return self._as_expr(top) / self._as_expr({tuple(left): fmpq(1)})


def cancelled(expr: sympy.Expr) -> sympy.Expr:
    """Return a plain formula without the denominators and logarithms that its normal form shows to cancel."""
    with suppress(Undecided):
        return plain(_Cancelling(keep_constants=True).reduced(expr))
    return expr
