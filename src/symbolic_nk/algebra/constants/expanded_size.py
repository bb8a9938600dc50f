"""How long an expression would be if it were multiplied out, found without doing that."""

import math

import sympy

_COUNTLESS = 10**9


def expanded_terms(expr: sympy.Basic) -> int:
    """Bound the number of terms, up to a billion. A function counts for as many as its longest argument."""
    counts = [expanded_terms(argument) for argument in expr.args]
    if expr.is_Pow and expr.exp.is_Rational:
        power = min(abs(expr.exp.p) // expr.exp.q, _COUNTLESS) or 1
        is_vast = min(power, counts[0] - 1) > math.log2(_COUNTLESS)
        return _COUNTLESS if is_vast else min(math.comb(counts[0] + power - 1, power), _COUNTLESS)
    return min(sum(counts) if expr.is_Add else math.prod(counts) if expr.is_Mul else max(counts, default=1), _COUNTLESS)
