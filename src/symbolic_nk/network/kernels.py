"""The kernels of infinitely wide networks: `Dual`, `NNGP` and `NTK`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import Facts
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Step
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.gram.derivatives.tiles import Jets, Side
from symbolic_nk.kernel.core import Values, require_values
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.architecture import Architecture, read_activation, read_architecture, read_scale
from symbolic_nk.network.degrees import activation_facts, is_constant, kernel_support, limits_at_minus_one, require_ntk
from symbolic_nk.network.derivatives import NetworkJets
from symbolic_nk.network.domains import exponent_of_crossings, near_diagonal, network_regularity
from symbolic_nk.network.exact.cases import limits_at_kinks, whatever_the_scales, without_zero_cases
from symbolic_nk.network.exact.ends import kernel_expansion
from symbolic_nk.network.exact.formula import kernel_closed_form
from symbolic_nk.network.exact.leading_terms import first_power
from symbolic_nk.network.exact.smooth import entire_law, network_reach, network_terms
from symbolic_nk.network.exact.steps import derivation_steps, meets_assumption_4
from symbolic_nk.network.exact.values import kernel_value
from symbolic_nk.network.exact.variances import written_out
from symbolic_nk.network.matrices import network_diagonal, network_matrices
from symbolic_nk.network.recursion import Layer, differentiated_activations, distinct_activations
from symbolic_nk.network.source import NetworkSource
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.building import substituted
from symbolic_nk.spectrum.decay import Basis, Support, log_power_of
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.diagonal import Diagonal
from symbolic_nk.spectrum.domains.laws import Regularity
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw
from symbolic_nk.spectrum.source import Source

_LATEX_NAMES = {"variance": "q", "depth": "L"}
_LATEX_NAMES |= {name: rf"\text{{{name}}}" for name in ("skip", "normalize", "trainable")}
_LATEX_NAMES |= {name: rf"\{name}" for name in ("sigma_w", "sigma_b", "sigma_i")}


class LayeredKernel(Kernel):
    """A kernel that the layer recursion gives."""

    layers: tuple[Layer, ...]
    with_ntk: ClassVar[bool] = False

    @shielded
    def closed_form(self) -> sympy.Expr:
        """Return κ as a sympy expression in ``t``, with no integral or infinite sum in it.

        Raises NoClosedForm if an activation's dual has none, or the network is too deep for the formula to be printed.

        >>> NTK("x^2", sigma_b=0).closed_form().expand()
        6*t**2 + 1
        """
        return kernel_closed_form(self.layers, self.with_ntk)

    def _gram(self, X: Any, Y: Any) -> Any:
        self.require_numeric()
        return network_matrices(self.layers, ("ntk" if self.with_ntk else "nngp",), X, Y)[0]

    def _diagonal(self, X: Any) -> Any:
        self.require_numeric()
        return network_diagonal(self.layers, self.with_ntk, X)

    def _regularity(self, box: Box) -> Regularity:
        def power_of(parity: int) -> tuple[sympy.Expr, sympy.Expr]:
            # The sphere's terms cost more, since their coefficients are exact.
            exponent = None if self._symbols() else exponent_of_crossings(self.layers, self.with_ntk, box)
            return (exponent, S.Zero) if exponent else (self._singular_exponent(parity), self._log_power(parity))

        return network_regularity(without_zero_cases(self.layers), self._support(), power_of, box)

    def _near_diagonal(self, squares: Floats) -> Diagonal:
        return near_diagonal(self.layers, self.with_ntk, squares)

    def _jets(self, left: Side, right: Side) -> Jets:
        self.require_numeric()
        return NetworkJets(self.layers, self.with_ntk, left, right)

    def require_numeric(self) -> None:
        """Raise InvalidInput, naming the parameter, unless every parameter and every σ has a value."""
        for phi in distinct_activations(self.layers):
            phi.require_numeric()
        scales = [(own.weight_variance, own.bias_variance, own.bias_gradient, own.skip_variance) for own in self.layers]
        require_values(sympy.Tuple(*set(scales)).free_symbols)

    def _source(self) -> Source:
        self.require_numeric()
        return NetworkSource(self.layers, self.with_ntk, self._support())

    def _support(self) -> tuple[Support, Support]:
        for phi in distinct_activations(self.layers):
            phi.require_moments()
        return whatever_the_scales(lambda case: kernel_support(case, self.with_ntk), without_zero_cases(self.layers))

    def _expansion(self, at: int, order: sympy.Rational) -> Series:
        def expansion(layers: tuple[Layer, ...]) -> Series:
            if at == -1:
                whatever_the_scales(limits_at_kinks, layers)
            return kernel_expansion(layers, self.with_ntk, at, order)

        try:
            return expansion(self.layers)
        except Undecided:  # Most expansions need no split into cases, which can be slow.
            return expansion(without_zero_cases(self.layers))

    def _singular_exponent(self, parity: int) -> sympy.Expr:
        layers = without_zero_cases(self.layers)
        return whatever_the_scales(lambda case: first_power(case, self.with_ntk, parity).exponent, layers)

    def _log_power(self, parity: int) -> sympy.Expr:
        return log_power_of(first_power(without_zero_cases(self.layers), self.with_ntk, parity))

    def _singular_term(self, parity: int) -> SingularTerm:
        # The coefficient's formula holds where a symbolic scale is 0, if the exponent and the limits at −1 do.
        exponent, layers = self._singular_exponent(parity), without_zero_cases(self.layers)
        whatever_the_scales(limits_at_kinks, layers)
        return SingularTerm(exponent, written_out(first_power(layers, self.with_ntk, parity).coefficient))

    def _settled_layers(self) -> tuple[Layer, ...]:
        """Return the layers, if what happens at t = −1 does not depend on whether a symbolic scale is 0."""
        layers = without_zero_cases(self.layers)
        whatever_the_scales(limits_at_minus_one, layers)
        return layers

    def _reach(self, parity: int) -> sympy.Expr:
        return network_reach(self._settled_layers(), self.with_ntk, parity)

    def _smooth_terms(self, parity: int) -> list[SingularTerm]:
        return network_terms(self._settled_layers(), self.with_ntk, parity)

    def _entire_law(self, parity: int, d: sympy.Expr) -> FactorialLaw:
        return entire_law(self._settled_layers(), self.with_ntk, parity, d)

    def _value(self, point: sympy.Expr) -> sympy.Expr:
        return kernel_value(without_zero_cases(self.layers), self.with_ntk, point)

    def _symbols(self) -> set[sympy.Symbol]:
        activations, settings = self._settings()
        scales = sympy.Tuple(*sympy.flatten(settings.values()))
        return scales.free_symbols.union(*(phi.parameters for phi in activations))

    def _facts(self) -> Facts:
        return activation_facts(without_zero_cases(self.layers), self.with_ntk)

    def _substituted(self, values: Values) -> "LayeredKernel":
        def changed(value: Any) -> Any:
            if isinstance(value, Activation):
                return value.subs(own) if (own := {p: values[p] for p in value.parameters if p in values}) else value
            if isinstance(value, list | tuple):
                return list(map(changed, value))
            return substituted(value, values) if isinstance(value, sympy.Expr) else value

        return self._with_options({name: changed(value) for name, value in self._options().items()})

    def _basis(self) -> Basis:
        phi, *others = distinct_activations(self.layers)
        is_plain = not any(layer.normalize or layer.skip_variance != 0 for layer in self.layers)
        return "theorem" if is_plain and not others and meets_assumption_4(phi) else "extension"

    def _steps(self) -> Sequence[Step]:
        self._support()  # This refuses a network whose kernel, or whose degrees, depend on its symbols.
        return derivation_steps(without_zero_cases(self.layers), self.with_ntk, self._basis() == "theorem")

    @abstractmethod
    def _settings(self) -> tuple[Sequence[Activation], dict[str, Any]]:
        """Return the activations and the other settings, as they are shown."""

    def _options(self) -> dict[str, Any]:
        activations, settings = self._settings()
        return {"phi": list(activations) if len(activations) > 1 else activations[0], **settings}

    def _with_options(self, options: dict[str, Any]) -> "LayeredKernel":
        return type(self)(**options)

    def __repr__(self) -> str:
        activations, settings = self._settings()
        formulas = [repr(phi.name or str(phi)) for phi in activations]
        first = formulas[0] if len(formulas) == 1 else f"[{', '.join(formulas)}]"
        return f"{type(self).__name__}({first}, {', '.join(f'{k}={v}' for k, v in settings.items())})"

    def _repr_latex_(self) -> str:
        activations, settings = self._settings()
        formulas = r";\ ".join(sympy.latex(phi.expr) for phi in activations)
        values = r",\ ".join(f"{_LATEX_NAMES[k]} = {sympy.latex(v)}" for k, v in settings.items())
        return rf"$\kappa^{{\mathrm{{{type(self).__name__}}}}}: \quad \varphi(x) = {formulas}, \quad {values}$"


@dataclass(frozen=True, init=False, repr=False)
class Dual(LayeredKernel):
    r"""The dual activation :math:`t \mapsto E[\varphi(u)\varphi(v)]` (Definition A.4).

    Here u and v are centred Gaussians with the correlation t and this `variance`, a positive number or a symbol.
    `phi` is one activation, given as for `NNGP`.

    >>> Dual("x^2", variance=2).closed_form().expand()
    8*t**2 + 4
    """

    layers: tuple[Layer, ...]

    @shielded
    def __init__(self, phi: Any, variance: Any = 1) -> None:
        phi = read_activation(phi)
        variance = read_scale(variance, "variance", [phi], may_vanish=False)
        layers = Layer(None, variance, S.Zero, S.Zero), Layer(phi, S.One, S.Zero, S.Zero)
        object.__setattr__(self, "layers", layers)  # The dual is the NNGP kernel of this bias-free network.

    def _settings(self) -> tuple[Sequence[Activation], dict[str, Any]]:
        return distinct_activations(self.layers), {"variance": self.layers[0].weight_variance}


@dataclass(frozen=True, init=False, repr=False)
class NetworkKernel(LayeredKernel):
    """What `NNGP` and `NTK` share: the settings of a network."""

    architecture: Architecture
    layers: tuple[Layer, ...]

    @shielded
    def __init__(
        self,
        phi: Any,
        depth: int | None = None,
        sigma_w: Any = 1,
        sigma_b: Any = 1,
        sigma_i: Any = 1,
        skip: Any = 0,
        normalize: bool = False,
        trainable: Any = True,
    ) -> None:
        architecture = read_architecture(phi, depth, sigma_w, sigma_b, sigma_i, skip, normalize, trainable)
        object.__setattr__(self, "architecture", architecture)
        object.__setattr__(self, "layers", architecture.layers())
        for activation in differentiated_activations(self.layers) if self.with_ntk else ():
            require_ntk(activation)
        if self.with_ntk and _is_cut_off(self.layers):
            raise InvalidInput("A constant activation follows the last trainable layer, so the NTK is 0.")

    @property
    def depth(self) -> int:
        """The number L of layers with weights."""
        return len(self.layers)

    def _basis(self) -> Basis:
        is_frozen = self.with_ntk and self.architecture.trainable is not True
        return super()._basis() if self.architecture.shares_scales and not is_frozen else "extension"

    def _settings(self) -> tuple[Sequence[Activation], dict[str, Any]]:
        activations, settings = self.architecture.activations, self.architecture.settings()
        shown = {name: value for name, value in settings.items() if value or name.startswith("sigma")}
        return activations if len(set(activations)) > 1 else activations[:1], shown

    def _options(self) -> dict[str, Any]:
        return {"trainable": True, **self.architecture.settings(), **super()._options()}


class NNGP(NetworkKernel):
    r"""The covariance of an infinitely wide network's output at initialisation (Lemma A.5).

    .. math:: K_1(t) = \sigma_b^2\sigma_i^2 + \sigma_w^2 t, \qquad
        K_l(t) = \sigma_b^2\sigma_i^2 + \sigma_w^2\,E[\varphi(u)\varphi(v)],

    where u and v are centred Gaussians with the variance :math:`K_{l-1}(1)` and the covariance
    :math:`K_{l-1}(t)`.

    Parameters
    ----------
    phi : activation, or list of activations
        An `Activation`, a catalogue name, a formula or a sympy expression; or one for each hidden layer.
    depth : int, optional
        The paper's L, so 2 means one hidden layer. By default any list sets it, and otherwise it is 2.
    sigma_w, sigma_b, sigma_i : number, symbol or list, default 1
        The standard deviations of Definition 1: the factors of the weights and of the biases, and the
        biases' initial spread. A name in a string, as in ``"s"``, stands for a positive number.
        A list has an entry for each of the `depth` layers. `sigma_w` may also be ``"he"``, ``"kaiming"``, ``"lecun"``,
        or ``"critical"`` for that of `edge_of_chaos`.
    skip : number or symbol, default 0
        Each of the layers 2 … L − 1 adds `skip` times the pre-activations of the layer before it.
    normalize : bool, default False
        Divide each layer's post-activations by their root mean square.
    trainable : list of bool, optional
        One entry for each layer. A frozen layer adds nothing to the NTK; the NNGP kernel does not change.

    Examples
    --------
    >>> NNGP("relu", depth=3).decay(2).even.exponent
    5
    """


class NTK(NetworkKernel):
    r"""The neural tangent kernel of an infinitely wide network (Lemma A.5).

    .. math:: \Theta_1(t) = \sigma_b^2 + \sigma_w^2 t, \qquad
        \Theta_l(t) = \sigma_b^2 (1 - \sigma_i^2) + K_l(t)
        + \sigma_w^2\,E[\varphi'(u)\varphi'(v)]\,\Theta_{l-1}(t)

    The parameters and :math:`K_l` are those of `NNGP`. A frozen layer keeps only the last term.
    Raises UndefinedKernel if an activation after a trainable layer is discontinuous, or has a power of at most 1/2.

    >>> NTK("relu").decay(2)
    all l: μ_l ~ sqrt(2)/(4*pi) · l^(-3)
    """

    with_ntk = True


class GramMatrices(NamedTuple):
    """The two kernels of one network on the same rows."""

    nngp: Floats
    ntk: Floats


@shielded
def nngp_and_ntk(kernel: NNGP | NTK, X: Any, Y: Any = None) -> GramMatrices:
    """Return the Gram matrices of a network's NNGP and NTK, for the price of the NTK's.

    `kernel` is either kernel of the network. `X`, `Y` and the matrices `nngp` and `ntk` are as for its `gram`.

    >>> import symbolic_nk as nk
    >>> nngp, ntk = nk.nngp_and_ntk(nk.NTK("relu", sigma_b=0), [[2, 0]], [[3, 0], [-1, 0]])
    >>> nngp.round(12), ntk.round(12)
    (array([[3., 0.]]), array([[6., 0.]]))
    """
    if not isinstance(kernel, NNGP | NTK):
        raise InvalidInput(f"{kernel!r} is not the kernel of a network; pass an NNGP or an NTK.")
    kernel.require_numeric()
    return GramMatrices(*network_matrices(kernel.layers, ("nngp", "ntk"), X, Y))


def _is_cut_off(layers: tuple[Layer, ...]) -> bool:
    """Tell whether a constant activation keeps every trainable layer from the output."""
    frozen_end = takewhile(lambda layer: not layer.trainable, reversed(layers))
    return any(layer.skip_variance == 0 and layer.activation and is_constant(layer.activation) for layer in frozen_end)
