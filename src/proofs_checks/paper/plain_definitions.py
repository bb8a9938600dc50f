"""The items that give names and assert nothing. `definitions/` and `theory/` put them to work."""

from proofs_checks import Definition, Part, Statement


def _definition(id: str, title: str, says: str, *uses: str, note: str = "") -> Statement:
    return Statement(id, title, [Part("", says, Definition())], uses=uses, notes=[note] if note else [])


definition_1 = _definition(
    "definition-1",
    "The network",
    "z^(1) = σ_w·W^(1)·x + σ_b·b^(1), and z^(l) = σ_w·W^(l)·φ(z^(l−1))/√d_(l−1) + σ_b·b^(l). The weights are "
    "N(0, 1) and the biases N(0, σ_i²), all independent.",
    note="The text puts x^(l−1) = φ(z^(l−1)) in R^(d_l). It lies in R^(d_(l−1)), and is read so.",
)
definition_3 = _definition(
    "definition-3",
    "Functions with polynomially bounded derivatives",
    "S^(∞)(I) holds the smooth functions on I of which each derivative is bounded by some a·|x|^q + b.",
)
assumption_4 = _definition(
    "assumption-4",
    "The activation",
    "φ is not zero, lies in S^(∞) on each open half-line, and φ(0) is the mean of its two one-sided limits.",
    "definition-3",
)
definition_6 = _definition(
    "definition-6",
    "Smoothness of an activation function",
    "smoothness(φ) is the least m with φ^(m)(0+) ≠ φ^(m)(0−), and ∞ if there is none.",
    "assumption-4",
)
definition_a1 = _definition(
    "definition-A.1",
    "Function classes with controlled boundary behaviour",
    "P(α, β) holds the finite sums of powers whose integer exponents are > α and whose others are > β. R(γ) holds "
    "the smooth f with f^(m)(t) = O(t^(γ−m)) for every m. Q(α, β) holds what lies in P(α, β) + R(γ) for every γ.",
)
definition_a2 = _definition(
    "definition-A.2",
    "Asymptotic notation",
    "O, Ω, Θ and o for sequences hold at every index, so that Θ also fixes where the zeros are.",
)
definition_a4 = _definition(
    "definition-A.4",
    "Dual and rescaled activations",
    "dual(φ)(t) = E[φ(u)·φ(v)] for standard normal u, v of correlation t, and φ_a(x) = φ(ax).",
)
definition_c1 = _definition(
    "definition-C.1",
    "Pseudo-derivative",
    "g is a pseudo-derivative of f if it is locally integrable and f(x) = f(0) + ∫_0^x g for all x.",
)
definition_d1 = _definition(
    "definition-D.1",
    "Neural kernels",
    "As the width grows, the NNGP kernel is the limit of the covariance of the outputs, and the NTK that of the "
    "inner product of their gradients in all parameters.",
    "definition-1",
)
