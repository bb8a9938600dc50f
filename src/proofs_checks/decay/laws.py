"""What can be claimed of the eigenvalues of one parity, and what the library derives."""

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


def derived_decay(kernel: Any, d: Any) -> Laws:
    """Return the laws that the library's `decay` states."""
    decay = kernel.decay(d)
    even, odd = (
        power(part.exponent) if part.kind == "power" else Law(part.kind, part.last_degree)
        for part in (decay.even, decay.odd)
    )
    return even, odd


def derived_space(kernel: Any, d: Any) -> Laws:
    """Return the laws of the space that the library's `rkhs` states."""
    space = kernel.rkhs(d)
    even, odd = (
        Law("finite", part.last_degree)
        if part.order is None
        else FASTER_THAN_POWERS
        if part.order == sympy.oo
        else power(2 * part.order)
        for part in (space.even, space.odd)
    )
    return even, odd


def shifted(laws: Laws, change: Any) -> Laws:
    """Return a wrong variant: other exponents, and twice as large a change in the last degrees."""
    even, odd = (
        law if law.value is None else Law(law.kind, law.value + change * (1 if law.kind == "power" else 2))
        for law in laws
    )
    return even, odd
