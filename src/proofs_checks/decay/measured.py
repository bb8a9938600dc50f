"""Evidence for a law of decay: signs, zeros and rates, measured from computed eigenvalues."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import mpmath
import sympy
from mpmath import mpf

from proofs_checks.cases import Case, show, value_of
from proofs_checks.decay.laws import PARITIES, Law, derived_decay
from proofs_checks.decay.networks import of_net
from proofs_checks.definitions.polynomials import polynomial_eigenvalue
from proofs_checks.evidence.asymptotic import Growth, Limit
from proofs_checks.evidence.base import Evidence, Outcome, counted, number

LOW_DEGREES = 24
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
_THE_NETWORK = of_net(lambda net: net)


class Subject(Hashable, Protocol):
    """A kernel that both the library and the definitions can compute."""

    @property
    def kernel(self) -> Any: ...

    @property
    def unit(self) -> sympy.Rational: ...

    def judged_eigenvalues(self, d: int, degrees: Sequence[int], digits: int) -> list[mpf]: ...

    def polynomial(self) -> sympy.Poly | None: ...


def eigenvalues(kernel: Any, d: int, degrees: Sequence[int]) -> list[mpf]:
    """Return the library's eigenvalues."""
    return _remembered(kernel, d, tuple(degrees))


@lru_cache(maxsize=2048)
def _remembered(kernel: Any, d: int, degrees: tuple[int, ...]) -> list[mpf]:
    return kernel.eigenvalues(d, degrees, digits=DIGITS)


@dataclass(frozen=True, kw_only=True)
class Spectrum(Evidence):
    """The eigenvalues on S^d of the kernel `computed` follow the laws `claimed`, for even and for odd l.

    A case has the entry ``d``, and ``parity`` if it speaks of only one.
    """

    claimed: Any
    computed: Any = _THE_NETWORK
    extrapolates = True
    how: str = (
        f"Rates are fitted to the library's eigenvalues, at degrees from {LADDERS[0][0]} on for a power, "
        f"and the first {LOW_DEGREES} must be positive. Zeros come from the definitions: exactly for a "
        "polynomial activation, otherwise in mpmath."
    )

    def examine(self, case: Case) -> Outcome:
        subject, laws = value_of(self.computed, case), value_of(self.claimed, case)
        outcomes = []
        for parity in [case["parity"]] if "parity" in case else (0, 1):
            outcome = _measure(subject, case["d"], parity, laws[parity], case["digits"])
            outcomes.append(outcome._replace(figures=f"{PARITIES[parity]} l: {outcome.figures}"))
            if not outcome.holds:
                return outcomes[-1]
        return Outcome(True, "; ".join(o.figures for o in outcomes), {o.quality for o in outcomes})

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        measures = {measure for o in outcomes if o.holds for measure in o.quality} - {None}
        if not measures and all(o.holds for o in outcomes):
            return f"exact on {counted(len(outcomes), 'instance')}"
        return ", ".join(["numerical", *sorted(measures), counted(len(outcomes), "case")])


@lru_cache(maxsize=2048)
def _measure(subject: Subject, d: int, parity: int, law: Law, digits: int) -> Outcome:
    if law.kind == "finite":
        return _finitely_many(subject, d, parity, law, digits)
    low = range(parity, LOW_DEGREES, 2)
    for l, value in zip(low, eigenvalues(subject.kernel, d, low), strict=True):
        if value <= 0:
            return Outcome(False, f"μ_{l} = {show(value)}, claimed positive")
    if law.kind == "power":
        return _power_law(subject, d, parity, law)
    for degrees in STEEP_DEGREES:
        at = [l + parity for l in degrees]
        outcome = Growth(computed=eigenvalues(subject.kernel, d, at), at=at, claimed=-sympy.oo).examine({})
        if outcome.holds:
            break
    return outcome._replace(quality="ever steeper slopes")


def centred(degrees: Sequence[int], d: int) -> list[mpf]:
    """Return l + (d − 1)/2, in which a power law shows far sooner than in l if d is large."""
    return [l + mpf(d - 1) / 2 for l in degrees]


