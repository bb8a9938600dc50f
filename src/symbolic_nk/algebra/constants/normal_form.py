"""A normal form that proves identities: polynomials, with rational powers, in exponentials and other atoms.

Generators are treated as independent, apart from the relations recorded here. So a form that is zero
proves an identity, and one that is not proves nothing.
"""

import math
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple

import sympy
from flint import fmpq
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.monomials import ONE, Monomial, Multiplier, Sparse, content, lone, plus, scaled
from symbolic_nk.elementary import ELEMENTARY, WAVES
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.reading.building import exponential
from symbolic_nk.symbols import x

# For these f, exp(f(u)) or exp(i·f(u)) is algebraic in u.
_ARCS = (sympy.asin, sympy.atan, sympy.asinh, sympy.atanh)
_LARGEST_TRIAL_FACTOR = 1000
_FINEST_ANGLE = 240  # as a denominator of π


class _Generator(NamedTuple):
    """An atom. If it has an `expansion`, its power `order` is that sum: so sums get roots and inverses."""

    expr: sympy.Expr
    positive: bool
    real: bool = True
    expansion: Sparse | None = None
    logarithm: Sparse | None = None
    order: int = 1


class Forms(Multiplier):
    """The generators met so far, and the forms of expressions in them.

    With `keep_constants`, a function value without x is an atom, and so comes back as it was written.
    Every method raises `Undecided` if the forms grow too large.
    """

    def __init__(self, keep_constants: bool = False) -> None:
        self._keep_constants = keep_constants
        self._generators: list[_Generator] = []
        self._index: dict[object, int] = {}
        self._arguments: dict[object, list[tuple[Sparse, int]]] = {}
        self._exponentials: dict[Monomial, Sparse] = {}  # of the logarithms
        self._forms: dict[sympy.Expr, Sparse] = {}
        self._modulus: Sparse | None = None  # a form that is taken to be zero
        self._representatives: list[Sparse] = [{}, ONE]

    def of(self, expr: sympy.Expr) -> Sparse:
        """Return the form of `expr`."""
        if expr not in self._forms:
            self._forms[expr] = self._convert(expr)
        return self._forms[expr]

    def numerator(self, expr: sympy.Expr) -> Sparse:
        """Return a form that is empty only if `expr` is zero."""
        return self._cleared(self.of(expr))[0]

    def as_fraction(self, expr: sympy.Expr) -> sympy.Expr:
        """Return `expr` over a common denominator, which removes the cancellation in 1 − tanh(x)."""
        top, bottom = self._cleared(self.of(expr))
        return self._as_expr(top) / self._as_expr({bottom: fmpq(1)})

    def vanishes_with(self, expr: sympy.Expr, factor: sympy.Expr) -> bool:
        """Tell whether the form shows that `expr` is zero wherever `factor` is, for x ≠ 0."""
        self._modulus = self.numerator(factor)
        self._forms.clear()
        # Any form can be divided by a lone generator, so that proves nothing if the generator is what vanishes.
        shared = (self._generators[index] for index, power in content(self._modulus) if power > 0)
        if not all(g.positive or g.logarithm or g.expr.is_Atom for g in shared):
            return False
        return self.quotient(self.numerator(expr), self._modulus) is not None

    def coefficients(self, expr: sympy.Expr) -> dict[int, sympy.Expr] | None:
        """Return the nonzero coefficients of `expr` by power of x, if its form shows a polynomial."""
        top, bottom = self._cleared(self.of(expr))
        fixed = tuple((index, -power) for index, power in bottom if not self._varies(index))
        divisor, rest = self._cleared({tuple(pair for pair in bottom if self._varies(pair[0])): fmpq(1)})
        whole = self.quotient(self.times(top, self._cleared({rest: fmpq(1)})[0]), divisor)
        if whole is None:
            return None
        by_power: dict[int, Sparse] = {}
        for monomial, factor in whole.items():
            powers = dict(monomial)
            power = powers.pop(self._index.get(x, -1), 0)
            if power < 0 or power != int(power) or any(map(self._varies, powers)):
                return None
            by_power.setdefault(int(power), {})[tuple(powers.items())] = factor
        scale = self._as_expr({fixed: fmpq(1)})
        found = {power: self._as_expr(form) * scale for power, form in by_power.items()}
        return {power: c.as_real_imag()[0] if c.has(sympy.I) else c for power, c in found.items()}

    def _varies(self, index: int) -> bool:
        return self._generators[index].expr.has_free(x)

    def _as_expr(self, form: Sparse) -> sympy.Expr:
        return sympy.Add(*(
            sympy.Mul(sympy.Rational(int(c.p), int(c.q)), *(self._generators[i].expr ** S(n) for i, n in monomial))
            for monomial, c in form.items()
        ))  # fmt: skip

    def _convert(self, expr: sympy.Expr) -> Sparse:
        if expr.is_Rational:
            return scaled(ONE, fmpq(expr.p, expr.q))
        if expr.is_Add:
            return plus(*map(self.of, expr.args))
        if expr.is_Mul:
            return reduce(self.times, map(self.of, expr.args))
        if expr.is_Pow and expr.exp.is_Rational:
            base = self.of(expr.base) if expr.exp.is_Integer else self._argument(expr.base)
            return self._power(base, Fraction(expr.exp.p, expr.exp.q))
        if expr.is_Pow:
            return self._exp(self.times(self.of(expr.exp), self._log(self.of(expr.base))))
        if expr is S.Exp1:
            return self._exp(ONE)
        if expr is sympy.I:
            return self._atom(expr, _Generator(expr, False, False, scaled(ONE, -1), order=2))
        is_kept = self._keep_constants and not expr.has_free(x) and expr.func is not sympy.Abs
        if isinstance(expr, sympy.Function) and len(expr.args) == 1 and not is_kept:
            return self._function(expr.func, expr.args[0])
        return self._atom(expr, _Generator(expr, bool(expr.is_Atom and expr.is_positive)))

    def _argument(self, expr: sympy.Expr) -> Sparse:
        """Return the form of a function's argument: the same for all that are equal where the modulus is zero."""
        form = self.of(expr)
        for known in self._representatives if self._modulus else ():
            for signed in (known, scaled(known, -1)):
                if self.quotient(self._cleared(plus(form, scaled(signed, -1)))[0], self._modulus or ONE) is not None:
                    return signed
        self._representatives.append(form)
        return form

    def _function(self, function: type, argument: sympy.Expr) -> Sparse:
        form = self._argument(argument)
        known = ELEMENTARY.get(function)
        parity = known.parity if known else {sympy.Abs: 1, sympy.sign: -1}.get(function, 0)
        if (parity < 0 or function is sympy.Abs) and not self._cleared(form)[0]:
            return {}
        if function is sympy.exp:
            return self._exp(form)
        if function is sympy.log:
            return self._log(form)
        if function in (sympy.sinh, sympy.cosh):
            sign = 1 if function is sympy.cosh else -1
            return scaled(plus(self._exp(form), scaled(self._exp(scaled(form, -1)), sign)), fmpq(1, 2))
        if function is sympy.tanh:
            return plus(ONE, scaled(self._power(plus(self._exp(scaled(form, 2)), ONE), Fraction(-1)), -2))
        if function in WAVES:
            return self._wave(function, argument)
        if function is sympy.erfc:
            return plus(ONE, scaled(self._function(sympy.erf, argument), -1))
        if function is sympy.sign:
            return self.times(self._function(sympy.Abs, argument), self._power(form, Fraction(-1)))
        angle = _guessed_angle(function, argument) if function in (sympy.asin, sympy.atan) else None
        if angle and known and known.inverse and not self.numerator(known.inverse(angle) - argument):
            return self.of(angle)
        # The other odd functions stay atoms, since their definitions would hide that symmetry.
        is_logarithm = function in (sympy.asinh, sympy.atanh) and _is_number(self._cleared(form, True)[0])
        if known and known.definition and (function is sympy.tan or is_logarithm or not parity):
            return self.of(known.definition(argument))
        if function is sympy.gamma and 1 < (shift := argument.as_coeff_Add(rational=True)[0]) < limits.EXPONENT:
            steps = [argument - k for k in range(1, math.ceil(shift))]
            return self.of(sympy.Mul(*steps, function(steps[-1])))
        for sign in (1, -1) if parity else (1,):
            if (index := self._find(function, scaled(form, sign))) is not None:
                return scaled(lone(index), 1 if sign > 0 else parity)
        generator = _Generator(function(argument), False)
        if function is sympy.Abs and not argument.has(sympy.I):
            generator = generator._replace(expansion=self.times(form, form), order=2)
        return lone(self._register(function, form, generator))

    def _wave(self, function: type, argument: sympy.Expr) -> Sparse:
        phase = S.Pi * argument.coeff(S.Pi) if argument.is_Add and argument.coeff(S.Pi).is_Rational else S.Zero
        if phase:
            rest = argument - phase
            return self.of(function(phase) * sympy.cos(rest) + function(phase + S.Pi / 2) * sympy.sin(rest))
        unit = self.of(sympy.I)
        forward, backward = (self._exp(self.times(scaled(unit, sign), self._argument(argument))) for sign in (1, -1))
        if function is sympy.cos:
            return scaled(plus(forward, backward), fmpq(1, 2))
        return self.times(plus(backward, scaled(forward, -1)), scaled(unit, fmpq(1, 2)))

    def _exp(self, form: Sparse) -> Sparse:
        terms = self._cleared(self._cancelled(form), keep_inverses=True)[0].items()
        return reduce(self.times, (self._exp_of_term(m, Fraction(int(c.p), int(c.q))) for m, c in terms), ONE)

    def _cancelled(self, form: Sparse) -> Sparse:
        """Return a constant quotient as a multiple of 1 or of a logarithm, if it is one in disguise."""
        if any(self._varies(index) for monomial in form for index, _ in monomial):
            return form
        top, bottom = self._cleared(form)
        for unit in [(), *self._exponentials] if top and bottom else ():
            whole = self._cleared(self.times({unit: fmpq(1)}, {bottom: fmpq(1)}))[0]
            if whole.keys() == top.keys() and scaled(whole, ratio := top[min(top)] / whole[min(top)]) == top:
                return {unit: ratio}
        return form

    def _exp_of_term(self, monomial: Monomial, power: Fraction) -> Sparse:
        if monomial in self._exponentials:
            return self._power(self._exponentials[monomial], power)
        exponent = self._as_expr({monomial: fmpq(1)})
        if exponent == sympy.I * S.Pi:
            return lone(self._index[sympy.I], 2 * power)
        real = all(self._generators[index].real for index, _ in monomial)
        generator = _Generator(exponential(exponent), real, real, logarithm={monomial: fmpq(1)})
        if not (exponent.has(*_ARCS) and (cosh := sympy.cosh(exponent)).func not in (sympy.cos, sympy.cosh)):
            return self._atom(("exp", monomial), generator, power)
        # sympy has written the cosh with roots. Whole powers are multiplied out, and only a fraction stays an atom.
        even, odd, (whole, fraction) = self.of(cosh), self.of(sympy.sinh(exponent)), divmod(power, 1)
        atom = self._atom(("exp", monomial), generator._replace(expansion=plus(even, odd)), fraction)
        return self.times(atom, self.raised(plus(even, scaled(odd, 1 if whole > 0 else -1)), abs(whole)))

    def _log(self, form: Sparse) -> Sparse:
        top, bottom = self._cleared(form)
        if all(self._generators[index].positive for index, _ in bottom):
            form = self.divided(top, bottom)
        number, powers, rest = self._split_content(form, only_positive=True)
        terms = [scaled(self._plain_log(scaled(ONE, prime)), power) for prime, power in _factors(number)]
        for index, power in powers:
            generator = self._generators[index]
            inner = generator.expansion and not _is_number(generator.expansion) and self._log(generator.expansion)
            log = generator.logarithm or inner or self._plain_log(generator.expansion or lone(index))
            terms.append(scaled(log, fmpq(power.numerator, power.denominator)))
        return plus(*terms, {} if rest == ONE else self._plain_log(rest))

    def _plain_log(self, form: Sparse) -> Sparse:
        index = self._find(sympy.log, form)
        if index is None:
            for known, other in self._arguments.get(sympy.log, ()) if not _is_number(form) else ():
                if ratio := self._radical_ratio(form, known):
                    return plus(self._log(ratio), lone(other))
                top, bottom = self._cleared(self.times(known, form))  # as √10 + 3 and √10 − 3 have the product 1
                if ratio := self._radical_ratio(top, self._cleared({bottom: fmpq(1)})[0]):
                    return plus(self._log(ratio), scaled(lone(other), -1))
            index = self._register(sympy.log, form, _Generator(sympy.log(self._as_expr(form)), False))
            self._exponentials[((index, 1),)] = form
        return lone(index)

    def _radical_ratio(self, form: Sparse, known: Sparse) -> Sparse | None:
        """Return the quotient of two sums if it is a positive product of roots, as that of 1 + √3 and 1 + 1/√3 is."""
        first = min(form, default=())
        for monomial, factor in known.items() if len(form) == len(known) else ():
            ratio = self.divided({first: form[first] / factor}, monomial)
            used = (self._generators[index] for index, _ in min(ratio))
            is_radical = form[first] / factor > 0 and all(g.positive and g.expr.is_Integer for g in used)
            if is_radical and not self._cleared(plus(self.times(ratio, known), scaled(form, -1)))[0]:
                return ratio
        return None

    def _power(self, form: Sparse, power: Fraction) -> Sparse:
        """Return a rational power. The root or the inverse of a sum is a new generator, with that sum as expansion."""
        whole = power.denominator == 1
        if not form or (whole and power >= 0):
            return self.raised(form, math.ceil(power)) if power >= 0 else self.of(S.ComplexInfinity)
        if not whole:  # Equal radicands must have equal contents, so √2·√6 becomes 2·√3 first.
            form = self._cleared(form, keep_inverses=True)[0] or form
        number, powers, rest = self._split_content(form, only_positive=not whole)
        constant = self._as_expr(rest) if whole and not any(self._varies(i) for m in rest for i, _ in m) else None
        if constant is not None and constant.is_negative:
            number, rest, constant = -number, scaled(rest, -1), -constant
        result: Sparse = {tuple((index, n * power) for index, n in powers): fmpq(1)}
        if whole:
            result = self.times(result, self.raised({(): 1 / number}, -int(power)))
        for prime, count in () if whole else _factors(number):
            root = _Generator(S(prime), True, expansion=scaled(ONE, prime))
            result = self.times(result, self._atom(prime, root, count * power))
        if rest == ONE:
            return result
        index = self._find(whole, rest)
        if index is None:
            used = [self._generators[index] for monomial in rest for index, _ in monomial]
            positive = not whole or (all(c > 0 for c in rest.values()) and all(g.positive for g in used))
            positive = positive or bool(constant is not None and constant.is_positive)
            generator = _Generator(self._as_expr(rest), positive, all(g.real for g in used), rest)
            index = self._register(whole, rest, generator)
        return self.times(result, lone(index, power))

    def _split_content(self, form: Sparse, only_positive: bool) -> tuple[fmpq, Monomial, Sparse]:
        """Write `form` as number · monomial · rest, so that its multiples share the rest."""
        powers = tuple(pair for pair in content(form) if not only_positive or self._generators[pair[0]].positive)
        rest = self.divided(form, powers)
        number = rest[min(rest)] if rest else fmpq(1)
        number = abs(number) if only_positive else number
        return number, powers, scaled(rest, 1 / number)

    def _atom(self, key: object, generator: _Generator, power: Fraction | int = 1) -> Sparse:
        if key not in self._index:
            self._index[key] = len(self._generators)
            self._generators.append(generator)
        return lone(self._index[key], power)

    def _find(self, kind: object, argument: Sparse) -> int | None:
        """Return the generator that is the function `kind` of an equal argument, however that was written."""
        for known, index in self._arguments.get(kind, ()):
            self._count(len(known) + len(argument))
            if known == argument or not self._cleared(plus(known, scaled(argument, -1)))[0]:
                return index
        return None

    def _register(self, kind: object, argument: Sparse, generator: _Generator) -> int:
        self._arguments.setdefault(kind, []).append((argument, len(self._generators)))
        self._generators.append(generator)
        return len(self._generators) - 1

    def _cleared(self, form: Sparse, keep_inverses: bool = False) -> tuple[Sparse, Monomial]:
        """Write `form` over a common denominator, and expand the whole powers of sums above it."""
        denominator: list[tuple[int, Fraction | int]] = []
        # An expansion holds only earlier generators, so one pass from the last is enough.
        index = len(self._generators)
        while sums := [i for monomial in form for i, _ in monomial if i < index and self._generators[i].expansion]:
            index = max(sums)
            expansion, order = self._generators[index].expansion or ONE, self._generators[index].order
            groups: dict[int, Sparse] = {}
            for monomial, factor in form.items():
                whole = dict(monomial).get(index, 0) // order
                if whole < 0 and keep_inverses and not _is_number(expansion):
                    whole = 0
                groups.setdefault(whole, {}).update(self.times({monomial: factor}, lone(index, -whole * order)))
            if _is_number(expansion):
                form = plus(*(self.times(group, self._power(expansion, Fraction(n))) for n, group in groups.items()))
                continue
            lowest = min(0, *groups)
            form = plus(*(self.times(group, self.raised(expansion, whole - lowest)) for whole, group in groups.items()))
            denominator += [(index, -lowest * order)] if lowest else []
        return form, tuple(reversed(denominator))


def _guessed_angle(function: type, argument: sympy.Expr) -> sympy.Expr | None:
    """Return the fraction of π that an arc of roots seems to be. sympy writes tan(π/5) in roots, and cannot go back."""
    if argument.is_Rational or argument.has(sympy.Function) or not all(atom.is_Rational for atom in argument.atoms()):
        return None
    share = float(to_ball(function(argument, evaluate=False))) / math.pi
    guess = Fraction(share if abs(share) < 1 / 2 else 0).limit_denominator(_FINEST_ANGLE)
    return S(guess) * S.Pi if abs(guess - share) < 1e-9 and abs(guess) < 1 / 2 else None


def _is_number(form: Sparse) -> bool:
    return form.keys() == {()}


def _factors(number: fmpq) -> list[tuple[int, int]]:
    """Split off the small prime factors of a positive rational."""
    by_trial = partial(sympy.factorint, limit=_LARGEST_TRIAL_FACTOR, use_rho=False, use_pm1=False, use_ecm=False)
    sides = ((int(number.p), 1), (int(number.q), -1))
    return [(int(factor), sign * int(count)) for part, sign in sides for factor, count in by_trial(part).items()]
