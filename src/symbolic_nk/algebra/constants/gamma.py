"""The gamma function at exact numbers, in a form in which equal values look alike."""

import sympy
from flint import arb

from symbolic_nk.numerics.balls import to_ball

LARGEST_WRITTEN_GAMMA = 40


class gamma(sympy.gamma):
    """Γ of a large number, which would have thousands of digits. Sympy prints it by its name."""

    @classmethod
    def eval(cls, z: sympy.Expr) -> None:
        return None

    def _eval_ball(self) -> arb:
        return to_ball(self.args[0]).gamma()


def short_gamma(z: sympy.Expr) -> sympy.Expr:
    """Return Γ(z), written out if that is short."""
    return written_gamma(z) if not z.is_Rational or abs(z) <= LARGEST_WRITTEN_GAMMA else gamma(z)


def written_gamma(z: sympy.Expr) -> sympy.Expr:
    """Return Γ(z). For a fraction it is a rational multiple of a value between 0 and 1."""
    if z.is_Integer or not z.is_Rational:
        return sympy.gamma(z)
    whole = sympy.floor(z)
    return sympy.gamma(z - whole) * sympy.rf(z - whole, whole)


def digamma(z: sympy.Rational) -> sympy.Expr:
    """Return Γ′(z)/Γ(z), as a rational number plus its value between 0 and 1."""
    whole = int(sympy.ceiling(z)) - 1
    steps = [1 / (z - k) for k in range(1, whole + 1)] + [-1 / (z + k) for k in range(-whole)]
    return sympy.polygamma(0, z - whole) + sympy.Add(*steps)
