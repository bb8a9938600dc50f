"""Lemma D.13: which eigenvalues are positive."""

from typing import Any

from proofs_checks.paper.appendix_d import degrees as d12
from proofs_checks.paper.appendix_d import nngp_ends as nngp
from proofs_checks.paper.appendix_d import ntk_ends as ntk
from proofs_checks.paper.appendix_d.ranges import NORMALISED, POSITIVE_VARIANCE
from proofs_checks.paper.language import *

D13 = Item(
    "lemma-D.13",
    "The positive eigenvalues of neural kernels",
    uses=["notation-7", "definition-D.11", "lemma-D.12", "lemma-D.8"],
)
D13.note("ev and od are φ's Hermite degrees. σ² is σ_b²σ_i² for G_L and σ_b² for H_L.")
D13.note("The kernels are those of Notation 7. The NTK is defined only for a continuous φ (Remark 10).")

_POSITIVE = Let(Positive(f), A_PARITY).then(
    "μ_l > 0 just if the series has a term of l's parity from t^l on.",
    EndsAt(Spec(f, d, r), r, Degree(f, r)),
    [
        [ENDS_AT(u=Spec(f, d, r), z=Degree(f, r)), OF_POWERS(j=Far(f, r, 2 * n + r))],
        [IS_ATTAINED(n=2 * n + r), BOUNDS_ITS_TERMS(n=Reaching(f, 2 * n + r))],
    ],
)
_LAYER = [POSITIVE_VARIANCE(L=[L, L - 1]), NORMALISED(L=L - 1), nngp.REGULAR_LAYER, nngp.POSITIVE_DEPTH(L=L - 1)]
_AFTER = Composed(LAYER_DUAL, BEFORE)


def _with_constant(constant: Any, series: Any) -> list[Any]:
    return [d12.SUM(g=Line(constant, 0), f=series, r=BOTH), d12.LINE(a=constant, b=0, r=BOTH), d12.VALUES(f=series)]


def _plus_constant(function: Any, constant: Any, series: Any) -> Any:
    """Return the claim that a function has the degrees of a series with a constant added."""
    even = Choice(And(constant > 0, Eq(Degree(series, 0), NONE)), 0, Degree(series, 0))
    return And(Eq(Degree(function, 0), even), Eq(Degree(function, 1), Degree(series, 1)))


_NEXT_G = Let(Admissible(phi), L >= 2).then(
    "G_L and κ_L have the degrees of dual(φ)∘G_(L−1), with a constant if σ_b²σ_i² > 0.",
    And(_plus_constant(G, BIAS, _AFTER), _plus_constant(Nngp(phi, L), BIAS, _AFTER), Positive(Nngp(phi, L))),
    [
        [_LAYER, DEPTH, LAYER(x=At(BEFORE, x)), NNGP_IS, _with_constant(SHARE, _AFTER), _with_constant(BIAS, _AFTER)],
        AS_A_COMPOSITION(h=G, g=LAYER_DUAL, f=BEFORE, a=SHARE, b=WEIGHT, r=BOTH),
        AS_A_COMPOSITION(h=Nngp(phi, L), g=LAYER_DUAL, f=BEFORE, a=BIAS, b=sigma_w**2, r=BOTH),
        POSITIVE_COMPOSITION(h=Nngp(phi, L), g=LAYER_DUAL, f=BEFORE, a=BIAS, b=sigma_w**2),
    ],
)
POSITIVE_NNGP = D13.let(*_NEXT_G.given).then("κ_L has no negative coefficient.", Positive(Nngp(phi, L)), [_NEXT_G])
_GAINED = Composed(GAIN_DUAL, BEFORE)
_TIMES = ProductOf(W, H_BEFORE)
_NEXT_H = Let(*_NEXT_G.given).then(
    "H_L is σ_b² + dual(φ)∘G_(L−1) + (dual(φ′)∘G_(L−1))·H_(L−1), up to positive factors.",
    And(
        _plus_constant(ntk.OWN_PART, sigma_b, _AFTER),
        _plus_constant(W, 0, _GAINED),
        *(Eq(Degree(H, parity), Degree(SumOf(ntk.OWN_PART, _TIMES), parity)) for parity in BOTH),
    ),
    [
        [_LAYER, ntk.RECURSION, ntk.POSITIVE_FACTORS, ntk.POSITIVE_NTK(L=L - 1)],
        [_with_constant(sigma_b**2, _AFTER), _with_constant(0, _GAINED)],
        AS_A_COMPOSITION(h=ntk.OWN_PART, g=LAYER_DUAL, f=BEFORE, a=sigma_b**2, b=sigma_w**2, r=BOTH),
        AS_A_COMPOSITION(h=W, g=GAIN_DUAL, f=BEFORE, a=0, b=1, r=BOTH),
        AS_A_PRODUCT(h=H, u=ntk.OWN_PART, g=W, f=H_BEFORE, c=sigma_w**2, r=BOTH),
    ],
)


