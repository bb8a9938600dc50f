"""The exact eigenvalues of a kernel that is a sum of terms c·tᵏ·exp(λt), such as that of sin or exp."""

from functools import cmp_to_key

import sympy

from symbolic_nk.algebra.constants.gamma import short_gamma
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.constants.signs import as_real, compare, is_zero, sign
from symbolic_nk.algebra.plane.numbers import squared_size
from symbolic_nk.dual.families import terms_of
from symbolic_nk.errors import Undecided
from symbolic_nk.spectrum.smooth_laws import FactorialLaw, Wave


def law_of_waves(formula: sympy.Expr, parity: int, d: sympy.Expr) -> FactorialLaw:
    """Return the law of one parity of a formula in x. It leaves out a polynomial part, which ends at its degree."""
    terms = terms_of(formula)
    if terms is None or any(shape.quadratic != 0 or shape.erf for _, shape in terms):
        raise Undecided("The kernel is entire, but no sum of waves and exponentials.")
    # On one parity, a term and its mirror image differ only in their sign.
    mirrored = [(c, shape.power, shape.linear, _half_plane(shape.linear)) for c, shape in terms if shape.linear != 0]
    sums = collected(((k, side * frequency), c * side ** (k + parity)) for c, k, frequency, side in mirrored)
    waves = [Wave(c, k, frequency) for (k, frequency), c in sums.items() if not is_zero(c)]
    *others, first = sorted(waves, key=cmp_to_key(_by_size))
    base, shift = sympy.sqrt(squared_size(first.frequency)) / 2, (d - 1) / 2
    if (others and not _by_size(others[-1], first)) or first.frequency.has(sympy.I):  # The eigenvalues swing.
        return FactorialLaw(1, 1, tuple(waves), shift, base)
    constant = tidy(first.coefficient / first.frequency**first.power * short_gamma(shift + 1))
    return FactorialLaw(1, 1, tuple(waves), shift, base, shift - first.power, constant)


def _half_plane(frequency: sympy.Expr) -> int:
    real, imaginary = as_real(frequency).as_real_imag()
    return sign(real) or sign(imaginary)


def _by_size(first: Wave, second: Wave) -> int:
    return compare(squared_size(first.frequency), squared_size(second.frequency)) or first.power - second.power
