from .cases import Hypothesis, grid
from .decay.networks import ASSUMPTION_4, FINITE_SMOOTHNESS
from .definitions.classes import P, Q, R
from .evidence.asymptotic import Growth, Limit
from .evidence.base import Evidence, Outcome
from .evidence.exact import Exact, Holds, Membership
from .evidence.numerical import Inequality, Numerical
from .evidence.proof import Proof
from .evidence.statistical import Statistical
from .proving.steps import Identity, Step
from .results import PartResult, Result, Results, Verdict
from .runner import check, check_all, verify
from .statement import (
    EDGE_CASE,
    ERROR,
    IN_A_PROOF,
    MISPRINT,
    TRANSCRIPTION,
    Definition,
    NotCheckable,
    Part,
    Repair,
    Statement,
    Variant,
)

__all__ = [
    "ASSUMPTION_4",
    "EDGE_CASE",
    "ERROR",
    "FINITE_SMOOTHNESS",
    "IN_A_PROOF",
    "MISPRINT",
    "TRANSCRIPTION",
    "Definition",
    "Evidence",
    "Exact",
    "Growth",
    "Holds",
    "Hypothesis",
    "Identity",
    "Inequality",
    "Limit",
    "Membership",
    "NotCheckable",
    "Numerical",
    "Outcome",
    "P",
    "Part",
    "PartResult",
    "Proof",
    "Q",
    "R",
    "Repair",
    "Result",
    "Results",
    "Statement",
    "Statistical",
    "Step",
    "Variant",
    "Verdict",
    "check",
    "check_all",
    "grid",
    "verify",
]
