"""Sparse polynomials with rational powers, as dictionaries from monomials to rational coefficients."""

from fractions import Fraction

from flint import fmpq

from symbolic_nk import limits
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import by_squaring

Monomial = tuple[tuple[int, Fraction | int], ...]  # pairs of a generator's number and its power, sorted
Sparse = dict[Monomial, fmpq]

ONE: Sparse = {(): fmpq(1)}
TOO_LONG = "A formula is too long when multiplied out. Simplify it, or give its parameters values."


def lone(index: int, power: Fraction | int = 1) -> Sparse:
    """Return a power of one generator."""
    return {((index, power),): fmpq(1)}


def plus(*terms: Sparse) -> Sparse:
    """Return the sum."""
    total: Sparse = {}
    for term in terms:
        for monomial, factor in term.items():
            total[monomial] = total.get(monomial, 0) + factor
    return {monomial: factor for monomial, factor in total.items() if factor}


def scaled(form: Sparse, number: fmpq | int) -> Sparse:
    """Return the product with a number."""
    return {monomial: factor * number for monomial, factor in form.items()} if number else {}


def content(form: Sparse) -> Monomial:
    """Return the monomial of the lowest power of each generator."""
    terms = [dict(monomial) for monomial in form]
    lowest = ((index, min(term.get(index, 0) for term in terms)) for index in sorted(set().union(*terms)))
    return tuple(pair for pair in lowest if pair[1])


class Multiplier:
    """Multiplies and divides polynomials, and raises `Undecided` once all its products together are too large."""

    _size = 0  # of the products so far

    def times(self, left: Sparse, right: Sparse) -> Sparse:
        """Return the product."""
        self._count(len(left) * _size(right) + len(right) * _size(left))
        return plus(*({_product(a, b): p * q for a, p in left.items()} for b, q in right.items()))

    def divided(self, form: Sparse, monomial: Monomial) -> Sparse:
        """Return the quotient by a monomial."""
        return self.times(form, {_product((), monomial, -1): fmpq(1)})

    def raised(self, form: Sparse, power: int) -> Sparse:
        """Return a whole power."""
        return by_squaring(form, power, self.times) if power else ONE

    def quotient(self, dividend: Sparse, divisor: Sparse) -> Sparse | None:
        """Return the exact quotient, or None if there is a remainder."""
        if divisor == ONE or not dividend:
            return dividend
        if not divisor:
            return None
        indices = sorted({index for form in (dividend, divisor) for monomial in form for index, _ in monomial})

        def powers(monomial: Monomial) -> list[Fraction | int]:
            return list((dict.fromkeys(indices, 0) | dict(monomial)).values())

        leader = max(divisor, key=powers)
        floor = powers(_product(content(dividend), content(divisor), -1))
        result: Sparse = {}
        while dividend:
            self._count(_size(dividend))
            top = max(dividend, key=powers)
            step = _product(top, leader, -1)
            if any(power < lowest for power, lowest in zip(powers(step), floor, strict=True)):
                return None
            result[step] = dividend[top] / divisor[leader]
            dividend = plus(dividend, self.times(divisor, {step: -result[step]}))
        return result

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > limits.NORMAL_FORM_SIZE:
            raise Undecided(TOO_LONG)


def _size(form: Sparse) -> int:
    """Count the terms, the generators in them, and the machine words of their coefficients."""
    return sum(1 + len(monomial) + factor.height_bits() // 64 for monomial, factor in form.items())


def _product(left: Monomial, right: Monomial, sign: int = 1) -> Monomial:
    """Return left·right, or with the sign −1 left/right."""
    powers = dict(left)
    for index, power in right:
        powers[index] = powers.get(index, 0) + sign * power
    return tuple(sorted([pair for pair in powers.items() if pair[1]]))
