"""Hermite coefficients as exact expressions, and their values.

Formulas in a symbolic n come by parts: E[f(√q·Z)·He_n(Z)] = q^(n/2)·E[f⁽ⁿ⁾(√q·Z)].
"""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation, activation_of
from symbolic_nk.algebra.constants.named import Rule
from symbolic_nk.algebra.constants.rational import collected, reduced
from symbolic_nk.algebra.constants.signs import sign, sign_of
from symbolic_nk.algebra.spans import Spans
from symbolic_nk.dual.exact.pure_powers import power_moment, split_off_powers
from symbolic_nk.dual.exact.rules import GENERIC, Term, gated_terms, integral, times, variance_for_rules
from symbolic_nk.dual.exact.special import GaussianMean, HermiteHe, as_factor, hermite_terms, normal_density
from symbolic_nk.dual.exact.tidy import compact, real_and_imaginary, tidy
from symbolic_nk.dual.families import NoRule
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.errors import InvalidInput, NoClosedForm, Undecided
from symbolic_nk.numerics.balls import accurate, deliver
from symbolic_nk.numerics.precision import GUARD_BITS, precision, shielded
from symbolic_nk.numerics.refinement import refine
from symbolic_nk.reading.numbers import checked_digits, exact, whole_number, whole_or_symbolic
from symbolic_nk.symbols import x

_DIRECT_DEGREE = 12  # Above it a general formula is cheaper than integrating He_n term by term.
_VARIANCE_GUARD = 64  # bits; the Gaussian's far tail amplifies an error in the variance
_LIKELY_FALL = 24  # bits, from the largest coefficient to the smallest; a first guess
_INDEX = sympy.Dummy("n", integer=True, nonnegative=True)
_COUNTER = sympy.Dummy("k", integer=True, nonnegative=True)


class FiniteSum(sympy.Sum):
    """A sum that writes itself out once its limits are numbers."""

    def __new__(cls, summand: sympy.Expr, *limits: Any, **options: Any) -> Any:
        index, low, high = limits[0]
        if sympy.S(high).is_Number:
            return sympy.Add(*(summand.xreplace({index: sympy.Integer(k)}) for k in range(low, int(high) + 1)))
        return super().__new__(cls, summand, *limits, **options)


class HermiteMean(GaussianMean):
    """E[f(x)·h_n(x/√variance)]; the parts are the variance, f and n."""

    def _replaced(self, rule: Rule) -> sympy.Expr:
        variance, function, n = parts = [part.xreplace(rule) for part in self.parts]
        # With values for its parameters, the function may have a closed form, which shows a zero.
        is_settled = function != self.parts[1] and function.free_symbols <= {x}
        return exact_coefficient(activation_of(function), int(n), variance) if is_settled else HermiteMean(*parts)

    def _enclose(self) -> arb:
        variance, function, n = self.parts
        part = activation_of(function).odd if n % 2 else activation_of(function).even
        return _enclosures(part, variance, [int(n)], ctx.prec)[0]

    def _inside(self, printer: Any, is_latex: bool) -> str:
        variance, function, n = self.parts
        argument = printer._print(x / sympy.sqrt(variance))
        hermite = rf" h_{{{n}}}\left({argument}\right)" if is_latex else f"*h_{n}({argument})"
        return as_factor(function, printer) + (hermite if n else "")


