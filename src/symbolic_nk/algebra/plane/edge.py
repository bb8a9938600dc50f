"""The edge of the strip around the real line in which a formula is analytic, and its singularities there."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import sympy
from sympy import I, S

from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.pieces import Cover
from symbolic_nk.algebra.plane.continuation import complex_ball
from symbolic_nk.algebra.plane.growth import is_at_ceiling, tame_height
from symbolic_nk.algebra.plane.numbers import ZeroPart, squared_size
from symbolic_nk.algebra.plane.parameters import nearest_to_line
from symbolic_nk.algebra.plane.search import Nearest
from symbolic_nk.algebra.plane.spelling import plain
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import to_mpf
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import brief

_MOST_SHOWN_NODES = 40


class Singularity(NamedTuple):
    """A point `at` which a function is not analytic, and its leading singular term there.

    That term is coefficient·(z − at)^(−order)·log(z − at)^log_power, with principal branches on the side of the real
    line. So the order is 1 for a simple pole, 0 for a logarithm and −1/2 for a square root. At a kink the term
    is coefficient·(x − at)^(−order) on the right, and left·(at − x)^(−order) on the left. At a kink of whole order
    the coefficient is the jump of the Taylor coefficient, and `left` is 0.

    Examples
    --------
    >>> from sympy import I, pi
    >>> pole = Singularity(I * pi / 2, sympy.Integer(1), sympy.Integer(1))
    >>> pole, pole.height, pole.weight
    (<pole of order 1 at I*pi/2, coefficient 1>, pi/2, 4*pi**2)
    """

    at: sympy.Expr
    order: sympy.Expr
    coefficient: sympy.Expr
    log_power: int = 0
    left: sympy.Expr | None = None  # None for all but a kink

    @property
    def real_part(self) -> sympy.Expr:
        """The real part of the place."""
        return self.at.xreplace({I: S.Zero})

    @property
    def height(self) -> sympy.Expr:
        """The imaginary part of the place."""
        return self.at.xreplace({I: S.One}) - self.real_part

    @property
    @shielded
    def weight(self) -> sympy.Expr:
        """The W in |φ̂(ω)|² ~ W·ω^(2·order − 2)·exp(−2·height·ω), for the Fourier transform of the leading term.

        Each logarithm beyond the one that a whole power needs to be singular adds a factor (log ω)².
        """
        if self.left is not None:
            mixed = 2 * self.coefficient * self.left * sympy.cos(S.Pi * self.order)
            return (self.coefficient**2 + self.left**2 - mixed) * sympy.gamma(1 - self.order) ** 2
        size = squared_size(self.coefficient)
        if not (self.order.is_integer and self.order.is_nonpositive):
            return size * (2 * S.Pi / sympy.gamma(self.order)) ** 2
        return size * (sympy.factorial(-self.order) * 2 * S.Pi * self.log_power) ** 2

    @property
    def kind(self) -> str:
        """The kind in words: a "pole", a "logarithm", a "branch point" or a "kink"."""
        if self.log_power:
            return "logarithm"
        if self.left is not None:
            return "kink"
        return "pole" if self.order.is_integer else "branch point"

    def __repr__(self) -> str:
        kind = self.kind if self.log_power < 2 else f"logarithm to the power {self.log_power}"
        at, coefficient = _shown(self.at, str), _shown(self.coefficient, str)
        left = f", on the left {_shown(self.left, str)}" if self.left not in (None, 0) else ""
        return f"<{kind} of order {self.order} at {at}, coefficient {coefficient}{left}>"

    def _repr_latex_(self) -> str:
        at, variable = _shown(self.at, sympy.latex), "x" if self.kind == "kink" else "z"
        factors = [rf"\left({_shown(self.coefficient, sympy.latex)}\right)"]
        if self.order != 0 or self.kind == "kink":
            factors.append(rf"({variable} - a){'_+' * (self.kind == 'kink')}^{{{sympy.latex(-self.order)}}}")
        if self.log_power:
            factors.append(rf"\log{f'^{{{self.log_power}}}' * (self.log_power > 1)}(z - a)")
        if self.left not in (None, 0):
            factors.append(rf"+ \left({sympy.latex(self.left)}\right) (a - x)_+^{{{sympy.latex(-self.order)}}}")
        return rf"$\displaystyle \text{{{self.kind} at }} a = {at}: \quad {' '.join(factors)}$"


@shielded
def _shown(number: sympy.Expr, printer: Callable[[sympy.Expr], str]) -> str:
    """Print a number exactly, or by its first digits where it is long."""
    if number.free_symbols or (is_short(number, _MOST_SHOWN_NODES) and not number.has(ZeroPart)):
        return printer(number)
    ball = complex_ball(number)
    real, imag = (S.Zero if part.contains(0) else sympy.Float(to_mpf(part, 53), 6) for part in (ball.real, ball.imag))
    return ("about " if printer is str else r"\text{about } ") + printer(real + I * imag)


class Edge(NamedTuple):
    """How far a function is analytic and of moderate growth, and its singularities at that `height`.

    They are None if they are infinitely many, if one is of no finite order or has more logarithms than it needs to
    be singular, or if the cause is growth.
    """

    height: sympy.Expr
    singularities: tuple[Singularity, ...] | None

    @classmethod
    def of(cls, found: Nearest) -> "Edge":
        """Return the edge that the nearest singularities make."""
        records = _records(found)
        is_simple = all(s.log_power == bool(s.order.is_integer and s.order.is_nonpositive) for s in records)
        return cls(found.height, records if is_simple and not found.obstacle else None)


def _records(found: Nearest) -> tuple[Singularity, ...]:
    return tuple(Singularity(point.expr, -t.power, t.coefficient, t.log_power) for point, t in found.terms)


def strip_of(cover: Cover) -> sympy.Expr:
    """Return the half-width of the widest strip around the real line in which a function is analytic."""
    return S.Zero if cover.breakpoints else nearest_to_line(plain(cover.formulas[0])).height


def singularities_of(cover: Cover) -> tuple[Singularity, ...]:
    """Return the singularities on the upper edge of that strip, from left to right."""
    if cover.breakpoints:
        return tuple(_kink(cover, point) for point in cover.breakpoints)
    found = nearest_to_line(plain(expr := cover.formulas[0]))
    if found.obstacle:
        raise Undecided(
            f"The singularities of {brief(expr)} at the height {brief(found.height)} cannot be listed: "
            f"{found.obstacle}. The strip is known all the same."
        )
    return _records(found)


def _kink(cover: Cover, point: sympy.Expr) -> Singularity:
    if (order := cover.kinks().get(point)) is None:
        raise Undecided(f"The singularity at {brief(point)} is of no finite order: no derivative jumps there.")
    right, left = cover.kink_coefficients(point)
    return Singularity(point, -order, right, left=left)


@lru_cache(maxsize=512)
@shielded
def edge_of(expr: sympy.Expr) -> Edge:
    """Return the height of the widest strip in which a formula is analytic and below exp(c·(Re z)²) for each c > 0.

    Examples
    --------
    >>> from symbolic_nk.symbols import x
    >>> edge_of(sympy.log(1 + sympy.exp(x)))
    Edge(height=pi, singularities=(<logarithm of order 0 at I*pi, coefficient 1>,))
    >>> edge_of(x * sympy.exp(-sympy.exp(-x)))
    Edge(height=pi/2, singularities=None)
    """
    found = nearest_to_line(formula := plain(expr))
    height = tame_height(formula, found.height)
    return Edge(height, None) if is_at_ceiling(formula, height) else Edge.of(found)
