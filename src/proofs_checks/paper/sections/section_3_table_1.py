"""Table 1: the smoothness of activations and of their even and odd parts, cell by cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from sympy import erf, exp, oo, sqrt

import symbolic_nk as nk
from proofs_checks import ASSUMPTION_4, MISPRINT, Exact, Hypothesis, Outcome, Part, Repair, Statement, Variant, grid
from proofs_checks.decay.laws import sobolev
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import BIASED, KINDS, KINKED, UNEVEN, crossed, network, of_net
from proofs_checks.integrals.branches import Branches, branches
from symbolic_nk import x

alpha, epsilon = sympy.symbols("α ε", real=True)
scale = sympy.Symbol("λ", positive=True)
COLUMNS = ("φ", "φ_even", "φ_odd")
UNAFFECTED = "Unaffected: Theorem 9 takes the smoothness of the activation itself, not the table's entry."


@lru_cache(maxsize=256)
def _examined(part: Branches) -> tuple[str, sympy.Expr]:
    """Return a function's cell, and a number that is not 0 just as long as the cell stays the same."""
    left, right = (sympy.simplify(part.formula(side).rewrite(exp)) for side in "-+")
    if sympy.simplify(left - right) != 0:
        return str(s := part.smoothness), part.jump(s)
    if right.is_polynomial(x):
        return ("P_−∞", sympy.S.One) if right == 0 else (f"P_{sympy.degree(right, x)}", sympy.LC(right, x))
    return "∞", sympy.S.One


def cells(phi: Branches) -> list[str]:
    """Return the cells of φ, φ_even and φ_odd."""
    return [_examined(part)[0] for part in (phi, phi.even, phi.odd)]


def _special_values(phi: Branches, parameter: sympy.Symbol) -> list[sympy.Expr]:
    """Return the values of the parameter at which some cell differs from that of all other values."""
    witnesses = [_examined(part)[1] for part in (phi, phi.even, phi.odd)]
    return sorted({root for witness in witnesses for root in sympy.solve(witness, parameter)})


def _library_cells(phi: Branches) -> list[str]:
    def cell(part: nk.Activation) -> str:
        if part.degree is not None:
            return f"P_{part.degree}".replace("-oo", "−∞")
        return "∞" if part.smoothness == oo else str(part.smoothness)

    activation = nk.Activation(phi.expr)
    return [cell(part) for part in (activation, activation.even, activation.odd)]


@dataclass(frozen=True, kw_only=True)
class _ForAllValues(Exact):
    """Cases that are a symbol and each value at which the answer for the symbol breaks down."""

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return "exact identity for all values of the parameters"


def _at(phi: Branches, parameter: Any, value: Any) -> Branches:
    return phi.map(lambda formula: formula.subs(parameter, value))


def _row(
    name: str,
    phi: Branches,
    printed: str,
    parameter: sympy.Symbol | None = None,
    excluded: Sequence[int] = (),
    repair: Repair | None = None,
) -> Part:
    claimed = printed.split()
    evidence = Exact(
        how="One-sided derivatives at 0 of the formula and its two parts; a part with one formula on both "
        "sides is simplified to see whether it is a polynomial.",
        labels=COLUMNS,
        computed=lambda: cells(phi),
        claimed=claimed,
    )
    if parameter is not None:
        evidence = _ForAllValues(
            how=f"{evidence.how} This is done for a symbol, and again for each value at which a deciding "
            "jump or leading coefficient vanishes.",
            cases=lambda: grid(parameter_value=[parameter, *_special_values(phi, parameter)]),
            where=[_other_than(parameter, value) for value in excluded],
            labels=COLUMNS,
            computed=lambda parameter_value: cells(_at(phi, parameter, parameter_value)),
            claimed=claimed,
        )
    right = repair.changes.get("claimed", claimed) if repair else claimed
    return Part(
        name,
        f"φ, φ_even and φ_odd have the entries {', '.join(claimed)}.",
        evidence,
        repair=repair,
        variants=[Variant("the two parts swapped", claimed=[right[0], right[2], right[1]])],
    )


def _other_than(parameter: sympy.Symbol, excluded: int) -> Hypothesis:
    return Hypothesis(f"{parameter} ≠ {excluded}", lambda parameter_value: parameter_value != excluded)


def _also_excluding(parameter: sympy.Symbol, value: int, why: str) -> Repair:
    says = f"The row also needs {parameter} ≠ {value}: {why}."
    return Repair(says, kind=MISPRINT, main_theorem=UNAFFECTED, assume=[_other_than(parameter, value)])


def _moved(entries: str) -> Repair:
    says = f"The cells stand one column too far left. The entries are {', '.join(entries.split())}."
    return Repair(says, kind=MISPRINT, main_theorem=UNAFFECTED, transcription=True, claimed=entries.split())


def _repu(parity: str, first: int, entries: str) -> Part:
    def row(pattern: str) -> Any:
        return lambda m: pattern.replace("m", str(m)).split()

    return Part(
        f"RePU, m {parity}",
        f"φ, φ_even and φ_odd have the entries {', '.join(entries.split())}.",
        Exact(
            how="One-sided derivatives at 0 of max(0, x)^m and its two parts.",
            cases=grid(m=range(first, 10, 2)),
            computed=lambda m: cells(branches(0, 0, x**m)),
            claimed=row(entries),
        ),
        variants=[Variant("the row of the other parity", cases=grid(m=[first + 1]))],
    )


