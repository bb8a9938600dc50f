"""Activations with a fractional power, alone and in sums and products of kernels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Rational, S

import symbolic_nk as nk
from proofs_checks import Growth, Numerical, Part, Statement, Variant
from proofs_checks.decay.boundary import FITTED_DIGITS, judged_constant
from proofs_checks.decay.laws import PARITIES
from proofs_checks.decay.networks import crossed
from proofs_checks.decay.powers import Combined, PowerNet
from proofs_checks.definitions.networks import Net
from proofs_checks.evidence.base import number
from proofs_checks.integrals.branches import literal
from proofs_checks.library.derived import kernel_of

POINTS = (Rational(-3, 4), Rational(7, 8), Rational(1, 3), Rational(-1, 2))  # one for each network
TABLE_DIGITS = 8  # The judge's table costs about the cube of its digits.
EXTRAPOLATED_DEGREES = (40, 60, 90, 140, 200, 300)
EXTRAPOLATED_DIGITS = 4
LOGARITHMS = (50, 100, 200)  # of 1/ε
a, b = sympy.symbols("a b")


def _kernel(kappa: Any) -> Any:
    """Return the library's kernel."""
    if isinstance(kappa, Combined):
        return kappa.of([_kernel(part) for part in kappa.parts])
    if isinstance(kappa, PowerNet):
        return getattr(nk, kappa.kind)(kappa.formula, kappa.depth, sigma_b=kappa.bias)
    return kernel_of(kappa)


def _at_points(kernel: Any) -> list[Any]:
    return [kernel(point) for point in POINTS]


def _law(kappa: Any, d: int, parity: int) -> Any:
    return getattr(_kernel(kappa).decay(d), PARITIES[parity])


def _exponent(kappa: PowerNet, d: int) -> sympy.Expr:
    """Return the exponent that the item states."""
    beta = kappa.alpha + S.Half
    return d + 2 * (beta - 1 if kappa.kind == "NTK" else beta if beta > 1 else beta ** (kappa.depth - 1))


