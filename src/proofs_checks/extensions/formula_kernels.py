"""Dot-product kernels that are not neural, given by a formula in t."""

import sympy
from mpmath import mpf
from sympy import Rational, acos, asin, exp, sqrt

import symbolic_nk as nk
from proofs_checks import Numerical
from proofs_checks.decay.formulas import Formula, matern
from proofs_checks.decay.laws import shifted
from proofs_checks.item import Item
from proofs_checks.library.claims import claim_constants, claim_eigenvalues, constant, low_eigenvalues
from proofs_checks.library.derived import LibrarySpectrum, derived_space
from symbolic_nk import t

POINTS = (-1, Rational(1, 4), Rational(1023, 1024))
POSITIVE = [
    {"kappa": Formula(exp(-sqrt(2 - 2 * t))), "d": 2},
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

item = Item(
    "extension-formulas", "Dot-product kernels that are not neural", uses=["lemma-2", "theorem-D.5", "remark-12"]
)

claim_eigenvalues(
    item,
    "DotProductKernel gives the eigenvalues of a formula, negative ones too, and with a kink inside (−1, 1).",
    [*POSITIVE, *INDEFINITE, {"kappa": Formula(abs(t)), "d": 2}],
)
item.wrong("their absolute values", claimed=lambda kappa, d, digits: [*map(abs, low_eigenvalues(kappa, d, digits))])

item.claim("RKHS", "For a positive definite formula, each parity of the eigenvalues decays as its RKHS says.")
item.evidence(LibrarySpectrum, cases=POSITIVE, claimed=derived_space)
item.wrong("half a Sobolev order more", claimed=lambda kappa, d: shifted(derived_space(kappa, d), 1))
item.wrong("the parities decay alike", claimed=lambda kappa, d: derived_space(kappa, d)[:1] * 2)

claim_constants(
    item,
    "The power laws have the right constants and signs, whether or not the formula is positive definite.",
    [*POSITIVE, *INDEFINITE],
)
item.wrong("the constant is positive", claimed=lambda kappa, d, parity: abs(constant(kappa, d, parity)))

item.claim("Matérn", "The ready-made Matérn kernels are 2^(1−ν)/Γ(ν)·z^ν·K_ν(z), with z = √(2ν)·|x − y|.")
item.evidence(
    Numerical,
    how="Against the Bessel function in mpmath.",
    cases=[{"nu": Rational(n, 2)} for n in (1, 3, 5, 11)],
    computed=lambda nu, digits: [Formula(matern(nu)).judged_kernel(digits)(mpf(p)) for p in POINTS],
    claimed=lambda nu, digits: nk.DotProductKernel.matern(nu)(POINTS, digits),
    scale=1,
)
item.wrong("the next order", claimed=lambda nu, digits: nk.DotProductKernel.matern(nu + 1)(POINTS, digits))
