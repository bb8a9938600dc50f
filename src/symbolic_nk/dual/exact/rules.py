"""Gaussian integrals by rule.

A function whose pieces are in the families is a sum of terms polynomial × exp(quadratic) × gates, where a
gate is a step or a normal distribution function. The exponential only moves the normal law. Stein's lemma,
E[(u − m)·F] = Σ Cov(u, ·)·E[∂F], lowers the polynomial's degree, and where the derivative meets a gate it
leaves an integral with one gate fewer. What remains is the probability that all gates are open.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rational import Quotient, collected, quotients, reduced
from symbolic_nk.algebra.spans import Spans
from symbolic_nk.dual.exact.special import BivariateNormalCDF, Ratio
from symbolic_nk.dual.exact.tidy import compact
from symbolic_nk.dual.families import NoRule, terms_of
from symbolic_nk.symbols import t

# Formulas are derived once for a generic variance, and each layer's is then put in its place.
GENERIC = sympy.Dummy("q", positive=True)

_MOST_LOWERED_TERMS = 50_000  # The terms that Stein's lemma may handle in one integral: a few seconds' work.

_Polynomial = dict[tuple[int, ...], sympy.Expr]


class Gate(NamedTuple):
    """The function x ↦ P(slope·x + shift + √noise·Z > 0): a step if there is no noise."""

    slope: sympy.Expr
    shift: sympy.Expr
    noise: sympy.Expr = S.Zero


class Term(NamedTuple):
    """The function Σ coefficient·x^power · exp(quadratic·x² + linear·x) · Π gates."""

    polynomial: tuple[tuple[int, sympy.Expr], ...]
    quadratic: sympy.Expr = S.Zero
    linear: sympy.Expr = S.Zero
    gates: tuple[Gate, ...] = ()

    @property
    def degree(self) -> int:
        return max(power for power, _ in self.polynomial)


class _Law(NamedTuple):
    """A normal law, times exp(exponent)/√radicand. All entries are rational functions."""

    mean: tuple[sympy.Expr, ...]
    covariance: tuple[tuple[sympy.Expr, ...], ...]
    exponent: sympy.Expr = S.Zero
    radicand: sympy.Expr = S.One


def variance_for_rules(variance: sympy.Expr) -> sympy.Expr:
    """Return the variance at which to apply the rules. Only a fraction is simpler than the generic one."""
    return variance if variance.is_Rational and variance > 0 else GENERIC


@lru_cache(maxsize=256)
def gated_terms(pieces: Spans) -> list[Term]:
    """Write a function, given by sorted pieces that cover the line, as a sum of terms."""
    classes: dict[Any, list[dict[int, sympy.Expr]]] = defaultdict(lambda: [{} for _ in pieces])
    for index, (_, _, formula) in enumerate(pieces):
        if not has_rule(formula, is_whole=len(pieces) == 1):
            raise NoRule(f"{formula} is no sum of polynomials times exponentials, Gaussians, sines or one erf")
        for factor, shape in terms_of(formula) or ():
            # erf(y) = 2·P(y + Z/√2 > 0) − 1
            for weight, gates in [(2, (Gate(*shape.erf, S.Half),)), (-1, ())] if shape.erf else [(1, ())]:
                polynomial = classes[shape.quadratic, shape.linear, gates][index]
                polynomial[shape.power] = polynomial.get(shape.power, S.Zero) + weight * factor

    terms = []
    for (quadratic, linear, gates), polynomials in classes.items():
        # Steps open away from a piece that lacks the class, if there is one, so that no tails cancel.
        empty = [index for index, polynomial in enumerate(polynomials) if not _difference(polynomial, {})]
        anchor = empty[0] if empty else (len(pieces) - 1) // 2
        for index, (low, high, _) in enumerate(pieces):
            inner, step = {}, []
            if index > anchor:
                inner, step = polynomials[index - 1], [Gate(S.One, -low)]
            elif index < anchor:
                inner, step = polynomials[index + 1], [Gate(S.NegativeOne, high)]
            if change := _difference(polynomials[index], inner):
                terms.append(Term(change, quadratic, linear, (*gates, *step)))
    return terms


def has_rule(formula: sympy.Expr, is_whole: bool) -> bool:
    """Tell whether the rules cover a piece. A Gaussian may grow only if the piece `is_whole` line."""
    terms = terms_of(formula)
    return terms is not None and all(
        not shape.quadratic.has(sympy.I) and (is_whole or shape.quadratic.is_nonpositive) for _, shape in terms
    )


def _difference(first: dict[int, sympy.Expr], second: dict[int, sympy.Expr]) -> tuple[Any, ...]:
    gaps = ((k, reduced(first.get(k, S.Zero) - second.get(k, S.Zero))) for k in sorted({*first, *second}))
    return tuple((power, gap) for power, gap in gaps if gap != 0)


def times(first: Term, second: Term) -> Term:
    """Return the product of two terms in the same variable."""
    products = collected((i + j, a * b) for (i, a), (j, b) in product(first.polynomial, second.polynomial))
    quadratic, linear = first.quadratic + second.quadratic, first.linear + second.linear
    return Term(tuple(products.items()), quadratic, linear, first.gates + second.gates)


def check_rule(terms: tuple[Term, ...]) -> None:
    """Raise `NoRule` unless the product of the terms can be integrated."""
    gate_count = sum(len(term.gates) for term in terms)
    if gate_count > 2:
        raise NoRule("an erf that is cut off at a kink leads to normal integrals in three dimensions")
    if gate_count == 2 and any(term.linear.has(sympy.I) for term in terms):
        raise NoRule("a sine or cosine times a step or an erf leads to complex bivariate normal integrals")


def integral(terms: tuple[Term, ...], variance: sympy.Expr) -> sympy.Expr:
    """Return E[f(u)] for one term, or E[f(u)·g(v)] at the correlation `t` for two. It may be complex."""
    check_rule(terms)
    axes = range(len(terms))
    law = _Law((S.Zero,) * len(terms), tuple(tuple(variance * (1 if i == j else t) for j in axes) for i in axes))
    for axis, term in enumerate(terms):
        law = _tilted(law, axis, term.quadratic, term.linear)
    polynomial = {
        tuple(power for power, _ in monomials): sympy.Mul(*(factor for _, factor in monomials))
        for monomials in product(*(term.polynomial for term in terms))
    }
    return _gated_mean(polynomial, law, [(axis, gate) for axis in axes for gate in terms[axis].gates])


def _gated_mean(polynomial: _Polynomial, law: _Law, gates: list[tuple[int, Gate]]) -> sympy.Expr:
    constant, fluxes = _lowered(polynomial, law)
    total = S.Zero if constant == 0 else constant * _weight(law) * _all_open(law, gates)
    for index, (axis, gate) in enumerate(gates):
        if flux := {powers: factor.as_expr() for powers, factor in fluxes[axis].items() if factor}:
            rest = _gated_mean(flux, _on_edge(law, axis, gate), gates[:index] + gates[index + 1 :])
            total += gate.slope * rest / sympy.sqrt(2 * sympy.pi)
    return total


def _lowered(polynomial: _Polynomial, law: _Law) -> tuple[sympy.Expr, list[dict[tuple[int, ...], Quotient]]]:
    """Return c and the F_i with E[polynomial·G] = c·E[G] + Σ E[F_i·∂_i G] for every G."""
    size = len(law.mean)
    zero, *entries = quotients(S.Zero, *law.mean, *sum(law.covariance, ()), *polynomial.values())
    mean, covariance = entries[:size], entries[size : size + size**2]
    by_degree: dict[int, dict[tuple[int, ...], Quotient]] = defaultdict(lambda: defaultdict(lambda: zero))
    for powers, factor in zip(polynomial, entries[size + size**2 :], strict=True):
        by_degree[sum(powers)][powers] = factor
    fluxes: list[dict[tuple[int, ...], Quotient]] = [defaultdict(lambda: zero) for _ in mean]

    def lower(powers: tuple[int, ...], axis: int) -> tuple[int, ...]:
        return tuple(power - (index == axis) for index, power in enumerate(powers))

    handled = 0
    for degree in range(max(by_degree), 0, -1):
        for powers, factor in by_degree.pop(degree, {}).items():
            if (handled := handled + len(factor.top)) > _MOST_LOWERED_TERMS:
                raise NoRule("it would be too long to print")
            axis = powers.index(max(powers))
            rest = lower(powers, axis)
            if mean[axis]:
                by_degree[degree - 1][rest] += factor * mean[axis]
            for other in range(size):
                if scaled := factor * covariance[axis * size + other]:
                    fluxes[other][rest] += scaled
                    if rest[other]:
                        by_degree[degree - 2][lower(rest, other)] += scaled * rest[other]
    return by_degree[0][(0,) * size].as_expr(), fluxes


@lru_cache(maxsize=1024)
def _tilted(law: _Law, axis: int, quadratic: sympy.Expr, linear: sympy.Expr) -> _Law:
    """Multiply by exp(quadratic·x² + linear·x) along `axis`."""
    mean, variance = law.mean[axis], law.covariance[axis][axis]
    exponent = quadratic * mean**2 + linear * mean + linear**2 * variance / 2
    return _updated(law, axis, 1 - 2 * quadratic * variance, linear + 2 * quadratic * mean, 2 * quadratic, exponent)


@lru_cache(maxsize=1024)
def _on_edge(law: _Law, axis: int, gate: Gate) -> _Law:
    """Multiply by √(2π) times the density whose distribution function is `gate`."""
    center, spread = _opening(law, axis, gate)
    return _updated(law, axis, spread, -gate.slope * center, -(gate.slope**2), -(center**2) / 2)


def _updated(
    law: _Law, axis: int, scale: sympy.Expr, pull: sympy.Expr, widening: sympy.Expr, exponent: sympy.Expr
) -> _Law:
    """Return the law after a Gaussian factor along `axis`. It moves the mean by `pull` and widens the covariance."""
    column, scale = law.covariance[axis], reduced(scale)
    return _Law(
        tuple(reduced(mean + entry * pull / scale) for mean, entry in zip(law.mean, column, strict=True)),
        tuple(
            tuple(reduced(entry + widening * column[i] * column[j] / scale) for j, entry in enumerate(row))
            for i, row in enumerate(law.covariance)
        ),
        reduced(law.exponent + exponent / scale),
        reduced(law.radicand * scale),
    )


def _opening(law: _Law, axis: int, gate: Gate) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the mean and the variance of the normal variable that opens `gate` when positive."""
    center = gate.slope * law.mean[axis] + gate.shift
    return reduced(center), reduced(gate.slope**2 * law.covariance[axis][axis] + gate.noise)


