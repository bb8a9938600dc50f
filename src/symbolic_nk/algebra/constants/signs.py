"""The one test of an exact real number's sign, with three answers: a sign, zero, or "cannot tell".

A ball that excludes 0 proves a sign. That a number is 0 no ball can show: the normal form must prove it.
With parameters, "zero" means zero for all their values, so one sample that is not 0 disproves it.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cmp_to_key, lru_cache
from itertools import permutations, product

import sympy
from sympy import S

from symbolic_nk.algebra.constants.named import (
    Abbreviation,
    NamedNumber,
    cancels,
    has_parameters,
    is_short,
    nodes,
    sign_by_balls,
)
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.constants.rewriting import factored, unsaturated
from symbolic_nk.algebra.constants.root import Root
from symbolic_nk.errors import Error, PrecisionError, Undecided
from symbolic_nk.numerics.balls import to_ball, to_fraction
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, parameters_of, x

Facts = tuple[sympy.Expr, ...]  # expressions in the parameters that are known to be positive
Values = dict[sympy.Symbol, sympy.Expr]

_FAR_SCALES = (sympy.Rational(1, 100), S(100))  # for a formula that is real or nonzero only far from 1
_EXPONENTIAL, _FAR_ARGUMENT = (sympy.exp, sympy.tanh, sympy.erf, sympy.erfc), 2**20
_GUESSING_BITS, _MOST_DENOMINATOR = 128, 2**48


class UnknownSign(Undecided):
    """The answer depends on the sign of an expression in the parameters."""

    def __init__(self, expr: sympy.Expr) -> None:
        super().__init__(expr)
        self.expr = expr

    def __str__(self) -> str:
        name, *others = parameters_of(self.expr)
        advice = (
            "Give the parameters values, or write the formula with a positive symbol for that quantity."
            if others
            else f"Give {name} a value, or an assumption: Activation(formula, {name}=Symbol('{name}', positive=True))."
        )
        return f"The answer depends on the sign of {brief(self.expr)}. {advice}"


def as_real(expr: sympy.Expr) -> sympy.Expr:
    """Return `expr` with its parameters declared real, for asking sympy about it."""
    loose = (symbol for symbol in expr.free_symbols if not symbol.is_real)
    return expr.xreplace({symbol: sympy.Symbol(symbol.name, real=True) for symbol in loose})


@lru_cache(maxsize=4096)
def sign_of(constant: sympy.Expr, facts: Facts = ()) -> int | None:
    """Return 1, −1 or 0 if that is proved to be the sign, and None if it is not known or depends on a parameter.

    A parameter that is declared not negative counts as positive.
    """
    if constant.is_Rational:
        return (constant.p > 0) - (constant.p < 0)
    if constant.free_symbols and (evident := _evident_sign(constant)):
        return evident
    somewhere = _sign_somewhere(constant)
    return _sign_in_parameters(constant, somewhere, facts) if somewhere and constant.free_symbols else somewhere


def is_zero(constant: sympy.Expr) -> bool:
    """Tell whether an expression without x is zero, or raise `Undecided`. It may be complex."""
    if constant.is_Rational:
        return not constant
    if constant.free_symbols and _evident_sign(constant):
        return False
    size = sympy.Abs(constant, evaluate=False) if sympy.I in nodes(constant) else constant
    if (somewhere := _sign_somewhere(size)) is None:
        raise Undecided(f"Cannot tell whether {brief(constant)} is zero. Write the formula in a simpler form.")
    return somewhere == 0


def require_nonzero(coefficient: sympy.Expr) -> None:
    """Refuse a coefficient that some values of its parameters may make 0, where a law of decay rests on it."""
    if has_parameters(coefficient) and not factored(coefficient).is_nonzero:
        raise Undecided(
            f"The decay depends on whether {brief(coefficient)} is zero. "
            "Give the parameters values with .subs, or use positive sympy symbols."
        )


def sign(constant: sympy.Expr, facts: Facts = ()) -> int:
    """Return `sign_of`, or raise `Undecided` with the reason why it is not known."""
    if (known := sign_of(constant, facts)) is not None:
        return known
    if is_zero(constant) or not constant.free_symbols:
        raise Undecided(f"{brief(constant)} is not known to be real. Write the formula in a simpler form.")
    primitive = constant.as_content_primitive()[1]
    raise UnknownSign(-primitive if primitive.could_extract_minus_sign() else primitive)


@lru_cache(maxsize=4096)
def _evident_sign(expr: sympy.Expr) -> int:
    """Return the sign that the signs of the parts imply for all values of the parameters, or else 0."""
    if isinstance(expr, NamedNumber) and expr.is_positive:
        return 1
    if expr.is_Symbol:
        return bool(expr.is_nonnegative) - bool(expr.is_nonpositive)
    if expr.is_Mul:
        return math.prod(map(_evident_sign, expr.args))
    if expr.is_Pow and expr.exp.is_Integer:
        return _evident_sign(expr.base) ** (int(expr.exp) % 2 or 2)
    if expr.is_Pow or expr.func is sympy.exp:
        base, exponent = expr.as_base_exp()
        return int(_evident_sign(base) == 1 and sympy.I not in nodes(exponent))
    if not expr.free_symbols:
        return sign_of(expr) or 0
    if expr.is_Add and (first := _evident_sign(expr.args[0])):
        return first if all(_evident_sign(term) == first for term in expr.args) else 0
    return 0


@lru_cache(maxsize=4096)
def _sign_somewhere(constant: sympy.Expr) -> int | None:
    """Return the sign for some values of the parameters at which it is not 0; 0 if there is proved to be none."""
    # A number that a short ball cannot tell from 0 is likely to be 0, so a proof is tried before more bits.
    if found := _sign_at_samples(constant, S.One, is_quick=True):
        return found
    if proved_zero(constant):
        return 0
    if not constant.free_symbols and (found := _sign_of_tails(constant)):
        return found
    if found := _side_of_root(constant):
        return found
    for scale in _FAR_SCALES if constant.free_symbols else ():
        if found := _sign_at_samples(constant, scale, is_quick=True):
            return found
    return _sign_at_samples(constant, S.One, is_quick=False)


def _sign_of_tails(number: sympy.Expr) -> int | None:
    """Return the sign of a number in which functions are near their limits, as in 1 − tanh(exp(88))."""
    # A ball of exp(u) says nothing until it has more bits than u has before the point.
    arguments = (node.args[0] for node in nodes(number) if isinstance(node, _EXPONENTIAL))
    is_far = any(abs(to_ball(u)) > _FAR_ARGUMENT for u in arguments if not u.has(NamedNumber, sympy.I))
    return sign_by_balls(unsaturated(number)[-1], is_quick=not is_far)


def _side_of_root(constant: sympy.Expr) -> int | None:
    """Return the sign of ±root + c by that of the root's function at ∓c, however near the two are."""
    shift, term = constant.as_independent(Root, as_Add=True)
    factor, root = term.as_coeff_Mul()
    if not (isinstance(root, Root) and shift.is_number):
        return None
    if not sign_of((point := -shift / factor) - root.low) == sign_of(root.high - point) == 1:
        return None
    return math.prod(
        sign_of(part) or 0 for part in (factor, *(root.function.xreplace({x: p}) for p in (point, root.low)))
    )


