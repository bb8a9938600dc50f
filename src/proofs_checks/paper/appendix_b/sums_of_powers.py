"""Lemma B.1: the rules for sums of powers, P, and for remainders, R."""

from typing import Any

from proofs_checks.paper.language import *

B1 = Item("lemma-B.1", "Rules for P and R", uses=["definition-A.1"])

_PROVED = "Lemma B.1 (a)–(d)"
_F, _G = At(f, t), At(g, t)
_FIRST = Map(t, Factor(f) * t ** Exponent(f))
BY_LENGTH: dict[str, Any] = {"induction": Count(f), "hypothesis": [{"f": Tail(f)}]}

_WEAKER = Let(UpTo(f, m, gamma), k <= m, delta <= gamma, induction=m).then(
    "Fewer and weaker bounds follow from more and stronger ones.",
    UpTo(f, k, delta),
    [UP_TO, UP_TO(m=k, γ=delta), O_WEAKER],
    hypothesis=[{"m": m - 1, "k": k - 1, "f": Slope(f), "γ": gamma - 1, "δ": delta - 1}],
)
_LINEAR = Let(UpTo(f, m, gamma), UpTo(g, m, gamma), equals(h, a * _F + b * _G), induction=m).then(
    "The bounds pass to sums.",
    UpTo(h, m, gamma),
    [UP_TO(f=[f, g, h]), O_SUM],
    hypothesis=[{"m": m - 1, "f": Slope(f), "g": Slope(g), "h": Slope(h), "γ": gamma - 1}],
)
_POWER = Let(equals(h, c * t**e), induction=m).then(
    "A power meets them.",
    UpTo(h, m, e),
    [UP_TO(f=h, γ=e), O_POWER],
    hypothesis=[{"m": m - 1, "h": Slope(h), "c": c * e, "e": e - 1}],
)
_ALL_ORDERS = Let(InR(f, gamma)).then("R(γ) gives every order.", UpTo(f, m, gamma), [CLASS_R])
_AT_ORDER_GAMMA = Let(InR(f, delta), gamma <= delta).then(
    "So does a smaller class.", UpTo(f, m, gamma), [_ALL_ORDERS(γ=delta), _WEAKER(γ=delta, δ=gamma, k=m)]
)
R_POWER = Let(*_POWER.given, known_as=_PROVED).then("So it lies in R.", InR(h, e), [_POWER, CLASS_R(f=h, γ=e)])
R_SUM = Let(InR(f, delta), InR(g, e), gamma <= delta, gamma <= e, equals(h, a * _F + b * _G), known_as=_PROVED).then(
    "R(γ) holds the sums of members of R(γ) and of smaller classes.",
    InR(h, gamma),
    [_AT_ORDER_GAMMA, _AT_ORDER_GAMMA(f=g, δ=e), _LINEAR, CLASS_R(f=h)],
)
Least = function("least({0}, {1})")
_LEAST = Defined(
    "the least exponent of f, or α + 1",
    Eq(Least(f, alpha), Choice(Eq(Count(f), 0), alpha + 1, Min(Exponent(f), Least(Tail(f), alpha)))),
)
P_IN_R = Let(InP(f, alpha, alpha), known_as=_PROVED, **BY_LENGTH).then(
    "A sum of powers lies in the R of its least exponent.",
    And(InR(f, Least(f, alpha)), Least(f, alpha) > alpha),
    [
        FIRST_TERM(β=alpha),
        _LEAST,
        R_POWER(h=f, c=0, e=alpha + 1),
        R_POWER(h=_FIRST, c=Factor(f), e=Exponent(f)),
        R_SUM(h=f, f=_FIRST, g=Tail(f), a=1, b=1, γ=Least(f, alpha), δ=Exponent(f), e=Least(Tail(f), alpha)),
    ],
)
PART_A = Let(*P_IN_R.given, known_as=_PROVED).then(
    "That exponent exceeds α.",
    InR(f, alpha),
    [P_IN_R, R_SUM(h=f, g=f, a=1, b=0, γ=alpha, δ=Least(f, alpha), e=Least(f, alpha))],
)

