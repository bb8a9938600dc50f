"""A polynomial in kernels with positive coefficients, which can be evaluated in anything that adds and multiplies."""

import operator
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, Generic, NamedTuple, TypeVar

import sympy

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import by_squaring
from symbolic_nk.symbols import KernelVariable

Part = TypeVar("Part", bound=Hashable)
Other = TypeVar("Other", bound=Hashable)

_name_of = lru_cache(maxsize=1024)(repr)


def symbol_of(index: int) -> sympy.Symbol:
    """Return the symbol that stands for a part."""
    return KernelVariable(f"k_{index + 1}", positive=True)


@dataclass(frozen=True)
class Polynomial(Generic[Part]):
    """A `formula` in the symbols of the `parts`. It is not multiplied out."""

    formula: sympy.Expr
    parts: tuple[Part, ...]

    @staticmethod
    def of(formula: sympy.Expr, operands: Mapping[sympy.Symbol, "Polynomial[Part]"]) -> "Polynomial[Part]":
        """Put polynomials in the place of symbols. The parts are sorted, so that k + l equals l + k."""
        used = {symbol: operand for symbol, operand in operands.items() if formula.has(symbol)}
        parts = sorted(dict.fromkeys(part for operand in used.values() for part in operand.parts), key=_name_of)
        if len(parts) > limits.COMBINED_KERNELS:
            raise InvalidInput(f"At most {limits.COMBINED_KERNELS} different kernels can be combined.")
        symbols = {part: symbol_of(index) for index, part in enumerate(parts)}
        formula = formula.xreplace({symbol: operand.written(symbols.__getitem__) for symbol, operand in used.items()})
        if (result := Polynomial(formula, tuple(parts))).degree > limits.EXPONENT:
            raise InvalidInput(f"A product holds at most {limits.EXPONENT:,} kernels, not {result.degree:,}.")
        return result

    @property
    def symbols(self) -> dict[sympy.Symbol, Part]:
        return {symbol_of(index): part for index, part in enumerate(self.parts)}

    @property
    def degree(self) -> int:
        """The largest number of kernels in one product."""
        return self.evaluate(lambda _: _Degree(1), lambda _: _Degree(0)).degree

    def written(self, formula_of: Callable[[Part], sympy.Expr]) -> sympy.Expr:
        """Return the formula with an expression in the place of each part."""
        return self.formula.xreplace({symbol: formula_of(part) for symbol, part in self.symbols.items()})

    def mapped(self, change: Callable[[Part], Other]) -> "Polynomial[Other]":
        """Return the same polynomial in other parts."""
        return Polynomial(self.formula, tuple(map(change, self.parts)))

    def evaluate(
        self, value_of: Callable[[Part], Any], number: Callable[[sympy.Expr], Any] = lambda value: value
    ) -> Any:
        """Return the value, given those of the parts. A `number` is always the right operand."""
        symbols = self.symbols

        def value(node: sympy.Expr) -> Any:
            if node in symbols:
                return value_of(symbols[node])
            if node.is_Pow:
                return by_squaring(value(node.base), int(node.exp))
            operation = operator.add if node.is_Add else operator.mul
            kernels = [argument for argument in node.args if not argument.free_symbols.isdisjoint(symbols)]
            result = reduce(operation, map(value, kernels))
            numbers = [argument for argument in node.args if argument not in kernels]
            return operation(result, number(node.func(*numbers))) if numbers else result

        return value(self.formula)


class _Degree(NamedTuple):
    degree: int

    def __add__(self, other: Any) -> "_Degree":
        return max(self, other)

    def __mul__(self, other: Any) -> "_Degree":
        return _Degree(self.degree + other.degree)
