"""Activations with a fractional power, alone and in sums and products of kernels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from operator import mul
from typing import Any

from mpmath import mp, mpf
from sympy import Rational, S

from proofs_checks import Growth, Numerical
from proofs_checks.decay.formulas import Combined
from proofs_checks.decay.powers import PowerNet
from proofs_checks.definitions.networks import Net
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from proofs_checks.library.claims import claim_constants, constant
from proofs_checks.library.derived import derived_law, kernel_of

POINTS = (Rational(-3, 4), Rational(7, 8), Rational(1, 3), Rational(-1, 2))  # one for each network
TABLE_DIGITS = 8  # The judge's table costs about the cube of its digits.
EXTRAPOLATED_DEGREES = (40, 60, 90, 140, 200, 300)
POWERS = [
    {"kappa": PowerNet(Rational(13, 10), depth=3), "d": 2},
    {"kappa": PowerNet(Rational(3, 4), "NTK", depth=3), "d": 1},
    {"kappa": PowerNet(Rational(1, 4), depth=3), "d": 3},
    {"kappa": PowerNet(Rational(5, 6), "NTK", left=-2, bias=0), "d": 2},
]
COMBINED = [
    {"kappa": Combined(mul, PowerNet(Rational(5, 6), "NTK", left=2, bias=0), Net(literal("relu"), "NTK")), "d": 2},
    {"kappa": Combined(lambda a, b: a**3 + 3 * b, PowerNet(Rational(5, 6), "NTK"), PowerNet(Rational(1, 6))), "d": 1},
]


def _third_differences(kappa: PowerNet, at: Sequence[Any]) -> list[mpf]:
    """Return those of κ next to 1, which remove the whole powers."""
    with mp.workdps(digits := 120):
        kernel = kappa.judged_kernel(digits)
        return [mp.fdot((1, -3, 3, -1), [kernel(1 - k * real(step)) for k in range(4)]) for step in at]


def _lowest_power(kappa: PowerNet) -> Rational:
    beta = kappa.alpha + S.Half
    return beta - 1 if kappa.kind == "NTK" else beta if beta > 1 else beta ** (kappa.depth - 1)


def _gaps(kappa: PowerNet, at: Sequence[int]) -> list[mpf]:
    """Return (κ(1) − κ(1 − ε))/ε for each log(1/ε)."""
    with mp.workdps(digits := max(at) // 2):
        kernel = kappa.judged_kernel(digits)
        return [(kernel(1) - kernel(1 - mp.exp(-size))) * mp.exp(size) for size in at]


def extrapolated_constant(kappa: PowerNet) -> mpf:
    """Return the constant of an NTK's law on S², from the library's eigenvalues and the exponents that they must have.

    The kernel's powers of ε are sums of multiples of α − 1/2, of whole numbers, and in tanh of multiples of α too.
    """
    values, count = kernel_of(kappa).eigenvalues(2, EXTRAPOLATED_DEGREES).tolist(), len(EXTRAPOLATED_DEGREES)
    multiples = product(range(1, count + 1), range(count), range(count if kappa.in_tanh else 1))
    powers = sorted({n * (kappa.alpha - S.Half) + whole + k * kappa.alpha for n, whole, k in multiples})[:count]
    with mp.workdps(50):
        rows = [[mpf(l + 0.5) ** -real(2 + 2 * power) for power in powers] for l in EXTRAPOLATED_DEGREES]
        return mp.lu_solve(rows, values)[0]


item = Item(
    "extension-powers",
    "Fractional powers",
    hypotheses=[
        "unless a part says otherwise, φ is a multiple of |x|^α on each side of 0, for an α > 0 that is not whole",
        "α > 1/2 for the NTK",
        "there is a bias, or φ is neither even nor odd",
    ],
    uses=["lemma-D.2", "theorem-D.5"],
)

item.claim("values", "The kernels are those of Lemma D.2, with hypergeometric functions as the duals.")
item.evidence(
    Numerical,
    how="The library, and the hypergeometric form in mpmath, against the Gaussian integrals in mpmath.",
    cases=[{**case, "t": point} for case, point in zip(POWERS, POINTS, strict=True)],
    computed=lambda kappa, t, digits: kappa.judged_kernel(digits, by_integrals=True)(t),
    claimed=lambda kappa, t, digits: [kernel_of(kappa)(t, digits), kappa.judged_kernel(digits)(t)],
)
item.wrong("the NTK is the NNGP", claimed=lambda kappa, t, digits: kernel_of(replace(kappa, kind="NNGP"))(t, digits))

item.claim("places", "Lemma D.2 gives the kernels too where the power begins at another place, and stands inside tanh.")
item.evidence(
    Numerical,
    how="The library against the Gaussian double integral in mpmath.",
    cases=[{"kappa": PowerNet(Rational(3, 4), "NTK", place=1, in_tanh=True)}],
    computed=lambda kappa: [*map(kappa.judged_kernel(TABLE_DIGITS), POINTS)],
    claimed=lambda kappa: kernel_of(kappa)(POINTS),
    digits=TABLE_DIGITS,
)
item.wrong("the place and tanh do not matter", claimed=lambda kappa: kernel_of(PowerNet(kappa.alpha, "NTK"))(POINTS))

item.claim(
    "exponents",
    "With β = α + 1/2, μ_l is of the order l^(−d−2ν). Here ν is β − 1 for the NTK. For the NNGP it is β "
    "if β > 1, and β^(L−1) if β < 1.",
)
item.evidence(
    Growth,
    how="The power ν of the kernel next to t = 1, in mpmath. The next part compares the library's.",
    cases=POWERS,
    at=[Rational(1, 10**k) for k in (30, 35, 40)],
    step=None,
    computed=_third_differences,
    claimed=_lowest_power,
    tolerance=1e-4,
)
item.wrong("depth never changes it", claimed=lambda kappa: _lowest_power(replace(kappa, depth=2)))

for name, claim, cases in (
    ("constants", "The library's laws have these exponents, and the right constants.", POWERS),
    ("combined", "The laws of sums and products of such kernels have the right constants too.", COMBINED),
):
    claim_constants(item, claim, cases, name, all_powers=True)
    item.wrong("both parities have one constant", claimed=lambda kappa, d: constant(kappa, d, 0))

item.claim("constants elsewhere", "The law has the right constant too where the power begins at another place.")
item.evidence(
    Numerical,
    how="The library's exact constant against the limit of its eigenvalues, which do not use the law.",
    cases=[{"kappa": PowerNet(Rational(13, 10), "NTK", depth=3, place=S.Half)}],
    computed=extrapolated_constant,
    claimed=lambda kappa: constant(kappa, 2, 0),
    digits=4,
)
item.wrong("the place does not matter", claimed=lambda kappa: constant(replace(kappa, place=0), 2, 0))

item.claim(
    "logarithms", "At α = 1/2 each layer adds a factor log(1/ε) to κ(1) − κ(1 − ε). The law has one factor log l fewer."
)
item.evidence(
    Growth,
    how="The growth of (κ(1) − κ(1 − ε))/ε in log(1/ε), in mpmath, against the library's log_power + 1.",
    cases=[{"kappa": PowerNet(S.Half, depth=depth)} for depth in (2, 3)],
    at=(50, 100, 200),
    step=None,
    computed=_gaps,
    claimed=lambda kappa: derived_law(kappa, 2, 0).log_power + 1,
    tolerance=0.1,
)
item.wrong("there is one logarithm at each depth", claimed=1)
