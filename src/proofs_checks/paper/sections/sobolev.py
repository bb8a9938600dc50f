"""Lemma 2 and Theorem 14: Sobolev spaces on the sphere, and which of them hold a Gaussian process's paths."""

from typing import Any

from proofs_checks.paper.language import *

SPACES = Item("lemma-2", "Sobolev spaces on the sphere")
SPACES.note("That charts give the same H^s as the Laplacian Δ, whose eigenvalues are −l(l + d − 1), is cited theory.")

s, epsilon = Symbol("s", real=True), Symbol("ε", real=True)
Comparable = predicate("{0} ≍ {1}")
Lower, Upper = function("c[{0}; {1}]"), function("C[{0}; {1}]")
Mu = function("μ[{0}, {1}]")
HasSpace = predicate("the RKHS of {0} on S^{1:()} is H^{2:()}")
_WEIGHT = 1 + l * (l + d - 1)


def _between(u: Any, v: Any, low: Any, high: Any) -> Any:
    return And(low > 0, high > 0, ForAll(l, And(low * At(v, l) <= At(u, l), At(u, l) <= high * At(v, l))))


def _power(exponent: Any) -> Any:
    return Map(l, (l + 1) ** exponent)


def _weights(order: Any) -> Any:
    return Map(l, _WEIGHT**order)


_BOUNDS = Defined("u ≍ v says that c·v ≤ u ≤ C·v at every index", Comparable(u, v), given=[_between(u, v, a, b)])
_CONSTANTS = Defined("c and C are such constants", _between(u, v, Lower(u, v), Upper(u, v)), given=[Comparable(u, v)])
_SYMMETRIC = Let(Comparable(u, v)).then(
    "Divide by the constants.", Comparable(v, u), [_CONSTANTS, _BOUNDS(u=v, v=u, a=1 / Upper(u, v), b=1 / Lower(u, v))]
)
_TRANSITIVE = Let(Comparable(u, v), Comparable(v, w)).then(
    "Multiply the constants.",
    Comparable(u, w),
    [_CONSTANTS, _CONSTANTS(u=v, v=w), _BOUNDS(v=w, a=Lower(u, v) * Lower(v, w), b=Upper(u, v) * Upper(v, w))],
)
_ABOUT_A_SQUARE = Step(
    "(l + 1)²/2 ≤ 1 + l(l + d − 1) ≤ d·(l + 1)².",
    Comparable(_weights(1), _power(2)),
    _BOUNDS(u=_weights(1), v=_power(2), a=HALF, b=d),
)
_POWERS = Let(Comparable(u, v), ForAll(l, At(v, l) > 0)).by_textbook(
    "the laws of powers: a power is monotone and multiplicative",
    Comparable(Map(l, At(u, l) ** e), Map(l, At(v, l) ** e)),
)
WEIGHTS = SPACES.step(
    "So the same holds of their powers.",
    Comparable(_weights(e), _power(2 * e)),
    [_ABOUT_A_SQUARE, _POWERS(u=_weights(1), v=_power(2))],
)
_CITED = Assumed(
    "H^s is the domain of (1 − Δ)^(s/2), and two RKHSs on one orthonormal basis are equal just if their weights are "
    "comparable",
    Iff(HasSpace(f, d, s), Comparable(Mu(f, d), _weights(-s))),
    given=[s > d / 2],
)
_MU, _DECAY = Mu(f, d), _power(-2 * s)
_LEMMA_2 = SPACES.let(s > d / 2).then(
    "Replace the one weight by the other.",
    Iff(HasSpace(f, d, s), Comparable(_MU, _DECAY)),
    [
        [_CITED, WEIGHTS(e=-s), _SYMMETRIC(u=_weights(-s), v=_DECAY)],
        [_TRANSITIVE(u=_MU, v=_weights(-s), w=_DECAY), _TRANSITIVE(u=_MU, v=_DECAY, w=_weights(-s))],
    ],
)

SPACES.claim(
    "", "For s > d/2, the RKHS is equivalent to H^s(S^d) just when c·(l+1)^(−2s) ≤ μ_l ≤ C·(l+1)^(−2s) for all l."
)
SPACES.proof(_LEMMA_2)
SPACES.wrong("(l+1)^(−s)", claim=Iff(HasSpace(f, d, s), Comparable(_MU, _power(-s))))

PATHS = Item(
    "theorem-14",
    "Smoothness of sample paths",
    hypotheses=["the RKHS is equivalent to H^(d+α)(S^d), with α > 0", "X is the centred Gaussian process"],
    uses=["lemma-2", "theorem-F.1"],
)
PATHS.note(
    "Theorem F.1 is taken for two Sobolev spaces, whose embedding is diagonal on the harmonics. In the printed "
    "proof the norms lack their squares, and are read with them."
)


Harmonics = function("N_({0}, {1})")
_COUNT = Map(l, Harmonics(l, d))
_MULTIPLICITY = Textbook("the number of spherical harmonics", Comparable(_COUNT, _power(d - 1)))
_HILBERT_SCHMIDT = Map(l, Harmonics(l, d) * _WEIGHT ** (q - s))
_F1 = Assumed(
    "theorem-F.1",
    And(If(Summable(_HILBERT_SCHMIDT), HasPaths(f, d, q)), If(Not(Summable(_HILBERT_SCHMIDT)), HasNoPaths(f, d, q))),
    given=[HasSpace(f, d, s), s > d / 2, q > d / 2],
)
_SERIES = Let(Comparable(u, _power(a)), Comparable(v, _power(b))).by_textbook(
    "the comparison test, with Σ (l + 1)^e", Iff(Summable(Map(l, At(u, l) * At(v, l))), a + b < -1)
)
_GAP = epsilon - d / 2
_ORDER = d / 2 + alpha + epsilon
_HAS_ITS_SPACE = [HasSpace(f, d, d + alpha), alpha > 0]
_DICHOTOMY = Let(*_HAS_ITS_SPACE, epsilon > -alpha).then(
    "The squared Hilbert–Schmidt norm (F.1) has terms of the order (l + 1)^(2ε − 1).",
    And(If(epsilon < 0, HasPaths(f, d, _ORDER)), If(epsilon >= 0, HasNoPaths(f, d, _ORDER))),
    [
        _F1(s=d + alpha, q=_ORDER),
        _MULTIPLICITY,
        WEIGHTS(e=_GAP),
        _SERIES(u=_COUNT, v=_weights(_GAP), a=d - 1, b=2 * _GAP),
    ],
)
_NEVER = Let(*_HAS_ITS_SPACE, epsilon >= 0).then("Take ε ≥ 0.", HasNoPaths(f, d, _ORDER), [_DICHOTOMY])
_SURELY = Let(*_HAS_ITS_SPACE, epsilon > 0, epsilon < alpha).then(
    "Take −ε.", HasPaths(f, d, d / 2 + alpha - epsilon), _DICHOTOMY(ε=-epsilon)
)


PATHS.claim("i)", "For ε ≥ 0, every version of X lies in H^(d/2+α+ε) with probability 0.")
PATHS.proof(_NEVER)
PATHS.wrong("for ε > −α/20 too", given=[*_HAS_ITS_SPACE, epsilon > -alpha / 20])

PATHS.claim("ii)", "For 0 < ε < α, a version of X lies in H^(d/2+α−ε) with probability 1.")
PATHS.proof(_SURELY)
PATHS.wrong("for ε = 0 too", given=[*_HAS_ITS_SPACE, epsilon >= 0, epsilon < alpha])
