"""The complex roots of a polynomial: first as balls, and then, for those that matter, as exact numbers."""

import math
from functools import lru_cache

import sympy
from flint import acb, acb_poly, arb, fmpq, fmpq_poly
from sympy import S

from symbolic_nk.algebra.constants.rewriting import with_stand_ins
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.plane.continuation import complex_ball
from symbolic_nk.algebra.plane.numbers import BITS, Complex, named_zero, parts_of
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, x

Polynomial = tuple[sympy.Expr, ...]  # the coefficients, from the constant on

_HIGHEST_DEGREE = 200


def coefficients_of(expr: sympy.Expr) -> Polynomial:
    """Return the coefficients of a polynomial in x. The last is not zero."""
    by_power: dict[int, list[sympy.Expr]] = {}
    for term in sympy.Add.make_args(expr.expand(power_exp=False, power_base=False, log=False, basic=False)):
        factor, power = term.as_coeff_exponent(x)
        by_power.setdefault(int(power), []).append(factor)
    found = [sympy.Add(*by_power.get(power, ())) for power in range(max(by_power) + 1)]
    while found and is_zero(found[-1]):
        found.pop()
    return tuple(found)


def as_formula(polynomial: Polynomial, variable: sympy.Expr = x) -> sympy.Expr:
    """Return the polynomial in `variable`."""
    return sympy.Add(*(factor * variable**power for power, factor in enumerate(polynomial)))


@lru_cache(maxsize=1024)
def roots_of(polynomial: Polynomial) -> tuple[tuple[acb, Polynomial], ...]:
    """Return each distinct root as a ball, with a factor of which it is a simple root."""
    if len(polynomial) > _HIGHEST_DEGREE:
        raise Undecided(f"The singularities are roots of a polynomial of a degree above {_HIGHEST_DEGREE}.")
    return tuple((root, factor) for factor in _factors(polynomial) for root in _simple_roots(factor))


def _factors(polynomial: Polynomial) -> list[Polynomial]:
    if len(polynomial) <= 2:
        return [polynomial] if len(polynomial) == 2 else []
    if all(c.is_Rational for c in polynomial):
        factors = fmpq_poly([fmpq(c.p, c.q) for c in polynomial]).factor()[1]
        return [tuple(sympy.Rational(int(c.p), int(c.q)) for c in fmpq_poly(f).coeffs()) for f, _ in factors]
    if is_zero(polynomial[0]):
        return [(S.Zero, S.One), *_factors(polynomial[1:])]
    if len(polynomial) == 3:
        c, b, a = polynomial
        return [(b, 2 * a)] if is_zero(b**2 - 4 * a * c) else [polynomial]
    if sum(c != 0 for c in polynomial) == 2 or any(c.has(sympy.I) for c in polynomial):
        return [polynomial]
    formula = as_formula(polynomial)
    constants = {part for part in formula.atoms(sympy.Function, sympy.Pow) if not part.has_free(x)}
    product = with_stand_ins(formula, {c for c in constants if not (c.is_Pow and c.exp.is_Integer)}, sympy.factor)
    return [coefficients_of(f.as_base_exp()[0]) for f in sympy.Mul.make_args(product) if f.has_free(x)]


def _simple_roots(polynomial: Polynomial) -> list[acb]:
    with precision(4 * BITS):
        balls = [complex_ball(c) for c in polynomial]
        if len(balls) == 2:
            return [-balls[0] / balls[1]]
        try:
            return acb_poly(balls).roots(tol=arb(2) ** -BITS, maxprec=4 * BITS)
        except ValueError:
            raise Undecided(
                f"The roots of {brief(as_formula(polynomial))} could not be told apart. Factor it."
            ) from None


def exact_root(polynomial: Polynomial, root: acb) -> Complex:
    """Return the simple root in a ball: in radicals where they are short, and else by a name."""
    return _in_radicals(polynomial, root) or _by_name(polynomial, root)


@lru_cache(maxsize=1024)
def _centred(polynomial: Polynomial) -> tuple[Complex, Polynomial]:
    """Return the mean of the roots, and the monic polynomial of their distances from it, which a shift leaves alone."""
    degree, scale = len(polynomial) - 1, parts_of(polynomial[-1]).inverse()
    monic = [*(parts_of(c).times(scale).expr for c in polynomial[:-1]), S.One]
    centre = -monic[-2] / degree
    shifted = coefficients_of(as_formula(tuple(monic), x + centre))
    return parts_of(centre), tuple(S.Zero if is_zero(c) else c for c in shifted)


def _in_radicals(polynomial: Polynomial, root: acb) -> Complex | None:
    """Solve a polynomial that shifts and powers of the unknown make linear."""
    centre, centred = _centred(polynomial)
    if len(polynomial) == 2:
        return centre
    step, distance = math.gcd(*(power for power, c in enumerate(centred) if c != 0)), root - centre.ball
    inner = _in_radicals(centred[::step], distance**step) if step > 1 else None
    return inner and centre.plus(inner.root(step, distance))


def _by_name(polynomial: Polynomial, root: acb) -> Complex:
    centre, centred = _centred(polynomial)
    return centre.plus(named_zero(as_formula(centred), root - centre.ball))
