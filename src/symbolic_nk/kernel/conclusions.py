"""The last steps of every derivation: from the terms at ±1 to the law, the RKHS and the paths."""

from symbolic_nk.document.derivation import Equation, Step
from symbolic_nk.spectrum.decay import Decay
from symbolic_nk.spectrum.rkhs import RKHS

_REASONS = {
    "power": "Terms c₊ ε^β at t = 1 and c₋ ε^β at t = −1 give the eigenvalue of degree l the term "
    "(c₊ ± c₋) C l^(−d−2β), with + for even l, − for odd l, and C = 2^β Γ(d) Γ(β + d/2) / (Γ(d/2) Γ(−β)). "
    "The first fractional power for which the bracket is not 0 decides. The paper gives the exponent; "
    "C comes from the exact eigenvalues of (1 − t)^β, for the probability measure.",
    "superpolynomial": "Where the even or the odd part of κ is smooth on [−1, 1] but no polynomial, "
    "its eigenvalues fall faster than every power.",
    "finite": "Where the even or the odd part of κ is a polynomial, its eigenvalues end at its degree.",
}
_SOURCES = {
    "theorem": "",
    "extension": ", extended",
    "numerical": ", with a hypothesis checked only numerically",
}


def decay_step(decay: Decay) -> Step:
    """Return the step from the kernel's ends to its eigenvalues."""
    text = " ".join(reason for kind, reason in _REASONS.items() if kind in (decay.even.kind, decay.odd.kind))
    lines = tuple(Equation(f"{name} l", rf"\text{{{name} }} l", part, ":") for name, part in decay._lines())
    return Step("The eigenvalues", "Theorems A.3 and D.5" + _SOURCES[decay.basis], text, lines)


def concluding_steps(decay: Decay, space: RKHS) -> list[Step]:
    """Return the steps from the kernel's ends to its Gaussian process."""
    return [
        decay_step(decay),
        Step(
            "The RKHS",
            "Lemma 2" + _SOURCES[space.basis],
            "The RKHS holds the harmonics whose eigenvalue is positive. For each parity, "
            "eigenvalues of the order l^(−2s) give the Sobolev space H^s.",
            (Equation("H_k", r"\mathcal{H}_k", space, "≅"),),
        ),
        Step(
            "The paths of the Gaussian process",
            "Theorem 14" + _SOURCES[space.paths.basis],
            "The paths lose d/2 Sobolev orders against the RKHS, and the rougher parity decides. "
            "The theorem states this where the RKHS is a Sobolev space of an order above d.",
            (Equation("", "", space.paths),),
        ),
    ]
