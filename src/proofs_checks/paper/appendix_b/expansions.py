"""Proposition B.2 and Table B.1: the rules for Q, from those for P and R."""

from typing import Any

from proofs_checks.paper.appendix_b import sums_of_powers as b1
from proofs_checks.paper.appendix_b.sums_of_powers import COMPOSED, P_INCLUSION, PRODUCT_BOUNDS, R_POWER, R_SUM, powers
from proofs_checks.paper.language import *

B2 = Item("proposition-B.2", "Rules for Q", uses=["definition-A.1", "lemma-B.1"])

_OUTRIGHT = "Proposition B.2 (a)–(c)"
_F, _G = At(f, t), At(g, t)
_ZERO = Map(t, 0)


def split(member: Any, order: Any) -> tuple[Any, Any, list[Any]]:
    """Write a member of Q as a sum of powers and a remainder in R(order). Return the two, and the facts used."""
    values = dict(zip("fαβ", member.args, strict=True), γ=order)
    return Head(*member.args, order), Rest(*member.args, order), [_ANY_ORDER(**values), PARTED(**values)]


def _joined(member: Any, head: Any, rest: Any) -> list[Any]:
    """Return the facts by which a function lies in Q, if for each γ it is such a sum."""
    function, whole, others = member.args
    return [JOINED(h=function, u=head, v=rest, α=whole, β=others), CLASS_Q(f=function, α=whole, β=others)]


_IN_F, _IN_G = InQ(f, alpha, beta), InQ(g, alpha2, beta2)
_ANY_ORDER = Let(_IN_F, known_as=_OUTRIGHT).then("Any order will do.", InPR(f, alpha, beta, gamma), [CLASS_Q])
_P, _R, _SPLIT_F = split(_IN_F, gamma)
INCLUSION = Let(_IN_F, b1.LOWER_BOUNDS, known_as=_OUTRIGHT).then(
    "The same sum of powers serves.",
    InQ(f, alpha2, beta2),
    [_SPLIT_F, P_INCLUSION(f=_P), _joined(InQ(f, alpha2, beta2), _P, _R)],
)
POWER = Let(Allowed(e, alpha, beta), known_as=_OUTRIGHT).then(
    "A power needs no remainder.",
    InQ(Map(t, t**e), alpha, beta),
    [
        A_POWER(h=Map(t, t**e), c=1),
        R_POWER(h=_ZERO, c=0, e=gamma),
        _joined(InQ(Map(t, t**e), alpha, beta), Map(t, t**e), _ZERO),
    ],
)
_P2, _R2, _SPLIT_G = split(InQ(g, alpha, beta), gamma)
_HEADS, _RESTS = (Map(t, a * At(one, t) + b * At(other, t)) for one, other in ((_P, _P2), (_R, _R2)))
LINEAR = Let(_IN_F, InQ(g, alpha, beta), equals(h, a * _F + b * _G), known_as=_OUTRIGHT).then(
    "Add the sums of powers, and add the remainders.",
    InQ(h, alpha, beta),
    [
        [_SPLIT_F, _SPLIT_G, A_SUM(h=_HEADS, f=_P, g=_P2), R_SUM(h=_RESTS, f=_R, g=_R2, δ=gamma, e=gamma)],
        _joined(InQ(h, alpha, beta), _HEADS, _RESTS),
    ],
)


def as_a_sum(member: Any, *terms: tuple[Any, Any]) -> list[Any]:
    """Return the facts by which a function lies in Q, since it is a sum of multiples of members of smaller classes.

    Each term is a factor with a membership, or with the instances that claim one.
    """
    target, whole, others = member.args
    facts, total = [], None
    for index, (factor, known) in enumerate(terms):
        summand, own_whole, own_others = (known[0].claim if isinstance(known, list) else known).args
        facts += [known if isinstance(known, list) else []]
        facts += [INCLUSION(f=summand, α=own_whole, β=own_others, α_2=whole, β_2=others)]
        weight, before = (0, summand) if total is None else (1, total)
        total = target if index == len(terms) - 1 else Map(t, weight * At(before, t) + factor * At(summand, t))
        facts += [LINEAR(h=total, f=before, g=summand, a=weight, b=factor, α=whole, β=others)]
    return facts


