"""What a report holds, and how each part is found. A part that fails says why, and the others stand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple, TypeVar

import mpmath
import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.document.derivation import Derivation
from symbolic_nk.dual.exact.expansion import singular_term
from symbolic_nk.dual.exact.hermite_formulas import hermite_coefficient
from symbolic_nk.dual.hermite import hermite_coefficients
from symbolic_nk.errors import Error, Undecided
from symbolic_nk.network.kernels import NetworkKernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import OutOfTime, time_limit
from symbolic_nk.spectrum.decay import Basis, Decay
from symbolic_nk.spectrum.measured import MeasuredDecay
from symbolic_nk.spectrum.rkhs import RKHS
from symbolic_nk.symbols import eps

R = TypeVar("R")

DIGITS = 6
_NEAR_THE_LAW = 0.1
_HERMITE_COUNT = 6
_EXACT_HERMITE_COUNT = 3


@dataclass(frozen=True)
class Missing:
    """A part that could not be given: the name of the `error`, and its message. It is false."""

    error: str
    reason: str

    def __bool__(self) -> bool:
        return False


def attempt(call: str, find: Callable[[], R]) -> R | Missing:
    """Return what `find` does, or why it fails or costs too much. `call` tells a user how to ask for it alone."""
    try:
        with time_limit(limits.REPORT_SECONDS):
            return shielded(find)()
    except OutOfTime:
        return Missing("Undecided", f"Gave up after {limits.REPORT_SECONDS} s. In Python, {call} has no time limit.")
    except Error as error:
        return Missing(type(error).__name__, str(error))


class Regularity(NamedTuple):
    """An entry of the paper's Table 1: the smoothness, and the degree of a polynomial (else None)."""

    smoothness: sympy.Expr
    degree: int | sympy.Expr | None


class Kink(NamedTuple):
    """A kink, the lowest order that jumps there, and the jumps from that order on."""

    at: sympy.Expr
    order: int
    jumps: tuple[sympy.Expr, ...]


class Sample(NamedTuple):
    """A computed eigenvalue, and the value of the power law at its degree if there is one."""

    degree: int
    value: mpmath.mpf
    law: mpmath.mpf | None

    @property
    def ratio(self) -> Any:
        """The eigenvalue over the law; None without one."""
        return self.value / self.law if self.law else None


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

    @property
    def dual_basis(self) -> Basis:
        """What the dual's terms rest on."""
        return "theorem" if self.assumption_4 and self.assumption_4.holds else "extension"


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
    def law_is_reached(self) -> bool | None:
        """Whether the last computed eigenvalue of each parity is within 10% of its power law; None without one."""
        return all(abs(sample.ratio - 1) <= _NEAR_THE_LAW for sample in last) if (last := self.last_samples()) else None

    def last_samples(self) -> list[Sample]:
        """Return, for each parity with a power law, the sample of the highest degree."""
        return list({sample.degree % 2: sample for sample in self.beside_a_law()}.values())

    def beside_a_law(self) -> list[Sample]:
        """Return the samples whose parity has a power law."""
        return [] if isinstance(self.eigenvalues, Missing) else [sample for sample in self.eigenvalues if sample.law]


@dataclass(frozen=True)
class CaseFindings:
    """The findings under one `condition` on the parameters, with an entry in `activations` for each distinct one."""

    condition: Boolean
    activations: tuple[ActivationFindings, ...]
    nngp: KernelFindings | Missing
    ntk: KernelFindings | Missing

    @property
    def kernels(self) -> dict[str, KernelFindings | Missing]:
        """Both kernels' findings, by name."""
        return {"NNGP": self.nngp, "NTK": self.ntk}


