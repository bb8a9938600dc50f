"""Dot-product kernels that are not neural, given by a formula in t."""

from typing import Any

import sympy
from mpmath import mpf
from sympy import Rational, acos, asin, exp, sqrt

import symbolic_nk as nk
from proofs_checks import Hypothesis, Numerical, Part, Statement, Variant
from proofs_checks.decay.boundary import FITTED_DIGITS, judged_constant
from proofs_checks.decay.formulas import Formula, matern
from proofs_checks.decay.laws import shifted
from proofs_checks.decay.measured import judged_spectrum
from proofs_checks.decay.networks import (
    crossed,
)
from proofs_checks.library.derived import (
    LibrarySpectrum,
    derived_decay,
    derived_law,
    derived_space,
    kernel_of,
)
from symbolic_nk import t

COUNT = 16
LAPLACE = Formula(exp(-sqrt(2 - 2 * t)))
POSITIVE = [
    {"kappa": LAPLACE, "d": 2},
    {"kappa": Formula(exp(t - 1)), "d": 1},
    {"kappa": Formula(sympy.pi - acos(t)), "d": 3},
    {"kappa": Formula(2 - (1 - t) ** Rational(1, 4), Rational(1, 4)), "d": 2},
    {"kappa": Formula(1 / (2 - t)), "d": 5},
    {"kappa": Formula((1 + t) ** 3), "d": 2},
    # The first fractional powers cancel for even l, and a later one decides.
    {"kappa": Formula(asin(t) + t * asin(t) + sqrt(1 - t**2)), "d": 2},
]
INDEFINITE = [
    {"kappa": Formula(sqrt(1 + t)), "d": 2},
    {"kappa": Formula(sympy.cos(3 * t)), "d": 1},
    {"kappa": Formula((1 - t) ** Rational(3, 2) + t**2), "d": 3},
]


def _judged(kappa: Formula, d: int, digits: int) -> list[mpf]:
    return judged_spectrum(kappa, d, COUNT, digits)


def _ready_made(nu: Rational, digits: int) -> Any:
    return nk.DotProductKernel.matern(nu)(POINTS, digits)


POINTS = (-1, Rational(1, 4), Rational(1023, 1024))

formulas = Statement(
    "extension-formulas",
    "Dot-product kernels that are not neural",
    uses=["lemma-2", "theorem-D.5", "remark-12"],
    parts=[
        Part(
            "eigenvalues",
            "DotProductKernel gives the eigenvalues of a formula, negative ones too, and with a kink inside (−1, 1).",
            Numerical(
                how=f"The first {COUNT} against the Funk–Hecke integral in mpmath. Errors are relative to the largest.",
                cases=[*POSITIVE, *INDEFINITE, {"kappa": Formula(abs(t)), "d": 2}],
                computed=_judged,
                claimed=lambda kappa, d, digits: kernel_of(kappa).eigenvalues(d, range(COUNT), digits),
                scale=lambda kappa, d, digits: max(map(abs, _judged(kappa, d, digits))),
            ),
            variants=[
                Variant(
                    "their absolute values",
                    computed=lambda kappa, d, digits: [abs(mu) for mu in _judged(kappa, d, digits)],
                )
            ],
        ),
        Part(
            "RKHS",
            "For a positive definite formula, each parity of the eigenvalues decays as its RKHS says.",
            LibrarySpectrum(
                cases=POSITIVE, computed=lambda kappa: kappa, claimed=lambda kappa, d: derived_space(kappa, d)
            ),
            variants=[
                Variant("half a Sobolev order more", claimed=lambda kappa, d: shifted(derived_space(kappa, d), 1)),
                Variant("the parities decay alike", claimed=lambda kappa, d: derived_space(kappa, d)[:1] * 2),
            ],
        ),
        Part(
            "constants",
            "The power laws have the right constants and signs, whether or not the formula is positive definite.",
            Numerical(
                how="The library's exact constant against (c₊ ± c₋)·C(d, ν) of Theorem D.5, with c₊ ± c₋ "
                "fitted to values in mpmath.",
                cases=crossed([*POSITIVE, *INDEFINITE], parity=[0, 1]),
                where=[
                    Hypothesis("a power law", lambda kappa, d, parity: derived_decay(kappa, d)[parity].kind == "power")
                ],
                computed=lambda kappa, d, parity: judged_constant(
                    kappa, d, parity, derived_law(kappa, d, parity).exponent
                ),
                claimed=lambda kappa, d, parity: derived_law(kappa, d, parity).constant,
                digits=FITTED_DIGITS,
            ),
            variants=[
                Variant(
                    "the constant is positive",
                    claimed=lambda kappa, d, parity: abs(derived_law(kappa, d, parity).constant),
                )
            ],
        ),
        Part(
            "Matérn",
            "The ready-made Matérn kernels are 2^(1−ν)/Γ(ν)·z^ν·K_ν(z), with z = √(2ν)·|x − y|.",
            Numerical(
                how="Against the Bessel function in mpmath.",
                cases=[{"nu": Rational(n, 2)} for n in (1, 3, 5, 11)],
                computed=lambda nu, digits: [Formula(matern(nu)).judged_kernel(digits)(mpf(p)) for p in POINTS],
                claimed=_ready_made,
                scale=1,
            ),
            variants=[Variant("the next order", claimed=lambda nu, digits: _ready_made(nu + 1, digits))],
        ),
    ],
)
