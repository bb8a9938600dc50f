"""`compare`: activations and kernels side by side, on a screen, as a table for a paper and as a figure."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk.activation.activation import Activation
from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Table, definitions_for, plain
from symbolic_nk.document.document import Document
from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.architecture import Architecture, left_open, read_architecture
from symbolic_nk.network.propagation.points import edge_of_chaos
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.objects.kinds import unpacked
from symbolic_nk.report import cells
from symbolic_nk.report.cells import by_part, record
from symbolic_nk.report.columns import UNSTABLE, UNSTABLE_NOTE, Entry, PaperTable, paper_table
from symbolic_nk.report.findings import Missing, Regularity, attempt, kernels_of, regularities, spaces_of, split
from symbolic_nk.report.names import activation_name, kernel_name, title
from symbolic_nk.report.tables import KEY
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_KINDS = "nngp", "ntk"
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
    is_unstable: bool = False  # whether a deep network drifts away from the edge of chaos at that σ_w


class KernelRow(NamedTuple):
    """A kernel that was given as such, and its RKHS."""

    name: str
    kernel: Kernel
    rkhs: RKHS | Missing


@dataclass(frozen=True, repr=False)
class Comparison(Document):
    """What `compare` found. It prints and exports as a `Report` does, but its LaTeX is one `table` for a paper.

    `rows` has a `Row` for each activation and each case of its parameters: `name`, `condition`, `phi`,
    the `regularity` of φ and of its even and odd parts, and the RKHSs `nngp` and `ntk`.
    With ``sigma_w="critical"`` it also has its own `sigma_w`, and `is_unstable` if that edge of chaos is.
    A kernel has a `KernelRow`: `name`, `kernel` and `rkhs`.

    >>> [part.smoothness for part in compare(["elu"]).rows[0].regularity]
    [2, 3, 2]
    """

    architecture: Architecture | None  # that of the activations' network, if there are any
    d: sympy.Expr
    rows: tuple[Row | KernelRow, ...]
    has_labels: bool = False  # whether the names are the caller's own, which are printed as they are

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

    @shielded
    def table(self, columns: Any = None, extra: Mapping[str, Any] | None = None) -> PaperTable:
        """Return one table for a paper, with the rows in the order given. It prints and exports as a `Report` does.

        Parameters
        ----------
        columns : list of str, optional
            Any of "formula", "smoothness", "even", "odd", "sigma_w", "gain", "nngp", "ntk", "rkhs", "nngp_decay",
            "ntk_decay", "decay", "paths", "rank" and "basis". "rkhs" and "decay" are those of a kernel, or of an
            activation's NTK.
        extra : mapping, optional
            Your own columns: each header with a list of one number or text for each row.

        Examples
        --------
        >>> compare({"ReLU": "relu", "ours": "relu(x)^2"}).table(["smoothness", "ntk"]).as_dict()["rows"]
        [['ReLU', '1', 'H^(3/2)(S^2)'], ['ours', '2', 'H^(5/2)(S^2)']]
        """
        if columns is None and any(isinstance(row, KernelRow) for row in self.rows):
            columns = ["decay", "rkhs"]
        elif columns is None:
            is_critical = self.architecture and self.architecture.is_left_open
            columns = ["sigma_w" if is_critical else "formula", "smoothness", "nngp", "ntk"]
        settings: Line = ["Kernels on the sphere with ", cells.equation(Math("d", "d"), cells.formula(self.d)), "."]
        if self.architecture:
            settings = ["Infinitely wide networks with ", cells.settings(self.architecture, self.d, brief=True), "."]
        return paper_table(self._entries(), columns, {} if extra is None else extra, settings)

    def latex(self, standalone: bool = False, columns: Any = None) -> str:
        """Return the LaTeX of `table`, which needs amsmath, amssymb and booktabs: a piece, or a whole document."""
        return self.table(columns).latex(standalone)

    @shielded
    def kernels(self, kernel: str = "ntk") -> dict[str, Kernel]:
        """Return each row's kernel under its name: an activation's "ntk" or "nngp", where that exists.

        >>> compare({"ReLU": "relu", "step": "heaviside"}, depth=3).kernels()
        {'ReLU': NTK('relu', depth=3, sigma_w=1, sigma_b=1, sigma_i=1)}
        """
        pairs = zip(self.rows, self._chosen(kernel), strict=True)
        return {plain([row.name, _condition(row)]): k for row, k in pairs if isinstance(k, Kernel)}

    @shielded
    def plot(self, kernel: str = "ntk", count: int = 100, ax: "Axes | None" = None) -> "Figure":
        """Draw the first `count` eigenvalues of the `kernels`, on `ax` or on a new figure, and return the figure."""
        from symbolic_nk.report.plots.figures import draw_comparison

        kernels = [(self._label(row), k) for row, k in zip(self.rows, self._chosen(kernel), strict=True)]
        return draw_comparison(kernels, kernel.upper() if self.architecture else "", self.d, count, ax)

    def _chosen(self, kind: str) -> list[Kernel | Missing]:
        if not (isinstance(kind, str) and kind.lower() in _KINDS):
            raise InvalidInput(f'kernel must be "ntk" or "nngp", not {kind!r}.')
        return [kernels.get(kind.lower(), kernels["own"]) for kernels in map(self._kernels, self.rows)]

    def _kernels(self, row: Row | KernelRow) -> dict[str, Kernel | Missing]:
        if isinstance(row, KernelRow):
            return {"own": row.kernel}
        assert self.architecture
        network = self.architecture._replace(activations=(row.phi,) * len(self.architecture.activations))
        if row.sigma_w is not None:
            network = network._replace(sigma_w=row.sigma_w)
        nngp, ntk = [row.nngp, row.ntk] if network.is_left_open else kernels_of(network)  # Both say why not.
        return {"nngp": nngp, "ntk": ntk, "own": ntk}  # type: ignore[dict-item]

    def _label(self, row: Row | KernelRow) -> Line:
        name = activation_name(row.phi, row.name) if isinstance(row, Row) else row.name
        return [row.name if self.has_labels else title(name), _condition(row)]

    def _entries(self) -> list[Entry]:
        entries = []
        for row, rank in zip(self.rows, self.ranks, strict=True):
            spaces = {"nngp": row.nngp, "ntk": row.ntk, "own": row.ntk} if isinstance(row, Row) else {"own": row.rkhs}
            phi, is_unstable = (row.phi, row.is_unstable) if isinstance(row, Row) else (None, False)
            entries.append(Entry(self._label(row), phi, self._kernels(row), spaces, rank, self.d, is_unstable))
        return entries

    def _blocks(self) -> Iterator[Block]:
        regularity, of_activations, of_kernels = [], list[list[Any]](), list[list[Any]]()
        reasons: dict[str, list[str]] = {}
        bases: set[str] = set()
        for row, rank in zip(self.rows, self.ranks, strict=True):
            name: list[Line] = [row.name]
            if isinstance(row, Row):
                name.append(_condition(row))
                regularity.append([list(name), cells.one_line(row.phi), *map(cells.regularity, row.regularity)])
                if row.sigma_w is not None:
                    name += [", ", cells.equation(cells.SIGMA_W, cells.scales(row.sigma_w))]
                    name.append(UNSTABLE * row.is_unstable)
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
        yield from definitions_for([of_activations, of_kernels], [row[2:] for row in self.rows])
        key = [KEY, _RANK, _RANK_OF_KERNELS * bool(of_kernels)] if self.architecture else [_KERNEL_RANK]
        key.append(f"{UNSTABLE_NOTE} " * any(isinstance(row, Row) and row.is_unstable for row in self.rows))
        yield Paragraph([*key, cells.legend(bases)], "aside")
        for reason, names in reasons.items():
            yield Paragraph(f"For {' and '.join(dict.fromkeys(names))}: {reason}", "aside")

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(map(repr, dict.fromkeys(row.name for row in self.rows)))}>"


def _condition(row: Row | KernelRow) -> Line:
    return [" where ", cells.shown(row.condition)] if isinstance(row, Row) and row.condition is not S.true else ""


def _fields(row: Row | KernelRow) -> dict[str, Any]:
    if isinstance(row, KernelRow):
        return {"name": row.name, "kernel": repr(row.kernel), "rkhs": row.rkhs}
    name, case, phi, parts, nngp, ntk, scale, is_unstable = row
    fields = {**record(phi), "name": name, "condition": case, "regularity": by_part(parts), "nngp": nngp, "ntk": ntk}
    return fields if scale is None else fields | {"sigma_w": scale, "is_unstable": is_unstable}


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

    `activations` is an iterable, or a mapping from labels to activations. One with free parameters gets a row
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
            rows.append(_row(name, condition, architecture._replace(activations=layers), sigma_w, d))
    return Comparison(architecture, d, tuple(rows), isinstance(activations, Mapping))


def _row(name: str, condition: Boolean, network: Architecture, sigma_w: Any, d: sympy.Expr) -> Row:
    """Return an activation's row. If the caller's `sigma_w` is "critical", the `network` has a placeholder for it."""
    phi = network.activations[0]
    row = partial(Row, name, condition, phi, regularities(phi))
    if not network.is_left_open:
        return row(*spaces_of(network, d))
    critical = attempt("NNGP(phi)", read_architecture, network.activations, None, sigma_w, *network[2:])
    if isinstance(critical, Missing):  # There is no edge of chaos, and the row says so.
        return row(critical, critical)
    edge = attempt("", edge_of_chaos, phi, critical.sigma_b * critical.sigma_i) if critical.shares_scales else None
    return row(*spaces_of(critical, d), critical.sigma_w, bool(edge and not edge.stable))


def _entry(value: Any) -> Kernel | Activation:
    return value if isinstance(value, Kernel) else Activation(value)
