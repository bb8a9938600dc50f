"""Theorem D.5, of Bietti and Bach: the constant of a power law."""

from typing import Any

import sympy
from sympy import Expr, Rational

from proofs_checks import MISPRINT, Exact, Growth, Limit, grid
from proofs_checks.decay.boundary import power_constant
from proofs_checks.decay.networks import crossed
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from proofs_checks.paper.appendix_a import eigenvalues as a3
from symbolic_nk.symbols import t

u = sympy.Symbol("t", positive=True)
any_nu = sympy.Symbol("ν", positive=True)
# The kernels of Theorem A.3, with ν = beta and c_(1,−1) = ratio·c_(1,1). Here they need not be positive definite.
FIT: dict[str, Any] = {
    "how": a3.HOW,
    "cases": crossed([*a3.KERNELS, a3.NO_KERNEL], parity=[0, 1]),
    "at": a3.far_degrees,
}


def _scaled(beta: Rational, ratio: Rational, d: int, parity: int, at: Any) -> list[Any]:
    return [mu * l ** real(d + 2 * beta) for l, mu in zip(at, a3.far_eigenvalues(beta, ratio, d, parity), strict=True)]


def _constant(sign: int) -> Any:
    def constant(beta: Rational, ratio: Rational, d: int, parity: int) -> Any:
        return (-1) ** (int(beta) + 1) * (1 + sign * (-1) ** parity * ratio) * power_constant(beta, d)

    return constant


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
D5.evidence(Limit, where=[a3.LEADS], computed=_scaled, claimed=_constant(1), tolerance=1e-4, **FIT)
D5.wrong("the signs swapped", claimed=_constant(-1))

D5.claim("with cancellation", "Where c_(1,1) ± c_(1,−1) = 0, μ_k = o(k^(−d−2ν_1)).")
D5.evidence(
    Growth, where=[a3.CANCELS], computed=a3.far_eigenvalues, claimed=lambda beta, d: -d - 2 * beta, relation="o", **FIT
)
D5.wrong("without cancellation too", drop=[a3.CANCELS])
D5.wrong("Θ in place of o", relation="Θ")
