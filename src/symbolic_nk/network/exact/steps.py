"""The steps of `explain`, from the activation's jumps to the kernel's fractional powers at t = ±1."""

from contextlib import suppress

import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import definitions
from symbolic_nk.algebra.constants.printing import in_full
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.document.blocks import Equation, Math, Step
from symbolic_nk.dual.exact.gaussian_means import singular_term
from symbolic_nk.errors import Undecided
from symbolic_nk.kernel.explanation import term_lines
from symbolic_nk.network.degrees import kernel_support, limits_at_minus_one, smoothness
from symbolic_nk.network.exact.leading_terms import kernel_germs
from symbolic_nk.network.exact.smooth_steps import smooth_steps
from symbolic_nk.network.exact.variances import ExtremeVariance, exact_variances
from symbolic_nk.network.recursion import Layer, distinct_activations
from symbolic_nk.spectrum.decay import PARITIES, Support
from symbolic_nk.spectrum.singular_parts import Germ
from symbolic_nk.spectrum.swings import kink_weight
from symbolic_nk.symbols import KernelVariable, eps

_VARIANCE = KernelVariable("q", positive=True)


def derivation_steps(layers: tuple[Layer, ...], with_ntk: bool, is_covered: bool) -> list[Step]:
    """Return the derivation up to the eigenvalues; `is_covered` says that the paper's hypotheses hold."""
    supports, activations = kernel_support(layers, with_ntk), distinct_activations(layers)
    split = {layer.activation for layer, rho in zip(layers[1:], limits_at_minus_one(layers), strict=True) if rho == -1}
    steps = []
    for number, phi in enumerate(activations, 1):
        name = Math(f"φ_{number}", rf"\varphi_{{{number}}}") if len(activations) > 1 else Math("φ", r"\varphi")
        steps.append(_activation_step(phi, name))
        if smoothness(phi) != sympy.oo:
            steps.append(_dual_step(phi, name))
        if phi in split:
            steps.append(_parts_step(phi, name))
    steps += [_variance_step(layers, with_ntk), _support_step(supports)]
    if any(support.kind == "singular" for support in supports):
        germs = kernel_germs(layers, with_ntk)
        steps += [_layer_step(germs, with_ntk, is_covered), _bracket_step(germs[-1], supports)]
    steps += smooth_steps(layers, with_ntk, [parity for parity, part in enumerate(supports) if part.kind == "smooth"])
    shown = sympy.Tuple(*(line.value for step in steps for line in step.equations))
    if names := [named for named in definitions(shown) if not named.name.startswith("q_")]:
        lines = tuple(Equation(named.name, in_full(named), named.definition) for named in names)
        text = "These names stand for numbers that are too long to repeat."
        steps.append(Step("Abbreviations", "notation", text, lines))
    return steps


def _uses(statement: str, is_covered: bool) -> str:
    return statement if is_covered else f"{statement}, extended"


def _activation_step(phi: Activation, name: Math) -> Step:
    order = smoothness(phi)
    try:
        text = "Assumption 4 holds." if phi.assumption_4.holds else f"Assumption 4 fails: {phi.assumption_4.reason}."
    except Undecided:
        text = "Whether Assumption 4 holds is not known."
    lines = [Equation(f"{name.text}(x)", rf"{name.latex}(x)", phi.expr), Equation("s", "s", order)]
    if order == sympy.oo:
        text += " No derivative jumps, so the dual is smooth on [−1, 1]."
    else:
        kinks = {kink: phi.smoothness_at(kink) for kink in phi.kinks}
        if order.is_Integer:
            text += " The smoothness s is the lowest order k with a jump Δ_k, right side minus left."
            lines += [
                Equation(f"Δ_{order}({kink})", rf"\Delta_{{{order}}}({in_full(kink)})", phi.jump(order, kink))
                for kink in kinks
            ]
        else:
            text += " The smoothness s is the lowest power at a kink b, where φ has the terms A₊ (x − b)^s on the "
            text += "right and A₋ (b − x)^s on the left. They enter with the weight W = A₊² + A₋² − 2 A₊ A₋ cos πs."
            lines += [line for kink in kinks if kinks[kink] == order for line in _power_lines(phi, kink)]
    return Step(f"The activation {name.text}", "Definitions 6 and A.6", text, tuple(lines))


def _power_lines(phi: Activation, kink: sympy.Expr) -> list[Equation]:
    right, left = phi.kink_coefficients(kink)
    weight = kink_weight(right, left, phi.smoothness_at(kink))
    sizes = (("A₊", "A_+", right), ("A₋", "A_-", left), ("W", "W", tidy(weight)))
    return [Equation(f"{text}({kink})", f"{latex}({in_full(kink)})", size) for text, latex, size in sizes]


def lowest_power(phi: Activation, variance: sympy.Expr, at: int) -> sympy.Expr:
    """Return the dual's term with the lowest fractional power of eps at t = `at`, or 0 if there is none."""
    exponent, coefficient = singular_term(phi, variance, at) or (0, sympy.S.Zero)
    return coefficient * eps**exponent


