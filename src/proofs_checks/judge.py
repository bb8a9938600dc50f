"""From evidence to a verdict."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from time import thread_time

import mpmath

from proofs_checks.cases import Case, Hypothesis, Mistyped, describe
from proofs_checks.evidence.base import Evidence, Outcome
from proofs_checks.evidence.proof import Attempt, Proof
from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.quadrature import CASE_GUARD_DIGITS, NotConverged
from proofs_checks.results import Erratum, PartResult, Result, Trial, VariantResult, Verdict
from proofs_checks.statement import Definition, NotCheckable, Part, Statement, Variant
from symbolic_nk import errors
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import OutOfTime, time_limit

_LEAST_SECONDS = 1.0  # Each part gets these, even after the run's time is used up.


_branches_of = lru_cache(maxsize=8)(literal)


class _PastALimit(Exception):
    """A user's network cannot be checked. That says nothing about the claim."""


@dataclass(frozen=True)
class Context:
    """How a run is made. `settings` hold the user's activation and network, if any."""

    digits: int = 30
    settings: Case | None = None
    deadline: float = math.inf  # in the thread's CPU time

    def cases(self, evidence: Evidence) -> list[Case]:
        cases = evidence.cases() if callable(evidence.cases) else evidence.cases
        if self.settings is None:
            return list(cases)
        own = [self._replaced(case, self.settings) for case in cases if "phi" in case]
        return list({describe(case): case for case in own}.values())

    @staticmethod
    def _replaced(case: Case, settings: Case) -> Case:
        phi = _branches_of(settings["phi"]) if isinstance(case["phi"], Branches) else settings["phi"]
        return {**{name: settings.get(name, value) for name, value in case.items()}, "phi": phi, "is_users": True}


@dataclass(frozen=True)
class _Findings:
    """What one reading of a claim showed."""

    trials: tuple[Trial, ...]
    strength: str
    unmet: tuple[str, ...]
    attempt: Attempt | None = None

    def first(self, holds: bool | None) -> Trial | None:
        return next((trial for trial in self.trials if trial.holds is holds), None)

    @property
    def doubt(self) -> str | None:
        """Why it has not passed, counterexamples aside."""
        if not self.trials:
            return "no case meets the hypotheses" + (f": {'; '.join(self.unmet)}" if self.unmet else "")
        return str(self.first(None)) if self.first(None) else None


@shielded
def judge(statement: Statement, context: Context) -> Result:
    """Run a statement's evidence. With the user's settings, run the parts that speak of an activation."""
    shared = [hypothesis for hypothesis in statement.hypotheses if isinstance(hypothesis, Hypothesis)]
    _refuse_mistyped(statement, shared)
    with mpmath.workdps(context.digits + CASE_GUARD_DIGITS):
        parts = tuple(_judge_part(part, shared, context) for part in relevant_parts(statement, context))
    parts = parts or (PartResult("", "", Verdict.DOES_NOT_APPLY, "none", "it speaks of no activation"),)
    hypotheses = tuple(map(str, statement.hypotheses))
    return Result(statement.id, statement.title, parts, hypotheses, tuple(statement.uses), tuple(statement.notes))


def _refuse_mistyped(statement: Statement, shared: list[Hypothesis]) -> None:
    """A hypothesis that names an entry which no case has would be switched off, and nothing would show it."""
    everywhere: list[Case] = []
    for part in statement.parts:
        if isinstance(part.evidence, Evidence):
            repaired = part.repair.applied_to(part.evidence) if part.repair else part.evidence
            readings = [part.evidence, repaired, *(variant.applied_to(repaired) for variant in part.variants)]
            try:
                cases = [case for reading in readings for case in Context().cases(reading)]
            except Exception:  # The part reports it.
                return
            everywhere += cases
            for hypothesis in (hypothesis for reading in readings for hypothesis in reading.where):
                hypothesis.require_a_case(cases)
    for hypothesis in shared:
        hypothesis.require_a_case(everywhere)


def relevant_parts(statement: Statement, context: Context) -> list[Part]:
    if context.settings is None:
        return list(statement.parts)
    return [p for p in statement.parts if isinstance(p.evidence, Evidence) and context.cases(p.evidence)]


def _judge_part(part: Part, shared: list[Hypothesis], context: Context) -> PartResult:
    if isinstance(part.evidence, NotCheckable):
        verdict = Verdict.DEFINITION if isinstance(part.evidence, Definition) else Verdict.NOT_CHECKABLE
        return PartResult(part.name, part.claim, verdict, "none", part.evidence.reason)
    try:
        # Each part may take half of the time that is left, so that none starves the rest.
        with time_limit(max((context.deadline - thread_time()) / 2, _LEAST_SECONDS)):
            return _weigh(part, replace(part.evidence, where=[*shared, *part.evidence.where]), context)
    except OutOfTime:
        reason = "it needs more time; raise `seconds`, or name this item alone"
    except _PastALimit as error:
        reason = str(error)
    return PartResult(part.name, part.claim, Verdict.NOT_CHECKABLE, "none", f"not computed: {reason}")