def _degrees(series: Any, even: Any, odd: Any) -> Any:
    return And(Eq(Degree(series, 0), even), Eq(Degree(series, 1), odd))


_FIRST = Let(Admissible(phi), Eq(L, 1)).then(
    "The first layers are lines.",
    And(_degrees(G, Choice(BIAS > 0, 0, NONE), 1), _degrees(H, Choice(sigma_b > 0, 0, NONE), 1)),
    [
        [POSITIVE_VARIANCE, DEPTH, LAYER, ntk.FIRST],
        [AS_A_LINE(h=G, a=SHARE, b=WEIGHT, r=BOTH), d12.LINE(a=SHARE, b=WEIGHT, r=BOTH)],
        [AS_A_LINE(h=H, a=sigma_b**2, b=sigma_w**2, r=BOTH), d12.LINE(a=sigma_b**2, b=sigma_w**2, r=BOTH)],
    ],
)
_DUALS = [POSITIVE_VARIANCE(L=L - 1), OF_THE_DUAL(a=LAST, r=BOTH), OF_AN_ACTIVATION]
EV, OD = HermiteDegree(phi, 0), HermiteDegree(phi, 1)


def _shaped(even: Any, odd: Any, top: Any, other: Any) -> Any:
    """Return the claim that of two degrees the larger is `top`, which is finite, and the smaller is `other`."""
    ordered = Or(And(Even(top), Eq(even, top), Eq(odd, other)), And(Odd(top), Eq(odd, top), Eq(even, other)))
    return And(ordered, top >= 0, other >= NONE, other < top)


def _shape(series: Any, top: Any, other: Any) -> Any:
    return _shaped(Degree(series, 0), Degree(series, 1), top, other)


_y = Symbol("w", integer=True)
_PARITY_OF_A_PRODUCT = Textbook(
    "elementary algebra: a product is odd just if its factors are", Iff(Odd(m * k), And(Odd(m), Odd(k)))
)
_NOT_NEGATIVE = Let(a >= 0, b >= 0).then("Products of such numbers are not negative.", a * b >= 0)
_ALL_PARITIES = [And(one(m), other(k)) for one in (Even, Odd) for other in (Even, Odd)]


def _second(top: Any, other: Any, inner_top: Any, inner_other: Any) -> Any:
    """Return the smaller degree of g∘f: one factor of the top power falls short, or g's other degree is used."""
    short = Choice(And(inner_other >= 0, top >= 1), (top - 1) * inner_top + inner_other, NONE)
    lower = Choice(And(Odd(inner_top), other >= 0), other * inner_top, NONE)
    return Choice(short >= lower, short, lower)


