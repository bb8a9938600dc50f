"""Definition D.11 and Lemma D.12: the degrees of sums, products and compositions of power series."""

from functools import reduce
from typing import Any

from proofs_checks.paper.language import *
from symbolic_nk.symbols import t

D11 = Item("definition-D.11", "Even and odd degrees")
D11.define("", "The even and the odd degree of a series are the top indices of that parity with a term.")

D12 = Item(
    "lemma-D.12",
    "Degrees of power series with non-negative coefficients",
    hypotheses=["no series has a negative coefficient", "deg_0 is the even degree ev, and deg_1 the odd degree od"],
    uses=["definition-D.11"],
)
D12.note("A product of −∞ with a factor other than 0 is read as −∞, as the proof needs.")

EV_F, OD_F, EV_G, OD_G = (Degree(series, parity) for series in (f, g) for parity in BOTH)
VALUES = D12.step(
    "A degree is ±∞, or a whole number of its parity.",
    And(*(Or(Eq(d, NONE), Eq(d, ENDLESS), And(d >= 0, Even(d - parity))) for parity, d in enumerate((EV_F, OD_F)))),
    IS_ATTAINED(r=BOTH),
)


def _degree_is(series: Any, formula: Any, upper: list[Any], lower: list[Any], given: Any = ()) -> Step:
    """Return the step that a degree of the parity r is a formula, since the same numbers n lie below both."""
    degree, given = Degree(series, r), [A_PARITY, *given]
    common = [VALUES(f=[f, g]), IS_ATTAINED(f=series)]
    no_more = Let(*given).then(
        "No term lies beyond the formula.", If(AtMost(n, degree), AtMost(n, formula)), [common, upper]
    )
    no_less = Let(*given).then("Some term reaches it.", If(AtMost(n, formula), AtMost(n, degree)), [common, lower])
    by = [VALUES(f=[f, g, series]), no_more(n=[0, degree, formula + 1]), no_less(n=[0, formula, degree + 1])]
    return D12.let(*given).then("So it is the degree.", Eq(degree, formula), by)


LINE = _degree_is(
    Line(a, b),
    Choice(Eq(Choice(Eq(r, 0), a, b), 0), NONE, r),
    [TERMS_OF_A_LINE(n=Far(Line(a, b), r, n))],
    [TERMS_OF_A_LINE(n=r), BOUNDS_ITS_TERMS(f=Line(a, b), n=r)],
)
_SUM, _PRODUCT, _COMPOSED = SumOf(g, f), ProductOf(g, f), Composed(g, f)
SUM = _degree_is(
    _SUM,
    Join(Degree(g, r), Degree(f, r)),
    [OF_A_SUM(n=Far(_SUM, r, n)), BOUNDS_ITS_TERMS(f=[f, g], n=Far(_SUM, r, n))],
    [[IS_ATTAINED(f=s), OF_A_SUM(n=Far(s, r, n)), BOUNDS_ITS_TERMS(f=_SUM, n=Far(s, r, n))] for s in (f, g)],
)
_TERM = Far(_PRODUCT, r, n)
_FACTOR = Split(g, f, _TERM)
PRODUCT = _degree_is(
    _PRODUCT,
    Join(Plus(EV_G, Degree(f, r)), Plus(OD_G, Degree(f, 1 - r))),
    [OF_A_PRODUCT(n=_TERM), BOUNDS_ITS_TERMS(f=g, n=_FACTOR, r=BOTH), BOUNDS_ITS_TERMS(n=_TERM - _FACTOR, r=BOTH)],
    [
        [
            IS_ATTAINED(f=g, r=first),
            IS_ATTAINED(r=second),
            OF_A_PRODUCT(i=one, j=other),
            BOUNDS_ITS_TERMS(f=_PRODUCT, n=one + other),
        ]
        for first, second in ((0, r), (1, 1 - r))
        for one, other in [(Far(g, first, n), Far(f, second, n))]
    ],
)

NONZERO = Or(Ne(EV_F, NONE), Ne(OD_F, NONE))


def _of_power(exponent: Any, parity: int, wanted: int) -> Any:
    """Return a degree of f^i, for i ≥ 1 of that parity: all factors, or all but one, give the same top term."""
    fewer = Lowered(exponent)
    mostly_even = Plus(Times(fewer, EV_F), OD_F) if wanted else Times(exponent, EV_F)
    return Join(mostly_even, Times(exponent, OD_F) if parity == wanted else Plus(Times(fewer, OD_F), EV_F))


