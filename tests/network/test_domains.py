"""The law on a box, against Gram matrices, closed forms and a plain evaluation of Weyl's integral."""

import pickle

import mpmath as mp
import numpy as np
import pytest
import sympy
from numpy.polynomial.legendre import leggauss
from sympy import S

import symbolic_nk as nk
from proofs_checks.decay.boxes import grid_eigenvalues, measured_constant

INTERVAL, SQUARE = [(-1, 1)], [(-1, 1)] * 2


@pytest.mark.parametrize(
    ("kernel", "box", "order"),
    [
        (lambda: nk.NTK("relu", 3, [2, 1, 3], [0.5, 0, 1], skip=0.5, normalize=True), [(0.5, 3)], 2),
        (lambda: nk.NTK("relu(x)^1.3 - relu(-x)^1.3/2", 3), INTERVAL, "13/5"),
        (lambda: nk.NNGP(["heaviside", "erf"]), INTERVAL, 2),
        (lambda: nk.NTK(["relu", "erf"], trainable=[False, True, True]), INTERVAL, 4),
        (lambda: nk.NTK("relu") ** 2 * nk.NNGP("erf", sigma_b=0.5) + 3 * nk.NNGP("sign") + 1, INTERVAL, 2),
        (lambda: nk.NTK("leaky_relu", 4, skip=1, normalize=True), SQUARE, 3),
        (lambda: nk.NNGP("relu(x)^1.5", 3, sigma_w=0.7), SQUARE, 6),
    ],
)
def test_gram_eigenvalues_meet_the_constant(kernel, box, order):
    kernel, m = kernel(), len(box)
    law = kernel.decay_on(box)
    assert (law.exponent, law.rkhs.order) == (S(order) / m, S(order) / 2)
    sizes, indices, tolerance = ((400, 600), range(20, 81), 0.01) if m == 1 else ((32, 40), range(10, 151), 0.05)
    spectra = {size: grid_eigenvalues(kernel.gram, box, size) for size in sizes}
    assert measured_constant(spectra, m, S(order), indices) == pytest.approx(law.constant, rel=tolerance)


@pytest.mark.parametrize(
    "sides",
    [
        {(-1, 1): 1},
        {(0, 1e4): 2},
        {(-3, 0.5): 2, (2, 2.000001): 1},
        {(-1e-4, 1e-4): 3},
        {(0, 255): 783},
        {(-1, 2): 40, (-1000, -1): 1},
    ],
)
@mp.workdps(25)
def test_one_relu_layer_in_any_dimension(sides):
    """The directions integrate out, and the mean of (1 + |x|²)^(−1/2) is a Laplace transform."""

    def transform(root):
        means = ((mp.erf(root * b) - mp.erf(root * a)) * mp.sqrt(mp.pi) / (2 * root * (b - a)) for a, b in sides)
        return mp.exp(-root * root) * mp.fprod(mean**count for mean, count in zip(means, sides.values(), strict=True))

    m = mp.mpf(sum(sides.values()))
    mean = 2 / mp.sqrt(mp.pi) * mp.quad(transform, [0, *(mp.mpf(10) ** k for k in range(-5, 2))])
    volume, ball = mp.fprod(mp.mpf(b - a) ** n for (a, b), n in sides.items()), mp.pi ** (m / 2) / mp.gamma(m / 2 + 1)
    moment = 2 ** (m / 2 + 1) * mp.gamma((m + 3) / 2) / mp.sqrt(mp.pi)
    expected = (2 * mp.pi) ** (-m / 2 - 4) * moment * (ball * mean * volume) ** (1 + 3 / m) / volume
    box = [side for side, count in sides.items() for _ in range(count)]
    assert nk.NNGP("relu").decay_on(box).constant == pytest.approx(float(expected), rel=1e-9, abs=0)


def gauss(low, high, size):
    nodes, weights = leggauss(size)
    return low + (high - low) * (nodes + 1) / 2, (high - low) * weights / 2


def plain_symbol(x, directions, depth, kinks):
    """The NTK's symbol for a clip between the kinks, by the matrices of the gradient and plain quadrature."""
    (r, r_weights), (z, z_weights) = gauss(0, 12, 80), gauss(*kinks, 30)
    q, c, G, ntk, symbol = 0.25 + x @ x, x, np.eye(2), 0.25 + x @ x, 0
    for _ in range(depth - 1):
        rest, own = G - np.outer(c, c) / q, 0
        for b in kinks:
            offsets = np.append(r, -r)[:, None, None] * directions - b * c / q
            density = np.exp(-np.einsum("rdi,ij,rdj->rd", offsets, np.linalg.inv(rest), offsets) / 2)
            line = np.tile(r_weights * r**2, 2) @ density / np.sqrt(np.linalg.det(rest))
            own = own + float(mp.npdf(b, 0, q**0.5)) * line
        weights = z_weights * np.exp(-z * z / (2 * q)) / np.sqrt(2 * np.pi * q)
        chi, inner = weights.sum(), weights @ z**2
        mass = inner + sum(b * b * float(mp.ncdf(-abs(b) / q**0.5)) for b in kinks)
        symbol, ntk = chi * symbol + own * ntk, 0.25 + mass + chi * ntk
        q, c, G = 0.25 + mass, inner * c / q, chi * rest + inner * np.outer(c, c) / q**2
    return symbol