_LEFT, _RIGHT = Map(t, At(Slope(f), t) * _G), Map(t, _F * At(Slope(g), t))
_PRODUCT = Let(UpTo(f, m, gamma), UpTo(g, m, delta), equals(h, _F * _G), induction=m).then(
    "(fg)′ = f′g + fg′ is a sum of two such products, with one derivative fewer to bound.",
    UpTo(h, m, gamma + delta),
    [
        [UP_TO, UP_TO(f=g, γ=delta), UP_TO(f=h, γ=gamma + delta), O_PRODUCT],
        [_WEAKER(k=m - 1, δ=gamma), _WEAKER(f=g, k=m - 1, γ=delta)],
        _LINEAR(f=_LEFT, g=_RIGHT, h=Slope(h), a=1, b=1, m=m - 1, γ=gamma + delta - 1),
    ],
    hypothesis=[
        {"m": m - 1, "f": Slope(f), "γ": gamma - 1, "h": _LEFT},
        {"m": m - 1, "g": Slope(g), "δ": delta - 1, "h": _RIGHT},
    ],
)
_FG = Map(t, _F * _G)
PART_B = Let(InR(f, gamma), InR(g, delta), known_as=_PROVED).then(
    "That holds at every order.",
    InR(_FG, gamma + delta),
    [_PRODUCT(h=_FG), _ALL_ORDERS, _ALL_ORDERS(f=g, γ=delta), CLASS_R(f=_FG, γ=gamma + delta)],
)

# The second alternative says that no whole number lies in between.
LOWER_BOUNDS = And(Or(alpha2 <= alpha, And(Whole(alpha), alpha2 < alpha + 1)), beta2 <= beta)
P_INCLUSION = Let(InP(f, alpha, beta), LOWER_BOUNDS, known_as=_PROVED, **BY_LENGTH).then(
    "Lower bounds allow more terms.",
    InP(f, alpha2, beta2),
    [
        FIRST_TERM,
        A_POWER(h=f, c=0, α=alpha2, β=beta2),
        A_POWER(h=_FIRST, c=Factor(f), e=Exponent(f), α=alpha2, β=beta2),
        A_SUM(h=f, f=_FIRST, g=Tail(f), a=1, b=1, α=alpha2, β=beta2),
    ],
)
PRODUCT_BOUNDS = alpha + alpha2, Min(alpha + beta2, beta + alpha2)
_IN_PRODUCT: dict[str, Any] = dict(zip("αβ", PRODUCT_BOUNDS, strict=True))
_EXPONENTS = Let(Allowed(a, alpha, beta), Allowed(b, alpha2, beta2), alpha <= beta, alpha2 <= beta2).then(
    "The sum of two allowed exponents is allowed, whether each is whole or not.", Allowed(a + b, *PRODUCT_BOUNDS)
)


def _termwise(says: str, other: Any, given: list[Any], first: Any) -> Step:
    """Return the step that f times another factor lies in P, since each term of f times that factor does."""
    whole, head, tail = (Map(t, At(part, t) * other) for part in (f, _FIRST, Tail(f)))
    by = [FIRST_TERM, A_POWER(h=whole, c=0, **_IN_PRODUCT), A_SUM(h=whole, f=head, g=tail, a=1, b=1, **_IN_PRODUCT)]
    given = [InP(f, alpha, beta), *given, alpha <= beta, alpha2 <= beta2]
    return Let(*given, known_as=_PROVED, **BY_LENGTH).then(says, InP(whole, *PRODUCT_BOUNDS), [by, first(head)])


_TIMES_A_POWER = _termwise(
    "Multiply f by one power, term by term.",
    c * t**e,
    [Allowed(e, alpha2, beta2)],
    lambda head: [
        _EXPONENTS(a=Exponent(f), b=e),
        EXPONENTS_ADD(a=Exponent(f), b=e),
        A_POWER(h=head, c=c * Factor(f), e=Exponent(f) + e, **_IN_PRODUCT),
    ],
)
_SWAPPED = {"α": alpha2, "β": beta2, "α_2": alpha, "β_2": beta}
PART_C = _termwise(
    "Multiply g by each term of f.",
    _G,
    [InP(g, alpha2, beta2)],
    lambda head: _TIMES_A_POWER(f=g, c=Factor(f), e=Exponent(f), **_SWAPPED),
)

