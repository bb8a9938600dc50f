import contextlib
import csv
import json
import os
import subprocess
import sys

import mpmath
import pytest
from click.testing import CliRunner

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import CATALOGUE
from symbolic_nk.report.cli import main

START = "from symbolic_nk.report.cli import main; main()"


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize("arguments", [["--help"], ["analyze", "-h"], ["spectrum", "--help"], ["--version"]])
def test_help_loads_no_heavy_library(arguments):
    loaded = "sorted({'sympy', 'numpy', 'rich', 'matplotlib'} & set(sys.modules))"
    code = f"import atexit, sys; atexit.register(lambda: print({loaded})); {START}"
    output = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True).stdout
    assert output.endswith("[]\n") and "symbolic-nk" in output


def test_options_reach_the_report():
    options = "--dim 3 --sigma-w sqrt(2) --sigma-b 0.1 --sigma-i 0 --skip -1/2 --normalize --explain --json"
    data = json.loads(run("analyze", "relu", "-tanh(x)", *options.split()).stdout)
    assert [phi["formula"] for phi in data["activations"]] == ["0 if x < 0 else x", "-tanh(x)"]
    assert list(data["settings"].values()) == [3, 3, "sqrt(2)", "1/10", 0, "-1/2", True, "probability"]
    assert "Lemma A.5" in data["cases"][0]["ntk"]["derivation"]


def test_parameters_are_set_or_assumed():
    assert "-b < x < b" in run("analyze", "clip(x, -b, b)", "--positive", "b").stdout
    rows = json.loads(run("compare", "elu", "a*x", "relu", "--set", "alpha=2", "--set", "a=3", "--json").stdout)["rows"]
    assert [row["formula"] for row in rows] == ["2*exp(x) - 2 if x < 0 else x", "3*x", "0 if x < 0 else x"]


def test_values_below_the_range_of_floats_are_given_in_full():
    """The kernel is e·exp(t), whose eigenvalues on the circle are e·I_l(1)."""
    arguments = ["spectrum", "exp", "--kernel", "nngp", "--sigma-b", "0", "--dim", "1", "--count", "200"]
    rows = list(csv.DictReader(run(*arguments, "--digits", "25", "--csv").stdout.splitlines()))
    values = json.loads(run(*arguments, "--json").stdout)["eigenvalues"]
    assert isinstance(values[0], float) and isinstance(values[199], str) and values[199] in run(*arguments).stdout
    with mpmath.workdps(40):
        for l in (0, 7, 199):
            expected = mpmath.e * mpmath.besseli(l, 1)
            assert abs(mpmath.mpf(rows[l]["eigenvalue"]) / expected - 1) < 1e-24
            assert abs(mpmath.mpf(values[l]) / expected - 1) < 1e-12


def test_an_exact_zero_is_written_as_zero():
    assert run("spectrum", "relu", "--sigma-b", "0", "--count", "4", "--csv").stdout.endswith("\n3,0\n")


def test_list_shows_every_entry():
    listed = json.loads(run("list", "--json").stdout)["activations"]
    assert [row["name"] for row in listed] == [entry.name for entry in CATALOGUE]
    assert "softsign x/(1 + abs(x)) 2 P_-∞ 2" in " ".join(run("list").stdout.split())


@pytest.mark.parametrize(
    "arguments, start", [("analyze sign", b"%PDF"), ("spectrum relu", b"\x89PNG"), ("compare relu sign", b"%PDF")]
)
def test_plot_writes_a_picture(arguments, start, tmp_path):
    path = tmp_path / f"picture.{start[1:].decode().lower()}"
    assert run(*arguments.split(), "--plot", str(path)).exit_code == 0
    assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("analyze rleu", "relu"),
        ("analyze 1/x", "Error"),
        ("analyze relu --depht 3", "--depth"),
        ("analyze relu --depth 1", "depth"),
        ("analyze relu tanh --depth 5", "list"),
        ("analyze relu --json --latex", "one of"),
        ("analyze relu --set q=1", "parameter"),
        ("analyze relu --set q", "NAME=VALUE"),
        ("analyze relu --plot picture.doc", ".png"),
        ("analyze relu --plot no/such/place.png", "directory"),
        ("spectrum sign", "discontinuous"),
        ("spectrum a*relu(x)", "--set a="),
        ("spectrum relu --count 0", "count"),
        ("spectrum relu --digits 0", "digits"),
    ],
)
def test_bad_input_ends_with_status_2(arguments, message):
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_interrupt_ends_cleanly(monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(nk, "analyze", interrupted)
    result = run("analyze", "relu")
    assert (result.exit_code, result.stderr) == (130, "Interrupted.\n")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-c", START, "spectrum", "x"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""


def test_a_terminal_gets_a_progress_bar_on_standard_error():
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    code = f"from symbolic_nk.report import terminal; terminal._QUIET_SECONDS = 0; {START}"
    command = [sys.executable, "-c", code, "compare", "relu", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=writer, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(writer)
        shown = b""
        with contextlib.suppress(OSError):  # A terminal holds little, so it is read until the command closes it.
            while chunk := os.read(reader, 1 << 16):
                shown += chunk
        assert b"working" in shown and json.load(process.stdout)["rows"]
    os.close(reader)
