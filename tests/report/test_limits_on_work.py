"""Work is bounded by size. A time limit only leaves a part of a report out, and harms nothing else."""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import flint
import mpmath
import pytest
import sympy

import symbolic_nk as nk
from proofs_checks import Exact
from symbolic_nk import limits
from symbolic_nk.algebra.constants.rational import expanded_terms
from symbolic_nk.numerics import progress

a, b, c = sympy.symbols("a b c")


def test_a_report_runs_under_the_callers_trace_function():
    traced, outer = set(), sys.gettrace()
    sys.settrace(lambda frame, *_: traced.add(frame.f_code.co_name))
    try:
        nk.analyze("x^2 + 7*x")
        nk.NNGP("x^2 + 7*x").closed_form()
    finally:
        sys.settrace(outer)
    assert {"case_findings", "composed_closed_form"} <= traced


def test_a_time_limit_holds_in_a_thread_and_names_the_call(monkeypatch):
    monkeypatch.setattr(limits, "REPORT_SECONDS", 0.5)
    monkeypatch.setattr(progress, "thread_time", count(step=0.001).__next__)

    def endless(*_, **__):
        while True:
            progress.advance("eigenvalues", 0, 1)

    monkeypatch.setattr(nk.NTK, "eigenvalues", endless)
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(nk.analyze, "x^2").result().ntk
    assert "kernel.eigenvalues(d, degrees)" in found.eigenvalues.reason and found.rkhs


def test_work_that_is_stopped_anywhere_leaves_the_library_sound(monkeypatch):
    """The kernel is exp(q)·exp(q·t) times q, whose eigenvalues on the circle are Bessel functions."""
    monkeypatch.setattr(progress, "thread_time", count().__next__)
    before, stops = (flint.ctx.prec, flint.ctx.cap, mpmath.mp.prec), 0
    kernel, q = nk.NNGP("exp", sigma_w="7/8", sigma_b=0), (7 / 8) ** 2
    for checks in count(1):
        try:
            with progress.time_limit(checks):
                values = kernel.eigenvalues(1, [0, 9])
            break
        except progress.OutOfTime:
            stops += 1
            assert (flint.ctx.prec, flint.ctx.cap, mpmath.mp.prec) == before
    assert stops > 3
    expected = [float(q * mpmath.exp(q) * mpmath.besseli(l, q)) for l in (0, 9)]
    assert values.tolist() == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("phi, depth, sigma_w", [("x^2", 30, 1), ("x^5 + x", 1000, 0.123456789), ("x^3 + a", 40, "w")])
def test_a_deep_polynomial_has_no_closed_form(phi, depth, sigma_w):
    with pytest.raises(nk.NoClosedForm, match="too long"):
        nk.NNGP(phi, depth, sigma_w).closed_form()


@pytest.mark.parametrize("expr", [(a + b + c) ** 7, (a + 1) * (b + 1) * (c + 2) ** 3 + sympy.sin(a), a**50])
def test_the_terms_are_counted_without_expanding(expr):
    assert expanded_terms(expr) == len(sympy.Add.make_args(expr.expand()))


def test_an_identity_too_long_to_expand_is_undecided():
    claim = Exact(computed=(a + b + c + 1) ** 400, claimed=sympy.expand((a + b + c + 1) ** 2) ** 200)
    assert claim.examine({}).holds is None
