"""The time of `decay` for every entry of the catalogue."""

import statistics

from measure import header, measure, row, shown

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import CATALOGUE


def written_law(name):
    phi = nk.Activation(name)
    return str((nk.NTK if phi.smoothness else nk.NNGP)(phi, depth=3).decay(2))


def report():
    times = {entry.name: measure(written_law, entry.name, warm=False).cold for entry in CATALOGUE}
    yield header("`decay` at depth 3, with its digits", "time")
    yield row(f"median of {len(times)} entries", shown(statistics.median(times.values())))
    for name in sorted(times, key=times.get)[-3:]:
        yield row(f"`{name}`, one of the three slowest", shown(times[name]))
