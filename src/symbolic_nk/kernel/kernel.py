"""What every dot-product kernel on the sphere can do."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

import mpmath
import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.series.series import Series, as_exponent
from symbolic_nk.algebra.solving import admits
from symbolic_nk.document.blocks import Step
from symbolic_nk.document.document import Derivation
from symbolic_nk.errors import Error, InvalidInput, Undecided, UndefinedKernel
from symbolic_nk.gram.derivatives.tiles import are_absent, derivative_diagonal, derivative_matrix
from symbolic_nk.kernel import draws, values
from symbolic_nk.kernel.combined.combination import CombinationCore, coefficient
from symbolic_nk.kernel.combined.laplacian import LaplacianCore
from symbolic_nk.kernel.core import KernelCore
from symbolic_nk.kernel.draws import SamplePath
from symbolic_nk.kernel.explanation import law_step, space_steps
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import checked_digits, exact, whole_number
from symbolic_nk.spectrum import eigenvalues, fit
from symbolic_nk.spectrum.decay import Decay
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.laws import DomainDecay, domain_decay
from symbolic_nk.spectrum.fit import MeasuredDecay
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS, ParitySpace
from symbolic_nk.spectrum.swings import SwingingDecay

if TYPE_CHECKING:
    from symbolic_nk.kernel.learning.spectrum import Spectrum

_MOST_LAW_TERMS = 20
_FITTED_DIGITS = 10


class Kernel(KernelCore):
    r"""A dot-product kernel :math:`k(x, y) = \kappa(\langle x, y \rangle)` on :math:`S^d \subset R^{d+1}`.

    Without `digits`, numbers are float64; with ``digits=n`` they are ``mpmath.mpf`` with n right digits.
    The methods that return formulas also take a symbol as `d`.

    Sums and products of kernels and positive numbers are kernels, and so are whole powers.

    >>> from symbolic_nk import NNGP, NTK
    >>> (2 * NNGP("relu") + NTK("elu") * NNGP("tanh")).rkhs(2)
    H^(5/2)(S^2)
    """

    __array_ufunc__ = None  # NumPy's scalars then leave `scalar * kernel` to this class.

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The free symbols other than ``t``, by name."""
        return tuple(sorted(self._symbols(), key=str))

    @shielded
    def subs(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> "Kernel":
        """Return the kernel with values for some parameters, given by name or in a dictionary.

        >>> from symbolic_nk import NTK
        >>> NTK("relu", sigma_w="s").subs(s=2)
        NTK('relu', depth=2, sigma_w=2, sigma_b=1, sigma_i=1)
        """
        if not isinstance(values, Mapping | None):
            raise InvalidInput("subs takes values by name, as in k.subs(a=1), or in a dictionary.")
        given = {str(name): value for name, value in {**(values or {}), **named}.items()}
        if unknown := sorted(set(given) - {p.name for p in self.parameters}):
            raise InvalidInput(f"The kernel has no parameter {unknown[0]}; it has {list(self.parameters)}.")
        chosen = {p: exact(given[p.name], p.name) for p in self.parameters if p.name in given}
        if refused := [p for p, value in chosen.items() if not admits(p, value)]:
            raise InvalidInput(f"{refused[0]} = {chosen[refused[0]]} contradicts the assumptions on {refused[0]}.")
        return self._substituted(chosen) if chosen else self

    @shielded
    def __add__(self, other: Any) -> "Kernel":
        return Combination._of(sympy.Add, self, other)

    @shielded
    def __mul__(self, other: Any) -> "Kernel":
        return Combination._of(sympy.Mul, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    @shielded
    def __truediv__(self, other: Any) -> "Kernel":
        if isinstance(other, Kernel) or is_zero(divisor := coefficient(other)):
            raise InvalidInput("A kernel can be divided only by a positive number.")
        return self * (1 / divisor)

    @shielded
    def __pow__(self, power: Any) -> "Kernel":
        count = whole_number(power, "The power of a kernel", 1, limits.EXPONENT)
        return Combination._of(lambda base: base**count, self)

    def __sub__(self, other: Any = None) -> NoReturn:
        raise InvalidInput(
            "A difference of kernels need not be a kernel. Subtract their values, eigenvalues or Gram matrices, "
            "or pass the difference of their closed forms to DotProductKernel."
        )

    __rsub__ = __neg__ = __sub__

    @shielded
    def laplacian(self, d: int) -> "Kernel":
        """Return the kernel of Δf on S^d, where the Gaussian process f has this kernel.

        Its eigenvalues there are μ_l·(l·(l + d − 1))². Raises UndefinedKernel if the kernel is too rough, which is
        where the paths' Sobolev orders do not go beyond 2.

        >>> from symbolic_nk import NNGP
        >>> NNGP("elu").laplacian(2).rkhs(2)
        H^(3/2)(S^2) without degree 0
        """
        return Laplacian._of(self, whole_number(d, "d", 1, limits.DIMENSION))

    @shielded
    def __call__(self, t: Any, digits: int | None = None) -> Any:
        """Return κ(t) for a number or an array in [−1, 1], to within 1e-13 or 10^(1−digits) of κ's largest size."""
        if getattr(digits, "ndim", 0) or isinstance(digits, list):
            raise InvalidInput("k(t) takes inner products. Use k.gram(X, Y) for rows, and k.as_sklearn() in sklearn.")
        return values.values(self._source(), t, digits)

    @shielded
    def taylor(self, count: int, digits: int | None = None) -> Any:
        """Return the first `count` Taylor coefficients of κ at 0, each to relative accuracy."""
        return eigenvalues.taylor(self._source(), count, digits)

    @shielded
    def eigenvalues(
        self, d: int, degrees: Iterable[int], digits: int | None = None, measure: str = "probability"
    ) -> Any:
        r"""Return the eigenvalue :math:`\mu_l` on :math:`S^d` for each l in `degrees`, to relative accuracy.

        They satisfy :math:`\sum_l N_{l,d} \mu_l = \kappa(1)`; ``measure="surface"`` multiplies them
        by the sphere's area. One that is provably zero is exactly 0.
        """
        d, digits = whole_number(d, "d", 1, limits.DIMENSION), checked_digits(digits)
        return self._eigenvalues(d, eigenvalues.checked_degrees(degrees), digits, measure)

    @shielded
    def spectrum(self, d: int) -> "Spectrum":
        """Return the whole spectrum on S^d, which gives sorted eigenvalues, learning curves and training curves.

        Raises UndefinedKernel if an eigenvalue is negative.
        """
        from symbolic_nk.kernel.learning.spectrum import Spectrum  # SciPy is slow to import.

        return Spectrum(self, whole_number(d, "d", 1, limits.DIMENSION))

    @shielded
    def gram(self, X: Any, Y: Any = None, *, left: Any = (), right: Any = ()) -> Any:
        """Return the matrix of k(x, y) over the rows x of `X` and y of `Y` (by default `X`).

        `NNGP`, `NTK` and `Dual` take rows of any length, and a `DotProductKernel` takes unit vectors.
        A sum or a product takes what all its parts do.

        `left` is a differential operator that acts in x, and `right` one that acts in y. Each is a tuple of columns
        (``(0, 0)`` is ∂²/∂x_0²), ``"laplacian"``, or a dict from those to coefficients. Raises UndefinedKernel if the
        activation is not smooth enough for them.

        >>> from symbolic_nk import Dual
        >>> Dual("x^2").gram([[1, 2]], [[3, 0]], left=(0,)).round(9).tolist()
        [[54.0]]
        """
        return self._gram(X, Y) if are_absent(left, right) else derivative_matrix(self._jets, X, Y, left, right)

    @shielded
    def diagonal(self, X: Any, *, left: Any = (), right: Any = ()) -> Any:
        """Return k(x, x) for each row x of `X`; with operators, the diagonal of what `gram` gives."""
        return self._diagonal(X) if are_absent(left, right) else derivative_diagonal(self._jets, X, left, right)

    @shielded
    def as_sklearn(self, **params: Any) -> Any:
        """Return a scikit-learn kernel, whose hyperparameters are the σ's and the free parameters.

        `params` are those of its ``set_params``: a start for each free parameter, bounds such as
        ``sigma_b_bounds="fixed"``, or other settings. Its ``.kernel`` is the kernel at the present values.

        >>> from symbolic_nk import NTK
        >>> [own.name for own in NTK("relu", sigma_b=0).as_sklearn().hyperparameters if not own.fixed]
        ['sigma_w']
        """
        try:
            from symbolic_nk.kernel.scikit import SklearnKernel
        except ImportError as error:
            raise Error(f"as_sklearn needs scikit-learn; run `pip install scikit-learn`. ({error})") from None
        return SklearnKernel(self, **params)

    @shielded
    def expansion(self, at: int, order: Any) -> Series:
        """Return κ(`at`·(1 − ``eps``)) near `at` = ±1: the terms with exponents below `order`."""
        end, bound = exact(at, "at"), exact(order, "order")
        if end not in (1, -1):
            raise InvalidInput(f"at must be 1 or -1, the ends of the interval, not {end}.")
        if not 0 <= as_exponent(bound) <= limits.EXPANSION_TERMS:
            raise InvalidInput(f"order must lie between 0 and {limits.EXPANSION_TERMS}, not {bound}.")
        return self._expansion(int(end), bound).truncate(bound) if bound else Series({}, 0)

    @shielded
    def decay(self, d: Any, terms: int = 1) -> Decay:
        """Return how the eigenvalues on S^d fall with the degree, for each parity of the degree.

        A power law comes with its exact constant, and with the first `terms` terms of its series for large
        degrees. The search for them ends 2·`terms` past the first exponent, so there are fewer if some are 0.
        A smooth kernel gets as much of its law as can be derived.
        """
        d, count = dimension(d), whole_number(terms, "terms", 1, _MOST_LAW_TERMS)
        even, odd = (self._parity_decay(parity, d, count) for parity in (0, 1))
        return Decay(even, odd, "extension" if even.form or odd.form else self._basis(), d)

    @shielded
    def decay_on(self, box: Any) -> DomainDecay:
        """Return the law of the sorted eigenvalues, and the RKHS, for the uniform probability measure on a box in R^m.

        `box` has a pair (low, high) for each coordinate. It serves `NNGP`, `NTK`, and their sums and products.

        >>> from symbolic_nk import NTK
        >>> law = NTK("elu", depth=3).decay_on([(0, 1), (0, 2)])
        >>> law.exponent, law.rkhs
        (5/2, H^(5/2)([0, 1] × [0, 2]))
        """
        box = Box.read(box)
        return domain_decay(self, self._regularity(box), self._near_diagonal, [p.name for p in self.parameters], box)

    @shielded
    def measured_decay(self, d: int, degrees: Iterable[int] = fit.DEGREES) -> MeasuredDecay:
        """Return a formula fitted to a superpolynomial decay at these `degrees`: numerical, not proved.

        It needs at least 10 degrees of each parity that is asked for. Where `decay` gives a form, no other is fitted.
        """
        d, degrees = whole_number(d, "d", 1, limits.DIMENSION), sorted(set(eigenvalues.checked_degrees(degrees)) - {0})
        laws = {parity: self._smooth_decay(parity, S(d)).smooth_law for parity in self._parities("smooth")}
        if not laws:
            raise InvalidInput("These eigenvalues end or follow a power law, which .decay(d) gives exactly.")
        degrees = [l for l in degrees if l % 2 in laws]
        if min(Counter(l % 2 for l in degrees).values(), default=0) < fit.FEWEST_DEGREES:
            raise InvalidInput(f"A fit needs at least {fit.FEWEST_DEGREES} degrees of a parity, as in range(20, 61).")
        logarithms: list[dict[int, float]] = [{}, {}]  # for each parity
        for l, value in zip(degrees, self.eigenvalues(d, degrees, digits=_FITTED_DIGITS), strict=True):
            if value:
                logarithms[l % 2][l] = float(mpmath.log(abs(value)))
        return fit.fitted_decay(logarithms, [laws.get(0), laws.get(1)])

    @shielded
    def rkhs(self, d: Any) -> RKHS:
        """Return the RKHS on S^d: for each parity a Sobolev space, a class of smooth functions, or polynomials.

        Raises UndefinedKernel if an eigenvalue is negative. Where that is not ruled out, the basis is ``"numerical"``.
        """
        d = dimension(d)
        vanishing, examined = self._vanishing_degrees(d)
        parts = []
        for parity, (kind, last_degree) in enumerate(self._support()):
            missing = tuple(sorted(l for l in vanishing if l % 2 == parity))
            if examined and kind != "finite" and any(l >= examined // 2 for l in missing):
                raise Undecided(f"Eigenvalues vanish near degree {examined}, so the RKHS may lack infinitely many.")
            order = self._order(parity, d) if kind == "singular" else S.Infinity
            law = self._smooth_decay(parity, d).smooth_law if kind == "smooth" else None
            log_power = self._log_power(parity) if kind == "singular" else S.Zero
            parts.append(ParitySpace(None if kind == "finite" else order, last_degree, missing, law, self, log_power))
        basis = "extension" if any(part.smooth_law for part in parts) else self._basis()
        return RKHS(parts[0], parts[1], "numerical" if examined else basis, d)

    def _order(self, parity: int, d: sympy.Expr) -> sympy.Expr:
        """Return the Sobolev order of a singular part."""
        if self._inner_kinks(parity) and isinstance(law := self._power_decay(parity, d, 1), SwingingDecay):
            law.require_positive(d)
        return d / 2 + self._singular_exponent(parity)

    def path_smoothness(self, d: Any) -> sympy.Expr:
        """Return the supremum of the Sobolev orders of the Gaussian process's paths on S^d.

        ``rkhs(d).paths`` holds it together with what it rests on.
        """
        return self.rkhs(d).paths.order

    @shielded
    def draw(self, d: int, seed: int = 0, tolerance: Any = None, degree: int | None = None) -> SamplePath:
        """Return a seeded draw from the centred Gaussian process on S¹ or S², as a function of points.

        Its harmonics end at `degree` (by default 128), or as soon as the root mean square of the rest is
        below `tolerance`·√κ(1). The result's ``.error`` states that share.
        """
        path = draws.draw(self, d, seed, tolerance, degree)
        # These two steps refuse a kernel that has a negative eigenvalue past the path's last degree.
        self._vanishing_degrees(dimension(d))
        with suppress(Undecided):
            for parity in self._parities("singular"):
                self._order(parity, dimension(d))
        return path

    def has_equivalent_rkhs(self, other: "Kernel", d: Any) -> bool:
        """Return whether both kernels have the same RKHS on S^d, up to equivalent norms (Remark 12).

        Raises Undecided for two smooth kernels whose laws agree as far as they are derived.
        """
        if not isinstance(other, Kernel):
            raise InvalidInput(f"other must be a kernel, such as DotProductKernel(formula), not {other!r}.")
        return self.rkhs(d).is_equivalent(other.rkhs(d))

    @shielded
    def explain(self, d: Any) -> Derivation:
        """Return the derivation of the decay and the RKHS on S^d, with the statements that it uses."""
        d = dimension(d)
        steps = [*self._steps(), law_step(self.decay(d))]
        try:
            steps += space_steps(self.rkhs(d))
        except (UndefinedKernel, Undecided) as error:  # A formula need not be positive definite.
            steps.append(Step("The RKHS", "Section 2", str(error)))
        return Derivation(f"{self!r} on S^{d}", tuple(steps))


class Combination(CombinationCore, Kernel):
    """A sum or a product of kernels, as the operators of `Kernel` give it. `parts` holds the kernels in it."""


class Laplacian(LaplacianCore, Kernel):
    """What `Kernel.laplacian` returns, for its `kernel` and `d`."""