def _power_degree(exponent: Any, parity: int, wanted: int) -> Any:
    return Choice(
        Eq(exponent, NONE), NONE, Choice(Eq(exponent, 0), NONE if wanted else 0, _of_power(exponent, parity, wanted))
    )


_KINDS = [And(even, odd) for even in (EV_F < 0, EV_F >= 0) for odd in (OD_F < 0, OD_F >= 0)]
_POWER = Let(NONZERO, induction=i).then(
    "The degrees of f^i follow from those of a product.",
    And(*(Eq(Degree(PowerOf(f, i), w), Choice(Even(i), _power_degree(i, 0, w), _power_degree(i, 1, w))) for w in BOTH)),
    [POWER_OF, LINE(a=1, b=0, r=BOTH), PRODUCT(g=PowerOf(f, i - 1), r=BOTH), VALUES],
    cases=[i <= 1, *(And(i >= 2, parity, kind) for parity in (Even(i), Odd(i)) for kind in _KINDS)],
)


def _from_parity(parity: int) -> Any:
    return Choice(Eq(r, 0), *(_power_degree(Degree(g, parity), parity, wanted) for wanted in BOTH))


def _top_power(parity: int) -> tuple[Step, Step]:
    """Return the steps that of g's powers of one parity, the top one gives the most, or far ones give enough."""
    top, in_power, in_formula = Degree(g, parity), AtMost(n, Degree(PowerOf(f, i), r)), AtMost(n, _from_parity(parity))
    given, by = [A_PARITY, NONZERO, Even(i - parity)], [_POWER, VALUES(f=[f, g])]
    cases = [And(Eq(r, wanted), kind) for wanted in BOTH for kind in _KINDS]
    reached = Or(Eq(top, i), And(Eq(top, ENDLESS), i >= n + 2))
    return (
        Let(*given, AtMost(i, top), in_power).then("A lower power gives no more.", in_formula, by, cases=cases),
        Let(*given, reached, in_formula).then("The top power, or a far one, gives as much.", in_power, by, cases=cases),
    )


_TOP_POWERS = [_top_power(parity) for parity in BOTH]
_TERM = Far(_COMPOSED, r, n)
_WHENCE = Source(g, f, _TERM)
COMPOSITION = _degree_is(
    _COMPOSED,
    Join(_from_parity(0), _from_parity(1)),
    [
        [
            OF_A_COMPOSITION(n=_TERM),
            BOUNDS_ITS_TERMS(f=g, n=_WHENCE, r=BOTH),
            BOUNDS_ITS_TERMS(f=PowerOf(f, _WHENCE), n=_TERM),
        ],
        [lower(i=_WHENCE) for lower, _ in _TOP_POWERS],
    ],
    [
        [
            [IS_ATTAINED(f=g, r=parity, n=n + 2), _TOP_POWERS[parity][1](i=far), IS_ATTAINED(f=PowerOf(f, far))],
            [OF_A_COMPOSITION(i=far, j=term), BOUNDS_ITS_TERMS(f=_COMPOSED, n=term)],
        ]
        for parity in BOTH
        for far in [Far(g, parity, n + 2)]
        for term in [Far(PowerOf(f, far), r, n)]
    ],
    [NONZERO],
)


def _printed(less_one: Any) -> Any:
    """Return part 1 (c), with a reading of ev g − 1."""
    even = [Times(EV_G, EV_F), Times(EV_G, OD_F), Times(OD_G, EV_F), Plus(Times(Lowered(OD_G), OD_F), EV_F)]
    odd = [Times(OD_G, OD_F), Plus(Times(Lowered(OD_G), EV_F), OD_F)]
    odd += [less_one(OD_F, EV_F), less_one(EV_F, OD_F)]
    return And(*(Eq(Degree(_COMPOSED, parity), reduce(Join, terms)) for parity, terms in enumerate((even, odd))))


_MinusOne = function("{0} − 1", lambda degree: degree - 1, integer=True)
_AS_PRINTED = _printed(lambda often, once: Plus(Times(_MinusOne(EV_G), often), once))
_VARIES = Not(And(AtMost(EV_G, 0), Eq(OD_G, NONE)))
_REPAIRED = D12.let(NONZERO, _VARIES).then(
    "For a g that is not constant, that is the printed formula without two of its terms where ev g < 2.",
    _printed(lambda often, once: Choice(AtMost(2, EV_G), Plus(Times(Lowered(EV_G), often), once), NONE)),
    [COMPOSITION(r=BOTH), VALUES(f=[f, g])],
    cases=_KINDS,
)


