"""Lemma A.5 and Notation 7: the neural kernels on the sphere, by dual activations and by layer maps."""

from typing import Any

from sympy import Abs, And, Rational

from proofs_checks import MISPRINT, Part, Proof, Repair, Statement, Variant
from proofs_checks.decay.networks import BIAS_FREE, DEFINED, UNEVEN, crossed, network
from proofs_checks.paper.appendix_c.appendix_c_03_duals import BOUNDED
from proofs_checks.paper.appendix_d.appendix_d_08_ranges import MAXIMUM, NORMALISED, POSITIVE_VARIANCE
from proofs_checks.proving.formulas import At, Choice, Eq, function
from proofs_checks.proving.steps import Assumed, Step, Textbook
from proofs_checks.theory.activations import BOUNDED_BY_POWERS, Admissible, Scaled
from proofs_checks.theory.functions import Slope
from proofs_checks.theory.hermite import Dual
from proofs_checks.theory.networks import (
    BIAS,
    GAIN,
    NNGP,
    NTK,
    VARIANCE,
    Depth,
    Layer,
    Nngp,
    Ntk,
    Variance,
    gain_dual,
    layer_dual,
)
from proofs_checks.theory.symbols import L, a, b, c, f, phi, sigma_b, sigma_w, t, u, v, x

_A5, _N7 = "lemma-A.5", "notation-7"
Inner = function("⟨{0}, {1}⟩")
Covariance, Tangent = function("k_{0:()}^NNGP({1}, {2})"), function("k_{0:()}^NTK({1}, {2})")
Mean = function("E[{0}; {1}, {2}, {3}]")
_FIRST = Eq(L, 1)


def _mean(of: Any) -> Any:
    return Mean(of, Covariance(L - 1, u, u), Covariance(L - 1, v, v), Covariance(L - 1, u, v))


_RECURSION = Assumed(
    "lemma-D.2",
    And(
        Eq(Covariance(L, u, v), BIAS + sigma_w**2 * Choice(_FIRST, Inner(u, v), _mean(phi))),
        Eq(
            Tangent(L, u, v),
            sigma_b**2
            - BIAS
            + Covariance(L, u, v)
            + Choice(_FIRST, 0, sigma_w**2 * _mean(Slope(phi)) * Tangent(L - 1, u, v)),
        ),
    ),
    given=[Admissible(phi)],
)
_RESCALING = Textbook(
    "substitution in E[f; a, b, c], the mean of f(X)·f(Y) for a normal pair of variances a, b and covariance c",
    Eq(Mean(f, a, b, c), At(Dual(Scaled(f, a)), c / a)),
    given=[a > 0, Eq(a, b)],
)
_AT_ONE = Step(
    "Both recursions agree at 1.",
    And(Variance(phi, L) > 0, Eq(At(Nngp(phi, L), 1), Variance(phi, L))),
    [VARIANCE, NNGP(x=1), POSITIVE_VARIANCE],
    given=[Admissible(phi)],
    induction=L,
    cases=[_FIRST, L >= 2],
    known_as=_A5,
)
_ON_THE_SPHERE = [Admissible(phi), Eq(Inner(u, u), 1), Eq(Inner(v, v), 1)]


def _rescaled(of: Any) -> Any:
    return _RESCALING(**dict(zip("fabc", _mean(of).args, strict=True)))


_NNGP = Step(
    "The layer before has the variance α_(L−1) at both points.",
    Eq(Covariance(L, u, v), At(Nngp(phi, L), Inner(u, v))),
    [_RECURSION, NNGP(x=Inner(u, v)), _AT_ONE(L=L - 1), _rescaled(phi)],
    given=_ON_THE_SPHERE,
    induction=L,
    hypothesis=[{"L": L - 1}, {"L": L - 1, "v": u}, {"L": L - 1, "u": v}],
    cases=[_FIRST, L >= 2],
    known_as=_A5,
)
_NTK = Step(
    "The same substitution serves for φ′.",
    Eq(Tangent(L, u, v), At(Ntk(phi, L), Inner(u, v))),
    [
        [_RECURSION, NTK(x=Inner(u, v)), GAIN(x=Inner(u, v)), _AT_ONE(L=L - 1), _rescaled(Slope(phi))],
        [_NNGP(L=[L, L - 1]), _NNGP(L=L - 1, v=u), _NNGP(L=L - 1, u=v)],
    ],
    given=_ON_THE_SPHERE,
    induction=L,
    cases=[_FIRST, L >= 2],
    known_as=_A5,
)

lemma_a5 = Statement(
    _A5,
    "Neural kernels on the unit sphere",
    uses=["definition-1", "assumption-4", "definition-A.4", "lemma-D.2"],
    notes=["The transcription's hat in the NTK's line also covers the factor κ_(l−1)^NTK. It is read as in Lemma D.2."],
    parts=[
        Part(
            "α_l > 0",
            "α_l > 0 for every l.",
            Proof(_AT_ONE),
            variants=[Variant("for any φ", given=[])],
        ),
        Part(
            "NNGP",
            "For unit vectors u and v, the NNGP kernel is κ_l^NNGP(⟨u, v⟩).",
            Proof(_NNGP),
            variants=[Variant("for vectors of any length", given=_ON_THE_SPHERE[:-1])],
        ),
        Part(
            "NTK",
            "Their NTK is κ_l^NTK(⟨u, v⟩).",
            Proof(_NTK),
            variants=[Variant("it is κ_l^NNGP", claim=Eq(Tangent(L, u, v), At(Nngp(phi, L), Inner(u, v))))],
        ),
    ],
)

