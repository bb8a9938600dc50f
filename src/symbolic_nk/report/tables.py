"""The tables: the paper's Table 1 for any activations and for the catalogue, and a kernel's eigenvalues."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.activation.catalogue import CATALOGUE
from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Table, separated
from symbolic_nk.document.document import Document
from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.architecture import Architecture, left_open, read_architecture
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.reading.objects.kinds import unpacked
from symbolic_nk.report import cells
from symbolic_nk.report.cells import by_part, record
from symbolic_nk.report.findings import Missing, Regularity, attempt, kernels_of, regularities, split
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS

_POLYNOMIAL, _ZERO = Math("P_m", r"\mathcal{P}_m"), Math("P_-∞", r"\mathcal{P}_{-\infty}")
_KEY: Line = [_POLYNOMIAL, " is a polynomial of degree m, and ", _ZERO, " is zero. "]
_RANK = "Rank 1 has the NNGP whose eigenvalues fall most slowly, so no RKHS is larger than one above it. "


class Row(NamedTuple):
    """One activation under one condition: the regularity of φ and of its two parts, and both kernels' RKHSs."""

    name: str
    condition: Boolean
    phi: Activation
    regularity: tuple[Regularity | Missing, ...]
    nngp: RKHS | Missing
    ntk: RKHS | Missing
    sigma_w: Any = None  # only where it is "critical", and so differs between the rows


@dataclass(frozen=True, repr=False)
class Comparison(Document):
    """What `compare` found. It prints, typesets and exports as a `Report` does.

    `rows` has a `Row` for each activation and each case of its parameters: `name`, `condition`, `phi`,
    the `regularity` of φ and of its even and odd parts, and the RKHSs `nngp` and `ntk`.
    With ``sigma_w="critical"`` it also has its own `sigma_w`.

    >>> [part.smoothness for part in compare(["elu"]).rows[0].regularity]
    [2, 3, 2]
    """

    architecture: Architecture
    d: sympy.Expr
    rows: tuple[Row, ...]

    @property
    def ranks(self) -> tuple[int | None, ...]:
        """For each row, 1 more than the number of rows whose NNGP's eigenvalues are shown to fall more slowly.

        So a larger RKHS comes first. The rank is None where the RKHS is missing, or no law of it is derived.

        >>> compare(["gelu", "relu", "tanh", "abs"]).ranks
        (4, 1, 3, 1)
        """
        spaces = [row.nngp if row.nngp and row.nngp.is_known else None for row in self.rows]
        return tuple(1 + sum(own.decays_faster(s) for s in spaces if s) if own else None for own in spaces)

    @shielded
    def as_dict(self) -> dict[str, Any]:
        rows = [
            {**record(phi), "name": name, "condition": case, "regularity": by_part(parts), "nngp": nngp, "ntk": ntk}
            | {"rank": rank, **({} if scale is None else {"sigma_w": scale})}
            for (name, case, phi, parts, nngp, ntk, scale), rank in zip(self.rows, self.ranks, strict=True)
        ]
        return record({"settings": {"d": self.d, **self.architecture.settings()}, "rows": rows})

    def _blocks(self) -> Iterator[Block]:
        first, second, ranks = [], list[list[Any]](), self.ranks
        reasons: dict[str, list[str]] = {}
        for row, rank in zip(self.rows, ranks, strict=True):
            name = [row.name, *([] if row.condition is S.true else [" where ", cells.shown(row.condition)])]
            first.append([list(name), separated(cells.pieces(row.phi), "; "), *map(cells.regularity, row.regularity)])
            spaces = row.nngp, row.ntk
            own = sorted({space.basis for space in spaces if isinstance(space, RKHS)})
            written = (space.status if isinstance(space, Missing) else cells.shown(space) for space in spaces)
            name += [] if row.sigma_w is None else [", ", cells.equation(cells.SIGMAS[0], cells.scales(row.sigma_w))]
            second.append([str(rank or ""), name, *written, ", ".join(own)])
            for reason in dict.fromkeys(space.reason for space in spaces if isinstance(space, Missing)):
                reasons.setdefault(reason, []).append(row.name)
        yield Paragraph("Smoothness", "heading")
        yield Table("wwlll", ["Activation", "Formula", *cells.PARTS], first)
        yield Paragraph("RKHS", "heading")
        yield Paragraph(cells.settings(self.architecture, self.d))
        second.sort(key=lambda line: int(line[0] or len(ranks) + 1))
        yield Table("rwwwd", ["Rank", "Activation", "NNGP", "NTK", "rests on"], second)
        bases: set[str] = {space.basis for row in self.rows for space in (row.nngp, row.ntk) if space}
        yield Paragraph([_KEY, _RANK, cells.legend(bases)], "aside")
        for reason, names in reasons.items():
            yield Paragraph(f"For {' and '.join(dict.fromkeys(names))}: {reason}", "aside")

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(map(repr, dict.fromkeys(row.name for row in self.rows)))}>"


