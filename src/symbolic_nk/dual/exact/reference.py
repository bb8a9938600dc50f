"""The paper's reference activations s_k, with their boundary constants and their mixed Gaussian means."""

import math

import sympy
from flint import fmpq_poly
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.tidy import compact
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number, whole_or_symbolic
from symbolic_nk.symbols import t, x


def reference_activation(k: int) -> Activation:
    r"""Return :math:`s_k(x) = \operatorname{sgn}(x)\,x^k / (2\,k!)` of Definition A.6.

    Its k-th derivative jumps by 1 at 0, and no other does.

    Examples
    --------
    >>> [reference_activation(2).jump(k) for k in range(4)]
    [0, 0, 1, 0]
    """
    k = whole_number(k, "k", 0, limits.EXPONENT)
    return Activation(sympy.sign(x) * x**k / (2 * sympy.factorial(k)))


@shielded
def boundary_constant(k: int | sympy.Expr) -> sympy.Expr:
    r"""Return :math:`b_k = 1 / (2\sqrt{2\pi}\,\Gamma(k + 3/2))` of Theorem A.8; `k` may be a symbol.

    The dual of :math:`s_k` at :math:`1 - \varepsilon` has the term
    :math:`(-1)^{k+1} b_k \varepsilon^{k+1/2}`.

    Examples
    --------
    >>> boundary_constant(1)
    sqrt(2)/(3*pi)
    """
    k = whole_or_symbolic(k, "k", 0, limits.EXPONENT)
    return 1 / (2 * sympy.sqrt(2 * sympy.pi) * sympy.gamma(k + 3 * S.Half))


@shielded
def mix_term(i: int, j: int) -> sympy.Expr:
    r"""Return :math:`b(s_i, s_j)(t) = E[s_i(u)\,s_j(v)]`, for standard normal u, v of correlation `t`.

    It is 0 if i − j is odd, and else made of polynomials, :math:`\arcsin t` and :math:`\sqrt{1 - t^2}`.

    Examples
    --------
    >>> mix_term(0, 0)
    asin(t)/(2*pi)
    >>> mix_term(1, 1)
    (t*asin(t) + sqrt(1 - t**2))/(2*pi)
    """
    low, high = sorted([whole_number(i, "i", 0, limits.EXPONENT), whole_number(j, "j", 0, limits.EXPONENT)])
    if (high - low) % 2:
        return S.Zero
    # A pair (A, B) of polynomials stands for (A·asin t + B·√(1 − t²))/(2π).
    z = fmpq_poly([0, 1])
    # The hypergeometric equation goes up the diagonal, from b(0, 0) and b(1, 1) to b(high, high).
    pair, following = (z**0, 0 * z), (z, z**0)
    for k in range(2, high + 2):
        step = (((1 - z**2) * a + (2 * k - 1) * z * b) / k**2 for a, b in zip(pair, following, strict=True))
        pair, following = following, tuple(step)
    # Stein's lemma on s_l = x·s_(l−1)/l gives b(k, l − 2) = l·b(k, l) − t·b(k, l)′.
    for l in range(high, low, -2):
        a, b = pair
        pair = l * a - z * a.derivative(), l * b - z * (b.derivative() + (a - z * b) // (1 - z**2))
    scale = math.lcm(*(int(part.denom()) for part in pair))
    arc, root = (compact(sympy.Add(*(int(c.p) * t**k for k, c in enumerate((part * scale).coeffs())))) for part in pair)
    return (arc * sympy.asin(t) + root * sympy.sqrt(1 - t**2)) / (2 * scale * sympy.pi)
