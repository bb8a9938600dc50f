"""Lemma A.5 and Notation 7: the neural kernels on the sphere, by dual activations and by layer maps."""

from typing import Any

from proofs_checks.paper.appendix_c.duals import BOUNDED
from proofs_checks.paper.appendix_d.ranges import MAXIMUM, NORMALISED, POSITIVE_VARIANCE
from proofs_checks.paper.language import *

A5 = Item(
    "lemma-A.5",
    "Neural kernels on the unit sphere",
    uses=["definition-1", "assumption-4", "definition-A.4", "lemma-D.2"],
)
A5.note("The transcription's hat in the NTK's line also covers the factor κ_(l−1)^NTK. It is read as in Lemma D.2.")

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
_RESCALING = Let(a > 0, Eq(a, b)).by_textbook(
    "substitution in E[f; a, b, c], the mean of f(X)·f(Y) for a normal pair of variances a, b and covariance c",
    Eq(Mean(f, a, b, c), At(Dual(Scaled(f, a)), c / a)),
)
_AT_ONE = A5.let(Admissible(phi), induction=L).then(
    "Both recursions agree at 1.",
    And(Variance(phi, L) > 0, Eq(At(Nngp(phi, L), 1), Variance(phi, L))),
    [VARIANCE, NNGP_IS(x=1), POSITIVE_VARIANCE],
)
_ON_THE_SPHERE = [Admissible(phi), Eq(Inner(u, u), 1), Eq(Inner(v, v), 1)]


def _rescaled(of: Any) -> Any:
    return _RESCALING(**dict(zip("fabc", _mean(of).args, strict=True)))


_NNGP = A5.let(*_ON_THE_SPHERE, induction=L).then(
    "The layer before has the variance α_(L−1) at both points.",
    Eq(Covariance(L, u, v), At(Nngp(phi, L), Inner(u, v))),
    [_RECURSION, NNGP_IS(x=Inner(u, v)), _AT_ONE(L=L - 1), _rescaled(phi)],
    hypothesis=[{"L": L - 1}, {"L": L - 1, "v": u}, {"L": L - 1, "u": v}],
)
_NTK = A5.let(*_ON_THE_SPHERE, induction=L).then(
    "The same substitution serves for φ′.",
    Eq(Tangent(L, u, v), At(Ntk(phi, L), Inner(u, v))),
    [
        [_RECURSION, NTK_IS(x=Inner(u, v)), GAIN(x=Inner(u, v)), _AT_ONE(L=L - 1), _rescaled(Slope(phi))],
        [_NNGP(L=[L, L - 1]), _NNGP(L=L - 1, v=u), _NNGP(L=L - 1, u=v)],
    ],
)

A5.claim("α_l > 0", "α_l > 0 for every l.")
A5.proof(_AT_ONE)
A5.wrong("for any φ", given=[])

A5.claim("NNGP", "For unit vectors u and v, the NNGP kernel is κ_l^NNGP(⟨u, v⟩).")
A5.proof(_NNGP)
A5.wrong("for vectors of any length", given=_ON_THE_SPHERE[:-1])

A5.claim("NTK", "Their NTK is κ_l^NTK(⟨u, v⟩).")
A5.proof(_NTK)
A5.wrong("it is κ_l^NNGP", claim=Eq(Tangent(L, u, v), At(Nngp(phi, L), Inner(u, v))))

N7 = Item("notation-7", "The layer maps of the NNGP kernel and the NTK", uses=["definition-A.4", "lemma-A.5"])

_ON_THE_INTERVAL = [Admissible(phi), Abs(x) <= 1]
_G, _BEFORE = At(G, x), At(BEFORE, x)


def _H(point: Any = x, depth: Any = L) -> Any:
    return At(Ntk(phi, depth), point)


