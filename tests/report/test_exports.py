import random
import re

import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typesetting import assert_compiles, needs_pdflatex

import symbolic_nk as nk
from symbolic_nk.algebra.constants.printing import in_full
from symbolic_nk.document.breaking import breakable
from symbolic_nk.document.characters import in_ascii, prose, typed, words
from symbolic_nk.report.cli import main
from symbolic_nk.report.columns import COLUMNS
from symbolic_nk.report.initialization import Initialization
from symbolic_nk.report.tables import Catalogue, SpectrumTable

MARKUP = r"[bold]<b>a_b</b> *c* | $d$ \undefined{e} & 5% #f ~ é :smile: [/x]"
DOCUMENTS = {
    "cases": lambda: nk.analyze("x if x > 0 else α_1*(exp(x) - 1)", depth=3, explain=True),
    "kinks": lambda: nk.analyze(["hardshrink", "selu"], sigma_b=0, explain=True),
    "smooth": lambda: nk.analyze("tanh", sigma_w="sqrt(2)", explain=True),
    "markup": lambda: nk.compare({MARKUP: "relu", "*": "leaky_relu(x, a)", "[1]": "sign", "W" * 60 + "中文": "abs"}),
    "columns": lambda: nk.compare(["selu", "gelu", nk.DotProductKernel.matern(1)], sigma_b=0).table(COLUMNS),
    "init": lambda: Initialization("selu", None, "0.3", 100, False),
    "digits": lambda: SpectrumTable(nk.NTK("relu"), 2, 40, 120, "probability"),
    "catalogue": Catalogue,
}


def article(body, packages="amsmath,amssymb"):
    """This class has a narrower text than a standalone export, or than most journals of one column."""
    return rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{body}\end{{document}}"


@needs_pdflatex
@pytest.mark.parametrize("name", DOCUMENTS)
def test_latex_compiles_and_keeps_within_the_page(name, tmp_path):
    piece = DOCUMENTS[name]().latex()
    log = assert_compiles(article(piece, "amsmath,amssymb" + ",booktabs" * (name in ("markup", "columns"))), tmp_path)
    assert not re.findall("Overfull.*|Float too large.*", log)


@needs_pdflatex
def test_the_command_exports_one_table_with_labels_and_columns(tmp_path):
    arguments = ["compare", "relu", "elu", "--label", "Müller & Søn", "--label", "ours", "--columns", "smoothness,ntk"]
    latex = CliRunner().invoke(main, [*arguments, "--latex"]).stdout
    assert "Overfull" not in assert_compiles(latex, tmp_path)
    assert latex.count(r"\begin{tabular}") == latex.count(r"\toprule") == 1
    assert r"M\"{u}ller \& S{\o}n & $1$ & $H^{3 / 2}(\mathbb{S}^{2})$ \\" in latex
    assert r"ours & $2$ & $H^{5 / 2}(\mathbb{S}^{2})$ \\" in latex


def test_a_table_holds_the_chosen_columns_and_ones_own():
    comparison = nk.compare({"a": "relu", "b": nk.DotProductKernel.matern("3/2")}, sigma_w="critical", sigma_b=0)
    table = comparison.table(["sigma_w", "gain", "decay", "paths", "rank"], {"Error": [0.25, None]}).as_dict()
    assert table["rows"] == [
        ["a", "1.414", "1.414", "even: l^-3; odd: 0 past l = 1", "3/2", "2", "0.2500"],
        ["b", "–", "–", "l^-5", "3/2", "1", "–"],
    ]
    assert comparison.kernels("nngp")["a"] == nk.NNGP("relu", sigma_w="sqrt(2)", sigma_b=0)


@pytest.mark.parametrize("options", [{"columns": ["size"]}, {"columns": 3}, {"extra": [1]}, {"extra": {"a": [1, 2]}}])
def test_bad_columns_are_refused(options):
    with pytest.raises(nk.InvalidInput):
        nk.compare(["relu"]).table(**options)


def test_latex_defines_its_abbreviations_and_shows_a_positive_constant_as_such():
    latex = nk.analyze("elu(alpha=a)", depth=4).latex()
    for case in latex.split("Case ")[1:]:
        names = r"((?:[qgK]|\\Theta)_\{[\d,]+\})"
        assert set(re.findall(names, case)) == set(re.findall(r"(?:\\\[|displaystyle) " + names + " =", case))
    assert "g_{2} =" in latex and r"$H^r$ is the Sobolev space" in latex
    assert not re.search(r"\\sim (\\allowbreak )?-", latex)


def test_a_notebook_gets_markdown_and_no_tabular():
    from IPython.core.formatters import DisplayFormatter

    assert set(DisplayFormatter().format(nk.compare(["relu"]))[0]) == {"text/plain", "text/markdown"}


FORMULAS = st.recursive(
    st.sampled_from([sympy.Symbol("x"), sympy.pi, sympy.S(3), sympy.S(2) / 7]),
    lambda inner: st.builds(
        lambda combine, a, b: combine(a, b),
        st.sampled_from(
            [
                lambda a, b: a - 2 * b,
                lambda a, b: a * b,
                lambda a, b: a / (1 + b**2),
                lambda a, b: a * sympy.sqrt(2 + b**2),
                lambda a, b: sympy.exp(sympy.tanh(a) - sympy.tanh(b)),
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(FORMULAS)
def test_a_broken_formula_reads_back_as_the_same_function(formula):
    latex = breakable(in_full(formula), 5).replace(r"\allowbreak", "")
    assert nk.Activation(r"\frac{1}{2} x + " + f"({latex})")(0.6) == pytest.approx(0.3 + float(formula.subs("x", 0.6)))


@needs_pdflatex
def test_no_text_brings_a_command_or_breaks_the_document(tmp_path):
    draw = random.Random(0)
    pieces = [*"\\{}$%&#~^_()[]'′²₀√*+ \"“axφéß中-,.2\u0302", "sqrt", "ab", "**", "S"]
    texts = ["".join(draw.choices(pieces, k=10)) for _ in range(400)] + [r"\input{nothing}"]
    body = "\n\n".join(f"{words(t)} {prose(t)} ${breakable(in_ascii(typed(t)), 2)}{{}}$" for t in texts)
    assert_compiles(article(body), tmp_path)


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
