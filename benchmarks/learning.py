"""Learning curves: their time, and their distance from kernel regression that is really run."""

import sys
from pathlib import Path

import numpy as np
from measure import header, measure, row, shown

import symbolic_nk as nk

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from learning_oracle import simulated

ACTIVATIONS, DEPTH = ("relu", "gelu", "tanh"), 3
DIMENSIONS, SIZES, RUNS = (2, 9, 49), (200, 500, 1500), (60, 24, 8)
TARGET, RIDGE = "abs(t) + t", 0.01  # The noise's variance equals the ridge.
TARGETS = {TARGET: lambda t: abs(t) + t, "exp(t)": np.exp}
TIMED = ((3071, 1e6), (10**6, 1e12), (10, 1e6), (2, 1e4), (2, 1e6), (1, 1e6))  # d, and the largest size


def curve(name, d, largest):
    return nk.NTK(name, DEPTH).spectrum(d).learning_curve(TARGET, np.geomspace(10, largest, 50)).error.max()


def times():
    yield header("d", "largest size", *ACTIVATIONS)
    for d, largest in TIMED:
        runs = (measure(curve, name, d, largest, warm=False) for name in ACTIVATIONS)
        yield row(f"{d:,}", f"{largest:.0e}", *(f"{shown(run.cold)} ({run.result:.0e})" for run in runs))


def distances(name, d, ridge=RIDGE, target=TARGET):
    kernel, cells = nk.NTK(name, DEPTH), []
    predictions = kernel.spectrum(d).learning_curve(target, SIZES, ridge, ridge)
    for n, runs, prediction, is_rough in zip(SIZES, RUNS, predictions, predictions.is_rough, strict=True):
        mean, error = simulated(kernel, d, TARGETS[target], n, ridge, ridge, runs)
        cells.append(f"{prediction / mean - 1:+.1%} ± {error / mean:.1%}" + ", rough" * bool(is_rough))
    return row(name, d, f"`{target}`", ridge, *cells)


def report():
    yield from times()
    yield "\n" + header("activation", "d", "target", "ridge and noise", *(f"n = {n}" for n in SIZES))
    yield from (distances(name, d) for name in ACTIVATIONS for d in DIMENSIONS)
    yield from (distances(name, d, 0) for name in ACTIVATIONS for d in (5, 9))
    yield from (distances(name, 2, 0, target) for name in ("relu", "elu") for target in TARGETS)