_LOWEST = InQ(Map(t, _F + _G), Min(alpha, alpha2), Min(beta, beta2))
_SUM = Let(_IN_F, _IN_G, known_as=_OUTRIGHT).then(
    "Both lie in the larger class.", _LOWEST, as_a_sum(_LOWEST, (1, _IN_F), (1, _IN_G))
)

_FAR = Abs(gamma) + Abs(alpha) + Abs(alpha2)
(_P1, _R1, _FAR_F), (_P2, _R2, _FAR_G) = split(_IN_F, _FAR), split(_IN_G, _FAR)
_HEAD_IN_R = Let(InP(f, alpha, beta), alpha <= beta).then(
    "If α ≤ β, a sum of powers lies in R(α).", InR(f, alpha), [P_INCLUSION(α_2=alpha, β_2=alpha), b1.PART_A]
)
_TIMES = [Map(t, At(one, t) * At(other, t)) for one, other in ((_P1, _P2), (_P1, _R2), (_R1, g))]
_OTHERS = Map(t, At(_TIMES[1], t) + At(_TIMES[2], t))
PRODUCT = Let(_IN_F, _IN_G, alpha <= beta, alpha2 <= beta2, known_as=_OUTRIGHT).then(
    "With f = p + r and g = p_2 + r_2, the product is p·p_2 + (p·r_2 + r·g), and r, r_2 are of any order.",
    InQ(Map(t, _F * _G), *PRODUCT_BOUNDS),
    [
        [_FAR_F, _FAR_G, b1.PART_C(f=_P1, g=_P2), _HEAD_IN_R(f=_P1), _HEAD_IN_R(f=_P2, α=alpha2, β=beta2)],
        R_SUM(h=g, f=_P2, g=_R2, a=1, b=1, δ=alpha2, e=_FAR, γ=alpha2),
        [b1.PART_B(f=_P1, g=_R2, γ=alpha, δ=_FAR), b1.PART_B(f=_R1, γ=_FAR, δ=alpha2)],
        R_SUM(h=_OTHERS, f=_TIMES[1], g=_TIMES[2], a=1, b=1, δ=alpha + _FAR, e=_FAR + alpha2),
        _joined(InQ(Map(t, _F * _G), *PRODUCT_BOUNDS), _TIMES[0], _OTHERS),
    ],
)


def _at_every_order(says: str, rule: Any, given: list[Any], order: Any) -> Step:
    """Return the step from a rule for P + R, used at an order that is high enough for γ, to the rule for Q."""
    (used,) = rule(γ=order)
    *member, reached = used.claim.args
    head, rest = Head(*used.claim.args), Rest(*used.claim.args)
    parted = PARTED(**dict(zip("fαβγ", used.claim.args, strict=True)))
    inner = InQ(*used.given[0].args[:3])
    lowered = R_SUM(h=rest, f=rest, g=rest, a=1, b=0, δ=reached, e=reached)
    by = [split(inner, order)[2][0], used, parted, lowered, _joined(InQ(*member), head, rest)]
    return B2.let(inner, *given).then(says, InQ(*member), by)


SMOOTH_OUTER = _at_every_order("Use Lemma B.1 (e) at each order.", b1.PART_E, b1.SMOOTH_OUTER, Max(gamma, beta))
POWER_OUTER = _at_every_order("Use Lemma B.1 (f) at each order.", b1.PART_F, b1.POSITIVE_INNER, Abs(gamma) + alpha + 1)

