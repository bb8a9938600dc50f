"""Telling a framework's objects apart without importing the framework."""

import sys
from typing import Any


def is_instance(value: object, package: str, name: str) -> bool:
    """Tell whether `value` is an instance of a class of a package. Only one that is imported can have any."""
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


def unpacked(value: Any) -> Any:
    """Return PyTorch's list or dictionary of modules as a plain one. Anything else stays, a `Sequential` too."""
    if is_instance(value, "torch.nn", "ModuleDict"):
        return dict(value.items())
    return list(value) if is_instance(value, "torch.nn", "ModuleList") else value
