"""The kernels that a plot is given, and their labels."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.kernels import LayeredKernel
from symbolic_nk.report.cells import name_of
from symbolic_nk.report.names import differing_settings, kernel_name

_LONGEST_LABEL, _LONGEST_KERNEL_LABEL = 44, 56
_SETTINGS = {"depth": "$L$", "variance": "$q$", **{f"sigma_{c}": rf"$\sigma_{c}$" for c in "wbi"}}


def literal(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Return a label of bounded length that matplotlib does not typeset."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return text.replace("$", r"\$")


def checked_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, str | Activation | sympy.Expr) or (callable(kernel) and not isinstance(kernel, Kernel)):
        phi = repr(kernel) if isinstance(kernel, str) and len(kernel) <= _LONGEST_LABEL else "phi"
        raise InvalidInput(
            f"This plots a kernel, and an activation has several. Pass NTK({phi}) or NNGP({phi}), with depth= for a "
            "deeper network, or DotProductKernel(formula) for a formula in t. plot_activation draws the activation."
        )
    if not isinstance(kernel, Kernel):
        raise InvalidInput(f"This plots a kernel, such as NTK('relu'), not a {type(kernel).__name__}.")
    return kernel


def labelled(kernels: Any) -> list[tuple[str, Kernel]]:
    """Return one kernel, several, or a mapping from labels to them, as pairs of a label and a kernel."""
    if isinstance(kernels, Mapping):
        pairs = [(str(label), checked_kernel(kernel)) for label, kernel in kernels.items()]
    else:
        several = isinstance(kernels, Iterable) and not isinstance(kernels, str)
        listed = list(map(checked_kernel, kernels if several else [kernels]))
        pairs = [(_label(kernel, listed), kernel) for kernel in listed]
    if not pairs:
        raise InvalidInput("There is nothing to plot; give at least one kernel.")
    return [(" " * label.startswith("_") + label, kernel) for label, kernel in pairs]  # A legend hides "_label".


def _label(kernel: Kernel, among: list[Kernel]) -> str:
    """Name the activation and the kind of kernel, and the settings in which it differs from the others."""
    if not isinstance(kernel, LayeredKernel):
        return literal(kernel_name(kernel, among), _LONGEST_KERNEL_LABEL)
    activations, own = kernel._settings()[0], differing_settings(kernel, among)
    differences = [f"{_SETTINGS.get(name, name)} = {literal(str(value))}" for name, value in own.items()]
    name, settings = (
        f"{type(kernel).__name__} of {literal(', '.join(map(name_of, activations)))}",
        ", ".join(differences),
    )
    is_long = len(name) + len(str(own)) > _LONGEST_KERNEL_LABEL  # A wider legend would squeeze the axes.
    return name + (",\n" if is_long else ", ") * bool(own) + settings