@shielded
def hermite_coefficient(phi: Any, n: Any, variance: Any = 1) -> sympy.Expr:
    r"""Return a Hermite coefficient of :math:`\varphi(\sqrt{q}\,x)`, exactly.

    .. math:: a_n = E[\varphi(\sqrt{q}\,Z)\,\mathrm{He}_n(Z)] / \sqrt{n!}

    Parameters
    ----------
    phi : Activation, str or sympy.Expr
        The activation; it may have free parameters.
    n : int or sympy.Expr
        The degree. A symbol gives a general formula, which holds for every whole number from 0 on.
    variance : number or sympy.Expr, default 1
        The variance :math:`q`.

    Returns
    -------
    sympy.Expr
        A closed form for pieces that are sums of polynomial × exponential, Gaussian, sine, cosine or erf,
        and for powers of abs(x). Otherwise it holds a `GaussianMean`, which ``sympy.N`` evaluates.

    Raises
    ------
    NoClosedForm
        If `n` is a symbol and no general formula is known.

    Examples
    --------
    >>> hermite_coefficient("relu", 2)
    1/(2*sqrt(pi))
    >>> hermite_coefficient("exp(x)", sympy.Symbol("n"))
    exp(1/2)/sqrt(factorial(n))
    """
    phi, variance = Activation(phi), exact(variance, "variance")
    if (sign(variance) if variance.is_number else sign_of(variance)) in (0, -1):
        raise InvalidInput(f"The variance must be positive, not {variance}.")
    if variance.has(x):
        raise InvalidInput("The variance cannot depend on x, the activation's argument; use another symbol.")
    _require_integrable(phi)
    n = whole_or_symbolic(exact(n, "n") if isinstance(n, str) else n, "n", 0, limits.EXACT_DEGREE)
    if n.is_Integer:
        return exact_coefficient(phi, int(n), variance)
    try:
        return _general_coefficient(phi, variance_for_rules(variance)).xreplace({GENERIC: variance, _INDEX: n})
    except NoRule as reason:
        raise NoClosedForm(
            f"No formula for a symbolic n is known: {reason}. Give n a value, or use hermite_coefficients."
        ) from None


@shielded
def hermite_coefficients(phi: Any, count: int, variance: Any = 1, digits: int | None = None) -> Any:
    r"""Return the first Hermite coefficients of :math:`\varphi(\sqrt{q}\,x)` as numbers.

    .. math:: a_n = E[\varphi(\sqrt{q}\,Z)\,\mathrm{He}_n(Z)] / \sqrt{n!}

    Parameters
    ----------
    phi : Activation, str or sympy.Expr
        The activation, with a value for every parameter.
    count : int
        How many coefficients, from :math:`a_0` on.
    variance : number, default 1
        The variance :math:`q`.
    digits : int, optional
        Significant digits. Without it the relative error is at most 1e-12.

    Returns
    -------
    numpy.ndarray or list of mpmath.mpf
        A coefficient that is provably zero is exactly 0.

    Examples
    --------
    >>> hermite_coefficients("relu", 4).round(6).tolist()
    [0.398942, 0.5, 0.282095, 0.0]
    """
    phi, digits = Activation(phi), checked_digits(digits)
    count, variance = whole_number(count, "count", 0, limits.COEFFICIENT_COUNT), exact(variance, "variance")
    phi.require_numeric()
    _require_integrable(phi)
    if sign_of(variance) != 1:
        raise InvalidInput(f"The variance must be positive, not {variance}.")
    found, vanishes = dict[int, arb](), partial(hermite_vanishes, phi, variance=variance)
    for parity, part in enumerate((phi.even, phi.odd)):
        if not part.is_zero:
            orders = range(parity, count if part.degree is None else min(count, part.degree + 1), 2)
            compute = partial(_enclosures, part, variance)
            found |= refine(compute, orders, digits, vanishes, "Hermite coefficient", _LIKELY_FALL)
    return deliver([found.get(n, arb(0)) for n in range(count)], digits)


def _require_integrable(phi: Activation) -> None:
    if points := [point for point in phi.kinks if (phi.smoothness_at(point) + 1).is_nonpositive]:
        raise InvalidInput(f"This derivative is not integrable at {points[0]}, so it has no Hermite coefficients.")


