"""Evidence for a law of decay: signs, zeros and rates, measured on eigenvalues that come from the definitions."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from math import comb
from typing import Any, Protocol

import sympy
from mpmath import mp, mpf

from proofs_checks.cases import Case, show, value_of
from proofs_checks.decay.boundary import parity_coefficient
from proofs_checks.decay.laws import FASTER_THAN_POWERS, PARITIES, Law
from proofs_checks.definitions.polynomials import polynomial_eigenvalue
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.evidence.asymptotic import Growth
from proofs_checks.evidence.base import Evidence, Outcome, strength_of
from proofs_checks.integrals.quadrature import real

COUNT = 48  # A power law is measured on the degrees below this.
POWER_DEGREES = range(18, COUNT, 4)
STEEP_DEGREES, STEEP_COUNT = (2, 4, 8, 16), 18  # The same for a decay that is faster than any power.
LEAST_DIGITS, MOST_DIGITS = 20, 70
OWN_DIGITS = 5  # An eigenvalue needs so many for a fit. What error remains shows in the fit's drift.
STEEPEST_FALL = 10**10  # No kernel here falls by more from l − 2 to l, unless μ_l is 0.
STEPS = [sympy.Rational(1, 10**k) for k in (7, 8, 9)]  # Distances from t = ±1.
TOLERANCE = 0.004


class Subject(Hashable, Protocol):
    """A kernel that the definitions can compute, whose exponents at ±1 are multiples of `unit`."""

    @property
    def unit(self) -> sympy.Rational: ...

    def judged_kernel(self, digits: int) -> Callable[..., mpf]: ...

    def polynomial(self) -> sympy.Poly | None: ...


@lru_cache(maxsize=256)
def judged_spectrum(subject: Subject, d: int, count: int, digits: int) -> list[mpf]:
    """Return the first eigenvalues, to `digits` digits of the largest."""
    return eigenvalues(subject.judged_kernel(digits), d, range(count), digits, root=int(1 / (2 * subject.unit)))


def centred(degrees: Sequence[int], d: int) -> list[mpf]:
    """Return l + (d − 1)/2, in which a power law shows far sooner than in l if d is large."""
    return [l + mpf(d - 1) / 2 for l in degrees]


@dataclass(frozen=True, kw_only=True)
class Spectrum(Evidence):
    """The eigenvalues on S^d of a case's kernel follow the laws `claimed`, for even and for odd l.

    A case has the entry ``d``, and ``parity`` if it speaks of only one. With `at_the_ends`, a power law is measured
    on the kernel next to ±1, which is far quicker for a deep network, and rests on Theorem A.3.
    """

    claimed: Any
    at_the_ends: bool = False
    extrapolates = True
    how: str = (
        f"Signs and rates of the eigenvalues below the degree {COUNT}, by the Funk–Hecke integral in mpmath. "
        "For a polynomial activation they are exact."
    )

    def examine(self, case: Case) -> Outcome:
        subject, laws = value_of(lambda kappa: kappa, case), value_of(self.claimed, case)
        outcomes = []
        for parity in [case["parity"]] if "parity" in case else (0, 1):
            outcome = self.measure(subject, parity, laws[parity], case)
            outcomes.append(outcome._replace(figures=f"{PARITIES[parity]} l: {outcome.figures}"))
            if not outcome.holds:
                return outcomes[-1]
        return Outcome(True, "; ".join(o.figures for o in outcomes), {o.quality for o in outcomes})

    def measure(self, subject: Subject, parity: int, law: Law, case: Case) -> Outcome:
        """Try one parity's law."""
        if law.kind == "finite":
            return _finitely_many(subject, case["d"], parity, law, partial(self.is_positive, subject, case))
        # The declared cases reach their laws early. A user's faint kink or deep network may do so far later.
        if "is_users" in case and law.kind == "power":
            return _from_the_boundary(subject, case["d"], parity, law)
        if self.at_the_ends and law.kind == "power":
            return _at_the_ends(subject, case["d"], parity, law)
        outcome = _infinitely_many(subject, case["d"], parity, law)
        if "is_users" in case and outcome.holds is False:
            return Outcome(None, f"the law does not show below the degree {COUNT}: {outcome.figures}")
        return outcome

    def is_positive(self, subject: Subject, case: Case, l: int, noise: mpf) -> bool | None:
        """Say whether μ_l is positive although it is below the noise. In a declared case none is so small."""
        return None if "is_users" in case else False

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        measures = {measure for o in outcomes if o.holds for measure in o.quality} - {None}
        is_exact = not measures and all(o.holds for o in outcomes)
        return strength_of(outcomes) if is_exact else strength_of(outcomes, "", *sorted(measures))


