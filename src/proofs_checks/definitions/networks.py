"""A network as a case describes it, with its kernel and with a draw of finite width (Definitions 1 and D.1)."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from mpmath import mpf

from proofs_checks.definitions.kernels import Network, root_of_the_angle
from proofs_checks.definitions.polynomials import polynomial_kernels
from proofs_checks.integrals.branches import Branches, literal

KINDS = ("NNGP", "NTK")
# Rows of unequal lengths, at an obtuse angle.
POINTS = np.array([[0.75, -1.0], [0.25, 0.5]])


@dataclass(frozen=True)
class Net:
    """One kernel of one network. With `then`, its activations are φ followed by those."""

    phi: Branches
    kind: str = "NNGP"
    depth: int = 2
    sigma_w: Any = 1
    sigma_b: Any = 1
    sigma_i: Any = 1
    skip: Any = 0
    normalize: bool = False
    then: tuple[Branches, ...] = ()

    @staticmethod
    def of(case: Any) -> "Net":
        """Return the network that a case's entries describe."""
        settings = {field.name: case[field.name] for field in fields(Net)[1:] if field.name in case}
        return Net(literal(case["phi"]), **settings)

    def __str__(self) -> str:
        options = ", ".join(f"{name} = {value}" for name, value in self.sigmas.items())
        return f"{self.kind} of {', '.join(map(str, self.activations))} with {options}"

    @property
    def activations(self) -> list[Branches]:
        return [self.phi, *self.then] if self.then else [self.phi] * (self.depth - 1)

    @property
    def sigmas(self) -> dict[str, sympy.Expr]:
        return {name: sympy.S(getattr(self, name), strict=True) for name in ("sigma_w", "sigma_b", "sigma_i")}

    @property
    def options(self) -> dict[str, Any]:
        return {**self.sigmas, "skip": self.skip, "normalize": self.normalize}

    @property
    def has_bias(self) -> bool:
        """Whether the kernel sees a bias: σ_b²σ_i² > 0 for the NNGP, and σ_b² > 0 for the NTK."""
        return self.sigmas["sigma_b"] != 0 and (self.kind == "NTK" or self.sigmas["sigma_i"] != 0)

    @property
    def jumps(self) -> int:
        """The number of layers with a discontinuous activation."""
        return sum(phi.smoothness == 0 for phi in self.activations)

    @property
    def unit(self) -> sympy.Rational:
        """The exponents of κ at ±1 are multiples of this."""
        return sympy.Rational(1, 2 * root_of_the_angle(self.activations))

    def judge(self, digits: int) -> Network:
        return Network(self.activations, **self.options, digits=digits)

    def judged_kernel(self, digits: int) -> Callable[..., mpf]:
        return self.judge(digits).kernel(self.kind)

    def judged_gram(self, digits: int) -> list[mpf]:
        """Return the kernel at `POINTS`, for the first with itself and with the second."""
        (xx, xy), (_, yy) = (POINTS @ POINTS.T).tolist()
        kappa = self.judged_kernel(digits)
        return [kappa(xx, xx, xx), kappa(xy, xx, yy)]

    def polynomial(self) -> sympy.Poly | None:
        """Return the exact kernel, if the network is a plain one with a polynomial activation."""
        if self.phi.degree is None or self.then or self.skip or self.normalize:
            return None
        kernels = _polynomial_kernels(self.phi.merged().formulas[0], self.depth, **self.sigmas)
        return kernels[KINDS.index(self.kind)]

    def empirical_gram(self, width: int, seed: int) -> np.ndarray:
        """Return the entries of `judged_gram` for a random network of that width, by backpropagation for the NTK."""
        rng, (sigma_w, sigma_b, sigma_i) = np.random.default_rng(seed), map(float, self.sigmas.values())
        signal, z, layers = POINTS, np.zeros((2, width)), []
        for index, phi in enumerate(self.activations):
            weights, skip = rng.standard_normal((signal.shape[1], width)), float(self.skip) * (index > 0)
            z = skip * z + sigma_w * signal @ weights + sigma_b * sigma_i * rng.standard_normal(width)
            values = phi.on_array(z)
            lengths = np.linalg.norm(values, axis=1, keepdims=True) if self.normalize else np.sqrt(width)
            layers.append((signal, weights, skip, phi, z, lengths, values / lengths))
            signal = values / lengths
        if self.kind == "NNGP":
            return (sigma_b * sigma_i) ** 2 + sigma_w**2 * signal @ signal[0]
        total = sigma_b**2 + sigma_w**2 * signal @ signal[0]
        by_signal, by_skip = np.tile(sigma_w * rng.standard_normal(width), (2, 1)), np.zeros((2, width))
        for before, weights, skip, phi, z, lengths, after in reversed(layers):
            if self.normalize:
                by_signal = by_signal - after * (after * by_signal).sum(axis=1, keepdims=True)
            by_z = by_signal / lengths * phi.derivative().on_array(z) + by_skip
            total += by_z @ by_z[0] * (sigma_b**2 + sigma_w**2 * before @ before[0])
            by_signal, by_skip = sigma_w * by_z @ weights.T, skip * by_z
        return total


_polynomial_kernels = lru_cache(maxsize=256)(polynomial_kernels)
