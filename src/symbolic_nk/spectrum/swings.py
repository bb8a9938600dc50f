"""The eigenvalues of a kernel with kinks inside (−1, 1), such as one of compact support.

A kink of order α at t = cos θ adds about A·cos(lθ + phase)·l^(−α−(d+1)/2) to μ_l, by Darboux's method. That swings
around 0, on the even and on the odd degrees alike, so only a term from the ends can keep the eigenvalues positive.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.gamma import short_gamma
from symbolic_nk.algebra.constants.signs import compare, sign_of
from symbolic_nk.document.blocks import Math, superscript
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.spectrum.decay import LawTerm, ParityDecay
from symbolic_nk.spectrum.rkhs import not_positive_definite


def kink_weight(right: sympy.Expr, left: sympy.Expr, order: sympy.Expr) -> sympy.Expr:
    """Return the weight W of a power of the distance to a point, with these coefficients on the point's two sides."""
    if order.is_Integer:
        return (right - (-1) ** order * left) ** 2
    return right**2 + left**2 - 2 * right * left * sympy.cos(S.Pi * order)


class InnerKink(NamedTuple):
    """A term A₊·(t − at)₊^order + A₋·(at − t)₊^order, and its `kink_weight`. NaN is an unknown one, which may be 0."""

    at: sympy.Expr
    order: sympy.Expr
    weight: sympy.Expr

    def amplitude(self, d: sympy.Expr) -> sympy.Expr:
        """Return the A of its swing on S^d."""
        transform = sympy.sqrt(self.weight) * short_gamma(self.order + 1)
        sine = sympy.sqrt(1 - self.at**2)
        return transform * sine**self.order * short_gamma((d + 1) / 2) * (2 * sine) ** ((d - 1) / 2) / S.Pi


@dataclass(frozen=True, repr=False)
class SwingingDecay(ParityDecay):
    """μ_l·l^`exponent` is bounded but has no limit, so the law has no constant.

    It swings around `middle`, and for large l stays within `amplitude` of that.
    """

    middle: sympy.Expr = S.Zero
    amplitude: sympy.Expr = S.Zero

    @property
    def derived(self) -> Literal["rate"]:
        return "rate"

    @property
    def constant(self) -> None:
        return None

    @property
    def log_power(self) -> sympy.Expr:
        return S.Zero

    def require_positive(self, d: sympy.Expr) -> None:
        """Raise an error unless μ_l·l^exponent stays above a positive number, as a Sobolev space needs."""
        if sign_of(self.middle) in (0, -1):
            raise not_positive_definite("a kink inside (-1, 1) makes infinitely many eigenvalues negative", d)
        if sign_of(self.middle - self.amplitude) != 1:
            raise Undecided("A kink inside (-1, 1) makes the eigenvalues swing so far that they may reach 0.")

    def _formula(self, l: sympy.Expr) -> sympy.Expr:
        raise InvalidInput(f"No law gives the values of these eigenvalues: {self}. Use .eigenvalues.")

    def _written(self) -> Math:
        power = -self.terms[0][0]
        return Math(
            f"μ_l swings, at the order l^({power})",
            rf"\mu_l \text{{ swings, at the order }} l^{{{superscript(power).latex}}}",
        )


def swinging_decay(law: tuple[LawTerm, ...], kinks: Sequence[InnerKink], d: sympy.Expr) -> ParityDecay:
    """Return the terms of the ends' `law` that outweigh the kinks, or else the order of the swings."""
    order = min(kink.order for kink in kinks)
    exponent = order + (d + 1) / 2
    if law and (law[0][0] - exponent).free_symbols and sign_of(law[0][0] - exponent) is None:
        raise Undecided("Whether the ends or a kink inside (-1, 1) decide the decay depends on d. Give it a value.")
    ranks = [compare(term[0], exponent) or -ParityDecay("power", (term,)).log_power for term in law]
    if steady := tuple(term for term, rank in zip(law, ranks, strict=True) if rank < 0):
        return ParityDecay("power", steady)
    amplitude = sympy.Add(*(kink.amplitude(d) for kink in kinks if kink.order == order))
    if amplitude.has(S.NaN):
        raise Undecided(
            f"A part has a kink inside (-1, 1), so the eigenvalues are O(l^({-exponent})), but the other parts may "
            "cancel it. Use .eigenvalues for values."
        )
    middle = law[0][1] if law and ranks[0] == 0 else S.Zero
    return SwingingDecay("power", ((exponent, None),), middle=middle, amplitude=amplitude)
