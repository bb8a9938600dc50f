"""Any kernel as a kernel of scikit-learn. Only `Kernel.as_sklearn` imports this file, so that library is optional."""

from copy import copy
from numbers import Real
from typing import Any

import numpy as np
import sympy
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from symbolic_nk.errors import Error, InvalidInput
from symbolic_nk.kernel.combined.combination import CombinationCore
from symbolic_nk.kernel.core import KernelCore
from symbolic_nk.kernel.values import as_float
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import exact, is_list

_SCALES = "sigma_w", "sigma_b", "sigma_i", "skip", "variance"
# The optimizer's first step goes to a corner of the bounds, and a large variance is slow or overflows.
_BOUND_FACTORS = 0.01, 10.0
# The step of a central difference in a logarithm is this over the depth L, since a kernel grows like σ_w^(2L). Its
# error of 3e-8 is smooth. A shorter step would leave more rounding noise, which a nearly singular K⁻¹ magnifies.
_STEP = 2e-4


class SklearnKernel(Kernel):
    """A kernel whose parameters are the settings and the free symbols of `template`.

    A scale or a symbol is a hyperparameter, with bounds under the name ``<name>_bounds``. scikit-learn works with
    logarithms, so only positive numbers are tuned: a zero, also in a list, or a word such as "critical" stays as it is.
    """

    def __init__(self, template: KernelCore, /, **params: Any) -> None:
        symbols, options = sorted(symbol.name for symbol in template._symbols()), template._options()
        if missing := [name for name in symbols if name not in params]:
            raise InvalidInput(f"The parameter {missing[0]} needs a value to start from: as_sklearn({missing[0]}=1).")
        names = sorted({*symbols, *(name for name in options if name.rpartition("__")[2] in _SCALES)})
        values = {name: _plain(value) for name, value in options.items()} | dict.fromkeys(symbols)
        self.__dict__.update(_template=template, _names=names, _params=values | {f"{n}_bounds": None for n in names})
        self.set_params(**params)
        self.set_params(**{name: _plain(exact(params[name], name)) for name in symbols})
        for name in names:
            if self._params[f"{name}_bounds"] is None:
                self._params[f"{name}_bounds"] = self._usual_bounds(name)
        self.kernel._require_values()
        self.hyperparameters  # noqa: B018 (it refuses bad bounds)

    def _usual_bounds(self, name: str) -> Any:
        """Return bounds around the start. σ_i is left alone: the biases' spread σ_b·σ_i can move with σ_b."""
        if name.endswith("sigma_i"):
            return "fixed"
        values = _tuned(self._params[name]) or [1.0]
        return min(values) * _BOUND_FACTORS[0], max(values) * _BOUND_FACTORS[1]

    @property
    @shielded
    def kernel(self) -> Any:
        """The kernel at the present values, with all its methods."""
        symbols = {symbol.name for symbol in self._template._symbols()}
        options = {
            name: own if name in symbols else self._params[name] for name, own in self._template._options().items()
        }
        kernel = self._template._with_options(options)
        return kernel.subs({own.name: self._params[own.name] for own in kernel.parameters if own.name in symbols})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._params)

    def set_params(self, **params: Any) -> "SklearnKernel":
        if unknown := sorted(params.keys() - self._params.keys()):
            raise InvalidInput(f"The kernel has no parameter {unknown[0]}; it has {', '.join(sorted(self._params))}.")
        self.__dict__["_params"] = self._params | params  # Copies share the old dictionary.
        return self

    def __sklearn_clone__(self) -> "SklearnKernel":
        return copy(self)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_params", ()):
            return self._params[name]
        if name.startswith("hyperparameter_") and (own := name.removeprefix("hyperparameter_")) in self._names:
            return self._hyperparameter(own)
        raise AttributeError(f"A scikit-learn kernel has no {name}; its .kernel has the methods of symbolic_nk.")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._params and not hasattr(type(self), name):
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [self._hyperparameter(name) for name in self._names]

    def _hyperparameter(self, name: str) -> Hyperparameter:
        bounds, values = self._params[f"{name}_bounds"], _tuned(self._params[name])
        if not values or (isinstance(bounds, str) and bounds == "fixed"):
            return Hyperparameter(name, "numeric", "fixed")
        try:
            low, high = np.broadcast_to(np.asarray(bounds, float), (len(values), 2)).T
        except (TypeError, ValueError):
            low = high = np.zeros(1)
        if not ((low > 0) & (low <= high)).all():
            raise InvalidInput(
                f"{name}_bounds must be 'fixed', a pair 0 < low ≤ high, or a pair for each positive entry of {name}, "
                f"not {bounds!r}."
            )
        return Hyperparameter(name, "numeric", np.column_stack([low, high]), len(values))

    @property
    def theta(self) -> Floats:
        """The logarithms of the numbers that are tuned."""
        return np.log([own for h in self.hyperparameters if not h.fixed for own in _tuned(self._params[h.name])])

    @theta.setter
    def theta(self, theta: Floats) -> None:
        if np.shape(theta) != (self.n_dims,):
            raise InvalidInput(f"theta must have {self.n_dims} entries, not the shape {np.shape(theta)}.")
        numbers = iter(np.exp(theta).tolist())
        for name in [own.name for own in self.hyperparameters if not own.fixed]:
            entries = [next(numbers) if _tuned(own) else own for own in _entries(self._params[name])]
            self.set_params(**{name: entries if is_list(self._params[name]) else entries[0]})

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        """Return the Gram matrix, and if asked its derivatives in `theta` along a last axis. Two rows give a number."""
        if getattr(X, "ndim", 2) == getattr(Y, "ndim", 2) == 1 and not eval_gradient:
            return self.kernel.gram([X], [Y]).item()
        if not eval_gradient:
            return self.kernel.gram(X, Y)
        try:
            return self.kernel.gram(X, Y), self._gradient(X, Y)
        except Error as error:
            error.add_note(f"The kernel was {self!r}. If an optimizer went there, narrow its bounds.")
            raise

    def _gradient(self, X: Any, Y: Any) -> Floats:
        theta, options = self.theta, self.kernel._options()
        step = _STEP / max((own for name, own in options.items() if name.endswith("depth")), default=2)
        gradient = np.empty((len(X), len(X if Y is None else Y), len(theta)))
        for index, shift in enumerate(step * np.eye(len(theta))):
            above, below = (self.clone_with_theta(theta + own)(X, Y) for own in (shift, -shift))
            gradient[..., index] = (above - below) / (2 * step)
        return gradient

    def diag(self, X: Any) -> Floats:
        return self.kernel.diagonal(X)

    def is_stationary(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SklearnKernel) and (self.kernel, self.hyperparameters) == (
            other.kernel,
            other.hyperparameters,
        )

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={_short(own)}" for name, own in self._changed().items())
        template = f"({self._template!r})" if isinstance(self._template, CombinationCore) else repr(self._template)
        return f"{template}.as_sklearn({values})"

    def _changed(self) -> dict[str, Any]:
        """Return the parameters that differ from the template's, without the bounds."""
        start = {name: _short(_plain(own)) for name, own in self._template._options().items()}
        return {n: own for n, own in self._params.items() if not n.endswith("_bounds") and _short(own) != start.get(n)}


def _entries(value: Any) -> list[Any]:
    return list(value) if is_list(value) else [value]


def _plain(value: Any) -> Any:
    """Turn exact numbers into floats."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return (as_float(value) if value else 0.0) if isinstance(value, sympy.Expr) and value.is_number else value


def _tuned(value: Any) -> list[float]:
    """Return the positive numbers in a setting."""
    return [float(own) for own in map(_plain, _entries(value)) if isinstance(own, Real) and float(own) > 0]


def _short(value: Any) -> str:
    if is_list(value):
        return f"[{', '.join(map(_short, value))}]"
    return f"{value:.3g}" if isinstance(value, float) else repr(value)
