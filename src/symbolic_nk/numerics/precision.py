"""The working precision. mpmath and flint keep theirs in global state, so one thread computes at a time."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

import mpmath
from flint import ctx

P = ParamSpec("P")
R = TypeVar("R")

FLOAT_BITS = 53
_lock = threading.RLock()


@contextmanager
def precision(bits: int, terms: int | None = None) -> Iterator[None]:
    """Set flint's precision, and the length of its power series, for the block."""
    with _lock:
        before = ctx.prec, ctx.cap
        try:
            ctx.prec, ctx.cap = bits, terms or ctx.cap
            yield
        finally:
            ctx.prec, ctx.cap = before


def isolated(function: Callable[P, R]) -> Callable[P, R]:
    """Shield a public call from other threads and from the caller's precision, which it leaves as it was."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with precision(2 * FLOAT_BITS), mpmath.workprec(FLOAT_BITS):
            return function(*args, **kwargs)

    return call


def bits_for(digits: int | None) -> int:
    """Return the bits that a result needs: `digits` decimal ones, or those of a float64."""
    return FLOAT_BITS if digits is None else math.ceil(digits * math.log2(10)) + 4
