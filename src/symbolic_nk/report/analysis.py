"""`analyze`: everything about one activation in one network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import sympy
from sympy.logic.boolalg import Boolean

from symbolic_nk.document.blocks import Block, Heading, Note
from symbolic_nk.document.document import Document
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.network.architecture import Architecture, read_architecture
from symbolic_nk.network.kernels import NNGP, NTK, NetworkKernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.report import cells, records
from symbolic_nk.report.findings import (
    CaseFindings,
    KernelFindings,
    Missing,
    activation_findings,
    attempt,
    kernel_findings,
    split,
)
from symbolic_nk.report.layout import case_blocks
from symbolic_nk.spectrum.decay import Decay
from symbolic_nk.spectrum.eigenvalues import checked_degrees
from symbolic_nk.spectrum.harmonics import dimension

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A power law needs high degrees to show. A smooth kernel's eigenvalues there are tiny, and cost many bits.
_POWER_DEGREES = (0, 1, 10, 11, 100, 101, 500, 501)
_LOW_DEGREES = (0, 1, 2, 3, 10, 11, 40, 41)


@dataclass(frozen=True, repr=False)
class Report(Document):
    """What `analyze` found. ``print`` shows it in a terminal, and a notebook typesets it.

    Attributes
    ----------
    architecture
        The network: its `activations`, `sigma_w`, `sigma_b`, `sigma_i`, `skip` and `normalize`.
    d : sympy.Expr
        The sphere's dimension.
    cases : tuple
        The findings for each case of the parameters: `condition`, `activations`, `nngp` and `ntk`.
        Without parameters there is one. A part that could not be given is false, and has a `reason`.

    Examples
    --------
    >>> report = analyze("heaviside")
    >>> report.nngp.rkhs, bool(report.ntk), report.ntk.error
    (H^(3/2)(S^2), False, 'UndefinedKernel')
    """

    architecture: Architecture
    d: sympy.Expr
    cases: tuple[CaseFindings, ...]

    @property
    def nngp(self) -> KernelFindings | Missing:
        """The NNGP's `kernel`, `decay`, `measured` decay, `rkhs` and `eigenvalues`, if there is one case."""
        return self._only_case().nngp

    @property
    def ntk(self) -> KernelFindings | Missing:
        """The same for the NTK."""
        return self._only_case().ntk

    @shielded
    def as_dict(self) -> dict[str, Any]:
        """Return the content as plain dictionaries, lists, strings and numbers."""
        return {
            "activations": [records.formula_record(phi) for phi in self.architecture.activations],
            "settings": {**cells.settings_dict(self.architecture, self.d), "measure": "probability"},
            "cases": [records.case_record(case) for case in self.cases],
        }

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw the activation beside the spectra of both kernels, on a new figure or on `figure`, which is resized."""
        from symbolic_nk.report.figures import draw_report

        return draw_report(self.architecture, self.d, self.cases[0], figure)

    def _only_case(self) -> CaseFindings:
        if len(self.cases) > 1:
            raise Undecided(f"The answer depends on the parameters. Choose one of the {len(self.cases)} .cases.")
        return self.cases[0]

    def _name(self) -> str:
        runs = [(cells.name_of(phi), len(list(run))) for phi, run in groupby(self.architecture.activations)]
        if len(runs) == 1:
            return runs[0][0]
        return ", then ".join(name + f" ({count} layers)" * (count > 1) for name, count in runs)

    def _blocks(self) -> Iterator[Block]:
        yield Heading(f"Analysis of {self._name()}")
        yield Note(cells.settings(self.architecture, self.d))
        yield from case_blocks(self.cases)

    def __repr__(self) -> str:
        spaces = [
            f"{name} {found.rkhs}"
            for name, found in self.cases[0].kernels.items()
            if isinstance(found, KernelFindings) and found.rkhs
        ]
        summary = f"{len(self.cases)} cases" if len(self.cases) > 1 else ", ".join(spaces)
        return f"<Report on {self._name()!r} at depth {len(self.architecture.activations) + 1}: {summary}>"


@shielded
def analyze(
    phi: Any,
    d: Any = 2,
    depth: int | None = None,
    sigma_w: Any = 1,
    sigma_b: Any = 1,
    sigma_i: Any = 1,
    skip: Any = 0,
    normalize: bool = False,
    *,
    degrees: Iterable[int] | None = None,
    explain: bool = False,
) -> Report:
    """Return a report on an activation, and on the NNGP and the NTK of its network on S^d.

    Parameters
    ----------
    phi : activation, or list of activations
        An `Activation`, a catalogue name, a formula or a sympy expression; or one for each hidden layer.
        Free parameters give a case wherever the conclusions differ.
    d : int or sympy.Symbol, default 2
        The sphere's dimension.
    depth, sigma_w, sigma_b, sigma_i, skip, normalize
        As for `NNGP`. The depth is 2 by default, or one more than the list's length.
    degrees : iterable of int, optional
        The degrees whose eigenvalues are computed. By default eight, up to 501 if there is a power law.
    explain : bool, default False
        Add each kernel's derivation.

    Raises
    ------
    InvalidInput
        If the activation or a setting is refused. A part that is undecided, undefined or too costly
        raises nothing: the report gives the reason in its place.

    Examples
    --------
    >>> analyze("elu", depth=3)
    <Report on 'elu' at depth 3: NNGP H^(7/2)(S^2), NTK H^(5/2)(S^2)>
    >>> analyze("relu").ntk.decay
    all l: μ_l ~ sqrt(2)/(4*pi) · l^(-3)
    """
    architecture, d = read_architecture(phi, depth, sigma_w, sigma_b, sigma_i, skip, normalize), dimension(d)
    if not isinstance(explain, bool):
        raise InvalidInput(f"explain must be True or False, not {explain!r}.")
    chosen = None if degrees is None else sorted(set(checked_degrees(degrees)))
    cases = [
        _case(condition, architecture._replace(activations=activations), d, chosen, explain)
        for condition, activations in split(architecture.activations)
    ]
    return Report(architecture, d, tuple(cases))


def kernels_of(architecture: Architecture) -> list[NetworkKernel | Missing]:
    """Return the NNGP and the NTK of a network, or why one does not exist."""
    activations, *settings = architecture
    return [attempt(f"{kind.__name__}(phi)", partial(kind, activations, None, *settings)) for kind in (NNGP, NTK)]


def _case(
    condition: Boolean, architecture: Architecture, d: sympy.Expr, degrees: Sequence[int] | None, explain: bool
) -> CaseFindings:
    advance("analysis", 0, 4)
    activations = tuple(map(activation_findings, dict.fromkeys(architecture.activations)))
    advance("analysis", 1, 4)
    kernels = kernels_of(architecture)
    decays = [k if isinstance(k, Missing) else attempt("kernel.decay(d)", partial(k.decay, d)) for k in kernels]
    if degrees is None:
        kinds = {part.kind for decay in decays if isinstance(decay, Decay) for part in (decay.even, decay.odd)}
        degrees = _POWER_DEGREES if "power" in kinds and "superpolynomial" not in kinds else _LOW_DEGREES
    found: list[KernelFindings | Missing] = []
    for kernel, decay in zip(kernels, decays, strict=True):
        advance("analysis", 2 + len(found), 4)
        found.append(kernel if isinstance(kernel, Missing) else kernel_findings(kernel, d, decay, degrees, explain))
    return CaseFindings(condition, activations, *found)
