"""Time NTK matrices of depth 3 against neural-tangents, in one run, and check the memory bound.

    python benchmarks/gram.py --peer-python PATH

PATH is a Python that has neural-tangents. Without it, only this library is timed.
"""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import symbolic_nk as nk

FORMULAS = {"relu": "relu", "erf": "erf(x)", "gelu": "gelu", "elu": "elu", "tanh": "tanh"}
NUMERICAL = ("elu", "tanh")  # The peer has no closed form for these, and needs about 10 kB for each entry.
COLUMNS = 10
MEMORY_CONSTANT = 100e6


class Timing(NamedTuple):
    """Seconds by the clock for the first call in a fresh process, and the median of later calls."""

    first: float
    later: float


class Comparison(NamedTuple):
    activation: str
    on_sphere: bool
    points: int
    ours: Timing
    peer: Timing | None
    difference: float | None  # the largest off the diagonal, relative to √(k(x,x)·k(y,y))


def sample_rows(count, on_sphere):
    X = np.random.default_rng(0).normal(size=(count, COLUMNS))
    return X / np.linalg.norm(X, axis=1, keepdims=True) if on_sphere else X


def _timing(seconds):
    return Timing(seconds[0], statistics.median(seconds[1:]))


def _time_ours(name, X, repeats):
    kernel, seconds = nk.NTK(FORMULAS[name], depth=3), []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        matrix = kernel.gram(X)
        seconds.append(time.perf_counter() - start)
    return _timing(seconds), matrix


def _time_peer(python, name, X, repeats):
    with tempfile.TemporaryDirectory() as folder:
        points, result = Path(folder, "points.npy"), Path(folder, "result.npy")
        np.save(points, X)
        command = [python, Path(__file__).with_name("gram_peer.py"), name, points, result, str(repeats)]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise SystemExit(f"neural-tangents failed with status {run.returncode}:\n{run.stderr[-2000:]}")
        return _timing(json.loads(run.stdout)), np.load(result)


def compare(name, on_sphere, points, peer_python=None):
    """Time one matrix on both sides, each in a fresh process."""
    X = sample_rows(points, on_sphere)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        ours, matrix = fresh.submit(_time_ours, name, X, 9).result()
    if peer_python is None:
        return Comparison(name, on_sphere, points, ours, None, None)
    peer, theirs = _time_peer(peer_python, name, X, 1 if name in NUMERICAL else 9)
    roots = np.sqrt(np.diag(matrix))
    difference = np.triu(np.abs(theirs - matrix) / np.outer(roots, roots), 1).max()
    return Comparison(name, on_sphere, points, ours, peer, difference)


def peak_memory(name, on_sphere, points):
    """Return the peak of the bytes allocated for one matrix, the matrix's own bytes, and the seconds taken."""
    kernel, X = nk.NTK(FORMULAS[name], depth=3), sample_rows(points, on_sphere)
    tracemalloc.start()
    start = time.perf_counter()
    size = kernel.gram(X).nbytes
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, size, seconds


def report(peer_python=None, points=2000, numerical_points=400, memory_points=8000):
    """Yield the lines of two Markdown tables as they are measured."""
    yield "| activation | rows | first call | later | peer's first | peer's later | ratio, first | later | difference |"
    yield "| --- " * 9 + "|"
    for name in FORMULAS:
        for on_sphere in (True, False):
            count = numerical_points if peer_python and name in NUMERICAL else points
            row = compare(name, on_sphere, count, peer_python)
            cells = [name, _rows(count, on_sphere), *(f"{seconds * 1e3:.0f} ms" for seconds in row.ours)]
            if row.peer:
                cells += [f"{seconds * 1e3:.0f} ms" for seconds in row.peer]
                cells += [f"{theirs / ours:.1f}×" for ours, theirs in zip(row.ours, row.peer, strict=True)]
                cells.append(f"{row.difference:.0e}")
            yield "| " + " | ".join(cells + ["–"] * (9 - len(cells))) + " |"
    if not memory_points:
        return
    bound = f"1.5 × result + {MEMORY_CONSTANT / 1e6:.0f} MB"
    yield f"\n| activation | rows | time, traced | result | peak | below {bound} |"
    yield "| --- " * 6 + "|"
    for name, on_sphere in (("elu", True), ("relu", False), ("elu", False)):
        peak, size, seconds = peak_memory(name, on_sphere, memory_points)
        verdict = "yes" if peak < 1.5 * size + MEMORY_CONSTANT else "NO"
        sizes = f"{size / 1e6:.0f} MB | {peak / 1e6:.0f} MB"
        yield f"| {name} | {_rows(memory_points, on_sphere)} | {seconds:.1f} s | {sizes} | {verdict} |"


def _rows(count, on_sphere):
    return f"{count} {'on' if on_sphere else 'off'} the sphere"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", metavar="PATH")
    parser.add_argument("--points", type=int, default=2000)
    parser.add_argument("--numerical-points", type=int, default=400, help="rows for ElementwiseNumerical")
    parser.add_argument("--memory-points", type=int, default=8000, help="rows for the memory bound; 0 skips it")
    for line in report(**vars(parser.parse_args())):
        print(line, flush=True)
