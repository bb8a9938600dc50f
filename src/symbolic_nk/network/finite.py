"""The network of Definition 1 at a finite width, with its empirical kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.rows import polar, read_points
from symbolic_nk.network.architecture import Architecture, read_architecture
from symbolic_nk.network.degrees import require_ntk
from symbolic_nk.network.recursion import differentiated_activations
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number

Parameters = Sequence[tuple[Floats, Floats]]


class _Trace(NamedTuple):
    """What a layer computes for a batch of rows."""

    inputs: Floats  # what the weights multiply, with the factor σ_w / √(fan-in)
    gain: Floats  # for each row, the ratio of `inputs` to the post-activations
    outputs: Floats


@dataclass(frozen=True, init=False, repr=False)
class FiniteNetwork:
    r"""A random network of Definition 1, whose empirical kernels tend to `NNGP` and `NTK` as it widens.

    .. math:: z^{(1)} = σ_w W^{(1)} x + σ_b b^{(1)}, \qquad
        z^{(l)} = \frac{σ_w}{\sqrt{d_{l-1}}} W^{(l)} φ(z^{(l-1)}) + σ_b b^{(l)}

    Parameters
    ----------
    widths : sequence of int
        The widths :math:`d_0, …, d_L` of the input, the hidden layers and the output.
    seed : int, default 0
        Fixes the weights, which are standard normal, and the biases, of standard deviation `sigma_i`.
    phi, sigma_w, sigma_b, sigma_i, skip, normalize, trainable
        As for `NTK`. With `skip`, the hidden layers must be of one width.

    Examples
    --------
    The ReLU NTK of depth 2 is 3 at a unit vector:

    >>> network = FiniteNetwork("relu", widths=[2, 100_000, 1], seed=1)
    >>> network([[1, 0], [0, 1]]).shape
    (2, 1)
    >>> round(network.ntk([[1, 0]]).item(), 1)
    3.0
    """

    architecture: Architecture
    widths: tuple[int, ...]
    seed: int

    @shielded
    def __init__(
        self,
        phi: Any,
        widths: Sequence[int],
        seed: int = 0,
        sigma_w: Any = 1,
        sigma_b: Any = 1,
        sigma_i: Any = 1,
        skip: Any = 0,
        normalize: bool = False,
        trainable: Any = True,
    ) -> None:
        sizes = _read_widths(widths)
        settings = read_architecture(phi, len(sizes) - 1, sigma_w, sigma_b, sigma_i, skip, normalize, trainable)
        for activation in set(settings.activations):
            activation.require_numeric()
        if free := settings.free_scales:
            raise InvalidInput(f"A finite network needs a value for {', '.join(sorted(map(str, free)))}.")
        if settings.skip != 0 and len(set(sizes[1:-1])) > 1:
            raise InvalidInput(f"With skip, the hidden layers must be of one width, not {list(sizes[1:-1])}.")
        object.__setattr__(self, "architecture", settings)
        object.__setattr__(self, "widths", sizes)
        object.__setattr__(self, "seed", whole_number(seed, "seed", 0, 2**128))

    @shielded
    def parameters(self) -> list[tuple[Floats, Floats]]:
        """Return each layer's weights W, of shape (fan-out, fan-in), and biases b, as drawn from the seed.

        >>> [(W.shape, b.shape) for W, b in FiniteNetwork("tanh", [3, 5, 1]).parameters()]
        [((5, 3), (5,)), ((1, 5), (1,))]
        """
        normal = np.random.default_rng(self.seed).standard_normal
        layers = zip(pairwise(self.widths), self._floats("sigma_i"), strict=True)
        return [(normal((rows, columns)), sigma_i * normal(rows)) for (columns, rows), sigma_i in layers]

    @shielded
    def __call__(self, X: Any, parameters: Parameters | None = None) -> Floats:
        """Return one row of outputs for each row of `X`, at the drawn `parameters` or at the given ones."""
        parameters = self.parameters() if parameters is None else parameters
        shapes = [((rows, columns), (rows,)) for columns, rows in pairwise(self.widths)]
        if [tuple(map(np.shape, pair)) for pair in parameters] != shapes:
            raise InvalidInput("The parameters must have the shapes of those that parameters() returns.")
        return self._forward(read_points(X)[0], parameters)[-1].outputs

    @shielded
    def nngp(self, X: Any, Y: Any = None) -> Floats:
        """Return the empirical NNGP: the covariance of an output when only the readout is drawn anew.

        >>> FiniteNetwork("sign", [1, 10, 1], sigma_b=0).nngp([[1], [-2]]).round(12)
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        left, right = self._both_forward(X, Y, self.parameters())
        with np.errstate(all="ignore"):
            products = left[-1].inputs @ right[-1].inputs.T
        return _finite(products + float(self.architecture.layers()[-1].bias_variance), "The NNGP")

    @shielded
    def ntk(self, X: Any, Y: Any = None) -> Floats:
        """Return the empirical NTK: the inner products of an output's gradients, averaged over the outputs.

        Only trainable layers count. A zero row reaches the output through the last bias alone, if φ is flat at 0:

        >>> FiniteNetwork("x**2", [1, 10, 1], sigma_b=2, sigma_i=0).ntk([[0]])
        array([[4.]])
        """
        layers = self.architecture.layers()
        for phi in differentiated_activations(layers):
            require_ntk(phi)
        parameters = self.parameters()
        left, right = self._both_forward(X, Y, parameters)
        total = np.zeros((len(left[0].inputs), len(right[0].inputs)))
        with np.errstate(all="ignore"):
            for output in range(self.widths[-1]):
                first = self._backward(left, parameters, output)
                second = first if right is left else self._backward(right, parameters, output)
                for index in (index for index, layer in enumerate(layers) if layer.trainable):
                    products = left[index].inputs @ right[index].inputs.T + float(layers[index].bias_gradient)
                    total += (first[index] @ second[index].T) * products
        return _finite(total / self.widths[-1], "The NTK")

    def _floats(self, name: str) -> list[float]:
        """Return a σ of each layer."""
        return [float(scale) for scale in self.architecture.each(name)]

    def _both_forward(self, X: Any, Y: Any, parameters: Parameters) -> tuple[list[_Trace], list[_Trace]]:
        left, right = read_points(X, Y)
        traces = self._forward(left, parameters)
        return traces, traces if right is left else self._forward(right, parameters)

    def _forward(self, signal: Floats, parameters: Parameters) -> list[_Trace]:
        if signal.shape[1] != self.widths[0]:
            raise InvalidInput(f"The network takes rows of {self.widths[0]} columns, not {signal.shape[1]}.")
        settings, traces = self.architecture, []
        sigma_w, sigma_b, skip = self._floats("sigma_w"), self._floats("sigma_b"), float(settings.skip)
        for index, (layer, (weights, biases)) in enumerate(zip(settings.layers(), parameters, strict=True)):
            features, norms = signal, np.ones(len(signal))
            with np.errstate(all="ignore"):
                if layer.activation is not None:
                    features = layer.activation(signal)
                    norms = polar(features)[0] if layer.normalize else norms * np.sqrt(signal.shape[1])
                gain = np.where(norms > 0, sigma_w[index] / norms, 0)[:, None]
                inputs = gain * features
                outputs = inputs @ np.transpose(weights) + sigma_b[index] * np.asarray(biases)
                signal = outputs + skip * signal if layer.skip_variance != 0 else outputs
            traces.append(_Trace(inputs, gain, _finite(signal, f"The output of layer {index + 1}")))
        return traces

    def _backward(self, traces: list[_Trace], parameters: Parameters, output: int) -> dict[int, Floats]:
        """Return the gradient of one output with respect to the pre-activations, down to the first trainable layer."""
        settings, sigma_w, last = self.architecture, self._floats("sigma_w"), len(traces) - 1
        layers, gradients = settings.layers(), {last: np.zeros_like(traces[last].outputs)}
        gradients[last][:, output] = 1
        for index in range(last, settings.each("trainable").index(True), -1):
            gradient = gradients[index] @ parameters[index][0]
            if layers[index].normalize:
                unit = traces[index].inputs / sigma_w[index]
                gradient -= unit * (unit * gradient).sum(axis=1, keepdims=True)
            gradient *= traces[index].gain * settings.activations[index - 1].derivative()(traces[index - 1].outputs)
            if layers[index].skip_variance != 0:
                gradient += float(settings.skip) * gradients[index]
            gradients[index - 1] = gradient
        return gradients

    def __repr__(self) -> str:
        activations, values = self.architecture.activations, self.architecture.settings()
        phi = activations[0] if len(set(activations)) == 1 else list(activations)
        defaults = {"depth": values["depth"], "sigma_w": 1, "sigma_b": 1, "sigma_i": 1, "skip": 0, "normalize": False}
        changed = "".join(f", {name}={value}" for name, value in values.items() if value != defaults.get(name))
        return f"FiniteNetwork({phi!r}, widths={list(self.widths)}, seed={self.seed}{changed})"

    def _repr_latex_(self) -> str:
        spaces = r" \to ".join(rf"\mathbb{{R}}^{{{width}}}" for width in self.widths)
        formulas = r",\ ".join(sympy.latex(phi.expr) for phi in dict.fromkeys(self.architecture.activations))
        return rf"$f_\theta\colon {spaces},\quad \varphi(x) = {formulas},\quad \text{{seed {self.seed}}}$"


def _read_widths(widths: Any) -> tuple[int, ...]:
    widths = widths.tolist() if isinstance(widths, np.ndarray) else widths
    if not isinstance(widths, list | tuple) or len(widths) < 3:
        raise InvalidInput(
            f"widths must list the input's, each hidden layer's and the output's, as in [3, 100, 1], not {widths!r}."
        )
    sizes = tuple(whole_number(width, "a width", 1, limits.WEIGHT_COUNT) for width in widths)
    if (count := sum(rows * columns for columns, rows in pairwise(sizes))) > limits.WEIGHT_COUNT:
        raise InvalidInput(
            f"The network has {count:,} weights, past the limit of {limits.WEIGHT_COUNT:,}; make it narrower."
        )
    return sizes


def _finite(values: Floats, name: str) -> Floats:
    if not np.isfinite(values).all():
        raise InvalidInput(f"{name} is past float64's range; scale the rows or sigma_w down.")
    return values
