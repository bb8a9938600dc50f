"""Telling a listener, such as a progress bar, how far long work has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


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
    if (listener := _listener.get()) is not None:
        listener(label, done, total)
