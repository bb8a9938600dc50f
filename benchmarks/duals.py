"""Duals with no closed form at 100 points and 30 digits, against `mpmath.quad` in two dimensions."""

from fractions import Fraction

from measure import header, measure, row, shown, timed
from mpmath import mp

import symbolic_nk as nk

POINTS = [Fraction(2 * k - 99, 100) for k in range(100)]
SAMPLED = (30, 94)  # mpmath's time for these points stands for all
FUNCTIONS = {
    "softsign": lambda x: x / (1 + abs(x)),
    "Max(0, tanh(x))": lambda x: mp.tanh(x) if x > 0 else 0,
    "mish": lambda x: x * mp.tanh(mp.log1p(mp.exp(x))),
}


def ours(formula):
    return nk.Dual(formula)(POINTS, digits=30)


def by_quadrature(f, rho):
    """In polar coordinates, split where an argument is 0, with the faster of mpmath's two rules."""
    with mp.workdps(30):
        angle = mp.acos(mp.mpf(rho.numerator) / rho.denominator)

        def integrand(alpha, r):
            return f(r * mp.sin(alpha)) * f(r * mp.sin(alpha - angle)) * r * mp.exp(-r * r / 2)

        cuts = [0, angle, mp.pi, mp.pi + angle, 2 * mp.pi]
        return mp.quad(integrand, cuts, [0, 13], method="gauss-legendre") / (2 * mp.pi)


def report():
    yield header("activation", "time", "`mpmath.quad`", "difference", "ratio")
    for formula, f in FUNCTIONS.items():
        measured = measure(ours, formula, runs=3)
        runs = [timed(by_quadrature, f, POINTS[index]) for index in SAMPLED]
        seconds = sum(seconds for seconds, _ in runs) * len(POINTS) / len(SAMPLED)
        difference = max(abs(value - measured.result[index]) for index, (_, value) in zip(SAMPLED, runs, strict=True))
        ratio = f"{seconds / measured.cold:.0f}×"
        yield row(f"`{formula}`", shown(measured.cold), shown(seconds), f"{float(difference):.0e}", ratio)