def split(activations: Sequence[Activation]) -> list[tuple[Boolean, tuple[Activation, ...]]]:
    """Return the cases of a network's activations. One that shares a parameter with another is left whole."""
    distinct = list(dict.fromkeys(activations))

    def cases_of(phi: Activation) -> Iterable[tuple[Boolean, Activation]]:
        shares = any(set(phi.parameters) & set(other.parameters) for other in distinct if other != phi)
        cases = None if shares else attempt("phi.cases()", phi.cases)
        return cases if isinstance(cases, tuple) else [(phi.condition, phi)]

    choices = list(islice(product(*map(cases_of, distinct)), limits.CASES + 1))
    if len(choices) > limits.CASES:
        raise Undecided(f"The parameters give more than {limits.CASES} cases. Give some of them values.")
    return [
        (
            sympy.And(*(condition for condition, _ in choice), *(phi.condition for phi in distinct)),
            tuple(choice[distinct.index(phi)][1] for phi in activations),
        )
        for choice in choices
    ]


def regularities(phi: Activation) -> tuple[Regularity | Missing, ...]:
    """Return the entries of Table 1 for φ, its even part and its odd part."""

    def of(parity: str) -> Regularity | Missing:
        def find() -> Regularity:
            part = getattr(phi, parity) if parity else phi
            return Regularity(part.smoothness, part.degree)

        return attempt("phi.smoothness", find)

    return of(""), of("even"), of("odd")


def activation_findings(phi: Activation) -> ActivationFindings:
    """Return what holds of `phi`."""
    return ActivationFindings(
        phi,
        attempt("phi.assumption_4", lambda: phi.assumption_4),
        attempt("phi.jump(order, at)", lambda: _kinks(phi)),
        regularities(phi),
        attempt("hermite_coefficients(phi, count)", lambda: _hermite(phi)),
        tuple(attempt(f"Dual(phi).expansion({at}, order)", partial(_dual, phi, at)) for at in (1, -1)),
    )


def _kinks(phi: Activation) -> tuple[Kink, ...]:
    orders = {point: int(phi.smoothness_at(point)) for point in phi.kinks}
    return tuple(Kink(point, s, tuple(phi.jump(s + k, point) for k in range(3))) for point, s in orders.items())


def _hermite(phi: Activation) -> tuple[Any, ...]:
    if phi.parameters:
        return tuple(hermite_coefficient(phi, n) for n in range(_EXACT_HERMITE_COUNT))
    return tuple(hermite_coefficients(phi, _HERMITE_COUNT, digits=DIGITS))


def _dual(phi: Activation, at: int) -> sympy.Expr:
    exponent, coefficient = singular_term(phi, S.One, at) or (0, S.Zero)
    return coefficient * eps**exponent


def kernel_findings(
    kernel: NetworkKernel, d: sympy.Expr, decay: Decay | Missing, degrees: Sequence[int], explain: bool
) -> KernelFindings:
    """Return what holds of a kernel on S^d whose `decay` has been sought."""
    is_smooth = isinstance(decay, Decay) and "superpolynomial" in (decay.even.kind, decay.odd.kind)
    activations, *scales, _ = kernel.architecture
    free = sorted(map(str, sympy.Tuple(d, *scales).free_symbols.union(*(phi.parameters for phi in activations))))
    return KernelFindings(
        kernel,
        decay,
        attempt("kernel.rkhs(d)", lambda: kernel.rkhs(d)),
        attempt("kernel.measured_decay(d)", lambda: kernel.measured_decay(d)) if is_smooth and not free else None,
        Missing("InvalidInput", f"Numbers need a value for {', '.join(free)}.")
        if free
        else attempt("kernel.eigenvalues(d, degrees)", lambda: _samples(kernel, d, decay, degrees)),
        attempt("kernel.explain(d)", lambda: kernel.explain(d)) if explain else None,
    )


def _samples(
    kernel: NetworkKernel, d: sympy.Expr, decay: Decay | Missing, degrees: Sequence[int]
) -> tuple[Sample, ...]:
    laws: dict[int, mpmath.mpf] = {}
    for parity, part in enumerate((decay.even, decay.odd) if isinstance(decay, Decay) else ()):
        own = [l for l in degrees if l % 2 == parity and l]
        if part.kind == "power":
            laws.update(zip(own, part.law(own, digits=DIGITS), strict=True))
    values = kernel.eigenvalues(d, degrees, digits=DIGITS)
    return tuple(Sample(l, value, laws.get(l)) for l, value in zip(degrees, values, strict=True))
