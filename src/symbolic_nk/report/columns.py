"""A comparison as one table for a paper: the columns that can be chosen, and their cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import mpmath
import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import has_parameters
from symbolic_nk.document.blocks import Block, Line, Table, definitions_for, plain, separated
from symbolic_nk.document.document import Document
from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.network.propagation.points import gain
from symbolic_nk.report import cells
from symbolic_nk.report.findings import Missing, attempt, regularities
from symbolic_nk.report.names import law_name
from symbolic_nk.spectrum.rkhs import CLASSES, RKHS, ParitySpace
from symbolic_nk.spectrum.smooth_laws import ExponentialLaw

_BLANK = "–"
_DIGITS = 4
UNSTABLE = " (unstable)"
UNSTABLE_NOTE = "Where the edge of chaos is unstable, a deep network drifts away from it."


class Entry(NamedTuple):
    """What the cells of a row are taken from.

    `kernels` and `spaces` have the key "own" for the row's kernel, or its NTK. An activation adds "nngp" and "ntk".
    """

    label: Line
    phi: Activation | None
    kernels: Mapping[str, Kernel | Missing]
    spaces: Mapping[str, RKHS | Missing]
    rank: int | None
    d: sympy.Expr
    is_unstable: bool


def _of_activation(cell: Callable[[Activation], Line]) -> Callable[[Entry], Line]:
    return lambda entry: _BLANK if entry.phi is None else cell(entry.phi)


def _gain(phi: Activation) -> Line:
    return _cell(attempt("gain(phi)", gain, phi) or None)


def _sigma_w(entry: Entry) -> Line:
    kernel = entry.kernels.get("nngp", entry.kernels["own"])
    if not isinstance(kernel, NetworkKernel):
        return _BLANK
    scale = kernel.architecture.sigma_w
    is_plain = isinstance(scale, tuple) or scale.is_Integer or has_parameters(scale)
    return [cells.scales(scale) if is_plain else _cell(float(scale)), UNSTABLE * entry.is_unstable]


def _space(kind: str) -> Callable[[Entry], Line]:
    def cell(entry: Entry) -> Line:
        if not isinstance(space := entry.spaces.get(kind), RKHS):
            return _BLANK if space is None else space.status
        parts = {name: part for name, part in (("even", space.even), ("odd", space.odd)) if not part.is_zero}
        if not any(part.smooth_law for part in parts.values()):
            return cells.shown(space)
        if len({part.speed for part in parts.values()}) == 1:
            return [f"{next(iter(parts))} " * (len(parts) == 1), _short_name(next(iter(parts.values())))]
        return separated(([f"{name}: ", _short_name(part)] for name, part in parts.items()), "; ")

    return cell


def _short_name(part: ParitySpace) -> Line:
    """Name a class of smooth functions by its kind and its rate. Its whole weight would fill three lines."""
    if not (law := part.smooth_law):
        return cells.shown(part)
    if not isinstance(law, ExponentialLaw):
        return CLASSES[law.form]
    rate = law.summands[0].rate
    return [CLASSES[law.form], ", rate ", _cell(rate if has_parameters(rate) else float(rate))]


def _decay(kind: str) -> Callable[[Entry], Line]:
    def cell(entry: Entry) -> Line:
        if (kernel := entry.kernels.get(kind)) is None:
            return _BLANK
        decay = kernel if isinstance(kernel, Missing) else attempt("kernel.decay(d)", kernel.decay, entry.d)
        if isinstance(decay, Missing):
            return decay.status
        even, odd = law_name(decay.even), law_name(decay.odd)
        return even if even == odd else ["even: ", even, "; odd: ", odd]

    return cell


def _paths(entry: Entry) -> Line:
    space = entry.spaces.get("nngp", entry.spaces["own"])
    return _cell(space.paths.order) if isinstance(space, RKHS) else space.status


def _basis(entry: Entry) -> Line:
    return ", ".join(sorted({space.basis for space in entry.spaces.values() if isinstance(space, RKHS)})) or _BLANK


class _Column(NamedTuple):
    """A header, the letter of `Table.columns`, the cell of a row, and what the caption says of it."""

    header: Line
    kind: str
    cell: Callable[[Entry], Line]
    note: str = ""


def _smoothness(part: int) -> _Column:
    return _Column(cells.SMOOTHNESSES[part], "l", _of_activation(lambda phi: cells.regularity(regularities(phi)[part])))


_DECAY_NOTE = "Of each decay only the leading factor is given."
COLUMNS = {
    "formula": _Column(cells.PHI, "w", _of_activation(cells.one_line)),
    "smoothness": _smoothness(0),
    "even": _smoothness(1),
    "odd": _smoothness(2),
    "sigma_w": _Column(cells.SIGMA_W, "l", _sigma_w),
    "gain": _Column("Gain", "l", _of_activation(_gain), "The gain keeps the variance 1 without bias."),
    "nngp": _Column("NNGP RKHS", "w", _space("nngp")),
    "ntk": _Column("NTK RKHS", "w", _space("ntk")),
    "rkhs": _Column("RKHS", "w", _space("own")),
    "nngp_decay": _Column(["NNGP ", cells.EIGENVALUE], "w", _decay("nngp"), _DECAY_NOTE),
    "ntk_decay": _Column(["NTK ", cells.EIGENVALUE], "w", _decay("ntk"), _DECAY_NOTE),
    "decay": _Column(cells.EIGENVALUE, "w", _decay("own"), _DECAY_NOTE),
    "paths": _Column("Paths", "l", _paths, "Paths of the Gaussian process have every Sobolev order below that given."),
    "rank": _Column(
        "Rank", "r", lambda entry: _cell(entry.rank), "Rank 1 falls most slowly, judged by a network's NNGP."
    ),
    "basis": _Column("Rests on", "w", _basis, cells.legend({"theorem", "extension", "numerical"})),
}


@dataclass(frozen=True, repr=False)
class PaperTable(Document):
    """One table with its caption. Its LaTeX needs booktabs as well."""

    blocks: tuple[Any, ...]

    def _blocks(self) -> Iterator[Block]:
        yield from self.blocks

    def as_dict(self) -> dict[str, Any]:
        """Return the header, the rows and the caption as plain text."""
        _, header, rows, caption = self.blocks[0]
        lines = [list(map(plain, row)) for row in (header, *rows)]
        return {"header": lines[0], "rows": lines[1:], "caption": plain(caption)}

    def __hash__(self) -> int:
        return hash(plain(self.blocks[0].caption))

    __repr__ = Document.__str__


def paper_table(entries: list[Entry], columns: Any, extra: Any, settings: Line) -> PaperTable:
    """Return the table of these `columns`, and of the caller's `extra` ones. Its caption begins with the `settings`."""
    names = checked_columns(columns)
    chosen = [COLUMNS[name] for name in names]
    notes = [*dict.fromkeys(column.note for column in chosen if column.note)]
    has_activations, has_kernels = (any((entry.phi is None) == kind for entry in entries) for kind in (False, True))
    if has_activations and {"rkhs", "decay"} & set(names):
        notes.insert(0, "The RKHS and the eigenvalues of an activation are those of its NTK.")
    if "sigma_w" in names and any(entry.is_unstable for entry in entries):
        notes.append(UNSTABLE_NOTE)
    own = _own_columns(extra, entries)
    rows = [
        [entry.label, *(column.cell(entry) for column in chosen), *(_cell(values[i]) for values in own.values())]
        for i, entry in enumerate(entries)
    ]
    header = ["Kernel" if has_kernels else "Activation", *(column.header for column in chosen), *own]
    kinds = "w" + "".join(column.kind for column in chosen) + "w" * len(own)
    table = Table(kinds, header, rows, separated([settings, *notes], " "))
    return PaperTable((table, *definitions_for(rows, [[*entry.spaces.values()] for entry in entries])))


