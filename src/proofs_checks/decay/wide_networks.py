"""The claim that random networks of finite width approach the kernels of the recursion."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from proofs_checks import Hypothesis, Statistical
from proofs_checks.cases import Case
from proofs_checks.definitions.networks import Net
from proofs_checks.integrals.gaussian import product_mean
from proofs_checks.item import Item

_ROUGH_DIGITS = 10


def _is_tame(net: Net) -> bool:
    """Tell whether narrow networks can stand in for wide ones: a deep or heavy-tailed one needs more width."""
    if len(net.activations) > 3:
        return False
    for phi, layer in zip(net.activations, net.judge(_ROUGH_DIGITS).layers(1, with_ntk=False), strict=False):
        second, fourth = (product_mean(*[(phi, layer.xx)] * power, digits=_ROUGH_DIGITS) for power in (2, 4))
        if fourth > 9 * second**2:
            return False
    return True


_NOT_CONSTANT = Hypothesis("φ is not constant", lambda phi: phi.degree != 0)
_TAME = Hypothesis("a simulation is within reach: L ≤ 4, and E φ⁴ ≤ 9·(E φ²)² in each layer", _is_tame)


def gram_of(**changes: Any) -> Any:
    """Return the field that has the recursion's values, for a case's network with these changes."""
    return lambda net: replace(net, **changes).judged_gram(_ROUGH_DIGITS)


def claim_wide_limit(item: Item, name: str, claim: str, cases: Sequence[Case]) -> None:
    """Claim that empirical kernels tend to those of the recursion, as width^(−1/2)."""
    item.claim(name, claim)
    item.evidence(
        Statistical,
        how="Seeded networks of widths 24 and 300, at two points of unequal lengths, against the recursion in mpmath.",
        cases=cases,
        where=[_NOT_CONSTANT, _TAME],
        sizes=(24, 300),
        draws=60,
        computed=lambda net, size, seed: net.empirical_gram(size, seed),
        claimed=gram_of(),
    )
