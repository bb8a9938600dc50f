"""The laws of eigenvalues that fall faster than every power, and those of sums and products of kernels."""

from collections.abc import Callable, Sequence
from operator import add, mul
from typing import Any

from mpmath import mp, mpf
from sympy import Rational, exp, log, sqrt

from proofs_checks import Limit, Numerical
from proofs_checks.decay.formulas import Combined, Formula
from proofs_checks.decay.measured import Subject, centred, judged_spectrum
from proofs_checks.decay.networks import crossed
from proofs_checks.definitions.networks import Net
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from proofs_checks.library.claims import constant
from proofs_checks.library.derived import derived_law
from symbolic_nk.symbols import t

DEGREES = range(18, 43, 6)  # The odd ones are each larger by 1.
LOW_DEGREES = range(1, 12)
DIGITS = 24  # of κ(1). The smallest eigenvalue of these cases is about 1e-19 of it.
USES = ["theorem-D.10"]

# Both have the variance 25/16, so they share their Hermite coefficients. The parities of the NTK differ.
TANH = Net(literal("tanh"), sigma_b=Rational(3, 4))
TANH_NTK = Net(literal("tanh"), "NTK", sigma_w=Rational(5, 4), sigma_i=0)
ERF, GELU_NTK = Net(literal("erf"), sigma_w=2), Net(literal("gelu"), "NTK", sigma_w=2, sigma_i=0)
RELU_NTK = Net(literal("relu"), "NTK", sigma_b=0)


def _on(d: int, *kernels: Any) -> list[dict[str, Any]]:
    return [{"kappa": kappa, "d": d} for kappa in kernels]


def _scaled(more_exponent: Any = 0, rate_factor: Any = 1) -> Callable[..., list[mpf]]:
    """Return a function that divides the eigenvalues by the law without its constant, so that they tend to that."""

    def scaled(kappa: Subject, d: int, parity: int, at: Sequence[mpf]) -> list[mpf]:
        law, spectrum = derived_law(kappa, d, parity), judged_spectrum(kappa, d, DEGREES[-1] + 2, DIGITS)[parity:]
        exponent, rate = real(law.exponent + more_exponent), real((law.rate or 0) * rate_factor)
        # Centring the degree would change the constant of a geometric law.
        growth = [l + parity for l in DEGREES] if law.form == "geometric" else [n ** real(law.power or 0) for n in at]
        return [spectrum[l] * n**exponent * mp.exp(rate * g) for l, n, g in zip(DEGREES, at, growth, strict=True)]

    return scaled


def _claim_law(item: Item, name: str, claim: str, cases: Sequence[dict[str, Any]], has_rate: bool = True) -> None:
    item.claim(name, claim)
    item.evidence(
        Limit,
        how=f"Eigenvalues of degrees {DEGREES[0]} to {DEGREES[-1] + 1} from the definitions, in mpmath, are divided by "
        "the library's law without its constant, and extrapolated.",
        cases=crossed(cases, parity=[0, 1]),
        at=lambda d, parity: centred([l + parity for l in DEGREES], d),
        step=lambda kappa, d, parity: derived_law(kappa, d, parity).power or 1,
        computed=_scaled(),
        claimed=constant,
        tolerance=0.01,
    )
    item.wrong("the constant larger by 10%", claimed=lambda kappa, d, parity: constant(kappa, d, parity) * 11 / 10)
    item.wrong("the exponent larger by 1/3", computed=_scaled(more_exponent=Rational(1, 3)))
    if has_rate:
        item.wrong("the rate smaller by 1%", computed=_scaled(rate_factor=Rational(99, 100)))


def _waves(kappa: Subject, d: int, digits: int) -> list[Any]:
    return [derived_law(kappa, d, l % 2).law(l, digits) for l in LOW_DEGREES]


_EXACT = "for each parity, with the exact C, p and r that decay gives."

root = Item("extension-root-exponential", "The law of an activation with a complex singularity", uses=USES)
_claim_law(root, "", f"μ_l ~ C·l^(−p)·exp(−r·l^(2/3)) {_EXACT}", _on(2, TANH, TANH_NTK))

geometric = Item(
    "extension-geometric", "The law of an entire activation of Gaussian growth, and of an analytic formula", uses=USES
)
_ENTIRE = _on(2, ERF) + _on(1, GELU_NTK) + _on(3, Formula(log(5 - 4 * t)))
_claim_law(geometric, "", f"μ_l ~ C·l^(−p)·exp(−r·l) {_EXACT}", _ENTIRE)

waves = Item("extension-factorial", "The eigenvalues of waves and exponentials", uses=USES)
waves.note("At depth 3 and more, log μ_l nears its first term too slowly for eigenvalues to test that.")
waves.claim("", "At depth 2 the sum of Bessel functions that decay gives is the exact eigenvalue, for l ≥ 1.")
waves.evidence(
    Numerical,
    how=f"The degrees up to {LOW_DEGREES[-1]} against the Funk–Hecke integral in mpmath.",
    cases=_on(2, Net(literal("sin"), "NTK")) + _on(1, Net(literal("cos"), sigma_w=2)) + _on(3, Formula(t * exp(t))),
    computed=lambda kappa, d: judged_spectrum(kappa, d, LOW_DEGREES.stop, DIGITS)[1:],
    claimed=_waves,
    digits=12,
)
waves.wrong("the next dimension", claimed=lambda kappa, d, digits: _waves(kappa, d + 1, digits))
waves.wrong(
    "the law of the even degrees holds for all",
    claimed=lambda kappa, d, digits: derived_law(kappa, d, 0).law(LOW_DEGREES, digits),
)

combined = Item(
    "extension-combined",
    "The laws of sums and products of kernels",
    uses=["proposition-B.2", "extension-constants", "extension-root-exponential", "extension-geometric"],
)
_claim_law(
    combined,
    "smooth",
    "The nearest singularity decides. In a product it is weighed by the other factor's value there.",
    _on(
        2,
        Combined(mul, TANH, Formula(exp(t / 4))),
        Combined(mul, ERF, Formula(1 / (2 - t))),
        Combined(add, ERF, Formula(5 - sqrt(9 - 8 * t))),
    ),
)
_claim_law(
    combined,
    "powers",
    "Equal powers at t = ±1 add, and in a product each is weighed by the other factor's value at its end.",
    _on(2, Combined(mul, RELU_NTK, Formula(exp(t))), Combined(add, RELU_NTK, Formula(exp(-sqrt(2 - 2 * t))))),
    has_rate=False,
)
