"""A formula's values on complex balls, on the branches that continuation from the real line takes.

A branch is recorded as a value of the logarithm of each base. A ball that touches the last one takes the only value
of the logarithm that fits both, so a chain of balls carries the branches along a path.
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache, reduce

import sympy
from flint import acb, arb

from symbolic_nk.algebra.plane.spelling import branching_bases, z
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.numerics.balls import by_squaring, to_complex_ball
from symbolic_nk.symbols import x

Logarithms = dict[sympy.Expr, acb]
Sample = dict[sympy.Symbol, sympy.Expr]

UNKNOWN = acb(arb.nan(), arb.nan())

_MOST_STEPS = 4_000
_SHORTEST_STEP = 2.0**-45  # as a share of the path


def disc(radius: arb | float) -> acb:
    """Return a ball that holds every number of at most this size."""
    return acb(arb(0, radius), arb(0, radius))


def complex_ball(number: sympy.Expr) -> acb:
    """Return an exact number as a complex ball at the working precision."""
    return acb(to_complex_ball(number))


def erf_of(u: acb) -> acb:
    """Enclose erf by its mean value form, since flint's own enclosure of a wide ball is often infinite."""
    return u.mid().erf() + (u - u.mid()) * exp_of(-square(u)) * 2 / arb.const_sqrt_pi()


def exp_of(u: acb) -> acb:
    """Enclose exp. On a wide ball, flint's own enclosure can be far above the greatest value."""
    if u.real.rad() < 1:
        return u.exp()
    return u.real.lower().exp().union(u.real.upper().exp()) * acb(0, u.imag).exp()


def square(u: acb) -> acb:
    """Enclose u², knowing that the squares of its two parts are not negative."""
    real, imaginary = ((part.abs_lower() ** 2).union(part.abs_upper() ** 2) for part in (u.real, u.imag))
    return acb(real - imaginary, 2 * u.real * u.imag)


FUNCTIONS: dict[type, Callable[[acb], acb]] = {kind: operator.methodcaller(f.flint) for kind, f in ELEMENTARY.items()}
FUNCTIONS |= {sympy.exp: exp_of, sympy.erf: erf_of}


class Values(dict[sympy.Expr, acb]):
    """The values of formulas on a ball, each worked out when it is first looked up.

    The formulas are written in logarithms. A finite value proves that the formula is analytic on the ball, unless
    `is_loose` lets a root of a ball around 0 be enclosed on all its branches. Without `previous` the branches are
    the principal ones.
    """

    def __init__(
        self, ball: acb, previous: Logarithms | None = None, sample: Sample | None = None, is_loose: bool = False
    ) -> None:
        super().__init__({x: ball, z: ball} | {name: complex_ball(value) for name, value in (sample or {}).items()})
        self.previous, self.sample, self.is_loose = previous, sample or {}, is_loose
        self.logarithms: Logarithms = {}

    def __missing__(self, node: sympy.Expr) -> acb:
        self[node] = value = _step(node)(self)
        return value

    def logarithm(self, base: sympy.Expr) -> acb:
        """Return the logarithm of a formula, on the branch that continues the previous one."""
        if base not in self.logarithms:
            u = self[base]
            if self.previous is None or base not in self.previous:
                value = u.log(analytic=True)
            else:
                value = some_logarithm(u)
                turns = unique_integer((self.previous[base].imag - value.imag) / (2 * arb.pi()))
                value = UNKNOWN if turns is None else value + acb(0, 2 * turns * arb.pi())
            self.logarithms[base] = value
        return self.logarithms[base]

    def branches(self) -> Logarithms:
        """Return the record of the branches on this ball, for the next one."""
        return {base: self.logarithm(base) for base in self.previous or ()}

    def inverse(self, base: sympy.Expr) -> acb:
        """Return 1 over a formula. A huge exponential winds around 0, so it is taken out of a sum first."""
        if (value := 1 / self[base]).is_finite() or not base.is_Add:
            return value
        for term in (term for term in base.args if term.func is sympy.exp and self[term.args[0]].real > 0):
            small = exp_of(-self[term.args[0]])
            value = small / (1 + small * sum(self[other] for other in base.args if other is not term))
        return value

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> acb:
        """Return a power that is not whole."""
        value = (self.logarithm(base) * self[exponent]).exp()
        if self.is_loose and not value.is_finite() and self[exponent].real > 0 and self[exponent].imag.is_zero():
            return disc((self[base].abs_upper() ** self[exponent].real).upper())
        return value


def below(value: arb) -> float:
    """Return a float that is not above a ball."""
    return math.nextafter(float(value.lower()), -math.inf)


def unique_integer(value: arb) -> int | None:
    """Return the only integer in a ball; None if it has none or several."""
    found = value.unique_fmpz() if value.is_finite() else None
    return None if found is None else int(found)


def some_logarithm(u: acb) -> acb:
    """Return a branch of the logarithm that is analytic on the ball."""
    return (-u).log(analytic=True) + acb(0, arb.pi()) if u.real < 0 else u.log(analytic=True)


@lru_cache(maxsize=20_000)
def _step(node: sympy.Expr) -> Callable[[Values], acb]:
    if not node.free_symbols:
        return lambda _: complex_ball(node)
    first = node.args[0]
    if node.is_Add or node.is_Mul:
        operation, parts = operator.add if node.is_Add else operator.mul, node.args
        return lambda values: reduce(operation, [values[part] for part in parts])
    if node.is_Pow and node.exp.is_Integer:
        count = int(node.exp)
        return lambda values: by_squaring(values[first] if count > 0 else values.inverse(first), abs(count), _times)
    if node.is_Pow:
        return lambda values: values.power(first, node.exp)
    if node.func is sympy.log:
        return lambda values: values.logarithm(first)
    if not node.has_free(x, z):  # a function of the parameters, at their sample
        return lambda values: complex_ball(node.xreplace(values.sample))
    function = FUNCTIONS[node.func]
    return lambda values: function(values[first]) if values[first].is_finite() else UNKNOWN


def _times(u: acb, v: acb) -> acb:
    return square(u) if u is v else u * v


def widened(branches: Logarithms) -> Logarithms:
    """Return the record of the branches for a ball that is near the last one, but need not touch it."""
    return {base: value + disc(1) for base, value in branches.items()}


def on_the_line(expr: sympy.Expr) -> Logarithms:
    """Return the branches on the real line. Each base is positive there, or has a positive real part."""
    return {base: acb(0, arb(0, arb.pi() / 2)) if base.has(sympy.I) else acb(0) for base in branching_bases(expr)}


def continued(expr: sympy.Expr, start: acb, end: acb, sample: Sample | None = None) -> Logarithms | None:
    """Return the branches at `end`, by a straight path from the real point `start`; None if the path is blocked."""
    branches, done, step = on_the_line(expr), 0.0, 1.0
    for _ in range(_MOST_STEPS if branches else 1):
        reach = min(done + step, 1.0)
        stretch = (start + done * (end - start)).union(start + reach * (end - start))
        found = Values(stretch, branches, sample).branches()
        if all(map(acb.is_finite, found.values())):
            branches = Values(start + reach * (end - start), found, sample).branches()
            if reach == 1:
                return branches
            done, step = reach, 2 * step
        elif (step := step / 4) < _SHORTEST_STEP:
            break
    return None
