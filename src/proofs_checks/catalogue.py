"""Finds the statements: every module-level `Statement` or `Item` in a package of declarations."""

import difflib
import pkgutil
import reprlib
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib import import_module

from proofs_checks.item import Item
from proofs_checks.statement import Statement
from symbolic_nk.errors import InvalidInput

PAPER_ORDER = """
    definition-1 lemma-2 definition-3 assumption-4 proposition-5 definition-6 example-7 remark-8 table-1
    theorem-9 figure-1 remark-10 figure-2 example-11 remark-12 theorem-13 theorem-14 example-15 example-16
    remark-17 definition-A.1 definition-A.2 theorem-A.3 definition-A.4 lemma-A.5 definition-A.6 remark-A.7
    theorem-A.8 lemma-B.1 table-B.1 proposition-B.2 definition-C.1 lemma-C.2 lemma-C.3 definition-C.4
    proposition-C.5 lemma-C.6 lemma-C.7 lemma-C.8 lemma-C.9 definition-C.10 lemma-C.11 proposition-C.12
    lemma-C.13 lemma-C.14 lemma-C.15 definition-D.1 lemma-D.2 lemma-D.3 proposition-D.4 theorem-D.5
    lemma-D.6 notation-7 lemma-D.8 lemma-D.9 theorem-D.10 definition-D.11 lemma-D.12 lemma-D.13
    definition-E.1 definition-E.2 lemma-E.3 theorem-F.1 appendix-G
""".split()  # noqa: SIM905

GROUPS = {"paper": "The paper", "extensions": "Extensions", "library": "What the library says"}


@lru_cache(maxsize=len(GROUPS))
def declared(group: str) -> dict[str, Statement]:
    """Return a group's statements by id; the paper's come in its order."""
    root = import_module(f"proofs_checks.{group}")
    modules = [import_module(m.name) for m in pkgutil.walk_packages(root.__path__, f"{root.__name__}.")]
    values = {v.id: v for module in modules for v in vars(module).values() if isinstance(v, Statement | Item)}
    found = {id: value.statement() if isinstance(value, Item) else value for id, value in values.items()}
    if group != "paper":
        return found
    slips = import_module("proofs_checks.paper.proof_slips").SLIPS
    ordered = (found[id] for id in sorted(found, key=PAPER_ORDER.index))
    return {item.id: replace(item, parts=[*item.parts, *slips.get(item.id, ())]) for item in ordered}


def group_of(id: str) -> str | None:
    """Return the group that declares an id."""
    return next((group for group in GROUPS if id in declared(group)), None)


def select(names: Iterable[str]) -> list[Statement]:
    """Return the statements named by ids, patterns such as ``lemma-C.*``, or groups. Case does not matter."""
    chosen: dict[str, Statement] = {}
    for name in names:
        key = str(name).strip().lower().replace(" ", "-")
        # The paper's items are checked without loading the library.
        groups = [key] if key in GROUPS else ["paper"] if key in map(str.lower, PAPER_ORDER) else GROUPS
        known = {id: statement for group in groups for id, statement in declared(group).items()}
        ids = [id for id in known if key in GROUPS or fnmatchcase(id.lower(), key)]
        if not ids:
            nearest = difflib.get_close_matches(str(name), known)
            hint = f"Did you mean {' or '.join(nearest)}?" if nearest else "Ids look like lemma-C.7."
            raise InvalidInput(f"No statement has the id {reprlib.repr(name)}. {hint}")
        chosen |= {id: known[id] for id in ids}
    return list(chosen.values())
