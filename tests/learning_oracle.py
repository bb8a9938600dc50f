"""Learning curves from their definition, degree by degree, and by running the regression."""

import numpy as np
from scipy import linalg, optimize, special


def counts(degrees, d):
    return special.comb(degrees + d, d) - special.comb(degrees + d - 2, d)


def predicted(mu, counts, powers, n, ridge=0, noise=0, rest=0, missed=0):
    """The formula as it is published. `rest` is the kernel's mass past `mu`, and `missed` the target's."""

    def excess(log_kappa):
        kappa = np.exp(log_kappa)
        return (counts * (mu / (mu + kappa))).sum() + (ridge + rest) / kappa - n

    kappa = np.exp(optimize.brentq(excess, -600, 50, xtol=1e-13))
    overfitting = n / (n - (counts * (mu / (mu + kappa)) ** 2).sum())
    return overfitting * ((powers * (kappa / (mu + kappa)) ** 2).sum() + missed + noise) - noise


def simulated(kernel, d, target, n, ridge, noise, runs, tests=500):
    """The mean error of kernel regression on uniform samples, and its standard error. `target` takes t = x_0."""
    rng, errors = np.random.default_rng(n), []
    for _ in range(runs):
        points = rng.normal(size=(n + tests, d + 1))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        gram, values = kernel.gram(points, points[:n]), target(points[:, 0])
        factor = linalg.cho_factor(gram[:n] + ridge * np.eye(n))
        weights = linalg.cho_solve(factor, gram[n:].T)
        # The mean over the labels' noise is taken exactly.
        errors.append(np.mean((values[:n] @ weights - values[n:]) ** 2 + noise * (weights**2).sum(axis=0)))
    return np.mean(errors), np.std(errors, ddof=1) / np.sqrt(runs)
