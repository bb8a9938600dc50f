"""Putting a result into the form that a person would print, without `simplify`.

The rules give sums of (rational function) × (exponential) × (square roots) × (special functions).
Terms that share all but the first factor are collected, which also makes cancellations visible.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.named import printed_size
from symbolic_nk.algebra.constants.rational import collected, quotients, reduced
from symbolic_nk.algebra.constants.rewriting import evaluated, with_stand_ins
from symbolic_nk.dual.exact.special import ErfcPart, Ratio
from symbolic_nk.symbols import t

_MOST_FACTORED_TERMS = 40  # Factoring more takes time and seldom shortens the result.
_MOST_UNMERGED_TERMS = 50
_MOST_PLAIN_ROOT = 4  # A higher root would make the other powers of its base polynomials of a high degree.


class _Kind(NamedTuple):
    """The factor exp(exponent) · functions / Π √root."""

    exponent: sympy.Expr = S.Zero
    roots: frozenset[sympy.Expr] = frozenset()
    functions: sympy.Expr = S.One


_Sum = dict[_Kind, sympy.Expr]


def tidy(expr: sympy.Expr) -> sympy.Expr:
    """Return a real expression collected and free of the imaginary unit. Parameters count as real."""
    terms = _merged([term for term in _split(expr) if sympy.I not in sympy.Mul.make_args(term[0].functions)])
    present = {function for kind in terms for function in kind.functions.atoms(sympy.erfc, sympy.asin)}
    for function in sorted(present, key=sympy.default_sort_key):
        terms = min([*(_rewritten(terms, function, form) for form in _forms(function)), terms], key=_length)
    return _common_factor_out([_written(kind, factor) for kind, factor in terms.items()])


def compact(rational: sympy.Expr) -> sympy.Expr:
    """Return a rational function in the shorter of its factored and its expanded form."""
    (quotient,) = quotients(rational)
    if not quotient:
        return S.Zero
    ways = (True, False) if len(quotient.top) <= _MOST_FACTORED_TERMS else (False,)
    return min((_product(quotient.factors(splitting)) for splitting in ways), key=printed_size)


def _product(factors: dict[sympy.Expr, sympy.Integer]) -> sympy.Expr:
    """Write t − 1 as −(1 − t), and (1 − t)(1 + t) as 1 − t²."""
    sign, powers = 1, dict[sympy.Expr, sympy.Integer]()
    for base, power in factors.items():
        if base.is_Add and base.has(t) and base.xreplace({t: S.Zero}).is_negative:
            sign, base = sign * (-1) ** (power % 2), -base
        powers[base] = powers.get(base, 0) + power
    if 1 - t in powers and powers[1 - t] == powers.get(1 + t):
        powers[1 - t**2] = powers.get(1 - t**2, 0) + powers.pop(1 - t)
        del powers[1 + t]
    return sympy.Mul(sign, *(base**power for base, power in powers.items()))


def real_and_imaginary(expr: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Split an expression that is a polynomial in the imaginary unit."""
    real, imaginary = sympy.expand(expr, power_exp=False).as_independent(sympy.I, as_Add=True)
    return real, sympy.expand_mul(imaginary / sympy.I)


def _merged(terms: list[tuple[_Kind, sympy.Expr]]) -> _Sum:
    sums = collected((kind._replace(exponent=reduced(kind.exponent)), factor) for kind, factor in terms)
    return collected((kind, reduced(factor)) for kind, factor in sums.items())


@lru_cache(maxsize=20_000)
def _is_plain(expr: sympy.Expr) -> bool:
    """Tell whether `expr` can be part of a term's rational factor."""
    if expr is S.Exp1 or expr is sympy.I or (expr.is_Pow and expr.base.is_Add and not expr.exp.is_Integer):
        return False
    if expr.is_Pow and expr.exp.is_Rational and expr.exp.q > _MOST_PLAIN_ROOT:
        return False
    return expr.is_Atom or ((expr.is_Add or expr.is_Mul or expr.is_Pow) and all(map(_is_plain, expr.args)))


