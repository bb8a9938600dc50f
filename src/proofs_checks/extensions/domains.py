"""Weyl's law for the eigenvalues on a box, against Gram matrices of arc-cosine kernels."""

from functools import cache, partial
from typing import Any

import numpy as np

import symbolic_nk as nk
from proofs_checks import Limit
from proofs_checks.decay.boxes import Sides, grid_eigenvalues, measured_constant
from proofs_checks.item import Item

INTERVALS = [
    {"kind": "NTK", "depth": 2, "bias": 1, "box": ((-1, 1),)},
    {"kind": "NTK", "depth": 4, "bias": 0.5, "box": ((0, 3),)},
    {"kind": "NNGP", "depth": 3, "bias": 1, "box": ((-2, 2),)},
]
SQUARES = [
    {"kind": "NTK", "depth": 3, "bias": 1, "box": ((-1, 1),) * 2},
    {"kind": "NNGP", "depth": 3, "bias": 1, "box": ((-2, 2),) * 2},
]
GRIDS, LAST_INDICES = {1: (300, 400), 2: (32, 40)}, {1: (30, 40, 50), 2: (120, 140, 160)}  # by the dimension


def _relu_gram(kind: str, depth: int, bias: float, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the kernel of Lemma D.2 with Cho and Saul's duals, for σ_w = σ_i = 1 and σ_b = `bias`."""
    xx, yy = bias**2 + (left**2).sum(axis=1)[:, None], bias**2 + (right**2).sum(axis=1)
    nngp = ntk = bias**2 + left @ right.T
    for _ in range(depth - 1):
        size = np.sqrt(xx * yy)
        rest = np.arccos(-np.clip(nngp / size, -1, 1))  # π less the angle
        nngp = bias**2 + (size * np.sin(rest) + nngp * rest) / (2 * np.pi)
        xx, yy, ntk = bias**2 + xx / 2, bias**2 + yy / 2, nngp + ntk * rest / (2 * np.pi)
    return ntk if kind == "NTK" else nngp


@cache
def _measured(kind: str, depth: int, bias: float, box: Sides, at: Any) -> list[float]:
    m, gram = len(box), partial(_relu_gram, kind, depth, bias)
    spectra = {size: grid_eigenvalues(gram, box, size) for size in GRIDS[m]}
    return [measured_constant(spectra, m, m + (1 if kind == "NTK" else 3), range(10, int(last))) for last in at]


def _constant(kind: str, depth: int, bias: float, box: Sides) -> float:
    return getattr(nk, kind)("relu", depth, sigma_b=bias).decay_on(box).constant


item = Item(
    "extension-domains",
    "Eigenvalues on a box",
    hypotheses=[
        "the first layer has an initial bias",
        "φ has finitely many kinks, and the lowest order s is above 1/2",
    ],
    uses=["lemma-D.2", "theorem-A.8"],
)
for name, cases, tolerance in (("intervals", INTERVALS, 0.01), ("squares", SQUARES, 0.05)):
    item.claim(
        name,
        f"On {name}, λ_j ~ C·j^(−P/m) with the library's C. P is m + 2s + 1 for the NNGP, and 2 less for the NTK.",
    )
    item.evidence(
        Limit,
        how="The library's constant against the eigenvalues of ReLU's closed forms on two grids in NumPy, "
        "extrapolated in the grid and in j.",
        cases=cases,
        at=LAST_INDICES[len(cases[0]["box"])],  # type: ignore[arg-type]
        step=None,
        computed=_measured,
        claimed=_constant,
        tolerance=tolerance,
    )
    item.wrong("only the first layer's kink counts", claimed=lambda kind, bias, box: _constant(kind, 2, bias, box))