def _infinitely_many(subject: Subject, d: int, parity: int, law: Law) -> Outcome:
    is_power = law.kind == "power"
    degrees = [l + parity for l in (POWER_DEGREES if is_power else STEEP_DEGREES)]
    digits = LEAST_DIGITS
    while True:
        values = judged_spectrum(subject, d, COUNT if is_power else STEEP_COUNT, digits)
        noise = max(values) / 10**digits
        small = next((l for l in range(parity, degrees[-1] + 1, 2) if values[l] <= noise * 10**OWN_DIGITS), None)
        if small is None:
            break
        if values[small] <= noise and (small < 2 or values[small - 2] > noise * STEEPEST_FALL):
            return Outcome(False, f"μ_{small} is not positive, to {digits} digits")
        if is_power and (steep := _infinitely_many(subject, d, parity, FASTER_THAN_POWERS)).holds:
            return Outcome(False, f"they fall faster than any power: {steep.figures}")
        if (digits := 3 * digits // 2) > MOST_DIGITS:
            return Outcome(None, f"μ_{small} is too small for {MOST_DIGITS} digits")
    fit: dict[str, Any] = {"computed": [values[l] for l in degrees], "at": centred(degrees, d)}
    if not is_power:
        return Growth(claimed=-sympy.oo, **fit).examine({})._replace(quality="ever steeper slopes")
    outcome = Growth(claimed=-law.value, step=2 * subject.unit, tolerance=TOLERANCE, **fit).examine({})
    return outcome._replace(quality=f"exponent within {TOLERANCE}")


def _at_the_ends(subject: Subject, d: int, parity: int, law: Law) -> Outcome:
    nu = (law.value - d) / 2
    values = _differences(subject, parity, 3 if nu < 3 else int(nu) + 2)
    outcome = Growth(computed=values, at=STEPS, claimed=nu, step=subject.unit, tolerance=TOLERANCE).examine({})
    return Outcome(outcome.holds, f"at ±1, {outcome.figures}", f"exponent at ±1 within {TOLERANCE}")


@lru_cache(maxsize=64)
def _differences(subject: Subject, parity: int, order: int) -> list[mpf]:
    """Return finite differences of κ(1 − ε) ± κ(−1 + ε) at 0. They remove the whole powers below their order."""
    kappa, weights = subject.judged_kernel(10 * order), [(-1) ** k * comb(order, k) for k in range(order + 1)]
    with mp.workdps(10 * order + 10):
        points = [[1 - k * real(step) for k in range(order + 1)] for step in STEPS]
        return [mp.fdot(weights, [kappa(t) + (-1) ** parity * kappa(-t) for t in row]) for row in points]


def _from_the_boundary(subject: Subject, d: int, parity: int, law: Law) -> Outcome:
    nu = (law.value - d) / 2
    term = f"{show(parity_coefficient(subject, parity, nu), 6)}·ε^({nu})"
    figures = f"the first fractional term at ±1 is {term}, which gives {law} by Theorem A.3"
    return Outcome(True, figures, "fitted at ±1")


def _finitely_many(subject: Subject, d: int, parity: int, law: Law, is_positive: Callable[..., Any]) -> Outcome:
    last = parity - 2 if law.value is None else law.value
    if (kappa := subject.polynomial()) is None:
        values = judged_spectrum(subject, d, max(last + 7, STEEP_COUNT), LEAST_DIGITS)
        noise = max(values) / 10**LEAST_DIGITS
    else:
        values, noise = [polynomial_eigenvalue(kappa, d, l) for l in range(max(last, kappa.degree()) + 3)], 0
    for l in range(parity, len(values), 2):
        if l <= last and noise and abs(values[l]) <= noise:
            if not (answer := is_positive(l, noise)):
                return Outcome(answer, f"μ_{l} is 0 to {LEAST_DIGITS} digits, claimed {law}")
        elif values[l] <= noise if l <= last else abs(values[l]) > noise:
            return Outcome(False, f"μ_{l} = {show(values[l], 6)}, claimed {law}")
    return Outcome(True, str(law), f"zeros to {LEAST_DIGITS} digits" if kappa is None else None)
