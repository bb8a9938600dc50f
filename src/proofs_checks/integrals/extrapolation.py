"""Coefficients of powers from samples, each with an estimate of its error."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mpmath import mp, mpf

from proofs_checks.integrals.quadrature import DIGITS, Function, real, working


class Estimate(NamedTuple):
    """A value, and how far it moved when the sample farthest from the limit was left out."""

    value: mpf
    error: mpf


def fit_powers(
    steps: Sequence[Any], values: Sequence[Any], exponents: Sequence[Any], digits: int = DIGITS
) -> list[Estimate]:
    """Fit values = Σ c_i·step^exponents[i], with as many samples as exponents; return all c_i but the last.

    Exponents rise and steps fall.
    """
    with working(2 * digits):
        unit, powers = real(steps[0]), [real(exponent) for exponent in exponents]
        rows = [[(real(step) / unit) ** power for power in powers] for step in steps]
        column = [real(value) for value in values]
        full = mp.lu_solve(rows, column)
        short = mp.lu_solve([row[:-1] for row in rows[1:]], column[1:])
        return [Estimate(a / unit**p, abs(a - b) / unit**p) for a, b, p in zip(full, short, powers, strict=False)]


def boundary_coefficients(
    kappa: Function, at: int, exponents: Sequence[Any], digits: int = DIGITS, largest: Any = "1/1000"
) -> list[Estimate]:
    """Fit κ(at·(1 − ε)) = Σ c_i·ε^exponents[i] on 0 < ε ≤ `largest`; return all c_i but the last.

    κ must have `digits` digits. If it has a power that the list lacks, the values mean nothing and the
    errors no longer come near 10^(−digits).

    >>> root = boundary_coefficients(mp.acos, 1, [k / 2 for k in range(16)])[1]
    >>> mp.nstr(root.value**2, 15), root.error < 1e-20
    ('2.0', True)
    """
    with working(digits):
        size = len(exponents)
        # Chebyshev points in √ε keep the fit well conditioned.
        steps = [real(largest) * mp.cospi(mpf(2 * i + 1) / (4 * size)) ** 4 for i in range(size)]
        points = [at * (1 - step) for step in steps]
        return fit_powers([1 - at * p for p in points], [kappa(p) for p in points], exponents, digits)