_FINITE = [_shape(g, m, z), _shape(f, k, _y), k >= 1]
_TOP_PARITY = Choice(And(Odd(m), Odd(k)), 1, 0)
_LARGEST = Let(*_FINITE, A_PARITY).then(
    "Lemma D.12 for finite degrees.",
    Eq(Degree(Composed(g, f), r), Choice(Eq(r, _TOP_PARITY), m * k, _second(m, z, k, _y))),
    [d12.COMPOSITION, d12.VALUES(f=[f, g]), _NOT_NEGATIVE(a=[m - z - 1, m - 1, m - 2, z - 1, z], b=[k, k - _y - 1])],
    cases=[And(parities, Eq(r, parity)) for parities in _ALL_PARITIES for parity in BOTH],
)
_COMPOSED = Let(*_FINITE).then(
    "The top degrees multiply.",
    _shape(Composed(g, f), m * k, _second(m, z, k, _y)),
    [_LARGEST(r=BOTH), _PARITY_OF_A_PRODUCT, _NOT_NEGATIVE(a=[m - z - 1, m - 1, z], b=k)],
)

# φ has the finite degrees m ≥ 1 and z < m, and M is the top degree of G_(L−1).
_POLYNOMIAL = [Admissible(phi), _shaped(EV, OD, m, z), m >= 1]
_M, _TOP = Raised(m, L - 2), Raised(m, L - 1)
POWERS_OF_M = D13.let(m >= 1, induction=n).then(
    "The powers of m.",
    And(Raised(m, n) >= 1, If(n >= 1, And(Raised(m, n) >= m, Iff(Odd(Raised(m, n)), Odd(m))))),
    [RAISED(z=m, n=[n, 0]), _PARITY_OF_A_PRODUCT(k=Raised(m, n - 1))],
)
_M_IS = [RAISED(z=m, n=[L - 1, 0]), POWERS_OF_M(n=[L - 1, L - 2])]


def _other(has_bias: Any, depth: Any = L) -> Any:
    top = Raised(m, depth - 1)
    return Choice(has_bias, top - 1, Choice(Or(Eq(depth, 1), Eq(z, NONE)), NONE, top - m + z))


_INNER = {"f": BEFORE, "k": _M, "w": _other(BIAS > 0, L - 1)}
_REGIMES = [And(depth, bias) for depth in (Eq(L, 2), L >= 3) for bias in (BIAS > 0, Eq(BIAS, 0))]
_FINITE_AFTER = Let(*_POLYNOMIAL, L >= 2, _shape(BEFORE, _M, _other(BIAS > 0, L - 1))).then(
    "The gap below the top degree is passed on.",
    _shape(_AFTER, _TOP, _other(BIAS > 0)),
    [_DUALS, _M_IS, _COMPOSED(g=LAYER_DUAL, **_INNER)],
    cases=_REGIMES,
)
_FINITE_G = Let(*_POLYNOMIAL, induction=L).then(
    "So G_L has the degrees of the table.",
    _shape(G, _TOP, _other(BIAS > 0)),
    [_FIRST, RAISED(z=m, n=0), POWERS_OF_M(n=L - 1), _NEXT_G, _FINITE_AFTER],
)
_W_OTHER = _second(m - 1, Lowered(z), _M, _other(BIAS > 0, L - 1))
_FINITE_W = Let(*_POLYNOMIAL, L >= 2, Flat(phi, 1)).then(
    "W_L has the top degree (m − 1)·M, and without a bias no smaller a gap.",
    And(_shape(W, _TOP - _M, _W_OTHER), If(Eq(BIAS, 0), _W_OTHER >= 0, And(z >= 0, _TOP - _M - m + z >= _W_OTHER))),
    [_DUALS, _M_IS, _NEXT_H, _FINITE_G(L=L - 1), _COMPOSED(g=GAIN_DUAL, m=m - 1, z=Lowered(z), **_INNER)],
    cases=_REGIMES,
)
_ADDED = [d12.SUM(g=ntk.OWN_PART, f=_TIMES, r=BOTH), d12.PRODUCT(g=W, f=H_BEFORE, r=BOTH)]
_FINITE_H = Let(*_POLYNOMIAL, Flat(phi, 1), induction=L).then(
    "So H_L has them too, with σ_b for the bias.",
    _shape(H, _TOP, _other(sigma_b > 0)),
    [_FIRST, _M_IS, _NEXT_H, _FINITE_G(L=L - 1), _FINITE_AFTER, _FINITE_W, _ADDED],
    cases=[Eq(L, 1), *(And(L >= 2, bias) for bias in (sigma_b > 0, Eq(sigma_b, 0)))],
)