_KERNEL = N7.let(*_ON_THE_INTERVAL).then(
    "Multiply by α_L.", Eq(Variance(phi, L) * _G, At(Nngp(phi, L), x)), [NORMALISED]
)
_LATER = sigma_b**2 - BIAS + Variance(phi, L) * _G + sigma_w**2 * At(GAIN_DUAL, _BEFORE) * _H(x, L - 1)
_SAME_RECURSION = N7.let(*_ON_THE_INTERVAL).then(
    "κ_L^NTK starts and goes on as H_L is defined to, so the two are one function.",
    Eq(_H(), Choice(_FIRST, sigma_b**2 + sigma_w**2 * x, _LATER)),
    [NTK_IS, GAIN, NNGP_IS(L=1), _KERNEL, NORMALISED(L=L - 1)],
)
_RANGES = N7.let(*_ON_THE_INTERVAL).then(
    "This is in Lemma D.8.", And(Abs(At(g_L, x)) <= 1, Abs(_G) <= 1), [MAXIMUM, NORMALISED]
)
_FROM_DUALS = Let(*_ON_THE_INTERVAL, L >= 2).then(
    "From the second layer on, H_L is made of the two duals at G_(L−1).",
    Eq(_H(), sigma_b**2 + sigma_w**2 * (At(LAYER_DUAL, _BEFORE) + At(GAIN_DUAL, _BEFORE) * _H(x, L - 1))),
    [NTK_IS, GAIN, NNGP_IS, NORMALISED(L=L - 1)],
)
_PRODUCT = Let(Abs(a) <= b, Abs(x) <= t).then("Bounds multiply.", Abs(a * x) <= b * t)
_TRIANGLE = Let(Abs(a) <= b, Abs(x) <= t).then(
    "The triangle inequality.", Abs(sigma_b**2 + sigma_w**2 * (a + x)) <= sigma_b**2 + sigma_w**2 * (b + t)
)
_GAINS = [At(GAIN_DUAL, point) for point in (_BEFORE, 1)]
_LARGEST_AT_ONE = N7.let(*_ON_THE_INTERVAL, induction=L).then(
    "Each dual is largest at 1, by Lemma C.3 (c).",
    Abs(_H()) <= _H(1),
    [
        [_SAME_RECURSION(L=1, x=[x, 1]), _TRIANGLE(a=0, b=0, t=1), _FROM_DUALS(x=[x, 1]), NORMALISED(L=L - 1)],
        [BOUNDED_BY_POWERS(a=LAST), BOUNDED(φ=[LAYER_DUAL.args[0], GAIN_DUAL.args[0]], t=_BEFORE)],
        _PRODUCT(a=_GAINS[0], b=_GAINS[1], x=_H(x, L - 1), t=_H(1, L - 1)),
        _TRIANGLE(
            a=At(LAYER_DUAL, _BEFORE), b=At(LAYER_DUAL, 1), x=_GAINS[0] * _H(x, L - 1), t=_GAINS[1] * _H(1, L - 1)
        ),
    ],
)
_CASES = crossed([network("relu", 2, UNEVEN), network("relu", 3, BIAS_FREE)], x=[1, Rational(-1, 3)])

N7.claim("NNGP", "α_l·G_l is the NNGP kernel.")
N7.proof(_KERNEL)
N7.wrong("G_l is", claim=Eq(_G, At(Nngp(phi, L), x)))

N7.claim("NTK", "H_l is the NTK.")
N7.proof(_SAME_RECURSION)
N7.wrong("with H_1(t) = σ_w²·t", claim=Eq(_H(), Choice(_FIRST, sigma_w**2 * x, _LATER)))

N7.claim("range of g_l and G_l", "g_l and G_l map [−1, 1] to [−1, 1].")
N7.proof(_RANGES, cases=_CASES)
N7.wrong("to (−1, 1)", claim=Abs(_G) < 1)

N7.claim("range of H_l", "H_l maps [−1, 1] to [−1, 1].")
N7.proof(_LARGEST_AT_ONE, claim=Abs(_H()) <= 1, cases=crossed(_CASES, kind=["NTK"]), where=[DEFINED])
N7.repair(
    "H_l is not normalised: it maps [−1, 1] to [−H_l(1), H_l(1)].",
    kind=MISPRINT,
    printed="Recursively define the functions g_l, G_l, H_l : [−1, 1] → [−1, 1]",
    main_theorem="Unaffected: its proof uses only |H_l(t)| ≤ H_l(1).",
)
N7.wrong("strictly inside", claim=Abs(_H()) < _H(1))
