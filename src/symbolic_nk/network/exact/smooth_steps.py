"""The steps of `explain` that lead to a smooth network's law."""

from collections import defaultdict
from contextlib import suppress

import sympy

from symbolic_nk.algebra.plane.edge import edge_of
from symbolic_nk.algebra.plane.far_terms import far_terms
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.errors import Error
from symbolic_nk.network.degrees import layers_for_parity
from symbolic_nk.network.exact.beyond import germs_beyond, singular_covariances
from symbolic_nk.network.exact.smooth import has_singularities
from symbolic_nk.network.exact.smooth_terms import saddle_germs
from symbolic_nk.network.recursion import Layer, distinct_activations
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.spectrum.decay import PARITIES
from symbolic_nk.symbols import x

_USES = "an extension"
_DECIDING = "The term that decides the {} degrees"


def smooth_steps(layers: tuple[Layer, ...], with_ntk: bool, parities: list[int]) -> list[Step]:
    """Return what the activations do in the complex plane, and the term that this gives each smooth parity."""
    parities_of: dict[Step, list[str]] = defaultdict(list)
    for parity in parities:
        with suppress(Error):  # The step on the eigenvalues says why there is no law.
            for step in _steps(layers, with_ntk, parity):
                parities_of[step].append(PARITIES[parity])
    return [step._replace(title=step.title.format(" and ".join(names))) for step, names in parities_of.items()]


def _steps(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> list[Step]:
    seen = layers_for_parity(layers, with_ntk, parity)
    formulas = [phi.expr for phi in distinct_activations(seen) if phi.degree is None]
    if has_singularities(seen):
        return [*map(_edge_step, formulas), _saddle_step(seen, with_ntk, parity)]
    steps = list(map(_growth_step, formulas))
    return [*steps, _beyond_step(seen, with_ntk, parity)] if singular_covariances(seen) else steps


def _edge_step(formula: sympy.Expr) -> Step:
    edge = edge_of(formula)
    lines = [Equation("f(x)", "f(x)", formula), Equation("y", "y", edge.height)]
    for j, point in enumerate(edge.singularities or (), 1):
        values = {"z": point.at, "m": point.order, "W": point.weight}
        lines += [Equation(f"{name}_{j}", f"{name}_{{{j}}}", value) for name, value in values.items()]
    text = "The function f is analytic, and grows slowly enough, for |Im z| < y. "
    text += "A singularity of order m at z = x + iy gives its Fourier transform the squared size W ω^(2m−2) exp(−2yω)."
    if edge.singularities is None:
        text += " Here they are not finitely many of finite order, so only the rate follows."
    return Step("The nearest singularities", _USES, text, tuple(lines))


def _saddle_step(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> Step:
    (height, order, *_), coefficient = saddle_germs(layers, with_ntk)[-1].brackets(parity)[0]
    entering = saddle_germs(layers, False)[:-1]
    lines = [Equation(f"K_{n}′", f"K_{{{n}}}'", germ.slope) for n, germ in enumerate(entering, 1)]
    lines += _known({("η", r"\eta"): height, ("m", "m"): order, ("c", "c"): coefficient})
    text = (
        "Let the kernel that enters a layer have the variance q and the derivatives K′ and K″ at t = 1, and let p be "
        "the normal density of that variance. The layer adds a term of the height η = y/√K′, the order m and the "
        "coefficient Σ W p(x) K′^(1/2−m) exp(η² K″/(2K′))/π. In the NTK, m is larger by 1 after a trainable layer. "
        "Each later layer multiplies it by the slope of its dual. "
        "Without a first bias, t = −1 adds to the even degrees and takes from the odd ones."
    )
    return Step(_DECIDING, _USES, text, tuple(lines))


def _growth_step(formula: sympy.Expr) -> Step:
    terms = (c * x**k * sympy.exp(b * x - a * x**2) for c, k, a, b in far_terms(formula))
    lines = Equation("f(x)", "f(x)", formula), Equation("f(x)", "f(x)", sympy.Add(*terms), "≅")
    text = "The function f is entire. Far up the imaginary axis it is about a sum of terms c x^k exp(bx − ax²)."
    return Step("The growth in the complex plane", _USES, text, lines)


def _beyond_step(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> Step:
    point, *covariances = singular_covariances(layers)
    exponent, coefficient = germs_beyond(layers, with_ntk)[-1].brackets(parity)[0]
    lines = [Equation("t*", "t^*", point), *_known({("β", r"\beta"): exponent, ("c", "c"): coefficient})]
    text = "The dual at the variance q continues to the covariance |q + 1/(2a)|, where it has the exponent −k − 1/2. "
    text += f"As t rises past 1, K_{len(covariances)} is the first to reach such a point, at t*."
    if coefficient.has(sympy.nan):
        text += " That singularity is not shown to be one pure power, so only the rate follows."
    return Step(_DECIDING, _USES, text, tuple(lines))


def _known(values: dict[tuple[str, str], sympy.Expr]) -> list[Equation]:
    return [Equation(*names, value) for names, value in values.items() if not value.has(*NOT_FINITE)]