def _split(expr: sympy.Expr) -> list[tuple[_Kind, sympy.Expr]]:
    if _is_plain(expr):
        return [(_Kind(), expr)]
    if expr.is_Add:
        return [term for argument in expr.args for term in _split(argument)]
    if expr.is_Mul or (expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and expr.exp > 0):
        terms = [(_Kind(), S.One)]
        for factor in expr.args if expr.is_Mul else [expr.base] * int(expr.exp):
            terms = [_times(*first, *second) for second in _split(factor) for first in terms]
            if len(terms) > _MOST_UNMERGED_TERMS:
                terms = list(_merged(terms).items())
        return terms
    if expr.is_Pow and expr.base.is_Add and expr.exp.is_Rational and expr.exp.q == 2:
        return [(_Kind(roots=frozenset([expr.base])), expr.base ** (expr.exp + S.Half))]
    if expr is S.Exp1 or isinstance(expr, sympy.exp):
        exponent = expr.as_base_exp()[1]
        if not exponent.has(sympy.I):
            return [(_Kind(exponent), S.One)]
        growth, phase = real_and_imaginary(exponent)
        phase = compact(phase)
        return _split(sympy.exp(growth) * (sympy.cos(phase) + sympy.I * sympy.sin(phase)))
    if isinstance(expr, sympy.erfc) and expr.has(sympy.I):
        a, b = (compact(part) for part in real_and_imaginary(expr.args[0]))
        return _split(ErfcPart(a, b, 0) + sympy.I * ErfcPart(a, b, 1))
    return [(_Kind(functions=expr), S.One)]


def _times(first: _Kind, p: sympy.Expr, second: _Kind, q: sympy.Expr) -> tuple[_Kind, sympy.Expr]:
    sign, functions = (first.functions * second.functions).as_coeff_Mul()
    kind = _Kind(first.exponent + second.exponent, first.roots ^ second.roots, functions)
    return kind, sign * p * q / sympy.Mul(*(first.roots & second.roots))


def _forms(function: sympy.Expr) -> list[tuple[sympy.Expr, int, sympy.Expr]]:
    """Return the ways to write `function` as offset + sign·other."""
    (z,) = function.args
    if isinstance(function, sympy.erfc):
        return [(S.One, -1, sympy.erf(z))]
    return [(sympy.pi / 2, -1, sympy.acos(z)), (-sympy.pi / 2, 1, sympy.pi - sympy.acos(z))]


def _rewritten(terms: _Sum, function: sympy.Expr, form: tuple[sympy.Expr, int, sympy.Expr]) -> _Sum:
    offset, sign, other = form
    kept, changed = dict(terms), []
    for kind, factor in terms.items():
        if function in sympy.Mul.make_args(kind.functions):
            rest = kind._replace(functions=kind.functions / function)
            changed += [
                (rest._replace(functions=rest.functions * other), sign * kept.pop(kind)),
                (rest, offset * factor),
            ]
    # The other form may be there already, so its terms add.
    sums = {kind: reduced(kept.get(kind, S.Zero) + factor) for kind, factor in collected(changed).items()}
    return {kind: factor for kind, factor in (kept | sums).items() if factor != 0}


def _length(terms: _Sum) -> tuple[int, int]:
    """Count the summands, and for a tie the functions in their less welcome form."""
    summands = sum(len(sympy.Add.make_args(sympy.numer(factor))) for factor in terms.values())
    # erfc is preferred, as 1 − erf cancels in a tail. Of a `Ratio`, erf is preferred, as its symmetry shows zeros.
    unwelcome = (
        kind.functions.has(sympy.acos, sympy.erfc if kind.functions.has(Ratio) else sympy.erf) for kind in terms
    )
    return summands, sum(unwelcome)


def _written(kind: _Kind, factor: sympy.Expr) -> sympy.Expr:
    roots = []
    for root in sorted(kind.roots, key=sympy.default_sort_key):
        quotient, square = quotients(factor, root)
        power = -S.Half
        while not square.top.is_constant() and (quotient.top % square.top).is_zero():
            quotient, power = quotient * square**-1, power + 1
        while not square.top.is_constant() and (quotient.bottom % square.top).is_zero():
            quotient, power = quotient * square, power - 1
        factor = quotient.as_expr()
        roots.append(root**power)
    exponent = kind.exponent if kind.exponent.has(Ratio) else compact(kind.exponent)
    return sympy.Mul(compact(factor), sympy.exp(exponent), kind.functions, *roots)


def _common_factor_out(terms: list[sympy.Expr]) -> sympy.Expr:
    total = sympy.Add(*terms)
    if not total.is_Add or total.is_number:
        return total
    # Stand-ins keep sympy from reshaping the insides of functions and roots.
    kept = {part for term in total.args for part in sympy.Mul.make_args(term) if part.is_Add or not _is_plain(part)}
    is_few = len(total.args) <= 3  # One denominator under many terms reads worse than one each.
    shared = with_stand_ins(total, kept, partial(sympy.gcd_terms, clear=is_few, fraction=is_few))
    return min(evaluated(shared), total, key=printed_size)
