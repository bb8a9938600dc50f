import os
import shutil
import subprocess

import pytest

# On a CI server a missing pdflatex must fail these tests, or nothing would show that they never run.
needs_pdflatex = pytest.mark.skipif(not (shutil.which("pdflatex") or os.environ.get("CI")), reason="needs pdflatex")


def assert_compiles(document, folder):
    """Return what pdflatex prints."""
    (folder / "a.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    return run.stdout
