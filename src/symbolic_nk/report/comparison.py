"""`compare`: the paper's Table 1 for any activations, and the catalogue in the same terms."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk.activation.activation import Activation
from symbolic_nk.activation.catalogue import CATALOGUE
from symbolic_nk.document.blocks import Block, Heading, Line, Math, Note, Table, separated
from symbolic_nk.document.document import Document
from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.architecture import Architecture, read_architecture
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.report import cells, records
from symbolic_nk.report.analysis import kernels_of
from symbolic_nk.report.findings import Missing, Regularity, attempt, regularities, split
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS

_POLYNOMIALS: list[Line] = [
    Math("P_m", r"\mathcal{P}_m"),
    " is a polynomial of degree m, and ",
    Math("P_-∞", r"\mathcal{P}_{-\infty}"),
    " is zero. ",
]


class Row(NamedTuple):
    """One activation under one condition: the regularity of φ and of its two parts, and both kernels' RKHSs."""

    name: str
    condition: Boolean
    phi: Activation
    regularity: tuple[Regularity | Missing, ...]
    nngp: RKHS | Missing
    ntk: RKHS | Missing


@dataclass(frozen=True, repr=False)
class Comparison(Document):
    """What `compare` found. It prints, typesets and exports as a `Report` does.

    Attributes
    ----------
    rows : tuple
        For each activation and each case of its parameters: `name`, `condition`, `phi`, the `regularity`
        of φ and of its even and odd parts, and the RKHSs `nngp` and `ntk`.

    Examples
    --------
    >>> [part.smoothness for part in compare(["elu"]).rows[0].regularity]
    [2, 3, 2]
    """

    architecture: Architecture
    d: sympy.Expr
    rows: tuple[Row, ...]

    @shielded
    def as_dict(self) -> dict[str, Any]:
        """Return the content as plain dictionaries, lists, strings and numbers."""
        rows = [
            {
                **records.formula_record(row.phi),
                "name": row.name,
                "condition": records.condition_record(row.condition),
                "regularity": records.regularity_record(row.regularity),
                "nngp": records.unless_missing(row.nngp, records.rkhs_record),
                "ntk": records.unless_missing(row.ntk, records.rkhs_record),
            }
            for row in self.rows
        ]
        return {"settings": cells.settings_dict(self.architecture, self.d), "rows": rows}

    def _blocks(self) -> Iterator[Block]:
        first, second = [], []
        bases: set[str] = set()
        reasons: dict[str, str] = {}
        for row in self.rows:
            name = [row.name, *([] if row.condition is S.true else [" where ", cells.condition(row.condition)])]
            first.append([name, separated(cells.pieces(row.phi), "; "), *map(cells.regularity, row.regularity)])
            spaces = row.nngp, row.ntk
            own = sorted({space.basis for space in spaces if isinstance(space, RKHS)})
            second.append([name, *map(_space, spaces), ", ".join(own)])
            bases.update(own)
            reasons |= {space.reason: row.name for space in spaces if isinstance(space, Missing)}
        yield Heading("Smoothness")
        yield Table("wwlll", ["Activation", "Formula", *cells.PARTS], first)
        yield Heading("RKHS")
        yield Note(cells.settings(self.architecture, self.d))
        yield Table("wwwd", ["Activation", "NNGP", "NTK", "rests on"], second)
        yield Note([*_POLYNOMIALS, cells.legend(bases)], is_aside=True)
        for reason, label in reasons.items():
            yield Note(f"For {label}: {reason}", is_aside=True)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(map(repr, dict.fromkeys(row.name for row in self.rows)))}>"


def _space(space: RKHS | Missing) -> Line:
    if isinstance(space, RKHS):
        return cells.shown(space)
    return "does not exist" if space.error == "UndefinedKernel" else "not given"


@shielded
def compare(
    activations: Iterable[Any] | Mapping[str, Any],
    d: Any = 2,
    depth: int = 2,
    sigma_w: Any = 1,
    sigma_b: Any = 1,
    sigma_i: Any = 1,
    skip: Any = 0,
    normalize: bool = False,
) -> Comparison:
    """Return the paper's Table 1 for any activations, and the RKHSs that each gives one network on S^d.

    Parameters
    ----------
    activations : iterable of activations, or a mapping from names to them
        One with free parameters gets a row for each case.
    d, depth, sigma_w, sigma_b, sigma_i, skip, normalize
        As for `analyze`.

    Examples
    --------
    >>> [row.ntk for row in compare(["relu", "elu", "x^2"]).rows]
    [H^(3/2)(S^2), H^(5/2)(S^2), P_2]
    """
    if isinstance(activations, str) or not isinstance(activations, Iterable):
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
        architecture = read_architecture(phi, depth, sigma_w, sigma_b, sigma_i, skip, normalize)
        for condition, layers in split(architecture.activations):
            nngp, ntk = (
                kernel if isinstance(kernel, Missing) else attempt("kernel.rkhs(d)", partial(kernel.rkhs, d))
                for kernel in kernels_of(architecture._replace(activations=layers))
            )
            rows.append(Row(name, condition, layers[0], regularities(layers[0]), nngp, ntk))
    return Comparison(architecture, d, tuple(rows))


class Catalogue(Document):
    """The named activations, each with its smoothness at the default parameters."""

    def as_dict(self) -> dict[str, Any]:
        """Return the content as plain dictionaries, lists, strings and numbers."""
        return {
            "activations": [
                {
                    **records.formula_record(Activation(entry.name)),
                    "aliases": list(entry.aliases),
                    "parameters": dict(entry.parameters),
                    "regularity": records.regularity_record(regularities(Activation(entry.name))),
                }
                for entry in CATALOGUE
            ]
        }

    def _blocks(self) -> Iterator[Block]:
        rows = [
            [
                ", ".join((entry.name, *entry.aliases)),
                ",  ".join([entry.formula, *(f"{name}={value}" for name, value in entry.parameters)]),
                *map(cells.regularity, regularities(Activation(entry.name))),
            ]
            for entry in CATALOGUE
        ]
        yield Table("wwlll", ["Name", "Formula, and its parameters' defaults", *cells.PARTS], rows)
        usage = 'Set a parameter by its name, as in "elu(alpha=1/2)".'
        yield Note(["The last columns give the smoothness at the defaults; ", *_POLYNOMIALS, usage], is_aside=True)
