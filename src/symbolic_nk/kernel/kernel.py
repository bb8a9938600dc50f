"""What every dot-product kernel on the sphere can do."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import mpmath
import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.series.series import Series, as_exponent
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.document.document import Derivation
from symbolic_nk.errors import Error, InvalidInput, Undecided, UndefinedKernel
from symbolic_nk.gram.sphere import sphere_diagonal, sphere_gram
from symbolic_nk.kernel import draws, values
from symbolic_nk.kernel.draws import SamplePath
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.spectrum import decay, eigenvalues, fit
from symbolic_nk.spectrum.decay import Basis, Decay, ParityDecay, Support
from symbolic_nk.spectrum.fit import MeasuredDecay
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS, ParitySpace
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.smooth_laws import SmoothLaw
from symbolic_nk.spectrum.source import Source

_MOST_LAW_TERMS = 20
_FITTED_DIGITS = 10
_REASONS = {
    "power": "Terms c₊ ε^β at t = 1 and c₋ ε^β at t = −1 give the eigenvalue of degree l the term "
    "(c₊ ± c₋) C l^(−d−2β), with + for even l, − for odd l, and C = 2^β Γ(d) Γ(β + d/2) / (Γ(d/2) Γ(−β)). "
    "The first fractional power for which the bracket is not 0 decides. The paper gives the exponent; "
    "C comes from the exact eigenvalues of (1 − t)^β, for the probability measure.",
    "superpolynomial": "Where the even or the odd part of κ is smooth on [−1, 1] but no polynomial, "
    "its eigenvalues fall faster than every power.",
    "root-exponential": "Laplace's method turns a term of height η, order m and coefficient c into "
    "c Γ((d+1)/2) 2^(d/2−1) exp(η²/6) (2η)^(p/2) (3η)^(−1/2) l^(−p) exp(−r l^(2/3)), with p = (2d + 3 − 4m)/3 and "
    "r = 3 (η²/2)^(1/3). The least height decides.",
    "geometric": "Darboux's method turns the nearest singularity, c (t* − t)^β with t* = cosh r, into "
    "c Γ((d+1)/2) (1 − exp(−2r))^((d−1)/2) (sinh r)^β / Γ(−β) l^(−β−(d+1)/2) exp(−r l).",
    "factorial": "The kernel is entire. The eigenvalues of exp(λt) are Bessel functions, which fall like (λ/2)^l/l!. "
    "Each further exponential in a composition adds a logarithm to log μ_l ~ −l log l.",
    "finite": "Where the even or the odd part of κ is a polynomial, its eigenvalues end at its degree.",
}
_SOURCES = {"theorem": "", "extension": ", extended", "numerical": ", with a hypothesis checked only numerically"}


class Kernel(ABC):
    r"""A dot-product kernel :math:`k(x, y) = \kappa(\langle x, y \rangle)` on :math:`S^d \subset R^{d+1}`.

    Without `digits`, numbers are float64; with ``digits=n`` they are ``mpmath.mpf`` with n right digits.
    The methods that return formulas also take a symbol as `d`.

    Notes
    -----
    A subclass is an immutable value. It supplies `closed_form`, `_source`, `_expansion`, `_support`,
    `_singular_term`, `_smooth_law`, `_basis` and `_steps`, and may replace `gram` and `diagonal`.
    Arguments reach them validated.
    """

    @abstractmethod
    def closed_form(self) -> sympy.Expr:
        """Return κ as a sympy expression in ``t``, with no integral or infinite sum in it."""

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
    def _basis(self) -> Basis:
        """Return what the supports and the exponents rest on."""

    @abstractmethod
    def _steps(self) -> Sequence[Step]:
        """Return the steps of `explain` up to the singular terms at ±1. The law and the RKHS follow them."""

    @abstractmethod
    def _singular_term(self, parity: int) -> SingularTerm:
        """Return the first fractional power of κ(1 − eps) + (−1)^parity·κ(−1 + eps), which is singular."""

    @abstractmethod
    def _smooth_law(self, parity: int, d: sympy.Expr) -> SmoothLaw:
        """Return the law of a part that is smooth and no polynomial, or raise an error that says why none is known."""

    def _smooth_decay(self, parity: int, d: sympy.Expr) -> ParityDecay:
        try:
            return ParityDecay("superpolynomial", smooth_law=self._smooth_law(parity, d))
        except Error as error:
            return ParityDecay("superpolynomial", reason=str(error))

    def _singular_exponent(self, parity: int) -> sympy.Expr:
        """Return that power's exponent, which can be known where its coefficient is not."""
        return self._singular_term(parity).exponent

    def _vanishing_degrees(self, d: sympy.Expr) -> tuple[list[int], int | None]:
        """Return the degrees within the supports whose eigenvalue is 0; raise UndefinedKernel if one is negative.

        The second result is the number of degrees that were examined, or None if all signs are proved.
        """
        return [], None

    @shielded
    def __call__(self, t: Any, digits: int | None = None) -> Any:
        """Return κ(t) for a number or an array in [−1, 1], to within 1e-13 or 10^(1−digits) of κ's largest size."""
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
        return eigenvalues.eigenvalues(self._source(), d, degrees, digits, measure)

    @shielded
    def gram(self, X: Any, Y: Any = None) -> Any:
        """Return the matrix of k(x, y) over the rows x of `X` and y of `Y` (by default `X`).

        `NNGP`, `NTK` and `Dual` take rows of any length, and a `DotProductKernel` takes unit vectors.
        """
        return sphere_gram(self._source(), X, Y)

    @shielded
    def diagonal(self, X: Any) -> Any:
        """Return k(x, x) for each row x of `X`."""
        return sphere_diagonal(self._source(), X)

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
        degrees. There are fewer if the others vanish up to an exponent 2·`terms` past the first.
        A smooth kernel gets as much of its law as can be derived.
        """
        d, count = dimension(d), whole_number(terms, "terms", 1, _MOST_LAW_TERMS)
        even, odd = (
            ParityDecay("power", decay.power_law(self.expansion, parity, self._singular_term(parity), d, count))
            if support.kind == "singular"
            else self._smooth_decay(parity, d)
            if support.kind == "smooth"
            else ParityDecay("finite", (), support.last_degree)
            for parity, support in enumerate(self._support())
        )
        return Decay(even, odd, "extension" if even.form or odd.form else self._basis(), d)

    @shielded
    def measured_decay(self, d: int, degrees: Iterable[int] = fit.DEGREES) -> MeasuredDecay:
        """Return a formula fitted to a superpolynomial decay at these `degrees`: numerical, not proved.

        It needs at least 10 degrees of each parity that is asked for. Where `decay` gives a form, no other is fitted.
        """
        d, degrees = whole_number(d, "d", 1, limits.DIMENSION), sorted(set(eigenvalues.checked_degrees(degrees)) - {0})
        smooth = [parity for parity, support in enumerate(self._support()) if support.kind == "smooth"]
        laws = {parity: self._smooth_decay(parity, S(d)).smooth_law for parity in smooth}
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
            order = d / 2 + self._singular_exponent(parity) if kind == "singular" else sympy.oo
            law = self._smooth_decay(parity, d).smooth_law if kind == "smooth" else None
            parts.append(ParitySpace(None if kind == "finite" else order, last_degree, missing, law, self))
        basis = "extension" if any(part.smooth_law for part in parts) else self._basis()
        return RKHS(parts[0], parts[1], "numerical" if examined else basis, d)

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
        path = draws.draw(self._source(), d, seed, tolerance, degree)
        self._vanishing_degrees(dimension(d))  # A later eigenvalue may be negative.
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
        steps, law = list(self._steps()), self.decay(d)
        parts = law.even, law.odd
        reasons = [text for key, text in _REASONS.items() if any(key in (part.kind, part.form) for part in parts)]
        reasons += dict.fromkeys(f"No law is derived. {part.reason}" for part in parts if part.reason)
        text = " ".join(reasons)
        lines = tuple(Equation(f"{name} l", rf"\text{{{name} }} l", part, ":") for name, part in law._lines())
        steps.append(Step("The eigenvalues", "Theorems A.3 and D.5" + _SOURCES[law.basis], text, lines))
        try:
            steps += _space_steps(self.rkhs(d))
        except (UndefinedKernel, Undecided) as error:  # A formula need not be positive definite.
            steps.append(Step("The RKHS", "Section 2", str(error)))
        return Derivation(f"{self!r} on S^{d}", tuple(steps))


def _space_steps(space: RKHS) -> list[Step]:
    text = "The RKHS holds the harmonics whose eigenvalue is positive. For each parity, "
    text += "eigenvalues of the order l^(−2s) give the Sobolev space H^s. "
    text += "In general a function belongs to it if Σ ‖f_l‖²/μ_l is finite, so a class has the weight 1/μ_l."
    first = Step("The RKHS", "Lemma 2" + _SOURCES[space.basis], text, (Equation("H_k", r"\mathcal{H}_k", space, "≅"),))
    text = "The paths lose d/2 Sobolev orders against the RKHS, and the rougher parity decides. "
    text += "The theorem states this where the RKHS is a Sobolev space of an order above d."
    text += " Against a class of smooth functions they lose only a power of l in the weight." * bool(space.paths.form)
    uses = "Theorem 14" + _SOURCES[space.paths.basis]
    return [first, Step("The paths of the Gaussian process", uses, text, (Equation("", "", space.paths),))]
