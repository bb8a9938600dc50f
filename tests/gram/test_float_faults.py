"""Float64 notices overflow, cancellation, narrow features and far mass. The references are mpmath and closed forms."""

import mpmath as mp
import numpy as np
import pytest
import sympy
from gram.lemma_d2 import by_closed_form
from hypothesis import given
from hypothesis import strategies as st

import symbolic_nk as nk
from symbolic_nk.algebra.float_formulas import FloatFormula
from symbolic_nk.gram.float_activation import compiled
from symbolic_nk.numerics.floats import ROUNDOFF, float_function
from symbolic_nk.symbols import x

TANH = "(exp(x) - exp(-x))/(exp(x) + exp(-x))"
CUBE = "x^3 - 15x^2 + 75x - 125"


def in_mpmath(expr, points, digits=800):
    function = sympy.lambdify(x, expr, "mpmath")
    with mp.workdps(digits):
        return [function(mp.mpf(float(point))) for point in points]


def assert_same_gram(matrix, expected):
    roots = np.sqrt(np.diag(expected))
    assert (np.abs(matrix - expected) <= 1e-12 * np.outer(roots, roots)).all()


FORMULAS = st.recursive(
    st.sampled_from([x, 2 * x, x / 3, x - 5, x**2, 1 - x]),
    lambda inner: st.one_of(
        st.builds(lambda f, u: f(u), st.sampled_from([sympy.tanh, sympy.sin, sympy.atan, sympy.erf]), inner),
        st.builds(lambda u: sympy.sqrt(1 + u**2) - 1, inner),
        st.builds(lambda u: sympy.exp(-(u**2)), inner),
        st.builds(lambda u, v: u - v, inner, inner),
        st.builds(lambda u, v: u / (1 + v**2), inner, inner),
    ),
    max_leaves=4,
)


@given(FORMULAS, st.floats(-12, 2), st.sampled_from([-1, 1]))
def test_the_running_bound_holds_the_true_value(expr, exponent, side):
    points = side * 10.0**exponent * np.array([1, 1.37, 2.9])
    values, errors = (np.broadcast_to(part, 3) for part in float_function(expr)(points))
    for value, error, exact in zip(values, errors, in_mpmath(expr, points, 120), strict=True):
        assert not abs(exact - float(value)) > mp.mpf(float(error)) * ROUNDOFF + 1e-100


@pytest.mark.parametrize(
    "formula",
    [TANH, "exp(x)/(1 + exp(x))", "x^7/(1 + x^2)^4", "sqrt(1 + x^2) - 1", CUBE, "x - sin(x)", "log(1 + exp(x)) - x"],
)
def test_values_and_slopes_are_relatively_right(formula):
    sizes = [1e-200, 1e-9, 0.3, 5.0001, 20, 300, 400, 750, 1e17, 1e40]
    points = np.array([*sizes, *np.negative(sizes)])
    for phi in (nk.Activation(formula), nk.Activation(formula).derivative()):
        expected = np.array(in_mpmath(phi.expr, points), float)
        np.testing.assert_allclose(phi(points), expected, rtol=1e-13, atol=1e-317)


@pytest.mark.parametrize(("formula", "centre"), [(CUBE, 5), ("x - tanh(x)", 0), ("(1 - cos(x))/x^2", 0)])
def test_a_long_array_of_doubtful_points(formula, centre):
    points, phi = centre + np.random.default_rng(0).normal(size=50_000) / 10, nk.Activation(formula)
    values = phi(points)
    np.testing.assert_allclose(values[:200], np.array(in_mpmath(phi.expr, points[:200], 50), float), rtol=1e-13)
    assert np.array_equal(phi(points), values)


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        (TANH, "tanh"),
        ("exp(x)/(1 + exp(x))", "(1 + tanh(x/2))/2"),
        (f"max(0, {CUBE})", "relu(x - 5)^3"),
        ("log(x + 1 + sqrt((x + 1)^2 + 1))", "asinh(x + 1)"),
        ("2/(sqrt(x^2 + 4) - x)", "squareplus"),
        ("asin(x/sqrt(1 + x^2))", "atan(x)"),
    ],
)
def test_two_spellings_give_one_kernel(spelling, plain):
    X = np.random.default_rng(0).normal(size=(5, 3)) * np.array([[0.3], [1], [3], [100], [1000]])
    assert_same_gram(*(nk.NTK(phi, sigma_w=3).gram(X) for phi in (spelling, plain)))
    assert_same_gram(*(nk.FiniteNetwork(phi, [3, 50, 50, 1], sigma_w=3).ntk(X) for phi in (spelling, plain)))


def test_a_steep_exponential_under_a_logarithm():
    def integrand(z):
        return mp.log1p(mp.exp(mp.exp(z))) ** 2 * mp.npdf(z)

    expected = mp.quad(integrand, range(-12, 15))
    assert nk.Dual("softplus(exp(x))").diagonal([[1]]) == pytest.approx([float(expected)], rel=1e-12)
    assert np.isfinite(nk.NTK("softplus(exp(x))").gram([[3, 0], [0.3, 1]])).all()


