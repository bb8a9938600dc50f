"""The entry points: check one statement, the whole paper, or an activation."""

import math
import multiprocessing
import signal
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from time import thread_time
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

import symbolic_nk as nk
from proofs_checks.catalogue import select
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import DIGITS
from proofs_checks.integrals.rectangles import MAX_REACH, reach
from proofs_checks.judge import Context, judge, relevant_parts
from proofs_checks.results import Result, Results, Verification
from proofs_checks.statement import Statement
from symbolic_nk import limits
from symbolic_nk.network.propagation.states import CriticalScale
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import exact, whole_number

FEWEST_DIGITS, MOST_DIGITS = 15, 200
DIGITS_BY_QUADRATURE = 20  # Without closed forms for the duals, 30 digits take several times as long.
MOST_JOBS = 64
MOST_SECONDS = 10**6
LABEL = "statements"


@shielded
def check(id: Any, digits: int = 30, **ranges: Any) -> Result:
    """Return the verdict on one item of the paper, or on a claim of one's own.

    Parameters
    ----------
    id : str, Statement or sympy relation
        An id such as ``"lemma-C.7"``. A relation is proved if it can be, and otherwise searched for a counterexample.
    digits : int, default 30
        The digits to which numerical identities are compared, from 15 to 200.
    **ranges
        The range of each symbol of a relation: ``(low, high)``, a list, a `range`, or a sympy set such as
        ``Interval.open(0, 1)`` or ``Naturals``. By default it is all that the symbol's assumptions allow, and real.

    Examples
    --------
    >>> t = sympy.Symbol("t")
    >>> check(t**2 <= t, t=(0, 1)).strength, check(t**2 <= t).parts[0].counterexample
    ('proved', 'at t = -1 the sides are 1 and -1')
    >>> result = check("definition-E.2")
    >>> result
    <definition-E.2: corrected>
    >>> result.parts[1].correction
    'softplus(x) = log(1 + e^x).'
    """
    if isinstance(id, Boolean | bool) and not isinstance(id, sympy.Symbol):
        from proofs_checks.relations import statement_of

        return judge(statement_of(id, ranges), _context(digits))
    if ranges or isinstance(id, sympy.Basic):
        raise nk.InvalidInput("check takes an id or a Statement, or a sympy relation such as t**2 <= t with ranges.")
    statements = [id] if isinstance(id, Statement) else select([id])
    if len(statements) != 1:
        raise nk.InvalidInput(f"{id!r} names {len(statements)} statements. Use check_all for several.")
    return judge(statements[0], _context(digits))


def check_all(ids: str | Iterable[str] = (), digits: int = 30, jobs: int = 1) -> Results:
    """Return the verdicts on the paper's 64 items, in its order, and then those on the extensions.

    Parameters
    ----------
    ids : str or iterable of str
        Check only these: ids, patterns such as ``"lemma-C.*"``, or ``"paper"`` or ``"extensions"``.
    digits : int, default 30
    jobs : int, default 1
        The number of processes. With more than one, a script needs ``if __name__ == "__main__":``.

    Examples
    --------
    >>> check_all(["definition-E.2", "theorem-F.1"])
    <Results: 1 not checkable, 1 corrected>
    """
    return _run(select(_listed(ids) or ["paper", "extensions"]), _context(digits), jobs)


