"""The NNGP and NTK by the covariance recursion of Lemma D.2."""

from typing import Any, NamedTuple

from mpmath import mp, mpf

from proofs_checks.definitions.duals import mixed_dual
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.gaussian import second_moment
from proofs_checks.integrals.quadrature import DIGITS, NotConverged, real, working

HIGHEST_ROOT = 8


class Covariance(NamedTuple):
    """A layer's NNGP kernel at (x, x), (y, y) and (x, y), and its NTK at (x, y)."""

    xx: mpf
    yy: mpf
    xy: mpf
    ntk: mpf


class Network:
    """An infinitely wide network, with the arguments of `symbolic_nk.NTK`.

    The NTK takes φ′ branch by branch, which means something only for a continuous φ.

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
        digits: int = DIGITS,
    ) -> None:
        listed = isinstance(phi, list | tuple)
        self.activations: list[Branches] = [*map(literal, phi)] if listed else [literal(phi)] * (depth - 1)
        self.slopes = [activation.derivative() for activation in self.activations]
        self.normalize, self.digits = normalize, digits
        with working(digits):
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

    def eigenvalues(self, kind: str, d: int, degrees: Any) -> list[mpf]:
        """Return the eigenvalues on S^d of the kernel "nngp" or "ntk", to `digits` digits of κ(1)."""
        # Each discontinuous layer takes the square root of the angle that the next one sees.
        root = 2 ** sum(phi.smoothness(up_to=0) == 0 for phi in self.activations[:-1])
        if root > HIGHEST_ROOT:
            raise NotConverged("so many discontinuous layers leave the kernel too steep at t = ±1 to integrate")
        return eigenvalues({"nngp": self.nngp, "ntk": self.ntk}[kind.lower()], d, degrees, self.digits, root)
