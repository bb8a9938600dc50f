"""From a kernel to an activation. The dual of Σ c_n·h_n, with the orthonormal Hermite polynomials, is Σ c_n²·tⁿ."""

from typing import Any

import mpmath
import sympy
from flint import fmpq, fmpq_poly

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput, UndefinedKernel
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.symbols import x

_SHARE_DIGITS = 14  # of what is left out
_UNDERFLOW_DIGITS = 340  # A float64 holds nothing below 10 to the minus this.


class DesignedActivation(Activation):
    """What `activation_for` returns: an `Activation` that also knows what its degree leaves out."""

    __slots__ = ("left_out",)
    left_out: float
    """The share of κ(1) that the later Taylor coefficients hold. If none is negative, no error is larger."""

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild, arguments = super().__reduce__()
        return _designed, (rebuild(*arguments), self.name, self.left_out)

    def __repr__(self) -> str:
        return f"{super().__repr__()}, which leaves out {self.left_out:.3g} of κ(1)"


def _designed(phi: Activation, name: str, left_out: float) -> DesignedActivation:
    result = object.__new__(DesignedActivation)
    values = {slot: getattr(phi, slot) for slot in Activation.__slots__} | {"name": name, "left_out": left_out}
    for slot, value in values.items():
        object.__setattr__(result, slot, value)
    return result


@shielded
def activation_for(kernel: Kernel, degree: int, kind: str = "nngp", digits: int = 32) -> DesignedActivation:
    """Return a polynomial activation φ whose network has the Taylor coefficients of `kernel` up to `degree`.

    The network is ``NNGP(φ, sigma_b=0)``, or ``NTK(φ, sigma_b=0)`` for ``kind="ntk"``. Its coefficients agree to
    `digits` digits, and those that are 0 stay exactly 0. The result's ``.left_out`` is the share of κ(1) that
    the later ones hold. Raises UndefinedKernel if a coefficient is negative, since no network has such a kernel.

    >>> from symbolic_nk import NTK, DotProductKernel
    >>> phi = activation_for(DotProductKernel("1/(2 - t)"), 3, kind="ntk")
    >>> NTK(phi, sigma_b=0).taylor(5).tolist(), phi.left_out
    ([0.5, 0.25, 0.125, 0.0625, 0.0], 0.0625)
    """
    if not isinstance(kernel, Kernel):
        raise InvalidInput(f"activation_for takes a kernel, such as DotProductKernel(formula), not {kernel!r}.")
    if not (isinstance(kind, str) and (kind := kind.lower()) in ("nngp", "ntk")):
        raise InvalidInput(f'kind must be "nngp" or "ntk", not {kind!r}.')
    degree = whole_number(degree, "degree", 0, limits.DESIGN_DEGREE)
    digits = whole_number(digits, "digits", 1, limits.DESIGN_DIGITS)
    coefficients = kernel.taylor(degree + 1, digits + 2)
    if negative := [n for n, value in enumerate(coefficients) if value < 0]:
        raise UndefinedKernel(
            f"The coefficient of t^{negative[0]} is negative, and in a network's kernel none is. "
            "Choose a kernel that is positive definite on every sphere."
        )
    if not any(coefficients):
        raise InvalidInput(f"The kernel has no term up to the degree {degree}. Ask for a higher one.")
    # In the NTK, the derivative's dual adds n·c_n²·tⁿ.
    with mpmath.workdps(digits + 4):
        squares = [a / mpmath.factorial(n) / (n + 1 if kind == "ntk" else 1) for n, a in enumerate(coefficients)]
        weights = [sympy.Rational(mpmath.nstr(mpmath.sqrt(square), digits + 1)) for square in squares]
    name = f"activation_for({kernel!r}, {degree}, {kind!r})"
    return _designed(Activation(_hermite_sum(weights)), name, _left_out(kernel, degree))


def _hermite_sum(weights: list[sympy.Rational]) -> sympy.Expr:
    """Return Σ ±weights[n]·He_n(x). The signs are free. Alternating ones keep the function small far from 0."""
    total, earlier, hermite, signs = fmpq_poly([]), fmpq_poly([]), fmpq_poly([1]), [1, 1]
    for n, weight in enumerate(weights):
        total += hermite * fmpq(weight.p, weight.q) * signs[n % 2]
        signs[n % 2] *= -1 if weight else 1
        earlier, hermite = hermite, hermite.left_shift(1) - n * earlier
    return sympy.Add(*(sympy.Rational(int(c.p), int(c.q)) * x**n for n, c in enumerate(total.coeffs())))


def _left_out(kernel: Kernel, degree: int) -> float:
    """Return the share of κ(1) past a degree, with as many digits as cancel in it."""
    if max(kernel._source().last_degrees()) <= degree:
        return 0.0
    digits = 2 * _SHARE_DIGITS
    while True:
        with mpmath.workdps(digits + 4):
            if not (whole := kernel(1, digits)) > 0:
                raise UndefinedKernel("κ(1) is not positive, so no network has this kernel.")
            share = 1 - mpmath.fsum(kernel.taylor(degree + 1, digits)) / whole
            if abs(share) > mpmath.mpf(10) ** (_SHARE_DIGITS + 1 - digits) or digits > _UNDERFLOW_DIGITS:
                return float(share)
        digits *= 2