def _sign_at_samples(constant: sympy.Expr, scale: sympy.Expr, is_quick: bool) -> int | None:
    is_chain = any(isinstance(node, Abbreviation) for node in nodes(constant))
    for values in sample_values(constant, with_x=True):
        for symbol, value in values.items():
            if not symbol.is_integer:
                # A bare fraction would be multiplied out along a chain, and double its digits at each link.
                values[symbol] = Abbreviation(value * scale, symbol.name, value.p > 0) if is_chain else value * scale
        with suppress(Error if values else PrecisionError):  # A Gaussian mean need not exist at a sample.
            if found := sign_by_balls(constant.xreplace(values), is_quick):
                return found
    return None


def _sign_in_parameters(constant: sympy.Expr, somewhere: int, facts: Facts) -> int | None:
    """Return the sign that a fact gives `constant`, or its sign `somewhere` if it never has the opposite one."""
    if not is_short(constant):
        return None
    for fact, direction in product(facts, (1, -1)):
        # A positive multiple of a fact, plus something that is not negative, is positive.
        symbol = parameters_of(fact)[0]
        ratio = sympy.cancel(direction * constant.diff(symbol) / fact.diff(symbol))
        if as_real(ratio).is_positive and as_real(sympy.expand(direction * constant - ratio * fact)).is_nonnegative:
            return direction
    form = as_real(somewhere * constant)
    return somewhere if form.is_nonnegative or factored(form).is_nonnegative else None


def sample_values(*exprs: sympy.Expr, with_x: bool = False) -> Iterator[Values]:
    """Yield a few unremarkable values for the parameters, of both signs where their assumptions allow."""
    parameters = parameters_of(*exprs) + ((x,) if with_x and any(x in expr.free_symbols for expr in exprs) else ())
    for trial in range(4 if parameters else 1):  # The fractions are arbitrary, so that no formula singles them out.
        values = {}
        for index, symbol in enumerate(parameters):
            size = sympy.Rational(37 + 11 * index * (index + 2), 53) * (1, 1, 7, 7)[trial]
            if symbol.is_integer:
                size = 2 * (size.p + trial) + (not symbol.is_even)
            flipped = (False, True, index % 2 == 1, index % 2 == 0)[trial]
            values[symbol] = -size if symbol.is_nonpositive or (flipped and not symbol.is_nonnegative) else size
        yield values


