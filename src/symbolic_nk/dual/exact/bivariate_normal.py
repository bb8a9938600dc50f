"""The values of the bivariate normal distribution function Φ₂, in balls, in mpmath and in floats."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import mpmath
import numpy as np
from flint import acb, arb, ctx

from symbolic_nk.numerics.balls import LN2, log_size, to_mpf
from symbolic_nk.numerics.precision import GUARD_BITS, precision, shielded, whole_words

_NEGLIGIBLE = 40.0  # In floats, Φ₂ drops what is this many e-folds below the integrand's peak.
_PANELS, _NODES = 64, 16  # of the Gauss–Legendre rule in floats
_TINY = 1e-150  # This keeps A/B finite and nonzero in floats.
_CORRELATION_ROUNDING = 1e-14  # Rounding may leave a correlation this far outside [−1, 1].
_TIGHT_BITS = 4  # Derivatives that are known to so many bits across a box bound the change well.
_GUARD_BITS = 2 * GUARD_BITS


def cdf_ball(h: arb, k: arb, rho: arb) -> arb:
    """Enclose Φ₂ to full relative accuracy. It increases in each argument, so two corners of the box bound it.

    Closed forms multiply its far tails by large exponentials, where the usual sum of Owen's T functions cancels.
    Integrating the density over the correlation tanh(s), upwards from −1, adds only positive terms:

        Φ₂(h, k; ρ) = Φ₂(h, k; −1) + 1/(2π) ∫ exp(−A(1 + e^(−2s)) − B(1 + e^(2s))) sech(s) ds,

    over s < atanh(ρ), with A = (h + k)²/8 and B = (h − k)²/8.
    """
    if not (h.is_finite() and k.is_finite() and rho.is_finite()) or abs(rho) > 1:
        return arb.nan()
    low = _cdf_at(h.lower(), k.lower(), rho.lower())
    if h.is_exact() and k.is_exact() and rho.is_exact():
        return low
    if (rise := _rise(h, k, rho)).rel_accuracy_bits() > _TIGHT_BITS:  # That spares the second corner its integral.
        return low + rise.union(0)
    return low.union(_cdf_at(h.upper(), k.upper(), rho.upper()))


def _rise(h: arb, k: arb, rho: arb) -> arb:
    """Enclose how far Φ₂ rises from the lowest corner of a box to the highest, by its partial derivatives."""
    h, k, rho = (value.lower().union(value.upper()) for value in (h, k, rho))
    spread = ((1 - rho) * (1 + rho)).sqrt()
    h_given_k, k_given_h = (h - rho * k) / spread, (k - rho * h) / spread
    by_h = _density(h) * (_normal(k_given_h) * h.rad() + _density(k_given_h) / spread * rho.rad())
    return 2 * (by_h + _density(k) * _normal(h_given_k) * k.rad())


def _normal(z: arb) -> arb:
    return (-z / arb(2).sqrt()).erfc() / 2


def _density(z: arb) -> arb:
    return (z * z / -2).exp() / (2 * arb.pi()).sqrt()


def _cdf_at(h: arb, k: arb, rho: arb) -> arb:
    if rho >= 1:
        return _normal(h.min(k))
    opposed = _normal(h.min(k)) - _normal(-h.max(k)) if h > -k else arb(0)
    if rho <= -1:
        return opposed
    bits = ctx.prec
    exponent = 1 + (h * h + k * k) / (1 - abs(rho))  # An exponential loses as many bits as its exponent has.
    with precision(whole_words(bits + _GUARD_BITS + min(int(log_size(exponent) / LN2), bits))):
        (a, b), top = _rates(h, k), rho.atanh()
        integrand = partial(_integrand, a, b)
        peak = (((a + 1) / (b + 1)).log() / 4).min(top).mid()
        height = integrand(acb(peak)).real
        if a < (1 + h * h) * arb(4) ** (4 - bits):
            # Here h = −k but for rounding. In y = e^s the long tail is short, and dropping A costs ≤ √(πA).
            start, tail = peak, -4 * a.abs_upper().sqrt() * (-b).exp()
            early = _integral(lambda y: (-a - b * (1 + y * y)).exp() / (1 + y * y), arb(0), start.exp(), height, bits)
            opposed += early / arb.pi()
        else:
            # Below this the integrand is negligible, by its decay as exp(−A·e^(−2s)).
            start = ((a / (bits - height.log())).log() / 2).mid()
            tail = 2 * (start - a * (1 + (-2 * start).exp()) - b).exp()
        # A search in ρ asks for many nearby values. They share the integral up to a whole number.
        if (mark := top.mid().floor()) > peak:
            body = _shared_integral(h, k, start, mark, height.mid(), bits, ctx.prec)
            body += _integral(integrand, mark, top, height, bits)
        else:
            body = _integral(integrand, start, top, height, bits)
        return opposed + (body + tail.union(0)) / (2 * arb.pi())


def _rates(h: arb, k: arb) -> tuple[arb, arb]:
    return (h + k) * (h + k) / 8, (h - k) * (h - k) / 8


def _integrand(a: arb, b: arb, s: acb) -> acb:
    square = (2 * s).exp()
    return (-a * (1 + 1 / square) - b * (1 + square)).exp() * s.sech()


@lru_cache(maxsize=256)
def _shared_integral(h: arb, k: arb, low: arb, high: arb, size: arb, bits: int, _working_bits: int) -> arb:
    return _integral(partial(_integrand, *_rates(h, k)), low, high, size, bits)


def _integral(integrand: Callable[[acb], acb], low: arb, high: arb, size: arb, bits: int) -> arb:
    """Enclose the integral of a meromorphic function, to `bits` of its own size or of `size`."""
    tolerance = arb(2) ** -bits
    try:
        return acb.integral(lambda z, _: integrand(z), low, high, rel_tol=tolerance, abs_tol=size * tolerance).real
    except SystemError as error:
        # flint goes on after the integrand has raised, as it does on Ctrl-C. Each later call adds a SystemError.
        first: BaseException = error
        while isinstance(first, SystemError) and (earlier := first.__cause__ or first.__context__):
            first = earlier
        raise first from None


def cdf_mpf(h: Any, k: Any, rho: Any) -> mpmath.mpf:
    """Return Φ₂ at mpmath's working precision."""
    bits = mpmath.mp.prec
    with precision(bits + _GUARD_BITS):
        return to_mpf(cdf_ball(*(arb(mpmath.mpf(value)) for value in (h, k, rho))), bits)


