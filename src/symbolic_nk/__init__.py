"""What an activation function does to an infinitely wide network."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `symbolic-nk --help` does not wait for sympy.
_NAMES_BY_MODULE = {
    "errors": ["Error", "InvalidInput", "NoClosedForm", "PrecisionError", "Undecided", "UndefinedKernel"],
    "symbols": ["eps", "t", "x"],
    "activation.activation": ["Activation"],
    "series.series": ["Series"],
    "sphere.harmonics": ["multiplicity"],
    "sphere.dot_product": ["DotProductKernel"],
    "dual.hermite_exact": ["hermite_coefficient"],
    "dual.special": ["BivariateNormalCDF"],
    "dual.gaussian_mean": ["GaussianMean"],
    "series.named": ["Abbreviation", "definitions", "unfold"],
    "dual.hermite": ["hermite_coefficients"],
    "dual.reference": ["boundary_constant", "mix_term", "reference_activation"],
    "network.kernels": ["Dual", "NNGP", "NTK"],
    "network.finite": ["FiniteNetwork"],
    "report.analysis": ["Report", "analyze"],
    "report.comparison": ["Comparison", "compare"],
    "report.plots": ["plot_activation", "plot_kernel", "plot_paths"],
    "report.spectrum_plot": ["plot_spectrum"],
    "network.gram.matrix": ["nngp_and_ntk"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