def _gaps(kappa: PowerNet, at: Sequence[int]) -> list[mpf]:
    """Return (κ(1) − κ(1 − ε))/ε for each log(1/ε)."""
    with mp.workdps(digits := max(at) // 2):
        kernel = kappa.judged_kernel(digits)
        return [(kernel(1) - kernel(1 - mp.exp(-size))) * mp.exp(size) for size in at]


def _constant(kappa: Any, d: int, parity: int) -> sympy.Expr:
    return _law(kappa, d, parity).constant


def _fitted_constant(kappa: Any, d: int, parity: int) -> mpf:
    return judged_constant(kappa, d, parity, _law(kappa, d, parity).exponent)


def _constants(name: str, says: str, cases: Any) -> Part:
    evidence = Numerical(
        how="The library's exact constant against (c₊ ± c₋)·C(d, ν) of Theorem D.5, with c₊ ± c₋ fitted to values "
        "in mpmath.",
        cases=crossed(cases, parity=[0, 1]),
        computed=_fitted_constant,
        claimed=_constant,
        digits=FITTED_DIGITS,
    )
    alike = Variant("both parities have one constant", claimed=lambda kappa, d: _constant(kappa, d, 0))
    return Part(name, says, evidence, variants=[alike])


def extrapolated_constant(kappa: PowerNet) -> mpf:
    """Return the constant of an NTK's law on S², from the library's eigenvalues and the exponents that they must have.

    The kernel's powers of ε are sums of multiples of α − 1/2, of whole numbers, and in tanh of multiples of α too.
    """
    values, count = _kernel(kappa).eigenvalues(2, EXTRAPOLATED_DEGREES).tolist(), len(EXTRAPOLATED_DEGREES)
    multiples = product(range(1, count + 1), range(count), range(count if kappa.in_tanh else 1))
    powers = sorted({n * (kappa.alpha - S.Half) + whole + k * kappa.alpha for n, whole, k in multiples})[:count]
    with mp.workdps(50):
        rows = [[mpf(l + 0.5) ** -number(2 + 2 * power) for power in powers] for l in EXTRAPOLATED_DEGREES]
        return mp.lu_solve(rows, values)[0]


def _orders(kappa: PowerNet, at: Sequence[Any]) -> list[mpf]:
    """Return third differences of κ next to 1, which remove the whole powers."""
    with mp.workdps(digits := 120):
        kernel = kappa.judged_kernel(digits)
        return [mp.fdot((1, -3, 3, -1), [kernel(1 - k * number(step)) for k in range(4)]) for step in at]


POWERS = [
    {"kappa": PowerNet(Rational(13, 10), depth=3), "d": 2},
    {"kappa": PowerNet(Rational(3, 4), "NTK", depth=3), "d": 1},
    {"kappa": PowerNet(Rational(1, 4), depth=3), "d": 3},
    {"kappa": PowerNet(Rational(5, 6), "NTK", left=-2, bias=0), "d": 2},
]
FRACTIONS = [
    {"kappa": Combined(a * b, (PowerNet(Rational(5, 6), "NTK", left=2, bias=0), Net(literal("relu"), "NTK"))), "d": 2},
    {"kappa": Combined(a**3 + 3 * b, (PowerNet(Rational(5, 6), "NTK"), PowerNet(Rational(1, 6)))), "d": 1},
]

powers = Statement(
    "extension-powers",
    "Fractional powers",
    hypotheses=[
        "φ is a multiple of |x|^α on each side of 0, for an α > 0 that is not whole",
        "α > 1/2 for the NTK",
        "there is a bias, or φ is neither even nor odd",
    ],
    uses=["lemma-D.2", "theorem-D.5"],
    parts=[
        Part(
            "values",
            "The kernels are those of Lemma D.2, with hypergeometric functions as the duals.",
            Numerical(
                how="The library, and the hypergeometric form in mpmath, against the Gaussian integrals in mpmath.",
                cases=[{**case, "point": point} for case, point in zip(POWERS, POINTS, strict=True)],
                computed=lambda kappa, point, digits: kappa.judged_kernel(digits, by_integrals=True)(point),
                claimed=lambda kappa, point, digits: [
                    _kernel(kappa)(point, digits),
                    kappa.judged_kernel(digits)(point),
                ],
            ),
            variants=[
                Variant(
                    "the NTK is the NNGP kernel",
                    claimed=lambda kappa, point, digits: nk.NNGP(kappa.formula, kappa.depth, 1, kappa.bias)(
                        point, digits
                    ),
                )
            ],
        ),
        Part(
            "places",
            "Lemma D.2 gives the kernels too where the power begins at another place, and stands inside tanh.",
            Numerical(
                how="The library against the Gaussian double integral in mpmath.",
                cases=[{"kappa": PowerNet(Rational(3, 4), "NTK", place=1, in_tanh=True)}],
                computed=lambda kappa: _at_points(kappa.judged_kernel(TABLE_DIGITS)),
                claimed=lambda kappa: _at_points(_kernel(kappa)),
                digits=TABLE_DIGITS,
            ),
            variants=[
                Variant(
                    "the place and tanh do not matter",
                    claimed=lambda kappa: _at_points(nk.NTK(f"relu(x)^({kappa.alpha})")),
                )
            ],
        ),
        Part(
            "exponents",
            "With β = α + 1/2, μ_l is of the order l^(−d−2ν). Here ν is β − 1 for the NTK. For the NNGP it is β "
            "if β > 1, and β^(L−1) if β < 1.",
            Growth(
                how="The power ν of the kernel next to t = 1, in mpmath. The next part compares the library's.",
                cases=POWERS,
                at=[Rational(1, 10**k) for k in (30, 35, 40)],
                step=None,
                computed=_orders,
                claimed=lambda kappa, d: (_exponent(kappa, d) - d) / 2,
                tolerance=1e-4,
            ),
            variants=[
                Variant("depth never changes it", claimed=lambda kappa: kappa.alpha + S.Half - int(kappa.kind == "NTK"))
            ],
        ),
        _constants("constants", "The library's laws have these exponents, and the right constants.", POWERS),
        Part(
            "constants elsewhere",
            "The law has the right constant too where the power begins at another place.",
            Numerical(
                how="The library's exact constant against the limit of its eigenvalues, which do not use the law.",
                cases=[{"kappa": PowerNet(Rational(13, 10), "NTK", depth=3, place=S.Half)}],
                computed=extrapolated_constant,
                claimed=lambda kappa: _constant(kappa, 2, 0),
                digits=EXTRAPOLATED_DIGITS,
            ),
            variants=[
                Variant("the place does not matter", claimed=lambda kappa: _constant(replace(kappa, place=0), 2, 0))
            ],
        ),
        _constants(
            "combined", "The laws of sums and products of such kernels have the right constants too.", FRACTIONS
        ),
        Part(
            "logarithms",
            "At α = 1/2 each layer adds a factor log(1/ε) to κ(1) − κ(1 − ε). The law has one factor log l fewer.",
            Growth(
                how="The growth of (κ(1) − κ(1 − ε))/ε in log(1/ε), in mpmath, against the library's log_power + 1.",
                cases=[{"kappa": PowerNet(S.Half, depth=depth)} for depth in (2, 3)],
                at=LOGARITHMS,
                step=None,
                computed=_gaps,
                claimed=lambda kappa: _law(kappa, 2, 0).log_power + 1,
                tolerance=0.1,
            ),
            variants=[Variant("there is one logarithm at each depth", claimed=1)],
        ),
    ],
)