_INNER = [InR(Map(t, _F - a * t**alpha), delta), And(a > 0, alpha > 0, delta > alpha), inside(And(_F > 0, _F < 2))]
_INNER_IN_R = Let(*_INNER).then(
    "The inner function lies in R(α).",
    InR(f, alpha),
    [
        R_POWER(h=Map(t, a * t**alpha), c=a, e=alpha),
        R_SUM(h=f, f=_INNER[0].args[0], g=Map(t, a * t**alpha), a=1, b=1, e=alpha, γ=alpha),
    ],
)
_OUTER_SLOPE = Map(t, At(Slope(g), _F))
_CHAIN = Let(UpTo(g, m, gamma), *_INNER, equals(h, At(g, _F)), induction=m).then(
    "(g∘f)′ is the product of g′∘f, which is such a composition, and f′.",
    UpTo(h, m, alpha * gamma),
    [
        [UP_TO(f=g), UP_TO(f=h, γ=alpha * gamma), O_CHAIN, _INNER_IN_R, _ALL_ORDERS(γ=alpha), UP_TO(γ=alpha)],
        [_ALL_ORDERS(f=_INNER[0].args[0], γ=delta), UP_TO(f=_INNER[0].args[0], γ=delta)],
        _PRODUCT(f=_OUTER_SLOPE, g=Slope(f), h=Slope(h), m=m - 1, γ=alpha * gamma - alpha, δ=alpha - 1),
    ],
    hypothesis=[{"m": m - 1, "g": Slope(g), "γ": gamma - 1, "h": _OUTER_SLOPE}],
)
COMPOSED = Map(t, At(g, _F))
PART_D = Let(InR(g, gamma), *_INNER, known_as=_PROVED).then(
    "That holds at every order.",
    InR(COMPOSED, alpha * gamma),
    [_CHAIN(h=COMPOSED), _ALL_ORDERS(f=g), CLASS_R(f=COMPOSED, γ=alpha * gamma)],
)

LEADING = a * t**alpha + b * t**beta
AFTER_LEADING = Map(t, _F - LEADING)


def smooth_rest(leading: Any = LEADING) -> Any:
    """Return what is left of g∘f after g(0) and g′(0) times the leading terms."""
    return Map(t, At(g, _F) - At(g, 0) - At(Slope(g), 0) * leading)


SMOOTH_OUTER = [SmoothAround(g, f), And(Whole(alpha), alpha >= 0, alpha <= beta), TendsToZero(f)]
PART_E = Assumed(
    B1.id,
    InPR(smooth_rest(), alpha, beta, gamma),
    given=[InPR(AFTER_LEADING, alpha, beta, gamma), beta <= gamma, *SMOOTH_OUTER],
)
POWER_REST = Map(t, _F**delta - a**delta * t ** (alpha * delta))
POSITIVE_INNER = [And(a > 0, alpha > 0, delta > 0), inside(_F > 0)]
PART_F = Assumed(
    B1.id,
    InPR(POWER_REST, alpha * delta, alpha * delta, gamma - alpha + alpha * delta),
    given=[InPR(Map(t, _F - a * t**alpha), alpha, alpha, gamma), gamma > alpha, *POSITIVE_INNER],
)


def powers(names: str, *rows: tuple[Any, ...]) -> list[dict[str, Any]]:
    """Return cases in which f and g are formulas in t."""
    cases = (zip(names.split(), row, strict=True) for row in rows)
    return [{name: Lambda(t, value) if name in "fg" else value for name, value in case} for case in cases]