def _power_law(subject: Subject, d: int, parity: int, law: Law) -> Outcome:
    degrees = far_degrees(subject, d, parity)
    step = correction_step(subject, d, parity)
    fit: dict[str, Any] = {"computed": eigenvalues(subject.kernel, d, degrees), "at": centred(degrees, d), "step": step}
    outcome = Growth(claimed=-law.value, tolerance=TOLERANCE, **fit).examine({})
    if outcome.holds is False and step and abs(_over_law(subject, d, degrees)[-1] - 1) > 0.5:
        return Outcome(None, f"the power law begins past these degrees: {outcome.figures}")
    return outcome._replace(quality=f"exponent within {TOLERANCE}")


def correction_step(subject: Subject, d: int, parity: int) -> sympy.Rational | None:
    """Return the power of 1/l in which a power law is corrected, or None if the library derives no such law."""
    return 2 * subject.unit if derived_decay(subject.kernel, d)[parity].kind == "power" else None


@lru_cache(maxsize=1024)
def far_degrees(subject: Subject, d: int, parity: int) -> list[int]:
    """Return degrees of one parity at which to measure a rate.

    A faint kink, or a deep network, reaches its power law late. So these are the cheapest degrees from which
    the library's own law can be told. The rate that is then measured there does not use that law.
    """
    if (step := correction_step(subject, d, parity)) is None:
        return [l + parity for l in MODERATE_DEGREES]
    for ladder in LADDERS:
        degrees = [l + parity for l in ladder]
        fit: dict[str, Any] = {"computed": _over_law(subject, d, degrees), "at": centred(degrees, d), "step": step}
        tests = Limit(claimed=1, tolerance=TOLERANCE / 20, **fit), Growth(claimed=0, tolerance=TOLERANCE / 3, **fit)
        if all(test.examine({}).holds for test in tests):
            break
    return degrees


def _over_law(subject: Subject, d: int, degrees: Sequence[int]) -> list[mpf]:
    law = getattr(subject.kernel.decay(d), PARITIES[degrees[0] % 2])
    return [value / number(law.constant) for value in scaled_eigenvalues(subject, d, degrees, law.exponent)]


def scaled_eigenvalues(subject: Subject, d: int, degrees: Sequence[int], exponent: Any) -> list[mpf]:
    """Return numbers that tend to C if μ_l ~ C·l^(−exponent)."""
    values = eigenvalues(subject.kernel, d, degrees)
    return [mu * n ** number(exponent) for n, mu in zip(centred(degrees, d), values, strict=True)]


def _finitely_many(subject: Subject, d: int, parity: int, law: Law, digits: int) -> Outcome:
    last = parity - 2 if law.value is None else law.value
    kappa = subject.polynomial()
    if kappa is None:
        values = judged_spectrum(subject, d, max(last + 7, 12), digits)
        noise = max(values) / 10**digits
        signs = [int(mpmath.sign(mpmath.chop(v, noise))) for v in values]
    else:
        values = [polynomial_eigenvalue(kappa, d, l) for l in range(max(last, kappa.degree()) + 3)]
        signs = [sympy.sign(value) for value in values]
    degrees = range(parity, len(values), 2)
    for l, own in zip(degrees, eigenvalues(subject.kernel, d, degrees), strict=True):
        if kappa is None and l <= last and not signs[l] and 0 < own < 2 * noise:
            continue  # Too small for the digits of the run to tell from 0.
        if signs[l] != int(l <= last):
            return Outcome(False, f"μ_{l} = {show(values[l] * abs(signs[l]))}, claimed {law}")
        if mpmath.sign(own) != signs[l]:
            return Outcome(False, f"μ_{l} = {show(values[l])}, but the library gives {show(own)}")
    return Outcome(True, str(law), f"zeros to {digits} digits" if kappa is None else None)


@lru_cache(maxsize=256)
def judged_spectrum(subject: Subject, d: int, count: int, digits: int) -> list[mpf]:
    return subject.judged_eigenvalues(d, range(count), digits)
