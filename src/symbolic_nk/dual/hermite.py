"""Hermite coefficients as numbers."""

from typing import Any

import sympy
from flint import arb

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.dual.exact.hermite_formulas import hermite_vanishes
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import accurate, deliver
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.refinement import refine
from symbolic_nk.reading.numbers import checked_digits, exact, whole_number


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
    if sign_of(variance) != 1:
        raise InvalidInput(f"The variance must be positive, not {variance}.")
    values: dict[int, arb] = {}
    for parity in (0, 1):
        values |= _of_parity(phi, parity, count, variance, digits)
    return deliver([values.get(n, arb(0)) for n in range(count)], digits)


def _of_parity(phi: Activation, parity: int, count: int, variance: sympy.Expr, digits: int | None) -> dict[int, arb]:
    part = phi.odd if parity else phi.even
    if part.is_zero:
        return {}

    def compute(orders: list[int], bits: int) -> list[arb]:
        # The Gaussian's far tail amplifies an error in the variance.
        rounded = accurate(variance, bits + 64).mid()
        values = symmetric_coefficients(part.spans, rounded, parity, orders[-1] // 2 + 1, bits)
        if not variance.is_Integer:
            values = values + arb(0, max(map(arb.abs_upper, values)) * arb(2) ** -(bits + 16))
        return [values[n // 2] for n in orders]

    orders = range(parity, count if part.degree is None else min(count, part.degree + 1), 2)
    return refine(compute, orders, digits, lambda n: hermite_vanishes(phi, n, variance), "Hermite coefficient", 24)
