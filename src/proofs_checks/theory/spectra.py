"""The eigenvalues of a dot-product kernel on S^d, one parity r at a time: μ_l for l = r, r + 2, …"""

from typing import Any, NamedTuple

import sympy
from sympy import Abs, And, Not, Or

from proofs_checks.decay import laws
from proofs_checks.decay.measured import LEAST_DIGITS, STEEP_COUNT, Spectrum, judged_spectrum
from proofs_checks.definitions.polynomials import polynomial_eigenvalue
from proofs_checks.integrals.quadrature import NotConverged
from proofs_checks.proving.evaluation import needs
from proofs_checks.proving.formulas import At, Eq, Even, ForAll, If, Iff, Ne, Whole, function, predicate
from proofs_checks.proving.steps import Assumed, Defined, Let, Step, Textbook
from proofs_checks.theory.activations import Admissible, IsZero
from proofs_checks.theory.degrees import A_PARITY, NONE, AtMost, Has
from proofs_checks.theory.ends import Starts, closed
from proofs_checks.theory.networks import Nngp, Ntk, Positive
from proofs_checks.theory.symbols import L, a, b, beta, d, e, f, g, j, l, n, phi, q, r, u, x, z


class Eigenvalues(NamedTuple):
    """Those of one network, sphere and parity, for the cross-check."""

    net: Any
    d: int
    parity: int
    is_users: bool

    def follow(self, law: laws.Law) -> bool:
        """Measure them against a law. Past two layers a power law is measured next to ±1, which is far quicker."""
        case = {"d": self.d} | ({"is_users": True} if self.is_users else {})
        outcome = Spectrum(claimed=law, at_the_ends=self.net.depth > 2).measure(self.net, self.parity, law, case)
        if outcome.holds is None:
            raise NotConverged(outcome.figures)
        return outcome.holds

    def low(self, count: int) -> list[Any]:
        """Return those below a degree."""
        return judged_spectrum(self.net, self.d, STEEP_COUNT, LEAST_DIGITS)[self.parity : count : 2]

    def end_at(self, last: Any) -> bool:
        if last != sympy.oo:
            return self.follow(laws.up_to(last, self.parity))
        return min(self.low(6)) > abs(self.net.judged_kernel(LEAST_DIGITS)(1)) / 10**LEAST_DIGITS


@needs("is_users")
def eigenvalues(kernel: Any, d: int, parity: int, is_users: bool = False) -> Eigenvalues:
    return Eigenvalues(kernel.net, int(d), int(parity), is_users)


NetworkNngp = function("k_{1:()}^NNGP[{0}]", Nngp.meaning)
NetworkNtk = function("k_{1:()}^NTK[{0}]", Ntk.meaning)
Spec = function("μ({0}, {1}, {2})", eigenvalues)
Decays = predicate("{0} = Θ((l + 1)^(−{2:()}))", lambda mu, parity, p: mu.follow(laws.power(p)))
Faster = predicate("{0} = o((l + 1)^(−{2:()}))", lambda mu, parity, q: mu.follow(laws.FASTER_THAN_POWERS))
EndsAt = predicate("{0} > 0 just for l ≤ {2}", lambda mu, parity, last: mu.end_at(last))
Eigenvalue = function("μ_{2:()}({0}, {1})", lambda kappa, d, l: polynomial_eigenvalue(kappa, int(d), int(l)))
IsKernel = predicate(
    "{0} gives a kernel on S^{1:()}",
    lambda kappa, d: all(polynomial_eigenvalue(kappa, int(d), l) >= 0 for l in range(sympy.degree(kappa) + 1)),
)

