"""`analyze`: the report on one activation in one network, and its tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import mpmath
import sympy
from sympy import S

from symbolic_nk.algebra.series.series import as_series
from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Table, definitions_for, plain, separated
from symbolic_nk.document.document import Document
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.network.architecture import Architecture, read_architecture
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.report import cells, findings
from symbolic_nk.report.cells import Row, equation, labelled, number, record, shown
from symbolic_nk.report.findings import (
    ActivationFindings,
    CaseFindings,
    KernelFindings,
    Kink,
    Missing,
    Regularity,
    Unguarded,
)
from symbolic_nk.report.initialization import propagation_rows
from symbolic_nk.report.names import heading_name
from symbolic_nk.spectrum.decay import Decay
from symbolic_nk.spectrum.eigenvalues import checked_degrees
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.symbols import eps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONVENTIONS = "Hermite coefficients and the dual are for the variance 1, eigenvalues for the probability measure."
_MOST_ROWS = 8  # of pieces, and of kinks
_FIRST_JUDGED_DEGREE, _FAR = 10, 4  # From this degree on, an eigenvalue this factor off its law is pointed out.
_EXTENTS = {"law": "", "rate": ". Only this rate is derived.", "nothing": ". No law is derived. {}"}
_ENDS = Math("1 - eps", r"1 - \varepsilon"), Math("-1 + eps", r"-1 + \varepsilon")


@dataclass(frozen=True, repr=False)
class Report(Document):
    """What `analyze` found. ``print`` shows it in a terminal, and a notebook typesets it.

    Attributes
    ----------
    architecture
        The network: its `activations`, `sigma_w`, `sigma_b`, `sigma_i`, `skip`, `normalize` and `trainable`.
    d : sympy.Expr
        The sphere's dimension.
    cases : tuple
        The findings for each case of the parameters: `condition`, `activations`, `nngp`, `ntk`, `initialization` and
        `unguarded`, which says what holds without a tiny jump or a far clip that looks like a guard.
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
        settings = {"d": self.d, **self.architecture.settings(), "measure": "probability"}
        return record({"activations": self.architecture.activations, "settings": settings, "cases": self.cases})

    @shielded
    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw the activation beside the spectra of both kernels, on a new figure or on `figure`, which is resized."""
        from symbolic_nk.report.plots.figures import draw_report

        kernels = {name: found.kernel for name, found in self.cases[0].kernels.items() if found.eigenvalues}
        return draw_report(self.architecture.activations, kernels, self.d, figure)

    def _only_case(self) -> CaseFindings:
        if len(self.cases) > 1:
            raise Undecided(f"The answer depends on the parameters. Choose one of the {len(self.cases)} .cases.")
        return self.cases[0]

    def _name(self) -> Line:
        runs = [(heading_name(phi), len(list(run))) for phi, run in groupby(self.architecture.activations)]
        return separated(
            ([name, f" ({count} layers)" * (count > 1 and len(runs) > 1)] for name, count in runs), ", then "
        )

    def _blocks(self) -> Iterator[Block]:
        yield Paragraph(["Analysis of ", self._name()], "heading")
        yield Paragraph(cells.settings(self.architecture, self.d))
        bases: set[str] = set()
        for count, case in enumerate(self.cases, 1):
            if case.condition is not S.true:
                yield Paragraph([f"Case {count} of {len(self.cases)}: ", shown(case.condition)], "heading")
            tables = [_activation_table(found, is_named=len(case.activations) > 1) for found in case.activations]
            for name, kernel in (("NNGP", case.nngp), ("NTK", case.ntk)):
                tables.append(Table("lwd", [name, "", ""], _kernel_rows(kernel)))
            if case.initialization:
                tables.append(Table("lwd", ["Initialization", "", ""], propagation_rows(case.initialization)))
            if case.unguarded:
                tables.append(_guard_table(case.unguarded))
            bases |= {plain(row[-1]) for table in tables for row in table.rows}
            yield from tables
            results = [(found.decay, found.rkhs) for found in case.kernels.values()]
            shown_cells = [cell for table in tables for row in table.rows for cell in row]
            yield from definitions_for(shown_cells, [*results, *case.activations])
            yield from _eigenvalue_blocks(case)
        kernels = [found for case in self.cases for found in case.kernels.values()]
        yield Paragraph(f"{cells.legend(bases)} {_CONVENTIONS}".strip(), "aside")
        for found in kernels:
            if isinstance(found.derivation, Missing):
                yield Paragraph(f"No derivation for {found.kernel!r}: {found.derivation.reason}", "aside")
            elif found.derivation:
                yield from found.derivation._blocks()

    def __repr__(self) -> str:
        spaces = [f"{name} {found.rkhs}" for name, found in self.cases[0].kernels.items() if found.rkhs]
        summary = f"{len(self.cases)} cases" if len(self.cases) > 1 else ", ".join(spaces)
        return f"<Report on {plain(self._name())!r} at depth {len(self.architecture.activations) + 1}: {summary}>"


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
    trainable: Any = True,
    *,
    degrees: Iterable[int] | None = None,
    explain: bool = False,
) -> Report:
    """Return a report on an activation, and on the NNGP and the NTK of its network on S^d.

    Raises InvalidInput if the activation or a setting is refused. A part that is undecided, undefined or
    too costly raises nothing: the report gives the reason in its place.

    Parameters
    ----------
    phi, depth, sigma_w, sigma_b, sigma_i, skip, normalize, trainable
        As for `NNGP`. Free parameters of `phi` give a case wherever the conclusions differ.
    d : int or sympy.Symbol, default 2
        The sphere's dimension.
    degrees : iterable of int, optional
        The degrees whose eigenvalues are computed. By default eight, up to 501 if there is a power law.
    explain : bool, default False
        Add each kernel's derivation.

    Examples
    --------
    >>> analyze("elu", depth=3)
    <Report on 'elu' at depth 3: NNGP H^(7/2)(S^2), NTK H^(5/2)(S^2)>
    >>> analyze("relu").ntk.decay
    all l: μ_l ~ sqrt(2)/(4*pi) · l^(-3)
    """
    architecture = read_architecture(phi, depth, sigma_w, sigma_b, sigma_i, skip, normalize, trainable)
    d = dimension(d)
    if not isinstance(explain, bool):
        raise InvalidInput(f"explain must be True or False, not {explain!r}.")
    chosen = None if degrees is None else sorted(set(checked_degrees(degrees)))
    cases = [
        findings.case_findings(condition, architecture._replace(activations=activations), d, chosen, explain)
        for condition, activations in findings.split(architecture.activations)
    ]
    return Report(architecture, d, tuple(cases))


def _first_few(lines: list[Line], what: str) -> list[Line]:
    left_out = len(lines) - _MOST_ROWS + 1
    return lines if len(lines) <= _MOST_ROWS else [*lines[: _MOST_ROWS - 1], f"and {left_out} more {what}"]


def _activation_table(found: ActivationFindings, is_named: bool) -> Table:
    verdict = found.assumption_4.reason  # A missing one has a reason too.
    if found.assumption_4:
        verdict = "holds" if found.assumption_4.holds else f"fails, so the paper's theorems do not apply: {verdict}"
    rows: list[Row] = [
        *labelled(cells.PHI, _first_few(cells.pieces(found.phi), "pieces")),
        ["Assumption 4", verdict, "exact" if found.assumption_4 else ""],
        *_jump_rows(found.kinks),
        ["Smoothness", separated(map(_smoothness, cells.PARTS, cells.SMOOTHNESSES, found.regularity)), "exact"],
        *_hermite_rows(found),
        *labelled("Dual", _dual_lines(found.dual), found.dual_basis),
    ]
    return Table("lwd", ["Activation", heading_name(found.phi) if is_named else "", "rests on"], rows)


def _guard_table(found: Unguarded) -> Table:
    lines: list[Line] = []
    for kind, at, size in found.guards:
        what = {"jump": "the jump of ", "sliver": "the piece of width ", "clip": "the clip"}[kind]
        amount = "" if size is None else number(mpmath.mpf(abs(float(size))), 2)
        lines.append([what, amount, " at ", number(mpmath.mpf(float(at))), " looks like a guard"])
    rows = labelled("Left out", _first_few(lines, "guards"))
    for phi, smoothness in zip(found.activations, found.smoothness, strict=True):
        rows += labelled(cells.PHI, _first_few(cells.pieces(phi), "pieces"))
        rows.append(
            ["Smoothness", equation(cells.SMOOTHNESSES[0], cells.regularity(Regularity(smoothness, None))), "exact"]
        )
    for name, space in (("NNGP", found.nngp), ("NTK", found.ntk)):
        rows.append([f"{name} RKHS", shown(space), space.basis if space else ""])
    return Table("lwd", ["Without guards", "", ""], rows)


def _smoothness(part: Math, symbol: Math, value: Regularity | Missing) -> Line:
    if isinstance(value, Missing) or value.degree is None:
        return equation(symbol, cells.regularity(value))
    if value.degree is S.NegativeInfinity:
        return [part, " is zero"]
    return [part, " ", Math("∈", r"\in"), " ", cells.regularity(value)]


def _jump_rows(kinks: tuple[Kink, ...] | Missing) -> list[Row]:
    if isinstance(kinks, Missing):
        return [["Jumps", shown(kinks), ""]]
    lines: list[Line] = []
    for at, order, jumps, sides in kinks:
        if sides:
            right, left = map(shown, sides)
            sizes_in_words: Line = [", times ", right, " on the right and ", left, " on the left"]
            lines.append(["at ", shown(at), ": the power ", shown(order), sizes_in_words])
            continue
        # Up to two lower orders are shown as 0, so that the reader sees which order is the first to jump.
        sizes = [(k, S.Zero) for k in range(max(order - 2, 0), order)] + list(enumerate(jumps, order))
        terms = [equation(Math(f"Δ_{k}", rf"\Delta_{{{k}}}"), shown(size)) for k, size in sizes[:4]]
        lines.append(["at ", shown(at), ": ", separated(terms)])
    return labelled("Jumps", _first_few(lines, "kinks") or ["none, in any derivative"], "exact")


def _hermite_rows(found: ActivationFindings) -> list[Row]:
    if isinstance(found.hermite, Missing):
        return [["Hermite", shown(found.hermite), ""]]
    if found.phi.parameters:
        lines = [equation(Math(f"a_{n}", f"a_{n}"), shown(value)) for n, value in enumerate(found.hermite)]
        return labelled("Hermite", lines, "exact")
    return [[["Hermite ", Math("a_n", "a_n")], separated(map(shown, found.hermite)), "numerical"]]


def _dual_lines(terms: tuple[sympy.Expr | Missing, ...]) -> list[Line]:
    if terms == (0, 0):
        return [["no singular term at ", Math("t = ±1", r"t = \pm 1")]]
    return [["singular term at ", end, ": ", _term(term)] for end, term in zip(_ENDS, terms, strict=True)]


def _term(term: sympy.Expr | Missing) -> Line:
    if isinstance(term, Missing) or term == 0:
        return "none" if term == 0 else shown(term)
    return shown(term if term.free_symbols - {eps} else as_series(term))


def _kernel_rows(found: KernelFindings | Missing) -> list[Row]:
    if isinstance(found, Missing):
        return [[found.status.capitalize(), shown(found), ""]]
    rows = [*_decay_rows(found.decay), *_fit_rows(found), *_agreement_rows(found)]
    if space := found.rkhs:
        return [*rows, ["RKHS", shown(space), space.basis], ["Sample paths", shown(space.paths), space.paths.basis]]
    return [*rows, ["RKHS, paths", shown(space), ""]]


def _decay_rows(decay: Decay | Missing) -> list[Row]:
    if not decay:
        return [["Decay", shown(decay), ""]]
    even, odd = ([shown(part), _EXTENTS[part.derived].format(part.reason)] for part in (decay.even, decay.odd))
    rows = _parity_rows("Decay", even, odd, decay.basis)
    if decay.basis == "theorem" and (decay.even.terms or decay.odd.terms):
        rows.append(["Constant", "the paper gives only the exponent", "extension"])
    return rows


def _fit_rows(found: KernelFindings) -> list[Row]:
    """Show the fit of each parity that has no derived law."""
    if not (found.measured and found.decay):
        return [] if found.measured is None else [["Fit", shown(found.measured), ""]]
    pairs = (found.decay.even, found.measured.even), (found.decay.odd, found.measured.odd)
    even, odd = (shown(fit) if part.derived == "nothing" else None for part, fit in pairs)
    return _parity_rows("Fit", even, odd, found.measured.basis)


def _parity_rows(label: str, even: Line | None, odd: Line | None, basis: str) -> list[Row]:
    """Return a row for each parity that has a line, or one for both if they read the same."""
    lines = {"all": even} if even == odd else {"even": even, "odd": odd}
    return [[[f"{label}, {parity} ", cells.DEGREE], line, basis] for parity, line in lines.items() if line]


def _agreement_rows(found: KernelFindings) -> list[Row]:
    """Say how near the law the last eigenvalues are, and up to where earlier ones are far from it."""
    if not (last := found.farthest):
        return []
    judged = [sample for sample in found.eigenvalues or () if sample.law and sample.degree >= _FIRST_JUDGED_DEGREE]
    far = [sample for sample in judged if not 1 / _FAR < sample.ratio < _FAR] if found.law_is_reached else [last]
    clauses: list[Line] = [
        ["law not reached at ", equation(cells.DEGREE, shown(sample.degree)), " (ratio ", number(sample.ratio, 3), ")"]
        for sample in far[-1:]
    ]
    if found.law_is_reached:
        clauses.append(
            [f"{float(abs(last.ratio - 1)) * 100:.2g}% from the law at ", equation(cells.DEGREE, shown(last.degree))]
        )
    return [["Agreement", separated(clauses, ", but "), "numerical"]]


def _eigenvalue_blocks(case: CaseFindings) -> Iterator[Block]:
    header: Row = [cells.DEGREE]
    columns: list[list[Line]] = []
    reasons: dict[str, list[str]] = {}
    for name, found in case.kernels.items():
        if isinstance(samples := found.eigenvalues, Missing):
            reasons.setdefault(samples.reason, []).append(name)
        elif samples:
            columns = columns or [[str(sample.degree) for sample in samples]]
            header.append([f"{name} ", cells.EIGENVALUE])
            columns.append([number(sample.value, fixed=False) for sample in samples])
            if any(sample.law for sample in samples):
                header += ["law", "ratio"]
                columns.append([number(sample.law, fixed=False) if sample.law else "" for sample in samples])
                columns.append([number(sample.ratio) if sample.law else "" for sample in samples])
    if columns:
        yield Table("r" * len(header), header, list(zip(*columns, strict=True)))
    for reason, names in reasons.items():
        yield Paragraph(f"No eigenvalues of the {' or '.join(names)}. {reason}", "aside")
