"""Print tests/data/neural_tangents.json. Run it with a Python that has neural-tangents 0.6.5."""

import json

import jax
import numpy as np
from neural_tangents import stax

jax.config.update("jax_enable_x64", True)

LAYERS = {
    "relu": stax.Relu(),
    "leaky_relu(negative_slope=1/5)": stax.LeakyRelu(0.2),
    "Abs(x)": stax.Abs(),
    "erf(x)": stax.Erf(),
    "3*erf(-x/2) + 1": stax.Erf(3.0, -0.5, 1.0),
    "gelu": stax.Gelu(),
    "sin(x)": stax.Sin(),
    "2*cos(3*x/2 + 1/4)": stax.Cos(2.0, 1.5, 0.25),
    "exp(-x**2)": stax.Gaussian(),
    "exp(-x**2)*sin(x)": stax.Gabor(),
}
SIGMA_W, SIGMA_B = 1.25, 0.5


def network(activation, depth, skip, width):
    dense = stax.Dense(1, SIGMA_W, SIGMA_B)
    block = stax.serial(activation, dense)
    if skip:
        block = stax.serial(stax.FanOut(2), stax.parallel(block, stax.Identity()), stax.FanInSum())
    return stax.serial(stax.Dense(1, SIGMA_W * np.sqrt(width), SIGMA_B), *[block] * (depth - 2), activation, dense)


if __name__ == "__main__":
    X, Y = np.random.default_rng(0).normal(size=(2, 3, 4)).round(2) * [[0.25], [0.5], [1]]
    cases = []
    for formula, layer in LAYERS.items():
        for depth, skip in ((3, 0), (4, 1)):
            nngp, ntk = network(layer, depth, skip, X.shape[1])[2](X, Y, ("nngp", "ntk"))
            settings = {"phi": formula, "depth": depth, "skip": skip, "sigma_w": SIGMA_W, "sigma_b": SIGMA_B}
            cases.append({"settings": settings, "nngp": nngp.tolist(), "ntk": ntk.tolist()})
    print(json.dumps({"X": X.tolist(), "Y": Y.tolist(), "cases": cases}))
