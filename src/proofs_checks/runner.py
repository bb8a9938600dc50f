"""The entry points: check one statement, the whole paper, or an activation."""

from typing import Any

import symbolic_nk as nk
from proofs_checks.catalogue import declared, find
from proofs_checks.judge import Context, judge, relevant_parts
from proofs_checks.results import Result, Results
from proofs_checks.statement import Statement


def check(id: str | Statement, digits: int = 30) -> Result:
    """Return the verdict on one statement."""
    return judge(id if isinstance(id, Statement) else find(id), Context(digits))


def check_all(digits: int = 30) -> Results:
    """Return the verdicts on the paper."""
    return Results(check(statement, digits) for statement in declared("paper").values())


def verify(phi: Any, d: int = 2, depth: int = 2, *, ids: Any = (), **sigmas: Any) -> Results:
    """Run the statements that speak of an activation on this one."""
    nk.Activation(phi)
    settings = {"phi": phi, "d": d, "depth": depth, "sigma_w": 1, "sigma_b": 1, "sigma_i": 1, **sigmas}
    context = Context(30, settings)
    statements = [find(id) for id in ids] or [*declared("paper").values(), *declared("extensions").values()]
    return Results(judge(s, context) for s in statements if relevant_parts(s, context))
