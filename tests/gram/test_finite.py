import pickle

import numpy as np
import pytest

import symbolic_nk as nk

X = np.array([[0.6, -0.8, 0.0], [0.2, 0.5, -1.1], [-0.3, 0.1, 0.4], [1.0, 0.9, 0.7]])
ARCHITECTURES = {
    "biased": {"phi": "elu", "sigma_w": 1.2, "sigma_b": 0.5, "sigma_i": 1.5},
    "zero-initialised": {"phi": "tanh", "sigma_b": 0.7, "sigma_i": 0},
    "bias-free": {"phi": "relu", "sigma_w": 1.4, "sigma_b": 0},
    "list": {"phi": ["hardtanh", "gelu"], "sigma_b": 0.5},
    "skip": {"phi": "softsign", "skip": -0.7, "sigma_b": 0.5},
    "normalize": {"phi": "silu", "normalize": True, "sigma_w": 1.3, "sigma_b": 0.5},
    "all": {"phi": ["relu", "sin"], "skip": 1, "normalize": True, "sigma_b": 0.4, "sigma_i": 0.5},
}
each_architecture = pytest.mark.parametrize("settings", ARCHITECTURES.values(), ids=ARCHITECTURES)


def test_outputs_follow_the_definition():
    network = nk.FiniteNetwork("tanh", [3, 4, 4, 2], sigma_w=2, sigma_b=3, skip=-0.5, normalize=True)
    (W1, b1), (W2, b2), (W3, b3) = network.parameters()

    def normalised(h):
        return h / np.sqrt(np.mean(h**2))

    for row, output in zip(X, network(X), strict=True):
        z1 = 2 * W1 @ row + 3 * b1
        z2 = -0.5 * z1 + 2 / np.sqrt(4) * W2 @ normalised(np.tanh(z1)) + 3 * b2
        assert output == pytest.approx(2 / np.sqrt(4) * W3 @ normalised(np.tanh(z2)) + 3 * b3, rel=1e-13)


@each_architecture
def test_ntk_is_the_product_of_difference_quotients(settings):
    network = nk.FiniteNetwork(widths=[3, 5, 5, 2], seed=3, **settings)
    parameters, quotients = network.parameters(), []
    for array in (array for pair in parameters for array in pair):
        for index in np.ndindex(array.shape):
            centre, sides = array[index], []
            for step in (1e-6, -1e-6):
                array[index] = centre + step
                sides.append(network(X, parameters))
            array[index] = centre
            quotients.append((sides[0] - sides[1]) / 2e-6)
    expected = np.einsum("pio,pjo->ij", quotients, quotients) / 2
    assert network.ntk(X) == pytest.approx(expected, rel=1e-6, abs=1e-8)
    assert network.ntk(X[:1], X[1:]) == pytest.approx(expected[:1, 1:], rel=1e-6, abs=1e-8)


def test_nngp_is_the_covariance_over_readouts():
    network = nk.FiniteNetwork("elu", [3, 7, 400_000], sigma_w=1.5, sigma_b=0.5, sigma_i=2)
    outputs = network(X)
    assert network.nngp(X) == pytest.approx(outputs @ outputs.T / 400_000, abs=0.01 * network.nngp(X).max())


@each_architecture
def test_empirical_kernels_converge_at_the_root_of_the_width(settings):
    widths, seeds = [24, 96, 384], range(40)
    for name, kernel in {"nngp": nk.NNGP, "ntk": nk.NTK}.items():
        limit, errors = kernel(depth=3, **settings).gram(X), []
        for width in widths:
            networks = [nk.FiniteNetwork(widths=[3, width, width, 1], seed=s, **settings) for s in seeds]
            deviations = np.array([getattr(network, name)(X) - limit for network in networks])
            errors.append(np.sqrt(np.mean(deviations**2)))
        assert np.polyfit(np.log(widths), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.12)
        # The mean over seeds has only noise left, of the size errors[-1] / √40.
        assert np.sqrt(np.mean(deviations.mean(axis=0) ** 2)) < 3 * errors[-1] / np.sqrt(len(seeds))


def test_a_zero_vector_normalises_to_zero():
    network = nk.FiniteNetwork("relu", [3, 8, 8, 1], sigma_i=0, sigma_b=2, normalize=True)
    assert network([[0, 0, 0]]) == 0
    assert network.ntk([[0, 0, 0]]) == 4


def test_networks_are_values():
    network = nk.FiniteNetwork("relu", np.array([3, 8, 1]), seed=5, sigma_b=0)
    copy = pickle.loads(pickle.dumps(network))
    assert copy == network and hash(copy) == hash(network)
    assert np.array_equal(copy(X), network(X))
    assert not np.array_equal(nk.FiniteNetwork("relu", [3, 8, 1], seed=6, sigma_b=0)(X), network(X))
    assert repr(network).endswith("widths=[3, 8, 1], seed=5, sigma_b=0)")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nk.FiniteNetwork("relu", 100), "widths must list"),
        (lambda: nk.FiniteNetwork("relu", [3, 0, 1]), "width"),
        (lambda: nk.FiniteNetwork("relu", [3, 10**6, 10**6, 1]), "limit"),
        (lambda: nk.FiniteNetwork("relu", [3, 4, 5, 1], skip=1), "one width"),
        (lambda: nk.FiniteNetwork("a*x", [3, 4, 1]), "a"),
        (lambda: nk.FiniteNetwork("relu", [3, 4, 1], sigma_w="s"), "value for s"),
        (lambda: nk.FiniteNetwork("relu", [2, 4, 1])(X), "2 columns"),
        (lambda: nk.FiniteNetwork("relu", [3, 4, 1])(X, []), "shapes"),
        (lambda: nk.FiniteNetwork("exp(x)", [3, 50, 50, 50, 50, 1])(100 * X), "range"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(nk.InvalidInput, match=cause):
        call()


def test_a_discontinuous_network_has_no_ntk():
    with pytest.raises(nk.UndefinedKernel):
        nk.FiniteNetwork("heaviside", [3, 4, 1]).ntk(X)
