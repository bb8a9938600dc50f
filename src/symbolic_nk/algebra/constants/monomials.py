"""Sparse polynomials with rational powers, as dictionaries from monomials to rational coefficients."""

from fractions import Fraction

from flint import fmpq

Monomial = tuple[tuple[int, Fraction | int], ...]  # pairs of a generator's number and its power, sorted
Sparse = dict[Monomial, fmpq]

ONE: Sparse = {(): fmpq(1)}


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


def times(left: Sparse, right: Sparse) -> Sparse:
    """Return the product."""
    return plus(*({_product(a, b): p * q for a, p in left.items()} for b, q in right.items()))


def raised(form: Sparse, power: int) -> Sparse:
    """Return a whole power."""
    if power <= 1:
        return form if power else ONE
    root = raised(form, power // 2)
    return times(times(root, root), form) if power % 2 else times(root, root)


def content(form: Sparse) -> Monomial:
    """Return the monomial of the lowest power of each generator."""
    terms = [dict(monomial) for monomial in form]
    lowest = ((index, min(term.get(index, 0) for term in terms)) for index in sorted(set().union(*terms)))
    return tuple(pair for pair in lowest if pair[1])


def quotient(dividend: Sparse, divisor: Sparse) -> Sparse | None:
    """Return the exact quotient, or None if there is a remainder."""
    if divisor == ONE or not dividend:
        return dividend
    if not divisor:
        return None
    indices = sorted({index for form in (dividend, divisor) for monomial in form for index, _ in monomial})

    def powers(monomial: Monomial) -> list[Fraction | int]:
        return [dict(monomial).get(index, 0) for index in indices]

    leader = max(divisor, key=powers)
    floor = powers(_product(content(dividend), _inverse(content(divisor))))
    result: Sparse = {}
    while dividend:
        top = max(dividend, key=powers)
        step = _product(top, _inverse(leader))
        if any(power < lowest for power, lowest in zip(powers(step), floor, strict=True)):
            return None
        result[step] = dividend[top] / divisor[leader]
        dividend = plus(dividend, times(divisor, {step: -result[step]}))
    return result


def _inverse(monomial: Monomial) -> Monomial:
    return tuple((index, -power) for index, power in monomial)


def _product(left: Monomial, right: Monomial) -> Monomial:
    powers = dict(left)
    for index, power in right:
        powers[index] = powers.get(index, 0) + power
    return tuple(sorted([pair for pair in powers.items() if pair[1]]))