@shielded
def verify(
    phi: Any,
    d: int = 2,
    depth: int = 2,
    sigma_w: Any = 1,
    sigma_b: Any = 1,
    sigma_i: Any = 1,
    skip: Any = 0,
    normalize: bool = False,
    *,
    ids: str | Iterable[str] = (),
    digits: int | None = None,
    seconds: int = 40,
) -> Results:
    """Confirm in mpmath what the library says of an activation, and run on it each statement about one.

    A statement whose hypotheses it does not meet has the verdict ``"does not apply"``. The results open
    with what was found, in words, which is also their attribute ``findings``.

    Parameters
    ----------
    phi : activation
        In any form that `symbolic_nk.Activation` takes, with a value for each parameter.
    d, depth, sigma_w, sigma_b, sigma_i, skip, normalize
        As for `symbolic_nk.analyze`. The paper's own statements ignore `skip` and `normalize`.
    ids
        As for `check_all`. The group ``"library"`` holds the checks of what the library says.
    digits : int, optional
        By default 30 if the branches are sums of x^k·exp(λx), as those of ReLU and ELU are, and otherwise 20.
    seconds : int, default 40
        About how much CPU time the run may take. A part that needs more than half of what is left is given
        up, and reported as ``"not checkable"``.

    Examples
    --------
    >>> print(verify("hardtanh", ids=["library-jumps", "assumption-4"]))
    hardtanh has the smoothness 1: its derivative jumps at -1 and 1.
    The paper's theorems do not cover it: against Assumption 4, its derivative of order 1 jumps at -1.
    What the library says of it agrees with the definitions.
    <BLANKLINE>
    library-jumps           confirmed
    assumption-4            does not apply
    """
    from proofs_checks.library.findings import in_words
    from symbolic_nk.activation.sources import expression_of

    activation = nk.Activation(phi)
    activation.require_numeric()
    network = {"sigma_w": sigma_w, "sigma_b": sigma_b, "sigma_i": sigma_i, "skip": skip}
    # This refuses a network that has no numbers.
    (kernel := nk.NNGP(activation, depth, **network, normalize=normalize))(1, digits=FEWEST_DIGITS)
    if isinstance(sigma_w, str):  # It may be a name. The judge gets a critical scale with no closed form as a float.
        scale = kernel.architecture.sigma_w
        network["sigma_w"] = float(scale) if isinstance(scale, CriticalScale) else scale
    settings: dict[str, Any] = {
        "phi": phi if isinstance(phi, str) else activation,
        "as_written": activation.expr if isinstance(phi, nk.Activation) else expression_of(phi, {}),
        "d": whole_number(d, "d", 1, limits.DIMENSION),
        "depth": whole_number(depth, "depth", 2, limits.DEPTH),
        "normalize": normalize,
        **{name: exact(value, name) for name, value in network.items()},
    }
    seconds = whole_number(seconds, "seconds", 1, MOST_SECONDS)
    ids = _listed(ids)
    chosen = select(ids or ["library", "paper", "extensions"])
    if digits is None:
        digits = DIGITS if reach(literal(settings["phi"]), 1) < MAX_REACH else DIGITS_BY_QUADRATURE
    context = _context(digits, settings, seconds)
    # One process is enough: the statements share most of their integrals.
    results = Verification(_run([s for s in chosen if ids or relevant_parts(s, context)], context, jobs=1))
    results.findings = in_words(settings, results)
    return results


def _listed(ids: str | Iterable[str]) -> list[str]:
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]


def _context(digits: int, settings: dict[str, Any] | None = None, seconds: float = math.inf) -> Context:
    return Context(whole_number(digits, "digits", FEWEST_DIGITS, MOST_DIGITS), settings, thread_time() + seconds)


def _run(statements: Sequence[Statement], context: Context, jobs: int) -> Results:
    ids, results = [statement.id for statement in statements], {}
    jobs = min(whole_number(jobs, "jobs", 1, MOST_JOBS), len(ids))
    advance(LABEL, 0, len(ids))
    for result in _in_parallel(ids, context, jobs) if jobs > 1 else (judge(s, context) for s in statements):
        results[result.id] = result
        advance(LABEL, len(results), len(ids))
    return Results(results[id] for id in ids)


def _in_parallel(ids: Sequence[str], context: Context, jobs: int) -> Iterator[Result]:
    # Ctrl-C must end the workers at once. Python's own handler would let each go on to its next statement.
    pool = ProcessPoolExecutor(
        jobs, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_DFL)
    )
    try:
        for future in as_completed([pool.submit(_judge_by_id, id, context) for id in ids]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _judge_by_id(id: str, context: Context) -> Result:
    # Declarations hold lambdas, which do not pickle, so each process finds them for itself.
    return judge(select([id])[0], context)