def checked_columns(columns: Any) -> list[str]:
    """Return the names of columns, given as a list or as one text with commas."""
    if isinstance(columns, str):
        columns = [name.strip() for name in columns.split(",")]
    names = list(columns) if isinstance(columns, Iterable) else [columns]
    for name in names:
        if not (isinstance(name, str) and name in COLUMNS):
            raise InvalidInput(f"There is no column {name!r}. Choose from {', '.join(COLUMNS)}.")
    return names


def _own_columns(extra: Any, entries: list[Entry]) -> dict[str, list[Any]]:
    if not isinstance(extra, Mapping):
        raise InvalidInput("extra must be a mapping from headers to lists, such as {'Accuracy': [0.97, 0.98]}.")
    columns = {}
    for header, values in extra.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        if not is_list or len(values := list(values)) != len(entries):
            raise InvalidInput(f"The column {header!r} needs a list of {len(entries)} values, one for each row.")
        columns[str(header)] = values
    return columns


def _cell(value: Any) -> Line:
    """Return a number with a few digits, a formula, or anything else as text."""
    if value is None:
        return _BLANK
    if isinstance(value, sympy.Expr):
        return cells.formula(value)
    if isinstance(value, Real) and not isinstance(value, Integral) and mpmath.isfinite(float(value)):
        return cells.number(mpmath.mpf(float(value)), _DIGITS)
    return str(value)
