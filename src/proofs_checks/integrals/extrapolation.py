"""Coefficients of powers from samples, each with an estimate of its error."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mpmath import mp, mpf

from proofs_checks.integrals.quadrature import DIGITS, real, working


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
