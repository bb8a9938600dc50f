"""Machine checks of the paper, of a user's activation and of a user's own claims."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `--help` does not wait for sympy.
_NAMES_BY_MODULE = {
    "cases": ["Hypothesis", "grid"],
    "classes": ["P", "Q", "R"],
    "hypotheses": ["ASSUMPTION_4", "FINITE_SMOOTHNESS"],
    "kinds.asymptotic": ["Growth", "Limit"],
    "kinds.base": ["Evidence", "Outcome"],
    "kinds.exact": ["Exact", "Holds", "Membership"],
    "kinds.numerical": ["Inequality", "Numerical"],
    "kinds.statistical": ["Statistical"],
    "results": ["PartResult", "Result", "Results", "Verdict"],
    "runner": ["check", "check_all", "verify"],
    "statement": ["ERROR", "MISPRINT", "NotCheckable", "Part", "Repair", "Statement", "Variant"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
