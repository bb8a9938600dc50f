"""What a report holds, and how each part is found. A part that fails says why, and the others stand."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, Literal, NamedTuple, TypeVar

import mpmath
import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.document.document import Derivation
from symbolic_nk.dual.exact.hermite_formulas import hermite_coefficient, hermite_coefficients
from symbolic_nk.errors import Error, InvalidInput, PrecisionError, Undecided
from symbolic_nk.network.architecture import Architecture
from symbolic_nk.network.exact.steps import lowest_power
from symbolic_nk.network.kernels import NNGP, NTK, NetworkKernel
from symbolic_nk.network.propagation.points import FixedPoint, edge_of_chaos, fixed_points, gain
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import OutOfTime, advance, time_limit
from symbolic_nk.report.guards import Guard, without_guards
from symbolic_nk.spectrum.decay import Basis, Decay
from symbolic_nk.spectrum.fit import MeasuredDecay
from symbolic_nk.spectrum.rkhs import RKHS

R = TypeVar("R")

DIGITS = 6
_NEAR_THE_LAW = 0.1  # relative
_HERMITE_COUNT = 6
_EXACT_HERMITE_COUNT = 3  # With parameters they are formulas, and take a line each.
# A power law needs high degrees to show. A smooth kernel's eigenvalues there are tiny, and cost many bits.
_POWER_DEGREES = (0, 1, 10, 11, 100, 101, 500, 501)
_LOW_DEGREES = (0, 1, 2, 3, 10, 11, 40, 41)


@dataclass(frozen=True)
class Missing:
    """A part that could not be given: the name of the `error`, and its message. It is false."""

    error: str
    reason: str

    def __bool__(self) -> Literal[False]:
        return False

    @property
    def status(self) -> str:
        return "does not exist" if self.error == "UndefinedKernel" else "not given"


def attempt(call: str, find: Callable[..., R], *arguments: Any) -> R | Missing:
    """Return what `find` does, or why it fails or costs too much. `call` tells a user how to ask for it alone."""
    try:
        with time_limit(limits.REPORT_SECONDS):
            return shielded(find)(*arguments)
    except OutOfTime:
        return Missing("Undecided", f"Gave up after {limits.REPORT_SECONDS} s. In Python, {call} has no time limit.")
    except Error as error:
        return Missing(type(error).__name__, str(error))


class Regularity(NamedTuple):
    """An entry of the paper's Table 1: the smoothness, and the degree of a polynomial (else None)."""

    smoothness: sympy.Expr
    degree: int | sympy.Expr | None


class Kink(NamedTuple):
    """A kink, its order, and the finite jumps from that order on. A fractional order has `sides` in their place.

    They are the coefficients of its power on the right and on the left.
    """

    at: sympy.Expr
    order: sympy.Expr
    jumps: tuple[sympy.Expr, ...]
    sides: tuple[sympy.Expr, ...] = ()


class Sample(NamedTuple):
    """A computed eigenvalue. If there is a whole law: its value at that degree, and the eigenvalue over it."""

    degree: int
    value: mpmath.mpf
    law: Any = None
    ratio: Any = None


@dataclass(frozen=True)
class ActivationFindings:
    """What holds of one activation, whatever the network.

    `regularity` is that of φ, its even part and its odd part. `hermite` and `dual` are at the variance 1;
    `dual` holds the lowest fractional power at t = 1 and at t = −1, or 0 where there is none.
    """

    phi: Activation
    assumption_4: Any
    kinks: tuple[Kink, ...] | Missing
    regularity: tuple[Regularity | Missing, ...]
    hermite: tuple[Any, ...] | Missing
    dual: tuple[sympy.Expr | Missing, ...]
    dual_basis: Basis


@dataclass(frozen=True)
class KernelFindings:
    """What holds of one kernel. `measured` and `derivation` are None where they do not apply or were not asked."""

    kernel: NetworkKernel
    decay: Decay | Missing
    rkhs: RKHS | Missing
    measured: MeasuredDecay | Missing | None
    eigenvalues: tuple[Sample, ...] | Missing
    derivation: Derivation | Missing | None

    @property
    def farthest(self) -> Sample | None:
        """Of the last computed eigenvalues of both parities, the one that is farther from its law."""
        last = {sample.degree % 2: sample for sample in self.eigenvalues or () if sample.law}
        return max(last.values(), key=lambda sample: abs(float(sample.ratio) - 1), default=None)

    @property
    def law_is_reached(self) -> bool | None:
        """Whether the last computed eigenvalue of each parity is within 10% of its law; None without one."""
        return abs(float(self.farthest.ratio) - 1) <= _NEAR_THE_LAW if self.farthest else None


