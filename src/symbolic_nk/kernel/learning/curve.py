"""The arrays that a spectrum returns."""

from typing import Any, Literal

import numpy as np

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
    spectrum: Any

    def __new__(cls, values: Floats, quantity: Quantity, points: Floats, error: Floats, spectrum: Any) -> "Curve":
        curve = values.view(cls)
        curve.quantity, curve.points, curve.error, curve.spectrum = quantity, points, error, spectrum
        for array in (curve, points, error):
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
        plain = np.array(self)
        return (
            (Curve, (plain, self.quantity, self.points, self.error, self.spectrum))
            if self.quantity
            else plain.__reduce__()
        )

    def __deepcopy__(self, memo: Any) -> Any:
        return self if self.quantity else np.array(self)

    def __repr__(self) -> str:
        if self.basis != "prediction":
            return repr(np.asarray(self))
        return f"prediction({np.array2string(np.asarray(self), separator=', ', prefix='prediction(')})"

    def __str__(self) -> str:
        return str(np.asarray(self)) + " (prediction)" * (self.basis == "prediction")
