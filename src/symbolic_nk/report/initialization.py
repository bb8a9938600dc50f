"""How to initialize an activation: a few rows of its report, and the whole answer of ``symbolic-nk init``."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import mpmath
import sympy
from sympy import S

from symbolic_nk.algebra.constants.printing import is_long_fraction
from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Table, separated
from symbolic_nk.document.document import Document
from symbolic_nk.errors import NoClosedForm
from symbolic_nk.network.architecture import read_activation
from symbolic_nk.network.propagation.points import (
    FixedPoint,
    Form,
    critical_points,
    delivered,
    edge_of_chaos,
    fixed_points,
    gain,
    read_bias,
    read_weights,
)
from symbolic_nk.network.propagation.states import are_all_fixed_states
from symbolic_nk.numerics.balls import accurate, to_mpf
from symbolic_nk.numerics.precision import bits_for, shielded
from symbolic_nk.reading.numbers import checked_digits
from symbolic_nk.report import cells
from symbolic_nk.report.cells import SIGMA_B, SIGMA_W, Row, equation
from symbolic_nk.report.findings import Missing, Propagation, attempt
from symbolic_nk.report.names import heading_name

_NAMES = {"sigma_w": SIGMA_W, "sigma_b": SIGMA_B, "variance": Math("q", "q"), "chi": Math("χ", r"\chi")}
_FIELDS = "sigma_w", "sigma_b", "variance", "slope", "stable", "chi", "phase", "correlation", "depth_scale"
_ROW_DIGITS, _CODE_DIGITS = 6, 8
_OTHER_BIASES = [S(tenths) / 10 for tenths in (1, 2, 3, 5, 10, 20)]  # They are tried where an edge is unstable.
_NO_FIXED_POINT = "none: the variance grows without bound"
_APPLY = "Run this for each Linear or Conv layer:"
_KEY = (
    "q is the variance of a pre-activation, and a fixed point is a q that a layer keeps. It is stable if nearby "
    "variances stay near. Each layer multiplies a gradient's squared size by χ, which is 1 on the edge of chaos. "
    "At a critical point the variance map has the slope 1 too."
)


def propagation_rows(found: Propagation) -> list[Row]:
    """Return the rows of a report."""
    gain, points, edge = found
    if isinstance(gain, Missing):
        rows: list[Row] = [["Gain", gain.reason, ""]]
    else:
        rows = [["Gain", [_value(gain, _ROW_DIGITS), " keeps the variance 1 without bias"], "numerical"]]
    if isinstance(points, Missing):
        rows.append(["Fixed points", points.reason, ""])
    else:
        lines = [[_place(p, _ROW_DIGITS), f", {p.phase}, ", *_numbers(p, _ROW_DIGITS, "chi")] for p in points]
        rows += cells.labelled("Fixed points", lines or [_NO_FIXED_POINT], "numerical")
    if isinstance(edge, Missing):
        return [*rows, ["Edge of chaos", edge.reason, ""]]
    line = [*_numbers(edge, _ROW_DIGITS, "sigma_w"), ", ", _place(edge, _ROW_DIGITS)]
    return [*rows, ["Edge of chaos", line, "numerical"]]


def _value(value: Any, digits: int) -> Line:
    """Return a number without trailing zeros, a formula, or why there is none."""
    if value is None or isinstance(value, Missing):
        return "none" if value is None else value.reason
    if value == mpmath.inf or value is S.Infinity:
        return cells.INFINITY
    if isinstance(value, sympy.Expr):
        if not any(map(is_long_fraction, value.atoms(sympy.Rational))):
            return cells.formula(value)
        value = to_mpf(accurate(value, bits_for(digits)), bits_for(digits))  # Its cut fractions could cancel.
    text = mpmath.nstr(mpmath.mpf(value) if isinstance(value, float) else value, digits, min_fixed=-4, max_fixed=6)
    return cells.number(value, digits, fixed=False) if "e" in text else Math(*[text.removesuffix(".0")] * 2)


def _numbers(point: FixedPoint, digits: int, *names: str) -> list[Line]:
    return separated(equation(_NAMES[name], _value(getattr(point, name), digits)) for name in names)


def _place(point: FixedPoint, digits: int) -> Line:
    if point.variance is None:
        return "every variance is kept"
    is_one_sided = point.slope == 1 and point.variance
    stability = "stable" if point.stable else "unstable on one side" if is_one_sided else "unstable"
    return [*_numbers(point, digits, "variance"), f", {stability}"]


class Initialization(Document):
    """The gains, the edge of chaos and the critical points of an activation, and its fixed points at a `sigma_w`.

    Without a `sigma_w`, the fixed points are those at the critical one. Without a `sigma_b` there is no bias,
    but the code gets one if that makes the edge of chaos stable.
    """

    @shielded
    def __init__(self, phi: Any, sigma_w: Any, sigma_b: Any, digits: int, exact: bool) -> None:
        self.phi = phi = read_activation(phi)
        self.digits, self.exact = checked_digits(digits) or 1, exact
        self.sigma_b = read_bias(0 if sigma_b is None else sigma_b, phi)
        self.gains = [self._best(gain, centered=centered) for centered in (False, True)]
        self.edge = self._best(edge_of_chaos, self.sigma_b)
        self.critical = self._best(critical_points)
        self.stable_edge = None if not self.edge or self.edge.stable else self._stable_edge()
        self.advised = self.stable_edge if sigma_b is None and self.stable_edge else self.edge
        self.sigma_w, self.fixed, self.is_complete = None, None, False
        if sigma_w is not None or self.edge:
            self.sigma_w = read_weights("critical" if sigma_w is None else sigma_w, phi, self.sigma_b)
            self.fixed = self._best(fixed_points, self.sigma_w, self.sigma_b)
        if isinstance(self.fixed, tuple):
            states = [point._state for point in self.fixed]
            self.is_complete = bool(attempt("", are_all_fixed_states, states, phi, self.sigma_w, self.sigma_b**2))

    def _best(self, find: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Return an answer in closed form if that is asked for and known, or else in digits."""
        call = f"{find.__name__}(phi)"
        ask = partial(find, self.phi, *arguments, **options)
        if self.exact and not isinstance(found := attempt(call, partial(ask, exact=True)), Missing):
            return found
        return attempt(call, partial(ask, digits=self.digits + 1))

    def _stable_edge(self) -> FixedPoint | None:
        """Return a stable point on the edge of chaos at a larger, round bias."""
        for scale in (scale for scale in _OTHER_BIASES if scale > self.sigma_b):
            if (edge := attempt("", edge_of_chaos, self.phi, scale)) and edge.stable:
                return self._best(edge_of_chaos, scale) or edge
        return None

    def _field(self, point: FixedPoint, name: str) -> Any:
        found = attempt(f"point.{name}", getattr, point, name)
        if isinstance(found, Missing) and found.error == NoClosedForm.__name__:
            return attempt(f"point.{name}", getattr, delivered(point._state, Form(self.digits + 1)), name)
        return found

    def pytorch(self) -> str:
        """Return the code that initializes a Linear or Conv `layer`: on the edge of chaos, or else by the gain."""
        if not (self.advised or self.gains[0]):
            return ""
        scales = (self.advised.sigma_w, self.advised.sigma_b) if self.advised else (self.gains[0], 0)
        weight, bias = (f"{float(scale):.{_CODE_DIGITS}g}" for scale in scales)
        weights = f"normal_(layer.weight, std={weight} / layer.weight[0].numel() ** 0.5)"  # That count is the fan-in.
        biases = f"normal_(layer.bias, std={bias})" if scales[1] else "zeros_(layer.bias)"
        return f"torch.nn.init.{weights}; torch.nn.init.{biases}"

    def _advice(self) -> Line:
        if not (point := self.advised):
            return ["There is no edge of chaos, so this is the gain, without a bias. ", self._at_the_gain(), _APPLY]
        which = "stable" if point.stable else "unstable"
        start: Line = ""
        if point.variance:
            size = (float(point.variance) - float(point.sigma_b) ** 2) / float(point.sigma_w) ** 2
            start = [
                "To start at its variance, give the inputs' entries the mean square ",
                _value(size, _ROW_DIGITS),
                ". ",
            ]
        return [
            f"This is the {which} point on the edge of chaos at ",
            _numbers(point, _ROW_DIGITS, "sigma_b"),
            ". ",
            start,
            _APPLY,
        ]

    def _at_the_gain(self) -> Line:
        """Say how the variance 1 and the gradients fare under the gain."""
        points = attempt("", fixed_points, self.phi, gain(self.phi), 0) or ()
        for point in points:
            if point.variance is None or math.isclose(point.variance, 1, rel_tol=10.0**-_ROW_DIGITS):
                return ["With it: ", _place(point, _ROW_DIGITS), ", ", _numbers(point, _ROW_DIGITS, "chi"), ". "]
        return ""

    @shielded
    def as_dict(self) -> dict[str, Any]:
        def data(value: Any) -> Any:
            if isinstance(value, FixedPoint):
                return {name: data(self._field(value, name)) for name in _FIELDS}
            if isinstance(value, tuple):
                return list(map(data, value))
            return cells.json_number(value, self.digits) if isinstance(value, mpmath.mpf) else cells.record(value)

        found = {"gain": self.gains[0], "centered_gain": self.gains[1], "edge_of_chaos": self.edge}
        found |= {
            "stable_edge_of_chaos": self.stable_edge,
            "critical_points": self.critical,
            "fixed_points": self.fixed,
        }
        settings = {"activation": cells.record(self.phi), "sigma_b": cells.record(self.sigma_b)}
        ending = {"fixed_points_are_proved_complete": self.is_complete, "pytorch": self.pytorch()}
        return settings | {name: data(value) for name, value in found.items()} | ending

    def _blocks(self) -> Iterator[Block]:
        yield Paragraph(["Initialization of ", heading_name(self.phi)], "heading")
        yield cells.definition(self.phi)
        gains = [
            [name, _value(value, self.digits)] for name, value in zip(("Plain", "Centred"), self.gains, strict=True)
        ]
        yield Table("lw", ["Gain", "for the variance 1, without bias"], gains)
        bias = equation(SIGMA_B, cells.formula(self.sigma_b))
        yield Table("lw", ["Edge of chaos", bias], self._edge_rows())
        if self.fixed is not None:
            rows = self._rows(self.fixed, _NO_FIXED_POINT, self._fixed_lines)
            rows.append(["Others", "none, by proof" if self.is_complete else "none was found by a search on samples"])
            yield Table("lw", ["Fixed points", separated([equation(SIGMA_W, cells.formula(self.sigma_w)), bias])], rows)
        yield Table("lw", ["Critical points", ""], self._rows(self.critical, "none was found", self._critical_lines))
        if code := self.pytorch():
            yield Paragraph("PyTorch", "heading")
            yield Paragraph(self._advice())
            yield Paragraph(code, "code")
        yield Paragraph(_KEY, "aside")

    def _edge_rows(self) -> list[Row]:
        if isinstance(edge := self.edge, Missing):
            return [["None" if edge.error == "InvalidInput" else "Not given", edge.reason]]
        rows: list[Row] = [["Weights", _numbers(edge, self.digits, "sigma_w")], ["Variance", self._variance(edge)]]
        if edge.variance == 0 and edge.stable:
            rows.append(["Note", "Without a bias the variance fades slowly with depth. A positive sigma_b holds it."])
        if not edge.stable:
            rows.append(["Warning", "A deep network drifts away from this variance, and so leaves the edge of chaos."])
        if self.stable_edge:
            rows.append(["Stable instead", _numbers(self.stable_edge, _CODE_DIGITS, "sigma_w", "sigma_b", "variance")])
        return rows

    def _variance(self, point: FixedPoint) -> Line:
        return [_place(point, self.digits), ", slope ", _value(point.slope, self.digits)]

    def _fixed_lines(self, point: FixedPoint) -> list[Line]:
        limit, depth = (_value(self._field(point, name), self.digits) for name in ("correlation", "depth_scale"))
        phase = [f"{point.phase}, ", *_numbers(point, self.digits, "chi")]
        return [self._variance(point), [phase, ", limiting correlation ", limit, ", depth scale ", depth]]

    def _critical_lines(self, point: FixedPoint) -> list[Line]:
        return [[*_numbers(point, self.digits, "sigma_w", "sigma_b"), ", ", _place(point, self.digits)]]

    def _rows(self, points: Any, none: str, lines: Callable[[FixedPoint], list[Line]]) -> list[Row]:
        if not points:
            return [["", points.reason if isinstance(points, Missing) else none]]
        return [["" if k else str(n), line] for n, point in enumerate(points, 1) for k, line in enumerate(lines(point))]
