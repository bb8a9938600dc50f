"""How both commands meet a shell: options, encodings, a full disk, and Windows."""

import json
import os
import subprocess
import sys

import click.core
import pytest
from click.testing import CliRunner

from proofs_checks.cli import main as proofs_checks
from symbolic_nk.report.cli import main as symbolic_nk


def start(program, *arguments, **options):
    code = f"from {program.callback.__module__} import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE, **options)


@pytest.mark.parametrize("words", ["-d 3", "-d3", "-d=3", "--d 3", "-depth 3", "-sigma-w 2", "–dim 3", "-L 3", "-v"])
def test_a_word_like_an_option_is_no_layer(words):
    result = CliRunner().invoke(symbolic_nk, ["spectrum", "relu", *words.split()])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "No such option" in result.stderr


@pytest.mark.parametrize(
    "words, formula", [("-x", "-x"), ("-2x", "-2*x"), ("-x-1", "-x - 1"), ("-x^2 --skip -c", "-x**2"), ("-- -z", "-x")]
)
def test_a_formula_may_begin_with_a_minus_sign(words, formula):
    result = CliRunner().invoke(symbolic_nk, ["compare", "--json", *words.split()])
    assert json.loads(result.stdout)["rows"][0]["formula"] == formula


@pytest.mark.parametrize(
    "program, arguments, letter", [(symbolic_nk, ["compare", "x"], "φ"), (proofs_checks, ["definition-E.2"], "−")]
)
def test_a_pipe_gets_utf_8_whatever_its_encoding(program, arguments, letter):
    result = start(program, *arguments, stdout=subprocess.PIPE, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (result.returncode, result.stderr) == (0, b"")
    assert letter in result.stdout.decode()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    "program, arguments", [(symbolic_nk, "compare x"), (symbolic_nk, "--help"), (proofs_checks, "theorem-F.1")]
)
def test_a_full_disk_is_one_line(program, arguments):
    with open("/dev/full", "w") as full:
        result = start(program, *arguments.split(), stdout=full)
    assert (result.returncode, result.stderr) == (2, b"Error: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize("program, arguments", [(symbolic_nk, ["compare", "a*x"]), (proofs_checks, ["theorem-F.*"])])
def test_windows_expands_no_file_pattern(program, arguments, tmp_path, monkeypatch, capsys):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    for name in ("appendix.tex", "theorem-F.pdf"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", Windows())
    monkeypatch.setattr(sys, "argv", ["program", *arguments, "--json"])
    with pytest.raises(SystemExit) as ending:
        program()
    assert ending.value.code == 0 and json.loads(capsys.readouterr().out)
