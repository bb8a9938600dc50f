"""Verdicts follow from the evidence."""

import json
import pickle

import mpmath
import pytest
import sympy

import symbolic_nk as nk
from proofs_checks import (
    Definition,
    Exact,
    Hypothesis,
    Inequality,
    Limit,
    NotCheckable,
    Numerical,
    Part,
    Repair,
    Results,
    Statement,
    Variant,
    check,
    grid,
)
from proofs_checks.definitions.kernels import Network
from proofs_checks.judge import Context, judge

ODD = Hypothesis("n is odd", lambda n: n % 2 == 1)
NEVER = Hypothesis("n < 0", lambda n: n < 0)


def squares(**fields):
    return Exact(**{"cases": grid(n=range(1, 9)), "computed": lambda n: n * n % 8, "claimed": 1, **fields})


def judged(evidence, **rest):
    return check(Statement("s", "Squares", [Part("", "n² ≡ 1", evidence, **rest)]))


def test_a_true_claim_is_confirmed_and_its_repair_is_not_reported():
    (part,) = judged(squares(where=[ODD]), repair=Repair("unneeded", claimed=0)).parts
    assert (part.verdict, part.strength, part.correction) == ("confirmed", "exact on 4 instances", None)


def test_a_false_claim_is_refuted_with_its_first_counterexample():
    result = judged(squares())
    assert (result.verdict, result.ok) == ("refuted", True)
    assert result.parts[0].counterexample == "n = 2: computed 4, claimed 1"


@pytest.mark.parametrize(
    ("repair", "verdict"),
    [({"assume": [ODD]}, "corrected"), ({"claimed": 4}, "refuted"), ({"assume": [NEVER]}, "undecided")],
)
def test_a_repair_must_pass_on_some_case(repair, verdict):
    (part,) = judged(squares(), repair=Repair("mended", **repair)).parts
    assert (part.verdict, part.correction) == (verdict, "mended" if verdict == "corrected" else None)


def test_a_check_with_no_admissible_case_has_not_passed():
    result = judged(squares(where=[NEVER]))
    assert (result.verdict, result.ok) == ("undecided", False)


@pytest.mark.parametrize(
    ("changes", "ok"),
    [
        ({"drop": [ODD]}, True),
        ({"claimed": 2}, True),
        ({"cases": grid(n=[11])}, False),
        ({"assume": [NEVER]}, False),
        ({"claimed": lambda: 1 / 0}, False),
    ],
)
def test_a_variant_must_be_refuted_by_a_counterexample(changes, ok):
    result = judged(squares(where=[ODD]), variants=[Variant("wrong", **changes)])
    assert (result.verdict, result.ok) == ("confirmed", ok)


def test_variants_change_the_repair_and_not_the_false_claim():
    result = judged(squares(), repair=Repair("odd", assume=[ODD]), variants=[Variant("the same")])
    assert (result.verdict, result.ok) == ("corrected", False)


