"""Section 3 on particular spectra: kinks away from 0 (Remark 8), the two figures, and Matérn kernels (Remark 12)."""

from typing import Any

from proofs_checks import Growth, Numerical
from proofs_checks.decay.case_table import predicted_laws
from proofs_checks.decay.formulas import Formula, matern
from proofs_checks.decay.laws import power, shifted
from proofs_checks.decay.measured import COUNT, LEAST_DIGITS, POWER_DEGREES, Spectrum, centred, judged_spectrum
from proofs_checks.definitions.networks import KINDS
from proofs_checks.paper.appendix_d.decay import NTK
from proofs_checks.paper.language import *
from proofs_checks.paper.sections.takeaways import FINITE, has_its_order

R8 = Item(
    "remark-8",
    "Location of the non-smoothness",
    hypotheses=[KINK_ELSEWHERE, DEFINED, WITHIN_REACH],
    uses=["theorem-D.10", "remark-A.7"],
)
R8.note("“Similar results” is read as: Theorem D.10 holds once s is the least order that jumps anywhere.")
R8.claim("", "A non-smooth point b ≠ 0 gives the same eigenvalue decay as one at 0.", conjecture=True)
R8.evidence(
    Spectrum,
    how="The first fractional power of the kernel at ±1, measured in mpmath, with Theorem A.3.",
    cases=crossed(
        [
            network(branches(0, 1, x - 1), 3, BIAS_FREE, d=2),
            network(branches(0, -HALF, (x + HALF) ** 2), 2, UNEVEN, d=3),
            network(branches(0, 1, 1), d=1),
        ],
        kind=KINDS,
    ),
    at_the_ends=True,
    claimed=predicted_laws,
)
R8.wrong("it costs half an order", claimed=lambda net, d: shifted(predicted_laws(net, d), -1))

# From the authors' code, dholzmueller/beyond_relu at 9926d92: the exponents of the dashed lines that it draws beside
# the spectra, and what it computed for μ_20 of the two-layer ReLU NTK with biases.
DRAWN_EXPONENTS = {("selu", "NTK"): 2, ("selu", "NNGP"): 4, ("elu", "NTK"): 4, ("elu", "NNGP"): 6}
THEIR_EIGENVALUE = Rational("1.8026e-4")
_CODE = "The plotted values come from the authors' code, dholzmueller/beyond_relu at 9926d92."
_DEEP = [named(phi, depth, kind=kind) for phi, kind in DRAWN_EXPONENTS for depth in (3, 4)]


_ON_THE_CIRCLE = "The figure shows S¹, with the probability measure. On S² every exponent is larger by 1."
_UNAFFECTED = "Unaffected. On S¹ the figure shows the rates of Theorem 9."

FIGURE_1 = Item(
    "figure-1",
    "Eigenvalues of different neural kernels",
    hypotheses=["σ_w = σ_b = σ_i = 1"],
    uses=["theorem-9", "appendix-G"],
)
FIGURE_1.note(_CODE)
FIGURE_1.claim(
    "the caption",
    "The spectra of SELU and ELU at the depths 3 and 4, which follow lines of slope −2, −4 and −6, are on S².",
)
FIGURE_1.evidence(
    Spectrum,
    how="The first fractional power of each kernel at ±1, measured in mpmath, with Theorem A.3.",
    cases=crossed(_DEEP, parity=[0], d=[2]),
    at_the_ends=True,
    claimed=lambda net: [power(DRAWN_EXPONENTS[str(net.phi), net.kind])],
)
FIGURE_1.repair(
    _ON_THE_CIRCLE,
    kind=MISPRINT,
    printed="Eigenvalues μ_l of different neural kernels on S².",
    example="The authors' code draws the SELU NTK along l^(−2), but on S² it falls as l^(−3).",
    main_theorem=_UNAFFECTED,
    cases=crossed(_DEEP, parity=[0], d=[1]),
)
FIGURE_1.wrong("the slope −2 for all", claimed=[power(2)])

FIGURE_2 = Item("figure-2", "Eigenvalues of two-layer NTKs", uses=["theorem-9", "table-1", "appendix-G"])
FIGURE_2.note(_CODE)
FIGURE_2.note("What the text says of the spectra without bias is checked under example-11.")
FIGURE_2.claim("the caption", "The spectra are on S².")
FIGURE_2.evidence(
    Numerical,
    how="μ_20 of the ReLU NTK with biases in mpmath, against the value from the authors' code.",
    cases=[named("relu", kind="NTK", d=2)],
    computed=lambda net, d: judged_spectrum(net, d, COUNT, LEAST_DIGITS)[20],
    claimed=THEIR_EIGENVALUE,
    digits=4,
)
FIGURE_2.repair(
    _ON_THE_CIRCLE,
    kind=MISPRINT,
    printed="Eigenvalues μ_l of different two-layer NTKs on S².",
    example="The authors' code gives μ_20 = 1.80·10⁻⁴ for the ReLU NTK with biases. On S² it is 1.32·10⁻⁵.",
    main_theorem=_UNAFFECTED,
    cases=[named("relu", kind="NTK", d=1)],
)
FIGURE_2.wrong("it is the NNGP", cases=[named("relu", kind="NNGP", d=2)])


def _matern_eigenvalues(nu: Rational, d: int) -> list[Any]:
    spectrum = judged_spectrum(Formula(matern(nu), Rational(1, nu.q)), d, COUNT, LEAST_DIGITS)
    return [spectrum[l] for l in POWER_DEGREES]


R12 = Item(
    "remark-12",
    "Neural kernels of non-smooth activations are equivalent to Matérn kernels",
    uses=["lemma-2", "theorem-9"],
)
R12.note("The Matérn kernel is taken in the distance through space, and “generally” as case i) of Theorem 9.")

R12.claim("Matérn", "The Matérn kernel of order ν has the RKHS H^(d/2+ν)(S^d). For ν = 1/2 it is the Laplace kernel.")
R12.evidence(
    Growth,
    how="The exponent of μ_l, computed in mpmath from the Bessel function, against −d − 2ν (Lemma 2).",
    cases=[*grid(nu=[HALF], d=[2]), *grid(nu=[Rational(3, 4), Rational(5, 2)], d=[1])],
    at=lambda d: centred(POWER_DEGREES, d),
    computed=_matern_eigenvalues,
    claimed=lambda nu, d: -d - 2 * nu,
)
R12.wrong("H^((d+ν)/2)", claimed=lambda nu, d: -d - nu)

R12.claim(
    "neural kernels",
    "For 1 ≤ s < ∞ the NTK and the NNGP have the RKHSs of the Matérn kernels of order s − 1/2 and s + 1/2, "
    "which are H^(d/2+s−1/2) and H^(d/2+s+1/2).",
)
R12.proof(FINITE, cases=[network("relu", d=2, m=its_smoothness)])
R12.wrong("the next order", claim=If(NTK.is_regular, has_its_order(NTK, m + 1)))
