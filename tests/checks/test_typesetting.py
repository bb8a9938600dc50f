"""Plain text becomes LaTeX that compiles, and stays text."""

import random

import pytest
from typesetting import assert_compiles, needs_pdflatex

from proofs_checks.output.typesetting import to_latex


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a space H^(s + 1/2), by (A.3)", "a space $H^{s + 1/2}$, by (A.3)"),
        ("for a > 0 it is √(2π)", r"for $a > 0$ it is $\sqrt{2\pi}$"),
        ("φ^(m) and C_(l−1)²", r"$\varphi ^{(m)}$ and $C_{l-1}^{2}$"),
    ],
)
def test_words_stay_words(text, latex):
    assert to_latex(text) == latex


@needs_pdflatex
def test_no_text_brings_a_command_or_breaks_the_document(tmp_path):
    draw = random.Random(0)
    texts = ["".join(draw.choices("\\{}$%&#~^_()[]'′²₀√ \"“”axφé中-,.\u0302", k=12)) for _ in range(500)]
    body = "\n\n".join(map(to_latex, [r"\input{/etc/passwd} 100% $x", *texts]))
    assert "\\input" not in body
    assert_compiles(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}", tmp_path
    )
