"""Short names for activations, kernels and laws in a table or a legend.

A network shows only the settings that set it apart.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import has_parameters
from symbolic_nk.document.blocks import Line, Math, plain, superscript
from symbolic_nk.document.characters import typed
from symbolic_nk.kernel.formula.dot_product import DotProductKernel
from symbolic_nk.kernel.kernel import Combination, Kernel, Laplacian
from symbolic_nk.network.kernels import LayeredKernel
from symbolic_nk.report.cells import name_of, one_line
from symbolic_nk.spectrum.decay import ParityDecay, written_logarithm

_ACRONYMS = "ReLU ReLU6 PReLU RReLU ABReLU ELU CELU SELU xIELU GELU SiLU RePU TeLU GoLU SmeLU LiSHT ISRU SIREN"
_SPELLINGS = {name.lower(): name for name in [*_ACRONYMS.split(), "Heaviside", "Mish", "Gaussian", "Gabor"]}
_SPELLINGS |= {"leaky_relu": "LeakyReLU", "star_relu": "StarReLU", "quick_gelu": "QuickGELU", "matern": "Matérn"}


def title(name: str) -> Line:
    """Return a name or a typed formula as a paper would print it: relu as ReLU, and x*exp(x) as mathematics."""
    if name.isidentifier() and len(name) > 1:
        return " ".join(_SPELLINGS.get(word, word) for word in ([name] if name in _SPELLINGS else name.split("_")))
    spelled = re.sub(r"\w+", lambda word: _SPELLINGS.get(word[0], word[0]), name).replace("depth=", "L=")
    return Math(name, typed(spelled))


def activation_name(phi: Activation, name: str | None = None) -> str:
    """Return what the user called an activation, or else its pieces. LaTeX that the user wrote is never passed on."""
    name = name or phi.name
    if name and (phi.name or name != str(phi)) and not {"\\", "{"} & set(name):
        return name
    return plain(one_line(phi))


def heading_name(phi: Activation) -> Line:
    """Return an activation's name, which a screen shows as it was typed and a page typesets."""
    name = name_of(phi)
    return name if name.isidentifier() else Math(name, typed(activation_name(phi)))


def law_name(part: ParityDecay) -> Math:
    """Return the factor that sets the speed of a law: its power of l, or its exponential."""
    if part.kind == "power" and part.exponent is not None:
        power, log = superscript(-part.exponent), written_logarithm(part.log_power)
        return Math(f"l^{power.text} {log.text}".strip(), f"l^{{{power.latex}}}{log.latex}")
    if part.rate is not None and not has_parameters(part.rate):
        text = f"exp(-{float(part.rate):.3g} l{'' if part.power == 1 else '^(2/3)'})"
        return Math(text, re.sub(r"e([-+]\d+)", lambda e: rf" \cdot 10^{{{int(e[1])}}}", typed(text)))
    if part.kind == "finite":
        last = part.last_degree
        return Math("0", "0") if last is None else Math(f"0 past l = {last}", rf"0 \text{{ past }} l = {last}")
    return Math(kind := part.form or part.kind, rf"\text{{{kind}}}")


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
