"""Sums, products, multiples and powers of kernels: one polynomial, evaluated on each thing that its parts supply.

Where no part has a negative eigenvalue on the circle, nothing cancels. Then the parts' `Germ`s, which hold only their
leading terms, give the law. Otherwise the whole series at ±1 do, or the law is not derived.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cmp_to_key, partial
from typing import Any

import sympy
from flint import arb
from sympy import S
from sympy.printing.str import StrPrinter

from symbolic_nk.algebra.constants.signs import Facts, compare, is_zero, sign
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.errors import InvalidInput, Undecided, UndefinedKernel
from symbolic_nk.gram.derivatives.tiles import Jets, Side
from symbolic_nk.kernel.combined import presence
from symbolic_nk.kernel.combined.combined_source import CombinedSource
from symbolic_nk.kernel.combined.names import steps_with_suffix, with_suffix
from symbolic_nk.kernel.combined.polynomial import Polynomial, symbol_of
from symbolic_nk.kernel.core import KernelCore, Values
from symbolic_nk.kernel.explanation import term_lines
from symbolic_nk.kernel.formula.formula_spectrum import first_term_of
from symbolic_nk.kernel.values import are_unit_rows, as_float, finite
from symbolic_nk.numerics.balls import balls, deliver, to_ball
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import GUARD_BITS, bits_for, precision, shielded
from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.numbers import exact, with_positive_names
from symbolic_nk.spectrum.decay import PARITIES, Support
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.diagonal import Diagonal
from symbolic_nk.spectrum.domains.laws import Regularity
from symbolic_nk.spectrum.eigenvalues import measure_of_sphere
from symbolic_nk.spectrum.rkhs import not_positive_definite
from symbolic_nk.spectrum.singular_parts import BOTH, Germ, SingularTerm, is_unbounded, leading, term
from symbolic_nk.spectrum.smooth_laws import FactorialLaw
from symbolic_nk.spectrum.supports import CONSTANT, Degrees, last_degree
from symbolic_nk.spectrum.swings import InnerKink
from symbolic_nk.symbols import KernelVariable, brief

Piece = tuple[KernelCore, int]  # the even or the odd part of a kernel

_ORDERS_PAST_THE_FIRST = (S.One / 16, 1, 2, 4)  # how far a series is searched, past the parts' lowest exponent
_EXAMINED_DEGREES = 64  # that are searched for a negative eigenvalue
_MOST_FLOAT_FACTORS = 8  # The errors of the factors add up. With more, a table of the whole is the more accurate.


def coefficient(value: Any) -> sympy.Expr:
    """Return a number that may be added to a kernel, or multiply it. A name in text is a positive symbol."""
    number = exact(value, "A number that is combined with a kernel")
    is_text = isinstance(value, str)
    if number.atoms(KernelVariable) or (is_text and any(symbol.name == "t" for symbol in number.free_symbols)):
        raise InvalidInput(f"{brief(number)} is no number. For a formula in t, use DotProductKernel.")
    if is_text:
        number = with_positive_names(number)
    # A symbol whose sign is open is taken to stand for the values that are allowed.
    is_negative = number.is_nonpositive if number.free_symbols else sign(number) < 0
    if is_negative:
        raise InvalidInput(f"A kernel combines only with positive numbers, not with {brief(number)}.")
    return S.Zero if is_zero(number) else number


@dataclass(frozen=True, repr=False)
class CombinationCore(KernelCore):
    polynomial: Polynomial[KernelCore]

    @classmethod
    def _of(cls, operation: Callable[..., sympy.Expr], *operands: Any) -> Any:
        """Return the result of an operation on kernels and numbers."""
        symbols = [symbol_of(n) if isinstance(own, KernelCore) else coefficient(own) for n, own in enumerate(operands)]
        kernels = {symbol: own for symbol, own in zip(symbols, operands, strict=True) if isinstance(own, KernelCore)}
        return cls._built(operation(*symbols), kernels)

    @classmethod
    def _built(cls, formula: sympy.Expr, kernels: dict[sympy.Symbol, KernelCore]) -> Any:
        operands = {
            symbol: own.polynomial if isinstance(own, CombinationCore) else Polynomial(symbol_of(0), (own,))
            for symbol, own in kernels.items()
        }
        if not formula.has(*kernels):
            raise InvalidInput("A kernel times 0 is no kernel that has anything to compute. Leave that term out.")
        polynomial = Polynomial.of(formula, operands)
        if polynomial.formula == symbol_of(0):
            return polynomial.parts[0]
        result = cls(polynomial)
        if namesakes := _namesakes(result._symbols()):
            return result._substituted(namesakes)
        # Formulas in which terms may cancel are best examined as one.
        if (from_formula := result._from_formula()) and not result._is_definite(S.One):
            return from_formula(result.closed_form())
        return result

    @property
    def parts(self) -> tuple[Any, ...]:
        """The kernels that are combined, each once."""
        return self.polynomial.parts

    @shielded
    def closed_form(self) -> sympy.Expr:
        """Return κ as a sympy expression in ``t``. Raises NoClosedForm if a part has none."""
        return self.polynomial.written(lambda part: self._renamed(part, part.closed_form()))

    def _suffix(self, part: KernelCore) -> str:
        """Return the suffix of a part's abbreviations. It is empty if all other parts are formulas, which have none."""
        has_rival = any(other != part and not other._from_formula() for other in self.parts)
        return f"_k{self.parts.index(part) + 1}" if has_rival else ""

    def _renamed(self, part: KernelCore, value: sympy.Expr) -> sympy.Expr:
        return with_suffix(value, self._suffix(part))

    def _from_formula(self) -> Any:
        classes = {part._from_formula() for part in self.parts}
        return classes.pop() if len(classes) == 1 else None

    def _symbols(self) -> set[sympy.Symbol]:
        own = self.polynomial.formula.free_symbols - set(self.polynomial.symbols)
        return own.union(*(part._symbols() for part in self.parts))

    def _facts(self) -> Facts:
        return tuple(fact for part in self.parts for fact in part._facts())

    def _substituted(self, values: Values) -> Any:
        self.polynomial.evaluate(lambda _: S.One, lambda number: coefficient(substituted(number, values)))
        kernels = {
            symbol: part._substituted(own) if (own := {p: values[p] for p in part._symbols() if p in values}) else part
            for symbol, part in self.polynomial.symbols.items()
        }
        return self._built(substituted(self.polynomial.formula, values), kernels)

    def _options(self) -> dict[str, Any]:
        return {f"k{n}__{name}": own for n, part in enumerate(self.parts, 1) for name, own in part._options().items()}

    def _with_options(self, options: dict[str, Any]) -> Any:
        kernels = {
            symbol: part._with_options({name: options[f"k{n}__{name}"] for name in part._options()})
            for n, (symbol, part) in enumerate(self.polynomial.symbols.items(), 1)
        }
        return self._built(self.polynomial.formula, kernels)

    def _source(self) -> CombinedSource:
        self._require_values()
        return CombinedSource(self.polynomial.mapped(lambda part: part._source()))

    def _eigenvalues(self, d: int, degrees: list[int], digits: int | None, measure: str) -> Any:
        if self.polynomial.degree > 1 or self._source().positive or not self._is_definite(S(d)):
            return super()._eigenvalues(d, degrees, digits, measure)
        # A sum with a Laplacian in it. Its parts' eigenvalues are far cheaper than its values, and none is negative.
        values = {part: part._eigenvalues(d, degrees, digits and digits + 1, measure) for part in self.parts}
        with precision(bits_for(digits) + GUARD_BITS):
            total: Any = sum(balls(map(arb, values[part])) * to_ball(self._weight(part)) for part in self.parts)
            if (constant := self._constant) != 0:
                total = total + balls(to_ball(constant) * measure_of_sphere(d, measure) * (l == 0) for l in degrees)
            return deliver(total, digits)

    def _gram(self, X: Any, Y: Any) -> Any:
        self._require_values()
        if self.polynomial.degree > _MOST_FLOAT_FACTORS and are_unit_rows(X, Y) and not self._source().formulas:
            return super()._gram(X, Y)
        return finite(lambda: self.polynomial.evaluate(lambda part: part._gram(X, Y), as_float))

    def _diagonal(self, X: Any) -> Any:
        self._require_values()
        return finite(lambda: self.polynomial.evaluate(lambda part: part._diagonal(X), as_float))

    def _regularity(self, box: Box) -> Regularity:
        return Regularity.combined([part._regularity(box) for part in self.parts])

    def _near_diagonal(self, squares: Floats) -> Diagonal:
        return self.polynomial.evaluate(lambda part: part._near_diagonal(squares))

    def _jets(self, left: Side, right: Side) -> Jets:
        self._require_values()
        parts = self.polynomial.mapped(lambda part: part._jets(left, right))
        return lambda tile: parts.evaluate(lambda jets: jets(tile), as_float)

    def _expansion(self, at: int, order: sympy.Rational) -> Series:
        def series(part: KernelCore) -> Series:
            return part._expansion(at, order).truncate(order).map(partial(self._renamed, part))

        return self.polynomial.evaluate(series).truncate(order)

    def _value(self, point: sympy.Expr) -> sympy.Expr:
        return self.polynomial.written(lambda part: self._renamed(part, part._value(point)))

    def _is_definite(self, d: sympy.Expr) -> bool:
        return all(part._is_definite(d) for part in self.parts)

    def _acting(self, parity: int, kind: str | None = None) -> list[Piece]:
        """Return the pieces that contribute to a parity, or those of them that have one kind of support."""
        acting = self.polynomial.evaluate(
            lambda part: presence.Acting.of(part, Degrees(*part._support())), lambda _: presence.CONSTANT_ACTING
        ).pairs.get(parity, ())
        pieces = ((part, own) for part in self.parts for own in (0, 1) if (part, own) in acting)
        return [(part, own) for part, own in pieces if kind in (None, part._support()[own].kind)]

    def _may_cancel(self, parity: int, kind: str) -> bool:
        """Tell whether the leading terms of the pieces of one kind could cancel, or meet a factor that is 0."""
        if self.polynomial.degree > 1:
            return not all(part._is_definite(S.One) for part, _ in self._acting(parity))
        pieces = self._acting(parity, kind)
        meets_constant = self._constant != 0 and any(part._support()[own] == CONSTANT for part, own in pieces)
        return (len(pieces) > 1 or meets_constant) and not all(part._is_definite(S.One) for part, _ in pieces)

    def _support(self) -> tuple[Support, Support]:
        whole = self.polynomial.evaluate(lambda part: Degrees(*part._support()))
        for parity, support in enumerate((whole.even, whole.odd)):
            if support.kind == "singular" and self._may_cancel(parity, "singular"):
                self._singular_term(parity)
            elif support.kind != "singular" and self._may_cancel(parity, support.kind):
                raise Undecided(
                    f"The {PARITIES[parity]} degrees of these kernels may cancel, since one of them is not shown to be "
                    "positive definite. Use .eigenvalues, or pass .closed_form() to DotProductKernel."
                )
        return whole.even, whole.odd

    def _law_terms(self, parity: int, point: sympy.Expr, terms: dict[Piece, list[SingularTerm]]) -> list[SingularTerm]:
        """Return the terms at ±`point` that act on a parity, from those of the pieces that are singular there."""
        acting = self._acting(parity)
        is_singular_at_minus = any(terms.get((part, 0)) != terms.get((part, 1)) for part in self.parts)

        @cache
        def germ(part: KernelCore) -> Germ:
            even, odd = ([(e, self._renamed(part, c)) for e, c in terms.get((part, p), [])] for p in (0, 1))
            if even == odd:  # The part is singular only at the positive point.
                own = [term(exponent, BOTH, bracket) for exponent, bracket in even]
            else:
                own = [term(e, frozenset({p}), c / 2) for p, brackets in enumerate((even, odd)) for e, c in brackets]
            parities = frozenset(p for p in (0, 1) if (part, p) in acting)
            plus = minus = S.NaN  # the part's values at ±point, which only a product needs
            if self.polynomial.degree > 1 and parities and not any(is_unbounded(e) for e, *_ in own):
                plus = self._renamed(part, part._value(point))
                if is_singular_at_minus or len(parities) == 1:
                    minus = self._renamed(part, part._value(-point))
            if len(parities) == 1:  # Only the even or the odd part of it acts.
                plus = (plus + (-1) ** min(parities) * minus) / 2
            return Germ(term(S.Zero, parities, plus if parities else S.Zero, minus), terms=leading(own))

        return self.polynomial.evaluate(germ).brackets(parity)

    def _singular_exponent(self, parity: int) -> sympy.Expr:
        if self._may_cancel(parity, "singular"):
            return self._singular_term(parity).exponent
        return self._roughest(parity)[0]

    def _roughest(self, parity: int) -> tuple[sympy.Expr, list[Piece]]:
        """Return the lowest exponent of the pieces that act on a parity, and the pieces that have it."""
        exponents = {(part, own): part._singular_exponent(own) for part, own in self._acting(parity, "singular")}
        order = partial(compare, facts=self._facts())
        lowest = min(exponents.values(), key=cmp_to_key(order))
        return lowest, [piece for piece, own in exponents.items() if order(own, lowest) == 0]

    def _log_power(self, parity: int) -> sympy.Expr:
        if self._may_cancel(parity, "singular"):
            return super()._log_power(parity)
        return max(part._log_power(own) for part, own in self._roughest(parity)[1])

    def _singular_term(self, parity: int) -> SingularTerm:
        lowest, first = self._roughest(parity)
        if lowest is S.Infinity:
            return SingularTerm(lowest, S.Zero)
        if self._may_cancel(parity, "singular"):
            return first_term_of(self._expansion, parity, [lowest + more for more in _ORDERS_PAST_THE_FIRST])
        return self._law_terms(parity, S.One, {(part, own): [part._singular_term(own)] for part, own in first})[0]

    def _inner_kinks(self, parity: int) -> list[InnerKink]:
        kinks = [(part, kink) for part, own in self._acting(parity, "singular") for kink in part._inner_kinks(own)]
        is_known = self.polynomial.degree == 1 and len({part for part, _ in kinks}) == 1  # Nothing can cancel them.
        return [
            kink._replace(weight=kink.weight * self._weight(part) ** 2 if is_known else S.NaN) for part, kink in kinks
        ]

    @property
    def _constant(self) -> sympy.Expr:
        return self.polynomial.written(lambda _: S.Zero)

    def _weight(self, part: KernelCore) -> sympy.Expr:
        """Return the factor of a part in a sum."""
        return self.polynomial.formula.diff(symbol_of(self.parts.index(part)))

    def _reach(self, parity: int) -> sympy.Expr:
        return min((part._reach(own) for part, own in self._acting(parity, "smooth")), key=cmp_to_key(compare))

    def _smooth_terms(self, parity: int) -> list[SingularTerm]:
        point = self._reach(parity)
        nearest = ((part, own) for part, own in self._acting(parity, "smooth") if not compare(part._reach(own), point))
        return self._law_terms(parity, point, {(part, own): part._smooth_terms(own) for part, own in nearest})

    def _entire_law(self, parity: int, d: sympy.Expr) -> FactorialLaw:
        laws = [part._entire_law(own, d) for part, own in self._acting(parity, "smooth")]
        if all(law.waves for law in laws) and (exact_law := self._law_of_own_waves(parity, d)):
            return exact_law
        return FactorialLaw(*max((law.exponentials, law.degree) for law in laws))  # The fastest growth prevails.

    def _vanishing_degrees(self, d: sympy.Expr) -> tuple[list[int], int | None]:
        try:
            found = {part: part._vanishing_degrees(d) for part in self.parts}
        except UndefinedKernel:
            return self._examined(d)
        parts = {part: (Degrees(*part._support()), missing) for part, (missing, _) in found.items()}
        circles = {d == 1} if d.is_Integer else {True, False}
        first, *others = (presence.vanishing_degrees(self.polynomial, parts, is_circle) for is_circle in circles)
        if any(other != first for other in others):
            raise Undecided("Which eigenvalues are 0 depends on whether d is 1. Give d a value.")
        return first, min((count for _, count in found.values() if count), default=None)

    def _examined(self, d: sympy.Expr) -> tuple[list[int], int | None]:
        """Answer as `_vanishing_degrees` does, where a part is not positive definite but the whole may be."""
        if from_formula := self._from_formula():
            return from_formula(self.closed_form())._vanishing_degrees(d)
        if d.is_Integer and not self._symbols():
            values = self._eigenvalues(int(d), list(range(_EXAMINED_DEGREES)), None, "probability")
            if values.min() < 0:
                raise not_positive_definite(f"μ_{(values < 0).argmax()} is negative", d)
            signed = [part for part in self.parts if not part._is_definite(d)]
            last = max(last_degree(support) for part in signed for support in part._support())
            gaps = (l for part in self.parts if part not in signed for l in part._vanishing_degrees(d)[0])
            if self.polynomial.degree == 1 and max([last, *gaps]) < _EXAMINED_DEGREES and values.all():
                return [], None  # A polynomial that is added leaves the later eigenvalues as they are.
        raise Undecided(f"A part is not positive definite on S^{d}, and it is not known whether the whole is.")

    def _steps(self) -> Sequence[Step]:
        symbols = self.polynomial.symbols
        names = ", and ".join(f"{symbol} is {part!r}" for symbol, part in symbols.items())
        formula = Equation("κ", r"\kappa", self.polynomial.formula)
        note = " A name that ends in k1 belongs to k_1, and so on." * any(map(self._suffix, self.parts))
        steps = [Step("The combination", "Section 2", f"Here {names}.{note}", (formula,))]
        for symbol, part in symbols.items():
            own = steps_with_suffix(list(part._steps()), self._suffix(part))
            steps += [step._replace(title=f"{symbol}: {step.title}") for step in own]
        lines = list[Equation]()
        for parity in self._parities("singular"):
            if (first := self._singular_term(parity)).exponent is not S.Infinity:
                lines += term_lines(parity, first, is_brief=True)
        text = "In a sum the singular terms add. In a product, each is multiplied by the other factors' values at its "
        text += "point, and two unbounded terms multiply. The term with the slowest decay decides. "
        text += (
            "Nothing cancels, since each part is positive definite."
            if self._is_definite(S.One)
            else "Where terms could cancel, the whole series at ±1 are combined."
        )
        return [*steps, Step("The combined terms", "Proposition B.2, extended", text, tuple(lines))]

    def written(self, name_of: Callable[[Any], str]) -> str:
        """Return the polynomial as text, with a name for each part."""
        names = {symbol: name_of(part) for symbol, part in self.polynomial.symbols.items()}
        return _NamePrinter(names).doprint(self.polynomial.formula)

    def __repr__(self) -> str:
        return self.written(repr)

    def _repr_latex_(self) -> str:
        rows = [rf"\kappa &= {sympy.latex(self.polynomial.formula)}"]
        rows += [
            rf"{sympy.latex(symbol)} &: \quad {part._repr_latex_().strip('$')}"  # type: ignore[attr-defined]
            for symbol, part in self.polynomial.symbols.items()
        ]
        return r"$\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}$"


class _NamePrinter(StrPrinter):
    def __init__(self, names: dict[sympy.Symbol, str]) -> None:
        super().__init__()
        self._names = names

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self._names.get(symbol, symbol.name)


def _namesakes(symbols: set[sympy.Symbol]) -> Values:
    """A name is one parameter. Map each symbol to the one of its name that assumes the most, if that is another."""
    chosen = {own.name: own for own in sorted(symbols, key=lambda own: (len(own.assumptions0), sympy.srepr(own)))}
    values = {own: chosen[own.name] for own in symbols if own != chosen[own.name]}
    for own, other in values.items():
        if not own.assumptions0.items() <= other.assumptions0.items():
            raise InvalidInput(f"The parts make different assumptions on {own}. Use one symbol, or two names.")
    return values