def _alike(*operations: Any) -> Any:
    return And(*(Eq(Degree(op(g, f), parity), Degree(op(v, u), parity)) for op in operations for parity in BOTH))


_SAME = [Eq(Degree(one, parity), Degree(other, parity)) for one, other in ((f, u), (g, v)) for parity in BOTH]
_ONLY_DEGREES = D12.let(*_SAME, NONZERO).then(
    "Each formula has only the degrees in it.",
    _alike(SumOf, ProductOf, Composed),
    [[rule(r=BOTH), rule(f=u, g=v, r=BOTH)] for rule in (SUM, PRODUCT, COMPOSITION)],
)
_WITH_ZERO = D12.let(*_SAME).then(
    "Sums and products do not need f ≠ 0.",
    And(_alike(SumOf, ProductOf), If(NONZERO, _alike(Composed))),
    [_ONLY_DEGREES, [[rule(r=BOTH), rule(f=u, g=v, r=BOTH)] for rule in (SUM, PRODUCT)]],
)
_PAIRS = [
    {"g": S(outer), "f": S(inner)}
    for outer, inner in ((1 + t, t**4 + t), (1, 1 + t), (t**2 + t**3, 1 + t**3), (t**2, t))
]
_CASES = crossed(_PAIRS, r=BOTH)

D12.claim("1(a)", "Each degree of g + f is the larger of those of g and f.")
D12.proof(SUM, cases=_CASES)
D12.wrong("it is that of g", claim=Eq(Degree(_SUM, r), Degree(g, r)))

D12.claim("1(b)", "ev(g·f) = (ev g + ev f) ∨ (od g + od f), and od(g·f) = (ev g + od f) ∨ (od g + ev f).")
D12.proof(PRODUCT, cases=_CASES)
D12.wrong("only the first term", claim=Eq(Degree(_PRODUCT, r), Plus(EV_G, Degree(f, r))))

D12.claim(
    "1(c)",
    "For f ≠ 0, ev(g∘f) = ev g·ev f ∨ ev g·od f ∨ od g·ev f ∨ ((od g − 1)·od f + ev f), and od(g∘f) = "
    "od g·od f ∨ ((od g − 1)·ev f + od f) ∨ ((ev g − 1)·od f + ev f) ∨ ((ev g − 1)·ev f + od f).",
)
D12.proof(_REPAIRED, claim=_AS_PRINTED, given=[NONZERO], cases=_PAIRS)
D12.repair(
    "The two terms with deg_ev(g) − 1 count only if deg_ev(g) ≥ 2, and g must not be constant.",
    kind=ERROR,
    printed="deg_od(g∘f) = (deg_od(g) deg_od(f)) ∨ ((deg_od(g) − 1) deg_ev(f) + deg_od(f)) ∨ "
    "((deg_ev(g) − 1) deg_od(f) + deg_ev(f)) ∨ ((deg_ev(g) − 1) deg_ev(f) + deg_od(f))",
    example="For g = 1 + t and f = t⁴ + t, g∘f = 1 + t + t⁴ has the odd degree 1, and the formula gives 3.",
    main_theorem="Unaffected: Lemma D.13 follows from the repaired formula.",
)
D12.wrong("for a constant g too", given=[NONZERO])

D12.claim("2", "The degrees of g + f, g·f and g∘f depend only on those of g and f.")
D12.proof(
    _WITH_ZERO,
    claim=_ONLY_DEGREES.claim,
    cases=[{"g": 1 + t**2, "v": t**2, "f": inner, "u": other} for inner, other in ((S.Zero, S.Zero), (t**3 + t, t**3))],
)
D12.repair(
    "For g∘f it needs f ≠ 0, as 1(c) does: g∘0 is the constant term of g.",
    kind=EDGE_CASE,
    printed="Let f̃ =_deg f, g̃ =_deg g. Then we have […] g∘f =_deg g̃∘f̃.",
    main_theorem="Unaffected: the inner functions G_l are never 0.",
)
D12.wrong("g∘f has the degrees of f∘g", claim=Eq(Degree(_COMPOSED, 0), Degree(Composed(f, g), 0)))
