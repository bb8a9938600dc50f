"""The working precision. mpmath and flint keep theirs in global state, so one thread computes at a time."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

import mpmath
import numpy as np
from flint import ctx

from symbolic_nk import limits
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.progress import require_time

P = ParamSpec("P")
R = TypeVar("R")

FLOAT_BITS = 53
GUARD_BITS = 16  # Extra working bits for the rounding of a few steps. A long sum gets a multiple of them.
_WORD_BITS = 64  # Balls cost the same within a machine word, and equal precisions share their caches.
_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked process lacks the other threads, so a lock that one of them held would never be released."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def precision(bits: int, terms: int | None = None) -> Iterator[None]:
    """Set flint's precision, and the length of its power series, for the block."""
    require_time()
    with _lock:
        before = ctx.prec, ctx.cap
        try:
            ctx.prec, ctx.cap = bits, terms or ctx.cap
            yield
        finally:
            ctx.prec, ctx.cap = before


def whole_words(bits: float) -> int:
    """Round a precision up to whole machine words."""
    return _WORD_BITS * math.ceil(bits / _WORD_BITS)


class Shortfall(NamedTuple):
    """What a failed attempt returns if it knows how many more bits it needs."""

    bits: float


def with_enough_bits(
    attempt: Callable[[], R | Shortfall | None], bits: float, most_bits: float = limits.WORKING_BITS
) -> R | None:
    """Run `attempt` at a rising working precision until it gives a result; None if it fails at `most_bits` too.

    The precision starts at `bits`. It doubles when the attempt returns None, and grows by a `Shortfall`.
    """
    while True:
        working = whole_words(min(bits, most_bits))
        with precision(working):
            result = attempt()
        if not (result is None or isinstance(result, Shortfall)):
            return result
        if working >= most_bits:
            return None
        bits = working + (working if result is None else max(result.bits, 1))


def shielded(function: Callable[P, R]) -> Callable[P, R]:
    """Shield a public call from other threads and from the caller's precision and NumPy error state.

    It leaves those as they were, and turns a recursion that is too deep into `Undecided`.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            with precision(2 * FLOAT_BITS), mpmath.workprec(FLOAT_BITS), np.errstate(all="warn", under="ignore"):
                return function(*args, **kwargs)
        except RecursionError:
            raise Undecided("A formula is nested too deeply for this step. Flatten it.") from None

    return call


def bits_for(digits: int | None) -> int:
    """Return the bits that a result needs: `digits` decimal ones, or those of a float64."""
    return FLOAT_BITS if digits is None else math.ceil(digits * math.log2(10)) + 4
