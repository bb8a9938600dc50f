"""The tail of slow questions: random ordinary networks, each asked four ordinary things from empty caches.

python benchmarks/sweep.py SEED [COUNT]

prints a line for each network, and then the table.
"""

import math
import multiprocessing
import random
import signal
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from commands import import_seconds
from measure import header, load_library, row

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import CATALOGUE
from symbolic_nk.numerics.progress import OutOfTime

ALLOWED_IMPORTS = 20
ROWS = np.random.default_rng(0).normal(size=(20, 5)) / math.sqrt(5)
QUESTIONS = {
    "Gram": lambda kernel, d: kernel.gram(ROWS),
    "decay": lambda kernel, d: kernel.decay(d),
    "values": lambda kernel, d: kernel([-0.5, 0.3, 0.99]),
    "eigenvalues": lambda kernel, d: kernel.eigenvalues(d, range(20)),
}


def random_network(seed, index):
    """Return the kernel's class name, its arguments, and d."""
    draw = random.Random(f"{seed} {index}")
    first, second = (draw.choice(CATALOGUE).name for _ in range(2))
    shift, scale = draw.choice([-1, -0.5, 0.1, 0.5, 1.702]), draw.choice([0.1, 0.5, 2, 3])
    variations = [
        f"{first}(x + {shift})",
        f"{first}({scale}*x) + {shift}",
        f"{first}(x) + {scale}*{second}(x)",
        f"{first}(x)*{second}(x)",
        f"{first}({second}(x))",
    ]
    formula = draw.choice(variations) if draw.random() < 2 / 3 else first
    depth = draw.choice([2, 2, 3, 3, 3, 4, 5, 6, 10, 20, 50])
    sigma_w, sigma_b = draw.choice([0.02, 0.5, 1, 1, 1, "sqrt(2)", 1.5, 2, 3, 10]), draw.choice([0, 0, 0.05, 0.3, 1, 1])
    return draw.choice(["NNGP", "NTK"]), (formula, depth, sigma_w, sigma_b), draw.choice([1, 2, 2, 3, 9, 99, 783])


def ask(kind, arguments, d, allowed):
    """Return the seconds of each question, and the refusals. The work is cut off after `allowed` seconds."""
    seconds, refusals = {}, []

    def cut_off(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, cut_off)
    signal.setitimer(signal.ITIMER_PROF, allowed)
    for name, question in QUESTIONS.items():
        start = time.process_time()
        try:
            question(getattr(nk, kind)(*arguments), d)
        except nk.Error as error:
            refusals.append(f"{type(error).__name__}: {error}")
        except OutOfTime:
            return seconds | {name: allowed}, refusals
        seconds[name] = time.process_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    return seconds, refusals


def sweep(seed, count, unit):
    """Yield each network with its seconds and refusals. A forked process starts with the imports and no results."""
    load_library()
    for index in range(count):
        network = random_network(seed, index)
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fresh:
            yield network, *fresh.submit(ask, *network, ALLOWED_IMPORTS * unit).result()


def is_beyond_limits(refusal):
    """Whether the kernel does not exist, or its variance leaves the range that the manual states."""
    return refusal.startswith("UndefinedKernel") or any(word in refusal for word in ("explodes", "collapses"))


def report(seed=1, count=200, listener=lambda *_: None):
    unit, imports, refused = import_seconds(), [], 0
    for network, seconds, refusals in sweep(seed, count, unit):
        listener(network, {name: round(own / unit, 1) for name, own in seconds.items()}, *refusals[:1])
        if not any(map(is_beyond_limits, refusals)):
            imports.append(sum(seconds.values()) / unit)
            refused += bool(refusals) and imports[-1] < ALLOWED_IMPORTS
    answered = sum(own < ALLOWED_IMPORTS for own in imports) - refused
    yield header(
        "seed",
        "beyond the limits",
        "others",
        f"answered within {ALLOWED_IMPORTS} imports",
        "refused",
        "slower",
        "median",
    )
    shares = (f"{number / len(imports):.1%}" for number in (answered, refused, len(imports) - answered - refused))
    yield row(seed, count - len(imports), len(imports), *shares, f"{statistics.median(imports):.1f} imports")


if __name__ == "__main__":
    print(*report(*map(int, sys.argv[1:]), listener=lambda *cells: print(*cells, flush=True)), sep="\n")
