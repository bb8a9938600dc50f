"""The arrays that a spectrum returns."""

from typing import Any, Literal

import numpy as np

from symbolic_nk.kernel.learning.lines import Flags
from symbolic_nk.numerics.floats import Floats

Quantity = Literal["eigenvalue", "effective dimension", "learning curve", "training curve"]


class Curve(np.ndarray):
    """A read-only NumPy array that knows what it shows. `plot_curves` draws it, and arithmetic gives plain arrays.

    Attributes
    ----------
    quantity : {"eigenvalue", "effective dimension", "learning curve", "training curve"}
    points : array
        The ranks, ridges, sizes or times at which it was computed.
    error : array
        The estimated relative error with which each value was computed.
    is_rough : array of bool
        Where a learning curve can be many times off real regression: in a low dimension, with little or no ridge.
    spectrum : Spectrum

    Examples
    --------
    >>> from symbolic_nk import NTK
    >>> curve = NTK("relu").spectrum(2).learning_curve({1: 1}, [10, 100])
    >>> curve.basis, curve.points.tolist(), bool(curve[1] < curve[0])
    ('prediction', [10.0, 100.0], True)
    """

    quantity: Quantity | None = None  # A copy or a view of another shape has none of these.
    points: Floats
    error: Floats
    is_rough: Flags
    spectrum: Any

    def __new__(
        cls, values: Floats, quantity: Quantity, points: Floats, error: Floats, is_rough: Flags, spectrum: Any
    ) -> "Curve":
        curve = values.view(cls)
        vars(curve).update(quantity=quantity, points=points, error=error, is_rough=is_rough, spectrum=spectrum)
        for array in (curve, points, error, is_rough):
            array.flags.writeable = False
        return curve

    @property
    def basis(self) -> Literal["prediction", "numerical"]:
        """A learning curve is a "prediction", which no theorem backs. The others evaluate their definitions."""
        return "prediction" if self.quantity == "learning curve" else "numerical"

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __reduce__(self) -> Any:
        if not self.quantity:
            return np.array(self).__reduce__()
        return Curve, (np.array(self), self.quantity, self.points, self.error, self.is_rough, self.spectrum)

    def __deepcopy__(self, memo: Any) -> Any:
        return self if self.quantity else np.array(self)

    def __repr__(self) -> str:
        if self.basis != "prediction":
            return repr(np.asarray(self))
        name = "rough prediction(" if self.is_rough.any() else "prediction("
        return f"{name}{np.array2string(np.asarray(self), separator=', ', prefix=name)})"

    def __str__(self) -> str:
        if self.basis != "prediction":
            return str(np.asarray(self))
        note = "rough prediction: the dimension is low and the ridge small" if self.is_rough.any() else "prediction"
        return f"{np.asarray(self)} ({note})"
