"""What is proved of the variance map on the whole half-line, from the activation's formula alone.

Since q = E u², the excess b + wF − q is the Gaussian mean of h(x) = b + w·(φ(x)² + φ(−x)²)/2 − x². As a function of
1/q that mean is a Laplace transform of h. So it vanishes for all q only if h does, it has the first sign of h at small
variances, and by Descartes' rule it has no more zeros than h has changes of sign.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import compare, is_zero, sign
from symbolic_nk.algebra.spans import Span, Spans, aligned, mirrored, point_between
from symbolic_nk.algebra.tails import expansion_of, limit_of, sign_on, towards
from symbolic_nk.algebra.zeros import zeros
from symbolic_nk.errors import Error, Undecided
from symbolic_nk.network.propagation.moments import Equation, gradient_at_zero, has_gradient, vanishes_at_zero
from symbolic_nk.symbols import x


def is_homogeneous(phi: Activation) -> bool:
    """Tell whether φ is a multiple of x on each side of 0, as ReLU is. Then F = qG, and G is constant."""
    return set(phi.breakpoints) <= {0} and all(is_zero(span.expr - x * span.expr.diff(x)) for span in phi.spans)


@lru_cache(maxsize=256)
def slope_is_chi(phi: Activation) -> bool:
    """Tell whether F′ − G = E φφ″ is proved to vanish at every variance: φφ″ is odd, and only at kinks."""

    def point_mass(point: sympy.Expr) -> sympy.Expr:
        return phi.limit(0, "+", point) * phi.jump(1, point)

    is_linear = has_gradient(phi) and all(_is_linear(span.expr) for span in phi.spans)
    return is_linear and all(is_zero(point_mass(kink) + point_mass(-kink)) for kink in phi.kinks)


def _is_linear(expr: sympy.Expr) -> bool:
    return expr.is_polynomial(x) and is_zero(expr.diff(x, 2))


def _integrand(equation: Equation) -> Spans:
    """Return h on x > 0."""
    _, phi, weight, bias = equation
    return tuple(
        Span(low if compare(low, S.Zero) > 0 else S.Zero, high, bias + weight * (right**2 + left**2) / 2 - x**2)
        for low, high, (right, left) in aligned([phi.spans, mirrored(phi.spans)])
        if compare(high, S.Zero) > 0
    )


@lru_cache(maxsize=256)
def sign_near_zero(equation: Equation) -> int | None:
    """Return the sign of the excess at all small variances; 0 if every variance is a fixed point, None if unknown."""
    _, phi, weight, bias = equation
    if bias != 0 or not vanishes_at_zero(phi):
        return 1
    if first := compare(weight * gradient_at_zero(phi), S.One):
        return first
    with suppress(Undecided):
        spans = (span for span in _integrand(equation) if not is_zero(span.expr))
        return next((sign_on(expansion_of(towards(span.expr, span.low, 1)), None) for span in spans), 0)
    return None


def sign_far_out(equation: Equation) -> int | None:
    """Return the sign of the excess at all large variances, or None if that is not shown."""
    _, phi, weight, _ = equation
    with suppress(Undecided):
        ends = phi.spans[-1].expr, phi.spans[0].expr.xreplace({x: -x})
        right, left = (limit_of(end / x, S.Infinity, -1) for end in ends)
        # A Gaussian mean has the limit of its integrand, if that has one.
        return (
            compare(weight * (right**2 + left**2) / 2, S.One)
            or compare(limit_of(_integrand(equation)[-1].expr, S.Infinity, -1), S.Zero)
            or None
        )
    return None


def most_fixed_points(equation: Equation) -> int | None:
    """Bound the number of positive fixed points, where a double one counts twice; None if h is not understood."""
    with suppress(Error):
        signs = [
            sign(expr.xreplace({x: point_between(*ends)}))
            for low, high, expr in _integrand(equation)
            if not is_zero(expr)
            for ends in pairwise([low, *zeros(sympy.expand_mul(expr), low, high), high])
        ]
        return sum(first != second for first, second in pairwise(signs))
    return None
