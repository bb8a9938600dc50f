"""Appendix D.4: the layer maps g_l, G_l and H_l, and their ranges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import sympy
from mpmath import mpf

from proofs_checks import (
    ASSUMPTION_4,
    ERROR,
    MISPRINT,
    Hypothesis,
    Inequality,
    Numerical,
    Part,
    Repair,
    Statement,
    Variant,
)
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    UNEVEN,
    ZERO_INITIALISED,
    Net,
    crossed,
    has_parity,
    network,
    of_net,
)
from proofs_checks.definitions.duals import dual
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import real, working

BELOW_ONE = tuple(map(sympy.Rational, ("-1", "-999/1000", "-1/2", "0", "2/3", "999/1000")))
POINTS = (*BELOW_ONE, 1)
NETWORKS = [
    network("relu", 2, BIASED),
    network("1", 2, BIASED),
    network("relu", 3, BIAS_FREE),
    network("elu", 4, UNEVEN),
    network("selu", 3, ZERO_INITIALISED),
    network("abs", 3, BIAS_FREE),
    network("abs", 3, UNEVEN),
    network("sign", 3, BIASED),
    network("x**3", 2, BIAS_FREE),
    network("x**3 + 1/100", 3, BIAS_FREE),
]


@lru_cache(maxsize=64)
def _variances(net: Net, digits: int) -> list[mpf]:
    return net.judge(digits).variances()


@dataclass(frozen=True)
class LayerMaps:
    """The functions of Notation 7, as printed, in mpmath."""

    net: Net
    digits: int

    def alpha(self, l: int) -> mpf:
        return _variances(self.net, self.digits)[l - 1]

    def g(self, l: int, t: Any) -> mpf:
        with working(self.digits):
            sigma_w, sigma_b, sigma_i = map(real, self.net.sigmas.values())
            inner = real(t) if l == 1 else dual(self.net.phi, t, self.alpha(l - 1), self.digits)
            return ((sigma_b * sigma_i) ** 2 + sigma_w**2 * inner) / self.alpha(l)

    def G(self, l: int, t: Any) -> mpf:
        return reduce(lambda value, layer: self._rounded(self.g(layer, value)), range(1, l + 1), t)

    def H(self, l: int, t: Any, chain_rule: bool = False) -> mpf:
        """With `chain_rule`, the dual of φ′ is misread as the derivative of the dual of the rescaled φ."""
        with working(self.digits):
            sigma_w, sigma_b, sigma_i = map(real, self.net.sigmas.values())
            if l == 1:
                return sigma_b**2 + sigma_w**2 * real(t)
            variance = self.alpha(l - 1)
            gain = dual(literal(self.net.phi).derivative(), self.G(l - 1, t), variance, self.digits)
            gain *= sigma_w**2 * (variance if chain_rule else 1)
            return sigma_b**2 * (1 - sigma_i**2) + self.alpha(l) * self.G(l, t) + gain * self.H(l - 1, t, chain_rule)

    def _rounded(self, value: mpf) -> mpf:
        """A jump of φ would turn a rounding error at ±1 into its square root."""
        return mpf(round(value)) if abs(value) > 1 - mpf(10) ** -self.digits else value


def _at(points: Any, value: Callable[[LayerMaps, int, Any], Any]) -> Any:
    """Return the field of a function's values in the last layer."""
    return of_net(lambda net, digits: [value(LayerMaps(net, digits), net.depth, t) for t in points])


def _identity(kind: str, value: Callable[[LayerMaps, int, Any], Any]) -> Numerical:
    return Numerical(
        how="The printed recursion in mpmath against the library's kernel, at seven points that include ±1.",
        cases=crossed(NETWORKS, kind=[kind]),
        where=[DEFINED],
        computed=_at(POINTS, value),
        claimed=of_net(lambda net, digits: net.kernel(POINTS, digits)),
        scale=of_net(lambda net, digits: net.kernel(1, digits)),
    )


def _bounded(
    value: Callable[[LayerMaps, int, Any], Any], cases: Any = NETWORKS, points: Any = POINTS, **fields: Any
) -> Inequality:
    return Inequality(
        how="Values in mpmath, at points that include ±1 and ±999/1000.",
        cases=cases,
        labels=[f"t = {t}" for t in points],
        smaller=_at(points, value),
        larger=1,
        **fields,
    )


def _size_of_H(maps: LayerMaps, l: int, t: Any) -> mpf:
    return abs(maps.H(l, t))


notation_7 = Statement(
    "notation-7",
    "The layer maps of the NNGP kernel and the NTK",
    hypotheses=[ASSUMPTION_4],
    uses=["definition-A.4", "lemma-A.5"],
    parts=[
        Part(
            "NNGP",
            "α_l·G_l is the NNGP kernel.",
            _identity("NNGP", lambda maps, l, t: maps.alpha(l) * maps.G(l, t)),
            variants=[
                Variant("α_(l−1)·G_l is", computed=_at(POINTS, lambda maps, l, t: maps.alpha(l - 1) * maps.G(l, t)))
            ],
        ),
        Part(
            "NTK",
            "H_l is the NTK.",
            _identity("NTK", LayerMaps.H),
            variants=[
                Variant(
                    "with the derivative of the rescaled dual",
                    computed=_at(POINTS, lambda maps, l, t: maps.H(l, t, True)),
                )
            ],
        ),
        Part(
            "range of g_l and G_l",
            "g_l and G_l map [−1, 1] to [−1, 1].",
            _bounded(lambda maps, l, t: max(abs(maps.g(l, t)), abs(maps.G(l, t)))),
            variants=[Variant("to (−1, 1)", strict=True)],
        ),
        Part(
            "range of H_l",
            "H_l maps [−1, 1] to [−1, 1].",
            _bounded(_size_of_H, crossed(NETWORKS, kind=["NTK"]), POINTS[::-1], where=[DEFINED]),
            repair=Repair(
                "H_l is not normalised: it maps [−1, 1] to [−H_l(1), H_l(1)].",
                kind=MISPRINT,
                main_theorem="Unaffected: its proof uses only |H_l(t)| ≤ H_l(1).",
                larger=_at([1] * len(POINTS), LayerMaps.H),
            ),
            variants=[Variant("to [−α_l, α_l]", larger=_at(POINTS, lambda maps, l, t: maps.alpha(l)))],
        ),
    ],
)

HAS_BIAS = Hypothesis("σ_b²σ_i² > 0", of_net(lambda net: net.has_bias))
NO_PARITY = Hypothesis("φ is neither even nor odd", lambda phi: not has_parity(phi))


def _largest_G(first: int) -> Callable[[LayerMaps, int, Any], mpf]:
    return lambda maps, l, t: max(abs(maps.G(layer, t)) for layer in range(first, min(l, 4) + 1))


def _open_range(name: str, hypothesis: Hypothesis, first: int, says: str, *more: Hypothesis) -> Part:
    return Part(
        name,
        f"G_l[−1, 1] ⊂ (−1, 1) for all l ≥ {first} if {hypothesis}.",
        _bounded(_largest_G(first), points=POINTS[::-1], where=[hypothesis], strict=True),
        repair=Repair(
            says,
            kind=ERROR if more else MISPRINT,
            main_theorem="Unaffected: its proof needs only G_l(−1) ∈ (−1, 1), and not for a constant φ.",
            labels=[f"t = {t}" for t in BELOW_ONE],
            smaller=_at(BELOW_ONE, _largest_G(first)),
            assume=more,
        ),
        variants=[Variant(f'without "{dropped}"', drop=[dropped]) for dropped in (hypothesis, *more)],
    )
