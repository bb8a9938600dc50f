import json
import runpy
from pathlib import Path

import pytest
from mpmath import mp, mpf

DATA = Path(__file__).parents[1] / "data"
SCRIPT = runpy.run_path(str(DATA / "add_row.py"))


@pytest.mark.parametrize("table", ["hermite", "dual", "kernel", "eigenvalues"])
def test_the_script_gives_a_stored_row_again(table, tmp_path):
    rows = map(json.loads, (DATA / f"{table}.jsonl").read_text().splitlines())
    stored = next(r for r in rows if r["activation"] == "Max(0, x)" and r["digits"] and r.get("depth", "2") == "2")
    settings = [f"{name}={stored[name]}" for name in SCRIPT["COLUMNS"][table]]
    SCRIPT["add_row"](table, stored["activation"], *settings, folder=tmp_path)
    added = json.loads((tmp_path / f"{table}.jsonl").read_text())
    with mp.workdps(40):
        assert abs(mpf(added.pop("value")) / mpf(stored.pop("value")) - 1) < 1e-30
    assert added == stored


def test_the_script_does_not_take_rounding_for_a_value(tmp_path):
    with pytest.raises(SystemExit, match="is 0 or too small"):
        SCRIPT["add_row"]("hermite", "Max(0, x)", "n=3", folder=tmp_path)
    assert not list(tmp_path.iterdir())
