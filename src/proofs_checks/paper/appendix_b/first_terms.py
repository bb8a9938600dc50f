"""What Proposition B.2 says of the first fractional term at an end, in the forms that Appendices C and D need."""

from typing import Any

from proofs_checks.paper.appendix_b.expansions import POWER, POWER_OUTER, PRODUCT, ROUGH_OUTER, SMOOTH_OUTER, as_a_sum
from proofs_checks.paper.language import *

_FRACTIONAL = And(beta > 0, Not(Whole(beta)))


def _rest(starts: Any) -> Any:
    """Return the membership of Q that a claim of the kind `Starts` stands for."""
    function, end, factor, exponent = starts.args
    return without(function, end, factor * t**exponent, -1, exponent)


def _rule(says: str, claim: Any, given: list[Any], terms: list[Any], *facts: Any) -> Step:
    """Return a rule whose claim holds because what is left at the end is a sum of those terms."""
    defined = [STARTS(**dict(zip("fτcβ", part.args, strict=True))) for part in [claim, *given] if part.func is Starts]
    return Let(*given).then(says, claim, [defined, as_a_sum(_rest(claim), *terms), facts])


def _power(exponent: Any, whole: Any = -1, others: Any = beta) -> Any:
    return POWER(e=exponent, α=whole, β=others)


_F, _G = Starts(f, tau, c, beta), Starts(g, tau, e, beta)
WEAKER = _rule(
    "Below its first fractional power, a function has none.",
    Starts(f, tau, 0, gamma),
    [_F, gamma < beta, beta > -1],
    [(1, _rest(_F)), (c, _power(beta, others=gamma))],
)
LINE = _rule(
    "A line has no fractional power.",
    Starts(h, tau, 0, beta),
    [inside(Eq(at_end(h), a + b * t))],
    [(a, _power(0)), (b, _power(1))],
)
LINEAR = _rule(
    "Fractional terms add up.",
    Starts(h, tau2, a * c + b * e, beta),
    [_F, _G, inside(Eq(at_end(h, tau2), q + a * at_end(f) + b * at_end(g)))],
    [(a, _rest(_F)), (b, _rest(_G)), (q, _power(0))],
)


def multiple(f: Any, c: Any, **values: Any) -> list[Any]:
    """Return that rule for h = q + a·f, where f has the coefficient c."""
    return LINEAR(f=f, g=f, c=c, e=c, b=0, **values)


_SMALL = Min(1, beta) / 2
_F_REST = without(f, tau, At(f, tau) + c * t**beta, 0, beta)
_MOVED = without(f, tau, At(f, tau), _SMALL, beta - _SMALL / 2)
_VANISHES = Let(_F, Continuous(f), _FRACTIONAL, AN_END).then(
    "What is left after the value vanishes to a positive order.",
    _MOVED,
    [EXPANSION, as_a_sum(_MOVED, (1, _F_REST), (c, _power(beta, *_MOVED.args[1:])))],
)
_FACTORS = dict(zip(["f", "α", "β", "g", "α_2", "β_2"], [*_MOVED.args, *_VANISHES(f=g)[0].claim.args], strict=True))
TIMES = _rule(
    "In a product, each fractional term is multiplied by the other factor's value.",
    Starts(h, tau, At(f, tau) * e + At(g, tau) * c, beta),
    [_F, _G, Continuous(f), Continuous(g), _FRACTIONAL, AN_END, inside(Eq(at_end(h), at_end(f) * at_end(g)))],
    [(At(g, tau), _rest(_F)), (At(f, tau), _rest(_G)), (1, PRODUCT(**_FACTORS)), (-At(f, tau) * At(g, tau), _power(0))],
    _VANISHES,
    _VANISHES(f=g, c=e),
)

_SHIFTED, _INNER = AT_AN_INNER_POINT.claim.atoms(SmoothAround).pop().args
_THROUGH = SMOOTH_OUTER(g=_SHIFTED, f=_INNER, a=0, α=0, b=c)
INTERIOR = _rule(
    "Inside (−1, 1) the outer function is smooth, and multiplies the term by its slope.",
    Starts(g, tau, At(Slope(h), At(f, tau)) * c, beta),
    [_F, Continuous(f), _FRACTIONAL, AN_END, *AT_AN_INNER_POINT.given, inside(Eq(at_end(g), At(h, at_end(f))))],
    [(1, _THROUGH), (At(h, At(f, tau)), _power(0))],
    [EXPANSION, AT_AN_INNER_POINT, TENDS_TO_ITS_VALUE, as_a_sum(_THROUGH[0].given[0], (1, _F_REST))],
)

