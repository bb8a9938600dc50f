"""The cells of Table 1, and the step that decides them for an activation with one formula on each side of 0."""

from functools import cached_property, lru_cache
from typing import Any

import sympy
from sympy import And, Expr, Not, erf, exp, oo

from proofs_checks.proving.formulas import Map, Ne, predicate, unfolded
from proofs_checks.proving.printing import as_text
from proofs_checks.proving.steps import Step, Textbook
from proofs_checks.theory.activations import HasSmoothness, IsZero, Smooth
from proofs_checks.theory.functions import EvenPart, Glued, OddPart, Polynomial
from proofs_checks.theory.symbols import x

_HIGHEST_ORDER = 8
HasDegree = predicate("{0} is a polynomial of degree {1}", lambda f, degree: f.degree == degree)
Transcendent = predicate("{0} is smooth and no polynomial", stands_for=lambda f: And(Smooth(f), Not(Polynomial(f))))

# `derived` applies these rules itself. A row cites them so that they are listed among what it trusts.
RULES = Textbook(
    "the rules of calculus: polynomials, exp and erf are smooth, as are their sums, products, compositions and "
    "quotients without poles. The first jump at 0 is the first derivative in which the two sides differ. A "
    "polynomial whose second derivative tends to 0 is affine",
    sympy.true,
)


def glued(left: Any, right: Any) -> Any:
    return Glued(Map(x, left), Map(x, right))


def _sides(f: Any) -> tuple[Expr, Expr]:
    """Return the formulas of a glued function, or of one of its parts, to the left and the right of 0."""
    if f.func is Glued:
        return f.args[0].args[1], f.args[1].args[1]
    sign, (left, right) = 1 if f.func is EvenPart else -1, _sides(f.args[0])
    return (left + sign * right.subs(x, -x)) / 2, (right + sign * left.subs(x, -x)) / 2


def _plain(formula: Expr) -> Expr:
    """Return a formula as a multiple of one power of x if cancelling makes it so, and otherwise as it is."""
    cancelled = (
        sympy.powsimp(sympy.cancel(sympy.expand(formula.rewrite(exp)))) if formula.has(exp, sympy.tanh) else formula
    )
    cancelled = sympy.expand(cancelled)
    return formula if cancelled.as_coeff_exponent(x)[0].has(x) else cancelled


def _is_smooth(formula: Expr) -> bool:
    """Say whether a formula's build shows that it is smooth on the whole line."""
    if formula == x or not formula.has(x):
        return True
    if formula.is_Pow:
        base, power = formula.args
        is_regular = base.is_positive or (power.is_integer and power.is_nonnegative)
        return bool(is_regular) and _is_smooth(base) and _is_smooth(power)
    return isinstance(formula, sympy.Add | sympy.Mul | exp | erf) and all(map(_is_smooth, formula.args))


@lru_cache(maxsize=64)
def derived(f: Any) -> tuple[Any, Any, str]:
    """Return a function's cell, the condition on the parameters under which it is so, and the reason in words."""
    if not all(map(_is_smooth, _sides(f))):
        return sympy.false, sympy.false, "a side is not shown to be smooth"
    left, right = map(_plain, _sides(f))
    gap = _plain(right - left)
    if gap != 0:
        factor, power = gap.as_coeff_exponent(x)
        if not factor.has(x):
            return HasSmoothness(f, power), Ne(factor, 0), f"the sides differ by {as_text(gap)}"
        jumps = (sympy.simplify(gap.diff(x, order).subs(x, 0)) for order in range(_HIGHEST_ORDER))
        order, jump = next((order, jump) for order, jump in enumerate(jumps) if jump != 0)
        return HasSmoothness(f, order), Ne(jump, 0), f"the first jump is Δ_{order} = {as_text(jump)}"
    factor, power = right.as_coeff_exponent(x)
    if right == 0:
        return IsZero(f), sympy.true, "it is 0"
    if not factor.has(x):
        return HasDegree(f, power), Ne(factor, 0), f"it is {as_text(right)}"
    # A polynomial whose second derivative tends to 0 is affine.
    curvature = right.diff(x, 2)
    is_none = sympy.limit(curvature, x, oo) == 0 and curvature.subs(x, 1).is_zero is False
    return Transcendent(f), sympy.S(is_none), "it has one formula, whose second derivative tends to 0 and is not 0"


class Cells(Step):
    """Cells of Table 1. sympy differentiates the formulas, and Z3 shows that the deciding number is never 0."""

    @property
    def method(self) -> str:
        names = {Glued: "φ", EvenPart: "φ_even", OddPart: "φ_odd"}
        parts = {cell.args[0].func: cell.args[0] for cell in And.make_args(unfolded(self.claim))}
        return "; ".join(f"for {name}, {derived(parts[kind])[2]}" for kind, name in names.items() if kind in parts)

    @cached_property
    def failure(self) -> str | None:
        from proofs_checks.proving.solver import follows

        for cell in And.make_args(unfolded(self.claim)):
            found, condition, _ = derived(cell.args[0])
            if found != cell or not follows(condition, [], self.given):
                return f"it is not shown that {as_text(cell)}"
        return None
