"""One formula from code that branches. The code is read once for each way through its ``if`` statements."""

from collections.abc import Callable
from typing import TypeAlias

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import checked, substituted, where
from symbolic_nk.reading.code.values import Unknown

Test: TypeAlias = Boolean | Unknown


class NoValue(InvalidInput):
    """The code raises an error or returns nothing on this way, which perhaps no input takes."""


UNSET = object()  # a local variable before its first assignment


class OpenBranch(Exception):
    """The reading has come to a branch for which no way has been chosen yet."""

    def __init__(self, test: Test) -> None:
        self.test = test


def _facts(test: Test, way: bool) -> dict[Boolean, Boolean]:
    return {} if isinstance(test, Unknown) else {test: S(way), ~test: S(not way)}


def joined(read: Callable[[list[bool]], sympy.Expr], variable: sympy.Symbol | None) -> sympy.Expr:
    """Join what `read` gives for each list of choices. It raises `OpenBranch` when it needs one more."""
    ways = 0

    def explore(choices: list[bool], facts: dict[Boolean, Boolean]) -> sympy.Expr | NoValue:
        nonlocal ways
        try:
            return read(choices)
        except NoValue as error:
            return error
        except OpenBranch as branch:
            test = branch.test
        if (ways := ways + 1) >= limits.CODE_BRANCHES:
            raise InvalidInput(f"There are over {limits.CODE_BRANCHES} ways through the code. Write it with where.")
        taken, other = (explore([*choices, way], facts | _facts(test, way)) for way in (True, False))
        values = [value for value in (taken, other) if not isinstance(value, NoValue)]
        if not values:
            return taken
        if not isinstance(test, Unknown) and (len(values) == 2 or test.has(variable)):
            return checked(where(test, *(S.NaN if isinstance(v, NoValue) else v for v in (taken, other))))
        # A check of the arguments fails on one side only. Any other unknown test must make no difference.
        if substituted(values[0], facts) != substituted(values[-1], facts):
            raise InvalidInput(test.reason)
        return values[0]

    result = explore([], {})
    if isinstance(result, NoValue):
        raise InvalidInput(str(result))
    return result
