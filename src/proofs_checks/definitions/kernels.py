"""The NNGP and NTK by the covariance recursion of Lemma D.2."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

import sympy
from mpmath import mp, mpf

from proofs_checks import reading
from proofs_checks.definitions.duals import mixed_dual
from proofs_checks.definitions.polynomials import polynomial_kernels
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.gaussian import second_moment
from proofs_checks.integrals.quadrature import CASE_GUARD_DIGITS, DIGITS, NotConverged, real, working
from symbolic_nk.errors import InvalidInput

LEAST_DIGITS = 6  # that each eigenvalue has of its own
MOST_DIGITS = 250
MOST_EXACT_DEGREE = 100  # A polynomial kernel is written out up to this degree.


class Covariance(NamedTuple):
    """A layer's NNGP kernel at (x, x), (y, y) and (x, y), and its NTK at (x, y)."""

    xx: mpf
    yy: mpf
    xy: mpf
    ntk: mpf


def root_of_the_angle(activations: Sequence[Branches]) -> int:
    """Return the n for which κ(cos θ) is smooth in θ^(1/n). A layer that jumps hands on the root of its angle."""
    return 2 ** sum(phi.smoothness == 0 for phi in activations[:-1])


class Network:
    """An infinitely wide network, with the arguments of `symbolic_nk.NTK`.

    The NTK takes φ′ branch by branch, which means something only for a continuous φ. Without `digits` it has 30,
    or those of the check that is running.

    >>> mp.nstr(Network("relu").ntk(1), 20)
    '3.0'
    """

    def __init__(
        self,
        phi: Any,
        depth: int = 2,
        sigma_w: Any = 1,
        sigma_b: Any = 1,
        sigma_i: Any = 1,
        skip: Any = 0,
        normalize: bool = False,
        digits: int | None = None,
    ) -> None:
        digits = digits or max(DIGITS, mp.dps - CASE_GUARD_DIGITS)
        sigma_w, sigma_b, sigma_i, skip = map(reading.number, (sigma_w, sigma_b, sigma_i, skip))
        self.sigmas = sigma_w, sigma_b, sigma_i
        listed = isinstance(phi, list | tuple)
        self.activations: list[Branches] = [*map(literal, phi)] if listed else [literal(phi)] * (depth - 1)
        self.slopes = [activation.derivative() for activation in self.activations]
        self.normalize, self.digits = normalize, digits
        with working(max(digits, MOST_DIGITS)):
            self.weight, self.bias, self.skip = (real(v) ** 2 for v in (sigma_w, sigma_b, skip or 0))
            self.initial_bias = self.bias * real(sigma_i) ** 2

    def layers(self, xy: Any, xx: Any = 1, yy: Any = 1, with_ntk: bool = True) -> list[Covariance]:
        """Return the kernels of the layers 1 … L, given the inner products of two inputs x and y."""
        with working(self.digits):
            xx, yy, xy = (self.initial_bias + self.weight * real(v) for v in (xx, yy, xy))
            layers = [Covariance(xx, yy, xy, xy + self.bias - self.initial_bias)]
            for index in range(len(self.activations)):
                layers.append(self._next(layers[-1], index, with_ntk))
            return layers

    def _next(self, last: Covariance, index: int, with_ntk: bool) -> Covariance:
        phi, slope, variances = self.activations[index], self.slopes[index], (last.xx, last.yy)
        deviations = last.xx if last.xx == last.yy else mp.sqrt(last.xx * last.yy)
        rho = last.xy / deviations if deviations else mp.one
        xx, yy = (second_moment(phi, variance, self.digits) for variance in variances)
        xy = mixed_dual(phi, phi, rho, variances, self.digits)
        gain = mixed_dual(slope, slope, rho, variances, self.digits) if with_ntk else mp.nan
        if self.normalize:
            size = xx if xx == yy else mp.sqrt(xx * yy)
            xx, yy, xy, gain = mp.one, mp.one, xy / size, gain / size
        added = [self.initial_bias + self.weight * moment for moment in (xx, yy, xy)]
        added.append(self.bias + self.weight * (xy + gain * last.ntk))
        skip = self.skip if index < len(self.activations) - 1 else 0
        return Covariance(*(new + skip * old for new, old in zip(added, last, strict=True)))

    def variances(self) -> list[mpf]:
        """Return α_1 … α_L, the layers' variances on the unit sphere."""
        return [layer.xx for layer in self.layers(1, with_ntk=False)]

    def nngp(self, xy: Any, xx: Any = 1, yy: Any = 1) -> mpf:
        """Return the NNGP kernel; with one argument, κ(t) on the unit sphere."""
        return self.layers(xy, xx, yy, with_ntk=False)[-1].xy

    def ntk(self, xy: Any, xx: Any = 1, yy: Any = 1) -> mpf:
        """Return the NTK; with one argument, κ(t) on the unit sphere."""
        return self.layers(xy, xx, yy)[-1].ntk

    def integrals(self, kind: str, d: int, degrees: Iterable[int]) -> list[mpf]:
        """Return the Funk–Hecke integrals on S^d of the kernel "nngp" or "ntk", to `digits` digits of κ(1)."""
        return eigenvalues(self.kernel(kind), d, degrees, self.digits, root_of_the_angle(self.activations))

    def kernel(self, kind: str) -> Any:
        """Return the method `nngp` or `ntk`."""
        if str(kind).lower() not in ("nngp", "ntk"):
            raise InvalidInput(f'The kernel is "nngp" or "ntk", not {kind!r}.')
        return getattr(self, kind.lower())

    def eigenvalues(self, kind: str, d: int, degrees: Iterable[int]) -> list[Any]:
        """Return those integrals, each with at least 6 digits of its own: a tiny one gets the digits that it needs.

        Where parity or a polynomial activation makes an eigenvalue vanish, it is the whole number 0.

        >>> [mp.nstr(mu, 5) for mu in Network("sin", sigma_b=0).eigenvalues("nngp", 1, [2, 3])]
        ['0', '0.0081553']
        """
        network, degrees, size = copy(self), list(degrees), self.kernel(kind)(1)
        last = self._last_degrees(kind.lower())
        wanted = [l for l in degrees if l <= last[l % 2]]
        while wanted:
            values = network.integrals(kind, d, range(max(wanted) + 1))
            held = {l: network.digits + mp.log10(abs(value) / size) for l, value in enumerate(values)}
            if all(held[l] >= LEAST_DIGITS for l in wanted):
                break
            if network.digits >= MOST_DIGITS:
                raise NotConverged(f"{network.digits} digits of κ(1) do not tell each of these eigenvalues from 0")
            # Guess the digits from the last degree that has some: the logarithm falls a little faster than linearly.
            reached = max((l for l in held if held[l] >= 0), default=max(wanted))
            guess = 1.25 * (network.digits - held[reached]) * max(wanted) / (reached + 1) + LEAST_DIGITS
            network.digits = int(min(max(guess if mp.isfinite(guess) else 0, 1.3 * network.digits), MOST_DIGITS))
        return [values[l] if l in wanted else 0 for l in degrees]

    def _last_degrees(self, kind: str) -> Sequence[Any]:
        """Bound the even and the odd degrees whose eigenvalues are not 0."""
        first, *later = self.activations
        if not later and not (self.bias if kind == "ntk" else self.initial_bias):
            return [sympy.oo if part.degree is None else part.degree for part in (first.even, first.odd)]
        if all(phi.degree is not None for phi in self.activations):
            top = sympy.prod(max(phi.degree, int(bool(self.skip))) for phi in self.activations)
            if top > MOST_EXACT_DEGREE or self.skip or any(phi != first for phi in later):
                return top, top
            # Which coefficients vanish depends only on which σ do.
            sigmas = [sympy.S(int(real(sigma) != 0)) for sigma in self.sigmas]
            kappa = polynomial_kernels(first.merged().formulas[0], len(later) + 2, *sigmas)[kind == "ntk"]
            return [max((n for (n,) in kappa.monoms() if n % 2 == parity), default=-1) for parity in (0, 1)]
        if self.bias if kind == "ntk" else self.initial_bias:
            return sympy.oo, sympy.oo
        symmetric = next((phi for phi in self.activations if not phi.even.is_zero), None)
        if symmetric is None:
            return -1, sympy.oo
        return sympy.oo, -1 if symmetric.odd.is_zero and not self.skip else sympy.oo
