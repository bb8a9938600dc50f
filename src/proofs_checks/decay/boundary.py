"""Fractional powers at t = ±1 fitted to a kernel's values in mpmath, and the eigenvalues that they give."""

from collections.abc import Callable
from typing import Any

import sympy
from mpmath import mp, mpf

from proofs_checks.definitions.duals import dual
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import Function, NotConverged, real, working

FITTED_DIGITS = 8
_FURTHER_TERMS = 6
_SHARED_DIGITS = 15  # The digits are a multiple of this, so that fits of several exponents share their integrals.


def _fit(steps: list[mpf], values: list[mpf], powers: list[Any], place: int, digits: int) -> tuple[mpf, mpf]:
    """Fit values = Σ c_i·step^powers[i]. Return one c_i, and how far it moves without the first and largest step."""
    with working(2 * digits):
        exponents = [real(power) for power in powers]
        rows = [[(step / steps[0]) ** exponent for exponent in exponents] for step in steps]
        full, short = mp.lu_solve(rows, values)[place], mp.lu_solve([row[:-1] for row in rows[1:]], values[1:])[place]
        return full / steps[0] ** exponents[place], abs(full - short) / steps[0] ** exponents[place]


def fitted_coefficient(
    near_end: Callable[[int], Function], exponent: Any, unit: Any = sympy.S.Half, scale: Any = 0
) -> mpf:
    """Return the coefficient of ε^exponent in a function that has only whole powers before it.

    `near_end` takes a number of digits and returns that function of ε. Later powers are multiples of `unit`.
    The result has `FITTED_DIGITS` digits of its own size, or of `scale` where it may be 0.
    """
    powers = sorted({*range(int(sympy.ceiling(exponent))), *(exponent + k * unit for k in range(_FURTHER_TERMS + 1))})
    for decades in (2, 3, 6, 12, 24):
        # Closer to the end the later powers matter less, so a fainter term shows, given the digits for it.
        digits = max(30, int(16 + (decades + 1) * max(exponent, 1) / unit + 5 * (decades - 3)))
        digits += -digits % _SHARED_DIGITS
        with mp.workdps(digits + 10):
            steps = [(mpf(10) ** -decades / (k + 1)) ** real(1 / unit) for k in range(len(powers))]
            values = list(map(near_end(digits), steps))
            value, error = _fit(steps, values, powers, powers.index(exponent), digits)
            error += max(map(abs, values)) * mpf(10) ** (3 - digits) / steps[-1] ** real(exponent)
        if error <= max(abs(value), abs(scale)) / 10**FITTED_DIGITS:
            return value
    raise NotConverged(f"The coefficient of ε^({exponent}) does not settle: {mp.nstr(value, 8)} ± {mp.nstr(error, 1)}.")


def dual_coefficient(phi: Any, tau: int, m: int, scale: Any = 0, variance: Any = 1) -> mpf:
    """Return the coefficient of t^(m+1/2) in dual(φ)(τ(1 − t)), fitted to the Gaussian integral's values."""
    phi = literal(phi)
    return fitted_coefficient(
        lambda digits: lambda step: dual(phi, tau * (1 - step), variance, digits), m + sympy.S.Half, scale=scale
    )


def parity_coefficient(subject: Any, parity: int, exponent: Any) -> mpf:
    """Return c₊ ± c₋, the coefficient of ε^exponent in κ(1 − ε) ± κ(−1 + ε), with − for odd degrees."""

    def near_end(digits: int) -> Function:
        kappa = subject.judged_kernel(digits)
        # The constant keeps the values as large as κ(1), to which their errors are relative.
        return lambda step: 3 * kappa(1) + kappa(1 - step) + (-1) ** parity * kappa(step - 1)

    return fitted_coefficient(near_end, exponent, subject.unit)


def power_constant(exponent: Any, d: int) -> mpf:
    """Return C(d, ν) of Theorem D.5: the eigenvalues of (1 − t)^ν approach C·l^(−d−2ν)."""
    nu, half = real(exponent), mpf(d) / 2
    return 2**nu * mp.gamma(d) * mp.gamma(nu + half) / (mp.gamma(half) * mp.gamma(-nu))


def judged_constant(subject: Any, d: int, parity: int, exponent: Any) -> mpf:
    """Return the C of μ_l ~ C·l^(−exponent), from the kernel's values next to ±1."""
    nu = (exponent - d) / 2
    return parity_coefficient(subject, parity, nu) * power_constant(nu, d)
