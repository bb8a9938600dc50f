"""E[f(u)·g(v)] for branches that are sums of x^k·exp(λx): moments of a normal pair over rectangles.

A factor exp(λu) shifts the pair's mean, integration by parts lowers the powers, and what is left is the
probability of a rectangle, which is a sum of Owen's T functions.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import count, product
from typing import NamedTuple

import sympy
from mpmath import mp, mpf

from proofs_checks.integrals.branches import Branches
from proofs_checks.integrals.gaussian import density
from proofs_checks.integrals.quadrature import real
from symbolic_nk.symbols import x

# Beyond this many standard deviations, a break or a shift costs more guard digits than quadrature costs time.
MAX_REACH = 40


class Term(NamedTuple):
    """exp(rate·z)·Σ coefficients[k]·z^k on (left, right), and 0 elsewhere."""

    left: mpf
    right: mpf
    rate: mpf
    coefficients: dict[int, mpf]


@lru_cache(maxsize=512)
def _exact_terms(phi: Branches) -> list[tuple] | None:
    terms = []
    for left, right, formula in phi:
        if any(f.has(x) and f.func != sympy.exp for f in formula.atoms(sympy.Function)):
            return None
        by_rate: dict[sympy.Expr, dict[int, sympy.Expr]] = {}
        for term in sympy.Add.make_args(sympy.expand(formula)) if formula != 0 else ():
            constant, rest = term.as_independent(x, as_Add=False)
            power, rate = sympy.expand(x * rest.diff(x) / rest).as_independent(x, as_Add=True)
            rate = sympy.expand(rate / x)
            if rate.has(x) or not (power.is_Integer and power >= 0):
                return None
            coefficients = by_rate.setdefault(rate, {})
            size = constant * (rest / x**power).subs(x, 0)
            coefficients[int(power)] = coefficients.get(int(power), 0) + size
        terms += [(left, right, rate, coefficients) for rate, coefficients in by_rate.items()]
    return terms


@lru_cache(maxsize=512)
def _terms(phi: Branches, variance: mpf, bits: int) -> list[Term]:
    """Return the terms of z ↦ φ(√variance·z), at the current precision."""
    scale = mp.sqrt(variance)
    return [
        Term(real(a) / scale, real(b) / scale, real(rate) * scale, {k: real(c) * scale**k for k, c in cs.items()})
        for a, b, rate, cs in _exact_terms(phi) or []
    ]


@lru_cache(maxsize=512)
def reach(phi: Branches, variance: mpf) -> mpf:
    """Return how far, in standard deviations, breaks and shifts go; ∞ if a branch is of another form."""
    if _exact_terms(phi) is None:
        return mp.inf
    terms = _terms(phi, variance, mp.prec)
    ends = [abs(end) for term in terms for end in term[:2] if mp.isfinite(end)]
    return max(ends, default=0) + 2 * max((abs(term.rate) for term in terms), default=0)


def _normal(z: mpf) -> mpf:
    return _normal_at(z, mp.prec)


@lru_cache(maxsize=256)
def _normal_at(z: mpf, bits: int) -> mpf:
    # The pairs of terms meet the same few points, and a kink at 0 mostly 0 and ±∞.
    return mp.erfc(-z / mp.sqrt(2)) / 2 if z * z < 2 * bits else mpf(z > 0)


def _owen(h: mpf, ah: mpf) -> mpf:
    """Return Owen's T(h, a) = ∫_0^a exp(−h²(1 + x²)/2)/(1 + x²) dx/(2π), given h and the product a·h."""
    sign, h, ah = mp.sign(ah) * (-1 if h < 0 else 1), abs(h), abs(ah)
    if ah > h:
        p, q = _normal(h), _normal(ah)
        return sign * ((p + q) / 2 - p * q - _owen(ah, h))
    if ah == 0 or h * h > 2 * mp.prec:
        return mp.zero
    # The series runs on whole numbers. Its Poisson weights grow from exp(−h²/2), which takes more bits.
    bits = mp.prec + (spare := int(h * h))
    power, half, poisson = (value.to_fixed(bits) for value in (ah / h, h * h / 2, mp.exp(-h * h / 2)))
    tail, square, total = (1 << bits) - poisson, power * power >> bits, 0
    for j in count(1):
        term = tail * power >> bits
        total += term // (2 * j - 1)
        if term.bit_length() < spare + 12:
            return sign * (mp.atan(ah / h) - mp.ldexp(total, -bits)) / (2 * mp.pi)
        poisson = (poisson * half >> bits) // j
        tail, power = tail - poisson, -power * square >> bits