_ROUGH = InQ(Map(t, At(g, t) - c * t**nu), nu, nu)
_ROOT = InQ(Map(t, At(g, At(f, t)) - c * a**nu * t ** (alpha * nu)), alpha * nu, alpha * nu)
POWER_OF_POWER = Step(
    "A leading power of a leading power is the leading power of the composition.",
    _ROOT,
    as_a_sum(_ROOT, (1, ROUGH_OUTER(g=_ROUGH.args[0], δ=nu)), (c, POWER_OUTER(δ=nu))),
    given=[
        _ROUGH,
        InQ(Map(t, At(f, t) - a * t**alpha), alpha, alpha),
        And(a > 0, alpha > 0, nu > 0),
        inside(And(At(f, t) > 0, At(f, t) < 2)),
    ],
)

# The inner function leaves 1 with a positive slope, so that the outer one is met at its own end τ.
_SLOPE, _GAP, _P = At(Slope(f), 1), Map(t, 1 - at_end(f, 1)), WholePart(h, tau, nu)
_LEAVES = [Starts(f, 1, c, beta), Continuous(f), _FRACTIONAL, beta > 1, Eq(At(f, 1), 1), _SLOPE > 0]
_F_FINE = without(f, 1, At(f, 1) - _SLOPE * t + c * t**beta, 1, beta)
_OUTER = Map(t, at_end(h) - At(_P, t))
_SINGULAR = POWER_OF_POWER(g=_OUTER, c=e, f=_GAP, a=_SLOPE, α=1)
_SMOOTH = SMOOTH_OUTER(g=_P, f=_GAP, a=_SLOPE, α=1, b=-c)
_GAP_VANISHES = Textbook(CALCULUS, TendsToZero(_GAP), given=[Continuous(f), Eq(At(f, 1), 1)])
_OF_THE_GAP = Let(*_LEAVES, Polynomial(_P)).then(
    "The whole powers of the outer function are a polynomial, which is smooth.",
    _SMOOTH[0].claim,
    [
        _SMOOTH,
        EXPANSION(τ=1),
        _GAP_VANISHES,
        POLYNOMIALS_ARE_SMOOTH(g=_P, f=_GAP),
        as_a_sum(_SMOOTH[0].given[0], (-1, _F_FINE)),
    ],
)
_AT_THE_END = [
    *_LEAVES,
    inside(Abs(at_end(f, 1)) < 1),
    Starts(h, tau, e, nu),
    Continuous(h),
    nu > 0,
    Not(Whole(nu)),
    AN_END,
]
_ITS_TERM = Let(*_AT_THE_END).then(
    "Its fractional power meets the inner function's slope.",
    _SINGULAR[0].claim,
    [
        [_SINGULAR, EXPANSION(τ=1), EXPANSION(f=h, c=e, β=nu)],
        as_a_sum(_SINGULAR[0].given[0], (1, without(h, tau, At(_P, t) + e * t**nu, nu, nu))),
        as_a_sum(_SINGULAR[0].given[1], (-1, _F_FINE), (-c, _power(beta, 1, 1))),
    ],
)
_P_SLOPE = At(Slope(_P), 0)
BOUNDARY = _rule(
    "At its end the outer function adds a fractional term of its own.",
    Starts(g, tau2, e * _SLOPE**nu + Choice(nu < beta, 0, tau * At(Slope(h), tau) * c), nu),
    [*_AT_THE_END, nu <= beta, inside(Eq(at_end(g, tau2), At(h, tau * at_end(f, 1))))],
    [
        (1, _ITS_TERM()),
        (1, _OF_THE_GAP()),
        (At(_P, 0), _power(0, others=nu)),
        (_P_SLOPE * _SLOPE, _power(1, others=nu)),
        (Choice(nu < beta, -_P_SLOPE * c, 0), _power(Choice(nu < beta, beta, 1), others=nu)),
    ],
    EXPANSION(f=h, c=e, β=nu),
)
