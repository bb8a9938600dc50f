"""The command line, and the checks of a user's activation."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from click.testing import CliRunner

import symbolic_nk as nk
from proofs_checks import Statement, Variant, check, check_all, verify
from proofs_checks.catalogue import declared
from proofs_checks.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["--jobs", "1", *arguments])


def test_an_id_shows_the_claims_and_hides_the_cases():
    brief, full = run("Appendix-g"), run("appendix-G", "--cases")
    assert brief.exit_code == 0
    for text in ("printed", "counterexample", "correction", "Misprint"):
        assert text in brief.stdout
    assert ("refuted by" in brief.stdout, "refuted by" in full.stdout) == (False, True)


def test_a_wrong_library_ends_with_status_1_and_leaves_the_paper_alone(sabotage, monkeypatch):
    right = nk.boundary_constant
    sabotage(nk, "boundary_constant", lambda k: 2 * right(k))
    constants = Statement(
        "library-boundary", "Only its part on b_k", declared("library")["library-boundary"].parts[-1:]
    )
    monkeypatch.setitem(declared("library"), constants.id, constants)
    result = run("lemma-C.7", "library-boundary", "--json")
    assert [item["verdict"] for item in json.loads(result.stdout)] == ["confirmed", "refuted"]
    assert result.exit_code == 1


def test_verify_opens_in_words():
    opening = run("--activation", "x if x > 0 else x + x**3", "--dim", "3", "library-rate").stdout.partition("\n\n")[0]
    for text in ("smoothness 3", "meets Assumption 4", "NTK's eigenvalues are Θ(l^(−8))", "agrees"):
        assert text in opening


def test_json_holds_the_items_in_the_order_asked_for():
    items = json.loads(run("theorem-F.1", "definition-E.2", "--json").stdout)
    assert [(item["id"], item["verdict"]) for item in items] == [
        ("theorem-F.1", "not checkable"),
        ("definition-E.2", "corrected"),
    ]
    others, softplus = items[1]["parts"]
    assert {"verdict", "strength", "evidence"} <= others.keys()
    assert "counterexample" not in others
    assert {"counterexample", "correction"} <= softplus.keys()
    assert softplus["erratum"]["kind"] == "misprint"


def test_the_digits_reach_the_checks():
    (item,) = json.loads(run("--activation", "relu", "library-hermite", "--json", "--digits", "40").stdout)
    assert "40 digits" in item["parts"][0]["strength"]


def test_an_activation_without_closed_forms_gets_fewer_digits():
    strengths = [verify(phi, ids="library-hermite")[0].parts[0].strength for phi in ("elu", "sin")]
    assert strengths == ["numerical, 30 digits, 1 case", "numerical, 20 digits, 1 case"]


def test_a_surviving_variant_fails_the_run(monkeypatch):
    statement = declared("paper")["definition-E.2"]
    blunt = replace(statement.parts[1], variants=[Variant("nothing changed")])
    monkeypatch.setitem(declared("paper"), statement.id, replace(statement, parts=[blunt]))
    result = run(statement.id)
    assert result.exit_code == 1
    assert "SURVIVED" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lemma-C7"], "lemma-C.7"),
        (["--digits", "3"], "digits"),
        (["--digits", "many"], "digits"),
        (["--jobs", "0"], "jobs"),
        (["--depth", "3"], "--activation"),
        (["lemma-2", "--errata"], "full run"),
        (["lemma-2", "--page", "."], "full run"),
        (["--activation", ""], "Error"),
        (["--activation", "x +"], "Error"),
        (["--activation", "0"], "zero"),
        (["--activation", "slope*x"], "slope"),
        (["--activation", "relu", "--seconds", "0"], "seconds"),
        (["--activation", "relu", "--depth", "1"], "depth"),
        (["--activation", "relu", "--dim", "0"], "d must"),
        (["--activation", "relu", "--sigma-w", "0"], "sigma_w"),
    ],
)
def test_bad_input_ends_with_status_2(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_formula_may_begin_with_a_minus_sign():
    result = run("--activation", "-max(0, x)", "library-jumps", "lemma-2", "--json")
    assert [item["verdict"] for item in json.loads(result.stdout)] == ["confirmed", "does not apply"]


def test_what_the_library_says_is_confirmed_and_the_variants_refuted():
    results = check_all("library")
    assert results.ok
    assert {result.verdict for result in results} == {"confirmed"}


def test_kinks_away_from_zero_are_verified_but_the_main_theorem_does_not_apply():
    results = verify("max(x, -1/2)", d=3, digits=15, ids=["library", "theorem-9"])
    assert [result.verdict for result in results] == ["confirmed"] * 5 + ["does not apply"]


def test_verify_notices_a_wrong_jump(sabotage):
    jump = nk.Activation.jump
    sabotage(nk.Activation, "jump", lambda phi, k, at=0: jump(phi, k, at) * (1 + (k == 2)))
    assert verify("x if x > 0 else 7*x**2", ids="library-jumps")[0].verdict == "refuted"


def test_verify_runs_in_a_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(verify, "relu", ids="library-boundary").result()[0].verdict == "confirmed"


def test_a_check_past_its_time_is_given_up_and_not_counted_against_the_library():
    result = verify("softsign", depth=200, ids="library-eigenvalues", seconds=1)[0]
    assert (result.verdict, result.ok) == ("not checkable", True)
    assert "seconds" in result.parts[0].evidence


def test_an_eigenvalue_below_the_judges_digits_refutes_nothing():
    results = verify("x + x**3 / 10**20", sigma_b=0, normalize=True, ids="library-rate")
    assert results[0].parts[0].verdict == "confirmed"


def test_a_kernel_too_steep_for_the_judge_refutes_nothing():
    assert verify("sign", depth=30, sigma_b=0, ids="library-eigenvalues")[0].verdict == "not checkable"


def test_check_takes_one_statement():
    with pytest.raises(nk.InvalidInput, match="check_all"):
        check("lemma-C.*")
