"""Hermite coefficients as numbers."""

from functools import partial
from typing import Any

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

    def compute(part: Activation, orders: list[int], bits: int) -> list[arb]:
        rounded = accurate(variance, bits + 64).mid()  # The Gaussian's far tail amplifies an error in the variance.
        values = symmetric_coefficients(part.spans, rounded, orders[0] % 2, orders[-1] // 2 + 1, bits)
        if not variance.is_Integer:
            values = values + arb(0, max(map(arb.abs_upper, values)) * arb(2) ** -(bits + 16))
        return [values[n // 2] for n in orders]

    found: dict[int, arb] = {}
    vanishes = partial(hermite_vanishes, phi, variance=variance)
    for parity, part in enumerate((phi.even, phi.odd)):
        if not part.is_zero:
            orders = range(parity, count if part.degree is None else min(count, part.degree + 1), 2)
            found |= refine(partial(compute, part), orders, digits, vanishes, "Hermite coefficient", extra_bits=24)
    return deliver([found.get(n, arb(0)) for n in range(count)], digits)
