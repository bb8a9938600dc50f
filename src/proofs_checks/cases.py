"""Cases: the named values on which a claim is tried, and the hypotheses that admit them."""

import difflib
import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import mpmath
import sympy

from proofs_checks import reading
from proofs_checks.definitions.networks import Net
from proofs_checks.integrals.branches import Branches
from symbolic_nk.errors import InvalidInput

Case = Mapping[str, Any]
_UNSHOWN = ("digits", "is_users")  # The judge adds these entries.


class Mistyped(InvalidInput):
    """A declaration is malformed. That ends the check, since it says nothing of the claim."""


def grid(**axes: Iterable[Any]) -> list[dict[str, Any]]:
    """Return one case for each combination of the values given.

    Examples
    --------
    >>> grid(k=[0, 1], tau=[1, -1])
    [{'k': 0, 'tau': 1}, {'k': 0, 'tau': -1}, {'k': 1, 'tau': 1}, {'k': 1, 'tau': -1}]
    """
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


@dataclass(frozen=True)
class Hypothesis:
    """A condition that admits a case. `test` takes entries of the case by name.

    It says nothing of a case that lacks one of those entries, but some case must have them.

    Examples
    --------
    >>> Hypothesis("k ≥ 1", lambda k: k >= 1).admits({"k": 0})
    False
    """

    says: str
    test: Callable[..., Any]

    def admits(self, case: Case) -> bool:
        return bool(_missing(self.test, case) or value_of(self.test, case))

    def require_a_case(self, cases: Sequence[Case]) -> None:
        """Refuse a hypothesis that could leave out none of these cases, because it names an entry that they lack."""
        if cases and all(_missing(self.test, {**case, "digits": 0}) for case in cases):
            raise _mistyped(f"The hypothesis “{self.says}”", self.test, {**cases[0], "digits": 0})

    def __str__(self) -> str:
        return self.says


def value_of(field: Any, case: Case, **extra: Any) -> Any:
    """Return a constant as it is; call a function with those entries of the case that it names.

    A case with an activation also has ``net``, its `Net`, and ``kappa``, the same for a claim about any kernel.
    """
    if not callable(field) or isinstance(field, sympy.Basic):
        return field
    entries = {**case, **extra}
    if "activation" in entries:  # It stands for phi in a case that `verify` must leave out.
        entries.setdefault("phi", entries["activation"])
    if _missing(field, entries):
        raise _mistyped("A function of the evidence", field, entries)
    if "phi" in entries:
        entries |= {name: Net.of(entries) for name in ("net", "kappa") if name in _parameters(field).keys() - entries}
    arguments = {name: _frozen(entries[name]) for name in _parameters(field) if name in entries}
    if "phi" in arguments and not isinstance(arguments["phi"], Branches):
        arguments["phi"] = reading.activation(arguments["phi"])
    return _remembered(field, mpmath.mp.prec, **arguments)


def _names(case: Case) -> set[str]:
    return {*case, "net", "kappa", "phi"} if "phi" in case or "activation" in case else set(case)


def _missing(function: Callable[..., Any], case: Case) -> list[str]:
    return [name for name, required in _parameters(function).items() if required and name not in _names(case)]


def _mistyped(subject: str, function: Callable[..., Any], case: Case) -> Mistyped:
    name = _missing(function, case)[0]
    hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, case, n=1))
    return Mistyped(f"{subject} takes the argument {name}, but its case has only {', '.join(case)}.{hint}")


@lru_cache(maxsize=20_000, typed=True)
def _remembered(function: Callable[..., Any], _bits: int, /, *positional: Any, **named: Any) -> Any:
    # Variants and repairs share most of their work with the claim as printed.
    return function(*positional, **named)


@lru_cache(maxsize=2_000)
def _parameters(function: Callable[..., Any]) -> dict[str, bool]:
    parameters = inspect.signature(function).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return {p.name: p.default is p.empty for p in named}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def describe(case: Case) -> str:
    """Write a case as ``k = 0, tau = 1``."""
    return ", ".join(f"{name} = {show(value, 15)}" for name, value in case.items() if name not in _UNSHOWN)


def show(value: Any, digits: int = 12) -> str:
    """Write a value briefly, and the same way on every run."""
    if isinstance(value, mpmath.mpf):
        return mpmath.nstr(value, digits)
    if isinstance(value, float):
        return f"{value:.{digits}g}".replace("inf", "∞")
    if type(value) in (list, tuple):
        return f"({', '.join(show(entry, digits) for entry in value)})"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(show(entry, digits) for entry in sorted(value, key=sympy.default_sort_key))}}}"
    return value.__name__ if inspect.isroutine(value) else str(value)
