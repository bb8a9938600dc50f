"""The data of a prediction: points, the operator that is observed at them, and the values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.derivatives.jets import read_operator
from symbolic_nk.gram.rows import as_array, read_rows
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.numerics.floats import Floats


class Sites(NamedTuple):
    """Points at which one differential operator is applied to f."""

    rows: Floats
    operator: Any

    def part(self, index: Any) -> "Sites":
        return Sites(self.rows[index], self.operator)

    def gram(self, kernel: Kernel, other: "Sites") -> Floats:
        return kernel.gram(self.rows, other.rows, left=self.operator, right=other.operator)

    def diagonal(self, kernel: Kernel) -> Floats:
        return kernel.diagonal(self.rows, left=self.operator, right=self.operator)


class Observations(NamedTuple):
    """The training data, with each point once.

    A point that occurs c times has the mean of its values. That value, and the point's row and column in a matrix,
    are multiplied by √c. This changes the loss only by a constant.
    """

    groups: tuple[Sites, ...]
    roots: Floats  # √c
    values: Floats  # with a column for each output
    outputs: tuple[int, ...]  # the shape of one value
    total: int  # the number of rows that were given

    def cross(self, kernel: Kernel, sites: Sites) -> Floats:
        """Return the kernel with a row for each of `sites`, and a column for each observation."""
        return np.hstack([sites.gram(kernel, group) for group in self.groups]) * self.roots

    def matrix(self, kernel: Kernel, ridge: float) -> Floats:
        """Return K + `ridge`·I."""
        blocks: list[list[Floats]] = []
        for index, group in enumerate(self.groups):
            blocks.append([row[index].T for row in blocks] + [group.gram(kernel, own) for own in self.groups[index:]])
        matrix = np.block(blocks)
        matrix *= self.roots
        matrix *= self.roots[:, None]
        matrix[np.diag_indices_from(matrix)] += ridge
        return matrix


def read_sites(X: Any, name: str, operator: Any, operator_name: str) -> Sites:
    """Return a copy of the rows. Short floats keep their type, which says how far from 1 a unit row's length may be."""
    rows, own_type = read_rows(X, name), as_array(X).dtype
    terms = read_operator(operator, operator_name, rows.shape[1]).terms
    rows = rows.astype(own_type if own_type in ("f2", "f4") else float)
    return Sites(rows, () if terms == (((), 1),) else dict(terms))


def read_observations(X: Any, y: Any, observed: Any, X_new: Any, width: int) -> Observations:
    """Validate the data. If `observed` is a list of operators, `X` and `y` are lists with an entry for each."""
    if not isinstance(observed, list):
        X, y, observed, labels = [X], [y], [observed], [""]
    elif observed and all(isinstance(own, list | tuple) and len(own) == len(observed) for own in (X, y)):
        labels = [f"[{index}]" for index in range(len(observed))]
    else:
        raise InvalidInput(
            f"observed is a list of {len(observed)} operators, so X and y must be lists with an array for each, as in "
            "predict(k, [inside, edge], [f, g], X_new, observed=['laplacian', ()]). One derivative is a tuple."
        )
    groups = [
        read_sites(rows, f"X{label}", own, f"observed{label}")
        for rows, own, label in zip(X, observed, labels, strict=True)
    ]
    for given, group, label in zip(X, groups, labels, strict=True):
        _require_same_features(given, X_new, f"X{label}", group.rows.shape[1], width)
    values = [_read_values(own, label, len(group.rows)) for own, group, label in zip(y, groups, labels, strict=True)]
    if len(shapes := {own.shape[1:] for own in values if own.ndim} or {()}) > 1:
        raise InvalidInput(f"The entries of y must have the same outputs, not the shapes {[v.shape for v in values]}.")
    if not any(len(group.rows) for group in groups):
        raise InvalidInput("X has no rows, so there is nothing to learn from. For the untrained network, pass time=0.")
    return _merged(groups, values, shapes.pop())


def _require_same_features(X: Any, X_new: Any, name: str, width: int, new_width: int) -> None:
    if width != new_width:
        raise InvalidInput(f"{name} has {width} columns and X_new has {new_width}; give both the same features.")
    names, new_names = (list(getattr(data, "columns", ())) for data in (X, X_new))
    if names != new_names and set(names) == set(new_names):
        raise InvalidInput(f"X_new has the columns of {name} in another order. Pass X_new[{name}.columns].")


def _read_values(y: Any, label: str, count: int) -> Floats:
    """Return one number for all rows, a number for each, or a row of outputs for each."""
    try:
        shape = np.shape(as_array(y))
    except (TypeError, ValueError):
        raise InvalidInput(f"y{label} must hold a real number, or equally many, for each row of X{label}.") from None
    if len(shape) > 2 or shape[:1] not in ((), (count,)):
        raise InvalidInput(
            f"X{label} has {count} rows, so y{label} must have the shape ({count},) or ({count}, outputs), not {shape}."
        )
    return read_rows(y if len(shape) == 2 else as_array(y).reshape(-1, 1), f"y{label}").reshape(shape)


def _merged(groups: Sequence[Sites], values: Sequence[Floats], outputs: tuple[int, ...]) -> Observations:
    distinct, roots, sums = [], [], []
    for group, own in zip(groups, values, strict=True):
        _, first, inverse, counts = np.unique(group.rows, True, True, True, axis=0)
        distinct.append(group.part(first))
        roots.append(np.sqrt(counts))
        sums.append(np.zeros((len(first), *outputs)))
        np.add.at(sums[-1], inverse.ravel(), own)
    root = np.concatenate(roots)
    columns = np.concatenate(sums).reshape(len(root), -1) / root[:, None]
    return Observations(tuple(distinct), root, columns, outputs, sum(len(group.rows) for group in groups))
