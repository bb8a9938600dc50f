"""Finds the statements: every module-level `Statement` in a package of declarations."""

import difflib
import pkgutil
from functools import lru_cache
from importlib import import_module

import symbolic_nk as nk
from proofs_checks.statement import Statement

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


@lru_cache(maxsize=8)
def declared(package: str) -> dict[str, Statement]:
    """Return by id the statements of ``"paper"``, in its order, or of ``"extensions"`` or ``"library"``."""
    root = import_module(f"proofs_checks.{package}")
    modules = [
        import_module(found.name) for found in pkgutil.walk_packages(root.__path__, f"{root.__name__}.")
    ]
    found = {v.id: v for module in modules for v in vars(module).values() if isinstance(v, Statement)}
    return (
        dict(sorted(found.items(), key=lambda item: PAPER_ORDER.index(item[0])))
        if package == "paper"
        else found
    )


def find(id: str) -> Statement:
    """Return the statement with this id, in any case, and with a space for the hyphen if one likes."""
    known = {
        key.lower(): value for p in ("paper", "extensions", "library") for key, value in declared(p).items()
    }
    key = str(id).strip().lower().replace(" ", "-")
    if key not in known:
        nearest = [known[near].id for near in difflib.get_close_matches(key, known)]
        hint = f"Did you mean {' or '.join(nearest)}?" if nearest else "Ids look like lemma-C.7 or theorem-9."
        raise nk.InvalidInput(f"No statement has the id {id!r}. {hint}")
    return known[key]