PRODUCTS = powers(
    "f α β g α_2 β_2",
    (t + t ** Rational(11, 10), Rational(19, 20), 1, t, Rational(19, 20), 3),
    (sqrt(t), 0, Rational(2, 5), 1 / t + sqrt(t), -2, 0),
)
SMOOTH_CASES = powers(
    "g f a α b β γ",
    (t, t + t ** (3 * HALF), 1, 1, 1, 3 * HALF, 3),
    (exp(t), 2 * sqrt(t) + t, 0, 0, 2, HALF, 2),
    (1 + t - t**3, t**2 - t ** (5 * HALF) + t**3, 1, 2, -1, 5 * HALF, 7),
)
POWER_CASES = powers("f a α δ γ", (4 * t + t**2, 4, 1, HALF, 3), (sqrt(t) + t, 1, HALF, 3, 2))
_EXPANDED = "The formula is expanded exactly, for some sums of powers."

B1.claim("(a)", "P(α, α) ⊆ R(α).")
B1.proof(PART_A, cases=powers("f α", (sqrt(t) + t, Rational(2, 5))))
B1.wrong("R(α + 1/7)", claim=InR(f, alpha + Rational(1, 7)))

B1.claim("(b)", "If f ∈ R(γ) and g ∈ R(δ), then f·g ∈ R(γ + δ).")
B1.proof(PART_B, cases=powers("f γ g δ", (sqrt(t) + t, HALF, 1 / t, -1)))
B1.wrong("R(max(γ, δ))", claim=InR(_FG, gamma + delta - Min(gamma, delta)))

B1.claim(
    "(c)", "If f ∈ P(α, β) and g ∈ P(α_2, β_2), with α ≤ β and α_2 ≤ β_2, then f·g ∈ P(α + α_2, min(α + β_2, β + α_2))."
)
B1.proof(PART_C, cases=[*PRODUCTS, *powers("f α β g α_2 β_2", (t ** Rational(1, 20), 0, 0, t**0, -HALF / 10, 1))])
B1.wrong("the second bound raised by 1/7", claim=InP(_FG, alpha + alpha2, PRODUCT_BOUNDS[1] + Rational(1, 7)))

B1.claim("(d)", "If g ∈ R(γ), and f = a·t^α + R(δ) has values in (0, 2), with a > 0 and δ > α > 0, then g∘f ∈ R(αγ).")
B1.proof(PART_D, cases=powers("g γ f a α δ", (t**3, 3, sqrt(t) / 2 + t / 4, HALF, HALF, 1)))
B1.wrong("R(γ)", claim=InR(COMPOSED, gamma))

B1.claim(
    "(e)",
    "If g is smooth and f = a·t^α + b·t^β + P(α, β) + R(γ) tends to 0, with α ∈ ℕ₀ and α ≤ β ≤ γ, then "
    "g∘f = g(0) + g′(0)·α·a·t^α + g′(0)·β·b·t^β + P(α, β) + R(γ).",
)
B1.evidence(
    Sampled,
    PART_E,
    InPR(smooth_rest(alpha * a * t**alpha + beta * b * t**beta), alpha, beta, gamma),
    cases=SMOOTH_CASES,
    how=_EXPANDED,
    is_exact=True,
)
B1.repair(
    "The factors α and β do not belong there.",
    kind=MISPRINT,
    printed="g_2(g_1(t)) = g_2(0) + g_2′(0)αat^α + g_2′(0)βbt^β + P_(α,β)(t) + R_γ(t)",
    main_theorem="Unaffected. The proof, Table B.1 and Proposition B.2 have the right form.",
    transcription=True,
)
B1.wrong("without b·t^β", claim=InPR(smooth_rest(a * t**alpha), alpha, beta, gamma))

B1.claim(
    "(f)",
    "If f = a·t^α + P(α, α) + R(γ) is positive, with a, α, δ > 0 and γ > α, then "
    "f^δ = a^δ·t^(αδ) + P(αδ, αδ) + R(γ − α + αδ).",
)
B1.evidence(Sampled, PART_F, cases=POWER_CASES, how=_EXPANDED, is_exact=True)
B1.wrong("a for a^δ", claim=PART_F.claim.subs(a**delta, a))
