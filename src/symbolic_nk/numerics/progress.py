"""Telling a listener, such as a progress bar, how far long work has come, and ending it at a time limit."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import thread_time

Listener = Callable[[str, int, int], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(BaseException):
    """A time limit has passed. Like Ctrl-C it is no `Exception`, so no step can take it for an answer."""


@contextmanager
def progress_to(listener: Listener) -> Iterator[None]:
    """Call `listener(label, done, total)` from the long loops of the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def advance(label: str, done: int, total: int) -> None:
    """Report that `done` of `total` steps of the work named `label` are finished."""
    require_time()
    if (listener := _listener.get()) is not None:
        listener(label, done, total)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Let `require_time` raise `OutOfTime` once the block has taken `seconds` of this thread's CPU time.

    Long work passes that check at each `advance` and at each change of the working precision.
    """
    token = _deadline.set(min(_deadline.get(), thread_time() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def require_time(seconds: float = 0) -> None:
    """Raise `OutOfTime` unless the time limit, if there is one, leaves so many seconds."""
    if (deadline := _deadline.get()) < math.inf and thread_time() + seconds > deadline:
        raise OutOfTime
