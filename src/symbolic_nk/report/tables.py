"""The tables of the commands `list` and `spectrum`: the catalogue, and a kernel's eigenvalues."""

from collections.abc import Iterator
from typing import Any

import sympy

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.activation.catalogue import CATALOGUE
from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Table, separated
from symbolic_nk.document.document import Document
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.report import cells
from symbolic_nk.report.cells import by_part, record
from symbolic_nk.report.findings import regularities
from symbolic_nk.report.names import heading_name

_POLYNOMIAL, _ZERO = Math("P_m", r"\mathcal{P}_m"), Math("P_-∞", r"\mathcal{P}_{-\infty}")
KEY: Line = [_POLYNOMIAL, " is a polynomial of degree m, and ", _ZERO, " is zero. "]


class Catalogue(Document):
    """The named activations, each with its smoothness at the default parameters."""

    def as_dict(self) -> dict[str, Any]:
        rows = []
        for name, aliases, _, defaults in CATALOGUE:
            phi = Activation(name)
            facts = {"aliases": aliases, "parameters": dict(defaults), "regularity": by_part(regularities(phi))}
            rows.append(record(phi) | record(facts))
        return {"activations": rows}

    def _blocks(self) -> Iterator[Block]:
        rows = []
        for name, aliases, formula, defaults in CATALOGUE:
            text = ",  ".join([formula, *map("=".join, defaults)])
            rows.append([", ".join((name, *aliases)), text, *map(cells.regularity, regularities(Activation(name)))])
        yield Table("wwlll", ["Name", "Formula, and its parameters' defaults", *cells.PARTS], rows)
        usage = 'Set a parameter by its name, as in "elu(alpha=1/2)".'
        yield Paragraph(["The last columns give the smoothness at the defaults; ", KEY, usage], "aside")


class SpectrumTable(Document):
    """The first `count` eigenvalues of a network's kernel on S^d."""

    def __init__(self, kernel: NetworkKernel, d: int, count: int, digits: int, measure: str) -> None:
        self.kernel, self.d, self.measure = kernel, sympy.S(d), measure
        degrees = range(whole_number(count, "count", 1, limits.DEGREE_COUNT))
        self.digits = whole_number(digits, "digits", 1, limits.DIGITS)
        # One digit more is computed than shown, to leave room for the rounding.
        self.values = kernel.eigenvalues(d, degrees, digits=min(self.digits + 1, limits.DIGITS), measure=measure)

    def as_dict(self) -> dict[str, Any]:
        settings = record({"d": self.d, **self.kernel.architecture.settings()})
        return {
            "kernel": type(self.kernel).__name__.lower(),
            "activations": record(self.kernel.architecture.activations),
            "settings": {**settings, "measure": self.measure, "digits": self.digits},
            "eigenvalues": [cells.json_number(value, self.digits) for value in self.values],
        }

    def csv(self) -> str:
        """Return a header and a line for each degree. It holds numbers only, so nothing needs quoting."""
        lines = (f"{l},{cells.scientific(value, self.digits)}" for l, value in enumerate(self.values))
        return "\n".join(["degree,eigenvalue", *lines])

    def _blocks(self) -> Iterator[Block]:
        architecture = self.kernel.architecture
        names = map(heading_name, self.kernel._settings()[0])
        yield Paragraph([f"{type(self.kernel).__name__} of ", separated(names, ", then ")], "heading")
        for phi in dict.fromkeys(architecture.activations):
            yield cells.definition(phi)
        yield Paragraph([cells.settings(architecture, self.d), f", {self.measure} measure"])
        rows = [(str(l), cells.number(value, self.digits, fixed=False)) for l, value in enumerate(self.values)]
        yield Table("rw", [cells.DEGREE, cells.EIGENVALUE], rows)