class Unguarded(NamedTuple):
    """What looks like `guards` in a network's activations, and what holds without them."""

    guards: tuple[Guard, ...]
    activations: tuple[Activation, ...]
    smoothness: tuple[sympy.Expr, ...]
    nngp: RKHS | Missing
    ntk: RKHS | Missing


class Propagation(NamedTuple):
    """The gain, the fixed points of the variance in this network, and the edge of chaos at its bias."""

    gain: float | Missing
    fixed_points: tuple[FixedPoint, ...] | Missing
    edge_of_chaos: FixedPoint | Missing


@dataclass(frozen=True)
class CaseFindings:
    """The findings under one `condition` on the parameters, with an entry in `activations` for each distinct one."""

    condition: Boolean
    activations: tuple[ActivationFindings, ...]
    nngp: KernelFindings | Missing
    ntk: KernelFindings | Missing
    unguarded: Unguarded | None = None
    initialization: Propagation | None = None

    @property
    def kernels(self) -> dict[str, KernelFindings]:
        """The findings of the kernels that exist, by name."""
        return {name: found for name, found in (("NNGP", self.nngp), ("NTK", self.ntk)) if found}


def split(activations: Sequence[Activation]) -> list[tuple[Boolean, tuple[Activation, ...]]]:
    """Return the cases of a network's activations. One that shares a parameter with another is left whole."""
    distinct = list(dict.fromkeys(activations))

    def cases_of(phi: Activation) -> Iterable[tuple[Boolean, Activation]]:
        shares = any(set(phi.parameters) & set(other.parameters) for other in distinct if other != phi)
        cases = None if shares else attempt("phi.cases()", phi.cases)
        return cases or [(phi.condition, phi)]

    choices = list(islice(product(*map(cases_of, distinct)), limits.CASES + 1))
    if len(choices) > limits.CASES:
        raise Undecided(f"The parameters give more than {limits.CASES} cases. Give some of them values.")
    cases = []
    for choice in choices:
        conditions, chosen = zip(*choice, strict=True)
        condition = sympy.And(*conditions, *(phi.condition for phi in distinct))
        cases.append((condition, tuple(chosen[distinct.index(phi)] for phi in activations)))
    return cases


def regularities(phi: Activation) -> tuple[Regularity | Missing, ...]:
    """Return the entries of Table 1 for φ, its even part and its odd part."""

    def of(parity: str) -> Regularity:
        part = getattr(phi, parity) if parity else phi
        return Regularity(part.smoothness, part.degree)

    return tuple(attempt("phi.smoothness", of, parity) for parity in ("", "even", "odd"))


def kernels_of(architecture: Architecture) -> list[NetworkKernel | Missing]:
    """Return the NNGP and the NTK of a network, or why one does not exist."""
    activations, *settings = architecture
    return [attempt(f"{kind.__name__}(phi)", kind, activations, None, *settings) for kind in (NNGP, NTK)]


def spaces_of(architecture: Architecture, d: sympy.Expr) -> tuple[RKHS | Missing, RKHS | Missing]:
    """Return the RKHSs of a network's NNGP and NTK on S^d."""
    kernels = kernels_of(architecture)
    nngp, ntk = (k if isinstance(k, Missing) else attempt("kernel.rkhs(d)", k.rkhs, d) for k in kernels)
    return nngp, ntk


def case_findings(
    condition: Boolean, architecture: Architecture, d: sympy.Expr, degrees: Sequence[int] | None, explain: bool
) -> CaseFindings:
    """Return what holds of a network on S^d under one `condition`. Both kernels get the same `degrees`."""
    advance("analysis", 0, 4)
    activations = tuple(map(_activation_findings, dict.fromkeys(architecture.activations)))
    advance("analysis", 1, 4)
    kernels = kernels_of(architecture)
    decays = [k if isinstance(k, Missing) else attempt("kernel.decay(d)", k.decay, d) for k in kernels]
    if degrees is None:
        kinds = {part.kind for decay in decays if decay for part in (decay.even, decay.odd)}
        degrees = _POWER_DEGREES if "power" in kinds and "superpolynomial" not in kinds else _LOW_DEGREES
    found: list[KernelFindings | Missing] = []
    for kernel, decay in zip(kernels, decays, strict=True):
        advance("analysis", 2 + len(found), 4)
        found.append(kernel if isinstance(kernel, Missing) else _kernel_findings(kernel, d, decay, degrees, explain))
    nngp, ntk = found
    unguarded = attempt("", _unguarded, architecture, d) or None
    return CaseFindings(condition, activations, nngp, ntk, unguarded, _propagation(architecture))


