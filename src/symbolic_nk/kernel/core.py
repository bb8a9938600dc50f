"""What each kind of kernel must supply, and the laws of decay that follow from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import Facts
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Step
from symbolic_nk.errors import Error, InvalidInput, NoClosedForm, Undecided
from symbolic_nk.gram.derivatives.tiles import Jets, Side
from symbolic_nk.gram.sphere import sphere_diagonal, sphere_gram
from symbolic_nk.kernel.waves import law_of_waves
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.spectrum import eigenvalues
from symbolic_nk.spectrum.decay import Basis, ParityDecay, Support, log_power_of, power_law
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.diagonal import Diagonal
from symbolic_nk.spectrum.domains.laws import Regularity
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw, SmoothLaw, geometric_law, root_exponential_law
from symbolic_nk.spectrum.source import Source
from symbolic_nk.spectrum.swings import InnerKink, swinging_decay
from symbolic_nk.symbols import t, x

Values = dict[sympy.Symbol, sympy.Expr]


def require_values(symbols: set[sympy.Symbol]) -> None:
    """Raise InvalidInput if there is a free parameter among these."""
    if names := sorted(symbol.name for symbol in symbols):
        raise InvalidInput(f"The parameter {names[0]} needs a value first, as in .subs({names[0]}=1).")


class KernelCore(ABC):
    """What `Kernel` builds its methods on. A subclass is an immutable value, and arguments reach it validated.

    The methods that take a `parity` describe the even (0) or the odd (1) part of κ. Which of them are asked depends
    on that part's `Support`.
    """

    @abstractmethod
    def closed_form(self) -> sympy.Expr:
        """Return κ as a sympy expression in ``t``, with no integral or infinite sum in it."""

    @abstractmethod
    def _symbols(self) -> set[sympy.Symbol]:
        """Return the free parameters."""

    @abstractmethod
    def _substituted(self, values: Values) -> Any:
        """Return the kernel with values for some of its `_symbols`."""

    @abstractmethod
    def _source(self) -> Source:
        """Return the kernel's values as balls; raise InvalidInput if a parameter is free."""

    @abstractmethod
    def _expansion(self, at: int, order: sympy.Rational) -> Series:
        """Return κ(at·(1 − eps)) to `order` or beyond, for `at` = ±1 and a positive `order`."""

    @abstractmethod
    def _support(self) -> tuple[Support, Support]:
        """Return the supports of the even and the odd part; raise Undecided if they are not certain."""

    @abstractmethod
    def _steps(self) -> Sequence[Step]:
        """Return the steps of `explain` up to the singular terms. The law and the RKHS follow them."""

    @abstractmethod
    def _value(self, point: sympy.Expr) -> sympy.Expr:
        """Return κ at ±1, or continued to a real point beyond. It is NaN where it is infinite or not known."""

    @abstractmethod
    def _singular_term(self, parity: int) -> SingularTerm:
        """Return the first singular term of κ(1 − eps) + (−1)^parity·κ(−1 + eps), for a singular part.

        Its exponent is ∞ if the part is singular only at `_inner_kinks`.
        """

    def _singular_exponent(self, parity: int) -> sympy.Expr:
        """Return that term's exponent, which can be known where its coefficient is not."""
        return self._singular_term(parity).exponent

    def _log_power(self, parity: int) -> sympy.Expr:
        """Return the power of log l in the law that this term gives."""
        return log_power_of(self._singular_term(parity))

    def _inner_kinks(self, parity: int) -> Sequence[InnerKink]:
        """Return the points inside (−1, 1) at which a singular part is not analytic."""
        return ()

    def _reach(self, parity: int) -> sympy.Expr:
        """Return the first point p ≥ 1 at which a smooth part is not analytic, or ∞.

        This and the next two methods raise an error that says why, where the answer is not derived.
        """
        raise NotImplementedError

    def _smooth_terms(self, parity: int) -> list[SingularTerm]:
        """Return the leading terms at ±`_reach`, where that is finite: saddles if it is 1, and otherwise one power."""
        raise NotImplementedError

    def _entire_law(self, parity: int, d: sympy.Expr) -> FactorialLaw:
        """Return the law of a part whose `_reach` is ∞."""
        raise NotImplementedError

    def _facts(self) -> Facts:
        """Return expressions in the parameters that must be positive, such as the p of relu(x)^p."""
        return ()

    def _basis(self) -> Basis:
        """Return what the supports and the exponents rest on."""
        return "extension"

    def _is_definite(self, d: sympy.Expr) -> bool:
        """Tell whether it is proved that no eigenvalue on S^d is negative. With d = ∞, on any sphere."""
        return True

    def _vanishing_degrees(self, d: sympy.Expr) -> tuple[list[int], int | None]:
        """Return the degrees within the supports whose eigenvalue is 0; raise UndefinedKernel if one is negative.

        The second result is the number of degrees that were examined, or None if all signs are proved.
        """
        return [], None

    def _from_formula(self) -> Any:
        """Return `DotProductKernel` if this kernel is no more than its formula, and otherwise None.

        The files that need this class come before it, and cannot import it.
        """
        return None

    def _options(self) -> dict[str, Any]:
        """Return the settings that a search for hyperparameters may change, by name."""
        return {}

    def _with_options(self, options: dict[str, Any]) -> Any:
        """Return the kernel with a value for each of its `_options`."""
        return self

    def _parities(self, kind: str) -> list[int]:
        """Return the parities whose `Support` is of this kind."""
        return [parity for parity, support in enumerate(self._support()) if support.kind == kind]

    def _require_values(self) -> None:
        require_values(self._symbols())

    def _eigenvalues(self, d: int, degrees: list[int], digits: int | None, measure: str) -> Any:
        return eigenvalues.eigenvalues(self._source(), d, degrees, digits, measure)

    def _gram(self, X: Any, Y: Any) -> Any:
        return sphere_gram(self._source(), X, Y)

    def _diagonal(self, X: Any) -> Any:
        return sphere_diagonal(self._source(), X)

    def _regularity(self, box: Box) -> Regularity:
        """Return how the kernel behaves on a box; raise an error that says why, where no law is derived."""
        raise InvalidInput(f"{self!r} is defined only on the sphere, so it has no law on a box. Use .decay(d).")

    def _near_diagonal(self, squares: Floats) -> Diagonal:
        """Return the kernel near points with these |x|², where it or a kernel that it is part of is rough."""
        raise NotImplementedError

    def _jets(self, left: Side, right: Side) -> Jets:
        """Return the function that gives the kernel's Taylor polynomials in its two inputs, for tiles of pairs."""
        raise InvalidInput(
            "This kernel is defined on the sphere only, so it has no derivatives in the columns of its inputs. "
            "Use NNGP, NTK or Dual, or laplacian(d) for the sphere's own Laplacian."
        )

    def _law_of_own_waves(self, parity: int, d: sympy.Expr) -> FactorialLaw | None:
        """Return the exact law of a closed form that is a sum of waves and exponentials, or else None."""
        with suppress(NoClosedForm, Undecided):
            if x not in self._symbols():
                return law_of_waves(self.closed_form().xreplace({t: x}), parity, d)
        return None

    def _smooth_law(self, parity: int, d: sympy.Expr) -> SmoothLaw:
        if (reach := self._reach(parity)) is S.Infinity:
            return self._entire_law(parity, d)
        terms = self._smooth_terms(parity)
        return root_exponential_law(terms, d) if reach == 1 else geometric_law(reach, terms[0], d)

    def _parity_decay(self, parity: int, d: sympy.Expr, count: int) -> ParityDecay:
        kind, last_degree = self._support()[parity]
        if kind == "finite":
            return ParityDecay(kind, (), last_degree)
        return self._smooth_decay(parity, d) if kind == "smooth" else self._power_decay(parity, d, count)

    def _smooth_decay(self, parity: int, d: sympy.Expr) -> ParityDecay:
        try:
            return ParityDecay("superpolynomial", smooth_law=self._smooth_law(parity, d))
        except Error as error:
            return ParityDecay("superpolynomial", reason=str(error))

    def _power_decay(self, parity: int, d: sympy.Expr, count: int) -> ParityDecay:
        def expansion(at: int, order: sympy.Rational) -> Series:
            return self._expansion(at, order).truncate(order)

        first = self._singular_term(parity)
        terms = () if first.exponent is S.Infinity else power_law(expansion, parity, first, d, count)
        kinks = self._inner_kinks(parity)
        return swinging_decay(terms, kinks, d) if kinks else ParityDecay("power", terms)