def _dual_step(phi: Activation, name: Math) -> Step:
    lines = []
    for at, argument in ((1, "1 − ε"), (-1, "−1 + ε")):
        latex = rf"\operatorname{{sing}} \hat{name.latex}({argument})"
        with suppress(Undecided):  # Symbolic kinks may or may not mirror each other. If that matters, the law says so.
            lines.append(Equation(f"sing dual({argument})", latex, lowest_power(phi, _VARIANCE, at)))
    text = "The dual at the variance q is E[φ(u)φ(v)], as a function of the correlation of u and v. "
    text += "Its lowest fractional power at an end, written sing, comes from the jumps."
    if not all(phi.smoothness_at(kink).is_Integer for kink in phi.kinks):
        text += " A power s at b gives p_q(b) W Γ(s + 1)² Γ(−β) (qε)^β/(2π) at 1, with β = s + 1/2 and the normal "
        text += "density p_q. Where β is whole, Γ(−β) gives way to (−1)^(β+1) log(ε)/β!."
    if any(kink != 0 for kink in phi.kinks):
        text += " A kink at b enters with the weight exp(−b²/2q), and reaches −1 only with a kink at −b."
    uses = _uses("Theorem A.8", meets_assumption_4(phi))
    return Step(f"The dual of {name.text} at ±1", uses, text, tuple(lines))


def _parts_step(phi: Activation, name: Math) -> Step:
    lines = []
    for parity, part in zip(PARITIES, (phi.even, phi.odd), strict=True):
        if part.degree is None:
            lines.append(Equation(f"s_{parity}", rf"s_\text{{{parity}}}", smoothness(part)))
        else:
            lines.append(Equation(f"φ_{parity}(x)", rf"\varphi_\text{{{parity}}}(x)", part.expr))
    text = (
        "Without initial bias, the correlation that enters this activation is odd in t. The even part of φ "
        "then acts on the even degrees alone and the odd part on the odd ones, each with its own smoothness."
    )
    return Step(f"The even and odd parts of {name.text}", "Proposition D.4", text, tuple(lines))


def _variance_step(layers: tuple[Layer, ...], with_ntk: bool) -> Step:
    text = "Layer l has the covariance K_l = σ_b² σ_i² + σ_w² E[φ(u)φ(v)], where u and v have the covariance "
    text += "of the layer before it, and the variance q_l = K_l(1)."
    if with_ntk:
        text += " Its NTK is Θ_l = σ_b² (1 − σ_i²) + K_l + σ_w² E[φ′(u)φ′(v)] Θ_(l-1)."
    frozen = [str(number) for number, layer in enumerate(layers, 1) if with_ntk and not layer.trainable]
    if frozen:
        text += f" A frozen layer, here l = {', '.join(frozen)}, keeps only the last term."
    # A dual is written as a network whose first layer holds the variance, so with two layers that may differ.
    weights = {layer.weight_variance for layer in layers[len(layers) == 2 and not with_ntk :]}
    if differ := len(weights) > 1 or len({(layer.bias_variance, layer.bias_gradient) for layer in layers}) > 1:
        text += " Each layer has its own σ's."
    if has_skip := layers[1].skip_variance != 0:
        text += " In the layers 2 … L − 1, the skip connection adds skip² times the kernel of the layer before."
    if layers[1].normalize:
        text += " Normalization divides each expectation by E[φ(u)²]."
    variances = exact_variances(layers)[1:]
    if extreme := [variance for variance in variances if isinstance(variance, ExtremeVariance)]:
        text += f" The variance {extreme[0]} explodes or collapses past all use, so it has a name but no value."
    lines = tuple(
        Equation(f"q_{layer}", f"q_{{{layer}}}", tidy(getattr(variance, "definition", variance)))
        for layer, variance in enumerate(variances, 1)
        if variance not in extreme
    )
    return Step(
        "The layers", _uses("Lemma A.5", not (frozen or differ or has_skip or layers[1].normalize)), text, lines
    )


def _support_step(supports: tuple[Support, Support]) -> Step:
    text = "No power series here has a negative coefficient, so no degree cancels on the way through the layers."
    for name, (kind, last_degree) in zip(PARITIES, supports, strict=True):
        finite = "is zero" if last_degree is None else f"is a polynomial of degree {last_degree}"
        kinds = {"smooth": "is smooth but no polynomial", "singular": "has a fractional power at ±1"}
        text += f" The {name} part of the kernel {kinds.get(kind, finite)}."
    return Step("The two parities", "Lemmas D.3 and D.12", text)


def _layer_step(germs: tuple[Germ, ...], with_ntk: bool, is_covered: bool) -> Step:
    name, latex = ("Θ", r"\Theta") if with_ntk else ("K", "K")
    lines = []
    for layer, germ in enumerate(germs, 1):
        if germ.terms:
            exponent, _, plus, minus = germ.sums()[0]
            for argument, coefficient in (("1 − ε", plus), ("−1 + ε", minus)):
                value = tidy(coefficient) * eps**exponent
                left = f"sing {name}_{layer}({argument})"
                lines.append(Equation(left, rf"\operatorname{{sing}} {latex}_{{{layer}}}({argument})", value))
    text = (
        "A layer multiplies the earlier fractional power by the slope of its dual, and adds the dual's own "
        "where the correlation tends to ±1. Here sing is the term of the layer's lowest fractional exponent."
    )
    if any(term.exponent.is_number and term.exponent <= 1 for germ in germs for term in germ.terms):
        text += " A dual whose own power is at most 1 has no slope: it raises the kernel's first term to that power."
    return Step("Each layer's coefficient", _uses("Lemma D.9 and Proposition B.2", is_covered), text, tuple(lines))


def _bracket_step(germ: Germ, supports: tuple[Support, Support]) -> Step:
    singular = (parity for parity, support in enumerate(supports) if support.kind == "singular")
    lines = [line for parity in singular for line in term_lines(parity, germ.brackets(parity)[0])]
    text = "For each parity, β is the lowest fractional exponent whose coefficients at 1 and −1 do not cancel."
    return Step("The deciding terms", "Theorem A.3", text, tuple(lines))


def meets_assumption_4(phi: Activation) -> bool:
    """Tell whether it is proved that `phi` meets the hypothesis of the paper's theorems."""
    with suppress(Undecided):
        return phi.assumption_4.holds
    return False
