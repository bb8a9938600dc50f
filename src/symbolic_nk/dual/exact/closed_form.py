"""Duals in closed form: of any activation by rule, and of the paper's reference activations s_k by recurrence."""

import math
from functools import lru_cache
from itertools import combinations_with_replacement

import sympy
from flint import fmpq_poly
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import printed_size
from symbolic_nk.dual.exact.pure_powers import power_dual
from symbolic_nk.dual.exact.rules import GENERIC, check_rule, gated_terms, integral, working
from symbolic_nk.dual.exact.special import Correlation
from symbolic_nk.dual.exact.tidy import compact, tidy
from symbolic_nk.dual.families import NoRule
from symbolic_nk.errors import NoClosedForm
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import whole_number, whole_or_symbolic
from symbolic_nk.symbols import t, x

_MOST_RAW_NODES = 2 * limits.CLOSED_FORM_SIZE  # before like terms are collected


def dual_closed_form(phi: Activation, variance: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)φ(v)] as an expression in their correlation `t`, valid on all of [−1, 1]."""
    try:
        return closed_form_by_rule(phi, working(variance)).xreplace({GENERIC: variance})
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


def reference_activation(k: int) -> Activation:
    r"""Return :math:`s_k(x) = \operatorname{sgn}(x)\,x^k / (2\,k!)` of Definition A.6.

    Its k-th derivative jumps by 1 at 0, and no other does.

    Examples
    --------
    >>> [reference_activation(2).jump(k) for k in range(4)]
    [0, 0, 1, 0]
    """
    k = whole_number(k, "k", 0, limits.EXPONENT)
    return Activation(sympy.sign(x) * x**k / (2 * sympy.factorial(k)))


@shielded
def boundary_constant(k: int | sympy.Expr) -> sympy.Expr:
    r"""Return :math:`b_k = 1 / (2\sqrt{2\pi}\,\Gamma(k + 3/2))` of Theorem A.8; `k` may be a symbol.

    The dual of :math:`s_k` at :math:`1 - \varepsilon` has the term
    :math:`(-1)^{k+1} b_k \varepsilon^{k+1/2}`.

    Examples
    --------
    >>> boundary_constant(1)
    sqrt(2)/(3*pi)
    """
    k = whole_or_symbolic(k, "k", 0, limits.EXPONENT)
    return 1 / (2 * sympy.sqrt(2 * sympy.pi) * sympy.gamma(k + 3 * S.Half))


@shielded
def mix_term(i: int, j: int) -> sympy.Expr:
    r"""Return :math:`b(s_i, s_j)(t) = E[s_i(u)\,s_j(v)]`, for standard normal u, v of correlation `t`.

    It is 0 if i − j is odd, and else made of polynomials, :math:`\arcsin t` and :math:`\sqrt{1 - t^2}`.

    Examples
    --------
    >>> mix_term(0, 0)
    asin(t)/(2*pi)
    >>> mix_term(1, 1)
    (t*asin(t) + sqrt(1 - t**2))/(2*pi)
    """
    low, high = sorted([whole_number(i, "i", 0, limits.EXPONENT), whole_number(j, "j", 0, limits.EXPONENT)])
    if (high - low) % 2:
        return S.Zero
    # A pair (A, B) of polynomials stands for (A·asin t + B·√(1 − t²))/(2π).
    z = fmpq_poly([0, 1])
    # The hypergeometric equation goes up the diagonal, from b(0, 0) and b(1, 1) to b(high, high).
    pair, following = (z**0, 0 * z), (z, z**0)
    for k in range(2, high + 2):
        step = (((1 - z**2) * a + (2 * k - 1) * z * b) / k**2 for a, b in zip(pair, following, strict=True))
        pair, following = following, tuple(step)
    # Stein's lemma on s_l = x·s_(l−1)/l gives b(k, l − 2) = l·b(k, l) − t·b(k, l)′.
    for l in range(high, low, -2):
        a, b = pair
        pair = l * a - z * a.derivative(), l * b - z * (b.derivative() + (a - z * b) // (1 - z**2))
    scale = math.lcm(*(int(part.denom()) for part in pair))
    arc, root = (compact(sympy.Add(*(int(c.p) * t**k for k, c in enumerate((part * scale).coeffs())))) for part in pair)
    return (arc * sympy.asin(t) + root * sympy.sqrt(1 - t**2)) / (2 * scale * sympy.pi)
