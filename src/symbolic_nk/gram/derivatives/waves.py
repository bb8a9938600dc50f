"""The channels of a line plus sines and cosines, in closed form. Quadrature could not follow a large variance."""

import math
from typing import Any

import numpy as np

from symbolic_nk.gram.closed_duals import Waves
from symbolic_nk.gram.derivatives.channels import Channels
from symbolic_nk.gram.gaussian_integrals import hermite
from symbolic_nk.numerics.floats import Floats


def of_waves(channels: Channels, form: Waves, a: Floats, b: Floats, cosines: Floats, sines: Floats) -> Floats:
    """Return the channels, from E z^p·exp(iκz) = i^p·He_p(κ)·exp(−κ²/2) and E He_r(e)·exp(iτe) = (iτ)^r·exp(−τ²/2)."""
    nus, sigmas, most = b * cosines, b * sines, channels.columns[2].max() + 3
    values, factors = np.zeros((len(channels.places), len(a))), _factors(form, max(channels.tops))
    norms = np.sqrt([[math.factorial(p)] for p in range(most)])
    for omega, left in factors.items():
        for other, right in factors.items():
            kappa, tau = omega * a + other * nus, other * sigmas
            along = hermite(kappa, most, np.exp(-(kappa * kappa + tau * tau) / 2)) * norms
            across = np.vander(tau, channels.columns[3].max() + 1, increasing=True).T
            for row, (i, j, p, r) in zip(values, channels.places, strict=True):
                # The line is the only term that is no exponential: it brings a factor u = az, or v = νz + σe.
                terms: list[tuple[int, Any]] = [(p, left[i]), (p + 1, form.slope * a)]
                for k, first in terms[: 1 + (omega == i == 0)]:
                    row += np.real(first * right[j] * 1j ** (k + r)) * along[k] * across[r]
                    if other == j == 0 and r < 2:
                        row += np.real(first * 1j ** (k + 1 - r)) * along[k + 1 - r] * form.slope * (nus, sigmas)[r]
    i, j, *_ = channels.columns
    return values / (channels.tables.sizes(a)[i] * channels.tables.sizes(b)[j] * [[c.norm] for c in channels.places])


def _factors(form: Waves, top: int) -> dict[float, list[complex]]:
    """Return for each frequency ω the factor of exp(iωx) in each derivative."""
    found: dict[float, list[complex]] = {0: [form.start - sum(A for _, A, _ in form.waves), form.slope, *[0] * top]}
    for omega, A, B in form.waves:
        for sign in (1, -1):
            found[sign * omega] = [complex(A, -sign * B) / 2 * (1j * sign * omega) ** k for k in range(top + 1)]
    return found
