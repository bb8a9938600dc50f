"""The RKHS of a kernel on S^d (Lemma 2), and the smoothness of its Gaussian process (Theorem 14)."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cmp_to_key
from typing import Any

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import compare
from symbolic_nk.document.blocks import Math, Typeset, superscript
from symbolic_nk.errors import InvalidInput, Undecided, UndefinedKernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.spectrum.decay import Basis, written_logarithm
from symbolic_nk.spectrum.smooth_laws import ExponentialLaw, SmoothLaw, Speed, written_rate

CLASSES = {"root-exponential": "Gevrey-3/2", "geometric": "analytic", "factorial": "entire"}
_SOBOLEV, _SMOOTH, _POLYNOMIAL = map(S, range(3))  # from the largest kind of space to the smallest


@dataclass(frozen=True, repr=False, eq=False)
class ParitySpace(Typeset):
    """The even or the odd functions of an RKHS.

    A smooth kernel's space is a class of functions f with Σ weight(l)·‖f_l‖² < ∞, where f_l is the part of degree l.

    Attributes
    ----------
    order : sympy.Expr or None
        The Sobolev order; ``sympy.oo`` if they are smoother than every order, None if they are polynomials.
    last_degree : int or None
        The highest degree of those polynomials; None if there is only the zero function.
    missing : tuple of int
        The degrees whose harmonics are left out, since their eigenvalue is 0. A neural kernel has none.
    log_power : sympy.Expr
        The power of a factor log l in the eigenvalues. Unless it is 0, the space is not the Sobolev space of its
        `order`: for a positive power it is larger, and lies within each one of a lower order.
    """

    order: sympy.Expr | None
    last_degree: int | None = None
    missing: tuple[int, ...] = ()
    smooth_law: SmoothLaw | None = None
    kernel: Hashable = None  # Where a law leaves the space open, only the same kernel is known to have it.
    log_power: sympy.Expr = S.Zero

    @property
    def speed(self) -> Speed:
        """Numbers by which spaces are compared. The first that differs is larger for the smaller space."""
        if self.order is None:
            return _POLYNOMIAL, S(1 if self.last_degree is None else -self.last_degree)
        if self.order is not S.Infinity:
            return _SOBOLEV, self.order, -self.log_power
        return _SMOOTH, *(self.smooth_law.speed if self.smooth_law else [None])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ParitySpace) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> Hashable:
        return self.speed, self.missing, self.kernel if None in self.speed else None

    def _is_within(self, other: "ParitySpace") -> bool | None:
        """Tell whether `other` holds each of these functions, or return None if that is not known."""
        last = math.inf if self.order is not None else -1 if self.last_degree is None else self.last_degree
        if any(l <= last and l not in self.missing for l in other.missing):
            return False
        order = 0 if self == other else faster(self.speed, other.speed)
        return None if order is None else order >= 0

    @property
    def is_zero(self) -> bool:
        """Whether the zero function is the only one."""
        return self.order is None and self.last_degree is None

    def _written(self, d: sympy.Expr | None = None, parity: str = "") -> Math:
        text, latex = self._class(self.smooth_law, d, parity) if self.smooth_law else self._space(d, parity)
        if degrees := ", ".join(map(str, self.missing)):
            without = " without degrees " if len(self.missing) > 1 else " without degree "
            text, latex = text + without + degrees, rf"{latex} \text{{{without}}} {degrees}"
        return Math(text, latex)

    @staticmethod
    def _class(law: SmoothLaw, d: sympy.Expr | None, parity: str) -> Math:
        name, weight = f"{parity} {CLASSES[law.form]} class".strip(), law.written(is_weight=True)
        text = "" if d is None else f" on S^{superscript(d).text}"
        latex = "" if d is None else rf"\text{{ on }} \mathbb{{S}}^{{{superscript(d).latex}}}"
        return Math(f"{name}{text} with {weight.text}", rf"\text{{{name}}}{latex} \text{{ with }} {weight.latex}")

    def _space(self, d: sympy.Expr | None, parity: str) -> Math:
        if self.is_zero:
            return Math("{0}", r"\{0\}")
        if self.order is None:
            text, latex = f"P_{superscript(S(self.last_degree)).text}", rf"\mathcal{{P}}_{{{self.last_degree}}}"
        elif self.order is sympy.oo:
            text, latex = "a dense subspace of every H^r", r"\text{a dense subspace of every } H^r"
        else:
            text, latex = f"H^{superscript(self.order).text}", f"H^{{{superscript(self.order).latex}}}"
        if self.order is not None and d is not None:
            text, latex = f"{text}(S^{superscript(d).text})", rf"{latex}(\mathbb{{S}}^{{{superscript(d).latex}}})"
        if self.log_power:
            log, words = written_logarithm(-self.log_power), "not that Sobolev space"
            text = f"{text} with the further weight {log.text}, so {words}"
            latex = rf"{latex} \text{{ with the further weight }}{log.latex} \text{{, so {words}}}"
            text, latex = (f"({text})", rf"\left({latex}\right)") if parity else (text, latex)
        if parity:
            text, latex = f"{text} ∩ F_{parity}", rf"{latex} \cap \mathcal{{F}}_{{\mathrm{{{parity}}}}}"
        return Math(text, latex)


@dataclass(frozen=True, repr=False)
class PathSmoothness(Typeset):
    """The supremum `order` of the Sobolev orders of a Gaussian process's paths, and its `basis`.

    A finite supremum is not attained. Smooth paths with a known `form` of decay lie in its classes, with the weights
    exp(r·l^(2/3)) or exp(r·l) for every r below `rate`, or are entire.
    """

    order: sympy.Expr
    basis: Basis
    form: str | None = None
    rate: sympy.Expr | None = None

    def _written(self) -> Math:
        if self.form and self.rate is None:
            return Math("paths are entire", r"\text{paths are entire}")
        if self.form:
            words = f"paths in the {CLASSES[self.form]} class of every rate"
            rate = written_rate(self.rate, as_digits=True) or Math("1", "1")
            return Math(f"{words} < {rate.text}", rf"\text{{{words}}} < {rate.latex}")
        text, latex = "paths in H^r for every r", r"\text{paths in } H^r \text{ for every } r"
        if self.order is sympy.oo:
            return Math(text, latex)
        return Math(f"{text} < {self.order}", f"{latex} < {superscript(self.order).latex}")


@dataclass(frozen=True, repr=False)
class RKHS(Typeset):
    """The RKHS of a kernel on S^d, up to equivalence of norms.

    `even` and `odd` are its even and its odd functions. `basis` and `d` are as in a `Decay`. The operators ``<=`` and
    ``<`` test inclusion, and raise Undecided where what is known of the laws does not settle it.

    >>> from symbolic_nk import NNGP
    >>> NNGP("sin").rkhs(2) < NNGP("gelu").rkhs(2) < NNGP("tanh").rkhs(2) < NNGP("relu").rkhs(2)
    True
    """

    even: ParitySpace
    odd: ParitySpace
    basis: Basis
    d: sympy.Expr

    @property
    @shielded
    def paths(self) -> PathSmoothness:
        """The smoothness of the paths of the centred Gaussian process, with what it rests on.

        A path's squared H^r norm is Σ N_{l,d} μ_l (l + 1)^(2r) times independent chi-squares of mean 1.
        That is finite almost surely if its mean is, and otherwise almost never: the rougher parity decides.
        Theorem 14 says so only where the RKHS is a whole Sobolev space of an order above d.
        """
        orders = [part.order - self.d / 2 for part in (self.even, self.odd) if part.order not in (None, sympy.oo)]
        order, (first, second) = sympy.Min(*orders), (part.speed[:3] for part in (self.even, self.odd))
        # Where no parity follows a power law, the slower one's form and rate are those of the paths.
        even_is_faster = None if orders else 0 if first == second else faster(first, second)
        if even_is_faster is not None and (law := (self.odd if even_is_faster == 1 else self.even).smooth_law):
            rate = law.summands[0].rate if isinstance(law, ExponentialLaw) else None
            return PathSmoothness(order, self.basis, law.form, rate)
        whole = self.even == self.odd and order is not sympy.oo and not self.even.log_power
        covered = whole and (order - self.d / 2).is_positive
        return PathSmoothness(order, "extension" if self.basis == "theorem" and not covered else self.basis)

    @property
    def is_known(self) -> bool:
        """Whether more is known of each parity than that it is smooth."""
        return all(part.order is not S.Infinity or part.smooth_law for part in (self.even, self.odd))

    @shielded
    def decays_faster(self, other: "RKHS") -> bool:
        """Tell whether the slower parity is shown to fall faster than the other's, or if they tie, the second parity.

        This extends strict inclusion to spaces that lack different parities.
        """
        pairs = zip(*(sorted((s.even.speed, s.odd.speed), key=_slowest_first) for s in (self, other)), strict=True)
        orders = [0 if own == theirs else faster(own, theirs) for own, theirs in pairs]
        return next((order for order in orders if order != 0), 0) == 1

    def is_equivalent(self, other: "RKHS") -> bool:
        """Return whether both hold the same functions, and so have equivalent norms."""
        return self.d == other.d and all_hold(self._inclusions(other) + other._inclusions(self))

    def __le__(self, other: "RKHS") -> bool:
        return all_hold(self._inclusions(other)) if isinstance(other, RKHS) else NotImplemented

    def __lt__(self, other: "RKHS") -> bool:
        return self <= other and not other <= self if isinstance(other, RKHS) else NotImplemented

    @shielded
    def _inclusions(self, other: "RKHS") -> list[bool | None]:
        if self.d != other.d:
            raise InvalidInput(f"These spaces are on different spheres, S^{self.d} and S^{other.d}.")
        return [self.even._is_within(other.even), self.odd._is_within(other.odd)]

    def _written(self) -> Math:
        even, odd = self.even, self.odd
        lasts = [-1 if part.last_degree is None else part.last_degree for part in (even, odd)]
        are_alike = even.order == odd.order and (even.order is None or even.speed == odd.speed)
        if are_alike and abs(lasts[0] - lasts[1]) <= 1:
            missing = tuple(sorted(even.missing + odd.missing))
            return replace(even, last_degree=max(lasts) if max(lasts) >= 0 else None, missing=missing)._written(self.d)
        left, right = even._written(self.d, "even"), odd._written(self.d, "odd")
        if even.is_zero or odd.is_zero:
            return right if even.is_zero else left
        return Math(f"({left.text}) ⊕ ({right.text})", rf"\left({left.latex}\right) \oplus \left({right.latex}\right)")


def not_positive_definite(reason: str, d: Any) -> UndefinedKernel:
    """Return the error for a kernel that has a negative eigenvalue on S^d."""
    return UndefinedKernel(
        f"The kernel is not positive definite on S^{d}: {reason}. "
        "It has no RKHS and no Gaussian process there; .eigenvalues shows its spectrum."
    )


def faster(first: Speed, second: Speed) -> int | None:
    """Return 1 if the first decay is the faster, −1 if the second is, 0 if neither is, and None if it is not known."""
    for own, other in zip(first, second, strict=False):
        if own is None or other is None:
            return None
        names = {symbol.name: symbol for symbol in own.free_symbols}  # As in subs, a name is one parameter.
        try:
            order = compare(own, other.xreplace({s: names.get(s.name, s) for s in other.free_symbols}))
        except Undecided:
            return None
        if order != 0:
            return order
    return 0


_slowest_first: Callable[[Speed], Any] = cmp_to_key(lambda first, second: faster(first, second) or 0)


def all_hold(inclusions: list[bool | None]) -> bool:
    """Tell whether all inclusions hold, where None stands for one that is not known."""
    if False not in inclusions and None in inclusions:
        raise Undecided(
            "What is derived of the two laws does not settle this: see .decay(d) of each kernel. "
            "Give any parameters values, or compare the eigenvalues."
        )
    return all(inclusions)