def _weigh(part: Part, evidence: Evidence, context: Context) -> PartResult:
    found = _try(evidence, context)
    how = evidence.how or "The claim is evaluated on each case."
    passed = Verdict.SUPPORTED if part.conjecture else Verdict.CONFIRMED
    result = PartResult(part.name, part.claim, passed, found.strength, how, trials=found.trials)
    if not found.trials and context.settings is not None:
        return replace(result, verdict=Verdict.DOES_NOT_APPLY, evidence=f"needs: {'; '.join(found.unmet)}")
    if counterexample := found.first(False):
        result = replace(result, verdict=Verdict.REFUTED, counterexample=str(counterexample))
        if (repair := part.repair) is None:
            return result
        evidence = repair.applied_to(evidence)
        found = _try(evidence, context)
        if against_repair := found.first(False):
            return replace(result, counterexample=f"{counterexample}. The repair fails too: {against_repair}")
        erratum = Erratum(repair.kind, repair.main_theorem, repair.transcription, repair.printed, repair.example)
        result = replace(result, verdict=Verdict.CORRECTED, correction=repair.says, erratum=erratum)
        if not found.trials and context.settings is not None:
            return result  # The repair is a hypothesis that leaves this activation out.
        result = replace(result, strength=found.strength, trials=found.trials)
    if found.doubt:
        return replace(result, verdict=Verdict.UNDECIDED, evidence=found.doubt, correction=None, erratum=None)
    if found.attempt:
        result = replace(result, trusts=found.attempt.trusts, proof=found.attempt.lines)
    # Variants show that the declared cases are sharp. One activation alone need not tell them apart.
    variants = part.variants if context.settings is None else ()
    return replace(result, variants=tuple(_refute(variant, evidence, context) for variant in variants))


def _refute(variant: Variant, evidence: Evidence, context: Context) -> VariantResult:
    found = _try(variant.applied_to(evidence), context, until_refuted=True)
    counterexample = found.first(False)
    if found.attempt:  # It is the proof itself that must fail.
        failure = found.attempt.failure
        figures = f"{counterexample}; the proof fails too" if counterexample and failure else failure
        return VariantResult(variant.says, failure is not None, figures or "the proof goes through")
    figures = str(counterexample or found.doubt or "it passed every case")
    return VariantResult(variant.says, counterexample is not None, figures)


def _try(evidence: Evidence, context: Context, until_refuted: bool = False) -> _Findings:
    trials, settled, unmet = [], [], []
    for case, outcome in _outcomes(evidence, context):
        if isinstance(outcome, str):
            unmet.append(outcome)
            continue
        trials.append(Trial(describe(case), outcome.holds, outcome.figures))
        if outcome.holds is not None:
            settled.append(outcome)
        if until_refuted and outcome.holds is False:
            break
    if isinstance(evidence, Proof) and context.settings is None:
        attempt = evidence.attempt(is_refuted=any(trial.holds is False for trial in trials))
        trial = Trial("all values", None if attempt.failure else True, attempt.failure or "by the proof")
        return _Findings((trial, *trials), attempt.strength, (), attempt)
    return _Findings(tuple(trials), evidence.strength(settled) if settled else "none", tuple(dict.fromkeys(unmet)))


def _outcomes(evidence: Evidence, context: Context) -> Iterator[tuple[Case, Outcome | str]]:
    """Yield each case with its outcome, or with the hypothesis that it does not meet."""
    try:
        cases = context.cases(evidence)
    except Exception as error:
        yield {}, _crashed(error)
        return
    for entries in cases:
        case = {**entries, "digits": context.digits}
        try:
            unmet = next((h.says for h in evidence.where if not h.admits(case)), None)
            outcome = unmet or evidence.unmet(case) or evidence.examine(case)
            if isinstance(outcome, Outcome) and outcome.holds is None and evidence.extrapolates:
                raise NotConverged(outcome.figures)
            yield case, outcome
        except Mistyped:
            raise
        except (errors.PrecisionError, errors.InvalidInput) as error:
            if context.settings is not None:  # A declared case must settle, but a user's may be past a limit.
                raise _PastALimit(error) from None
            yield case, Outcome(None, str(error))
        except errors.UndefinedKernel as error:
            yield case, Outcome(None, str(error)) if context.settings is None else "a kernel that exists"
        except errors.Error as error:
            yield case, Outcome(None, str(error))
        except Exception as error:  # One broken check must not hide the verdicts on the others.
            yield case, _crashed(error)


def _crashed(error: Exception) -> Outcome:
    return Outcome(None, f"crashed with {type(error).__name__}: {error}")