_MU = Spec(f, d, r)
ENDS_AT = Defined(
    "μ(κ, d, r) is the sequence n ↦ μ_l(κ, d) with l = 2n + r",
    Iff(EndsAt(u, r, z), ForAll(n, Iff(At(u, n) > 0, AtMost(2 * n + r, z)))),
)
SLOWER = Let(Faster(u, r, e), q <= e).by_textbook("the rules of calculus: the rules of the o-notation", Faster(u, r, q))
_FUNK_HECKE = "the Funk–Hecke formula: the harmonics of degree l have the parity of l"
SAME_PART = Let(A_PARITY, closed(Eq(At(f, x) + (-1) ** r * At(f, -x), At(g, x) + (-1) ** r * At(g, -x)))).by_textbook(
    _FUNK_HECKE, Eq(_MU, Spec(g, d, r))
)
NO_PART = Textbook(_FUNK_HECKE, EndsAt(_MU, r, NONE), given=[A_PARITY, closed(Eq(At(f, x) + (-1) ** r * At(f, -x), 0))])
Reaching = function("reach({0}, {1})", integer=True, nonnegative=True)
_REACHING = Reaching(f, 2 * n + r)
OF_POWERS = Let(Positive(f), A_PARITY).by_textbook(
    "the classical identities of orthogonal polynomials: t^j has positive Gegenbauer coefficients "
    "for l = j, j − 2, …, and no others",
    And(
        If(Has(f, j), j >= 2 * n + r, Even(j - r), At(_MU, n) > 0),
        If(At(_MU, n) > 0, And(Has(f, _REACHING), 2 * n + r <= _REACHING, Even(_REACHING - r))),
    ),
)

_AS_THE_RECURSION = And(Eq(NetworkNngp(phi, L), Nngp(phi, L)), Eq(NetworkNtk(phi, L), Ntk(phi, L)))
_NO_ACTIVATION = And(IsZero(phi), Eq(L, 2))
LEMMA_A5 = Step(
    "The recursion gives the kernels.",
    _AS_THE_RECURSION,
    [
        Assumed("lemma-A.5", _AS_THE_RECURSION, given=[Admissible(phi)]),
        Defined("Theorem 9 gives φ = 0 the kernels of the recursion", _AS_THE_RECURSION, given=[_NO_ACTIVATION]),
    ],
    given=[Or(Admissible(phi), _NO_ACTIVATION)],
)
_AlwaysKernel = predicate("{0} is smooth on (−1, 1) and gives a kernel on every sphere")
_AT_THE_ENDS = [Starts(f, 1, a, beta), Starts(f, -1, b, beta), beta > 0, Not(Whole(beta)), A_PARITY]
_AS_STATED = Assumed(
    "theorem-A.3",
    And(
        If(Ne(a + (-1) ** r * b, 0), Decays(_MU, r, d + 2 * beta)),
        If(Eq(a + (-1) ** r * b, 0), Faster(_MU, r, d + 2 * beta)),
    ),
    given=[_AlwaysKernel(f), *_AT_THE_ENDS],
)
THEOREM_A3 = Step(
    "Theorem A.3 applies.",
    _AS_STATED.claim,
    [_AS_STATED, Textbook("Schoenberg's theorem: for all spheres at once", _AlwaysKernel(f), given=[Positive(f)])],
    given=[Positive(f), *_AT_THE_ENDS],
)

IsContinuous = predicate("{0} is continuous", lambda kappa: True)
SCHOENBERG = Let(IsContinuous(f)).by_textbook(
    "Schoenberg's theorem", Iff(IsKernel(f, d), ForAll(l, Eigenvalue(f, d, l) >= 0))
)
DIMENSION_WALK = Let(IsContinuous(f)).by_textbook(
    "the classical identities of orthogonal polynomials: Gegenbauer's, between S^d and S^(d+2)",
    Eq(Eigenvalue(f, d, l) - Eigenvalue(f, d, l + 2), (2 * l + d + 1) / (d + 1) * Eigenvalue(f, d + 2, l)),
)
Small = function("small({0}, {1}, {2}, {3})", integer=True, nonnegative=True)
BESSEL = Let(IsContinuous(f), e > 0).by_textbook(
    "Bessel's inequality: the eigenvalues tend to 0", Abs(Eigenvalue(f, d, l + 2 * Small(f, d, l, e))) < e
)
