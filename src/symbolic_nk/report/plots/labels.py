"""The kernels and activations that a plot is given, and their typeset labels."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from symbolic_nk.activation.activation import Activation
from symbolic_nk.document.blocks import Line, Math, plain, spans
from symbolic_nk.errors import InvalidInput, UndefinedKernel
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.kernels import NNGP, NTK, LayeredKernel
from symbolic_nk.reading.objects.kinds import unpacked
from symbolic_nk.report.cells import scales
from symbolic_nk.report.names import activation_name, differing_settings, kernel_name, title

_LONGEST_NAME = 56  # characters. A wider legend would squeeze the axes.
_SETTINGS = {"depth": "$L$", "variance": "$q$", **{f"sigma_{c}": rf"$\sigma_{c}$" for c in "wbi"}}


def as_label(line: Line) -> str:
    """Return a line for matplotlib, which then typesets its formulas and nothing else. Long parts are cut."""
    line = [_cut(span) for span in spans(line)]
    label = "".join(f"${span.latex}$" if isinstance(span, Math) else span.replace("$", r"\$") for span in spans(line))
    return _for_legend(label, plain(line))


def _cut(span: str | Math) -> Line:
    text = plain(span)
    if len(text) <= _LONGEST_NAME:
        return span
    short = text[: _LONGEST_NAME - 1] + "…"
    return title(short) if isinstance(span, Math) else short


def _for_legend(label: str, otherwise: str) -> str:
    """Return a label, or plain text in its place if matplotlib cannot typeset it."""
    try:
        MathTextParser("path").parse(label.replace("\n", " "), 72, FontProperties()) if "$" in label else None
    except ValueError:
        label = otherwise.replace("$", r"\$")
    return " " * label.startswith("_") + label  # A legend hides "_label".


def typeset(name: str) -> str:
    """Return the label of a name or a typed formula."""
    return as_label(title(name))


def entries(given: Any) -> list[tuple[str | None, Any]]:
    """Return one thing, several, or a mapping from labels to them, as pairs of a label, or None, and a thing."""
    if isinstance(given := unpacked(given), Mapping):
        pairs: list[Any] = [(_for_legend(str(label), str(label)), value) for label, value in given.items()]
    else:  # A Sequential can be iterated over, and yet is one activation.
        is_several = isinstance(given, Iterable) and not isinstance(given, str) and not callable(given)
        pairs = [(None, value) for value in (given if is_several else [given])]
    if not pairs:
        raise InvalidInput("There is nothing to plot; give at least one activation or kernel.")
    return pairs


def as_kernel(value: Any, kind: Callable[[Any], Kernel] = NTK) -> Kernel:
    """Return a kernel as it is. An activation stands for that `kind` of kernel, or for its NNGP if it has no NTK."""
    if isinstance(value, Kernel):
        return value
    try:
        return kind(phi := Activation(value))
    except UndefinedKernel:
        return NNGP(phi)


def activations_in(value: Any) -> list[Activation]:
    """Return an activation, or the distinct ones of a network's kernel."""
    if isinstance(value, LayeredKernel):
        return list(dict.fromkeys(value._settings()[0]))
    if isinstance(value, Kernel):
        raise InvalidInput(
            "This plots an activation, and only a network's kernel has one. Use plot_kernel or plot_spectrum, "
            "or activation_for to design an activation for this kernel."
        )
    return [Activation(value)]


def labelled(kernels: Any) -> list[tuple[str, Kernel]]:
    """Return kernels or activations, given as for `entries`, as pairs of a label and a kernel."""
    pairs = [(label, as_kernel(value)) for label, value in entries(kernels)]
    among = [kernel for _, kernel in pairs]
    return [(_label(kernel, among) if label is None else label, kernel) for label, kernel in pairs]


def _label(kernel: Kernel, among: list[Kernel]) -> str:
    """Name the activation and the kind of kernel, and the settings in which it differs from the others."""
    if not isinstance(kernel, LayeredKernel):
        return typeset(kernel_name(kernel, among))
    names, own = ", ".join(map(activation_name, kernel._settings()[0])), differing_settings(kernel, among)
    settings = ", ".join(f"{_SETTINGS.get(name, name)} = {_setting(value)}" for name, value in own.items())
    is_long = len(names) + len(str(own)) > _LONGEST_NAME
    return f"{type(kernel).__name__} of {typeset(names)}" + (",\n" if is_long else ", ") * bool(own) + settings


def _setting(value: Any) -> str:
    if isinstance(value, int) or (isinstance(value, list) and isinstance(value[0], bool)):
        return str(value)
    return typeset(scales(tuple(value) if isinstance(value, list) else value).text)
