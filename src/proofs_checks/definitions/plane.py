"""E[f(u)·g(v)] for any branches, as a double integral that is sampled once for all correlations ρ ≥ 0.

With u = m + h and v = m − h, the variables m and h are independent, of variances (1 + ρ)/2 and (1 − ρ)/2.
For each h, the integral over m is split where u or v meets a break. It depends on ρ only through the factor
exp(−m²/(1 + ρ)) = exp(−3m²/4)·exp(δm²) with |δ| ≤ 1/4, so it is kept as a power series in δ.
"""

from functools import cache
from itertools import pairwise

from mpmath import mp, mpf

from proofs_checks.definitions.branches import Branches
from proofs_checks.definitions.gaussian import first_edges, standardized
from proofs_checks.definitions.quadrature import (
    Function,
    gauss_legendre,
    polynomial_sums,
    refine,
)

# Below this h the inner integral is interpolated, since the density of h may be arbitrarily narrow.
NEAR = 0.5


class Plane:
    """The double integral for f(√p·z) and g(√q·z). Build and call it at the precision of `digits`."""

    def __init__(self, f: Branches, p: mpf, g: Branches, q: mpf, digits: int) -> None:
        self.digits, self.rule = digits, gauss_legendre(digits)
        self.terms = int((digits + 3) / mp.log10(3))
        (first, first_breaks), (second, second_breaks) = standardized(f, p), standardized(g, q)
        self.factors = [
            (first, self._edges(first, first_breaks, p)),
            (second, self._edges(second, second_breaks, q)),
        ]
        self.radius = max(edges[-1] for _, edges in self.factors)
        self.even_in_h, self.even_in_m = (p == q and g == same for same in (f, f.reflected()))
        self.series = cache(self._series)

        top = self.radius / mp.sqrt(2)
        corners = {abs(a - b) / 2 for a in first_breaks for b in second_breaks}
        edges = {0, NEAR, 3 * NEAR, 7 * NEAR, top, *(h for h in corners if h < top)}
        powers = self._powers(mpf(1) / 8)

        def probe(h: mpf) -> mpf:
            return mp.fdot(self.series(h), powers)

        self.near = refine(probe, (h for h in edges if h <= NEAR), digits, interpolate=True)
        # The constant stands for the near panels, so that a negligible far part is not refined.
        floor = max(abs(probe(h)) for h in self.rule.on(self.near)[0])
        far = refine(lambda h: floor + probe(h) * mp.exp(-h * h), (h for h in edges if h >= NEAR), digits)
        self.far = self.rule.on(far)
        self.barycentric = [
            (-1) ** j * mp.sqrt((1 - node**2) * weight)
            for j, (node, weight) in enumerate(zip(self.rule.nodes, self.rule.weights, strict=True))
        ]

    def _edges(self, f: Function, breaks: list[mpf], variance: mpf) -> list[mpf]:
        def square(z: mpf) -> mpf:
            return f(z) ** 2 * mp.exp(-z * z / 2)

        edges = refine(square, first_edges(square, breaks, variance, self.digits), self.digits)
        return refine(lambda z: f(z) * mp.exp(-z * z), edges, self.digits)

    def _powers(self, delta: mpf) -> list[mpf]:
        powers = [mp.one]
        for k in range(1, self.terms):
            powers.append(powers[-1] * delta / k)
        return powers

    def _moments(self, h: mpf) -> list[mpf]:
        """Return ∫ f(m + h)·g(m − h)·exp(−3m²/4)·m^(2k) dm for each k."""
        (f, f_edges), (g, g_edges) = self.factors
        top = mp.sqrt(self.radius**2 - 2 * h * h)
        cuts = [*(edge - h for edge in f_edges[1:-1]), *(edge + h for edge in g_edges[1:-1])]
        bottom = 0 if self.even_in_m else -top
        nodes, weights = self.rule.on(sorted({bottom, top, *(m for m in cuts if bottom < m < top)}))
        squares, weighted, exponent = [mp.zero], [mp.zero], mpf(-0.75)
        for m, weight in zip(nodes, weights, strict=True):
            if (value := f(m + h)) and (value := value * g(m - h)):
                squares.append(m * m)
                weighted.append(weight * value * mp.exp(exponent * squares[-1]))
        sums = polynomial_sums(squares, weighted, [(1, 0)] * (self.terms - 1))
        return [2 * total for total in sums] if self.even_in_m else sums

    def _series(self, h: mpf) -> list[mpf]:
        right = self._moments(h)
        return [a + b for a, b in zip(right, right if self.even_in_h else self._moments(-h), strict=True)]

    def __call__(self, rho: mpf) -> mpf:
        """Return the mean at a correlation 0 ≤ ρ < 1."""
        powers, width = self._powers(0.75 - 1 / (1 + rho)), mp.sqrt(1 - rho)
        top = width * mp.sqrt(mp.log(10) * (self.digits + 3))

        def inner(h: mpf) -> mpf:
            return mp.fdot(self.series(h), powers)

        terms = [(weight * inner(h), h) for h, weight in zip(*self.far, strict=True) if top > NEAR]
        for a, b in pairwise(self.near):
            if a >= top:
                break
            nodes, weights = self.rule.on([a, b])
            values = [inner(h) for h in nodes]
            if b - a > 4 * width:
                end = min(b, top)
                finer, weights = self.rule.on([a, (a + end) / 2, end])
                nodes, values = finer, [self._interpolate(nodes, values, h) for h in finer]
            terms += [(w * value, h) for h, w, value in zip(nodes, weights, values, strict=True)]
        total = mp.fdot((weight, mp.exp(-((h / width) ** 2))) for weight, h in terms)
        return total / (mp.pi * width * mp.sqrt(1 + rho))

    def _interpolate(self, nodes: list[mpf], values: list[mpf], h: mpf) -> mpf:
        weights = [weight / (h - node) for node, weight in zip(nodes, self.barycentric, strict=True)]
        return mp.fdot(weights, values) / mp.fsum(weights)
