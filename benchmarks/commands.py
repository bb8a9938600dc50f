"""The commands as whole processes, against `python -c "import sympy"`."""

import statistics
import subprocess
import sys
from pathlib import Path

from measure import header, row, shown, timed

from symbolic_nk.activation.catalogue import CATALOGUE

COMMAND = Path(sys.executable).with_name("symbolic-nk")
OTHERS = (["--help"], ["list"], ["spectrum", "selu", "--depth", "3"], ["compare", "relu", "elu", "gelu", "mish"])


def seconds(command, runs):
    def call():
        subprocess.run(command, check=True, capture_output=True)

    return statistics.median(timed(call)[0] for _ in range(runs))


def import_seconds():
    return seconds([sys.executable, "-c", "import sympy"], 15)


def report():
    unit = import_seconds()

    def line(label, time):
        return row(label, shown(time), f"{time / unit:.1f}")

    yield header("process", "time", "in imports of sympy")
    yield line('`python -c "import sympy"`', unit)
    for arguments in OTHERS:
        yield line(f"`symbolic-nk {' '.join(arguments)}`", seconds([COMMAND, *arguments], 5))
    times = {entry.name: seconds([COMMAND, "analyze", entry.name, "--depth", "3"], 3) for entry in CATALOGUE}
    yield line(f"`symbolic-nk analyze … --depth 3`, median of {len(times)} entries", statistics.median(times.values()))
    for name in sorted(times, key=times.get)[-3:]:
        yield line(f"the same for `{name}`, one of the three slowest", times[name])
    yield line(
        "`python -m proofs_checks`, all its processes together", seconds([sys.executable, "-m", "proofs_checks"], 1)
    )