def _caption(net: Any, d: int) -> Any:
    return sobolev(sympy.S(d + (1 if net.kind == "NNGP" else -1)) / 2 + net.phi.smoothness)


ELU = branches(alpha * (exp(x) - 1), 0, x)
CELU = branches(alpha * (exp(x / alpha) - 1), 0, x)
FORMULAS = {
    "ReLU": branches(0, 0, x),
    "LeakyReLU": branches(-epsilon * x, 0, x),
    "SELU": _at(ELU, alpha, sympy.Rational("1.6732632423543772")).map(lambda formula: scale * formula),
    "ELU": ELU,
    "CELU": CELU,
    "RePU": branches(0, 0, x**4),
    "Heaviside": branches(0, 0, 1),
    "tanh": branches((exp(x) - exp(-x)) / (exp(x) + exp(-x))),
    "Sigmoid": branches(1 / (1 + exp(-x))),
    "GeLU": branches(x * (1 + erf(x / sqrt(2))) / 2),
    "SiLU": branches(x / (1 + exp(-x))),
    "RBF": branches(exp(-(x**2))),
}


def _with_value(row: str, value: Any) -> Branches:
    return FORMULAS[row].map(lambda formula: formula.subs({alpha: value, epsilon: value}))


table_1 = Statement(
    "table-1",
    "Activation functions and their smoothness",
    uses=["definition-6", "theorem-9"],
    notes=[
        "From Heaviside down the transcription gives the formula one column where the header has two, and "
        "fills the row with a fourth entry. Each entry is read under the header it stands below.",
        "CELU is read as α(e^(x/α) − 1); the transcription has α(e^x/α − 1), which jumps at 0. For α < 0 "
        "its cells are right, but it grows too fast for Assumption 4: see Proposition 5.",
        "The caption's range s ∈ (1, ∞) can be widened to [1, ∞), as in Theorem 9.",
    ],
    parts=[
        _row("ReLU", FORMULAS["ReLU"], "1 1 P_1"),
        _row(
            "LeakyReLU (ε ≠ −1)",
            FORMULAS["LeakyReLU"],
            "1 1 P_1",
            epsilon,
            [-1],
            _also_excluding(epsilon, 1, "there φ = |x|, whose odd part is 0"),
        ),
        _row("SELU", FORMULAS["SELU"], "1 1 2"),
        _row(
            "ELU (α ≠ 1)", ELU, "1 1 2", alpha, [1], _also_excluding(alpha, 0, "there φ is ReLU, whose odd part is x/2")
        ),
        _row("ELU (α = 1)", _at(ELU, alpha, 1), "2 3 2"),
        _row("CELU", CELU, "2 3 2", alpha, [0]),
        _repu("even", 0, "m P_m m"),
        _repu("odd", 1, "m m P_m"),
        _row("Heaviside", FORMULAS["Heaviside"], "P_0 0 0", repair=_moved("0 P_0 0")),
        _row("tanh", FORMULAS["tanh"], "P_−∞ ∞ ∞", repair=_moved("∞ P_−∞ ∞")),
        _row("Sigmoid", FORMULAS["Sigmoid"], "P_0 ∞ ∞", repair=_moved("∞ P_0 ∞")),
        _row("GeLU", FORMULAS["GeLU"], "∞ ∞ P_1"),
        _row(
            "SiLU",
            FORMULAS["SiLU"],
            "∞ ∞ ∞",
            repair=Repair(
                "The odd part is x/2, so its entry is P_1, as for GeLU. That matters in Theorem 9 iii).",
                kind=MISPRINT,
                main_theorem=UNAFFECTED,
                transcription=True,
                claimed=["∞", "∞", "P_1"],
            ),
        ),
        _row("RBF", FORMULAS["RBF"], "∞ ∞ P_−∞"),
        Part(
            "caption",
            "In case i) of Theorem 9, a smoothness s gives H^(d/2+s+1/2) for the NNGP and H^(d/2+s−1/2) for the NTK.",
            Spectrum(
                cases=crossed([network("elu", 3, BIASED, d=1), network("repu(degree=3)", 2, UNEVEN, d=3)], kind=KINDS),
                where=[ASSUMPTION_4, KINKED, Hypothesis("the kernel has a bias", of_net(lambda net: net.has_bias))],
                claimed=of_net(_caption),
            ),
            variants=[Variant("H^(d/2+s) for both", claimed=lambda phi, d: sobolev(sympy.S(d) / 2 + phi.smoothness))],
        ),
        Part(
            "the library's cells",
            "The library's smoothness and degree give the same cells, at ordinary and at special parameters.",
            Exact(
                how="Activation.smoothness and .degree against one-sided derivatives of the formulas.",
                cases=[
                    {"row": row, "value": value}
                    for row in FORMULAS
                    for value in {"LeakyReLU": (-1, 0, 1), "ELU": (0, 1, 2), "CELU": (-1, 2)}.get(row, (1,))
                ],
                computed=lambda row, value: cells(_with_value(row, value)),
                claimed=lambda row, value: _library_cells(_with_value(row, value)),
            ),
            variants=[
                Variant(
                    "each part is like φ", claimed=lambda row, value: _library_cells(_with_value(row, value))[:1] * 3
                )
            ],
        ),
    ],
)
