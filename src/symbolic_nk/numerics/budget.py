"""A bound on the work of a symbolic step. It counts calls, so it is the same on any machine and in any thread."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import CO_GENERATOR
from types import FrameType

from symbolic_nk.errors import Undecided


class _Spent(BaseException):
    """Not an `Exception`, which sympy would catch in places."""


class _Meter(threading.local):
    calls = 0
    limit: int | None = None


_meter = _Meter()


def _count(frame: FrameType, *_: object) -> None:
    _meter.calls += 1
    if _meter.limit is not None and _meter.calls > _meter.limit and _can_be_interrupted(frame):
        raise _Spent


def _can_be_interrupted(frame: FrameType) -> bool:
    """Python drops an exception in a finaliser, and the meter with it; one in `__exit__` would skip a clean-up."""
    is_finaliser = frame.f_code.co_flags & CO_GENERATOR or frame.f_code.co_name in ("__del__", "__exit__")
    return not is_finaliser and frame.f_globals.get("__name__") != "importlib._bootstrap"


@contextmanager
def budget(what: str, calls: int = 2_000_000) -> Iterator[None]:
    """Raise `Undecided`, naming `what`, once the block has made `calls` Python calls (about a million a second).

    Budgets nest: an inner one cannot outlast the one around it.
    """
    outer_limit, outer_trace = _meter.limit, sys.gettrace()
    limit = _meter.calls + calls
    innermost_binds = outer_limit is None or limit < outer_limit
    try:
        try:
            _meter.limit = limit if innermost_binds else outer_limit
            sys.settrace(_count)
            yield
        finally:
            sys.settrace(None)
            _meter.limit = outer_limit
    except (_Spent, RecursionError) as error:
        if isinstance(error, _Spent) and not innermost_binds:
            raise
        raise Undecided(
            f"Gave up on {what}: it takes too much symbolic work. Simplify the formula, or give its parameters values."
        ) from None
    finally:
        sys.settrace(outer_trace)


@contextmanager
def time_limit(what: str, seconds: float) -> Iterator[None]:
    """Raise `Undecided` at the block's first Python call after `seconds` of the process's CPU time.

    It suits numerical work, whose calls are few and long. Unlike a budget, it depends on the machine.
    """
    meter, deadline, finished = vars(_meter), time.process_time() + seconds, threading.Event()

    def watch() -> None:
        while not finished.wait(min(seconds, 0.25)):
            if time.process_time() > deadline:
                meter["calls"] += sys.maxsize  # This spends the budget below, and any inside it.
                return

    meter.setdefault("calls", 0)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        with budget(what, calls=sys.maxsize):
            yield
    finally:
        finished.set()
        watcher.join()
