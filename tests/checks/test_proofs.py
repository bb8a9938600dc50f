"""The proof checker accepts no false step, and the paper's proofs fail when a claim or a premise is changed."""

from dataclasses import replace

import mpmath
import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, factorial
from typesetting import assert_compiles, needs_pdflatex

import symbolic_nk as nk
from proofs_checks import Identity, Part, Proof, Statement, Step, Variant, check, grid
from proofs_checks.catalogue import declared
from proofs_checks.cli import main
from proofs_checks.integrals.branches import literal
from proofs_checks.item import Item
from proofs_checks.proving.evaluation import evaluate
from proofs_checks.proving.formulas import At, Eq, Exists, ForAll, Map, Whole, function, substitute
from proofs_checks.proving.printing import stated
from proofs_checks.proving.solver import follows
from proofs_checks.proving.steps import Assumed, Defined, Let, Textbook
from proofs_checks.theory import activations, hermite, series, spectra
from proofs_checks.theory.cells import Cells, HasDegree, Transcendent, glued
from proofs_checks.theory.symbols import a, b, f, n, sigma_w, x, y, z
from symbolic_nk import t

F = function("F({0})")


@pytest.mark.parametrize(
    "step",
    [
        Step("false for large n only", n < 10**9),
        Step("the first value is wrong", n >= 1, induction=n),
        Step("the hypothesis is the claim", Eq(F(n), 0), induction=n, hypothesis=[{"n": n}]),
        Step("the hypothesis is later", Eq(F(n), 0), induction=n, hypothesis=[{"n": n + 1}]),
        Step("no first value", Eq(F(z), 0), [Defined("flat", Eq(F(z), F(z - 1)))], induction=z),
        Step(
            "halving never ends",
            Eq(F(a), 0),
            [Defined("", Eq(F(a), F(a / 2)))],
            given=[a > 0],
            induction=a,
            hypothesis=[{"a": a / 2}],
        ),
        Step("a case is missing", a**2 > 0, cases=[a > 0, a < 0]),
        Step("out of the fact's range", F(-1) >= 0, Defined("", F(n) >= 0)(n=-1)),
        Step("between its whole numbers", F(Rational(1, 2)) >= 0, Defined("", F(n) >= 0)(n=Rational(1, 2))),
        Step("a condition is dropped", F(a) > 0, [Defined("", F(a) > 0, given=[a > 1])]),
        Step("some is not all", ForAll(x, F(x) > 0), given=[Exists(x, F(x) > 0)]),
        Step("one value is not all", ForAll(x, F(x) > 0), given=[F(x) > 0]),
        Step("quantifiers swapped", Exists(y, ForAll(x, x < y)), given=[ForAll(x, Exists(y, x < y))]),
        Step("different functions", Eq(F(Map(x, a * x)), F(Map(x, b * x)))),
        Step("a sum of fractions may be whole", sympy.Not(Whole(a + b)), given=[~Whole(a), ~Whole(b)]),
        Step("0 has no inverse", Eq(a * b, 1), given=[Eq(b, 1 / a)]),
        Step("0^n is not always 0", Eq(a**n, 0), given=[Eq(a, 0)]),
        Step("its definitions clash", F(a) > 5, [Defined("", F(a) > 1), Defined("", F(a) < 0)]),
        Step("its conditions clash", F(a) > 5, given=[a > 1, a**2 < 1]),
        Step("they clash in every case", F(a) > 5, [Defined("", F(a) ** 2 < 0)], cases=[a > 0, a <= 0]),
        Step("a condition denies a theorem", F(n) > 5, [Textbook("", F(n) > 0)], given=[F(n) < 0], induction=n),
        Cells("a pole is not smooth", Transcendent(glued(x / (x - 3), x / (x - 3)))),
        Cells("a root is no polynomial", HasDegree(glued(sympy.sqrt(x), sympy.sqrt(x)), Rational(1, 2))),
        Identity("nearly Pascal's rule", Eq(factorial(n + 2), (n + 2) * n * factorial(n))),
        Identity("the root of a square", Eq(sympy.sqrt(a**2), a)),
        Identity("an unmet condition", Eq(F(a), 1), [Defined("", Eq(F(a), 1), given=[a > 0])]),
        Identity("no equation", a < a + 1 + F(a)),
    ],
    ids=lambda step: step.says,
)
def test_a_false_step_is_not_verified(step):
    assert step.failure


@given(st.lists(st.integers(-4, 4), min_size=3, max_size=3))
def test_a_quadratic_is_proved_non_negative_just_if_its_discriminant_allows(factors):
    first, second, third = factors
    is_true = first >= 0 and third >= 0 and second**2 <= 4 * first * third
    assert follows(sympy.S(first * a**2 + second * a + third >= 0), []) == is_true


def test_conditions_may_come_first():
    positive = Let(a > 1).by_definition("", F(a) > 0)
    assert stated(positive) == "Let a > 1. Then F(a) > 0"
    assert [Let(a > low).then("", F(a) >= 0, [positive]).failure is None for low in (2, 0)] == [True, False]


