"""Each notebook runs from top to bottom, and is stored with the outputs of such a run."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


def outputs(notebook):
    """Return the kinds of output of each cell. The last digits of a float, and pixels, differ between machines."""
    return [
        [output.get("name") or sorted(output.data) for output in cell.get("outputs", [])] for cell in notebook.cells
    ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_has_its_outputs(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    stored = outputs(notebook)
    NotebookClient(notebook, coalesce_streams=True, resources={"metadata": {"path": tmp_path}}).execute()
    assert outputs(notebook) == stored
    assert not any("stderr" in cell for cell in stored)
