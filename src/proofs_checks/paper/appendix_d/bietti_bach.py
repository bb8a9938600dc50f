"""Appendix D.3: the theorem of Bietti and Bach, and the positivity of eigenvalues."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy
from mpmath import mpf
from sympy import Expr, Rational, exp

from proofs_checks import MISPRINT, Exact, Growth, Hypothesis, Limit, grid
from proofs_checks.decay.boundary import power_constant
from proofs_checks.decay.formulas import Formula
from proofs_checks.decay.measured import LEAST_DIGITS
from proofs_checks.decay.networks import crossed
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from symbolic_nk.symbols import t

u = sympy.Symbol("t", positive=True)
any_nu = sympy.Symbol("ν", positive=True)
DEGREES = range(18, 48, 4)
KERNELS = crossed(
    [
        {"nu": Rational(nu), "plus": plus, "minus": minus, "d": d}
        for nu, plus, minus, d in (("1/2", 1, 0, 1), ("1/2", 2, 2, 2), ("3/2", 1, -1, 3), ("1/4", -1, 3, 2))
    ],
    parity=[0, 1],
)
CANCELS = Hypothesis("the terms at ±1 cancel", lambda plus, minus, parity: plus + (-1) ** parity * minus == 0)
ADDS_UP = Hypothesis("the terms at ±1 do not cancel", lambda plus, minus, parity: plus + (-1) ** parity * minus != 0)


@lru_cache(maxsize=32)
def _spectrum(nu: Rational, plus: int, minus: int, d: int) -> list[mpf]:
    """Return the eigenvalues of a kernel with the terms plus·t^ν at 1 and minus·t^ν at −1, and later ones."""
    kappa = plus * (1 - t) ** nu * exp(t - 1) + minus * (1 + t) ** nu + t**2
    return Formula(kappa, Rational(1, nu.q)).judged_eigenvalues(d, range(DEGREES.stop), LEAST_DIGITS)


def _eigenvalues(nu: Rational, plus: int, minus: int, d: int, at: Sequence[int]) -> list[mpf]:
    return [_spectrum(nu, plus, minus, d)[l] for l in at]


def _scaled(nu: Rational, plus: int, minus: int, d: int, at: Sequence[int]) -> list[mpf]:
    return [_spectrum(nu, plus, minus, d)[l] * l ** real(d + 2 * nu) for l in at]


def _degrees(parity: int) -> list[int]:
    return [l + parity for l in DEGREES]


def _constant(sign: int) -> Any:
    return lambda nu, plus, minus, d, parity: (plus + sign * (-1) ** parity * minus) * power_constant(nu, d)


def _derivative_at_end(s: int, tau: int) -> Expr:
    return sympy.diff((1 - tau * t) ** any_nu, t, s).subs(t, tau * (1 - u))


D5 = Item("theorem-D.5", "Theorem 7 of Bietti and Bach", hypotheses=["k is smooth on (−1, 1)", "ν_1 > 0 is no integer"])
D5.note(
    "The remainder O(t^(ν_(r+1)+ε)) of (D.5) is read as O(t^(ν_1+1+ε)), as in (D.6), and the d̃ of the third case as d."
)
D5.note("The paper leaves C(d, ν) open. For the probability measure it is 2^ν·Γ(d)·Γ(ν + d/2)/(Γ(d/2)·Γ(−ν)).")

D5.claim(
    "(D.6)",
    "A term t^ν of k(τ(1−t)) appears in k^(s)(τ(1−t)) as the s-th derivative of t^ν. The paper uses "
    "this for k(u) = (1 − u)^ν.",
)
D5.evidence(
    Exact,
    how="k(u) = (1 − τu)^ν is differentiated with a symbol as ν.",
    cases=grid(s=range(5), tau=[1, -1]),
    computed=_derivative_at_end,
    claimed=lambda s: sympy.diff(u**any_nu, u, s),
)
D5.repair(
    "The chain rule gives the sum the factor (−τ)^s. Without it, no kernel with c_(1,1) ≠ 0 meets (D.6).",
    printed="k^(s)(τ(1−t)) = p_(s,τ)(t) + Σ_j c_(j,τ) (t^(ν_j))^(s) + O(t^(ν_1+1+ε−s))",
    kind=MISPRINT,
    main_theorem="Unaffected: the kernels of the class Q meet the hypothesis with that factor.",
    claimed=lambda s, tau: (-tau) ** s * sympy.diff(u**any_nu, u, s),
)
D5.wrong("the factor τ^s", claimed=lambda s, tau: tau**s * sympy.diff(u**any_nu, u, s))

D5.claim("without cancellation", "μ_k ~ (c_(1,1) ± c_(1,−1))·C(d, ν_1)·k^(−d−2ν_1), with + for even k and − for odd k.")
D5.evidence(
    Limit,
    how="The eigenvalues of plus·(1 − t)^ν·e^(t−1) + minus·(1 + t)^ν + t² in mpmath, times k^(d+2ν).",
    cases=KERNELS,
    where=[ADDS_UP],
    at=_degrees,
    computed=_scaled,
    claimed=_constant(1),
    tolerance=1e-4,
)
D5.wrong("the signs swapped", claimed=_constant(-1))

D5.claim("with cancellation", "Where c_(1,1) ± c_(1,−1) = 0, μ_k = o(k^(−d−2ν_1)).")
D5.evidence(
    Growth,
    how="The exponent of the eigenvalues of the same kernels.",
    cases=KERNELS,
    where=[CANCELS],
    at=_degrees,
    computed=_eigenvalues,
    claimed=lambda nu, d: -d - 2 * nu,
    relation="o",
)
D5.wrong("without cancellation too", drop=[CANCELS])
D5.wrong("Θ in place of o", relation="Θ")
