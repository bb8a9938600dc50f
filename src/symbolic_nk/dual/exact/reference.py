"""The paper's reference activations s_k, their constants b_k and their mix terms."""

import math

import sympy
from flint import fmpq_poly
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.tidy import compact
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.arguments import whole_number
from symbolic_nk.numerics.precision import shielded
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
    if not (isinstance(k, sympy.Expr) and k.free_symbols):
        k = whole_number(k, "k", 0, limits.EXPONENT)
    elif k.is_integer is False or k.is_negative:
        raise InvalidInput(f"k must be able to be a whole number from 0 on, which {k} is not.")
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
    high, low = sorted((whole_number(k, name, 0, limits.EXPONENT) for k, name in ((i, "i"), (j, "j"))))[::-1]
    if (high - low) % 2:
        return S.Zero
    # A pair (A, B) of polynomials stands for (A·asin t + B·√(1 − t²))/(2π).
    one, z = fmpq_poly([1]), fmpq_poly([0, 1])
    gap = high - low
    # Stein's lemma on s_k = x·s_(k−1)/k gives k·b(k, l) = b(k − 2, l) + t·b(k − 1, l − 1), where s_(−1) is
    # a point mass, and b(k − 1, −1) is √(1 − t²)^(k−1)·E[s_(k−1)(Z)]/√(2π).
    before, weight = (one, 0 * one), one
    for k in range(2, gap + 1, 2):
        before = (before[0] / k, (before[1] + z * weight) / k)
        weight = weight * (1 - z**2) / (k + 1)
    pair = before
    if low:
        pair = (z * before[0], z * before[1] + weight)  # The same lemma in the second argument.
    # From there the hypergeometric equation goes up the diagonal, since b(k, l)′ = b(k − 1, l − 1).
    for l in range(2, low + 1):
        k = l + gap
        parts = zip(before, pair, strict=True)
        first, second = (((1 - z**2) * a + (k + l - 1) * z * b) / (k * l) for a, b in parts)
        before, pair = pair, (first, second)
    scale = math.lcm(*(int(part.denom()) for part in pair))
    arc, root = (compact(sympy.Add(*(int(c.p) * t**k for k, c in enumerate((part * scale).coeffs())))) for part in pair)
    return (arc * sympy.asin(t) + root * sympy.sqrt(1 - t**2)) / (2 * scale * sympy.pi)
