"""Keeping apart the abbreviations of different kernels. Each network calls its second variance q_2."""

import sympy

from symbolic_nk.algebra.constants.named import Abbreviation, Rule, definitions, named_under
from symbolic_nk.algebra.constants.printing import in_full
from symbolic_nk.document.blocks import Equation, Step


def with_suffix(expr: sympy.Expr, suffix: str) -> sympy.Expr:
    """Return the same value with a suffix on the name of each abbreviation."""
    rule: Rule = {}
    for number in named_under(expr) if suffix else ():
        if isinstance(number, Abbreviation):
            rule[number] = Abbreviation(number.definition.xreplace(rule), number.name + suffix, number.parts[2])
        elif rule:  # An integral may have a named variance.
            rule[number] = type(number)(*(part.xreplace(rule) for part in number.parts))
    return expr.xreplace(rule)


def steps_with_suffix(steps: list[Step], suffix: str) -> list[Step]:
    """Return one kernel's steps with a suffix on each abbreviation and each variance, also where it is defined."""
    values = sympy.Tuple(*(line.value for step in steps for line in step.equations if _is_formula(line)))
    names, renamed = {name.name for name in definitions(values)}, iter(with_suffix(values, suffix))

    def changed(line: Equation) -> Equation:
        if suffix and (line.text in names or line.text.startswith("q_")):
            line = line._replace(text=line.text + suffix, latex=in_full(sympy.Symbol(line.text + suffix)))
        return line._replace(value=next(renamed)) if _is_formula(line) else line

    return [step._replace(equations=tuple(map(changed, step.equations))) for step in steps]


def _is_formula(line: Equation) -> bool:
    return isinstance(line.value, sympy.Expr)
