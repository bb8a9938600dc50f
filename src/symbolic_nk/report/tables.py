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
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.architecture import Architecture, left_open, read_architecture
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.reading.objects.kinds import unpacked
from symbolic_nk.report import cells
from symbolic_nk.report.cells import by_part, record
from symbolic_nk.report.findings import Missing, Regularity, attempt, kernels_of, regularities, split
from symbolic_nk.report.names import kernel_name
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS

_POLYNOMIAL, _ZERO = Math("P_m", r"\mathcal{P}_m"), Math("P_-∞", r"\mathcal{P}_{-\infty}")
_KEY: Line = [_POLYNOMIAL, " is a polynomial of degree m, and ", _ZERO, " is zero. "]
_RANK = "Rank 1 has the NNGP whose eigenvalues fall most slowly, so no RKHS is larger than one above it. "
_RANK_OF_KERNELS = "The kernels are ranked together with those NNGPs. "
_KERNEL_RANK = "Rank 1 has the kernel whose eigenvalues fall most slowly, so no RKHS is larger than one above it. "


class Row(NamedTuple):
    """One activation under one condition: the regularity of φ and of its two parts, and both kernels' RKHSs."""

    name: str
    condition: Boolean
    phi: Activation
    regularity: tuple[Regularity | Missing, ...]
    nngp: RKHS | Missing
    ntk: RKHS | Missing
    sigma_w: Any = None  # only where it is "critical", and so differs between the rows


class KernelRow(NamedTuple):
    """A kernel that was given as such, and its RKHS."""

    name: str
    kernel: Kernel
    rkhs: RKHS | Missing


@dataclass(frozen=True, repr=False)
class Comparison(Document):
    """What `compare` found. It prints, typesets and exports as a `Report` does.

    `rows` has a `Row` for each activation and each case of its parameters: `name`, `condition`, `phi`,
    the `regularity` of φ and of its even and odd parts, and the RKHSs `nngp` and `ntk`.
    With ``sigma_w="critical"`` it also has its own `sigma_w`.
    A kernel has a `KernelRow`: `name`, `kernel` and `rkhs`.

    >>> [part.smoothness for part in compare(["elu"]).rows[0].regularity]
    [2, 3, 2]
    """

    architecture: Architecture | None  # that of the activations' network, if there are any
    d: sympy.Expr
    rows: tuple[Row | KernelRow, ...]

    @property
    def ranks(self) -> tuple[int | None, ...]:
        """For each row, 1 more than the number of rows whose eigenvalues are shown to fall more slowly.

        An activation counts by its NNGP. So a larger RKHS comes first. The rank is None where the RKHS is missing,
        or no law of it is derived.

        >>> compare(["gelu", "relu", "tanh", "abs"]).ranks
        (4, 1, 3, 1)
        """
        found = (row.nngp if isinstance(row, Row) else row.rkhs for row in self.rows)
        spaces = [space if space and space.is_known else None for space in found]
        return tuple(1 + sum(own.decays_faster(s) for s in spaces if s) if own else None for own in spaces)

    @shielded
    def as_dict(self) -> dict[str, Any]:
        rows = [_fields(row) | {"rank": rank} for row, rank in zip(self.rows, self.ranks, strict=True)]
        settings = self.architecture.settings() if self.architecture else {}
        return record({"settings": {"d": self.d, **settings}, "rows": rows})

    def _blocks(self) -> Iterator[Block]:
        regularity, of_activations, of_kernels = [], list[list[Any]](), list[list[Any]]()
        reasons: dict[str, list[str]] = {}
        bases: set[str] = set()
        for row, rank in zip(self.rows, self.ranks, strict=True):
            name: list[Line] = [row.name]
            if isinstance(row, Row):
                name += [] if row.condition is S.true else [" where ", cells.shown(row.condition)]
                formula = separated(cells.pieces(row.phi), "; ")
                regularity.append([list(name), formula, *map(cells.regularity, row.regularity)])
                if row.sigma_w is not None:
                    name += [", ", cells.equation(cells.SIGMAS[0], cells.scales(row.sigma_w))]
            spaces, lines = ([row.nngp, row.ntk], of_activations) if isinstance(row, Row) else ([row.rkhs], of_kernels)
            own = sorted({space.basis for space in spaces if isinstance(space, RKHS)})
            written = (space.status if isinstance(space, Missing) else cells.shown(space) for space in spaces)
            lines.append([str(rank or ""), name, *written, ", ".join(own)])
            bases.update(own)
            for reason in dict.fromkeys(space.reason for space in spaces if isinstance(space, Missing)):
                reasons.setdefault(reason, []).append(row.name)
        for lines in (of_activations, of_kernels):
            lines.sort(key=lambda line: int(line[0] or len(self.rows) + 1))
        if self.architecture:
            yield Paragraph("Smoothness", "heading")
            yield Table("wwlll", ["Activation", "Formula", *cells.PARTS], regularity)
            yield Paragraph("RKHS", "heading")
            yield Paragraph(cells.settings(self.architecture, self.d))
            yield Table("rwwwd", ["Rank", "Activation", "NNGP", "NTK", "rests on"], of_activations)
        if of_kernels:
            yield Paragraph("Kernels", "heading")
            yield Table("rwwd", ["Rank", "Kernel", "RKHS", "rests on"], of_kernels)
        key = [_KEY, _RANK, _RANK_OF_KERNELS * bool(of_kernels)] if self.architecture else [_KERNEL_RANK]
        yield Paragraph([*key, cells.legend(bases)], "aside")
        for reason, names in reasons.items():
            yield Paragraph(f"For {' and '.join(dict.fromkeys(names))}: {reason}", "aside")

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(map(repr, dict.fromkeys(row.name for row in self.rows)))}>"