_EXTREME = [Admissible(phi), Or(Eq(EV, ENDLESS), Eq(OD, ENDLESS), And(Eq(EV, 0), Eq(OD, NONE)))]


def _extreme_degrees(series: Any, has_bias: Any) -> Any:
    """Return the degrees for a φ that is no polynomial, or is constant."""
    spread = [Choice(Or(has_bias, And(L >= 3, Ne(own, NONE))), ENDLESS, own) for own in (EV, OD)]
    is_endless = Or(Eq(EV, ENDLESS), Eq(OD, ENDLESS))
    return And(If(is_endless, _degrees(series, *spread)), If(Not(is_endless), _degrees(series, 0, NONE)))


_EXTREME_G = Let(*_EXTREME, L >= 2, induction=L).then(
    "An infinite degree spreads to the other parity by a bias, or by a second layer if φ has that parity at all.",
    And(_extreme_degrees(G, BIAS > 0), _extreme_degrees(_AFTER, BIAS > 0)),
    [_DUALS, _FIRST(L=1), _NEXT_G, d12.COMPOSITION(g=LAYER_DUAL, f=BEFORE, r=BOTH)],
)
_EXTREME_H = Let(*_EXTREME, L >= 2, Flat(phi, 1), induction=L).then(
    "The same holds of H_L.",
    _extreme_degrees(H, sigma_b > 0),
    [_DUALS, _FIRST(L=1), _NEXT_H, _EXTREME_G(L=[L, L - 1]), _ADDED, d12.COMPOSITION(g=GAIN_DUAL, f=BEFORE, r=BOTH)],
)
_TOP_DEGREE, _LOW_DEGREE = HermiteDegree(phi, p), HermiteDegree(phi, 1 - p)
EXTREME_POWERS = Let(Or(Eq(z, 0), Eq(z, ENDLESS)), induction=n).then(
    "The powers of 0 and of ∞.", Eq(Raised(z, n), Choice(Eq(n, 0), 1, z)), [RAISED]
)


def powers(degree: Any) -> list[Any]:
    """Return what is known of a degree's powers L − 1 and L − 2."""
    return [
        RAISED(z=degree, n=L - 1),
        POWERS_OF_M(m=degree, n=[L - 1, L - 2]),
        EXTREME_POWERS(z=degree, n=[L - 1, L - 2]),
    ]


def _entries(has_bias: Any, top: Any = _TOP_DEGREE, low: Any = _LOW_DEGREE) -> tuple[Any, Any]:
    """Return a row of the table: the kernel's degree in the parity p of φ's larger degree, and that in the other."""
    gap = Choice(Eq(Raised(top, L - 2), 1), 0, Times(top, Lowered(Raised(top, L - 2))))
    return Raised(top, L - 1), Choice(has_bias, Lowered(Raised(top, L - 1)), Plus(gap, low))


def _row(series: Any, entries: tuple[Any, Any]) -> Any:
    return And(Eq(Degree(series, p), entries[0]), Eq(Degree(series, 1 - p), entries[1]))


LARGER = [p <= 1, Not(AtMost(_TOP_DEGREE, _LOW_DEGREE))]


def _table(series: Any, has_bias: Any, finite: Step, extreme: Step, *given: Any) -> Step:
    return D13.let(Admissible(phi), L >= 2, *LARGER, *given).then(
        "That is the table.",
        _row(series, _entries(has_bias)),
        [OF_AN_ACTIVATION, finite(m=_TOP_DEGREE, z=_LOW_DEGREE), extreme, powers(_TOP_DEGREE)],
    )


