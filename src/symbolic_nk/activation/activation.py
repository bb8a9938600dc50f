"""An activation function: breakpoints, and the analytic formulas between them."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean
from sympy.polys.polyerrors import BasePolynomialError

from symbolic_nk import limits
from symbolic_nk.activation.assumption import Assumption, assumption_4, has_moments
from symbolic_nk.activation.cases import Family, Watch, condition_of, degree_of, family_of, smoothness_of, split
from symbolic_nk.activation.sources import expression_of, name_of, parameter_values
from symbolic_nk.algebra.germs import Powers
from symbolic_nk.algebra.pieces import Cover, Piece, differentiated, parity_part, without_jumps
from symbolic_nk.algebra.spans import Spans
from symbolic_nk.errors import Error, InvalidInput, Undecided, UndefinedKernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.symbols import brief, parameters_of, x

if TYPE_CHECKING:
    from symbolic_nk.algebra.plane.edge import Singularity

R = TypeVar("R")

_SIDES = {"+": 1, "-": -1}


@shielded
def _guarded(step: Callable[..., R], *arguments: Any) -> R:
    """Run a symbolic step, so that only the library's own errors escape."""
    try:
        return step(*arguments)
    except Error:
        raise
    except (TypeError, ValueError, ArithmeticError, NotImplementedError, MemoryError, BasePolynomialError) as error:
        # How sympy fails on a degenerate expression, such as a comparison with a complex number.
        raise Undecided(f"Sympy cannot handle this formula: {brief(error)}. Write it in a simpler form.") from error


_cached: Callable[..., Any] = lru_cache(maxsize=4096)(_guarded)


