from .activation.activation import Activation
from .dual.gaussian_mean import GaussianMean
from .dual.hermite import hermite_coefficients
from .dual.hermite_exact import hermite_coefficient
from .dual.reference import boundary_constant, mix_term, reference_activation
from .dual.special import BivariateNormalCDF
from .errors import Error, InvalidInput, NoClosedForm, PrecisionError, Undecided, UndefinedKernel
from .network.finite import FiniteNetwork
from .network.gram.matrix import nngp_and_ntk
from .network.kernels import NNGP, NTK, Dual
from .report.analysis import Report, analyze
from .report.comparison import Comparison, compare
from .report.plots import plot_activation, plot_kernel, plot_paths
from .report.spectrum_plot import plot_spectrum
from .series.named import Abbreviation, definitions, unfold
from .series.series import Series
from .sphere.dot_product import DotProductKernel
from .sphere.harmonics import multiplicity
from .symbols import eps, t, x

__all__ = [
    "NNGP",
    "NTK",
    "Abbreviation",
    "Activation",
    "BivariateNormalCDF",
    "Comparison",
    "DotProductKernel",
    "Dual",
    "Error",
    "FiniteNetwork",
    "GaussianMean",
    "InvalidInput",
    "NoClosedForm",
    "PrecisionError",
    "Report",
    "Series",
    "Undecided",
    "UndefinedKernel",
    "analyze",
    "boundary_constant",
    "compare",
    "definitions",
    "eps",
    "hermite_coefficient",
    "hermite_coefficients",
    "mix_term",
    "multiplicity",
    "nngp_and_ntk",
    "plot_activation",
    "plot_kernel",
    "plot_paths",
    "plot_spectrum",
    "reference_activation",
    "t",
    "unfold",
    "x",
]