TABLES = {
    "NNGP": _table(G, BIAS > 0, _FINITE_G, _EXTREME_G),
    "NTK": _table(H, sigma_b > 0, _FINITE_H, _EXTREME_H, Flat(phi, 1)),
}
NO_POLYNOMIAL = {
    kind: D13.let(*step.given).then("Where φ is no polynomial.", _extreme_degrees(series, bias), [step])
    for kind, series, bias, step in (("NNGP", G, BIAS > 0, _EXTREME_G), ("NTK", H, sigma_b > 0, _EXTREME_H))
}
POSITIVITY = D13.let(Admissible(phi), L >= 2, A_PARITY).then(
    "Both kernels are such series.",
    And(EndsAt(Spec(Nngp(phi, L), d, r), r, Degree(G, r)), If(Flat(phi, 1), EndsAt(Spec(H, d, r), r, Degree(H, r)))),
    [_POSITIVE(f=[Nngp(phi, L), H]), _NEXT_G, ntk.POSITIVE_NTK],
)


def _both(entries: Any) -> Any:
    return And(_row(G, entries(BIAS > 0)), If(Flat(phi, 1), _row(H, entries(sigma_b > 0))))


def _as_printed(has_bias: Any) -> tuple[Any, Any]:
    """Rows 1 and 2 have the smaller degree in the odd column."""
    right, wrong = _entries(has_bias), _entries(has_bias, _LOW_DEGREE)
    return Choice(And(has_bias, Eq(p, 1)), wrong[0], right[0]), Choice(And(has_bias, Eq(p, 0)), wrong[1], right[1])


_TABLE = D13.let(*TABLES["NNGP"].given).then("For both kernels.", _both(_entries), list(TABLES.values()))
_NETWORKS = [
    network(x**2, 2, BIASED, d=2),
    network(x**3 + 1, 3, BIAS_FREE, d=2),
    network(x**4 + x, 3, ZERO_INITIALISED, d=2),
    network(S.One, 3, UNEVEN, d=1),
]
_POLYNOMIAL_CASES = [
    Hypothesis("the degrees can be computed: φ is a polynomial", lambda phi: phi.degree is not None),
    WITHIN_REACH,
]

D13.claim("positivity", "μ_l > 0 just up to the degree of G_L, or of H_L for the NTK, that has the parity of l.")
D13.proof(POSITIVITY, cases=crossed(_NETWORKS, r=BOTH), where=_POLYNOMIAL_CASES)
D13.wrong("the NTK has the degrees of G_L", claim=EndsAt(Spec(H, d, r), r, Degree(G, r)))

D13.claim(
    "table",
    "If σ² > 0, the even and the odd degree of G_L and H_L are ev^(L−1) and od^(L−1) − 1 for ev > od, and "
    "od^(L−1) − 1 and ev^(L−1) for ev < od. If σ² = 0, and m > m′ are ev and od, they are m^(L−1) in the "
    "parity p of m, and m·(m^(L−2) − 1) + m′ in the other.",
)
D13.proof(_TABLE, claim=_both(_as_printed), cases=crossed(_NETWORKS, p=BOTH), where=_POLYNOMIAL_CASES)
D13.repair(
    "For σ² > 0 the odd degree is ev^(L−1) − 1 in the first row, where −1 stands for −∞, and od^(L−1) in the second.",
    kind=MISPRINT,
    printed="σ² > 0, deg_ev > deg_od: deg_ev^(L−1), deg_od^(L−1) − 1. σ² > 0, deg_ev < deg_od: "
    "deg_od^(L−1) − 1, deg_ev^(L−1).",
    main_theorem="Unaffected: the table of Theorem D.10 (3.1) has the right entries.",
    transcription=True,
)
D13.wrong("the NTK takes the row of the NNGP", claim=_row(H, _entries(BIAS > 0)))
