"""The value of a formula at numbers. Each notion is computed by its `meaning`, which knows nothing of the proof."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import mpmath
import sympy

from proofs_checks.proving.formulas import At, Choice, ForAll, Map, in_range, unfolded
from symbolic_nk.errors import InvalidInput

# "For all x" is tried on those of these values that x may take.
SAMPLES = [sympy.Rational(value) for value in ("0", "1", "-1", "2", "3", "4", "7", "1/3", "-2/5", "9/10")]
# Rounded numbers count as equal if they differ only in so many of the run's last digits.
_NOISY_DIGITS = 4


def evaluate(formula: Any, values: Mapping[str, Any]) -> Any:
    """Return a truth value, a sympy number, or whatever a meaning returns. `values` has the entry ``digits``."""
    formula = formula if getattr(formula, "meaning", None) else unfolded(formula)
    value = partial(evaluate, values=values)
    match formula:
        case sympy.Symbol(name=name):
            if name not in values:
                raise InvalidInput(f"A case of the cross-check gives no value for {name}.")
            return _as_sympy(values[name])
        case sympy.logic.boolalg.BooleanAtom():
            return bool(formula)
        case sympy.And() | sympy.Or():
            # Conditions on the parameters come first: they may spare a computation, or say that it has no value.
            parts = map(value, sorted(formula.args, key=_notions))
            return all(parts) if isinstance(formula, sympy.And) else any(parts)
        case sympy.Not(args=[part]):
            return not value(part)
        case sympy.Implies(args=[condition, conclusion]):
            return not value(condition) or value(conclusion)
        case Choice(args=[condition, then, otherwise]):
            return value(then if value(condition) else otherwise)
        case ForAll(args=[variable, body]):
            allowed = (sample for sample in SAMPLES if value(in_range(variable, sample)))
            return all(evaluate(body, {**values, variable.name: sample}) for sample in allowed)
        case Map(args=[variable, body]):
            return lambda point: evaluate(body, {**values, variable.name: point})
        case At(args=[f, point]):
            return _as_sympy(value(f)(value(point)))
    if formula.is_Relational:
        return bool(formula.func(_sign_of_difference(value(formula.lhs), value(formula.rhs), values["digits"]), 0))
    if hasattr(formula, "shown"):
        if formula.meaning is None:
            raise InvalidInput(f"The notion {formula.shown} has no meaning to compute. Give it one, or no cases.")
        context = {name: values[name] for name in getattr(formula.meaning, "context", ()) if name in values}
        return _as_sympy(formula.meaning(*map(value, formula.args), **context))
    return formula.func(*map(value, formula.args)) if formula.args else formula


@lru_cache(maxsize=4096)
def _notions(formula: Any) -> int:
    return len(formula.atoms(sympy.core.function.Application))


def needs(*names: str) -> Any:
    """Mark a meaning that also takes these entries of the case by name, such as ``digits`` or ``sigma_w``."""

    def marked(meaning: Any) -> Any:
        meaning.context = names
        return meaning

    return marked


def _as_sympy(value: Any) -> Any:
    if isinstance(value, mpmath.mpf):
        return sympy.Float(value, mpmath.mp.dps)
    is_number = hasattr(value, "denominator") and not isinstance(value, bool)
    return sympy.S(value) if is_number else value


def _sign_of_difference(left: Any, right: Any, digits: int) -> int:
    if not isinstance(left, sympy.Expr) or not isinstance(right, sympy.Expr):
        return int(left != right)
    if left == right:
        return 0
    difference = left - right
    if not difference.is_Rational and difference.is_finite:
        left, right = sympy.N(left, mpmath.mp.dps), sympy.N(right, mpmath.mp.dps)
        difference = left - right
        if abs(difference) <= max(abs(left), abs(right), 1) / sympy.Integer(10) ** (digits - _NOISY_DIGITS):
            return 0
    return int(sympy.sign(difference))
