"""The judge against the reference tables, without the library's reading of the activations."""

import json
from itertools import groupby
from pathlib import Path

import pytest
import sympy
from hypothesis import settings
from mpmath import mp, mpf

from proofs_checks.definitions.duals import dual
from proofs_checks.definitions.kernels import Network
from proofs_checks.integrals.branches import branches
from proofs_checks.integrals.gaussian import hermite_coefficients, second_moment
from symbolic_nk import x

KINKS = [-3, -1, 0, sympy.S.Half, 1, 3, 6]
IS_LONG = settings().max_examples == settings.get_profile("long").max_examples
SLOW = {"x/(1 + Abs(x))", "Max(0, tanh(x))", "tanh(x)", "x/(1 + exp(-x))", "log(1 + exp(x))"}
SPECTRA = {("Max(0, x)", "2"), ("sign(x)", "3"), ("Max(0, x - 1/2)", "3"), ("x**4 + x", "3")}
MORE_SPECTRA = {
    ("Max(0, x)", "3"),
    ("Heaviside(x)", "4"),
    ("Piecewise((x, x > 0), (exp(x) - 1, True))", "3"),
    ("sin(x)", "3"),
}


@pytest.fixture(autouse=True)
def forty_digits():
    with mp.workdps(40):
        yield


def split(text):
    """Pick the branch of each Piecewise between the possible kinks."""
    expr = sympy.sympify(text, locals={"x": x})

    def branch(point):
        def chosen(f):
            if isinstance(f, sympy.Piecewise):
                return next(formula for formula, condition in f.args if condition.subs(x, point))
            if isinstance(f, sympy.Max | sympy.Min):
                return next(a for a in f.args if a.subs(x, point) == f.subs(x, point))
            return f.args[0] * sympy.sign(f.args[0].subs(x, point)) if f.func == sympy.Abs else f.subs(x, point)

        kinds = sympy.Piecewise | sympy.Max | sympy.Min | sympy.Abs | sympy.sign | sympy.Heaviside
        return expr.replace(lambda f: isinstance(f, kinds), chosen)

    parts = [branch(-4)]
    for kink in KINKS:
        if (formula := branch(kink + sympy.Rational(1, 4))) != parts[-1]:
            parts += [kink, formula]
    return branches(*parts)


def table(name, *columns, keep=lambda row: True):
    """Group a table's rows by activation and by these columns."""
    lines = (Path(__file__).parents[1] / "data" / f"{name}.jsonl").read_text().splitlines()

    def key(row):
        return tuple(row[column] for column in ("activation", *columns))

    groups = groupby(sorted(filter(keep, map(json.loads, lines)), key=key), key)
    return [pytest.param(list(rows), id=" ".join(names)[-70:]) for names, rows in groups]


def is_quick(row):
    """Leave out the rows that need a double integral or a long series. The long profile takes them at one variance."""
    if IS_LONG:
        return row["activation"] not in SLOW or row.get("variance") == "1"
    if row["activation"] in SLOW or "erf" in row["activation"]:
        return row.get("variance") == "1" and row["rho"] in ("-1", "-1/2", "1/3")
    return True


def is_sampled(row):
    networks, degrees = (SPECTRA | MORE_SPECTRA, 130) if IS_LONG else (SPECTRA, 30)
    return (row["activation"], row["depth"]) in networks and int(row["l"]) < degrees


def assert_matches(value, row, scale):
    stated = abs(mpf(row["value"])) / mpf(10) ** int(row["digits"] or 30)
    assert abs(value - mpf(row["value"])) <= stated + scale * mpf("1e-29"), row


def network(row):
    return Network(split(row["activation"]), int(row["depth"]), row["sigma_w"], row["sigma_b"], row["sigma_i"])


@pytest.mark.parametrize("rows", table("hermite"))
def test_hermite_coefficients(rows):
    phi = split(rows[0]["activation"])
    values = hermite_coefficients(phi, 1 + max(int(row["n"]) for row in rows))
    for row in rows:
        assert_matches(values[int(row["n"])], row, mp.sqrt(second_moment(phi)))


@pytest.mark.parametrize("rows", table("dual", keep=is_quick))
def test_duals(rows):
    phi = split(rows[0]["activation"])
    for row in rows:
        assert_matches(dual(phi, row["rho"], row["variance"]), row, second_moment(phi, row["variance"]))


@pytest.mark.parametrize("rows", table("kernel", keep=is_quick))
def test_kernels(rows):
    for row in rows:
        kappa = getattr(network(row), row["kind"].lower())
        assert_matches(kappa(row["t"]), row, kappa(1))


@pytest.mark.parametrize(
    "rows", table("eigenvalues", "kind", "depth", "sigma_w", "sigma_b", "sigma_i", "d", keep=is_sampled)
)
def test_eigenvalues(rows):
    kernel, kind = network(rows[0]), rows[0]["kind"].lower()
    values = kernel.eigenvalues(kind, int(rows[0]["d"]), [int(row["l"]) for row in rows])
    for value, row in zip(values, rows, strict=True):
        assert_matches(value, row, getattr(kernel, kind)(1))
