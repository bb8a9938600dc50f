"""Every row of the independent reference tables, by default and at the row's digits."""

import json
from collections import defaultdict
from pathlib import Path

import mpmath
import pytest

import symbolic_nk as nk

DATA = Path(__file__).parent.parent / "data"
KERNEL = ("activation", "kind", "depth", "sigma_w", "sigma_b", "sigma_i")


def grouped(name, *columns):
    groups = defaultdict(list)
    for line in (DATA / f"{name}.jsonl").read_text().splitlines():
        row = json.loads(line)
        groups[tuple(row[column] for column in columns)].append(row)
    return [pytest.param(rows, id=" ".join(value[:24] for value in key)) for key, rows in groups.items()]


def kernel_of(row):
    sigmas = {name: row[name] for name in ("sigma_w", "sigma_b", "sigma_i")}
    return getattr(nk, row["kind"])(row["activation"], int(row["depth"]), **sigmas)


def assert_met(rows, compute, default_tolerance, scale=None):
    digits = max((int(row["digits"]) for row in rows if row["digits"]), default=30)
    floats, precise = compute(None), compute(digits)
    with mpmath.workdps(50):
        for row, as_float, as_mpf in zip(rows, floats, precise, strict=True):
            expected = mpmath.mpf(row["value"])
            if row["digits"] is None:
                assert as_float == 0 and as_mpf == 0, row
                continue
            size = scale or abs(expected)
            assert abs(as_float - expected) <= default_tolerance * size + 5e-324, row
            assert abs(as_mpf - expected) <= mpmath.mpf(10) ** (1 - int(row["digits"])) * size, row


@pytest.mark.parametrize("rows", grouped("hermite", "activation"))
def test_hermite_coefficients(rows):
    orders = [int(row["n"]) for row in rows]

    def compute(digits):
        values = nk.hermite_coefficients(rows[0]["activation"], max(orders) + 1, digits=digits)
        return [values[n] for n in orders]

    assert_met(rows, compute, 1e-12)


def assert_values_met(kernel, rows, column):
    assert_met(rows, lambda digits: kernel([row[column] for row in rows], digits), 1e-13, kernel(1))


@pytest.mark.parametrize("rows", grouped("dual", "activation", "variance"))
def test_duals(rows):
    assert_values_met(nk.Dual(rows[0]["activation"], rows[0]["variance"]), rows, "rho")


@pytest.mark.parametrize("rows", grouped("kernel", *KERNEL))
def test_kernels(rows):
    assert_values_met(kernel_of(rows[0]), rows, "t")


@pytest.mark.parametrize("rows", grouped("eigenvalues", *KERNEL, "d"))
def test_eigenvalues(rows):
    kernel, d, degrees = kernel_of(rows[0]), int(rows[0]["d"]), [int(row["l"]) for row in rows]
    assert_met(rows, lambda digits: kernel.eigenvalues(d, degrees, digits), 1e-12)
