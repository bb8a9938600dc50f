"""The one full run: every item has a verdict, and the page of verdicts is current."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import z3
from typesetting import assert_compiles

import symbolic_nk as nk
from proofs_checks import ERROR, Evidence, Proof, Results, check_all
from proofs_checks.catalogue import GROUPS, PAPER_ORDER, declared
from proofs_checks.output.errata import note
from proofs_checks.output.page import page_files
from proofs_checks.output.terminal import print_details
from proofs_checks.proving import solver
from proofs_checks.proving.steps import chain

TWO_SCREENS = 100
DOCS = Path(__file__).parents[2] / "docs"
STATEMENTS = [statement for group in GROUPS for statement in declared(group).values()]


def test_every_item_of_the_paper_is_declared():
    assert list(declared("paper")) == PAPER_ORDER
    assert len(PAPER_ORDER) == 64
    assert all(id.startswith("extension-") for id in declared("extensions"))


@pytest.mark.parametrize("statement", STATEMENTS, ids=lambda statement: statement.id)
def test_a_declaration_is_complete(statement):
    assert set(statement.uses) <= {other.id for other in STATEMENTS} - {statement.id}
    assert len({part.name for part in statement.parts}) == len(statement.parts)
    for part in statement.parts:
        if isinstance(part.evidence, Evidence):
            assert part.variants, f"{part.name} has no wrong variant"
            assert part.evidence.how, f"{part.name} does not say where its evidence comes from"
        assert part.repair is None or (part.repair.main_theorem and part.repair.printed), "quote what is printed"
        assert part.repair is None or part.repair.kind != ERROR or part.repair.example


def broken(*args, **kwargs):
    raise AssertionError("A verdict on the paper called the library.")


def search_harder_for_contradictions(monkeypatch):
    """A step fails if its premises contradict each other. Give that search the work and both methods of a proof."""
    search = solver._search

    def thorough(formulas, context, limit, expanded):
        if limit != solver._WORK_ON_PREMISES:
            return search(formulas, context, limit, expanded)
        answer = search(formulas, context, solver.WORK_LIMITS[0], True)
        return search(formulas, context, solver.WORK_LIMITS[0], False) if answer == z3.unknown else answer

    monkeypatch.setattr(solver, "_search", thorough)
    for proof in (part.evidence for s in STATEMENTS for part in s.parts if isinstance(part.evidence, Proof)):
        for fact in chain(proof.step):
            vars(fact).pop("failure", None)  # An earlier test may have checked it with the short search.


def test_the_full_run_needs_no_library_and_matches_the_page_and_the_note(sabotage, monkeypatch, tmp_path, capsys):
    sabotage(nk.Activation, "__new__", broken)
    search_harder_for_contradictions(monkeypatch)
    paper = check_all("paper")
    monkeypatch.undo()
    results = Results([*paper, *check_all("extensions")])
    assert [(result.id, part.name, part.problems) for result in results for part in result.parts if part.problems] == []
    assert results.ok

    strengths = [result.strength for result in paper]
    assert (strengths.count("proved"), strengths.count("proved from")) == (22, 14), "docs/proofs.md has these counts"
    assert results["theorem-D.10"].strength == results["theorem-9"].strength == "proved from"
    outright = [result for result in paper if result.strength == "proved"]
    trusted = {name for result in outright for name in result.trusts if name in PAPER_ORDER}
    assert trusted <= {result.id for result in outright}

    for result in paper:
        print_details(Results([result]))
        assert len(capsys.readouterr().out.splitlines()) <= TWO_SCREENS, result.id

    files = page_files(results)
    labels = {node.text for node in ElementTree.fromstring(files["uses.svg"]).iter()}
    assert labels >= set(PAPER_ORDER)
    for name, text in files.items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run: python -m proofs_checks --page docs"
    assert len([line for line in files["verdicts.md"].partition("\n## ")[0].splitlines() if line]) <= 10

    if shutil.which("pdflatex") or os.environ.get("CI"):
        assert_compiles(note(results), tmp_path)
        assert "Overfull" not in (tmp_path / "a.log").read_text(errors="replace")
        assert "?" not in note(results), "a sign has no LaTeX command"
