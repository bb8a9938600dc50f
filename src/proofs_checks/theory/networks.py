"""The kernels of Lemma A.5 and the layer maps of Notation 7, as functions on [−1, 1]. L counts the layers."""

from dataclasses import dataclass
from typing import Any

import mpmath
from sympy import Abs, And

from proofs_checks.definitions.duals import dual
from proofs_checks.definitions.networks import Net
from proofs_checks.integrals.quadrature import real, working
from proofs_checks.proving.evaluation import needs
from proofs_checks.proving.formulas import At, Choice, Eq, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.activations import Scaled
from proofs_checks.theory.ends import closed
from proofs_checks.theory.functions import Slope, SquareIntegrable
from proofs_checks.theory.hermite import Dual
from proofs_checks.theory.series import Continuous
from proofs_checks.theory.symbols import L, a, b, c, f, g, h, phi, sigma_b, sigma_i, sigma_w, u, x

_SLOPE_DIGITS = 40


@dataclass(frozen=True)
class Curve:
    """A network's kernel, G_L or g_L, computed in mpmath from the covariance recursion."""

    net: Net
    digits: int
    name: str = "kernel"

    def __call__(self, point: Any, digits: int | None = None) -> mpmath.mpf:
        digits = digits or self.digits
        with working(digits):
            kernel, judge = self.net.judged_kernel(digits), self.net.judge(digits)
            if self.name == "g" and self.net.depth > 1:
                before, after = judge.variances()[-2:]
                return (judge.initial_bias + judge.weight * dual(self.net.phi, real(point), before, digits)) / after
            return kernel(real(point)) / (1 if self.name == "kernel" else kernel(1))

    def derivative(self) -> Any:
        """Return the slope from the left, as a difference quotient."""
        step = mpmath.mpf(10) ** (-_SLOPE_DIGITS // 2)
        return lambda point: (self(point, _SLOPE_DIGITS) - self(real(point) - step, _SLOPE_DIGITS)) / step


def _curve(kind: str, name: str = "kernel") -> Any:
    @needs("digits", "sigma_w", "sigma_b", "sigma_i")
    def curve(phi: Any, depth: int, digits: int, **sigmas: Any) -> Curve:
        return Curve(Net(phi, kind, int(depth), **sigmas), digits, name)

    return curve


Nngp = function("κ_{1:()}^NNGP[{0}]", _curve("NNGP"))
Ntk = function("H_{1:()}[{0}]", _curve("NTK"))
Depth = function("G_{1:()}[{0}]", _curve("NNGP", "G"))
Layer = function("g_{1:()}[{0}]", _curve("NNGP", "g"))
Variance = function("α_{1:()}[{0}]")
Gain = function("W_{1:()}[{0}]")
Positive = predicate("{0} is a power series without negative coefficients")

BIAS = sigma_b**2 * sigma_i**2
# The paper's letters at the layer L, and at the layer before, whose variance is LAST.
G, H, W, g_L = Depth(phi, L), Ntk(phi, L), Gain(phi, L), Layer(phi, L)
BEFORE, H_BEFORE, LAST = Depth(phi, L - 1), Ntk(phi, L - 1), Variance(phi, L - 1)
SHARE, WEIGHT = BIAS / Variance(phi, L), sigma_w**2 / Variance(phi, L)  # g_L is SHARE + WEIGHT·dual.
LAYER_DUAL, GAIN_DUAL = Dual(Scaled(phi, LAST)), Dual(Scaled(Slope(phi), LAST))

CORRELATION = At(Nngp(phi, L - 1), x) / LAST
_FIRST = Eq(L, 1)
VARIANCE = Defined("Lemma A.5", Eq(Variance(phi, L), BIAS + sigma_w**2 * Choice(_FIRST, 1, At(LAYER_DUAL, 1))))
NNGP_IS = Defined(
    "Lemma A.5", Eq(At(Nngp(phi, L), x), BIAS + sigma_w**2 * Choice(_FIRST, x, At(LAYER_DUAL, CORRELATION)))
)
GAIN = Defined("W_L is the dual of φ′ in the NTK's recursion", Eq(At(Gain(phi, L), x), At(GAIN_DUAL, CORRELATION)))
NTK_IS = Defined(
    "Lemma A.5, with H_L for κ_L^NTK",
    Eq(
        At(Ntk(phi, L), x),
        sigma_b**2
        - BIAS
        + At(Nngp(phi, L), x)
        + Choice(_FIRST, 0, sigma_w**2 * At(Gain(phi, L), x) * At(Ntk(phi, L - 1), x)),
    ),
)
LAYER = Defined(
    "Notation 7",
    Eq(At(Layer(phi, L), x), (BIAS + sigma_w**2 * Choice(_FIRST, x, At(LAYER_DUAL, x))) / Variance(phi, L)),
)
DEPTH = Defined("Notation 7", Eq(At(Depth(phi, L), x), At(Layer(phi, L), Choice(_FIRST, x, At(Depth(phi, L - 1), x)))))

_CLOSURE = "the rules of series: sums, products and compositions keep coefficients non-negative"
POSITIVE_DUAL = Textbook("Mehler's formula: (A.2)", Positive(Dual(f)), given=[SquareIntegrable(f)])
POSITIVE_LINE = Textbook(_CLOSURE, Positive(h), given=[And(a >= 0, b >= 0), closed(Eq(At(h, x), a + b * x))])
POSITIVE_COMPOSITION = Textbook(
    _CLOSURE,
    Positive(h),
    given=[
        And(Positive(f), Positive(g), a >= 0, b >= 0),
        closed(And(Abs(At(f, x)) <= 1, Eq(At(h, x), a + b * At(g, At(f, x))))),
    ],
)
POSITIVE_PRODUCT = Textbook(
    _CLOSURE,
    Positive(h),
    given=[
        And(Positive(f), Positive(g), Positive(u), c >= 0),
        closed(Eq(At(h, x), At(u, x) + c * At(f, x) * At(g, x))),
    ],
)
POSITIVE_IS_CONTINUOUS = Let(Positive(f)).by_textbook(
    "the rules of series: a power series is smooth inside its interval, and Abel's theorem", Continuous(f)
)