def _propagation(network: Architecture) -> Propagation | None:
    """Return None unless all layers have one variance map, without parameters, skip connections or normalization."""
    phi, *others = set(network.activations)
    is_plain = network.shares_scales and not (others or network.skip or network.normalize)
    if not is_plain or phi.parameters or network.free_scales:
        return None
    sigma_b = network.sigma_b * network.sigma_i
    return Propagation(
        attempt("gain(phi)", gain, phi),
        attempt("fixed_points(phi)", fixed_points, phi, network.sigma_w, sigma_b),
        attempt("edge_of_chaos(phi)", edge_of_chaos, phi, sigma_b),
    )


def _unguarded(architecture: Architecture, d: sympy.Expr) -> Unguarded | None:
    found = {phi: result for phi in dict.fromkeys(architecture.activations) if (result := without_guards(phi))}
    if not found:
        return None
    layers = tuple(found[phi][1] if phi in found else phi for phi in architecture.activations)
    nngp, ntk = spaces_of(architecture._replace(activations=layers), d)
    guards = tuple(guard for own, _ in found.values() for guard in own)
    plain = tuple(phi for _, phi in found.values())
    return Unguarded(guards, plain, tuple(phi.smoothness for phi in plain), nngp, ntk)


def _activation_findings(phi: Activation) -> ActivationFindings:
    assumption = attempt("phi.assumption_4", lambda: phi.assumption_4)
    return ActivationFindings(
        phi,
        assumption,
        attempt("phi.jump(order, at)", _kinks, phi),
        regularities(phi),
        attempt("hermite_coefficients(phi, count)", _hermite, phi),
        tuple(attempt(f"Dual(phi).expansion({at}, order)", lowest_power, phi, S.One, at) for at in (1, -1)),
        "theorem" if assumption and assumption.holds else "extension",
    )


def _kinks(phi: Activation) -> tuple[Kink, ...]:
    return tuple(_kink(phi, point) for point in phi.kinks)


def _kink(phi: Activation, point: sympy.Expr) -> Kink:
    if not (order := phi.smoothness_at(point)).is_Integer:
        return Kink(point, order, (), phi.kink_coefficients(point))
    jumps = [phi.jump(order, point)]
    with suppress(InvalidInput, Undecided):  # A later fractional power ends the jumps.
        for k in (1, 2):
            jumps.append(phi.jump(order + k, point))
    return Kink(point, order, tuple(jumps))


def _hermite(phi: Activation) -> tuple[Any, ...]:
    if phi.parameters:
        return tuple(hermite_coefficient(phi, n) for n in range(_EXACT_HERMITE_COUNT))
    return tuple(hermite_coefficients(phi, _HERMITE_COUNT, digits=DIGITS))


def _kernel_findings(
    kernel: NetworkKernel, d: sympy.Expr, decay: Decay | Missing, degrees: Sequence[int], explain: bool
) -> KernelFindings:
    parts = (decay.even, decay.odd) if decay else ()
    needs_fit = any(part.derived == "nothing" for part in parts)
    parameters = (phi.parameters for phi in kernel.architecture.activations)
    free = sorted(map(str, d.free_symbols.union(kernel.architecture.free_scales, *parameters)))

    def samples() -> tuple[Sample, ...]:
        if free:
            raise InvalidInput(f"Numbers need a value for {', '.join(free)}.")
        laws: dict[int, mpmath.mpf] = {}
        for parity, part in enumerate(parts):
            own = [l for l in degrees if l % 2 == parity and l]
            if part.kind != "finite" and part.derived == "law":
                with suppress(PrecisionError):  # The eigenvalues are of use without the law's values.
                    laws.update(zip(own, part.law(own, digits=DIGITS), strict=True))
        values = zip(degrees, kernel.eigenvalues(d, degrees, digits=DIGITS), strict=True)
        return tuple(Sample(l, mu, laws[l], mu / laws[l]) if laws.get(l) else Sample(l, mu) for l, mu in values)

    return KernelFindings(
        kernel,
        decay,
        attempt("kernel.rkhs(d)", kernel.rkhs, d),
        attempt("kernel.measured_decay(d)", kernel.measured_decay, d) if needs_fit and not free else None,
        attempt("kernel.eigenvalues(d, degrees)", samples),
        attempt("kernel.explain(d)", kernel.explain, d) if explain else None,
    )