_ON_THE_INTERVAL = [Admissible(phi), Abs(x) <= 1]
_G, _BEFORE = At(Depth(phi, L), x), At(Depth(phi, L - 1), x)


def _H(point: Any = x, depth: Any = L) -> Any:
    return At(Ntk(phi, depth), point)


_KERNEL = Step(
    "Multiply by α_L.",
    Eq(Variance(phi, L) * _G, At(Nngp(phi, L), x)),
    [NORMALISED],
    given=_ON_THE_INTERVAL,
    known_as=_N7,
)
_LATER = sigma_b**2 - BIAS + Variance(phi, L) * _G + sigma_w**2 * At(gain_dual(), _BEFORE) * _H(x, L - 1)
_SAME_RECURSION = Step(
    "κ_L^NTK starts and goes on as H_L is defined to, so the two are one function.",
    Eq(_H(), Choice(_FIRST, sigma_b**2 + sigma_w**2 * x, _LATER)),
    [NTK, GAIN, NNGP(L=1), _KERNEL, NORMALISED(L=L - 1)],
    given=_ON_THE_INTERVAL,
    cases=[_FIRST, L >= 2],
    known_as=_N7,
)
_RANGES = Step(
    "This is in Lemma D.8.",
    And(Abs(At(Layer(phi, L), x)) <= 1, Abs(_G) <= 1),
    [MAXIMUM, NORMALISED],
    given=_ON_THE_INTERVAL,
    known_as=_N7,
)
_FROM_DUALS = Step(
    "From the second layer on, H_L is made of the two duals at G_(L−1).",
    Eq(_H(), sigma_b**2 + sigma_w**2 * (At(layer_dual(), _BEFORE) + At(gain_dual(), _BEFORE) * _H(x, L - 1))),
    [NTK, GAIN, NNGP, NORMALISED(L=L - 1)],
    given=[*_ON_THE_INTERVAL, L >= 2],
)
_PRODUCT = Step("Bounds multiply.", Abs(a * x) <= b * t, given=[Abs(a) <= b, Abs(x) <= t])
_TRIANGLE = Step(
    "The triangle inequality.",
    Abs(sigma_b**2 + sigma_w**2 * (a + x)) <= sigma_b**2 + sigma_w**2 * (b + t),
    given=[Abs(a) <= b, Abs(x) <= t],
)
_GAINS = [At(gain_dual(), point) for point in (_BEFORE, 1)]
_LARGEST_AT_ONE = Step(
    "Each dual is largest at 1, by Lemma C.3 (c).",
    Abs(_H()) <= _H(1),
    [
        [_SAME_RECURSION(L=1, x=[x, 1]), _TRIANGLE(a=0, b=0, t=1), _FROM_DUALS(x=[x, 1]), NORMALISED(L=L - 1)],
        [BOUNDED_BY_POWERS(a=Variance(phi, L - 1)), BOUNDED(φ=[layer_dual().args[0], gain_dual().args[0]], t=_BEFORE)],
        _PRODUCT(a=_GAINS[0], b=_GAINS[1], x=_H(x, L - 1), t=_H(1, L - 1)),
        _TRIANGLE(
            a=At(layer_dual(), _BEFORE), b=At(layer_dual(), 1), x=_GAINS[0] * _H(x, L - 1), t=_GAINS[1] * _H(1, L - 1)
        ),
    ],
    given=_ON_THE_INTERVAL,
    induction=L,
    cases=[_FIRST, L >= 2],
    known_as=_N7,
)
_CASES = crossed([network("relu", 2, UNEVEN), network("relu", 3, BIAS_FREE)], x=[1, Rational(-1, 3)])

notation_7 = Statement(
    _N7,
    "The layer maps of the NNGP kernel and the NTK",
    uses=["definition-A.4", "lemma-A.5"],
    parts=[
        Part(
            "NNGP",
            "α_l·G_l is the NNGP kernel.",
            Proof(_KERNEL),
            variants=[Variant("G_l is", claim=Eq(_G, At(Nngp(phi, L), x)))],
        ),
        Part(
            "NTK",
            "H_l is the NTK.",
            Proof(_SAME_RECURSION),
            variants=[Variant("with H_1(t) = σ_w²·t", claim=Eq(_H(), Choice(_FIRST, sigma_w**2 * x, _LATER)))],
        ),
        Part(
            "range of g_l and G_l",
            "g_l and G_l map [−1, 1] to [−1, 1].",
            Proof(_RANGES, cases=_CASES),
            variants=[Variant("to (−1, 1)", claim=Abs(_G) < 1)],
        ),
        Part(
            "range of H_l",
            "H_l maps [−1, 1] to [−1, 1].",
            Proof(_LARGEST_AT_ONE, claim=Abs(_H()) <= 1, cases=crossed(_CASES, kind=["NTK"]), where=[DEFINED]),
            repair=Repair(
                "H_l is not normalised: it maps [−1, 1] to [−H_l(1), H_l(1)].",
                kind=MISPRINT,
                printed="Recursively define the functions g_l, G_l, H_l : [−1, 1] → [−1, 1]",
                main_theorem="Unaffected: its proof uses only |H_l(t)| ≤ H_l(1).",
                claim=_LARGEST_AT_ONE.claim,
            ),
            variants=[Variant("strictly inside", claim=Abs(_H()) < _H(1))],
        ),
    ],
)