_INNER = InQ(Map(t, _F - a * t**alpha), alpha, alpha)
_INTO = [_INNER, And(a > 0, alpha > 0, delta >= 0), inside(And(_F > 0, _F < 2))]
_GOAL = InQ(COMPOSED, alpha * delta, alpha * delta)
_TO_THE_E = InQ(Map(t, _F**e), alpha * delta, alpha * delta)
_ONE_POWER = Let(*_INTO, e > delta).then(
    "A power above δ of f starts above αδ.",
    _TO_THE_E,
    as_a_sum(_TO_THE_E, (1, POWER_OUTER(δ=e)), (a**e, POWER(e=alpha * e, α=alpha * delta, β=alpha * delta))),
)
_ALL_POWERS = Let(InP(g, delta, delta), *_INTO, induction=Count(g)).then(
    "So does a sum of such powers.",
    _GOAL,
    [
        FIRST_TERM(f=g, α=delta, β=delta),
        Let(InP(g, delta, delta), Count(g) >= 1, t > 0, t < 2).then(
            "At f(t).", Eq(At(g, t), Factor(g) * t ** Exponent(g) + At(Tail(g), t)), [FIRST_TERM(f=g, α=delta, β=delta)]
        )(t=_F),
        Let(InP(g, delta, delta), Eq(Count(g), 0), t > 0, t < 2).then(
            "An empty sum.", Eq(At(g, t), 0), [FIRST_TERM(f=g, α=delta, β=delta)]
        )(t=_F),
        as_a_sum(_GOAL, (0, _ONE_POWER(e=delta + 1))),
        as_a_sum(_GOAL, (Factor(g), _ONE_POWER(e=Exponent(g))), (1, InQ(Map(t, At(Tail(g), _F)), *_GOAL.args[1:]))),
    ],
    hypothesis=[{"g": Tail(g)}],
)
_NEAR_HEAD, _NEAR_REST, _NEAR = split(_INNER, alpha + 1)
_LEAST = b1.Least(_NEAR_HEAD, alpha)
_MARGIN = Min(_LEAST, alpha + 1)
_REMAINDER = Let(InR(g, gamma), *_INTO).then(
    "f is a·t^α up to a remainder of a higher order, so Lemma B.1 (d) applies.",
    InR(COMPOSED, alpha * gamma),
    [
        [_NEAR, b1.P_IN_R(f=_NEAR_HEAD), b1.PART_D(δ=_MARGIN)],
        R_SUM(h=_INNER.args[0], f=_NEAR_HEAD, g=_NEAR_REST, a=1, b=1, γ=_MARGIN, δ=_LEAST, e=alpha + 1),
    ],
)
_OUTER_HEAD, _OUTER_REST, _OUTER = split(InQ(g, delta, delta), gamma / alpha)
_OF_HEAD, _OF_REST = (Map(t, At(part, _F)) for part in (_OUTER_HEAD, _OUTER_REST))
_LAST_HEAD, _LAST_REST, _LAST = split(InQ(_OF_HEAD, *_GOAL.args[1:]), gamma)
_BOTH_RESTS = Map(t, At(_LAST_REST, t) + At(_OF_REST, t))
ROUGH_OUTER = B2.let(InQ(g, delta, delta), *_INTO).then(
    "Split g into a sum of powers and a remainder of the order γ/α.",
    _GOAL,
    [
        [_OUTER, _ALL_POWERS(g=_OUTER_HEAD), _REMAINDER(g=_OUTER_REST, γ=gamma / alpha), _LAST],
        Let(InQ(g, delta, delta), t > 0, t < 2).then(
            "The two summands of g.", Eq(_G, At(_OUTER_HEAD, t) + At(_OUTER_REST, t)), _OUTER
        )(t=_F),
        R_SUM(h=_BOTH_RESTS, f=_LAST_REST, g=_OF_REST, a=1, b=1, δ=gamma, e=gamma),
        _joined(_GOAL, _LAST_HEAD, _BOTH_RESTS),
    ],
)


def _parts_a_to_c(item: Item) -> None:
    item.claim("(a)", "If α_2 ≤ α and β_2 ≤ β, then Q(α, β) ⊆ Q(α_2, β_2).")
    item.proof(INCLUSION, cases=powers("f α β α_2 β_2", (sqrt(t), 0, 0, -1, 0), (sqrt(t), 0, 0, 0, 1)))
    item.wrong("for any β_2", given=[_IN_F, alpha2 <= alpha])

    item.claim("(b)", "Q(α, β) + Q(α_2, β_2) ⊆ Q(min(α, α_2), min(β, β_2)).")
    item.proof(_SUM, cases=b1.PRODUCTS)
    item.wrong("max for min", claim=_LOWEST.replace(Min, Max))

    item.claim("(c)", "If α ≤ β and α_2 ≤ β_2, then Q(α, β)·Q(α_2, β_2) ⊆ Q(α + α_2, min(α + β_2, α_2 + β)).")
    item.proof(PRODUCT, cases=b1.PRODUCTS)
    item.wrong("max for min", claim=PRODUCT.claim.replace(Min, Max))