def _enclosures(part: Activation, variance: sympy.Expr, orders: list[int], bits: int) -> list[arb]:
    """Return the a_n of an even or odd function at rising `orders` of its parity."""
    # The variance is rounded far below the working precision. The added radius is an estimate of what that costs.
    with precision(bits + 4 * GUARD_BITS):
        rounded = accurate(variance, bits + _VARIANCE_GUARD).mid()
        values = symmetric_coefficients(part.spans, rounded, orders[0] % 2, orders[-1] // 2 + 1, bits)
        rounding = 0 if variance.is_Integer else max(map(arb.abs_upper, values)) * arb(2) ** -(bits + GUARD_BITS)
        return [values[n // 2] + arb(0, rounding) for n in orders]


def exact_coefficient(phi: Activation, n: int, variance: sympy.Expr) -> sympy.Expr:
    """Return a_n for arguments that need no validation."""
    moment = _moment(phi, n, variance_for_rules(variance))
    if moment is None:
        return HermiteMean(variance, _part(phi, n).expr, sympy.Integer(n))
    return moment.xreplace({GENERIC: variance}) / sympy.sqrt(sympy.factorial(n))


def hermite_vanishes(phi: Activation, n: int, variance: sympy.Expr) -> bool:
    """Tell whether a_n is proved to be 0, by parity, by degree or by its closed form."""
    moment = _moment(phi, n, variance_for_rules(variance))
    if moment is not None and not variance.is_Rational:
        moment = tidy(moment.xreplace({GENERIC: variance}))
    return bool(moment == 0)


def _part(phi: Activation, n: int) -> Activation:
    """Return the part of φ with the parity of n; φ itself if symbolic kinks cannot be mirrored."""
    try:
        return phi.odd if n % 2 else phi.even
    except Undecided:
        return phi


@lru_cache(maxsize=4096)
def _moment(phi: Activation, n: int, variance: sympy.Expr) -> sympy.Expr | None:
    """Return √n!·a_n by rule, or None."""
    part = _part(phi, n)
    if part.is_zero or (not part.parameters and part.degree is not None and n > part.degree):
        return S.Zero
    # A part can be in the families when φ is not: softplus has the odd part x/2.
    for function in (phi, part):
        with suppress(NoRule):
            powers, rest = split_off_powers(function.spans)
            return _moment_by_rule(rest, n, variance) + power_moment(powers, S(n), variance)
    return None


def _moment_by_rule(spans: Spans, n: int, variance: sympy.Expr) -> sympy.Expr:
    if not (terms := gated_terms(spans)):
        return S.Zero
    if n > _DIRECT_DEGREE and all(n > term.degree for term in terms):
        with suppress(NoRule):
            return tidy(_general_moment(spans, variance).xreplace({_INDEX: sympy.Integer(n)}))
    if n > limits.CLOSED_FORM_DEGREE:
        raise NoRule("it would be too long to print")
    polynomial = tuple((power, factor / sympy.sqrt(variance) ** power) for power, factor in hermite_terms(n))
    return tidy(sympy.Add(*(integral((times(term, Term(polynomial)),), variance) for term in terms)))


@lru_cache(maxsize=256)
def _general_moment(spans: Spans, variance: sympy.Expr) -> sympy.Expr:
    total = tidy(sympy.Add(*(_moment_of_term(term, variance) for term in gated_terms(spans))))
    return total.replace(lambda node: node.is_Mul, _one_power)


def _moment_of_term(term: Term, variance: sympy.Expr) -> sympy.Expr:
    """Return E[term(√q·Z)·He_n(Z)] for n = `_INDEX` above the term's degree, or raise `NoRule`."""
    deviation = sympy.sqrt(variance)
    if term.quadratic == 0 and term.linear == 0 and all(gate.noise == 0 for gate in term.gates):
        return _cut_polynomial(term, deviation) if term.gates else S.Zero
    # Horner's scheme gives the weights of the He_(n+offset) in polynomial·He_n, as z·He_n = He_(n+1) + n·He_(n−1).
    factors, weights = {power: factor * deviation**power for power, factor in term.polynomial}, {0: S.Zero}
    for power in range(term.degree, -1, -1):
        raised = [(offset + 1, weight) for offset, weight in weights.items()]
        lowered = [(offset - 1, reduced((_INDEX + offset) * weight)) for offset, weight in weights.items()]
        weights = collected([*raised, *lowered, (0, factors.get(power, S.Zero))])
    bare, moment = term._replace(polynomial=((0, S.One),)), _gated_moment if term.gates else _exponential_moment
    return sympy.Add(*(weight * moment(bare, variance, _INDEX + offset) for offset, weight in weights.items()))


def _cut_polynomial(term: Term, deviation: sympy.Expr) -> sympy.Expr:
    ((direction, shift, _),) = term.gates
    kink = -shift * direction
    polynomial, total = sympy.Add(*(factor * x**power for power, factor in term.polynomial)), S.Zero
    for k in range(term.degree + 1):
        total += polynomial.xreplace({x: kink}) * deviation**k * HermiteHe(_INDEX - 1 - k, kink / deviation)
        polynomial = polynomial.diff(x)
    return direction * total * normal_density(kink / deviation)


def _gated_moment(term: Term, variance: sympy.Expr, n: sympy.Expr) -> sympy.Expr:
    """Return the n-th moment of a term whose polynomial is 1, from n = 1 on."""
    (slope, shift, noise), deviation = term.gates[0], sympy.sqrt(variance)
    if len(term.gates) > 1 or term.quadratic != 0 or term.linear.has(sympy.I) or noise * term.linear != 0:
        raise NoRule("a piece has a step or an erf together with a Gaussian, a sine or another erf")
    if noise != 0:
        bell = Term(term.polynomial, -(slope**2) / (2 * noise), -slope * shift / noise)
        return slope * deviation * normal_density(shift, noise) * _exponential_moment(bell, variance, n - 1)
    kink, rate, mass = -shift * slope, term.linear * deviation, integral((term,), variance)
    edge = slope * sympy.exp(term.linear * kink) * normal_density(kink / deviation)
    hermite = HermiteHe(_COUNTER, kink / deviation)
    return mass * rate**n + edge * FiniteSum(rate ** (n - 1 - _COUNTER) * hermite, (_COUNTER, 0, n - 1))


def _exponential_moment(term: Term, variance: sympy.Expr, n: sympy.Expr) -> sympy.Expr:
    """Read the n-th moment off the generating function, mass·exp(center·z − square·z²/2)."""
    mass, damping = integral((term,), variance), 1 - 2 * term.quadratic * variance
    real, imaginary = (part * sympy.sqrt(variance) / damping for part in real_and_imaginary(term.linear))
    square, k = compact(1 - 1 / damping), _COUNTER
    turn = -1 if imaginary.could_extract_minus_sign() else 1
    if imaginary == 0:
        size, angle = real, S.Zero
    elif real == 0:
        size, angle, square = turn * imaginary, turn * sympy.pi / 2, -square
    elif square == 0:
        size, angle = sympy.sqrt(real**2 + imaginary**2), turn * sympy.atan2(turn * imaginary, real)
    else:
        raise NoRule("a piece has a sine together with a shifted Gaussian")
    scale = mass * sympy.exp(sympy.I * angle * n)
    if square == 0:
        return scale * size**n
    if square.is_positive or size == 0:
        return scale * (sympy.sqrt(square) ** n * HermiteHe(n, size / sympy.sqrt(square)))
    count = sympy.factorial(n) / (sympy.factorial(k) * sympy.factorial(n - 2 * k))
    return scale * FiniteSum(count * (-square / 2) ** k * size ** (n - 2 * k), (k, 0, sympy.floor(n / 2)))


def _one_power(product: sympy.Expr) -> sympy.Expr:
    """Merge the factors c^(a·n + b) with c > 0 into one n-th power."""
    growth = rest = S.One
    for factor in product.args:
        base, exponent = factor.as_base_exp()
        if base.is_positive and exponent.has(_INDEX) and (slope := exponent.diff(_INDEX)).is_Rational:
            growth, factor = growth * base ** (2 * slope), base ** (exponent - slope * _INDEX)
        rest *= factor
    return rest * growth ** (_INDEX / 2)


def _general_coefficient(phi: Activation, variance: sympy.Expr) -> sympy.Expr:
    """Return the general formula, after those low degrees at which it fails."""
    powers, rest = split_off_powers(phi.spans)
    moment, fractional = _general_moment(rest, variance), power_moment(powers, _INDEX, variance)
    # A parameter's value could turn a power such as a^(n − 1) into 1/0.
    bases = [power.base for power in moment.atoms(sympy.Pow) if power.exp.has(_INDEX)]
    is_safe = all(base.is_nonzero for base in bases)
    cases = []
    for n in range(max((term.degree for term in gated_terms(rest)), default=0) + 1):
        guess, value = moment.xreplace({_INDEX: sympy.Integer(n)}), _moment_by_rule(rest, n, variance)
        if not is_safe or guess.has(S.NaN, S.ComplexInfinity) or tidy(guess - value) != 0:
            value += power_moment(powers, S(n), variance)
            cases.append((value / sympy.sqrt(sympy.factorial(n)), sympy.Eq(_INDEX, n)))
    return sympy.Piecewise(*cases, ((moment + fractional) / sympy.sqrt(sympy.factorial(_INDEX)), True))