class Activation:
    r"""A real function :math:`\varphi(x)` that is analytic between finitely many breakpoints.

    Parameters
    ----------
    source : str, sympy.Expr, callable or Activation
        A catalogue name, a formula, an expression in one symbol or in one named x, a Python function of NumPy,
        math, sympy, PyTorch, JAX or Keras operations, a module or a layer. Other symbols are real parameters.
    **values
        Values for the parameters of the formula or of the catalogue entry; a symbol brings its assumptions.

    Raises
    ------
    InvalidInput
        If the formula is malformed, or has a pole, a value that is not real, a negative or irrational power,
        infinitely many kinks or no Gaussian moments.
    Undecided
        If the kinks cannot be found or put in order.

    Examples
    --------
    >>> Activation("elu", alpha="1/2")
    Activation('exp(x)/2 - 1/2 if x < 0 else x')
    >>> Activation("x*|x|").smoothness
    2
    """

    __slots__ = ("_family", "_hash", "name", "parameters")
    _family: Family
    _hash: int
    name: str | None
    """The catalogue's name for it, the formula as it was typed, or the name that pasted code defines; else None."""
    parameters: tuple[sympy.Symbol, ...]
    """The free symbols other than x, in the order of their names."""

    def __new__(cls, source: object, /, **values: object) -> "Activation":
        if isinstance(source, Activation):
            return source.subs(**values) if values else source
        if isinstance(source, str) and not values:
            return _cached(_read, source)
        return _made(_cached(family_of, _guarded(expression_of, source, values)), name_of(source, values))

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("An activation is immutable.")

    __delattr__ = __setattr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Activation) and self._family[:2] == other._family[:2]

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (self._family, self.name)

    def __repr__(self) -> str:
        text = str(self)
        shown = self.name if self.name and len(text) > 100 else text
        return f"Activation({shown!r})" + ("" if self.condition is S.true else f" where {self.condition}")

    def __str__(self) -> str:
        branches = [f"{expr} if x < {point} else " for expr, _, point in self._cover.joints]
        return "".join(branches) + str(self._cover.formulas[-1])

    def _repr_latex_(self) -> str:
        rows = [("{2} & " + interval_template(*span[:2])).format(*map(sympy.latex, span)) for span in self.spans]
        cases = r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
        formula = cases if self._cover.breakpoints else sympy.latex(self._cover.formulas[0])
        where = "" if self.condition is S.true else rf" \quad \text{{where }} {sympy.latex(self.condition)}"
        return rf"$\displaystyle \varphi(x) = {formula}{where}$"

    def __call__(self, values: Any) -> Any:
        """Return the float64 values on a number or an array. At a jump, the mean of the two sides.

        Examples
        --------
        >>> Activation("heaviside")([-1, 0, 2]).tolist()
        [0.0, 0.5, 1.0]
        """
        from symbolic_nk.activation.float_values import evaluate

        self.require_numeric()
        return evaluate(self._cover, values)

    @property
    def expr(self) -> sympy.Expr:
        """The activation as one sympy expression in x."""
        return _cached(Cover.as_expression, self._cover)

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """The pairs of an open interval and the analytic formula on it, from left to right."""
        return tuple(Piece(sympy.Interval.open(low, high), expr) for low, high, expr in self.spans)

    @property
    def spans(self) -> Spans:
        """The same as triples of two ends and a formula, which cost less to build than sympy's intervals."""
        return self._cover.spans

    @property
    def breakpoints(self) -> tuple[sympy.Expr, ...]:
        """The ends of the pieces: the kinks, and the points at which two pieces join smoothly but not analytically."""
        return self._cover.breakpoints

    @property
    def condition(self) -> Boolean:
        """What an activation from `cases` assumes of its parameters; true for any other."""
        return self._family.case.condition

    @property
    def is_zero(self) -> bool:
        """Whether this is the zero function, for all values of the parameters."""
        return self._cover.formulas == (S.Zero,)

    @property
    def kinks(self) -> tuple[sympy.Expr, ...]:
        """The points where some derivative jumps, ascending; with parameters, for all but special values."""
        return tuple(_cached(Cover.kinks, self._cover))

    @property
    def smoothness(self) -> sympy.Expr:
        """The lowest order of a jump (Definition 6) or a fractional power: a number, ``oo``, or a ``Piecewise``.

        Examples
        --------
        >>> Activation("x if x > 0 else a*(exp(x) - 1)").smoothness
        Piecewise((2, Eq(a, 1)), (1, True))
        >>> Activation("relu(x)^1.3").smoothness
        13/10
        """
        return _cached(smoothness_of, self._family)

    @property
    def strip(self) -> sympy.Expr:
        """The half-width of the widest strip around the real line in which it is analytic; 0 if it has a breakpoint.

        Examples
        --------
        >>> [Activation(name).strip for name in ("tanh", "mish", "gelu", "relu")]
        [pi/2, 3*pi/4, oo, 0]
        """
        from symbolic_nk.algebra.plane.edge import strip_of

        return _cached(strip_of, self._cover)

    @property
    def singularities(self) -> tuple["Singularity", ...]:
        """Those on the upper edge of the `strip`, from left to right. With a breakpoint, they are the kinks.

        `Undecided` if they are infinitely many, or if one is of no finite order.

        Examples
        --------
        >>> Activation("silu").singularities
        (<pole of order 1 at I*pi, coefficient I*pi>,)
        >>> Activation("relu").singularities
        (<kink of order -1 at 0, coefficient 1>,)
        """
        from symbolic_nk.algebra.plane.edge import singularities_of

        return _cached(singularities_of, self._cover)

    @property
    def degree(self) -> int | sympy.Expr | None:
        """A polynomial's degree, ``-oo`` for zero, else None. `Undecided` if it depends on a parameter.

        Examples
        --------
        >>> Activation("silu").odd.degree
        1
        """
        return _cached(degree_of, self._family)

    @property
    def even(self) -> "Activation":
        """The even part, (φ(x) + φ(−x))/2."""
        return _cached(_derived, self, parity_part, 1, self.facts)

    @property
    def odd(self) -> "Activation":
        """The odd part, (φ(x) − φ(−x))/2."""
        return _cached(_derived, self, parity_part, -1, self.facts)

    @property
    def assumption_4(self) -> Assumption:
        """Whether Assumption 4 holds (smooth away from 0, polynomially bounded derivatives, not zero), and why.

        Examples
        --------
        >>> Activation("relu6").assumption_4.reason
        'it has a kink away from 0, at 6'
        """
        return _cached(assumption_4, self._cover, self.facts, tuple(dict(self._family.case.whole)))

    def require_numeric(self) -> None:
        """Raise `InvalidInput`, naming the parameters, if there are any."""
        if parameters := self.parameters:
            raise InvalidInput(
                f"A number needs a value for the parameter {', '.join(map(str, parameters))}. "
                f"Give it one, as in phi.subs({parameters[0]}=1)."
            )

    def require_moments(self) -> None:
        """Raise `Undecided` if the kernels do not exist for some values of the parameters."""
        for point, order in _cached(Cover.kinks, self._cover).items():
            if (order + S.Half).is_nonpositive:  # Only a derivative can have such a power.
                raise UndefinedKernel(f"The power {order} at {point} has no finite mean square, so there is no kernel.")
        if self.parameters and not _cached(has_moments, self._cover, self.facts):
            raise Undecided(
                f"For some values of {', '.join(map(str, self.parameters))} the activation grows like exp(c·x²), and "
                "has no kernel. Give them values, or assumptions such as Symbol('b', negative=True)."
            )

    def smoothness_at(self, at: object = 0) -> sympy.Expr:
        """Return the lowest order that jumps at a point, or ``oo``; with parameters, for all but special values.

        Examples
        --------
        >>> [Activation("relu6").smoothness_at(point) for point in (3, 6)]
        [oo, 1]
        """
        return _cached(Cover.smoothness_at, self._cover, self._point(at), self.facts)

    def limit(self, k: int, side: str, at: object = 0) -> sympy.Expr:
        """Return the `k`-th derivative at a point, from the right (``"+"``) or from the left (``"-"``).

        Past a fractional power it is ``oo`` or ``-oo``.

        Examples
        --------
        >>> Activation("sin(x)/x").limit(2, "+")
        -1/3
        """
        if not (isinstance(side, str) and side in _SIDES):
            raise InvalidInput(f"side must be '+' or '-', not {brief(repr(side))}.")
        order = whole_number(k, "k", 0, limits.JUMP_ORDER)
        return _cached(Cover.one_sided, self._cover, order, _SIDES[side], self._point(at), self.facts)

    def jump(self, k: int, at: object = 0) -> sympy.Expr:
        r"""Return the jump of the `k`-th derivative at a point, right minus left.

        At 0 this is :math:`\Delta_k(\varphi)` of Definition A.6. A jump that vanishes is exactly 0.
        A derivative that is unbounded there has no jump, and raises `InvalidInput`.

        Examples
        --------
        >>> [Activation("elu(alpha=a)").jump(k) for k in range(3)]
        [0, 1 - a, -a]
        """
        order = whole_number(k, "k", 0, limits.JUMP_ORDER)
        return _cached(Cover.jump, self._cover, order, self._point(at), self.facts)

    def powers(self, order: sympy.Expr | int, side: int, at: sympy.Expr) -> Powers:
        """Return the coefficients of the powers below `order` of the distance to a point, on one side (±1) of it."""
        return _cached(Cover.powers, self._cover, order, side, at, self.facts)

    def kink_terms(self, order: sympy.Expr | int, at: sympy.Expr) -> dict[int, Powers]:
        """Return the `powers` of both sides, once the left side's whole powers are subtracted on both."""
        return _cached(Cover.kink_terms, self._cover, order, at, self.facts)

    def kink_coefficients(self, at: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """Return the coefficients of the first of those terms at a kink, on its right and on its left."""
        return _cached(Cover.kink_coefficients, self._cover, at)

    def derivative(self) -> "Activation":
        """Return the derivative, taken piece by piece: a jump leaves no trace in it.

        It is unbounded at a power below 1.

        Examples
        --------
        >>> Activation("relu").derivative()
        Activation('0 if x < 0 else 1')
        """
        return _cached(_derived, self, differentiated)

    def decompose(self, m: int) -> tuple[tuple[sympy.Expr, ...], "Activation"]:
        r"""Return the jumps :math:`\Delta_0, \dots, \Delta_{m-1}` at 0 and the remainder of Lemma C.15.

        .. math:: \varphi_m = \varphi - \sum_{k < m} \Delta_k \frac{\operatorname{sgn}(x) x^k}{2\,k!}

        Examples
        --------
        >>> Activation("relu").decompose(2)
        ((0, 1), Activation('x/2'))
        """
        jumps = tuple(self.jump(k) for k in range(whole_number(m, "m", 0, limits.JUMP_ORDER)))
        return jumps, _cached(_derived, self, without_jumps, jumps, self.facts)

    def subs(self, values: Mapping[Any, object] | None = None, /, **named: object) -> "Activation":
        """Return the activation with values for some parameters, given by name or in a dictionary.

        Examples
        --------
        >>> Activation("max(a*x, x)").subs(a=0.1)
        Activation('x/10 if x < 0 else x')
        """
        if not isinstance(values, Mapping | None):
            raise InvalidInput("subs takes values by name, as in phi.subs(a=1), or in a dictionary.")
        known = parameters_of(_cached(Family.formula, self._family))
        given = _guarded(parameter_values, known, {**(values or {}), **named})
        return _cached(_with_values, self._family, tuple(given.items()))

    def cases(self) -> tuple[tuple[Boolean, "Activation"], ...]:
        """Return pairs of a condition on the parameters and the activation under it.

        The conditions exclude one another. Within a case the smoothness and the polynomial degree of the
        activation, of its even part and of its odd part are fixed, and its activation knows that.

        Examples
        --------
        >>> [(condition, phi.smoothness) for condition, phi in Activation("leaky_relu(x, a)").cases()]
        [(Eq(a, -1), 1), (Eq(a, 1), oo), (Ne(a, -1) & Ne(a, 1), 1)]
        """
        return _cached(_cases, self._family) if self.parameters else ((S.true, self),)

    @property
    def _cover(self) -> Cover:
        return self._family.cover

    @property
    def facts(self) -> tuple[sympy.Expr, ...]:
        """The expressions in the parameters that are positive: by its `condition`, or as exponents."""
        return _cached(Family.facts, self._family) if self.parameters else ()

    def _point(self, at: object) -> sympy.Expr:
        point = exact(at, "at")
        if isinstance(at, str):
            point = point.xreplace({sympy.Symbol(p.name, real=True): p for p in self.parameters})
        if point.has_free(x):
            raise InvalidInput("at must be a point, not a formula in x.")
        return point


def interval_template(low: sympy.Expr, high: sympy.Expr) -> str:
    """Return the condition on x between two breakpoints, with the fields 0 and 1 for them."""
    return "x < {1}" if low is S.NegativeInfinity else "x > {0}" if high is S.Infinity else "{0} < x < {1}"


def _made(family: Family, name: str | None = None) -> Activation:
    phi = object.__new__(Activation)
    parameters = parameters_of(*family.cover.breakpoints, *family.cover.formulas)
    for slot, value in zip(Activation.__slots__, (family, hash(family[:2]), name, parameters), strict=True):
        object.__setattr__(phi, slot, value)
    return phi


def activation_of(function: sympy.Expr) -> Activation:
    """Return a formula in x that the library has derived. Unlike a user's, it may be unbounded at a kink."""
    return _made(_cached(family_of, function, True))


def _read(text: str) -> Activation:
    return _made(family_of(expression_of(text, {})), name_of(text, {}))


def _derived(phi: Activation, operation: Callable[..., Cover], *arguments: Any) -> Activation:
    return _made(Family(operation(phi._cover, *arguments), phi._family.case))


def _with_values(family: Family, values: tuple[tuple[sympy.Symbol, sympy.Expr], ...]) -> Activation:
    member = family.given(dict(values))
    if member is None:
        raise InvalidInput(f"This case holds only where {family.case.condition}. Substitute in the whole family.")
    return _made(member)


def _cases(family: Family) -> tuple[tuple[Boolean, Activation], ...]:
    return tuple((condition_of(values, member), _made(member)) for values, member in split(family, Watch.PARTS))
