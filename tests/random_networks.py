"""Strategies for activations from the formula grammar, and for networks that use them."""

from hypothesis import assume
from hypothesis import strategies as st

import symbolic_nk as nk

EXPONENTIAL = ["relu({})", "elu({})", "abs({})", "relu({})^2", "hardtanh({})", "hardswish({})", "{}", "({})^2"]
SMOOTH = ["tanh({})", "gelu({})", "sin({})", "softplus({})", "erf({})", "exp(-({})^2)", "silu({})", "atan({})"]
OTHER = ["softsign({})", "relu(tanh({}))", "sign({})", "min(exp({}), 2)"]

ARGUMENTS = st.sampled_from(["x", "x", "x", "-x", "x/2", "2*x", "x - 1", "3*x/2 + 1/2"])
FACTORS = st.sampled_from(["1", "1", "-1", "1/2", "-2/3", "3/2"])


@st.composite
def formulas(draw, functions=(*EXPONENTIAL, *SMOOTH, *OTHER)):
    terms = draw(st.lists(st.tuples(FACTORS, st.sampled_from(functions), ARGUMENTS), min_size=1, max_size=2))
    formula = " + ".join(f"({factor})*({function.format(argument)})" for factor, function, argument in terms)
    assume(not nk.Activation(formula).is_zero)
    return formula


@st.composite
def settings_of_networks(draw, deepest=3):
    return {
        "depth": draw(st.integers(2, deepest)),
        "sigma_w": draw(st.sampled_from(["1", "1/2", "4/3"])),
        "sigma_b": draw(st.sampled_from(["0", "1", "1/3"])),
        "sigma_i": draw(st.sampled_from(["1", "0", "1/2"])),
        "skip": draw(st.sampled_from(["0", "0", "1/2"])),
        "normalize": draw(st.sampled_from([False, False, True])),
    }


def kernels_of(formula, settings):
    """Return the NNGP kernel, and the NTK if there is one."""
    kinds = (nk.NNGP,) if nk.Activation(formula).smoothness == 0 else (nk.NNGP, nk.NTK)
    return [kind(formula, **settings) for kind in kinds]
