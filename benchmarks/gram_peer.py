"""The neural-tangents side of `gram.py`. It runs in the peer's own environment, and prints JSON.

Usage: python gram_peer.py ACTIVATION POINTS.npy RESULT.npy REPEATS
"""

import json
import sys
import time

import jax
import numpy as np
from neural_tangents import stax

jax.config.update("jax_enable_x64", True)

LAYERS = {
    "relu": stax.Relu,
    "erf": stax.Erf,
    "gelu": stax.Gelu,
    "elu": lambda: stax.ElementwiseNumerical(jax.nn.elu, deg=26),
    "tanh": lambda: stax.ElementwiseNumerical(jax.numpy.tanh, deg=26),
}


def main(name, points, result, repeats):
    X = np.load(points)
    # Dense divides by the fan-in, which the paper's first layer does not.
    first, dense = stax.Dense(1, np.sqrt(X.shape[1]), 1.0), stax.Dense(1, 1.0, 1.0)
    kernel = jax.jit(stax.serial(first, LAYERS[name](), dense, LAYERS[name](), dense)[2], static_argnums=2)
    X, seconds = jax.numpy.asarray(X), []
    for _ in range(1 + int(repeats)):
        start = time.perf_counter()
        matrix = kernel(X, None, "ntk").block_until_ready()
        seconds.append(time.perf_counter() - start)
    np.save(result, matrix)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
