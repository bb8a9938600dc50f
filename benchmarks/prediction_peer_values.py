"""Print tests/data/neural_tangents_predictions.json. Run it with a Python that has neural-tangents 0.6.5."""

import json

import neural_tangents as nt
import numpy as np
from gram_peer_values import LAYERS, SIGMA_B, SIGMA_W, network

TIMES = 0.5, 20.0, None  # None is ∞.

if __name__ == "__main__":
    normal = np.random.default_rng(0).normal
    X, y, X_new = (normal(size=shape).round(2) for shape in ((7, 3), (7, 2), (3, 3)))
    cases = []
    for formula, depth, skip, ridge in (("erf(x)", 3, 0, 0.0), ("gelu", 4, 1, 0.3), ("relu", 2, 0, 0.01)):
        kernels = network(LAYERS[formula], depth, skip, X.shape[1])[2]
        predict = nt.predict.gradient_descent_mse_ensemble(kernels, X, y, diag_reg=ridge, diag_reg_absolute_scale=True)
        settings = {"phi": formula, "depth": depth, "skip": skip, "sigma_w": SIGMA_W, "sigma_b": SIGMA_B}
        for kind in ("nngp", "ntk"):
            # Its loss is a mean over the outputs too, so its clock is slower by their number.
            results = [predict(time and time * y.shape[1], X_new, kind, compute_cov=True) for time in TIMES]
            mean, covariance = np.array([own.mean for own in results]), np.array([own.covariance for own in results])
            cases.append(
                {"kind": kind, "settings": settings, "ridge": ridge}
                | {"mean": mean.tolist(), "covariance": covariance.tolist()}
            )
    print(json.dumps({"X": X.tolist(), "y": y.tolist(), "X_new": X_new.tolist(), "times": TIMES, "cases": cases}))
