"""Definitions A.1 and A.2: classes of boundary behaviour, and asymptotic notation for every index."""

from collections.abc import Sequence
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational, oo

import symbolic_nk as nk
from proofs_checks import Exact, Growth, P, Part, Statement, Variant, grid
from proofs_checks.integrals.branches import compiled
from proofs_checks.integrals.quadrature import real
from proofs_checks.paper.shared_duals import HALF

t = nk.eps
n = sympy.Symbol("n", nonnegative=True, integer=True)
SMALL = [Rational(1, 10**k) for k in (6, 7, 8, 9)]
SUMS = [sympy.S.Zero, t, 1 + t**2, sympy.sqrt(t), t**2 - 3 * t ** Rational(3, 2), 1 / t + t ** Rational(7, 3)]
FUNCTIONS = [sympy.acos(1 - t), sympy.exp(-sympy.sqrt(t)), (t * (2 - t)) ** Rational(3, 2)]


def in_p(f: Expr, alpha: Expr, beta: Expr, above: Any = sympy.Gt) -> bool:
    exponents = [term.as_coeff_exponent(t)[1] for term in sympy.Add.make_args(f) if term != 0]
    return all(above(exponent, alpha if exponent.is_integer else beta) for exponent in exponents)


def library_expansion(f: Expr, order: Any) -> nk.Series:
    return nk.DotProductKernel(f.subs(t, 1 - nk.t)).expansion(1, order)


def derivative_values(f: Expr, m: int, at: Sequence[Expr]) -> list[mpf]:
    with mp.extradps(60):  # a remainder is a small difference of large terms
        derivative = compiled(f.diff(t, m), t)
        return [derivative(real(point)) for point in at]


definition_a1 = Statement(
    "definition-A.1",
    "Function classes with controlled boundary behaviour",
    parts=[
        Part(
            "(a)",
            "P(α, β) holds the finite sums of powers whose integer exponents are > α and whose others are > β.",
            Exact(
                how="The membership test on the library's series, against the exponents read off the sum.",
                cases=grid(f=SUMS, alpha=[-1, 0, 1, 2], beta=[0, HALF, Rational(3, 2)]),
                computed=lambda f, alpha, beta: P(alpha, beta).excludes(nk.Series.of(f, 4).terms) is None,
                claimed=in_p,
            ),
            variants=[
                Variant("≥ in place of >", claimed=lambda f, alpha, beta: in_p(f, alpha, beta, sympy.Ge)),
                Variant("α and β swapped", claimed=lambda f, alpha, beta: in_p(f, beta, alpha)),
            ],
        ),
        Part(
            "(b)",
            "R(γ) holds the smooth functions with f⁽ᵐ⁾(t) = O(t^(γ−m)) as t ↘ 0, for every m.",
            Growth(
                how="γ is where the library's expansion starts; the derivatives are evaluated in mpmath.",
                cases=grid(f=FUNCTIONS, m=range(4)),
                at=SMALL,
                step=HALF,
                relation="O",
                computed=derivative_values,
                claimed=lambda f, m: min(library_expansion(f, 2).terms) - m,
            ),
            variants=[
                Variant("no power lost by a derivative", claimed=lambda f: min(library_expansion(f, 2).terms)),
                Variant(
                    "f = O(t^γ) is enough",
                    cases=[{"f": t**2 * sympy.sin(2 * sympy.pi / t), "m": 1}],
                    claimed=1,
                ),
            ],
        ),
        Part(
            "(c)",
            "A function in Q(α, β) is, for every γ, a sum in P(α, β) plus a remainder in R(γ).",
            Growth(
                how="The library's terms below γ are subtracted; the remainder's derivatives come from mpmath.",
                cases=grid(f=FUNCTIONS, gamma=[1, Rational(5, 2), 4], m=[0, 1, 3]),
                at=SMALL,
                step=HALF,
                relation="O",
                computed=lambda f, gamma, m, at: derivative_values(f - library_expansion(f, gamma).as_expr(), m, at),
                claimed=lambda gamma, m: gamma - m,
            ),
            variants=[Variant("one finite sum serves for γ + 1 too", claimed=lambda gamma, m: gamma + 1 - m)],
        ),
    ],
)

# Sequences that are rational in n, so that the definition can be decided exactly.
SEQUENCES = [
    (2 * n + 3) / (n + 1) ** 3,
    1 / (n + 2) ** 3,
    1 / (n + 1),
    (n - 100) ** 2 / (n + 1) ** 4,
]
BOUND = (n + 1) ** -2
INDICES = [100 * 10**k for k in range(8)]


def big_o(a: Expr, b: Expr, every_index: bool = True) -> bool:
    """Decide a = O(b): the ratio has a finite limit, and a vanishes wherever b does."""
    zeros = sympy.solveset(sympy.numer(b), n, sympy.S.Naturals0) if every_index else []
    return sympy.limit(a / b, n, oo) != oo and all(a.subs(n, zero) == 0 for zero in zeros)


def by_definition(a: Expr, relation: str, every_index: bool = True) -> bool:
    upper, lower = big_o(a, BOUND, every_index), big_o(BOUND, a, every_index)
    negligible = upper and sympy.limit(a / BOUND, n, oo) == 0
    return {"O": upper, "Ω": lower, "Θ": upper and lower, "o": negligible}[relation]


def as_measured(a: Expr, relation: str) -> bool | None:
    values = [a.subs(n, index) for index in INDICES]
    # A zero entry only helps an upper bound, so such a bound is measured from the next index on.
    start = int(relation in "Oo")
    growth = Growth(computed=values[start:], claimed=-2, at=INDICES[start:], step=None, relation=relation)
    return growth.examine({}).holds


def notation(relation: str, meaning: str, wrong: Variant) -> Part:
    evidence = Exact(
        how="The order of growth as these checks measure it, against the definition decided exactly for"
        " b_n = (n+1)^(−2). One sequence has a single zero, at n = 100.",
        cases=grid(a=SEQUENCES, relation=[relation]),
        computed=as_measured,
        claimed=by_definition,
    )
    return Part(relation, f"a_n = {relation}(b_n) for all n means {meaning}.", evidence, variants=[wrong])


ALMOST_ALL = Variant("for almost all n", claimed=lambda a, relation: by_definition(a, relation, False))

definition_a2 = Statement(
    "definition-A.2",
    "Asymptotic notation",
    hypotheses=["a_n, b_n ≥ 0"],
    parts=[
        notation("O", "a_n ≤ C·b_n at every n", Variant("as o", claimed=lambda a: by_definition(a, "o"))),
        notation("Ω", "b_n = O(a_n)", ALMOST_ALL),
        notation("Θ", "both O and Ω, so that a_n > 0 wherever b_n > 0", ALMOST_ALL),
        notation("o", "O, and a_n/b_n → 0", Variant("as O", claimed=lambda a: by_definition(a, "O"))),
    ],
)
