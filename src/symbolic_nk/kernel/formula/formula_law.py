"""The law of a formula's eigenvalues where they fall faster than every power, from its nearest singularities."""

from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.algebra.plane.ellipse import nearest_to_interval
from symbolic_nk.algebra.plane.far_terms import far_terms
from symbolic_nk.kernel.formula.parts import part_spans
from symbolic_nk.kernel.waves import law_of_waves
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw, SmoothLaw, geometric_law
from symbolic_nk.symbols import t, variable_shown_as


@lru_cache(maxsize=256)
@variable_shown_as(t)
def formula_law(expr: sympy.Expr, parity: int, d: sympy.Expr) -> SmoothLaw:
    """Return the law of a part that is smooth and no polynomial, or raise an error that says why none is known."""
    part = part_spans(expr, parity)[-1].expr
    edge = nearest_to_interval(part)
    if edge.height is S.Infinity:
        is_gaussian = any(not is_zero(far.quadratic) for far in far_terms(part))
        return FactorialLaw(1, 2) if is_gaussian else law_of_waves(part, parity, d)
    singularities = edge.singularities or ()
    if not singularities or not all(is_zero(singularity.height) for singularity in singularities):
        return geometric_law(sympy.cosh(edge.height), SingularTerm(-S.Infinity, S.NaN), d)
    (right,) = (singularity for singularity in singularities if sign(singularity.at) > 0)
    return geometric_law(right.at, SingularTerm(-right.order, 2 * right.coefficient), d)  # The left one adds as much.
