"""The findings of a report as plain data, for JSON."""

from collections.abc import Callable
from typing import Any

import mpmath
import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import has_parameters
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import accurate, to_mpf
from symbolic_nk.report.cells import condition, json_exact, json_number
from symbolic_nk.report.findings import (
    DIGITS,
    ActivationFindings,
    CaseFindings,
    KernelFindings,
    Missing,
    Regularity,
    Sample,
)
from symbolic_nk.spectrum.decay import PARITIES, Decay, ParityDecay
from symbolic_nk.spectrum.measured import MeasuredDecay
from symbolic_nk.spectrum.rkhs import RKHS

Record = dict[str, Any]


def unless_missing(value: Any, record: Callable[[Any], Any]) -> Any:
    """Return the record of a part, or of the reason why it is missing."""
    if isinstance(value, Missing):
        return {"error": value.error, "reason": value.reason}
    return None if value is None else record(value)


def case_record(case: CaseFindings) -> Record:
    """Return one case."""
    return {
        "condition": condition_record(case.condition),
        "activations": [_activation(found) for found in case.activations],
        "nngp": unless_missing(case.nngp, _kernel),
        "ntk": unless_missing(case.ntk, _kernel),
    }


def condition_record(value: Any) -> str | None:
    """Return a condition on the parameters; None if there is none."""
    return None if value is S.true else condition(value).text


def formula_record(phi: Activation) -> Record:
    """Return an activation's name, and a formula that reads back."""
    return {"name": phi.name, "formula": str(phi)}


def regularity_record(parts: tuple[Regularity | Missing, ...]) -> Record:
    """Return a row of Table 1."""
    return {
        name: unless_missing(part, lambda r: {"smoothness": json_exact(r.smoothness), "degree": json_exact(r.degree)})
        for name, part in zip(("phi", *PARITIES), parts, strict=True)
    }


def rkhs_record(space: RKHS) -> Record:
    """Return an RKHS."""
    parts = {
        name: {"order": json_exact(part.order), "last_degree": part.last_degree}
        for name, part in zip(PARITIES, (space.even, space.odd), strict=True)
    }
    return {"space": str(space), **parts, "basis": space.basis}


def _activation(found: ActivationFindings) -> Record:
    pieces = [{"from": json_exact(i.start), "to": json_exact(i.end), "formula": str(e)} for i, e in found.phi.pieces]
    plus, minus = (unless_missing(term, json_exact) for term in found.dual)
    return {
        **formula_record(found.phi),
        "pieces": pieces,
        "assumption_4": unless_missing(found.assumption_4, lambda a: {"holds": a.holds, "reason": a.reason}),
        "kinks": unless_missing(
            found.kinks,
            lambda kinks: [
                {"at": json_exact(at), "order": order, "jumps": list(map(json_exact, jumps))}
                for at, order, jumps in kinks
            ],
        ),
        "regularity": regularity_record(found.regularity),
        "hermite_coefficients": unless_missing(found.hermite, lambda values: list(map(_number, values))),
        "dual_singular_term": {"+1": plus, "-1": minus, "basis": found.dual_basis},
    }


def _kernel(found: KernelFindings) -> Record:
    return {
        "decay": unless_missing(found.decay, _decay),
        "measured_decay": unless_missing(found.measured, _measured),
        "rkhs": unless_missing(found.rkhs, rkhs_record),
        "path_smoothness": unless_missing(
            found.rkhs, lambda space: {"order": json_exact(space.paths.order), "basis": space.paths.basis}
        ),
        "eigenvalues": unless_missing(found.eigenvalues, lambda samples: list(map(_sample, samples))),
        "law_is_reached": found.law_is_reached,
        "derivation": unless_missing(found.derivation, str),
    }


def _decay(decay: Decay) -> Record:
    return {"even": _parity_decay(decay.even), "odd": _parity_decay(decay.odd), "basis": decay.basis}


def _parity_decay(part: ParityDecay) -> Record:
    return {
        "kind": part.kind,
        "exponent": json_exact(part.exponent),
        "constant": json_exact(part.constant),
        "constant_value": _value(part.constant),
        "last_degree": part.last_degree,
    }


def _value(constant: sympy.Expr | None) -> float | str | None:
    try:
        return None if constant is None or has_parameters(constant) else _number(to_mpf(accurate(constant, 48), 48))
    except PrecisionError:
        return None


def _measured(measured: MeasuredDecay) -> Record:
    forms = {name: unless_missing(getattr(measured, name), lambda form: dict(vars(form))) for name in PARITIES}
    return {**forms, "basis": measured.basis}


def _sample(sample: Sample) -> Record:
    values = {"eigenvalue": sample.value, "law": sample.law, "ratio": sample.ratio}
    return {"degree": sample.degree, **{name: _number(value) for name, value in values.items()}}


def _number(value: Any) -> Any:
    return json_number(value, DIGITS) if isinstance(value, mpmath.mpf) else json_exact(value)
