"""The shape of the source tree: no circle of imports, and no folder too large to take in at a glance."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
MOST_FILES = 16


def imported_names(path):
    """Yield what a file imports anywhere, in functions and under TYPE_CHECKING too."""
    package = path.relative_to(SOURCE).parent.parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join(filter(None, [*base, node.module]))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_no_files_import_one_another_in_a_circle():
    files = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}
    imports = {name: files.keys() & imported_names(path) for name, path in files.items()}
    assert "symbolic_nk.report.plots.figures" in imports["symbolic_nk.report.analysis"]  # This one is in a function.
    TopologicalSorter(imports).prepare()  # It raises CycleError with the files of a circle.


def test_no_folder_has_too_many_files():
    sizes = {
        str(folder): sum(path.suffix in (".py", ".pyi") for path in folder.iterdir())
        for folder in {path.parent for path in SOURCE.rglob("*.py")}
    }
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}
