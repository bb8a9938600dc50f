"""The laws of eigenvalues that fall faster than every power, and those of sums and products of kernels."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import sympy
from mpmath import mp, mpf

from proofs_checks import Limit, Numerical, Part, Statement, Variant
from proofs_checks.decay.formulas import Formula
from proofs_checks.decay.laws import PARITIES
from proofs_checks.decay.measured import Subject, centred
from proofs_checks.decay.networks import crossed
from proofs_checks.definitions.networks import Net
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.evidence.base import number
from proofs_checks.integrals.branches import literal
from proofs_checks.library.derived import kernel_of
from symbolic_nk.symbols import t

DEGREES = range(18, 43, 6)  # The odd ones are each larger by 1.
LOW_DEGREES = range(12)
DIGITS = 24  # of κ(1). The smallest eigenvalue of these cases is about 1e-19 of it.
TOLERANCE = 0.01


@dataclass(frozen=True)
class Combined:
    """One kernel, or the sum or the product of several."""

    parts: tuple[Subject, ...]
    operation: Callable[[Any, Any], Any] = operator.add

    def __str__(self) -> str:
        return repr(self.in_library())

    def in_library(self) -> Any:
        return reduce(self.operation, map(kernel_of, self.parts))

    def law(self, d: int, parity: int) -> Any:
        """Return what the library derives."""
        return getattr(self.in_library().decay(d), PARITIES[parity])


@lru_cache(maxsize=32)
def _judged(kappa: Combined, d: int, count: int) -> list[mpf]:
    kernels = [part.judged_kernel(DIGITS) for part in kappa.parts]
    return eigenvalues(lambda at: reduce(kappa.operation, (kernel(at) for kernel in kernels)), d, range(count), DIGITS)


def _case(d: int, *parts: Subject, operation: Any = operator.add) -> dict[str, Any]:
    return {"kappa": Combined(parts, operation), "d": d}


def _net(phi: str, kind: str = "NNGP", depth: int = 2, **sigmas: Any) -> Net:
    return Net(literal(phi), kind, depth, **sigmas)


def _scaled(more_exponent: Any = 0, rate_factor: Any = 1) -> Callable[..., list[mpf]]:
    """Return a function that divides the eigenvalues by the law without its constant, so that they tend to that."""

    def scaled(kappa: Combined, d: int, parity: int, at: Sequence[mpf]) -> list[mpf]:
        law, spectrum = kappa.law(d, parity), _judged(kappa, d, DEGREES[-1] + 2)[parity:]
        exponent, rate = number(law.exponent + more_exponent), number((law.rate or 0) * rate_factor)
        # Centring the degree would change the constant of a geometric law.
        growth = [l + parity for l in DEGREES] if law.form == "geometric" else [n ** number(law.power or 0) for n in at]
        return [spectrum[l] * n**exponent * mp.exp(rate * g) for l, n, g in zip(DEGREES, at, growth, strict=True)]

    return scaled


def _law(name: str, says: str, cases: Sequence[dict[str, Any]], *, has_rate: bool = True) -> Part:
    def constant(factor: Any) -> Any:
        return lambda kappa, d, parity: factor * kappa.law(d, parity).constant

    wrong = [
        Variant("the constant larger by 10%", claimed=constant(sympy.Rational(11, 10))),
        Variant("the exponent larger by 1/3", computed=_scaled(more_exponent=sympy.Rational(1, 3))),
    ]
    if has_rate:
        wrong.append(Variant("the rate smaller by 1%", computed=_scaled(rate_factor=sympy.Rational(99, 100))))
    evidence = Limit(
        how=f"Eigenvalues of degrees {DEGREES[0]} to {DEGREES[-1] + 1} from the definitions, in mpmath, are divided by "
        "the library's law without its constant, and extrapolated.",
        cases=crossed(cases, parity=[0, 1]),
        at=lambda d, parity: centred([l + parity for l in DEGREES], d),
        step=lambda kappa, d, parity: kappa.law(d, parity).power or 1,
        computed=_scaled(),
        claimed=constant(1),
        tolerance=TOLERANCE,
    )
    return Part(name, says, evidence, variants=wrong)


# Both have the variance 25/16, so they share their Hermite coefficients. The parities of the NTK differ.
TANH = _net("tanh", sigma_b=sympy.Rational(3, 4))
TANH_NTK = _net("tanh", "NTK", sigma_w=sympy.Rational(5, 4), sigma_i=0)
ERF = _net("erf", sigma_w=2)
POLE = Formula(1 / (2 - t))

root_exponential = Statement(
    "extension-root-exponential",
    "The law of an activation with a complex singularity",
    uses=["theorem-D.10"],
    parts=[
        _law(
            "",
            "μ_l ~ C·l^(−p)·exp(−r·l^(2/3)) for each parity, with the exact C, p and r that decay gives.",
            [_case(2, TANH), _case(2, TANH_NTK)],
        )
    ],
)

geometric = Statement(
    "extension-geometric",
    "The law of an entire activation of Gaussian growth, and of an analytic formula",
    uses=["theorem-D.10"],
    parts=[
        _law(
            "",
            "μ_l ~ C·l^(−p)·exp(−r·l) for each parity, with the exact C, p and r that decay gives.",
            [
                _case(2, ERF),
                _case(1, _net("gelu", "NTK", sigma_w=2, sigma_i=0)),
                _case(3, Formula(sympy.log(5 - 4 * t))),
            ],
        )
    ],
)


def _waves(kappa: Combined, d: int, digits: int) -> list[Any]:
    return [kappa.law(d, l % 2).law(l, digits) for l in LOW_DEGREES[1:]]


factorial = Statement(
    "extension-factorial",
    "The eigenvalues of waves and exponentials",
    uses=["theorem-D.10"],
    notes=["At depth 3 and more, log μ_l nears its first term too slowly for eigenvalues to test that."],
    parts=[
        Part(
            "",
            "At depth 2 the sum of Bessel functions that decay gives is the exact eigenvalue, for l ≥ 1.",
            Numerical(
                how=f"The degrees up to {LOW_DEGREES[-1]} against the Funk–Hecke integral in mpmath.",
                cases=[
                    _case(2, _net("sin", "NTK")),
                    _case(1, _net("cos", sigma_w=2)),
                    _case(3, Formula(t * sympy.exp(t))),
                ],
                computed=lambda kappa, d: _judged(kappa, d, LOW_DEGREES.stop)[1:],
                claimed=_waves,
                digits=12,
            ),
            variants=[
                Variant("the next dimension", claimed=lambda kappa, d, digits: _waves(kappa, d + 1, digits)),
                Variant(
                    "the law of the even degrees holds for all",
                    claimed=lambda kappa, d, digits: kappa.law(d, 0).law(LOW_DEGREES[1:], digits),
                ),
            ],
        )
    ],
)

combined = Statement(
    "extension-combined",
    "The laws of sums and products of kernels",
    uses=["proposition-B.2", "extension-constants", "extension-root-exponential", "extension-geometric"],
    parts=[
        _law(
            "smooth",
            "The nearest singularity decides. In a product it is weighed by the other factor's value there.",
            [
                _case(2, TANH, Formula(sympy.exp(t / 4)), operation=operator.mul),
                _case(2, ERF, POLE, operation=operator.mul),
                _case(2, ERF, Formula(5 - sympy.sqrt(9 - 8 * t))),
            ],
        ),
        _law(
            "powers",
            "Equal powers at t = ±1 add, and in a product each is weighed by the other factor's value at its end.",
            [
                _case(2, _net("relu", "NTK", sigma_b=0), Formula(sympy.exp(t)), operation=operator.mul),
                _case(2, _net("relu", "NTK", sigma_b=0), Formula(sympy.exp(-sympy.sqrt(2 - 2 * t)))),
            ],
            has_rate=False,
        ),
    ],
)