@pytest.mark.parametrize("fields", [{"computed": lambda n: 1 // (n - 1) * 0 + 1}, {"cases": lambda: 1 // 0}])
def test_a_crash_is_reported_and_fails_the_run(fields):
    result = judged(squares(**fields))
    assert (result.verdict, result.ok) == ("undecided", False)
    assert "crashed with ZeroDivisionError" in result.parts[0].evidence


def test_a_fit_that_does_not_settle_fails_a_declared_case_but_not_a_users():
    wandering = Limit(cases=grid(phi=["relu"]), at=[1, 2, 3], step=None, computed=(0, 3, 2), claimed=1)
    statement = Statement("s", "", [Part("", "", wandering)])
    assert check(statement).verdict == "undecided"
    assert judge(statement, Context(settings={"phi": "elu"})).verdict == "not checkable"


def test_a_counterexample_names_the_entry():
    (part,) = judged(Exact(computed=[1, 2], claimed=[1, 3], labels=["even", "odd"])).parts
    assert part.counterexample == "odd: computed 2, claimed 3"


def test_a_misspelt_field_is_refused_when_declared():
    with pytest.raises(nk.InvalidInput, match="claim"):
        Part("", "", squares(), variants=[Variant("typo", claim=2)])


def test_an_item_takes_the_worst_verdict():
    parts = [
        Part("a", "", NotCheckable("notation")),
        Part("b", "", squares(where=[ODD])),
        Part("c", "", squares(), repair=Repair("odd", assume=[ODD])),
        Part("d", "", squares()),
        Part("e", "", squares(where=[NEVER])),
    ]
    verdicts = [check(Statement("s", "", parts[:count])).verdict for count in range(1, 6)]
    assert verdicts == ["not checkable", "confirmed", "corrected", "refuted", "undecided"]


def test_only_free_symbols_make_an_identity():
    a = sympy.Symbol("a")
    (part,) = judged(Exact(computed=(a + 1) ** 2, claimed=a * (a + 2) + 1)).parts
    assert part.strength == "exact identity for all a"


def test_digits_decide_and_do_not_leak():
    almost = Numerical(computed=lambda: mpmath.exp(mpmath.pi * mpmath.sqrt(163)), claimed=640320**3 + 744)
    statement = Statement("s", "", [Part("", "", almost)])
    assert [check(statement, digits).verdict for digits in (25, 35, 25)] == ["confirmed", "refuted", "confirmed"]
    assert mpmath.mp.prec == 53


@pytest.mark.parametrize(
    ("phi", "verdict"), [("max(0, x)**3", "confirmed"), ("1 + abs(x)", "refuted"), ("tanh", "does not apply")]
)
def test_one_declaration_runs_on_a_users_activation(phi, verdict):
    evidence = Exact(cases=grid(phi=["relu", "elu"], k=[0]), computed=lambda phi, k: phi.limit(k, "+"), claimed=0)
    parts = [Part("", "φ(0) = 0", evidence), Part("other", "no activation", squares())]
    kinked = Hypothesis("φ has a kink", lambda phi: phi.kinks)
    (part,) = judge(Statement("s", "", parts, hypotheses=[kinked]), Context(settings={"phi": phi})).parts
    assert part.verdict == verdict
    assert [trial.case for trial in part.trials] == [f"phi = {phi}, k = 0"] * (verdict != "does not apply")


def test_results_are_values_and_keep_text_as_text():
    result = check(Statement("<b>", "<script>", [Part("<i>", "a < b", squares())]))
    results = Results([result])
    assert pickle.loads(pickle.dumps(results)) == results
    assert hash(results["<b>"]) == hash(results[0])
    assert json.loads(json.dumps(result.as_dict()))["parts"][0]["verdict"] == "refuted"
    for html in (result._repr_html_(), results._repr_html_()):
        assert "&lt;script&gt;" in html
        assert "<script>" not in html


@pytest.mark.parametrize(
    "declare",
    [
        lambda: judged(squares(where=[Hypothesis("odd", lambda nn: nn % 2)])),
        lambda: judged(squares(), repair=Repair("odd", assume=[Hypothesis("odd", lambda nn: nn % 2)])),
        lambda: judged(squares(computed=lambda nn: nn)),
        lambda: check(Statement("s", "", [Part("", "", squares())], hypotheses=[Hypothesis("odd", lambda nn: nn)])),
    ],
)
def test_a_mistyped_argument_is_an_error(declare):
    with pytest.raises(nk.InvalidInput, match=r"argument nn.*Did you mean n\?"):
        declare()


@pytest.mark.parametrize(
    ("kind", "verdict"),
    [
        ("error", "corrected"),
        ("edge case", "corrected"),
        ("misprint", "corrected"),
        ("error in a proof", "confirmed"),
        ("transcription", "confirmed"),
    ],
)
def test_a_fault_of_a_proof_or_of_the_transcription_leaves_the_verdict_alone(kind, verdict):
    result = judged(squares(), repair=Repair("odd", kind=kind, assume=[ODD]))
    assert (result.verdict, result.parts[0].erratum.kind) == (verdict, kind)


def test_definitions_and_conjectures_have_their_own_verdicts():
    assert judged(Definition()).verdict == "definition"
    assert [judged(squares(where=w), conjecture=True).verdict for w in ([ODD], [])] == ["supported", "refuted"]


def test_tiny_eigenvalues_are_compared_by_their_own_digits():
    def mu(activation):
        return lambda: Network(activation, sigma_b=0).eigenvalues("nngp", 1, [27])

    assert judged(Inequality(smaller=0, larger=mu("sin"), strict=True, scale=1)).verdict == "confirmed"
    assert judged(Inequality(smaller=mu(sympy.sin(1.1 * nk.x)), larger=mu("sin"), scale=1)).verdict == "refuted"
