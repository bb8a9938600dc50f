"""What `verify` found about a user's activation, in words."""

import sympy

from proofs_checks.cases import Case
from proofs_checks.decay.laws import Laws
from proofs_checks.definitions.boundedness import Assumption4
from proofs_checks.definitions.networks import KINDS, Net
from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.library.derived import derived_decay
from proofs_checks.results import Results, Verdict
from symbolic_nk.errors import Error


def in_words(settings: Case, results: Results) -> str:
    """Return a few sentences: what the activation is, how its spectra decay, and what held."""
    phi = literal(settings["phi"])
    try:
        sentences = [f"{phi} {_roughness(phi)}.", _assumption(phi), *_decay(settings, results)]
    except Error as error:
        sentences = [str(error)]
    return "\n".join([*sentences, *_verdicts(results)])


def _roughness(phi: Branches) -> str:
    if phi.smoothness == sympy.oo:
        return "is smooth, and no polynomial" if phi.degree is None else f"is a polynomial of degree {phi.degree}"
    what = {0: "it", 1: "its derivative"}.get(phi.smoothness, f"its derivative of order {phi.smoothness}")
    places = " and ".join(str(b) for b in phi.kinks if phi.smoothness_at(b) == phi.smoothness)
    return f"has the smoothness {phi.smoothness}: {what} jumps at {places}"


def _assumption(phi: Branches) -> str:
    if reason := Assumption4().excludes(phi):
        return f"The paper's theorems do not cover it: against Assumption 4, {reason}."
    return "It meets Assumption 4, so the paper's theorems cover it."


def _decay(settings: Case, results: Results) -> list[str]:
    """State the library's laws, if they were measured and held."""
    if not any(r.id == "library-rate" and r.parts[0].verdict == Verdict.CONFIRMED for r in results):
        return []
    sentences = []
    for kind in KINDS:
        net = Net.of({**settings, "kind": kind})
        if kind == "NTK" and net.jumps:
            sentences.append("It has no NTK, since it jumps.")
        else:
            laws = _both(derived_decay(net, settings["d"]))
            sentences.append(f"At depth {net.depth} on S^{settings['d']}, the {kind}'s eigenvalues are {laws}.")
    return sentences


def _both(laws: Laws) -> str:
    return str(laws[0]) if laws[0] == laws[1] else f"for even l {laws[0]}; for odd l {laws[1]}"


def _verdicts(results: Results) -> list[str]:
    def ids(verdict: Verdict) -> str:
        return ", ".join(result.id for result in results if result.verdict == verdict)

    wrong = ", ".join(result.id for result in results if result.faults_the_library)
    skipped = ", ".join(r.id for r in results if any(part.verdict == Verdict.NOT_CHECKABLE for part in r.parts))
    agreed = any(result.id.startswith("library-") and result.verdict == Verdict.CONFIRMED for result in results)
    lists = {
        "The library disagrees with the definitions, so do not rely on it here": wrong,
        "These are false for it as printed, and true as repaired": ids(Verdict.CORRECTED),
        "These could not be decided": ids(Verdict.UNDECIDED),
        "Parts of these were not computed": skipped,
    }
    sentences = [f"{says}: {names}." for says, names in lists.items() if names]
    return ["What the library says of it agrees with the definitions."] * (agreed and not wrong) + sentences
