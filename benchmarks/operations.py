"""Every public operation, on a small and a large input, from empty caches and warm."""

import random

import numpy as np
import sympy
from measure import header, measure, row, shown

import proofs_checks
import symbolic_nk as nk

ALPHA, VARIANCE = sympy.symbols("alpha q", positive=True)
CLOSED_FORMS = (
    *(
        "relu",
        "leaky_relu",
        "repu(5)",
        "sign",
        "heaviside",
        "abs",
        "x^5 - 2*x^2",
        "x*exp(x) + cos(2*x)",
        "x^2*exp(-x^2)",
    ),
    *("erf", "gelu", "elu", "celu", "selu", "relu(x) + sin(x)", "x + erf(x)", "relu6", "hardswish"),
)


def random_formula(seed):
    """Return a sum of two scaled and shifted catalogue entries."""
    pick = random.Random(seed).choice
    names = ("relu", "elu", "tanh", "gelu", "silu", "softsign", "hardtanh", "sin", "softplus", "abs")
    return " + ".join(f"{pick('123')}/{pick('234')}*{pick(names)}({pick('12')}*x - {pick('001')})" for _ in range(2))


def rows_of(count):
    return np.random.default_rng(0).normal(size=(count, 10))


def closed_form(formula):
    return nk.Dual(formula, VARIANCE).closed_form()


# Each takes the size of its input.
OPERATIONS = {
    "`Activation`, smoothness, parts (kinks)": (
        (1, 20),
        lambda n: nk.Activation(" + ".join(f"elu(x - {k})" for k in range(n))).even.smoothness,
    ),
    "`phi(values)` (points)": ((100, 10**6), lambda n: nk.Activation("mish")(np.linspace(-50, 50, n))),
    "`phi.jump` (order)": ((2, 50), lambda n: nk.Activation("softsign").jump(n)),
    "`phi.decompose` (order)": ((2, 20), lambda n: nk.Activation("selu").decompose(n)),
    "`phi.cases` (parameters)": (
        (1, 3),
        lambda n: nk.Activation(" + ".join(["elu(x)", "a*relu(x)", "b*abs(x)^3", "c*x"][: n + 1])).cases(),
    ),
    "`mix_term` (order)": ((2, 20), lambda n: nk.mix_term(n, n + 2)),
    "`hermite_coefficient` (n)": ((4, 200), lambda n: nk.hermite_coefficient(f"elu(alpha={ALPHA})", n)),
    "`hermite_coefficients` (count)": ((10, 2000), lambda n: nk.hermite_coefficients("mish", n)),
    "`k(t)` (points)": ((1, 10**5), lambda n: nk.NTK("selu", 3)(np.linspace(-1, 1, n))),
    "`k.taylor` (count)": ((10, 1000), lambda n: nk.NTK("selu", 3).taylor(n)),
    "`k.closed_form` (depth)": ((2, 5), lambda n: nk.NTK("relu", n).closed_form()),
    "`k.expansion`, ELU NTK of depth 4 (order)": ((1, 4), lambda n: nk.NTK("elu", 4).expansion(1, n)),
    "`k.decay` with its digits (depth)": ((2, 100), lambda n: sympy.N(nk.NTK("celu", n).decay(2).even.constant)),
    "`k.rkhs`, `k.path_smoothness` (depth)": ((2, 100), lambda n: nk.NNGP("relu6", n).path_smoothness(2)),
    "`k.explain` (depth)": ((2, 20), lambda n: nk.NTK("selu", n).explain(2).latex()),
    "`k.measured_decay` (depth)": ((2, 5), lambda n: nk.NTK("silu", n).measured_decay(2)),
    "`k.draw` on S² (degree)": ((20, 500), lambda n: nk.NNGP("relu").draw(2, degree=n)(np.eye(3))),
    "`k.gram` off the sphere (rows)": ((20, 2000), lambda n: nk.NTK("silu", 3).gram(rows_of(n))),
    "`FiniteNetwork.ntk` (width)": ((100, 4000), lambda n: nk.FiniteNetwork("elu", [10, n, n, 1]).ntk(rows_of(20))),
    "`DotProductKernel.eigenvalues` (count)": (
        (10, 1000),
        lambda n: nk.DotProductKernel.matern("5/2").eigenvalues(2, range(n)),
    ),
    "eigenvalues of a product (count)": (
        (10, 1000),
        lambda n: (nk.NTK("relu", 3) * nk.DotProductKernel.matern(1)).eigenvalues(2, range(n)),
    ),
    "values of `k.laplacian` (points)": ((1, 10**5), lambda n: nk.NNGP("elu", 3).laplacian(2)(np.linspace(0, 0.9, n))),
    "`activation_for` (degree)": ((10, 200), lambda n: nk.activation_for(nk.NTK("relu", 3), n)),
    "`analyze`, typeset for a notebook (depth)": ((2, 10), lambda n: nk.analyze("selu", depth=n)._repr_markdown_()),
    "`proofs_checks.verify` (depth)": ((2, 3), lambda n: proofs_checks.verify("celu", depth=n)),
}
ON_RANDOM = {
    "`Activation`": lambda phi: nk.Activation(phi).smoothness,
    "`k(t)`": lambda phi: nk.NTK(phi, 3)(0.9),
    "30 eigenvalues": lambda phi: nk.NTK(phi, 3).eigenvalues(2, range(30)),
    "`k.expansion(1, 2)`": lambda phi: nk.NTK(phi, 3).expansion(1, 2),
    "`k.gram`, 500 rows": lambda phi: nk.NTK(phi, 3).gram(rows_of(500)),
    "`analyze`": lambda phi: str(nk.analyze(phi, depth=3)),
}


def run(label, argument):
    (OPERATIONS[label][1] if label in OPERATIONS else ON_RANDOM[label])(argument)


def report():
    yield header("operation (what its size counts)", "size", "empty caches", "warm", "peak")
    for label, (sizes, _) in OPERATIONS.items():
        for size in sizes:
            cold, warm, megabytes, _ = measure(run, label, size)
            yield row(label, size, shown(cold), shown(warm), f"{megabytes:.0f} MB")
    seconds = {formula: measure(closed_form, formula).cold for formula in CLOSED_FORMS}
    slowest = max(seconds, key=seconds.get)
    yield (
        f"\nThe closed forms of {len(seconds)} duals with a symbolic variance take {shown(min(seconds.values()))} "
        f"to {shown(seconds[slowest])} (`{slowest}`) from empty caches.\n"
    )
    yield header("random activation, NTK of depth 3, empty caches", *ON_RANDOM)
    for formula in map(random_formula, range(4)):
        yield row(f"`{formula}`", *(shown(measure(run, label, formula).cold) for label in ON_RANDOM))