@pytest.mark.parametrize("formula", ["sin(30x)", "gelu"])
def test_an_error_that_rounding_the_point_would_cause_needs_no_balls(formula, monkeypatch):
    phi, points = nk.Activation(formula), np.linspace(-35, 35, 60)
    values, slopes = (np.array(in_mpmath(expr, points, 400), float) for expr in (phi.expr, phi.expr.diff(x)))
    monkeypatch.delattr(FloatFormula, "in_balls")
    assert (abs(phi(points) - values) <= ROUNDOFF * np.maximum(512 * abs(values), 8 * abs(points * slopes))).all()


def test_a_cancellation_that_hides_the_growth_is_named():
    with pytest.raises(nk.PrecisionError, match="terms that cancel"):
        nk.Dual("1/((x^4 + 1)^(1/4) - x)").diagonal([[1]])


def test_a_node_that_rounds_past_its_piece():
    phi = compiled(nk.Activation("relu(x)*exp(-1/abs(x))"), False, 0, None)
    assert phi(np.array([[-1e-17, 1e-17, 1]])).ravel() == pytest.approx([0, 0, np.exp(-1)], rel=1e-14, abs=0)


def test_a_tower_of_exponentials_on_long_rows():
    # x·tanh(exp x) is ReLU but for a bump at 0, whose share of either mean falls like 1/length.
    assert nk.NTK("x*tanh(exp(x))", sigma_b=0).diagonal([[1e13]]) == pytest.approx(1e26, rel=1e-12)


def test_mass_far_out():
    X = np.array([[18, 0], [17.9, 0.1], [1, 1]])
    expected = np.array([[by_closed_form("exp(x)", u, v, 2)[0] for u in X] for v in X])
    assert nk.NNGP("exp").diagonal(X) == pytest.approx(np.diag(expected), rel=1e-12)
    assert_same_gram(nk.NNGP("exp").gram(X), expected)


@pytest.mark.parametrize("deviations", [12, 25, 33, 36])
def test_mass_behind_a_far_kink(deviations):
    with mp.workdps(40):
        expected = (1 + deviations**2) * mp.ncdf(-deviations) - deviations * mp.npdf(deviations)
    assert nk.Dual(f"relu(x - {deviations})").diagonal([[1]]) == pytest.approx(float(expected), rel=1e-12, abs=0)


@pytest.mark.parametrize(("rate", "height"), [(10**4, 1), (10**6, 1), (10**12, 1), (10**12, 10**6)])
def test_a_bump_in_an_activation_is_found_or_refused(rate, height):
    kernel = nk.Dual(f"1 + {height}*exp(-{rate}*(tanh(x) - 1/2)^2)")
    with mp.workdps(30):
        cuts = [mp.atanh(0.5) + k / mp.sqrt(rate) for k in range(-12, 13, 2)]
        excess = mp.quad(lambda z: ((1 + height * mp.exp(-rate * (mp.tanh(z) - 0.5) ** 2)) ** 2 - 1) * mp.npdf(z), cuts)
    if height == 1:
        assert kernel.diagonal([[1]]) == pytest.approx(float(1 + excess), rel=1e-12)
    else:
        with pytest.raises(nk.PrecisionError, match="too narrow"):
            kernel.diagonal([[1]])


def test_a_fast_wave():
    def dual(c):  # By Price's theorem, from E sin(au) sin(bv) = exp(−(a² + b²)/2)·sinh(abc).
        return mp.diff(lambda a, b: mp.exp(-(a * a + b * b) / 2) * mp.cosh(a * b * c), (30, 30), (1, 1))

    angles = np.linspace(0.0203, 0.0503, 11)
    row = nk.NNGP("x*sin(30x)", sigma_b=0).gram([[1, 0]], np.column_stack([np.cos(angles), np.sin(angles)]))[0]
    with mp.workdps(40):
        assert np.abs(row - np.array([dual(mp.cos(angle)) for angle in angles], float)).max() < 1e-13


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("1 + max(0, 1 - 100*abs(t - 0.3))", lambda t: 1 + np.maximum(0, 1 - 100 * abs(t - 0.3))),
        ("1 + exp(-10^6*(t - 0.3)^2)", lambda t: 1 + np.exp(-1e6 * (t - 0.3) ** 2)),
        ("1 + exp(-10^12*(t - 0.3)^2)", lambda t: 1 + np.exp(-1e12 * (t - 0.3) ** 2)),
        ("1 + (abs(t - 0.3) < 10^-6)", lambda t: 1 + (abs(t - 0.3) < 1e-6)),
    ],
)
@pytest.mark.parametrize("count", [5, 60_000])
def test_a_bump_in_a_kernel_is_found(formula, function, count):
    kernel, t = nk.DotProductKernel(formula), np.append(np.linspace(-1, 1, count), [0.3, 0.3001])
    assert np.abs(kernel(t) - function(t)).max() < 1e-13
    assert np.abs(kernel.gram([[1, 0]], np.column_stack([t, np.sqrt(1 - t * t)]))[0] - function(t)).max() < 1e-12