def _parts_e_and_f(item: Item) -> None:
    item.claim("(e)", "If f = a·t^α + Q(α, α) is positive, with a, α, δ > 0, then f^δ = a^δ·t^(αδ) + Q(αδ, αδ).")
    item.proof(POWER_OUTER, cases=b1.POWER_CASES)
    item.wrong("a for a^δ", claim=POWER_OUTER.claim.subs(a**delta, a))

    item.claim(
        "(f)",
        "If f = a·t^α + Q(α, α) has values in (0, 2), with a, α > 0, and g ∈ Q(δ, δ) with δ ≥ 0, then g∘f ∈ Q(αδ, αδ).",
    )
    item.proof(ROUGH_OUTER, cases=powers("g δ f a α", (t**3, Rational(5, 2), sqrt(t) / 2 + t / 4, HALF, HALF)))
    item.wrong("Q(δ, δ)", claim=InQ(COMPOSED, delta, delta))


_SMOOTH_CLAIM = "then g∘f = g(0) + g′(0)·a·t^α + g′(0)·b·t^β + Q(α, β)."
_WITHOUT_B = InQ(b1.smooth_rest(a * t**alpha), alpha, beta)
_NO_LIMIT = SMOOTH_OUTER.given[:-1]

_parts_a_to_c(B2)

B2.claim("(d)", f"If g is smooth and f = a·t^α + b·t^β + Q(α, β), with f(0) = 0, α ∈ ℕ₀ and β ≥ α, {_SMOOTH_CLAIM}")
# The classes say nothing of t = 0, so f(0) = 0 is no condition on the formula that holds on (0, 2).
B2.proof(SMOOTH_OUTER, given=_NO_LIMIT, cases=[*powers("g f a α b β", (t**2, t**0, 1, 0, 0, HALF)), *b1.SMOOTH_CASES])
B2.repair(
    "Ask for g_1(t) → 0 as t ↘ 0. The class Q says nothing of t = 0, so g_1(0) = 0 allows g_1 = 1 on (0, 2].",
    kind=EDGE_CASE,
    printed="g_1(t) = at^α + bt^β + Q_(α,β)(t) with g_1(0) = 0",
    main_theorem="Unaffected. Its inner functions are continuous, and Table B.1 has the right condition.",
)
B2.wrong("without b·t^β", claim=_WITHOUT_B)

_parts_e_and_f(B2)

TABLE_B1 = Item("table-B.1", "The rules for Q in brief", uses=["proposition-B.2"])
TABLE_B1.note("Its rows are the parts (a) to (f) of Proposition B.2. Only the conditions of (d) differ.")

_POSITIVE_POWERS = Textbook(
    "the rules of calculus: positive powers tend to 0",
    TendsToZero(f),
    given=[
        InQ(b1.AFTER_LEADING, alpha, beta),
        alpha >= 0,
        beta >= alpha,
        If(Ne(a, 0), alpha > 0),
        If(Ne(b, 0), beta > 0),
    ],
)
_ROW_4 = TABLE_B1.let(*_NO_LIMIT, If(Eq(alpha, 0), Eq(a, 0)), If(Eq(beta, 0), Eq(b, 0))).then(
    "The table's conditions make f tend to 0.", SMOOTH_OUTER.claim, [SMOOTH_OUTER, _POSITIVE_POWERS]
)

_parts_a_to_c(TABLE_B1)

TABLE_B1.claim(
    "(d)",
    "If g is smooth and f = a·t^α + b·t^β + Q(α, β), with α ∈ ℕ₀, β ≥ α, a = 0 if α = 0 and b = 0 if β = 0, "
    + _SMOOTH_CLAIM,
)
TABLE_B1.proof(_ROW_4, cases=b1.SMOOTH_CASES)
TABLE_B1.wrong("without b·t^β", claim=_WITHOUT_B)

_parts_e_and_f(TABLE_B1)
