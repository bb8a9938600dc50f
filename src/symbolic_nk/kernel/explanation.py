"""The steps and lines of `explain` that all kinds of kernel share."""

import sympy

from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.spectrum.decay import PARITIES, Decay
from symbolic_nk.spectrum.rkhs import RKHS
from symbolic_nk.spectrum.singular_parts import SingularTerm

_REASONS = {
    "power": "Terms c₊ ε^β at t = 1 and c₋ ε^β at t = −1 give the eigenvalue of degree l the term "
    "(c₊ ± c₋) C l^(−d−2β), with + for even l, − for odd l, and C = 2^β Γ(d) Γ(β + d/2) / (Γ(d/2) Γ(−β)). "
    "The first fractional power for which the bracket is not 0 decides. The paper gives the exponent; "
    "C comes from the exact eigenvalues of (1 − t)^β, for the probability measure. "
    "A factor log(1/ε)^k gives (2 log l)^k. For a whole β it gives k (2 log l)^(k−1), with (−1)^β β! for 1/Γ(−β).",
    "superpolynomial": "Where the even or the odd part of κ is smooth on [−1, 1] but no polynomial, "
    "its eigenvalues fall faster than every power.",
    "root-exponential": "Laplace's method turns a term of height η, order m and coefficient c into "
    "c Γ((d+1)/2) 2^(d/2−1) exp(η²/6) (2η)^(p/2) (3η)^(−1/2) l^(−p) exp(−r l^(2/3)), with p = (2d + 3 − 4m)/3 and "
    "r = 3 (η²/2)^(1/3). The least height decides.",
    "geometric": "Darboux's method turns the nearest singularity, c (t* − t)^β with t* = cosh r, into "
    "c Γ((d+1)/2) (1 − exp(−2r))^((d−1)/2) (sinh r)^β / Γ(−β) l^(−β−(d+1)/2) exp(−r l).",
    "factorial": "The kernel is entire. The eigenvalues of exp(λt) are Bessel functions, which fall like (λ/2)^l/l!. "
    "Each further exponential in a composition adds a logarithm to log μ_l ~ −l log l.",
    "finite": "Where the even or the odd part of κ is a polynomial, its eigenvalues end at its degree.",
}
_BASIS_NOTES = {"theorem": "", "extension": ", extended", "numerical": ", with a hypothesis checked only numerically"}


def exponent_line(parity: int, exponent: sympy.Expr) -> Equation:
    """Return the line that gives the first singular power of a parity."""
    return Equation(f"β_{PARITIES[parity]}", rf"\beta_\text{{{PARITIES[parity]}}}", exponent)


def term_lines(parity: int, first: SingularTerm, is_brief: bool = False) -> tuple[Equation, Equation]:
    """Return that line, and one for the power's coefficient."""
    bracket = Equation(f"c₊ {'+−'[parity]} c₋", f"c_+ {'+-'[parity]} c_-", tidy(first.coefficient), is_brief=is_brief)
    return exponent_line(parity, first.exponent), bracket


def law_step(law: Decay) -> Step:
    """Return the step from the singular terms to the eigenvalues."""
    parts = law.even, law.odd
    reasons = [text for key, text in _REASONS.items() if any(key in (part.kind, part.form) for part in parts)]
    reasons += dict.fromkeys(f"No law is derived. {part.reason}" for part in parts if part.reason)
    lines = tuple(Equation(f"{name} l", rf"\text{{{name} }} l", part, ":") for name, part in law._lines())
    return Step("The eigenvalues", "Theorems A.3 and D.5" + _BASIS_NOTES[law.basis], " ".join(reasons), lines)


def space_steps(space: RKHS) -> list[Step]:
    """Return the steps from the eigenvalues to the RKHS and to the paths."""
    text = "The RKHS holds the harmonics whose eigenvalue is positive. For each parity, "
    text += "eigenvalues of the order l^(−2s) give the Sobolev space H^s. "
    text += "In general a function belongs to it if Σ ‖f_l‖²/μ_l is finite, so a class has the weight 1/μ_l."
    first = Step(
        "The RKHS", "Lemma 2" + _BASIS_NOTES[space.basis], text, (Equation("H_k", r"\mathcal{H}_k", space, "≅"),)
    )
    text = "The paths lose d/2 Sobolev orders against the RKHS, and the rougher parity decides. "
    text += "The theorem states this where the RKHS is a Sobolev space of an order above d."
    text += " Against a class of smooth functions they lose only a power of l in the weight." * bool(space.paths.form)
    uses = "Theorem 14" + _BASIS_NOTES[space.paths.basis]
    return [first, Step("The paths of the Gaussian process", uses, text, (Equation("", "", space.paths),))]
