"""The case table of Theorem D.10 as a function, for kinks anywhere. The library does not use it."""

from typing import Any

import sympy

from proofs_checks.decay.laws import FASTER_THAN_POWERS, ZERO, Law, Laws, power, up_to
from proofs_checks.definitions.networks import Net


def _law(net: Net, d: Any, parity: int) -> Law:
    phi = net.phi
    if not net.has_bias and (net.depth == 2 or phi.even.is_zero or phi.odd.is_zero):
        phi = phi.odd if parity else phi.even  # the theorem's φ̃
    if phi.is_zero:  # (3.2)
        return up_to(0, parity) if net.has_bias else ZERO
    if phi.degree is not None:  # (3.1)
        own, top = (phi.odd if parity else phi.even).degree, phi.degree ** (net.depth - 1)
        return up_to(top if own == phi.degree else top - 1 if net.has_bias else top - phi.degree + own, parity)
    if phi.smoothness == sympy.oo:  # (1.3) and (2.2)
        return FASTER_THAN_POWERS
    if net.kind == "NTK":  # (2.1)
        return power(d + 2 * phi.smoothness - 1)
    return power(d + (2 * phi.smoothness + 1 if phi.smoothness else sympy.S(2) ** (2 - net.depth)))  # (1.2), (1.1)


def predicted_laws(net: Net, d: Any) -> Laws:
    return _law(net, d, 0), _law(net, d, 1)
