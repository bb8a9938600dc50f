"""The README and the pages under docs/ show what the code does today."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import proofs_checks
import symbolic_nk
from proofs_checks.catalogue import select
from proofs_checks.cli import main as checks_command
from symbolic_nk.report.cli import main as report_command

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


COMMANDS = [
    pytest.param(command, output, id=f"{name}: {command}")
    for name, text in TEXTS.items()
    for block in blocks(text, "console")
    for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
]
QUOTED = sorted(
    {
        command
        for text in TEXTS.values()
        for code in [*blocks(text, "sh"), *re.findall(r"`([^`\n]+)`", text)]
        for command in re.findall(r"(?:symbolic-nk|proofs[-_]checks) (?!--help|--version).+", code)
    }
)


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if blocks(text, "python")])
def test_python_examples(name, tmp_path, monkeypatch):
    """A page is one session. A block with no prompt is a script, which must run; the others are doctests."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace, runner = {"__name__": "__main__"}, doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    for block in blocks(TEXTS[name], "python"):
        if ">>> " in block:
            line = TEXTS[name].partition(block)[0].count("\n")
            test = doctest.DocTestParser().get_doctest(block, namespace, name, str(PAGES[name]), line)
            runner.run(test, clear_globs=False)
            namespace = test.globs
        else:
            exec(compile(block, name, "exec"), namespace)
    plt.close("all")
    assert runner.failures == 0


@pytest.mark.parametrize(("command", "shown"), COMMANDS)
def test_commands(command, shown, tmp_path):
    program, *arguments = shlex.split(command, comments=True)
    done = subprocess.run(
        [Path(sys.executable).with_name(Path(program).name), *arguments],
        cwd=tmp_path,
        env=os.environ | {"COLUMNS": "100", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    matches = doctest.OutputChecker().check_output(shown.strip() or "...", done.stdout.strip(), FLAGS)
    assert matches, f"The command now prints:\n{done.stdout}"


@pytest.mark.parametrize("command", QUOTED)
def test_quoted_commands_are_well_formed(command, monkeypatch):
    """Commands in prose and in `sh` blocks show no output, and some repeat the full run, so they are only parsed."""
    monkeypatch.chdir(ROOT)
    program, *arguments = shlex.split(command, comments=True)
    if program == "symbolic-nk":
        name, *arguments = arguments
        report_command.commands[name].make_context(name, arguments)
    else:
        options = checks_command.make_context(program, arguments).params
        select(id for id in options["ids"] if id != "ID")


def test_the_readme_links_every_page_and_notebook():
    targets = {ROOT / target for target in re.findall(r"\]\((?!https:)([^)#]+)", TEXTS["README.md"])}
    assert [target for target in targets if not target.exists()] == []
    assert {*PAGES.values(), *ROOT.glob("notebooks/*.ipynb")} - targets == {PAGES["README.md"], PAGES["index.md"]}


@pytest.mark.parametrize("package", [symbolic_nk, proofs_checks], ids=lambda package: package.__name__)
def test_the_reference_has_every_public_name(package):
    documented = re.findall(rf"^\.\. (?:auto\w+|data):: {package.__name__}\.(\w+)$", TEXTS["api.md"], re.MULTILINE)
    assert sorted(documented) == package.__all__
