import pytest
from markdown_it import MarkdownIt
from typesetting import assert_compiles, needs_pdflatex

import symbolic_nk as nk
from symbolic_nk.report.tables import Catalogue

MARKUP = r"[bold]<b>a_b</b> *c* | $d$ \undefined{e} & 5% #f ~ é :smile: [/x]"
DOCUMENTS = {
    "cases": lambda: nk.analyze("x if x > 0 else α_1*(exp(x) - 1)", explain=True),
    "kinks": lambda: nk.analyze(["hardshrink", "selu"], sigma_b=0),
    "smooth": lambda: nk.analyze("tanh", sigma_w="sqrt(2)"),
    "markup": lambda: nk.compare({MARKUP: "relu", "*": "leaky_relu(x, a)", "[1]": "sign"}),
    "catalogue": Catalogue,
}


@needs_pdflatex
@pytest.mark.parametrize("name", DOCUMENTS)
def test_latex_compiles(name, tmp_path):
    assert_compiles(DOCUMENTS[name]().latex(standalone=True), tmp_path)


def test_a_name_stays_text():
    comparison = DOCUMENTS["markup"]()
    assert MARKUP in comparison.text(300)
    tokens = MarkdownIt("commonmark").enable("table").parse(comparison._repr_markdown_())
    cells = [[(child.type, child.content) for child in token.children] for token in tokens if token.type == "inline"]
    assert cells.count([("text", MARKUP)]) == 2


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in nk.compare({"a\x1b[31mb": "relu"}).text(80)


def test_a_formula_does_not_break_a_markdown_table():
    lines = nk.analyze("elu(alpha=abs(a) + 2)").markdown().splitlines()
    (row,) = [line for line in lines if line.startswith(r"| $\varphi(x)$")]
    assert row.count("|") == 4 and r"\vert" in row and "<" not in row
