"""Short names for kernels in a table or a legend. A network shows only the settings that set it apart."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from symbolic_nk.kernel.formula.dot_product import DotProductKernel
from symbolic_nk.kernel.kernel import Combination, Kernel, Laplacian
from symbolic_nk.network.kernels import LayeredKernel
from symbolic_nk.report.cells import name_of


def kernel_name(kernel: Kernel, among: Sequence[Kernel]) -> str:
    """Return a name that tells a kernel from the others."""
    return str(kernel.expr) if isinstance(kernel, DotProductKernel) else _name(kernel, among)


def differing_settings(kernel: LayeredKernel, among: Sequence[Kernel]) -> dict[str, Any]:
    """Return the settings in which a network differs from another that is among these kernels, or inside one."""
    settings = kernel._settings()[1]
    others = [own for other in _networks(among) if (own := other._settings()[1]).keys() & settings.keys()]
    return {name: value for name, value in settings.items() if any(other.get(name) != value for other in others)}


def _name(kernel: Kernel, among: Sequence[Kernel]) -> str:
    if isinstance(kernel, Combination | Laplacian):
        return kernel.written(partial(_name, among=among))
    if isinstance(kernel, DotProductKernel):
        return str(kernel.expr) if kernel.expr.is_Function or kernel.expr.is_Symbol else f"({kernel.expr})"
    if not isinstance(kernel, LayeredKernel):
        return repr(kernel).removeprefix("DotProductKernel.").replace("'", "")
    settings = (f"{name}={value}" for name, value in differing_settings(kernel, among).items())
    return f"{type(kernel).__name__}({', '.join([*map(name_of, kernel._settings()[0]), *settings])})"


def _networks(kernels: Iterable[Any]) -> Iterator[LayeredKernel]:
    for kernel in kernels:
        if isinstance(kernel, LayeredKernel):
            yield kernel
        elif isinstance(kernel, Combination | Laplacian):
            yield from _networks(kernel.parts if isinstance(kernel, Combination) else [kernel.kernel])
