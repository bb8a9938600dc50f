"""Timing in a fresh process, so that every cache starts empty."""

import gc
import importlib
import multiprocessing
import pkgutil
import re
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple


class Measurement(NamedTuple):
    cold: float  # seconds
    warm: float | None  # seconds for the same call again
    megabytes: float  # the process's peak, imports included
    result: Any


def measure(function, *arguments, runs=1, warm=True):
    """Call `function` in each of `runs` fresh processes, after the imports, and return the median run."""
    measurements = []
    for _ in range(runs):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            measurements.append(fresh.submit(_measure_here, function, arguments, warm).result())
    median = statistics.median_low(measurement.cold for measurement in measurements)
    return next(measurement for measurement in measurements if measurement.cold == median)


def load_library():
    """Import all that the library computes with, and leave the caches empty."""
    import sympy.core.cache

    import symbolic_nk

    for module in pkgutil.walk_packages(symbolic_nk.__path__, "symbolic_nk."):
        if not (module.name.startswith("symbolic_nk.report") or module.name.endswith(("_tracer", "scikit"))):
            importlib.import_module(module.name)
    sympy.Symbol("x") + 1  # sympy imports its tensors on the first addition
    sympy.core.cache.clear_cache()
    gc.collect()


def _measure_here(function, arguments, warm):
    load_library()
    cold, result = timed(function, *arguments)
    again = timed(function, *arguments)[0] if warm else None
    return Measurement(cold, again, _peak_megabytes(), result)


def _peak_megabytes():
    """Ask Linux for this program's own peak. That of `getrusage` starts at the parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(function, *arguments):
    """Return the CPU seconds that a call takes, those of its child processes included, and its result."""
    start = _cpu_seconds()
    result = function(*arguments)
    return _cpu_seconds() - start, result


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def header(*names):
    return row(*names) + "\n" + row(*["---"] * len(names))


def row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"
