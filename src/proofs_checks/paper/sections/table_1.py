"""Table 1: the smoothness of activations and of their even and odd parts, cell by cell."""

from functools import lru_cache
from typing import Any

import sympy
from sympy import erf

from proofs_checks.paper.language import *
from proofs_checks.paper.sections.sobolev import HasSpace
from proofs_checks.theory.cells import RULES, Cells, HasDegree, Transcendent, glued

TABLE_1 = Item("table-1", "Activation functions and their smoothness", uses=["definition-6", "theorem-9"])
TABLE_1.note(
    "The entry ∞ is read as: smooth, and no polynomial. The caption's range s ∈ (1, ∞) can be widened to [1, ∞)."
)
TABLE_1.note("CELU is read as α(e^(x/α) − 1), not α(e^x/α − 1), for α ≠ 0. SELU's constants have λ, α > 0 and α ≠ 1.")

epsilon, scale = sympy.Symbol("ε", real=True), sympy.Symbol("λ", positive=True)
even_m, odd_m = sympy.Symbol("m", even=True, nonnegative=True), sympy.Symbol("m", odd=True, positive=True)
SELU_ALPHA = sympy.Symbol("α", positive=True)
UNAFFECTED = "Unaffected: Theorem 9 takes the smoothness of the activation itself, not the table's entry."

FORMULAS = {
    "ReLU": glued(0, x),
    "LeakyReLU": glued(-epsilon * x, x),
    "SELU": glued(scale * SELU_ALPHA * (exp(x) - 1), scale * x),
    "ELU": glued(alpha * (exp(x) - 1), x),
    "CELU": glued(alpha * (exp(x / alpha) - 1), x),
    "RePU, m even": glued(0, x**even_m),
    "RePU, m odd": glued(0, x**odd_m),
    "Heaviside": glued(0, 1),
    **{
        name: glued(formula, formula)
        for name, formula in {
            "tanh": (exp(x) - exp(-x)) / (exp(x) + exp(-x)),
            "Sigmoid": 1 / (1 + exp(-x)),
            "GeLU": x * (1 + erf(x / sqrt(2))) / 2,
            "SiLU": x / (1 + exp(-x)),
            "RBF": exp(-(x**2)),
        }.items()
    },
}


@lru_cache(maxsize=64)
def _claim(name: str, entries: str) -> Any:
    """Return what a row's three entries say of φ, φ_even and φ_odd."""
    power = even_m if "even" in name else odd_m

    def cell(f: Any, entry: str) -> Any:
        if entry in ("∞", "P_−∞"):
            return Transcendent(f) if entry == "∞" else IsZero(f)
        return (HasDegree if entry.startswith("P") else HasSmoothness)(f, power if "m" in entry else int(entry[-1]))

    def cells(f: Any) -> Any:
        return And(*map(cell, (f, EvenPart(f), OddPart(f)), entries.split()))

    return predicate(f"φ = {{0}} has the entries {', '.join(entries.split())}", stands_for=cells)(FORMULAS[name])


def _row(name: str, entries: str, *conditions: Any, printed: str = "", cases: Any = ({},), given: Any = None) -> None:
    """State a row with its true entries and conditions. `printed` and `given` are the table's, where they differ."""
    (own, even, odd), printed = entries.split(), printed or entries
    step = Cells("Compare the two sides.", _claim(name, entries), [RULES], given=conditions)
    TABLE_1.claim(name, f"φ, φ_even and φ_odd have the entries {', '.join(printed.split())}.")
    TABLE_1.proof(step, claim=_claim(name, printed), given=given, cases=cases)
    TABLE_1.wrong("the two parts swapped", claim=_claim(name, f"{own} {odd} {even}"))


def _with_a_gap(name: str, entries: str, symbol: Any, printed: int, missed: int, why: str) -> None:
    given = [Ne(symbol, printed), Ne(symbol, missed)]
    _row(name, entries, *given, cases=grid(**{symbol.name: [missed, 2]}), given=given[:1])
    TABLE_1.repair(
        f"The row also needs {symbol} ≠ {missed}.",
        kind=EDGE_CASE,
        printed=f"{name} ({symbol} ≠ {printed}): {', '.join(entries.split())}".replace("-", "−"),
        example=f"For {symbol} = {missed}, {why}.",
        main_theorem=UNAFFECTED,
    )


def _shifted(name: str, printed: str, entries: str) -> None:
    """The transcription has four entries here. Under the three headings stand the last three."""
    _row(name, entries, printed=printed)
    TABLE_1.repair(
        "In the rows of Heaviside, tanh and sigmoid the first three entries are right. A merged cell shifted them.",
        kind=TRANSCRIPTION,
        printed=f"{name}: {entries.split()[0]}, {', '.join(printed.split())}",
        example=f"φ itself has the entry {entries.split()[0]}, not {printed.split()[0]}.",
        main_theorem=UNAFFECTED,
    )


_row("ReLU", "1 1 P_1")
_with_a_gap("LeakyReLU", "1 1 P_1", epsilon, -1, 1, "φ is |x|, whose odd part is 0")
_row("SELU", "1 1 2", Ne(SELU_ALPHA, 1), cases=grid(α=[Rational(167, 100)], λ=[Rational(105, 100)]))
_with_a_gap("ELU", "1 1 2", alpha, 1, 0, "φ is ReLU, whose odd part is x/2")
_row("CELU", "2 3 2", Ne(alpha, 0), cases=grid(α=[1, 3]))
_row("RePU, m even", "m P_m m", cases=grid(m=[2, 4]))
_row("RePU, m odd", "m m P_m", cases=grid(m=[1, 3]))
_shifted("Heaviside", "P_0 0 0", "0 P_0 0")
_shifted("tanh", "P_−∞ ∞ ∞", "∞ P_−∞ ∞")
_shifted("Sigmoid", "P_0 ∞ ∞", "∞ P_0 ∞")
_row("GeLU", "∞ ∞ P_1")
_row("SiLU", "∞ ∞ P_1", printed="∞ ∞ ∞")
TABLE_1.repair(
    "The odd part is x/2, so its entry is P_1, as for GeLU. That matters in Theorem 9 iii).",
    kind=MISPRINT,
    printed="SiLU: ∞, ∞, ∞",
    example="φ(x) − φ(−x) = x, since sigmoid(x) + sigmoid(−x) = 1.",
    main_theorem=UNAFFECTED,
    transcription=True,
)
_row("RBF", "∞ ∞ P_−∞")

Typical = predicate("the kernel {0} is in case i) of Theorem 9")


def _spaces(gain: Any = HALF) -> Any:
    kernels = (Nngp(phi, L), gain), (Ntk(phi, L), -gain)
    return And(*(If(Typical(kernel), HasSpace(kernel, d, d * HALF + m + more)) for kernel, more in kernels))


_NETWORK = [Admissible(phi), HasSmoothness(phi, m), L >= 2]
_THEOREM_9 = Assumed("theorem-9", _spaces(), given=[*_NETWORK, m >= 1])
_CAPTION = Let(*_NETWORK, m > 1).then("The caption asks for less.", _spaces(), [_THEOREM_9])


TABLE_1.claim(
    "caption", "In case i) of Theorem 9, s ∈ (1, ∞) gives H^(d/2+s+1/2) for the NNGP and H^(d/2+s−1/2) for the NTK."
)
TABLE_1.proof(_CAPTION)
TABLE_1.wrong("H^(d/2+s) for both", claim=_spaces(0))
