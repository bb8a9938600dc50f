"""The case table of Theorem D.10, as printed. It is the claim under test: the library does not use it."""

import math
from typing import Any, NamedTuple

import sympy

from proofs_checks.decay.laws import FASTER_THAN_POWERS, ZERO, Law, Laws, power, up_to
from proofs_checks.decay.networks import has_parity
from proofs_checks.definitions.networks import Net
from proofs_checks.integrals.branches import Branches


class Degrees(NamedTuple):
    """The even and the odd degree of Definition D.11: whole numbers or ±∞."""

    even: Any
    odd: Any

    def __str__(self) -> str:
        return f"even degree {sympy.S(self.even)}, odd degree {sympy.S(self.odd)}"


def degrees_of(phi: Branches) -> Degrees:
    even, odd = (
        -math.inf if part.is_zero else math.inf if part.degree is None else int(part.degree)
        for part in (phi.even, phi.odd)
    )
    return Degrees(even, odd)


def simplified(net: Net, parity: int) -> Branches:
    """Return the activation φ̃ that decides the eigenvalues of one parity."""
    if not net.has_bias and (net.depth == 2 or has_parity(net.phi)):
        return net.phi.odd if parity else net.phi.even
    return net.phi


def last_degrees(phi: Branches, depth: int, has_bias: bool) -> Degrees:
    """Return N_even and N_odd of case (3.1)."""
    even, odd = degrees_of(phi)
    top = max(even, odd) ** (depth - 1)
    other = top - 1 if has_bias else top - max(even, odd) + min(even, odd)
    return Degrees(top, other) if even > odd else Degrees(other, top)


def case_of(net: Net, parity: int) -> str:
    """Return the number of the case that applies."""
    phi = simplified(net, parity)
    if phi.degree is not None:
        return "(3.2)" if phi.is_zero else "(3.1)"
    if net.kind == "NTK":
        return "(2.2)" if phi.smoothness == sympy.oo else "(2.1)"
    return "(1.1)" if phi.smoothness == 0 else "(1.3)" if phi.smoothness == sympy.oo else "(1.2)"


def predicted_law(net: Net, d: Any, parity: int) -> Law:
    phi = simplified(net, parity)
    match case_of(net, parity):
        case "(1.1)":
            return power(d + sympy.S(2) ** (2 - net.depth))
        case "(1.2)":
            return power(d + 2 * phi.smoothness + 1)
        case "(2.1)":
            return power(d + 2 * phi.smoothness - 1)
        case "(3.1)":
            return up_to(last_degrees(phi, net.depth, net.has_bias)[parity], parity)
        case "(3.2)":
            return up_to(0, parity) if net.has_bias else ZERO
    return FASTER_THAN_POWERS


def predicted_laws(net: Net, d: Any) -> Laws:
    return predicted_law(net, d, 0), predicted_law(net, d, 1)