def _all_open(law: _Law, gates: list[tuple[int, Gate]]) -> sympy.Expr:
    openings = [_opening(law, *gate) for gate in gates]
    if len(gates) < 2:
        return sympy.erfc(-_over_root(openings[0][0], 2 * openings[0][1])) / 2 if gates else S.One
    (i, first), (j, second) = gates
    covariance = reduced(first.slope * second.slope * law.covariance[i][j])
    left, right = (spread for _, spread in openings)
    rho = compact(covariance / left) if left == right else compact(covariance) / _root(left) / _root(right)
    return BivariateNormalCDF(*(_over_root(*opening) for opening in openings), rho)


def _weight(law: _Law) -> sympy.Expr:
    top, bottom = _signed_fraction(law.exponent)
    exponent = Ratio(compact(top), _polynomial_root(bottom) ** 2) if _vanishes_at_an_end(bottom) else law.exponent
    return sympy.exp(exponent) / _root(law.radicand)


def _over_root(center: sympy.Expr, spread: sympy.Expr) -> sympy.Expr:
    """Return center/√spread, in a form that takes its limits at t = ±1."""
    if center == 0 or not _vanishes_at_an_end(spread):
        return compact(center) / _root(spread)
    quotient = reduced(center / spread)
    if _vanishes_at_an_end(sympy.denom(quotient)):
        sign = -1 if center.xreplace({t: S.Zero}).could_extract_minus_sign() else 1
        return sign * Ratio(compact(sign * center), _root(spread))
    return compact(quotient) * _root(spread)


def _vanishes_at_an_end(rational: sympy.Expr) -> bool:
    return rational.has(t) and any(reduced(rational.subs(t, end)) == 0 for end in (1, -1))


@lru_cache(maxsize=1024)
def _root(square: sympy.Expr) -> sympy.Expr:
    top, bottom = _signed_fraction(square)
    if not bottom.subs(t, 0).is_positive:
        return sympy.sqrt(compact(top) / compact(bottom))
    return _polynomial_root(top) / _polynomial_root(bottom)


def _signed_fraction(rational: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    top, bottom = rational.as_numer_denom()
    return (-top, -bottom) if bottom.subs(t, 0).is_negative else (top, bottom)


def _polynomial_root(polynomial: sympy.Expr) -> sympy.Expr:
    """Write √(q − q·t²) as √q·√(1 − t²), and √(1 + 2q + q² − q²t²) as √((q + 1)² − q²t²)."""
    content, rest = sympy.factor_terms(sympy.expand(polynomial)).as_independent(t, as_Add=False)
    if content.is_negative:
        content, rest = -content, -rest
    elif not content.is_positive:
        content, rest = S.One, polynomial
    return sympy.sqrt(compact(content)) * sympy.sqrt(sympy.collect(sympy.expand(rest), t, compact))
