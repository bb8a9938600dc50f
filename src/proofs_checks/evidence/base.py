"""What all kinds of evidence share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from proofs_checks.cases import Case, Hypothesis
from symbolic_nk.errors import InvalidInput


class Outcome(NamedTuple):
    """What one case showed.

    Examples
    --------
    >>> Outcome(None, "the series is too short").holds is None
    True
    """

    holds: bool | None
    """None if the case did not settle it."""
    figures: str
    quality: Any = None
    """What the kind needs in order to state its strength, such as the digits compared."""


@dataclass(frozen=True, kw_only=True)
class Evidence(ABC):
    """A way to try a claim on cases. Subclass it for a new kind.

    A field is a constant, or a function that takes entries of the case, and ``digits``, by name.

    Parameters
    ----------
    cases : sequence of dict, or a function that returns one
        The values must be hashable. An entry ``phi`` reaches functions as an `Activation`.
    where : sequence of Hypothesis
        Cases that fail one are left out.
    how : str
        Where the two sides come from, in a sentence.
    labels : sequence of str
        What a counterexample calls the entries of sides that are sequences.
    """

    cases: Sequence[Case] | Callable[[], Sequence[Case]] = ({},)
    where: Sequence[Hypothesis] = ()
    how: str = ""
    labels: Sequence[str] = ()
    extrapolates: ClassVar[bool] = False

    def unmet(self, case: Case) -> str | None:
        """Return a condition of the claim itself that the case does not meet. `where` holds the others."""
        return None

    @abstractmethod
    def examine(self, case: Case) -> Outcome:
        """Try the claim on one case."""

    @abstractmethod
    def strength(self, outcomes: Sequence[Outcome]) -> str:
        """Say how much these outcomes show, and no more."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def strength_of(outcomes: Sequence[Outcome], *measures: str) -> str:
    """Word a strength. Without a measure of its rounding, such as "30 digits", the evidence is exact."""
    if not measures:
        return f"exact on {counted(len(outcomes), 'instance')}"
    return ", ".join(["numerical", *filter(None, measures), counted(len(outcomes), "case")])


def entries(value: Any) -> list[Any]:
    """Return the entries of a sequence, or a single value as a list of one."""
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def label(labels: Sequence[str], index: int) -> str:
    return f"{labels[index]}: " if index < len(labels) else f"entry {index}: "


def paired(left: Any, right: Any, labels: Sequence[str]) -> list[tuple[str, Any, Any]]:
    """Pair two sides entry by entry, with a label for each. A single value meets every entry."""
    lefts, rights = entries(left), entries(right)
    count = max(len(lefts), len(rights))
    lefts, rights = (
        side if isinstance(given, list | tuple | range | np.ndarray) else side * count
        for side, given in ((lefts, left), (rights, right))
    )
    if not lefts or len(lefts) != len(rights):
        raise InvalidInput(f"The sides have {len(lefts)} and {len(rights)} entries. Give equally many.")
    return [(label(labels, i) if count > 1 else "", lefts[i], rights[i]) for i in range(count)]