def test_two_kinks_away_from_0_to_nine_digits():
    angles, (xs, x_weights), (ys, y_weights) = np.arange(64) * np.pi / 64, gauss(-0.5, 0.5, 14), gauss(1, 1.5, 7)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    means = [[np.mean(plain_symbol(np.array([x, y]), directions, 3, (-0.5, 1)) ** (2 / 3)) for y in ys] for x in xs]
    count = x_weights @ means @ y_weights * 2 ** (2 / 3) / (4 * np.pi)
    law = nk.NTK("clip(x, -1/2, 1)", 3, sigma_b=0.5).decay_on([(-0.5, 0.5), (1, 1.5)])
    assert law.constant == pytest.approx(count**1.5, rel=1e-9)


@pytest.mark.parametrize("kernel", [lambda: nk.NTK("relu", 3, sigma_b=0), lambda: nk.NTK("abs", sigma_i=0)])
def test_a_homogeneous_network_without_bias_loses_a_dimension(kernel):
    kernel = kernel()
    law = kernel.decay_on([(1, 2), (-1, 1)])
    assert (law.exponent, law.constant, law.rkhs) == (2, None, None) and "no Sobolev space" in law.reason
    points = np.random.default_rng(0).uniform((1, -1), (2, 1), (1000, 2))
    values = np.linalg.eigvalsh(kernel.gram(points))[::-1]
    assert np.log2(values[29] / values[59]) == pytest.approx(2, abs=0.25)
    assert kernel.decay_on(INTERVAL).kind == "finite"
    assert np.linalg.matrix_rank(kernel.gram(np.linspace(-1, 1, 50)[:, None]), 1e-9) <= 4


def test_a_deep_residual_network():
    """Layer l adds the symbol √(G_l q_l − c_l²)·Θ_l/(π q_l), and a later layer multiplies it by 1/2 + skip²."""
    points, weights = gauss(0, 1, 30)
    q, c, G, ntk, symbol = 1 + points**2, points, 1, 1 + points**2, 0
    for gain in [1.5] * 58 + [0.5]:
        symbol = gain * symbol + np.sqrt(G * q - c * c) * ntk / (np.pi * q)
        q, c, G, ntk = 1 + gain * q, gain * c, gain * G, 1 + q / 2 + gain * ntk
    expected = (weights @ np.sqrt(symbol) / np.pi) ** 2
    assert nk.NTK("relu", 60, skip=1).decay_on([(0, 1)]).constant == pytest.approx(expected, rel=1e-9)


def test_laws_without_a_constant():
    steps, roots = nk.NNGP("heaviside", 3).decay_on(SQUARE), nk.NNGP("sqrt(relu(x))", 4).decay_on(SQUARE)
    assert (steps.exponent, steps.constant, str(steps.rkhs)) == (S(5) / 4, None, "H^(5/4)([-1, 1]^2)")
    assert str(roots) == "λ_j is of the order j^(-2) · log(j)^2" and "not derived" in roots.reason
    assert nk.NNGP("sqrt(relu(x))").decay_on(SQUARE).rkhs < roots.rkhs < steps.rkhs
    family = nk.NNGP("relu(x)^p").decay_on(SQUARE)
    assert family.constant is None and "subs(p=" in family.reason
    assert family.exponent.subs(*family.exponent.free_symbols, 1) == S(5) / 2


def test_smooth_kernels():
    smooth, other = nk.NTK("tanh", 3, sigma_b=0).decay_on(SQUARE), nk.NTK("gelu").decay_on(SQUARE)
    assert (smooth.kind, smooth.exponent, smooth.rkhs.order) == ("superpolynomial", None, sympy.oo)
    assert smooth.rkhs < nk.NNGP("relu(x)^5").decay_on(SQUARE).rkhs
    assert nk.NNGP("x^2", 3).decay_on(SQUARE).kind == "finite"
    with pytest.raises(nk.Undecided):
        assert smooth.rkhs <= other.rkhs


def test_a_law_is_a_value():
    law = nk.NTK("relu").decay_on(np.array([[0, 0.5]]))
    assert law == pickle.loads(pickle.dumps(law)) == nk.NTK("relu").decay_on([("0", "1/2")])
    assert law.constant == pytest.approx(0.5 / np.pi**3, rel=1e-10)
    assert law.rkhs == nk.NNGP("sign").decay_on([(0, 0.5)]).rkhs


@pytest.mark.parametrize(
    ("kernel", "error", "words"),
    [
        (lambda: nk.NNGP("elu", 3, sigma_i=0), nk.Undecided, "initial bias"),
        (lambda: nk.NNGP("relu", 3, sigma_b=[0, 1, 1]), nk.Undecided, "initial bias"),
        (lambda: nk.NNGP("relu(x)^2", 3, sigma_b=0, skip=1), nk.Undecided, "initial bias"),
        (lambda: nk.NNGP("relu") + nk.NTK("relu", sigma_b=0), nk.Undecided, "a part"),
        (lambda: nk.NNGP("tanh", sigma_b=0, normalize=True), nk.Undecided, "origin"),
        (lambda: nk.NNGP("relu", sigma_b=sympy.Symbol("b", real=True)), nk.Undecided, "is 0"),
        (lambda: nk.DotProductKernel("exp(t)") * nk.NTK("relu"), nk.InvalidInput, "only on the sphere"),
        (lambda: nk.NNGP("relu(x)^3", 8, sigma_w=3), nk.InvalidInput, "explodes"),
    ],
)
def test_refusals(kernel, error, words):
    with pytest.raises(error, match=words):
        kernel().decay_on(SQUARE)


@pytest.mark.parametrize(
    "box",
    [[], (0, 1), 2, "box", None, [(0, 1, 2)], [(1, 1)], [(2, 1)], [(0, np.inf)], [(0, "a")], [(0, 1e99)], [(0, [1])]],
)
def test_a_bad_box(box):
    with pytest.raises(nk.InvalidInput, match="box"):
        nk.NTK("relu").decay_on(box)