def _fields(row: Row | KernelRow) -> dict[str, Any]:
    if isinstance(row, KernelRow):
        return {"name": row.name, "kernel": repr(row.kernel), "rkhs": row.rkhs}
    name, case, phi, parts, nngp, ntk, scale = row
    fields = {**record(phi), "name": name, "condition": case, "regularity": by_part(parts), "nngp": nngp, "ntk": ntk}
    return fields if scale is None else fields | {"sigma_w": scale}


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

    An entry may also be a kernel, which keeps its own settings and is ranked among the others.

    >>> [row.ntk for row in compare(["relu", "elu", "x^2"]).rows]
    [H^(3/2)(S^2), H^(5/2)(S^2), P_2]
    """
    activations = unpacked(activations)
    # A Sequential can be iterated over, and yet is one activation.
    if isinstance(activations, str) or callable(activations) or not isinstance(activations, Iterable):
        raise InvalidInput(
            "compare takes a list of activations or kernels, such as ['relu', 'elu']. For one, use analyze."
        )
    if isinstance(activations, Mapping):
        named = [(str(name), _entry(value)) for name, value in activations.items()]
    else:
        entries = list(map(_entry, activations))
        kernels = [entry for entry in entries if isinstance(entry, Kernel)]
        named = [(kernel_name(e, kernels) if isinstance(e, Kernel) else cells.name_of(e), e) for e in entries]
    if not named:
        raise InvalidInput("The list of activations is empty; give at least one.")
    d, architecture, rows = dimension(d), None, list[Row | KernelRow]()
    for done, (name, phi) in enumerate(named):
        advance("activations", done, len(named))
        if isinstance(phi, Kernel):
            rows.append(KernelRow(name, phi, attempt("kernel.rkhs(d)", phi.rkhs, d)))
            continue
        architecture = read_architecture(phi, depth, left_open(sigma_w), sigma_b, sigma_i, skip, normalize, trainable)
        for condition, layers in split(architecture.activations):
            network: Architecture | Missing = architecture._replace(activations=layers)
            scale = None
            if architecture.is_left_open:  # An activation without an edge of chaos gets a row that says so.
                network = attempt("NNGP(phi)", read_architecture, layers, None, sigma_w, *architecture[2:])
                scale = None if isinstance(network, Missing) else network.sigma_w
            both = [network, network] if isinstance(network, Missing) else kernels_of(network)
            nngp, ntk = (k if isinstance(k, Missing) else attempt("kernel.rkhs(d)", k.rkhs, d) for k in both)
            rows.append(Row(name, condition, layers[0], regularities(layers[0]), nngp, ntk, scale))
    return Comparison(architecture, d, tuple(rows))


def _entry(value: Any) -> Kernel | Activation:
    return value if isinstance(value, Kernel) else Activation(value)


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
