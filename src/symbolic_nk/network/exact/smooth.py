"""The law of a smooth network's eigenvalues, from what its activations do in the complex plane.

A singularity off the real line outweighs Gaussian growth, and that outweighs waves and exponentials.
"""

import math
from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import named_under
from symbolic_nk.algebra.constants.signs import as_real, require_nonzero
from symbolic_nk.algebra.plane.edge import edge_of
from symbolic_nk.algebra.plane.far_terms import far_terms
from symbolic_nk.algebra.plane.numbers import squared_size
from symbolic_nk.errors import NoClosedForm, Undecided
from symbolic_nk.kernel.waves import law_of_waves
from symbolic_nk.network.degrees import layers_for_parity, limits_at_minus_one
from symbolic_nk.network.exact.beyond import Crossing, germs_beyond, singular_covariances
from symbolic_nk.network.exact.formula import kernel_closed_form
from symbolic_nk.network.exact.smooth_terms import saddle_germs
from symbolic_nk.network.exact.variances import written_out
from symbolic_nk.network.recursion import Layer, distinct_activations, layer_activations
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw
from symbolic_nk.symbols import parameters_of, t, x

_LINEAR_END = "The last activation is linear, so it keeps the parities apart. Leave that layer out."


@lru_cache(maxsize=256)
def network_reach(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> sympy.Expr:
    """Return the first point p ≥ 1 at which a smooth part is not analytic, or ∞."""
    seen = layers_for_parity(layers, with_ntk, parity)
    if joined := [phi for phi in distinct_activations(seen) if phi.breakpoints]:
        raise Undecided(f"{joined[0]} is not analytic at {joined[0].breakpoints[0]}.")
    for phi in distinct_activations(seen):
        _require_lasting_terms(phi)
    if not (has_singularities(seen) or singular_covariances(seen)):
        return S.Infinity
    network_terms(layers, with_ntk, parity)  # This refuses a parity on which no singularity acts.
    return S.One if has_singularities(seen) else singular_covariances(seen)[0]


@lru_cache(maxsize=256)
def network_terms(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> list[SingularTerm]:
    """Return the weightiest terms at that point, if it is finite."""
    seen = layers_for_parity(layers, with_ntk, parity)
    germs = saddle_germs if has_singularities(seen) else germs_beyond
    return _acting(germs(seen, with_ntk)[-1].brackets(parity))


@lru_cache(maxsize=256)
def entire_law(layers: tuple[Layer, ...], with_ntk: bool, parity: int, d: sympy.Expr) -> FactorialLaw:
    """Return the law of a part that is entire and no polynomial, or raise an error that says why none is known."""
    seen = layers_for_parity(layers, with_ntk, parity)
    if len(layers) == 2:
        with suppress(NoClosedForm, Undecided):
            return law_of_waves(kernel_closed_form(layers, with_ntk).xreplace({t: x}), parity, d)
    degrees = [phi.degree for phi in layer_activations(seen)]
    if degrees[-1] == 1 and layers[0].bias_variance == 0 and limits_at_minus_one(layers)[-1] != -1:
        raise Undecided(_LINEAR_END)
    return FactorialLaw(degrees.count(None), math.prod(n or 1 for n in degrees[: degrees.index(None)]))


def has_singularities(layers: tuple[Layer, ...]) -> bool:
    """Tell whether an activation is singular, or explodes, at a finite distance from the real line."""
    return any(edge_of(phi.expr).height is not S.Infinity for phi in distinct_activations(layers))


def _acting(terms: list[SingularTerm]) -> list[SingularTerm]:
    if not terms:
        raise Undecided(_LINEAR_END)
    # A constant that rests on a crossing prints as digits, and sympy would take seconds to write it out.
    if any(isinstance(number, Crossing) for own in terms for number in named_under(own.coefficient)):
        return terms
    return [SingularTerm(exponent, written_out(coefficient)) for exponent, coefficient in terms]


def _require_lasting_terms(phi: Activation) -> None:
    """Refuse a family such as erf(x) + (a − 1)·tanh(x), in which some values of the parameters change the law."""
    if phi.degree is not None or not parameters_of(phi.expr):
        return
    scale, shape = sympy.factor_terms(phi.expr).as_independent(x, as_Add=False)  # The zero function is no activation.
    if (edge := edge_of(phi.expr)).singularities is None:
        coefficients = [own.as_independent(x, as_Add=False)[0] for own in sympy.Add.make_args(shape) if own.has(x)]
    elif edge.height is not S.Infinity:
        coefficients = [point.coefficient / scale for point in edge.singularities]
    else:
        growing = [far for far in far_terms(phi.expr) if far.quadratic != 0 or far.linear != 0]
        coefficients = [far.coefficient / scale for far in [far for far in growing if far.quadratic != 0] or growing]
    for coefficient in filter(parameters_of, coefficients):
        require_nonzero(sympy.numer(sympy.together(as_real(squared_size(coefficient)))))
