"""A caller's times, sizes and ridges, as floats from 0 to ∞."""

import math
import reprlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.rows import as_array
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.reading.numbers import exact


def read_amounts(value: Any, name: str) -> Floats:
    """Return a number or an array of numbers, each of which may be infinite."""
    refusal = InvalidInput(
        f"{name} must be a number that is at least 0, or a rectangular array of them, not {reprlib.repr(value)}."
    )
    try:
        given = as_array(list(islice(value, limits.CURVE_POINTS + 1)) if isinstance(value, Iterator | range) else value)
    except (TypeError, ValueError):
        raise refusal from None
    if given.size > limits.CURVE_POINTS:
        raise InvalidInput(f"{name} has at most {limits.CURVE_POINTS:,} entries.")
    if given.dtype.kind not in "iuf":
        given = np.reshape([_as_float(entry, name) for entry in given.astype(object).flat], given.shape)
    amounts = np.ma.filled(given.astype(float), np.nan)
    if not np.all(amounts >= 0):
        raise refusal
    return amounts


def read_amount(value: Any, name: str) -> float:
    """Return one finite number."""
    if (amount := read_amounts(value, name)).shape or amount == math.inf:
        raise InvalidInput(f"{name} must be one finite number, not {reprlib.repr(value)}.")
    return amount.item()


def _as_float(entry: Any, name: str) -> float:
    if str(entry) in ("inf", "+inf", "oo"):
        return math.inf
    return math.nan if (number := exact(entry, name)).free_symbols else float(number)