def _below(h: mpf, k: mpf, rho: mpf, sine: mpf) -> mpf:
    """Return P(u < h, v < k) for a standard normal pair of correlation ρ."""
    if mp.isinf(h) or mp.isinf(k):
        return _normal(min(h, k))
    if h == k == 0:
        return mp.atan2(sine, -rho) / (2 * mp.pi)
    owen = _owen(h, (k - rho * h) / sine) + _owen(k, (h - rho * k) / sine)
    return (_normal(h) + _normal(k) - ((h < 0) != (k < 0))) / 2 - owen


def _edge_moments(at: mpf, own: mpf, other: mpf, term: Term, rho: mpf, sine: mpf) -> list[mpf]:
    """Return the density of u at `at` times E[v^k; v in the term's interval | u = at], for each power k."""
    middle = other + rho * (at - own)
    left, right = (term.left - middle) / sine, (term.right - middle) / sine
    ends = [
        (end, s * sine * density(z))
        for end, z, s in [(term.left, left, 1), (term.right, right, -1)]
        if mp.isfinite(end)
    ]
    moments = [_normal(right) - _normal(left)]
    for k in range(max(term.coefficients)):
        inside = middle * moments[k] + k * sine**2 * moments[k - 1]
        moments.append(inside + sum(weight * end**k for end, weight in ends))
    weight = density(at - own)
    return [weight * moment for moment in moments]


def _pair_mean(f: Term, g: Term, rho: mpf, sine: mpf, below: Callable[[mpf, mpf], mpf]) -> mpf:
    terms, means = (f, g), (f.rate + rho * g.rate, g.rate + rho * f.rate)
    sides = [[(term.left, 1), (term.right, -1)] for term in terms]
    has_powers = max(*f.coefficients, *g.coefficients) > 0
    edges = [
        [
            (end, sign, _edge_moments(end, means[i], means[1 - i], terms[1 - i], rho, sine))
            for end, sign in sides[i]
            if has_powers and mp.isfinite(end)
        ]
        for i in (0, 1)
    ]

    def slope(i: int, j: int, k: int) -> mpf:
        """The mean of the derivative, in u (i = 0) or v (i = 1), of u^j·v^k on the rectangle."""
        own, other = (k, j) if i else (j, k)
        inside = own * moment(j - 1 + i, k - i) if own else 0
        return inside + sum(sign * end**own * moments[other] for end, sign, moments in edges[i])

    @cache
    def moment(j: int, k: int) -> mpf:
        if j == k == 0:
            return sum(s * r * below(a - means[0], b - means[1]) for (a, s), (b, r) in product(*sides))
        i, j, k = (0, j - 1, k) if j else (1, j, k - 1)
        return means[i] * moment(j, k) + slope(i, j, k) + rho * slope(1 - i, j, k)

    pairs = product(f.coefficients.items(), g.coefficients.items())
    tilt = mp.exp((f.rate * means[0] + g.rate * means[1]) / 2)
    return tilt * mp.fsum(a * b * moment(j, k) for (j, a), (k, b) in pairs)


def rectangle_mean(f: Branches, p: mpf, g: Branches, q: mpf, rho: mpf) -> mpf:
    """Return E[f(u)·g(v)] for variances p and q and a correlation strictly between −1 and 1."""
    # Far from the mean, a rectangle's probability is a difference of numbers near 1.
    lost = int(max(reach(f, p), reach(g, q)) ** 2)
    with mp.extraprec(16 + 16 * (lost // 16)):
        sine = mp.sqrt((1 - rho) * (1 + rho))
        left, right = _terms(f, p, mp.prec), _terms(g, q, mp.prec)
        below = cache(lambda h, k: _below(h, k, rho, sine))
        mean = cache(lambda i, j: _pair_mean(left[i], right[j], rho, sine, lambda *ends: below(*sorted(ends))))
        pairs = product(range(len(left)), range(len(right)))
        return mp.fsum(mean(*sorted(pair)) if left is right else mean(*pair) for pair in pairs)
