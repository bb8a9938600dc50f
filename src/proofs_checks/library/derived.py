"""The library's kernel for a case, the laws that it derives, and their measurement on its own eigenvalues."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks.cases import Case, show
from proofs_checks.decay.formulas import Combined, Formula
from proofs_checks.decay.laws import FASTER_THAN_POWERS, PARITIES, Law, Laws, power
from proofs_checks.decay.measured import Spectrum, Subject, centred
from proofs_checks.decay.powers import PowerNet
from proofs_checks.evidence.asymptotic import Growth, Limit
from proofs_checks.evidence.base import Outcome
from proofs_checks.integrals.quadrature import real

LOW_DEGREES = 24
# Degrees at which a power law is measured, from the cheapest to the farthest.
LADDERS = (
    range(120, 240, 20),
    range(1_000, 1_500, 90),
    range(10_000, 15_000, 900),
    [10**4, 10**5, 10**6, 10**7, 10**8, 10**9 - 2],
)
# Eigenvalues that fall faster than any power cost too many bits far out.
MODERATE_DEGREES = (56, 58, 60)
STEEP_DEGREES = ((8, 16, 32, 64), (64, 128, 256, 512))
DIGITS = 18
TOLERANCE = 0.001


@lru_cache(maxsize=256)
def kernel_of(kappa: Any) -> Any:
    """Return the library's kernel."""
    match kappa:
        case Combined():
            return kappa.join(kernel_of(kappa.first), kernel_of(kappa.second))
        case Formula():
            return nk.DotProductKernel(kappa.expr)
        case PowerNet():
            return getattr(nk, kappa.kind)(kappa.formula, kappa.depth, sigma_b=kappa.bias)
    layers = [nk.Activation(phi.expr if phi.source is None else phi.source) for phi in kappa.activations]
    return getattr(nk, kappa.kind)(layers, len(layers) + 1, **kappa.options)


def derived_law(kappa: Subject, d: int, parity: int, terms: int = 1) -> Any:
    """Return the library's own object for one parity's law."""
    return getattr(kernel_of(kappa).decay(d, terms=terms), PARITIES[parity])


@lru_cache(maxsize=1024)
def derived_decay(kappa: Subject, d: Any) -> Laws:
    """Return the laws that the library's `decay` states."""

    def law(part: Any) -> Law:
        return power(part.exponent) if part.kind == "power" else Law(part.kind, part.last_degree)

    decay = kernel_of(kappa).decay(d)
    return law(decay.even), law(decay.odd)


def derived_space(kappa: Subject, d: Any) -> Laws:
    """Return the laws of the space that the library's `rkhs` states."""

    def law(part: Any) -> Law:
        if part.order is None:
            return Law("finite", part.last_degree)
        return FASTER_THAN_POWERS if part.order == sympy.oo else power(2 * part.order)

    space = kernel_of(kappa).rkhs(d)
    return law(space.even), law(space.odd)


@lru_cache(maxsize=2048)
def eigenvalues(kappa: Subject, d: int, degrees: Sequence[int]) -> list[mpf]:
    """Return the library's eigenvalues. The degrees are a tuple or a range."""
    return kernel_of(kappa).eigenvalues(d, degrees, digits=DIGITS)


@dataclass(frozen=True, kw_only=True)
class LibrarySpectrum(Spectrum):
    """As `Spectrum`, on the library's eigenvalues, which reach far higher degrees."""

    how: str = (
        f"Rates are fitted to the library's eigenvalues, at degrees from {LADDERS[0][0]} on for a power, and the "
        f"first {LOW_DEGREES} must be positive. Zeros come from the definitions."
    )

    def is_positive(self, kappa: Subject, case: Case, l: int, noise: mpf) -> bool:
        return bool(0 < eigenvalues(kappa, case["d"], (l,))[0] < 2 * noise)

    def measure(self, kappa: Subject, parity: int, law: Law, case: Case) -> Outcome:
        d, low = case["d"], range(parity, LOW_DEGREES, 2)
        for l, value in zip(low, eigenvalues(kappa, d, low), strict=True):
            is_zero = law.kind == "finite" and (law.value is None or l > law.value)
            if value != 0 if is_zero else value <= 0:
                return Outcome(False, f"the library gives μ_{l} = {show(value)}, claimed {law}")
        if law.kind == "finite":
            return super().measure(kappa, parity, law, case)
        if law.kind == "power":
            return _power_law(kappa, d, parity, law)
        for degrees in STEEP_DEGREES:
            at = tuple(l + parity for l in degrees)
            outcome = Growth(computed=eigenvalues(kappa, d, at), at=at, claimed=-sympy.oo).examine({})
            if outcome.holds:
                break
        return outcome._replace(quality="ever steeper slopes")


def _power_law(kappa: Subject, d: int, parity: int, law: Law) -> Outcome:
    degrees, step = far_degrees(kappa, d, parity), correction_step(kappa, d, parity)
    values = eigenvalues(kappa, d, degrees)
    fit = Growth(computed=values, at=centred(degrees, d), step=step, claimed=-law.value, tolerance=TOLERANCE)
    outcome = fit.examine({})
    if outcome.holds is False and step and abs(_over_law(kappa, d, degrees)[-1] - 1) > 0.5:
        return Outcome(None, f"the power law begins past these degrees: {outcome.figures}")
    return outcome._replace(quality=f"exponent within {TOLERANCE}")


def correction_step(kappa: Subject, d: int, parity: int) -> sympy.Rational | None:
    """Return the power of 1/l in which a power law is corrected, or None if the library derives no such law."""
    return 2 * kappa.unit if derived_decay(kappa, d)[parity].kind == "power" else None


@lru_cache(maxsize=1024)
def far_degrees(kappa: Subject, d: int, parity: int) -> tuple[int, ...]:
    """Return degrees of one parity at which to measure a rate.

    A faint kink, or a deep network, reaches its power law late. So these are the cheapest degrees from which
    the library's own law can be told. The rate that is then measured there does not use that law.
    """
    if (step := correction_step(kappa, d, parity)) is None:
        return tuple(l + parity for l in MODERATE_DEGREES)
    for ladder in LADDERS:
        degrees = tuple(l + parity for l in ladder)
        fit: dict[str, Any] = {"computed": _over_law(kappa, d, degrees), "at": centred(degrees, d), "step": step}
        tests = Limit(claimed=1, tolerance=TOLERANCE / 20, **fit), Growth(claimed=0, tolerance=TOLERANCE / 3, **fit)
        if all(test.examine({}).holds for test in tests):
            break
    return degrees


def _over_law(kappa: Subject, d: int, degrees: Sequence[int]) -> list[mpf]:
    """Return the eigenvalues divided by the library's power law, which must tend to 1."""
    law, values = derived_law(kappa, d, degrees[0] % 2), eigenvalues(kappa, d, degrees)
    pairs = zip(centred(degrees, d), values, strict=True)
    return [mu * n ** real(law.exponent) / real(law.constant) for n, mu in pairs]