def proved_zero(expr: sympy.Expr) -> bool:
    """Tell whether the normal form shows that `expr` is zero wherever it is real."""
    # The normal form keeps a root in a denominator, so it would not see that exp(1/(√2 − 1)) is exp(√2 + 1).
    expr = expr.xreplace({node: sympy.radsimp(node) for node in nodes(expr) if _divides_by_a_root(node)})
    return (x not in expr.free_symbols and _vanishes_by_roots(expr)) or cancels(expr)


def _divides_by_a_root(node: sympy.Basic) -> bool:
    """Tell whether `node` is a negative whole power of p + q·√r, with rational p, q and r."""
    if not (node.is_Pow and node.exp.is_Integer and node.exp < 0):
        return False
    root = node.base.as_coeff_Add()[1].as_coeff_Mul()[1]
    return root.is_Pow and root.base.is_Rational and root.exp is S.Half


def _vanishes_by_roots(constant: sympy.Expr) -> bool:
    """Use the equations that define the named roots in `constant`."""
    roots = sorted((node for node in nodes(constant) if isinstance(node, Root)), key=sympy.default_sort_key)
    # A short sum inside that is a fraction, 0 included, is far easier to prove so than the whole.
    sums = [node for node in nodes(constant) if node.is_Add and node.is_number and node != constant] if roots else []
    for node in sorted((node for node in sums if node.has(*roots)), key=sympy.count_ops):
        if not sign_by_balls(node - (guess := _nearest_fraction(node)), is_quick=True) and proved_zero(node - guess):
            return proved_zero(constant.xreplace({node: guess}))
    for root in roots:
        for expr, equation in _restatements(constant.xreplace({root: x}), root):
            with suppress(Undecided):
                if Forms().vanishes_with(expr, equation):
                    return True
    # A zero of another root's function, within that root's interval, is that root.
    for root, twin in permutations(roots, 2):
        is_inside = sign_of(root - twin.low) == sign_of(twin.high - root) == 1
        if is_inside and proved_zero(twin.function.xreplace({x: root})):
            return proved_zero(constant.xreplace({twin: root}))
    return False


@precision(_GUESSING_BITS)
def _nearest_fraction(constant: sympy.Expr) -> sympy.Rational:
    return S(to_fraction(ball).limit_denominator(_MOST_DENOMINATOR) if (ball := to_ball(constant)).is_finite() else 0)


def _restatements(expr: sympy.Expr, root: Root) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """Yield forms of the claim that `expr` is zero where the root's function is, the cheapest to prove first."""
    parts = sympy.Tuple(expr, root.function).atoms(sympy.Function, sympy.Pow)
    values = [part for part in sympy.ordered(parts) if part.has(x) and not (part.is_Pow and part.exp.is_Integer)]
    opaque = {value: sympy.Function("value")(number) for number, value in enumerate(values)}
    yield expr.xreplace(opaque), root.function.xreplace(opaque)
    yield expr, root.function
    for value in (value for value in values if value.is_Function and root.function.is_polynomial(x)):
        if not (ratio := reduced(value.args[0].diff(x) / root.function.diff(x))).has(x):  # as in tanh(2·function + 1)
            yield expr.xreplace({value: value.func(sympy.expand(value.args[0] - ratio * root.function))}), root.function
    # The equation may be solved for a function value. That reaches inside roots and exponentials too.
    unknown = sympy.Dummy(real=True)
    for value in (value for value in values if root.function.has(value)):
        equation = sympy.numer(sympy.together(root.function.xreplace({value: unknown})))
        slope = equation.diff(unknown)
        if not slope.has(unknown) and sign_by_balls(slope.xreplace({x: root}), is_quick=True):
            solved = -equation.xreplace({unknown: S.Zero}) / slope
            yield (without := expr.xreplace({value: solved})), root.function
            if value.func is sympy.log:
                yield without, value.args[0] - sympy.exp(solved)


def with_known_signs(expr: sympy.Expr, facts: Facts) -> sympy.Expr:
    """Replace |a| and sign(a) where the facts settle them."""
    for node in sympy.ordered(expr.atoms(sympy.Abs, sympy.sign)) if facts else ():
        if (known := sign_of(node.args[0], facts)) is not None:
            expr = expr.xreplace({node: known * (node.args[0] if node.func is sympy.Abs else S.One)})
    return expr


def compare(a: sympy.Expr, b: sympy.Expr, facts: Facts = ()) -> int:
    """Return the sign of a − b, for points of the line or its two ends."""
    if a == b:
        return 0
    if a is S.Infinity or b is S.NegativeInfinity:
        return 1
    if b is S.Infinity or a is S.NegativeInfinity:
        return -1
    return sign(a - b, facts)


def in_order(points: Iterable[sympy.Expr], facts: Facts = ()) -> list[sympy.Expr]:
    """Return the distinct `points`, ascending."""
    ordered = sorted(dict.fromkeys(points), key=cmp_to_key(lambda a, b: compare(a, b, facts)))
    return [point for i, point in enumerate(ordered) if i == 0 or compare(ordered[i - 1], point, facts)]
