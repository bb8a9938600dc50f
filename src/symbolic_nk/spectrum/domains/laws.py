"""The law of the eigenvalues on a box, and the RKHS there."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cmp_to_key
from typing import Literal, NamedTuple

import numpy as np
import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import compare
from symbolic_nk.document.blocks import Math, Typeset, superscript
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.spectrum.decay import Basis
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.diagonal import Diagonal, log_of
from symbolic_nk.spectrum.domains.weyl import log_weyl_constant
from symbolic_nk.spectrum.rkhs import ParitySpace, all_hold

_LARGEST_LOG = math.log(np.finfo(float).max)
_LARGEST_LOG_OFFSET = 230  # The offset is 1e±100 at most, as the squares in a box are.
_CONICAL = (
    "Without an initial bias this kernel is a sum of terms (|x||y|)^p·κ(cos θ), so its RKHS holds only powers of |x| "
    "times functions of the direction, and is no Sobolev space on the box."
)
_STACKED = (
    "A step, or a power of at most 1/2, leaves the pre-activations without a gradient, and a later kink as rough as "
    "that then decides the law. Its constant is not derived."
)


class Regularity(NamedTuple):
    """How a kernel behaves on a box.

    It is ``"finite"`` (smooth and of finite rank), ``"smooth"``, ``"rough"`` along its diagonal, or ``"conical"``: a
    power of the lengths times a rough function of the angle, or a sum of such terms.
    """

    kind: Literal["finite", "smooth", "rough", "conical"]
    offset: sympy.Expr  # The first layer's variance is a multiple of |x|² + offset.
    exponent: sympy.Expr = S.Infinity  # the β of its first fractional power on a sphere
    log_power: sympy.Expr = S.Zero

    @staticmethod
    def combined(parts: Sequence["Regularity"]) -> "Regularity":
        """Return that of sums and products. Nothing cancels, so the roughest part decides."""
        kinds, offsets = {part.kind for part in parts}, [part.offset for part in parts]
        if kinds <= {"finite", "smooth"}:
            return Regularity("smooth" if "smooth" in kinds else "finite", S.Zero)
        if 0 in offsets and kinds != {"conical"}:
            raise Undecided("No law on a box is derived for this combination, since a part has no initial bias.")
        roughest = min(parts, key=cmp_to_key(_rougher_first))
        return roughest._replace(offset=sympy.Min(*offsets))


def _rougher_first(first: Regularity, second: Regularity) -> int:
    return compare(first.exponent, second.exponent) or compare(second.log_power, first.log_power)


@dataclass(frozen=True, repr=False)
class DomainSpace(Typeset):
    """The RKHS of a kernel on a `box`, up to equivalence of norms. The operators ``<=`` and ``<`` test inclusion.

    >>> from symbolic_nk import NTK
    >>> square = [(0, 1), (0, 1)]
    >>> NTK("elu").decay_on(square).rkhs < NTK("relu").decay_on(square).rkhs
    True
    """

    _space: ParitySpace
    box: Box

    @property
    def order(self) -> sympy.Expr:
        """The Sobolev order; ``sympy.oo`` if the functions are smoother than every order."""
        return self._space.order

    @property
    def log_power(self) -> sympy.Expr:
        """The power of a factor log j in the eigenvalues. Unless it is 0, this is not the Sobolev space of `order`."""
        return self._space.log_power

    @shielded
    def __le__(self, other: "DomainSpace") -> bool:
        if not isinstance(other, DomainSpace):
            return NotImplemented
        if self.box != other.box:
            raise InvalidInput(f"These spaces are on different boxes, {self.box} and {other.box}.")
        return all_hold([self._space._is_within(other._space)])

    def __lt__(self, other: "DomainSpace") -> bool:
        return self <= other and not other <= self if isinstance(other, DomainSpace) else NotImplemented

    def _written(self) -> Math:
        box, order = self.box._written(), superscript(self.order)
        if self.order is S.Infinity:
            words = "a subspace of every"
            return Math(f"{words} H^r({box.text})", rf"\text{{{words} }} H^r\left({box.latex}\right)")
        text, latex = f"H^{order.text}({box.text})", rf"H^{{{order.latex}}}\left({box.latex}\right)"
        words = "slightly larger than " * bool(self.log_power)
        return Math(words + text, rf"\text{{{words}}}" * bool(words) + latex)


@dataclass(frozen=True, repr=False)
class DomainDecay(Typeset):
    """The decay of the sorted eigenvalues λ_1 ≥ λ_2 ≥ … for the uniform probability measure on a box.

    A power law is λ_j ~ `constant`·j^(−`exponent`)·log(j)^`log_power`. What is not derived, or what the law does not
    have, is None.

    Attributes
    ----------
    kind : {"power", "superpolynomial", "finite"}
    exponent : sympy.Expr or None
    constant : float or None
        Its relative error is estimated to be below 1e-9.
    rkhs : DomainSpace or None
    reason : str
        Why a power law has no constant, or why there is no `rkhs`; otherwise empty.
    basis : str
        Always ``"extension"``: the paper treats only spheres.

    Examples
    --------
    >>> from symbolic_nk import NTK
    >>> law = NTK("relu").decay_on([(-1, 1)])
    >>> law, law.rkhs
    (λ_j ~ 0.0645030689 · j^(-2), H^1([-1, 1]))
    """

    kind: Literal["power", "superpolynomial", "finite"]
    exponent: sympy.Expr | None = None
    constant: float | None = None
    log_power: sympy.Expr = S.Zero
    rkhs: DomainSpace | None = None
    reason: str = field(default="", compare=False)
    basis: Basis = "extension"

    def _written(self) -> Math:
        if self.exponent is None:
            words = "finitely many eigenvalues" if self.kind == "finite" else "faster than every power"
            return Math(words, rf"\text{{{words}}}")
        text, latex = f"j^({-self.exponent})", f"j^{{{sympy.latex(-self.exponent, fold_short_frac=True)}}}"
        if power := self.log_power:
            text += " · log(j)" + f"^{superscript(power).text}" * (power != 1)
            latex += r" \, \log(j)" + f"^{{{superscript(power).latex}}}" * (power != 1)
        if self.constant is None:
            return Math(f"λ_j is of the order {text}", rf"\lambda_j \asymp {latex}")
        digits = sympy.latex(sympy.Float(self.constant, 9))
        return Math(f"λ_j ~ {self.constant:.9g} · {text}", rf"\lambda_j \sim {digits} \, {latex}")


def domain_decay(
    kernel: Hashable, regularity: Regularity, diagonal: Callable[[Floats], Diagonal], free: Sequence[str], box: Box
) -> DomainDecay:
    """Return the law of a kernel. `diagonal` describes it at some values of |x|², unless it has `free` parameters."""
    (kind, offset, beta, log_power), m = regularity, S(box.dimension)
    if kind in ("finite", "smooth"):
        space = DomainSpace(ParitySpace(S.Infinity, kernel=kernel), box)
        return DomainDecay("finite" if kind == "finite" else "superpolynomial", rkhs=space)
    if kind == "conical" and m == 1:
        return DomainDecay("finite", reason=_CONICAL)
    if kind == "conical":  # Its eigenvalues are those of a piece of the sphere S^(m−1), with a weight.
        reason = f"{_CONICAL} The constant is not derived."
        return DomainDecay("power", 1 + 2 * beta / (m - 1), None, log_power, reason=reason)
    constant, reason = None, _STACKED
    if free:
        reason = f"The constant needs a value for the parameter {free[0]}, as in .subs({free[0]}=1)."
    elif (constant := _constant(diagonal, offset, box)) is not None:
        reason = ""
    space = DomainSpace(ParitySpace(m / 2 + beta, log_power=log_power), box)
    return DomainDecay("power", 1 + 2 * beta / m, constant, log_power, space, reason)


def _constant(diagonal: Callable[[Floats], Diagonal], offset: sympy.Expr, box: Box) -> float | None:
    with np.errstate(all="ignore"):
        scale = math.exp(np.clip(log_of(offset), -_LARGEST_LOG_OFFSET, _LARGEST_LOG_OFFSET))
        logarithm = log_weyl_constant(diagonal, scale, box)
    if logarithm is not None and logarithm > _LARGEST_LOG:
        raise PrecisionError(f"The constant is exp({logarithm:.6g}), which is past float64's range.")
    return None if logarithm is None else math.exp(logarithm)