@pytest.mark.parametrize("name", ["x", "relu", "erf(x)", "sin(x)", "tanh"])
@pytest.mark.parametrize(("factor", "sigma_w"), [("1e200", "1e-80"), ("1e-200", "1e80")])
def test_a_huge_or_tiny_factor(name, factor, sigma_w):
    X = np.array([[1, 0], [0.5, 2]])
    formula = name if "x" in name else f"{name}(x)"
    kernels = nk.nngp_and_ntk(nk.NTK(f"{factor}*{formula}", sigma_w=sigma_w, sigma_b=0), X / float(sigma_w))
    for matrix, plain in zip(kernels, nk.nngp_and_ntk(nk.NTK(formula, sigma_b=0), X), strict=True):
        assert_same_gram(matrix, plain * (float(factor) * float(sigma_w)) ** 2)


@pytest.mark.parametrize(("dtype", "columns"), [(np.float64, 10), (np.float32, 10), (np.float32, 20_000)])
def test_normalized_rows_are_accepted(dtype, columns):
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(50, columns)), dtype)
    U, kernel = X / np.linalg.norm(X, axis=1, keepdims=True), nk.DotProductKernel("exp(t)")
    products = U @ U.T
    assert products.max() > 1
    assert kernel(products) == pytest.approx(np.exp(products), rel=1e-4)
    assert kernel(products[:5]) == pytest.approx(np.exp(products[:5]), rel=1e-4)
    assert kernel.gram(U) == pytest.approx(np.exp(products), rel=1e-4)
    with pytest.raises(nk.InvalidInput, match="unit sphere"):
        kernel.gram(U * 1.01)


def test_a_tiny_gap_is_not_zero():
    with mp.workdps(300):
        angle = mp.mpf(10) ** -100
        for _ in range(9):
            angle = mp.acos(1 - 2 * angle / mp.pi)
        expected = float(mp.cos(angle))
    assert nk.NNGP("sign", 10, sigma_b=0)("cos(10^-100)") == pytest.approx(expected, abs=1e-13)


def test_a_lost_variance_that_the_weights_would_restore():
    with pytest.raises(nk.InvalidInput, match="collapses"):
        nk.NNGP("tanh", 30, sigma_w=10, sigma_b=0).diagonal([[1e-160]])
    assert nk.NNGP("relu", 100, sigma_w="sqrt(2)", sigma_b=0).diagonal([[1e-170]]) == 0


def test_the_largest_floats():
    assert nk.Activation("x^7/(1 + x^2)^4")(np.full(500, 1.7e308)) == pytest.approx(1 / 1.7e308, rel=1e-13, abs=0)


def test_earlier_calls_change_no_bit():
    kernel, X = nk.NTK("x - tanh(x) + x^3/7", sigma_b=0), np.array([[0.1, 0], [0.1, 0.01]])
    first = kernel.gram(X)
    kernel.gram(np.random.default_rng(0).normal(size=(20, 2)) / 10)
    assert np.array_equal(kernel.gram(X), first)


@pytest.mark.parametrize("kink", [2, 6])
def test_many_lengths_under_a_kink_away_from_zero(kink):
    # High Hermite coefficients oscillate in the length, so one polynomial cannot tabulate them all.
    lengths, rho = kink * np.exp(np.linspace(-1.5, 0, 80)), 0.9
    kernel = nk.NNGP(f"heaviside(x - {kink})", sigma_b=0)
    rows, others = np.outer(lengths, [1, 0]), np.outer(lengths, [rho, np.sqrt(1 - rho * rho)])
    for length, value in list(zip(lengths, np.diag(kernel.gram(rows, others)), strict=True))[::9]:
        # Plackett's formula integrates the bivariate normal density over the correlation.
        h = kink / length
        rise = mp.quad(lambda angle, h=h: mp.exp(-h * h / (1 + mp.sin(angle))), [0, mp.asin(rho)]) / (2 * mp.pi)
        assert abs(value - mp.ncdf(-h) ** 2 - rise) < 1e-12 * mp.ncdf(-h)


@pytest.mark.parametrize("name", ["golu", "telu"])
def test_a_double_exponential_is_bounded_at_a_huge_variance(name):
    """There both activations are ReLU, whose NTK on orthogonal unit rows has the entries σ⁴ and σ⁴/2π."""
    matrix = nk.NTK(name, 2, sigma_w=10**18, sigma_b=0).gram(np.eye(2)) / 1e72
    assert matrix[0] == pytest.approx([1, 1 / (2 * np.pi)], rel=1e-12)
