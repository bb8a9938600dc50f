"""Time Gram matrices with an operator on both sides against the plain matrix, and measure their memory.

python benchmarks/run.py derivatives
"""

import tracemalloc

import numpy as np
from measure import header, measure, row, shown, timed

import symbolic_nk as nk

CASES = [  # the kernel, its activation, the operator, and the rows
    ("NTK", "tanh", "laplacian", "square", 1000),
    ("NNGP", "tanh", "laplacian", "square", 1000),
    ("NTK", "tanh", "laplacian", "normal", 1000),
    ("NTK", "tanh", "laplacian", "square", 100),
    ("NTK", "relu(x)^3", "laplacian", "square", 1000),
    ("NTK", "elu", (0,), "square", 1000),
]


def sample_rows(kind, count):
    generator = np.random.default_rng(0)
    return generator.uniform(-1, 1, (count, 2)) if kind == "square" else generator.normal(size=(count, 2))


def both_times(kind, name, operator, rows, count):
    """The plain matrix is timed on its second call, and the derivatives on their first."""
    kernel, X = getattr(nk, kind)(name, depth=3), sample_rows(rows, count)
    kernel.gram(X)
    return timed(kernel.gram, X)[0], timed(lambda: kernel.gram(X, left=operator, right=operator))[0]


def bytes_beyond_result(count):
    kernel, X = nk.NTK("tanh", depth=3), sample_rows("square", count)
    tracemalloc.start()
    matrix = kernel.gram(X, left="laplacian", right="laplacian")
    return tracemalloc.get_traced_memory()[1] - matrix.nbytes


def report():
    yield header("Kernel", "Operator", "Rows", "Plain", "With operators", "Ratio")
    for case in CASES:
        (kind, name, operator, rows, count), (plain, derived) = case, measure(both_times, *case, warm=False).result
        cells = shown(plain), shown(derived), f"{derived / plain:.0f}×"
        yield row(f"{kind}, `{name}`", f"`{operator}`", f"{count}, {rows}", *cells)
    yield "\n" + header("Rows", "Result", "Peak beyond the result")
    for count in (500, 1500):
        beyond = measure(bytes_beyond_result, count, warm=False).result
        yield row(count, f"{8 * count**2 / 1e6:.0f} MB", f"{beyond / 1e6:.0f} MB")
