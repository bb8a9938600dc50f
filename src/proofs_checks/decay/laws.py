"""What can be claimed of the eigenvalues of one parity."""

from typing import Any, NamedTuple

import sympy

PARITIES = ("even", "odd")


class Law(NamedTuple):
    """The eigenvalues of one parity: a power with its exponent, faster than all, or finitely many."""

    kind: str
    value: Any = None

    def __str__(self) -> str:
        if self.kind == "power":
            return f"Θ(l^(−{self.value}))"
        if self.kind == "finite":
            return "all zero" if self.value is None else f"positive up to l = {self.value}, then zero"
        return "positive, and smaller than any power"


Laws = tuple[Law, Law]
FASTER_THAN_POWERS = Law("superpolynomial")
ZERO = Law("finite")


def power(exponent: Any) -> Law:
    return Law("power", sympy.S(exponent))


def up_to(bound: Any, parity: int) -> Law:
    """Return the law "μ_l > 0 just for l ≤ bound", for the degrees of one parity."""
    return Law("finite", int(bound - (bound - parity) % 2)) if bound >= parity else ZERO


def sobolev(order: Any) -> Laws:
    """Return the laws of the space H^order, by Lemma 2."""
    return power(2 * order), power(2 * order)


def polynomials(degree: Any) -> Laws:
    """Return the laws of the space P_degree."""
    return up_to(degree, 0), up_to(degree, 1)


def shifted(laws: Laws, change: Any) -> Laws:
    """Return a wrong variant: other exponents, and twice as large a change in the last degrees."""
    even, odd = (
        law if law.value is None else Law(law.kind, law.value + change * (1 if law.kind == "power" else 2))
        for law in laws
    )
    return even, odd
