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
TARGET, RIDGE, NOISE = "abs(t) + t", 0.01, 0.01
TIMED = ((3071, 1e6), (10**6, 1e12), (10, 1e6), (2, 1e4), (2, 1e6), (1, 1e6))  # d, and the largest size


def curve(name, d, largest):
    return nk.NTK(name, DEPTH).spectrum(d).learning_curve(TARGET, np.geomspace(10, largest, 50)).error.max()


def times():
    yield header("d", "largest size", *ACTIVATIONS)
    for d, largest in TIMED:
        runs = (measure(curve, name, d, largest, warm=False) for name in ACTIVATIONS)
        yield row(f"{d:,}", f"{largest:.0e}", *(f"{shown(run.cold)} ({run.result:.0e})" for run in runs))


def distances(name, d, ridge=RIDGE, noise=NOISE):
    kernel, cells = nk.NTK(name, DEPTH), []
    for n, runs in zip(SIZES, RUNS, strict=True):
        mean, error = simulated(kernel, d, lambda t: abs(t) + t, n, ridge, noise, runs)
        prediction = kernel.spectrum(d).learning_curve(TARGET, n, ridge, noise)
        cells.append(f"{prediction / mean - 1:+.1%} ± {error / mean:.1%}")
    return row(name, d, ridge, *cells)


def report():
    yield from times()
    yield "\n" + header("activation", "d", "ridge and noise", *(f"n = {n}" for n in SIZES))
    yield from (distances(name, d) for name in ACTIVATIONS for d in DIMENSIONS)
    yield from (distances("relu", d, 0, 0) for d in (2, 4, 9))
