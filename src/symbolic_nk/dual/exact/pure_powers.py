"""Closed forms for sums of powers of |x| on each side of 0, whatever their exponents are."""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.constants.gamma import digamma, written_gamma
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.germs import Powers
from symbolic_nk.algebra.series.logarithms import by_factors
from symbolic_nk.algebra.spans import Spans
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.symbols import t, x

_distance = sympy.Dummy("r", positive=True)


class hyper(sympy.hyper):
    """Gauss's function ₂F₁. Unlike sympy's, it knows its values at 0 and 1, and ``lambdify`` takes it for NumPy."""

    @classmethod
    def eval(cls, above: sympy.Tuple, below: sympy.Tuple, z: sympy.Expr) -> sympy.Expr | None:
        (a, b), (c,) = above, below
        if z == 0:
            return S.One
        if ends := [-top for top in above if top.is_Integer and top <= 0]:
            terms = [S.One]
            for k in range(min(ends)):
                terms.append(terms[-1] * (a + k) * (b + k) / (c + k) / (k + 1) * z)
            return sympy.Add(*terms)
        if z == 1 and not (c - a - b).is_nonpositive:
            return written_gamma(c) * written_gamma(c - a - b) / (written_gamma(c - a) * written_gamma(c - b))
        return None

    @property
    def is_number(self) -> bool:
        """Whether it can be evaluated. Sympy's own test stops at the tuples."""
        return all(part.is_number for part in (*self.args[0], *self.args[1], self.args[2]))

    def fdiff(self, argindex: int = 3) -> sympy.Expr:
        (a, b), (c,), z = self.args
        return a * b / c * hyper((a + 1, b + 1), (c + 1,), z) if argindex == 3 else super().fdiff(argindex)

    def _eval_ball(self) -> arb:
        (a, b), (c,), z = self.args
        whole = {"ab": a - b, "ac": a - c, "bc": b - c, "abc": a + b - c}  # A ball cannot show that these are whole.
        return to_ball(z).hypgeom_2f1(*map(to_ball, (a, b, c)), **{k: bool(v.is_Integer) for k, v in whole.items()})

    def _numpycode(self, printer: Any) -> str:
        (a, b), (c,), z = self.args
        return f"{printer._module_format('scipy.special.hyp2f1')}({', '.join(map(printer._print, (a, b, c, z)))})"

    _pythoncode = _numpycode


@lru_cache(maxsize=1024)
def powers_in(formula: sympy.Expr, side: int) -> Powers | None:
    """Return the coefficients of the powers of |x| that a formula is the sum of on one side of 0, or else None."""
    expr = sympy.expand_power_base(formula.xreplace({x: side * _distance}))
    terms = []
    for factor, coefficient in by_factors(expr, lambda node: node.has(_distance)).items():
        powers = [part.as_base_exp() for part in sympy.Mul.make_args(factor) if part != 1]
        if any(base != _distance or exponent.has(_distance) for base, exponent in powers):
            return None
        terms.append((sympy.Add(*(exponent for _, exponent in powers)), coefficient))
    return collected(terms)


def split_off_powers(spans: Spans) -> tuple[tuple[Powers, Powers], Spans]:
    """Return the terms on the right and the left of 0 whose power is not whole, and the rest of the function."""
    if len(spans) != 2 or spans[0].high != 0:
        return ({}, {}), spans
    found, rests = [], []
    for span, side in zip(spans, (-1, 1), strict=True):
        summands = sympy.Add.make_args(span.expr) if powers_in(span.expr, side) is None else [span.expr]
        pure = [term for term in summands if powers_in(term, side) is not None]
        terms = powers_in(sympy.Add(*pure), side) or {}
        found.append({e: c for e, c in terms.items() if not (e.is_Integer and e >= 0)})
        whole = (c * (side * x) ** e for e, c in terms.items() if e not in found[-1])
        rests.append(span._replace(expr=sympy.Add(*whole, *(term for term in summands if term not in pure))))
    return (found[1], found[0]), tuple(rests) if any(found) else spans


def is_smooth_at_minus_one(spans: Spans) -> bool:
    """Try to show that of a dual. For powers a and c on one side only, it has the exponents (a + c + 1)/2 + n there."""
    if len(spans) != 2 or spans[0].high != 0 or 0 not in (spans[0].expr, spans[1].expr):
        return False
    powers = powers_in(spans[0].expr, -1) if spans[1].expr == 0 else powers_in(spans[1].expr, 1)
    return powers is not None and all((a + c).is_odd for a, c in combinations_with_replacement(powers, 2))


def half_line_mean(exponent: sympy.Expr, variance: sympy.Expr) -> sympy.Expr:
    """Return E[x^exponent·1(x > 0)], or its finite part."""
    z, scale = (exponent + 1) / 2, (2 * variance) ** (exponent / 2) / (2 * sympy.sqrt(S.Pi))
    if z.is_Integer and z <= 0:
        return scale * (-1) ** z / sympy.factorial(-z) * (digamma(1 - z) + sympy.log(2 * variance))
    return scale * written_gamma(z)


def power_moment(sides: tuple[Powers, Powers], n: sympy.Expr, variance: sympy.Expr) -> sympy.Expr:
    """Return E[f(√q·Z)·He_n(Z)] for the function f with these terms on the right and on the left."""
    right, left = sides
    weights = collected([*right.items(), *((e, (-1) ** n * c) for e, c in left.items())])
    return sympy.Add(*(
        c * variance ** (e / 2) * 2 ** ((n - e) / 2 - 1) * written_gamma(e + 1) / written_gamma((e - n) / 2 + 1)
        for e, c in weights.items()
    ))  # fmt: skip


def power_dual(spans: Spans, variance: sympy.Expr) -> sympy.Expr | None:
    """Return the dual of a function that is a sum of powers on each side of 0, or None for any other."""
    if len(spans) != 2 or spans[0].high != 0:
        return None
    if (left := powers_in(spans[0].expr, -1)) is None or (right := powers_in(spans[1].expr, 1)) is None:
        return None
    terms = []
    for parity in (0, 1):  # The even part has the terms |x|^a, and the odd part sgn(x)·|x|^a.
        part = collected([*right.items(), *((e, (-1) ** parity * c) for e, c in left.items())])
        for (a, first), (b, second) in combinations_with_replacement(part.items(), 2):
            means = (half_line_mean(e + parity, variance) / sympy.sqrt(variance) ** parity for e in (a, b))
            series = hyper(((parity - a) / 2, (parity - b) / 2), (parity + S.Half,), t**2)
            terms.append((1 if a == b else 2) * first * second * sympy.Mul(*means) * t**parity * series)
    return sympy.Add(*terms)
