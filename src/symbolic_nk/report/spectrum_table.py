"""The table of eigenvalues that the command ``spectrum`` prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import mpmath
import sympy

from symbolic_nk import limits
from symbolic_nk.document.blocks import Block, Heading, Math, Note, Table, separated
from symbolic_nk.document.document import Document
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.numerics.arguments import checked_digits, whole_number
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.report import cells, records

_DEFAULT_DIGITS = 13


@dataclass(frozen=True)
class SpectrumTable(Document):
    """The eigenvalues of the degrees 0, 1, … of a network's kernel on S^d."""

    kernel: NetworkKernel
    d: int
    measure: str
    digits: int
    values: tuple[mpmath.mpf, ...]

    @shielded
    def as_dict(self) -> dict[str, Any]:
        """Return the content as plain dictionaries, lists, strings and numbers."""
        architecture = self.kernel.architecture
        settings = cells.settings_dict(architecture, sympy.S(self.d))
        return {
            "kernel": type(self.kernel).__name__.lower(),
            "activations": [records.formula_record(phi) for phi in architecture.activations],
            "settings": {**settings, "measure": self.measure, "digits": self.digits},
            "eigenvalues": [cells.json_number(value, self.digits) for value in self.values],
        }

    def csv(self) -> str:
        """Return a header and a line for each degree. It holds numbers only, so nothing needs quoting."""
        lines = (f"{l},{cells.scientific(value, self.digits)}" for l, value in enumerate(self.values))
        return "\n".join(["degree,eigenvalue", *lines])

    def _blocks(self) -> Iterator[Block]:
        architecture = self.kernel.architecture
        names = map(cells.name_of, self.kernel._settings()[0])
        yield Heading(f"{type(self.kernel).__name__} of {', then '.join(names)}")
        for phi in dict.fromkeys(architecture.activations):
            yield Note([Math("φ(x) =", r"\varphi(x) ="), " ", separated(cells.pieces(phi), "; ")])
        yield Note([cells.settings(architecture, sympy.S(self.d)), f", {self.measure} measure"])
        rows = [(str(l), cells.number(value, self.digits, fixed=False)) for l, value in enumerate(self.values)]
        yield Table("rw", [Math("l", "l"), Math("μ_l", r"\mu_l")], rows)


def spectrum(kernel: NetworkKernel, d: int, count: int, digits: int | None, measure: str) -> SpectrumTable:
    """Return the first `count` eigenvalues."""
    count, digits = whole_number(count, "count", 1, limits.DEGREE_COUNT), checked_digits(digits) or _DEFAULT_DIGITS
    # One digit more is computed than shown, to leave room for the rounding.
    values = kernel.eigenvalues(d, range(count), digits=min(digits + 1, limits.DIGITS), measure=measure)
    return SpectrumTable(kernel, d, measure, digits, tuple(values))
