"""An activation's dual in closed form."""

from functools import lru_cache
from itertools import combinations_with_replacement

import sympy

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import printed_size
from symbolic_nk.dual.exact.pure_powers import power_dual
from symbolic_nk.dual.exact.rules import GENERIC, check_rule, gated_terms, integral, variance_for_rules
from symbolic_nk.dual.exact.special import Correlation
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.dual.families import NoRule
from symbolic_nk.errors import NoClosedForm
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import t

_MOST_RAW_NODES = 2 * limits.CLOSED_FORM_SIZE  # before like terms are collected


def dual_closed_form(phi: Activation, variance: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)φ(v)] as an expression in their correlation `t`, valid on all of [−1, 1]."""
    try:
        return closed_form_by_rule(phi, variance_for_rules(variance)).xreplace({GENERIC: variance})
    except NoRule as reason:
        raise NoClosedForm(
            f"No closed form is known for this dual: {reason}. For its values call the kernel, as in "
            "k(t, digits=30); for series use k.expansion(at, order) or k.taylor(count)."
        ) from None


def composed_closed_form(phi: Activation, kernel: sympy.Expr, variance: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)φ(v)], where u and v have the covariance `kernel`, a formula in `t` that is `variance` at 1."""
    # With a kink the dual holds roots of 1 ± ρ. They magnify the rounding in a correlation that should be ±1.
    may_miss = phi.breakpoints and variance.has(sympy.Function, sympy.pi) and not kernel.is_polynomial(t)
    rho = Correlation(kernel, variance) if may_miss else kernel / variance
    return dual_closed_form(phi, variance).xreplace({t: rho})


@lru_cache(maxsize=256)
def closed_form_by_rule(phi: Activation, variance: sympy.Expr) -> sympy.Expr:
    """Return the dual at a rational or the generic variance, or raise `NoRule`."""
    try:
        terms = gated_terms(phi.spans)
    except NoRule:
        if (formula := power_dual(phi.spans, variance)) is None:
            raise
        return formula
    size = sum(1 + term.degree for term in terms)
    if len(terms) > limits.CLOSED_FORM_TERMS or size > limits.CLOSED_FORM_DEGREE:
        raise NoRule("it would be too long to print")
    pairs = list(combinations_with_replacement(terms, 2))
    for pair in pairs:
        check_rule(pair)
    summands, nodes = [], 0
    for done, pair in enumerate(pairs):
        advance("closed form", done, len(pairs))
        summands.append((1 if pair[0] is pair[1] else 2) * integral(pair, variance))
        if (nodes := nodes + printed_size(summands[-1], _MOST_RAW_NODES + 1)) > _MOST_RAW_NODES:
            raise NoRule("it would be too long to print")
    return tidy(sympy.Add(*summands))
