"""Append a row to a reference table, computed by the plain mpmath definitions of `proofs_checks`.

    python tests/data/add_row.py dual "Max(0, x)" variance=2 rho=1/3

The settings are the table's columns. Write the activation as sympy does, and each number as a fraction.
"""

import json
import sys
from pathlib import Path

from mpmath import mp

from proofs_checks.definitions.duals import dual
from proofs_checks.definitions.kernels import Network
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.gaussian import hermite_coefficients

NETWORK = ("kind", "depth", "sigma_w", "sigma_b", "sigma_i")
COLUMNS = {
    "hermite": ("n",),
    "dual": ("variance", "rho"),
    "kernel": (*NETWORK, "t"),
    "eigenvalues": (*NETWORK, "d", "l"),
}
WORKING_DIGITS = 34, 44
SPARE_DIGITS = 2  # A row claims so many digits less than the two runs agree on.
FEWEST_DIGITS, MOST_DIGITS = 15, 30


def computed(table, phi, row, digits):
    if table == "hermite":
        return hermite_coefficients(phi, int(row["n"]) + 1, digits=digits)[-1]
    if table == "dual":
        return dual(phi, row["rho"], row["variance"], digits)
    network = Network(phi, int(row["depth"]), row["sigma_w"], row["sigma_b"], row["sigma_i"], digits=digits)
    if table == "kernel":
        return getattr(network, row["kind"].lower())(row["t"])
    return network.eigenvalues(row["kind"], int(row["d"]), [int(row["l"])])[0]


def add_row(table, activation, *settings, folder=Path(__file__).parent):
    given = dict(setting.partition("=")[::2] for setting in settings)
    if table not in COLUMNS or given.keys() != set(COLUMNS[table]):
        sys.exit(f"Give one of these tables, with a value for each of its columns: {COLUMNS}")
    phi, row = literal(activation), {name: given[name] for name in COLUMNS[table]}
    with mp.workdps(max(WORKING_DIGITS)):
        coarse, fine = (computed(table, phi, row, digits) for digits in WORKING_DIGITS)
        agreed = -mp.log10(abs(coarse / fine - 1)) if fine else 0
        digits = int(min(agreed - SPARE_DIGITS, MOST_DIGITS))
        if digits < FEWEST_DIGITS:
            sys.exit("The value is 0 or too small. Enter an exact zero by hand, or raise WORKING_DIGITS.")
        value = mp.nstr(fine, MOST_DIGITS + SPARE_DIGITS, strip_zeros=False, min_fixed=0, max_fixed=0)
    row |= {"value": value, "digits": str(digits), "kinks_away_from_0": any(point != 0 for point in phi.breaks)}
    with open(folder / f"{table}.jsonl", "a") as file:
        print(json.dumps({"activation": activation, **row}), file=file)


if __name__ == "__main__":
    add_row(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
