"""The constant of `decay_on` against the eigenvalues of Gram matrices, and the time that it takes."""

import numpy as np
from measure import header, measure, row, shown

import symbolic_nk as nk
from proofs_checks.decay.boxes import grid_eigenvalues, measured_constant


def steep_network():
    return nk.NTK(["relu", "gelu"], sigma_w=[3, 1, 2], trainable=[False, True, True])


# A label, the kernel, half the side of its boxes, and the powers of 1/frequency by which later fractional terms lag.
KERNELS = [
    ("NTK, `relu`", lambda: nk.NTK("relu"), 1, ()),
    ("NNGP, `relu`, depth 5, σ_w = √2, σ_b = 0.5", lambda: nk.NNGP("relu", 5, "he", 0.5), 1, ()),
    ("NTK, `elu`, depth 3", lambda: nk.NTK("elu", 3), 1, ()),
    ("NTK, `relu(x - 1)`, depth 3", lambda: nk.NTK("relu(x - 1)", 3), 2, ()),
    ("NNGP, `hardtanh`, depth 3, normalized", lambda: nk.NNGP("hardtanh", 3, normalize=True), 1.5, ()),
    ("NTK, `relu`, depth 4, skip 1, normalized", lambda: nk.NTK("relu", 4, skip=1, normalize=True), 2, ()),
    ("NNGP, `heaviside` then `erf`", lambda: nk.NNGP(["heaviside", "erf"]), 1, ()),
    ("NNGP, `sqrt(relu(x))`", lambda: nk.NNGP("sqrt(relu(x))"), 1, ()),
    ("NTK, `relu(x)^1.3`, depth 3", lambda: nk.NTK("relu(x)^1.3", 3), 1, ()),
    ("NNGP, `relu(x)^0.75`, depth 3", lambda: nk.NNGP("relu(x)^0.75", 3), 1, (0.5,)),
    ("NTK, `relu(x - 1/2)^1.3`", lambda: nk.NTK("relu(x - 1/2)^1.3"), 1, ()),
    ("NTK, `relu` then `gelu`, σ_w = 3, 1, 2, first layer frozen", steep_network, 1, ()),
    ("the same on smaller boxes", steep_network, 0.2, ()),
    ("the same with σ_w = 1", lambda: nk.NTK(["relu", "gelu"], trainable=[False, True, True]), 1, ()),
    ("ReLU's NTK × erf's NNGP + 2 × `abs`'s NTK", lambda: nk.NTK("relu") * nk.NNGP("erf") + 2 * nk.NTK("abs"), 1, ()),
]
GRIDS, INDICES = {1: (600, 900), 2: (48, 64)}, {1: range(20, 81), 2: range(20, 301)}
UNEQUAL_SIDES = np.sort(np.random.default_rng(0).normal(size=(10_000, 2))).tolist()
TIMED = [
    ("relu", 3, "[0, 1]²", [(0, 1)] * 2),
    ("tanh(relu(x - 1)^(3/4))", 3, "[0, 1]²", [(0, 1)] * 2),
    ("relu6", 10, "[0, 1]²", [(0, 1)] * 2),
    ("relu6", 100, "[0, 1]²", [(0, 1)] * 2),
    ("relu6", 3, "[0, 255]^784", [(0, 255)] * 784),
    ("relu6", 3, "1,000 unequal sides", UNEQUAL_SIDES[:1000]),
    ("relu6", 3, "10,000 unequal sides", UNEQUAL_SIDES),
]


def ratio(kernel, box, corrections):
    law, m = kernel.decay_on(box), len(box)
    spectra = {size: grid_eigenvalues(kernel.gram, box, size) for size in GRIDS[m]}
    return measured_constant(spectra, m, law.exponent * m, INDICES[m], corrections) / law.constant


def constant(formula, depth, box):
    return nk.NTK(formula, depth).decay_on(box).constant


def report():
    yield header("kernel", "a", "[−a, a]", "[0, 2a]", "[−a, a]²")
    for label, kernel, a, corrections in KERNELS:
        boxes = [(-a, a)], [(0, 2 * a)], [(-a, a)] * 2
        yield row(label, a, *(f"{ratio(kernel(), box, corrections):.4f}" for box in boxes))
    yield ""
    yield header("NTK", "depth", "box", "time", "peak")
    for formula, depth, label, box in TIMED:
        result = measure(constant, formula, depth, box, warm=False)
        yield row(f"`{formula}`", depth, label, shown(result.cold), f"{result.megabytes:.0f} MB")