@shielded
def cdf_floats(h: Any, k: Any, rho: Any) -> Any:
    """Return Φ₂ for floats or arrays."""
    from scipy.special import ndtr

    h, k, rho = np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in (h, k, rho)))
    a, b = (h + k) ** 2 / 8 + _TINY, (h - k) ** 2 / 8 + _TINY
    with np.errstate(divide="ignore", invalid="ignore"):
        top = np.arctanh(np.where(np.abs(rho) < 1 + _CORRELATION_ROUNDING, np.clip(rho, -1, 1), np.nan))
    top = np.clip(top, -2 * _NEGLIGIBLE, _NEGLIGIBLE)
    square = np.minimum(np.sqrt(a / b), np.exp(2 * top))
    level = a / square + b * square + 2 * _NEGLIGIBLE
    root = level / 2 * (1 + np.sqrt(np.maximum(1 - 4 * (a / level) * (b / level), 0)))
    end = np.minimum(np.log(root / b) / 2, top)
    start = np.clip(np.log(a / root) / 2, np.minimum(end, 0) - _NEGLIGIBLE, end)

    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    start, width, a, b = (value[..., None] for value in (start, (end - start) / _PANELS, a, b))
    total = np.zeros(h.shape)
    for panel in range(_PANELS):
        s = start + width * (panel + (nodes + 1) / 2)
        total += (width * np.exp(-a * (1 + np.exp(-2 * s)) - b * (1 + np.exp(2 * s))) / np.cosh(s)) @ weights
    return np.maximum(ndtr(np.minimum(h, k)) - ndtr(-np.maximum(h, k)), 0) + total / (4 * np.pi)