def test_an_items_repair_is_the_claim_of_its_step():
    item = Item("own", "A bound")
    item.claim("", "a² > 0")
    item.proof(item.let(a > 0).then("", a**2 > 0), given=[], cases=grid(a=[0, 1]))
    item.repair("It needs a > 0.")
    item.wrong("a² > 1", claim=a**2 > 1)
    with pytest.raises(nk.InvalidInput, match="has its evidence"):
        item.proof(Step("", a**2 >= 0))
    result = check(item.statement())
    assert (result.verdict, result.strength, result.ok, len(result.parts[0].variants)) == (
        "corrected",
        "proved",
        True,
        1,
    )


def test_one_impossible_case_is_no_contradiction():
    assert Step("", a**2 > 1, given=[a > 1], cases=[a > 0, a <= 0]).failure is None


@pytest.mark.parametrize(
    ("assumptions", "shown"),
    [({"negative": True}, "s < 0"), ({"even": True, "nonnegative": True}, "s ∈ {0, 2, 4, …}")],
)
def test_the_range_of_a_symbol_is_printed(assumptions, shown):
    assert stated(Defined("", F(sympy.Symbol("s", **assumptions)) > 0)) == f"Let {shown}. Then F(s) > 0"


def test_a_bound_variable_captures_nothing():
    shifted = substitute(Map(x, x + y), {y: x})
    assert At(shifted, 1) == x + 1
    assert substitute(Map(x, At(f, x) * x), {f: Map(y, y**2)}) == Map(x, x**3)


def test_a_constant_of_the_theory_or_a_mistyped_name_cannot_be_instantiated():
    fact = Defined("", Eq(F(a), sigma_w))
    for values in ({"σ_w": 2}, {"aa": 2}):
        with pytest.raises(nk.InvalidInput, match="has no variable"):
            _ = fact(**values)[0].formula


def judged(step, **options):
    return check(
        Statement("own", "A claim", [Part("", "the claim", Proof(step, cases=options.pop("cases", ())), **options)])
    )


def test_strength_and_trust_are_read_off_the_whole_chain():
    for kind, strength in ((Textbook, "proved"), (Assumed, "proved from")):
        lemma = Step("far down", F(a) >= 0, [kind("a source", F(a) > 0)])
        result = judged(Step("on top", F(a) > -1, [lemma]))
        assert (result.verdict, result.strength, result.trusts) == ("confirmed", strength, ("a source",))


def test_a_broken_step_far_down_leaves_the_claim_undecided_although_its_cases_pass():
    result = judged(Step("on top", n < 100, [Step("far down", n < 50)]), cases=grid(n=range(5)))
    assert (result.verdict, result.strength, result.ok) == ("undecided", "none", False)


def test_a_variant_that_the_proof_reaches_survives():
    assert not judged(Step("", n >= 0), variants=[Variant("also true", claim=n > -1)]).ok


def test_the_cross_check_overrules_a_proof_from_a_wrong_definition():
    double = function("twice({0})", meaning=lambda n: 2 * n)
    result = judged(Step("", Eq(double(n), n**2), [Defined("", Eq(double(n), n**2))]), cases=grid(n=range(4)))
    assert result.verdict == "refuted"


@pytest.mark.parametrize(
    ("fact", "cases"),
    [
        (hermite.DOUBLE_FACTORIAL, grid(z=range(-3, 7))),
        (hermite.COEFFICIENT_OF_REFERENCE, grid(k=range(3), n=range(5))),
        (hermite.BY_PARTS, grid(k=range(3), n=range(5))),
        (hermite.HERMITE_RECURRENCE, grid(k=range(3), n=range(5))),
        (series.POWERS, grid(x=[0, Rational(1, 2), -2], y=[0, 3], n=range(3))),
        (spectra.DIMENSION_WALK, grid(f=[t**5 + t**4 - 2], d=[1, 2, 5], l=range(5))),
        (activations.THEOREM_A8, grid(φ=[literal("relu")], m=[0, 1], τ=[1, -1])),
    ],
    ids=["n!!", "a_n(s_k)", "by parts", "He_n", "powers", "dimension walk", "A.8"],
)
def test_a_trusted_fact_holds_at_numbers(fact, cases):
    with mpmath.workdps(40):
        assert all(evaluate(fact.claim, {**case, "digits": 30}) for case in cases)


@pytest.mark.parametrize("id", ["lemma-C.6", "lemma-C.8", "lemma-D.6", "example-16"])
def test_the_last_step_needs_what_it_cites(id):
    step = declared("paper")[id].parts[0].evidence.step
    assert step.failure is None
    assert replace(step, by=step.citations[:1], is_doubted=True).failure


@needs_pdflatex
def test_proofs_are_typeset(tmp_path):
    run = CliRunner().invoke(main, ["lemma-C.7", "lemma-D.6", "--latex", "--jobs", "1"])
    assert run.exit_code == 0
    assert "Frobenius" in run.stdout
    assert "?" not in run.stdout, "a sign has no LaTeX command"
    assert_compiles(run.stdout, tmp_path)
