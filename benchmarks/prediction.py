"""`predict` and `as_sklearn`: their times, and the distance from trained finite networks and from exact solutions."""

import math
import warnings

import numpy as np
from measure import header, measure, row, shown, timed

import symbolic_nk as nk

NETWORKS, STEPS, RATE = 200, 200, 0.05


def data(n, columns=10):
    X, X_new = np.random.default_rng(0).normal(size=(2, n, columns)) / math.sqrt(columns)
    return X, np.sin(3 * X[:, 0]) + X[:, 1], X_new


def by_hand(n):
    from scipy.linalg import solve

    kernel, (X, y, X_new) = nk.NTK("relu", 3), data(n)
    kernel.gram(X[:2])
    return timed(lambda: kernel.gram(X_new, X) @ solve(kernel.gram(X), y, assume_a="pos"))[0]


def predicted(n, time, part):
    kernel, (X, y, X_new) = nk.NTK("relu", 3), data(n)
    kernel.gram(X[:2])
    return timed(lambda: getattr(nk.predict(kernel, X, y, X_new, time), part))[0]


def fitted(name, n):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import WhiteKernel

    X, y, _ = data(n)
    model = GaussianProcessRegressor(nk.NTK(name, 3).as_sklearn() + WhiteKernel())
    with warnings.catch_warnings(action="ignore"):  # A scale may end at its bound.
        return timed(model.fit, X, y + np.random.default_rng(1).normal(size=n) / 10)[0]


def trained(width, X, y, X_new):
    """Return the outputs of tanh networks with two hidden layers, after gradient descent in PyTorch."""
    import torch

    torch.manual_seed(0)
    shapes = [(X.shape[1], width), (1, width), (width, width), (1, width), (width, 1), (1, 1)]
    parameters = [torch.randn(NETWORKS, *shape, requires_grad=True) for shape in shapes]
    X, y, X_new = (torch.tensor(own, dtype=torch.float32) for own in (X, y, X_new))

    def outputs(rows):
        signal = rows @ parameters[0] + parameters[1]
        for weights, biases in (parameters[2:4], parameters[4:]):
            signal = torch.tanh(signal) @ weights / math.sqrt(width) + biases
        return signal[..., 0]

    optimizer = torch.optim.SGD(parameters, lr=RATE)
    for _ in range(STEPS):
        optimizer.zero_grad()
        ((outputs(X) - y).square().sum() / (2 * len(y))).backward()
        optimizer.step()
    return outputs(X_new).detach().numpy()


def poisson(name, columns, count):
    """Return the time, and the largest errors of `predict`, `solve` and `lstsq`, for u = Π sin(π x_i) + x_0."""
    points = np.stack(np.meshgrid(*[np.linspace(-1, 1, count)] * columns), axis=-1).reshape(-1, columns)
    on_edge, new = np.abs(points).max(axis=1) == 1, np.random.default_rng(0).uniform(-1, 1, (100, columns))
    kernel, X, operators = nk.NTK(name), [points[~on_edge], points[on_edge]], ["laplacian", ()]
    y = [-columns * np.pi**2 * np.sin(np.pi * X[0]).prod(axis=1), X[1][:, 0]]
    seconds, result = timed(lambda: nk.predict(kernel, X, y, new, observed=operators))
    groups = list(zip(X, operators, strict=True))
    blocks = [[kernel.gram(a, b, left=left, right=right) for b, right in groups] for a, left in [*groups, (new, ())]]
    matrix, cross, values = np.block(blocks[:2]), np.block(blocks[2]), np.concatenate(y)
    means = result.mean, cross @ np.linalg.solve(matrix, values), cross @ np.linalg.lstsq(matrix, values, None)[0]
    return seconds, [np.abs(mean - np.sin(np.pi * new).prod(axis=1) - new[:, 0]).max() for mean in means]


def report():
    late = np.geomspace(1, 1e6, 50)
    yield header("n", "`gram` and SciPy's `solve`", "`.mean`", "`.variance`", "`.covariance`", "`.mean` at 50 times")
    for n in (400, 4000):
        runs = [measure(by_hand, n, warm=False)]
        runs += [measure(predicted, n, math.inf, part, warm=False) for part in ("mean", "variance", "covariance")]
        runs.append(measure(predicted, n, late, "mean", warm=False))
        yield row(n, *(f"{shown(run.result)}, {run.megabytes:.0f} MB" for run in runs))
    yield ""
    yield header("`GaussianProcessRegressor.fit`", "n = 40", "n = 400")
    for name in ("relu", "gelu", "tanh"):
        yield row(f"`{name}`", *(shown(measure(fitted, name, n, warm=False).result) for n in (40, 400)))
    yield ""
    yield header("width", "error of the mean, in standard deviations", "error of the covariance")
    X, y, X_new = data(8, columns=3)
    limit = nk.predict(nk.NTK("tanh", 3), X, y, X_new, time=RATE * STEPS)
    for width in (4, 16, 128):
        samples = trained(width, X, y, X_new)
        mean = np.sqrt(np.mean((samples.mean(axis=0) - limit.mean) ** 2 / limit.variance))
        covariance = np.linalg.norm(np.cov(samples.T) - limit.covariance) / np.linalg.norm(limit.covariance)
        yield row(width, f"{mean:.2f}", f"{covariance:.0%}")
    yield ""
    yield header("activation", "points", "time", "error of `predict`", "of NumPy's `solve`", "of `lstsq`")
    for name in ("tanh", "gelu", "sin"):
        for columns, count in ((1, 100), (2, 30)):
            seconds, errors = measure(poisson, name, columns, count, warm=False).result
            yield row(f"`{name}`", " × ".join([str(count)] * columns), shown(seconds), *(f"{e:.0e}" for e in errors))
