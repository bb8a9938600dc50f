"""A limit on the CPU time of a check, so that no activation or network can make `verify` hang."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import thread_time

from symbolic_nk.numerics.progress import progress_to

LEAST_SECONDS = 1.0
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfReach(Exception):
    """The check was given up. That says nothing about the claim."""


class Allowance:
    """CPU seconds for the checks of a run. Each may take half of what is left, so that none starves the rest."""

    def __init__(self, seconds: float) -> None:
        self.end = thread_time() + seconds

    @contextmanager
    def share(self) -> Iterator[None]:
        """Stop the block, at the next step of a long loop, once its share is used up."""
        now = thread_time()
        token = _deadline.set(now + max((self.end - now) / 2, LEAST_SECONDS))
        try:
            with progress_to(lambda *_: require_time()):
                yield
        finally:
            _deadline.reset(token)


def require_time(seconds: float = 0) -> None:
    """Give up the current check unless it has so many seconds left."""
    if _deadline.get() < math.inf and thread_time() + seconds > _deadline.get():
        raise OutOfReach("it needs more time; raise `seconds`, or name this item alone")