@shielded
def compare(
    activations: Iterable[Any] | Mapping[str, Any],
    d: Any = 2,
    depth: int | None = None,
    sigma_w: Any = 1,
    sigma_b: Any = 1,
    sigma_i: Any = 1,
    skip: Any = 0,
    normalize: bool = False,
    trainable: Any = True,
) -> Comparison:
    """Return the paper's Table 1 for any activations, and the RKHSs that each gives one network on S^d.

    `activations` is an iterable, or a mapping from names to activations. One with free parameters gets a row
    for each case. The other arguments are those of `analyze`. The `rows` keep the order given, and the printed
    table of RKHSs runs from the largest space to the smallest.

    >>> [row.ntk for row in compare(["relu", "elu", "x^2"]).rows]
    [H^(3/2)(S^2), H^(5/2)(S^2), P_2]
    """
    activations = unpacked(activations)
    # A Sequential can be iterated over, and yet is one activation.
    if isinstance(activations, str) or callable(activations) or not isinstance(activations, Iterable):
        raise InvalidInput("compare takes a list of activations, such as ['relu', 'elu']. For one, use analyze.")
    if isinstance(activations, Mapping):
        named = [(str(name), Activation(phi)) for name, phi in activations.items()]
    else:
        named = [(cells.name_of(phi), phi) for phi in map(Activation, activations)]
    if not named:
        raise InvalidInput("The list of activations is empty; give at least one.")
    d, rows = dimension(d), []
    for done, (name, phi) in enumerate(named):
        advance("activations", done, len(named))
        architecture = read_architecture(phi, depth, left_open(sigma_w), sigma_b, sigma_i, skip, normalize, trainable)
        for condition, layers in split(architecture.activations):
            network, scale = architecture._replace(activations=layers), None
            if architecture.is_left_open:  # An activation without an edge of chaos gets a row that says so.
                network = attempt("NNGP(phi)", read_architecture, layers, None, sigma_w, *architecture[2:])
                scale = network.sigma_w if network else None
            kernels = kernels_of(network) if network else [network, network]
            nngp, ntk = (k if isinstance(k, Missing) else attempt("kernel.rkhs(d)", k.rkhs, d) for k in kernels)
            rows.append(Row(name, condition, layers[0], regularities(layers[0]), nngp, ntk, scale))
    return Comparison(architecture, d, tuple(rows))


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
        yield Paragraph(["The last columns give the smoothness at the defaults; ", _KEY, usage], "aside")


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
        names = map(cells.name_of, self.kernel._settings()[0])
        yield Paragraph(f"{type(self.kernel).__name__} of {', then '.join(names)}", "heading")
        for phi in dict.fromkeys(architecture.activations):
            yield Paragraph([Math("φ(x) =", r"\varphi(x) ="), " ", separated(cells.pieces(phi), "; ")])
        yield Paragraph([cells.settings(architecture, self.d), f", {self.measure} measure"])
        rows = [(str(l), cells.number(value, self.digits, fixed=False)) for l, value in enumerate(self.values)]
        yield Table("rw", [Math("l", "l"), Math("μ_l", r"\mu_l")], rows)
