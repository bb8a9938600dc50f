"""The singularities of a kernel's formula that are nearest to [−1, 1], as ellipses with those foci measure it."""

from functools import lru_cache

import sympy

from symbolic_nk.algebra.plane.edge import Edge
from symbolic_nk.algebra.plane.search import moving_parameters, nearest
from symbolic_nk.algebra.plane.spelling import plain
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import brief


@lru_cache(maxsize=512)
@shielded
def nearest_to_interval(expr: sympy.Expr) -> Edge:
    """Return the singularities on the smallest ellipse that meets one, for a formula that is analytic on [−1, 1].

    The height is the logarithm of the sum of that ellipse's half-axes. Of a conjugate pair only the upper is listed.
    At a real place p, the leading term is in |p − x| as x nears p from the interval.

    Examples
    --------
    >>> from symbolic_nk.symbols import x
    >>> nearest_to_interval(1 / (2 - x))
    Edge(height=acosh(2), singularities=(<pole of order 1 at 2, coefficient 1>,))
    """
    formula = plain(expr)
    if moving := moving_parameters(formula):
        raise Undecided(f"Which singularity of {brief(expr)} is nearest depends on {moving[0]}. Give it a value.")
    return Edge.of(nearest(formula, is_around_interval=True))
