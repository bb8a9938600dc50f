"""E[f(u)·g(v)] for any branches, as a double integral that is sampled once for all correlations near 1.

With u = m + h and v = m − h, the variables m and h are independent, of variances (1 + ρ)/2 and (1 − ρ)/2.
For each h, the integral over m is split where u or v meets a break. It depends on ρ only through the factor
exp(−m²/(1 + ρ)) = exp(−CENTRE·m²)·exp(δ·m²) with a small δ, so it is kept as a power series in δ.
"""

from bisect import bisect
from functools import cache
from itertools import count, pairwise

from mpmath import mp, mpf

from proofs_checks.integrals.branches import Branches
from proofs_checks.integrals.gaussian import first_edges, standardized
from proofs_checks.integrals.quadrature import Function, gauss_legendre, polynomial_sums, refine
from symbolic_nk.numerics.progress import require_time

LEAST_CORRELATION = 0.93
CENTRE = (1 / 2 + 1 / (1 + LEAST_CORRELATION)) / 2
# Below this h the inner integral is interpolated, since the density of h may be arbitrarily narrow.
NEAR = 0.25
SECONDS_AT_30_DIGITS = 2.5


class Plane:
    """The double integral for f(√p·z) and g(√q·z). Build and call it at the precision of `digits`."""

    def __init__(self, f: Branches, p: mpf, g: Branches, q: mpf, digits: int) -> None:
        require_time(SECONDS_AT_30_DIGITS * (digits / 30) ** 4)
        self.digits, self.rule = digits, gauss_legendre(digits)
        (self.f, self.f_breaks), (self.g, self.g_breaks) = standardized(f, p), standardized(g, q)
        self.f_edges, self.g_edges = self._edges(self.f, self.f_breaks, p), self._edges(self.g, self.g_breaks, q)
        self.radius = max(self.f_edges[-1], self.g_edges[-1])
        largest = (CENTRE - 0.5) * self.radius**2
        self.terms = next(k for k in count(1) if largest**k / mp.factorial(k) < mpf(10) ** -digits)
        self.even_in_h, self.even_in_m = (p == q and g == same for same in (f, f.reflected()))
        self.series = cache(self._series)

        widest = 1 - mpf(LEAST_CORRELATION)
        top = self._reach(mp.sqrt(widest))
        corners = {abs(a - b) / 2 for a in self.f_breaks for b in self.g_breaks}
        edges = {0, NEAR, 3 * NEAR, top, *(h for h in corners if h < top)}

        def probe(h: mpf) -> mpf:
            return self.series(h)[0]

        self.near = refine(probe, (h for h in edges if h <= NEAR), digits, interpolate=True)
        # The constant stands for the near panels, so that a negligible far part is not refined.
        floor = max(abs(probe(h)) for h in self.rule.on(self.near)[0])
        far = refine(lambda h: floor + probe(h) * mp.exp(-h * h / widest), (h for h in edges if h >= NEAR), digits)
        self.far = self.rule.on(far)
        self.barycentric = [
            (-1) ** j * mp.sqrt((1 - node**2) * weight)
            for j, (node, weight) in enumerate(zip(self.rule.nodes, self.rule.weights, strict=True))
        ]

    def _reach(self, width: mpf) -> mpf:
        """Return the h beyond which exp(−h²/width²) is negligible."""
        return width * mp.sqrt(mp.log(10) * (self.digits + 3))

    def _edges(self, f: Function, breaks: list[mpf], variance: mpf) -> list[mpf]:
        def square(z: mpf) -> mpf:
            return f(z) ** 2 * mp.exp(-z * z / 2)

        edges = refine(square, first_edges(square, breaks, variance, self.digits), self.digits)
        return refine(lambda z: f(z) * mp.exp(-z * z / 2), edges, self.digits)

    def _inner_edges(self, h: mpf) -> list[mpf]:
        """Cut at the breaks, and so that no panel is wider than those of f and g that it overlaps."""
        breaks = [*(b - h for b in self.f_breaks), *(b + h for b in self.g_breaks)]
        spans = [
            (a + shift, b + shift)
            for edges, shift in ((self.f_edges, -h), (self.g_edges, h))
            for a, b in pairwise(edges)
        ]
        stops = sorted({self.radius, *breaks})
        edges = [mp.zero if self.even_in_m else -self.radius]
        while (start := edges[-1]) < self.radius:
            # A panel may end where a narrow span begins, or be as narrow as it.
            ends = [max(a, start + (b - a) * 1.001) for a, b in spans if b > start]
            edges.append(min([stops[bisect(stops, start)], *ends]))
        return edges

    def _moments(self, h: mpf) -> list[mpf]:
        """Return ∫ f(m + h)·g(m − h)·exp(−CENTRE·m²)·m^(2k) dm for each k."""
        squares, weighted, exponent = [mp.zero], [mp.zero], mpf(-CENTRE)
        for m, weight in zip(*self.rule.on(self._inner_edges(h)), strict=True):
            if (value := self.f(m + h)) and (value := value * self.g(m - h)):
                squares.append(m * m)
                weighted.append(weight * value * mp.exp(exponent * squares[-1]))
        sums = polynomial_sums(squares, weighted, [(1, 0)] * (self.terms - 1))
        return [2 * total for total in sums] if self.even_in_m else sums

    def _series(self, h: mpf) -> list[mpf]:
        right = self._moments(h)
        return [a + b for a, b in zip(right, right if self.even_in_h else self._moments(-h), strict=True)]

    def __call__(self, rho: mpf) -> mpf:
        """Return the mean at a correlation from `LEAST_CORRELATION` up to, but not at, 1."""
        delta, width = CENTRE - 1 / (1 + rho), mp.sqrt(1 - rho)
        powers, top = [delta**k / mp.factorial(k) for k in range(self.terms)], self._reach(width)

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
