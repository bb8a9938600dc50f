"""The one full run: every item has a verdict, and the page of verdicts is current."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from proofs_checks import Evidence, check_all
from proofs_checks.catalogue import GROUPS, PAPER_ORDER, declared
from proofs_checks.output.page import page_files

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
        assert part.repair is None or part.repair.main_theorem


def test_the_full_run_settles_everything_and_matches_the_page():
    results = check_all(jobs=2)
    assert [(result.id, part.name, part.problems) for result in results for part in result.parts if part.problems] == []
    assert [result.verdict for result in results].count("not checkable") <= 6
    files = page_files(results)
    labels = {node.text for node in ElementTree.fromstring(files["uses.svg"]).iter()}
    assert labels >= set(PAPER_ORDER)
    for name, text in files.items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run: python -m proofs_checks --page docs"
