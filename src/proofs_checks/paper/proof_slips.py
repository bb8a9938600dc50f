"""Wrong steps in the printed proofs. The catalogue adds each to its item, whose verdict it leaves alone."""

from typing import Any

import sympy
from sympy import Expr, Rational, S, factorial, factorial2, pi, sqrt

from proofs_checks import IN_A_PROOF, Exact, Part, Repair, Variant, grid
from proofs_checks.decay.boundary import dual_coefficient
from proofs_checks.definitions.polynomials import polynomial_kernels, polynomial_mean
from proofs_checks.integrals.branches import literal, reference
from symbolic_nk.symbols import x

b, c, B, C, alpha, root, width, sigma_w, sigma_b = sympy.symbols("b c B C α r d σ_w σ_b", positive=True)


def _slip(name: str, printed: str, says: str, how: str, computed: Any, wrong: Any, right: Any, **more: Any) -> Part:
    """Return a step whose printed value is `wrong`, and should be `right`."""
    example = more.pop("example", "")
    repair = Repair(says, kind=IN_A_PROOF, printed=printed, example=example, main_theorem="Unaffected.", claimed=right)
    evidence = Exact(how=how, computed=computed, claimed=wrong, **more)
    return Part(f"proof: {name}", printed, evidence, repair=repair, variants=[Variant("it is 0", claimed=0)])


def _coefficient(formula: Expr, power: int) -> Expr:
    """Return that of r^power, where r = √t."""
    return sympy.expand(formula).coeff(root, power)


def _next_constant(b: Expr, c: Expr, B: Expr, C: Expr) -> Expr:
    """Return C_l for m = 1, where 1 − g_l(1 − u) = b·u − c·u^(3/2) and u = 1 − G_(l−1)(1 − t) = B·t − C·t^(3/2)."""
    u_over_t = B - C * root
    return -sympy.diff(b * u_over_t - c * root * u_over_t ** Rational(3, 2), root).subs(root, 0)


def _sign_of_term(m: int, tau: int) -> int:
    return 1 if dual_coefficient(reference(m), tau, m) > 0 else -1


def _top_odd_degree(depth: int) -> int:
    return max(n for (n,) in polynomial_kernels(x**2, depth)[1].monoms() if n % 2)


def _taylor(h: Expr, divisor: Any) -> Expr:
    return sum(h.diff(x, k).subs(x, 0) * x**k / divisor(k) for k in range(4))


def _arccos_term(n: int) -> Expr:
    return factorial2(2 * n - 1) / (2 ** (2 * n + Rational(3, 2)) * factorial(n) * (n + S.Half) * pi)


def _gradient() -> Expr:
    """Return the derivative of z^(L) in one entry of z^(L−1), over W·φ′."""
    weight, z, phi = sympy.Symbol("W"), sympy.Symbol("z"), sympy.Function("φ")
    return sympy.diff(sigma_w / sqrt(width) * weight * phi(z), z) / (weight * phi(z).diff(z))


_RELU = 2 * sqrt(2) / (3 * pi)
_SIGNS = "The sign of the singular term, fitted to the dual of a reference activation in mpmath."

