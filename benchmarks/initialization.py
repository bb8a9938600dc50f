"""The edge of chaos of each activation in the catalogue, without a bias and with one."""

import statistics
from contextlib import suppress

from measure import header, measure, row, shown
from scipy import special  # noqa: F401 (imports are not timed, and the library loads this one on first use)

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import CATALOGUE

BIASES = (0, 0.3)


def edge(name, sigma_b):
    with suppress(nk.InvalidInput):  # That there is none is an answer too.
        nk.edge_of_chaos(name, sigma_b)


def report():
    yield header("`sigma_b`", "entries", "median", "slowest")
    for sigma_b in BIASES:
        times = {entry.name: measure(edge, entry.name, sigma_b, warm=False).cold for entry in CATALOGUE}
        slowest = ", ".join(f"`{name}` {shown(times[name])}" for name in sorted(times, key=times.get, reverse=True)[:3])
        yield row(sigma_b, len(times), shown(statistics.median(times.values())), slowest)
