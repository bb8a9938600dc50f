"""The classes P, R and Q of Definition A.1, as tests on expansions at 0.

An expansion is a mapping from exponents to coefficients, for a finite sum of powers, or has such a
mapping as ``terms`` and an error of the order ``t**order``, as `symbolic_nk.Series` does.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from proofs_checks.evidence.exact import compare
from symbolic_nk.errors import Undecided


def _order(expansion: Any) -> Any:
    return sympy.oo if isinstance(expansion, Mapping) else expansion.order


def _forbidden_term(expansion: Any, is_forbidden: Callable[[sympy.Expr], Any]) -> str | None:
    terms = expansion if isinstance(expansion, Mapping) else expansion.terms
    for exponent in sorted(terms):
        if is_forbidden(sympy.S(exponent)):
            vanishes = compare(terms[exponent], 0).holds
            if vanishes is None:
                raise Undecided(f"The coefficient {terms[exponent]} of t^({exponent}) may be 0.")
            if not vanishes:
                return f"it has the term {terms[exponent]}·t^({exponent})"
    return None


@dataclass(frozen=True)
class Q:
    """Expansions whose integer exponents exceed `alpha` and whose others exceed `beta`.

    Examples
    --------
    >>> Q(1, 0).excludes({1: 3})
    'it has the term 3·t^(1)'
    """

    alpha: Any
    beta: Any

    def excludes(self, expansion: Any) -> str | None:
        reason = _forbidden_term(expansion, lambda e: e <= (self.alpha if e.is_integer else self.beta))
        # With an infinite bound no expansion is long enough, and the terms at hand are the evidence.
        bounds = [bound for bound in (self.alpha, self.beta) if bound != sympy.oo]
        if reason is None and any(_order(expansion) <= bound for bound in bounds):
            raise Undecided(f"An expansion to the order {_order(expansion)} is too short for {self}.")
        return reason

    def __str__(self) -> str:
        return f"{type(self).__name__}({self.alpha}, {self.beta})"


class P(Q):
    """The finite sums of powers in `Q`.

    Examples
    --------
    >>> P(0, 2).excludes({1: 3}) is None
    True
    """

    def excludes(self, expansion: Any) -> str | None:
        reason = super().excludes(expansion)
        if reason is None and _order(expansion) != sympy.oo:
            raise Undecided("A truncated expansion does not show that a sum is finite.")
        return reason


@dataclass(frozen=True)
class R:
    """Expansions that start at ``t**gamma`` or later.

    Examples
    --------
    >>> R(1).excludes({1: 3}) is None
    True
    """

    gamma: Any

    def excludes(self, expansion: Any) -> str | None:
        reason = _forbidden_term(expansion, lambda exponent: exponent < self.gamma)
        if reason is None and _order(expansion) < self.gamma:
            raise Undecided(f"An expansion to the order {_order(expansion)} is too short for {self}.")
        return reason

    def __str__(self) -> str:
        return f"R({self.gamma})"
