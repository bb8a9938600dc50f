"""A network as a case, with its kernel from the library and its kernel from the definitions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from inspect import Parameter, Signature, signature
from typing import Any

import numpy as np
import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks.cases import Case, Hypothesis
from proofs_checks.definitions.kernels import Network
from proofs_checks.definitions.polynomials import polynomial_kernels
from symbolic_nk.reading.numbers import exact

BIASED: Case = {"sigma_w": 1, "sigma_b": 1, "sigma_i": 1}
UNEVEN: Case = {"sigma_w": "3/2", "sigma_b": "1/2", "sigma_i": 2}
ZERO_INITIALISED: Case = {"sigma_w": 1, "sigma_b": "1/2", "sigma_i": 0}
BIAS_FREE: Case = {"sigma_w": 1, "sigma_b": 0, "sigma_i": 0}
KINDS = ("NNGP", "NTK")

# Rows of unequal lengths, at an obtuse angle.
POINTS = np.array([[0.75, -1.0], [0.25, 0.5]])


@dataclass(frozen=True)
class Net:
    """One kernel of one network. With `then`, its activations are φ followed by those."""

    phi: nk.Activation
    kind: str = "NNGP"
    depth: int = 2
    sigma_w: Any = 1
    sigma_b: Any = 1
    sigma_i: Any = 1
    skip: Any = 0
    normalize: bool = False
    then: tuple[str, ...] = ()

    @property
    def activations(self) -> list[nk.Activation]:
        return [self.phi, *map(nk.Activation, self.then)] if self.then else [self.phi] * (self.depth - 1)

    @property
    def sigmas(self) -> dict[str, sympy.Expr]:
        return {name: exact(getattr(self, name), name) for name in BIASED}

    @property
    def options(self) -> dict[str, Any]:
        return {**self.sigmas, "skip": exact(self.skip, "skip"), "normalize": self.normalize}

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
        """The exponents of κ at ±1 are multiples of this: each discontinuous layer takes a square root."""
        return sympy.Rational(1, 2 ** max(self.jumps, 1))

    @property
    def kernel(self) -> Any:
        return getattr(nk, self.kind)(self.activations, len(self.activations) + 1, **self.options)

    def judge(self, digits: int) -> Network:
        return Network(self.activations, **self.options, digits=digits)

    def judged_kernel(self, digits: int) -> Callable[..., mpf]:
        return getattr(self.judge(digits), self.kind.lower())

    def judged_eigenvalues(self, d: int, degrees: Sequence[int], digits: int) -> list[mpf]:
        return self.judge(digits).eigenvalues(self.kind, d, degrees)

    def judged_gram(self, digits: int) -> list[mpf]:
        """Return the kernel at `POINTS`, for the first with itself and with the second."""
        (xx, xy), (_, yy) = (POINTS @ POINTS.T).tolist()
        kappa = self.judged_kernel(digits)
        return [kappa(xx, xx, xx), kappa(xy, xx, yy)]

    def polynomial(self) -> sympy.Poly | None:
        """Return the exact kernel, if the network is a plain one with a polynomial activation."""
        if self.phi.degree is None or self.then or self.skip or self.normalize:
            return None
        kernels = _polynomial_kernels(self.phi.pieces[0].expr, self.depth, **self.sigmas)
        return kernels[KINDS.index(self.kind)]

    def finite(self, width: int, seed: int) -> nk.FiniteNetwork:
        widths = [POINTS.shape[1], *[width] * len(self.activations), 1]
        return nk.FiniteNetwork(self.activations, widths, seed, **self.options)

    def empirical_gram(self, width: int, seed: int) -> np.ndarray:
        """Return the entries of `judged_gram` for a random network of that width."""
        return getattr(self.finite(width, seed), self.kind.lower())(POINTS)[0]


_SETTINGS = [field.name for field in fields(Net)[1:]]
_polynomial_kernels = lru_cache(maxsize=256)(polynomial_kernels)


def of_net(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a field from a function whose first argument is the `Net` that a case describes."""

    def field(phi: Any = None, activation: Any = None, **entries: Any) -> Any:
        settings = {name: entries.pop(name) for name in _SETTINGS if name in entries}
        return function(Net(nk.Activation(activation) if phi is None else phi, **settings), **entries)

    own = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in ("phi", "activation", *_SETTINGS)]
    others = [p.replace(kind=p.KEYWORD_ONLY) for p in list(signature(function).parameters.values())[1:]]
    field.__signature__ = Signature([*own, *others])  # type: ignore[attr-defined]
    return field


def network(phi: str, depth: int = 2, sigmas: Case = BIASED, **more: Any) -> dict[str, Any]:
    """Return the case of a network. Each σ is an entry, so that `verify` replaces it."""
    return {"phi": phi, "depth": depth, **sigmas, **more}


def named(activation: str, depth: int = 2, sigmas: Case = BIASED, **more: Any) -> dict[str, Any]:
    """Return the case of a network for a claim about this one activation, which `verify` leaves out."""
    return {"activation": activation, "depth": depth, **sigmas, **more}


def crossed(cases: Iterable[Case], **axis: Iterable[Any]) -> list[dict[str, Any]]:
    """Return each case with each value of one more entry."""
    ((name, values),) = axis.items()
    return [{**case, name: value} for case in cases for value in values]


def has_parity(phi: nk.Activation) -> bool:
    return bool(phi.even.is_zero or phi.odd.is_zero)


DEFINED = Hypothesis("φ is continuous, for the NTK", of_net(lambda net: net.kind == "NNGP" or not net.jumps))
NO_BIAS = Hypothesis("σ_b²σ_i² = 0 for the NNGP, σ_b² = 0 for the NTK", of_net(lambda net: not net.has_bias))
HAS_PARITY = Hypothesis("φ is even or odd", has_parity)
TWO_LAYERS = Hypothesis("L = 2", lambda depth: depth == 2)
NOT_CONSTANT = Hypothesis("φ is not constant", lambda phi: phi.degree != 0)
POLYNOMIAL = Hypothesis("φ is a polynomial", lambda phi: phi.degree is not None)
DISCONTINUOUS = Hypothesis("s = 0", lambda phi: phi.smoothness == 0)
KINKED = Hypothesis("1 ≤ s < ∞", lambda phi: 1 <= phi.smoothness < sympy.oo)
SMOOTH = Hypothesis("s = ∞ and φ is no polynomial", lambda phi: phi.smoothness == sympy.oo and phi.degree is None)
WITHIN_REACH = Hypothesis(
    "the check is within reach: a polynomial kernel has degree ≤ 100, and at most 4 layers jump",
    of_net(lambda net: net.jumps <= 4 and (net.phi.degree or 0) ** len(net.activations) <= 100),
)