SLIPS: dict[str, list[Part]] = {
    "theorem-13": [
        _slip(
            "the decomposition",
            "φ(x) = Σ_(k=s)^(K−1) (φ^(s)(0+) − φ^(s)(0−)) s_k(x) + r(x)",
            "The factor of s_k should be the jump of φ^(k), as in (A.1). Only then has r the smoothness K.",
            "The factor of s_k that leaves r no jump of the order k, for ReLU.",
            lambda k: literal("relu").jump(k) / reference(k).jump(k),
            literal("relu").jump(1),
            lambda k: literal("relu").jump(k),
            cases=grid(k=[1, 2]),
        )
    ],
    "theorem-A.8": [
        _slip(
            "the Taylor polynomials",
            "p_τ(t) := Σ_(k=0)^(⌈γ⌉−1) (d^k/du^k) h(τ(1−u))|_(u=0) t^k",
            "Divide each term by k!.",
            "A cubic polynomial must be its own Taylor polynomial.",
            (1 + x) ** 3,
            _taylor((1 + x) ** 3, lambda k: 1),
            _taylor((1 + x) ** 3, factorial),
        ),
        _slip(
            "the end of Step 1",
            "= −Δ_m(φ)² τ^(m+1) (−1)^(m+1) b_m t^(m+1/2) + …",
            "Delete the leading minus sign, which the theorem does not have.",
            _SIGNS,
            _sign_of_term,
            lambda m, tau: -((-tau) ** (m + 1)),
            lambda m, tau: (-tau) ** (m + 1),
            cases=grid(m=[0, 1], tau=[1, -1]),
        ),
    ],
    "lemma-C.7": [
        _slip(
            "Step 1",
            "1/4 − t^(1/2)/(π√2) + Σ_(n=1)^(N−1) (2n−1)!!/(2^(2n+3/2) n! (n+1/2) π) t^(n+1/2) + …",
            "Subtract both sums, as in the line before.",
            "The series of 1/4 − arccos(1 − t)/(2π), which is 1/4 − arcsin(√(t/2))/π.",
            lambda n: _coefficient((-sympy.asin(root / sqrt(2)) / pi).series(root, 0, 6).removeO(), 2 * n + 1),
            _arccos_term,
            lambda n: -_arccos_term(n),
            cases=grid(n=[1, 2]),
        )
    ],
    "lemma-D.2": [
        _slip(
            "after (D.3)",
            "dz^(l) = (1/√d) ∇_(z^(l)) z^(L)",
            "The factor should be √d/σ_w, since dz⁽ᴸ⁻¹⁾ lacks the last layer's σ_w/√d.",
            "The last layer is differentiated, and compared with dz^(L−1) = W·φ′.",
            lambda: 1 / _gradient(),
            1 / sqrt(width),
            sqrt(width) / sigma_w,
        )
    ],
    "lemma-D.9": [
        _slip(
            "the recursion",
            "C_l := b_l C_(l−1) (b_l B_(l−1))^β ≥ b_l C_(l−1)",
            "The two contributions add: C_l = b_l·C_(l−1) + c_l·B_(l−1)^β. That also gives the inequality, and the "
            "lemma stands.",
            "The expansions of g_l and G_(l−1) are composed, with ReLU's constants and then with symbols.",
            _next_constant,
            lambda b, B, C: b * C * (b * B) ** Rational(3, 2),
            lambda b, c, B, C: b * C + c * B ** Rational(3, 2),
            cases=[{"b": S.One, "c": _RELU, "B": S.One, "C": _RELU}, {"b": b, "c": c, "B": B, "C": C}],
            example="For ReLU without bias its recursion gives C_3 = C_2, but C_3 = 2·C_2.",
        ),
        _slip(
            "the slope at 1",
            "(φ̂_(√(α_(l−1))))′(1) = E_(u∼N(0,α_(l−1)))[φ′(u)²] > 0",
            "The right side needs the factor α_(l−1). The proof uses only that it is positive.",
            "Both sides by Gaussian moments, for polynomials.",
            lambda f: sympy.diff(polynomial_mean(f, alpha, alpha, alpha * root), root).subs(root, 1),
            lambda f: polynomial_mean(f.diff(x), alpha, alpha, alpha),
            lambda f: alpha * polynomial_mean(f.diff(x), alpha, alpha, alpha),
            cases=grid(f=[x, x**3 + x**2]),
        ),
    ],
    "theorem-D.10": [
        _slip(
            "(D.15)",
            "(−τ)^(s+1) d_l t^γ + Q_(−1,γ)(t)",
            "The sign should be (−τ)^s, here and in all of case (2.1) (a), as φ′ has the smoothness s − 1.",
            _SIGNS,
            lambda s, tau: _sign_of_term(s - 1, tau),
            lambda s, tau: (-tau) ** (s + 1),
            lambda s, tau: (-tau) ** s,
            cases=grid(s=[1, 2], tau=[1, -1]),
        ),
        _slip(
            "after (D.18)",
            "d_l G_l′(1) t^γ + Q_(−1,γ)(t)",
            "The factor should be G_l′(1)^γ, throughout case (2.1). The inequalities that follow still hold.",
            "The leading coefficient of (1 − G_l(1 − t))^γ, where G_l′(1) = B.",
            lambda gamma: ((B + C * root) ** gamma).subs(root, 0),
            B,
            lambda gamma: B**gamma,
            cases=grid(gamma=[S.Half, Rational(3, 2)]),
        ),
    ],
    "lemma-D.13": [
        _slip(
            "Case 1",
            "We show that deg_od(H_l) = deg_ev(φ̂) − 1 holds for all l ≥ 2.",
            "It should be deg_ev(φ̂)^(l−1) − 1, which the induction then shows.",
            "The exact NTK of φ = x² with biases.",
            _top_odd_degree,
            1,
            lambda depth: 2 ** (depth - 1) - 1,
            cases=grid(depth=[2, 3, 4]),
        )
    ],
    "lemma-E.3": [
        _slip(
            "(d)",
            "RBF′(x) = 2x·RBF(x)",
            "It should be −2x·RBF(x). The proof needs only a polynomial times RBF.",
            "The function is differentiated.",
            sympy.exp(-(x**2)).diff(x),
            2 * x * sympy.exp(-(x**2)),
            -2 * x * sympy.exp(-(x**2)),
        )
    ],
}
