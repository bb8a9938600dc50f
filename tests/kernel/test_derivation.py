import pickle

import pytest
import sympy
from typesetting import assert_compiles, needs_pdflatex

import symbolic_nk as nk
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.document.document import Derivation

AWKWARD = Derivation(
    r"a_b^ \input{nothing} 100% & <b>$",
    (Step("φ′ ≥ σ_w² #1", "Lemma A.5", "l^(−d−2β) ~ 中", (Equation("a", "a", sympy.Symbol("α")),)),),
)


def test_a_derivation_names_its_statements_and_ends_in_the_conclusions():
    derivation = nk.DotProductKernel.laplace().explain(2)
    assert [step.uses for step in derivation.steps[-2:]] == ["Lemma 2", "Theorem 14, extended"]
    assert "H_k ≅ H^(3/2)(S^2)" in str(derivation)
    assert r"H^{3 / 2}(\mathbb{S}^{2})" in derivation._repr_markdown_()
    assert pickle.loads(pickle.dumps(derivation)) == derivation


def test_a_formula_with_no_rkhs_says_so():
    assert "not positive definite" in nk.DotProductKernel("acos(t)").explain(2).steps[-1].text


def test_two_networks_in_a_sum_share_no_name():
    first, second = nk.NNGP("elu", 4, sigma_b="s"), nk.NNGP("elu", 4, sigma_w="s")
    kernel = first + second
    constant = kernel.decay(2).even.constant
    names = [number.name for number in nk.definitions(constant)]
    defined = [line.text for step in kernel.explain(2).steps for line in step.equations]
    assert {"q_2_k1", "q_2_k2"} <= set(names) and all(names.count(name) == defined.count(name) == 1 for name in names)
    apart = sum(part.subs(s=2).decay(2).even.constant for part in (first, second))
    assert float(constant.subs(kernel.parameters[0], 2)) == pytest.approx(float(apart), rel=1e-14)


def test_text_stays_text():
    assert r"\input" not in AWKWARD.latex()
    assert "<b>" not in AWKWARD.markdown()


@needs_pdflatex
def test_the_latex_compiles(tmp_path):
    smooth = nk.DotProductKernel("t^2 - 1/3 + sinh(t)")
    kernels = [nk.DotProductKernel("acos(t)"), smooth, nk.NTK("elu", depth=3), nk.NNGP("heaviside", depth=3)]
    parts = [AWKWARD, *(k.explain(2) for k in kernels), nk.DotProductKernel.laplace().explain(sympy.Symbol("d"))]
    formulas = [smooth, smooth.decay(2), smooth.measured_decay(2), smooth.draw(1, degree=3)]
    body = "\n\n".join([*(part.latex() for part in parts), *(part._repr_latex_() for part in formulas)])
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}"
    assert_compiles(f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n", tmp_path)
