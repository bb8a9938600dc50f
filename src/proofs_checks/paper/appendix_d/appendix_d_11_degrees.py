"""Appendix D.5: the even and the odd degree of a power series."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy

import symbolic_nk as nk
from proofs_checks import (
    ERROR,
    MISPRINT,
    Exact,
    Hypothesis,
    Outcome,
    Part,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.decay.case_table import Degrees, degrees_of
from proofs_checks.decay.networks import POLYNOMIAL
from proofs_checks.definitions.polynomials import gaussian_moment
from proofs_checks.evidence.base import counted
from proofs_checks.integrals.gaussian import hermite_coefficients
from symbolic_nk import t, x

NONE = -math.inf


def top_degrees(indices: Iterable[int]) -> Degrees:
    """Return the even and the odd degree of a series whose coefficients are not 0 at just these indices."""
    listed = list(indices)
    return Degrees(*(max((n for n in listed if n % 2 == parity), default=NONE) for parity in (0, 1)))


def polynomial_degrees(polynomial: sympy.Poly) -> Degrees:
    return top_degrees(n for (n,), coefficient in polynomial.terms() if coefficient != 0)


def unbounded(short: Degrees, long: Degrees) -> Degrees:
    """Return the degrees of a series from those of two truncations: one that moves is infinite."""
    return Degrees(*(a if a == b else math.inf for a, b in zip(short, long, strict=True)))


def _hermite_degrees(phi: nk.Activation) -> Degrees:
    polynomial = phi.pieces[0].expr
    products = (sympy.Poly(polynomial * sympy.hermite_prob_poly(n, x), x) for n in range(max(phi.degree or 0, 0) + 3))
    means = [sum(c * gaussian_moment(k, 0, 1, 1, 0) for (k,), c in p.terms()) for p in products]
    return top_degrees(n for n, mean in enumerate(means) if sympy.expand(mean) != 0)


def _sampled_degrees(activation: str, digits: int) -> Degrees:
    present = [
        n for n, a in enumerate(hermite_coefficients(activation, 20, digits=digits)) if abs(a) > 10 ** (3 - digits)
    ]
    return unbounded(top_degrees(n for n in present if n < 14), top_degrees(present))


@dataclass(frozen=True, kw_only=True)
class FromNumbers(Exact):
    """Whole numbers that were read off numerical values."""

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return f"numerical, {counted(len(outcomes), 'case')}"


POLYNOMIALS = grid(phi=["0", "3", "x", "x**2 - 1", "x**3 - 3*x", "x**4 + x", "x**5 - 2*x**2 + 1", "(x + 1)**2 - x**2"])

definition_d11 = Statement(
    "definition-D.11",
    "Even and odd degrees",
    parts=[
        Part(
            "power series",
            "deg_ev and deg_od are the top even and odd index of a coefficient other than 0, and −∞ if there is none.",
            Exact(
                how="The coefficients of polynomials against the library's degrees of their even and odd parts.",
                cases=POLYNOMIALS,
                where=[POLYNOMIAL],
                computed=lambda phi: polynomial_degrees(sympy.Poly(phi.pieces[0].expr, x)),
                claimed=degrees_of,
            ),
            variants=[Variant("a missing part has degree 0", claimed=lambda phi: [max(n, 0) for n in degrees_of(phi)])],
        ),
        Part(
            "Hermite series",
            "The same, for Hermite coefficients. A polynomial has the same degrees in both bases.",
            Exact(
                how="Hermite coefficients from Gaussian moments, against the library's degrees.",
                cases=POLYNOMIALS,
                where=[POLYNOMIAL],
                computed=_hermite_degrees,
                claimed=degrees_of,
            ),
            variants=[Variant("the parities swapped", claimed=lambda phi: degrees_of(phi)[::-1])],
        ),
        Part(
            "infinite degrees",
            "A part that is no polynomial has the degree ∞.",
            FromNumbers(
                how="The first 20 Hermite coefficients in mpmath, against the library's degrees. A parity whose "
                "coefficients go on past index 13 counts as infinite.",
                cases=grid(activation=["relu", "abs", "heaviside", "gelu", "tanh", "elu"]),
                computed=_sampled_degrees,
                claimed=lambda activation: degrees_of(nk.Activation(activation)),
            ),
            variants=[Variant("both parts of such a function do", claimed=Degrees(math.inf, math.inf))],
        ),
    ],
)


@dataclass(frozen=True)
class Support:
    """A power series with the coefficient 1 at the indices `head`, and at every second one from `tail` on."""

    head: tuple[int, ...]
    tail: int | None = None

    def truncated(self, length: int) -> sympy.Poly:
        indices = {*self.head, *(() if self.tail is None else range(self.tail, length, 2))}
        return sympy.Poly([int(n in indices) for n in reversed(range(length))], t)

    @property
    def degrees(self) -> Degrees:
        return _combined(operator.add, self, ZERO)

    def __str__(self) -> str:
        tail = "" if self.tail is None else f"t**{self.tail} + t**{self.tail + 2} + …"
        return " + ".join([*(str(t**n) for n in self.head), *([tail] if tail else [])]) or "0"


ZERO = Support(())
HEADS = [(), (0,), (0, 1), (1,), (2,), (0, 2), (1, 2), (3,), (0, 3), (2, 3), (1, 4), (0, 1, 2, 3)]
SUPPORTS = [*map(Support, HEADS), Support((), 1), Support((0,), 1), Support((), 2), Support((3,), 0)]
PAIRS = grid(g=SUPPORTS, f=SUPPORTS)
Operation = Callable[[sympy.Poly, sympy.Poly], sympy.Poly]


@lru_cache(maxsize=4096)
def _combined(operation: Operation, g: Support, f: Support) -> Degrees:
    short, long = (polynomial_degrees(operation(g.truncated(n), f.truncated(n))) for n in (10, 12))
    return unbounded(short, long)


def plus(a: Any, b: Any) -> Any:
    """Add degrees, with ∞ − ∞ = −∞."""
    return NONE if NONE in (a, b) else a + b


def times(a: Any, b: Any) -> Any:
    """Multiply degrees, with 0·∞ = 0. Otherwise the degree −∞ of a missing part absorbs the other factor."""
    return 0 if 0 in (a, b) else NONE if NONE in (a, b) else a * b


def _sum_rule(g: Support, f: Support) -> Degrees:
    return Degrees(*map(max, g.degrees, f.degrees))


def _product_rule(g: Support, f: Support) -> Degrees:
    (ge, go), (fe, fo) = g.degrees, f.degrees
    return Degrees(max(plus(ge, fe), plus(go, fo)), max(plus(ge, fo), plus(go, fe)))


def _composition_rule(g: Support, f: Support, repaired: bool = False) -> Degrees:
    (ge, go), (fe, fo) = g.degrees, f.degrees
    by_even = [] if repaired and ge <= 0 else [plus(times(ge - 1, fo), fe), plus(times(ge - 1, fe), fo)]
    return Degrees(
        max(times(ge, fe), times(ge, fo), times(go, fe), plus(times(go - 1, fo), fe)),
        max(times(go, fo), plus(times(go - 1, fe), fo), *by_even),
    )


def _rule(operation: Operation, claimed: Any, *where: Hypothesis) -> Exact:
    return Exact(
        how="Direct expansion, for all pairs of 16 supports. A degree that grows with the truncation is infinite.",
        cases=PAIRS,
        where=where,
        computed=lambda g, f: _combined(operation, g, f),
        claimed=claimed,
    )


def _thinned(series: Support) -> Support:
    """Return the series with the same degrees that has lost its lower terms."""
    if series.tail is None:
        return Support(tuple(sorted(n for n in series.degrees if n >= 0)))
    return series


def _all_three(g: Support, f: Support) -> list[Degrees]:
    return [_combined(operation, g, f) for operation in (operator.add, operator.mul, sympy.Poly.compose)]


NONZERO = Hypothesis("f ≠ 0", lambda f: f != ZERO)

lemma_d12 = Statement(
    "lemma-D.12",
    "Degrees of power series with non-negative coefficients",
    hypotheses=["f and g have no negative coefficient"],
    uses=["definition-D.11"],
    notes=["A product of −∞ with a factor other than 0 is read as −∞, as the proof needs."],
    parts=[
        Part(
            "1(a)",
            "Each degree of g + f is the larger of those of g and f.",
            _rule(operator.add, _sum_rule),
            variants=[Variant("for g − f too", computed=lambda g, f: _combined(operator.sub, g, f))],
        ),
        Part(
            "1(b)",
            "deg_ev(g·f) = (ev g + ev f) ∨ (od g + od f), and deg_od(g·f) = (ev g + od f) ∨ (od g + ev f).",
            _rule(operator.mul, _product_rule),
            variants=[
                Variant("each parity adds up by itself", claimed=lambda g, f: Degrees(*map(plus, g.degrees, f.degrees)))
            ],
        ),
        Part(
            "1(c)",
            "For f ≠ 0, deg_ev(g∘f) = ev g·ev f ∨ ev g·od f ∨ od g·ev f ∨ ((od g − 1)·od f + ev f), and deg_od(g∘f) = "
            "od g·od f ∨ ((od g − 1)·ev f + od f) ∨ ((ev g − 1)·od f + ev f) ∨ ((ev g − 1)·ev f + od f).",
            replace(
                _rule(sympy.Poly.compose, _composition_rule, NONZERO),
                cases=sorted(PAIRS, key=lambda case: case["g"] == ZERO),
            ),
            repair=Repair(
                "The two terms with ev g − 1 count only if ev g ≥ 2, and g must not be constant.",
                kind=ERROR,
                main_theorem="Unaffected: Theorem D.10 (3.1) passes where ev g = 0 too, as for φ = x + 1 and x³ + 1.",
                assume=[Hypothesis("g is not constant", lambda g: max(g.degrees) > 0)],
                claimed=lambda g, f: _composition_rule(g, f, repaired=True),
            ),
            variants=[Variant("the rule for f∘g", claimed=lambda g, f: _composition_rule(f, g))],
        ),
        Part(
            "2",
            "The degrees of g + f, g·f and g∘f depend only on those of g and f.",
            Exact(
                how="The degrees for each pair, against those for the pair that keeps only the top even and odd terms.",
                cases=PAIRS,
                labels=["g + f", "g·f", "g∘f"],
                computed=_all_three,
                claimed=lambda g, f: _all_three(_thinned(g), _thinned(f)),
            ),
            repair=Repair(
                "For g∘f it needs f ≠ 0, as 1(c) does: g∘0 is g's constant term.",
                kind=MISPRINT,
                main_theorem="Unaffected: the inner functions G_l are never 0.",
                assume=[NONZERO],
            ),
            variants=[
                Variant(
                    "only on the top degrees",
                    claimed=lambda g, f: _all_three(*(Support(s.head[-1:], s.tail) for s in (g, f))),
                )
            ],
        ),
    ],
)
