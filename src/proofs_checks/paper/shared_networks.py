"""The networks on which Theorems 9 and D.10 are tried. Each case of theirs meets several."""

from proofs_checks.decay.networks import BIAS_FREE, BIASED, UNEVEN, ZERO_INITIALISED, network

NETWORKS = [
    # A jump.
    network("heaviside", 2, BIASED, d=1),
    network("heaviside", 2, BIAS_FREE, d=2),
    network("heaviside", 3, ZERO_INITIALISED, d=2),
    network("sign", 2, BIASED, d=2),
    network("sign", 4, UNEVEN, d=3),
    network("sign", 3, BIAS_FREE, d=1),
    network("x + sign(x)", 2, ZERO_INITIALISED, d=3),
    # A kink.
    network("relu", 2, BIASED, d=2),
    network("relu", 2, BIAS_FREE, d=1),
    network("relu", 2, ZERO_INITIALISED, d=3),
    network("relu", 3, BIAS_FREE, d=2),
    network("leaky_relu", 5, UNEVEN, d=7),
    network("elu", 3, BIASED, d=1),
    network("elu", 2, BIAS_FREE, d=2),
    network("repu(degree=3)", 2, UNEVEN, d=3),
    network("abs", 2, BIASED, d=1),
    network("abs", 3, BIAS_FREE, d=2),
    network("x*abs(x)", 3, BIAS_FREE, d=3),
    network("x*abs(x)", 3, ZERO_INITIALISED, d=1),
    # Smooth.
    network("gelu", 2, BIAS_FREE, d=2),
    network("gelu", 3, BIAS_FREE, d=1),
    network("sin", 3, BIAS_FREE, d=3),
    network("sin", 2, ZERO_INITIALISED, d=1),
    network("cos", 3, BIAS_FREE, d=2),
    network("cos", 2, UNEVEN, d=5),
    network("tanh", 2, BIASED, d=2),
    network("1 + sin(x)", 3, BIAS_FREE, d=2),
    # Polynomials: constant, linear, even, odd, and with gaps below the top degree.
    network("1", 3, BIASED, d=2),
    network("1", 2, BIAS_FREE, d=1),
    network("x", 4, UNEVEN, d=1),
    network("x", 3, BIAS_FREE, d=2),
    network("x + 1", 3, BIAS_FREE, d=3),
    network("x**2", 2, BIASED, d=2),
    network("x**2", 4, ZERO_INITIALISED, d=1),
    network("x**2 - 1", 3, BIAS_FREE, d=3),
    network("x**3", 3, ZERO_INITIALISED, d=2),
    network("x**3 - 3*x", 3, BIAS_FREE, d=1),
    network("x**2 + x", 4, BIAS_FREE, d=2),
    network("x**3 + 1", 3, BIAS_FREE, d=2),
    network("x**3 + 1", 3, UNEVEN, d=4),
    network("x**4 + x", 2, BIAS_FREE, d=3),
    network("x**4 + x", 3, BIAS_FREE, d=1),
    network("x**4 + x", 3, ZERO_INITIALISED, d=2),
]
