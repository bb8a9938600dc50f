from .activation.activation import Activation
from .algebra.constants.named import Abbreviation, definitions, unfold
from .algebra.series.series import Series
from .document.document import Derivation
from .dual.exact.hermite_formulas import hermite_coefficient, hermite_coefficients
from .dual.exact.reference import boundary_constant, mix_term, reference_activation
from .dual.exact.special import BivariateNormalCDF, GaussianMean
from .errors import Error, InvalidInput, NoClosedForm, PrecisionError, Undecided, UndefinedKernel
from .kernel.design import DesignedActivation, activation_for
from .kernel.draws import SamplePath
from .kernel.formula.dot_product import DotProductKernel
from .kernel.kernel import Combination, Kernel, Laplacian
from .kernel.learning.curve import Curve
from .kernel.learning.spectrum import Spectrum
from .network.finite import FiniteNetwork
from .network.kernels import NNGP, NTK, Dual, nngp_and_ntk
from .network.propagation.points import FixedPoint, critical_points, edge_of_chaos, fixed_points, gain
from .network.propagation.shaping import ShapedActivation, shaped
from .prediction.predict import Prediction, predict
from .report.analysis import Report, analyze
from .report.comparison import Comparison, compare
from .report.plots.curves import plot_activation, plot_kernel, plot_paths
from .report.plots.learning import plot_curves
from .report.plots.phase_diagram import plot_phase_diagram
from .report.plots.spectrum import plot_spectrum
from .spectrum.decay import Decay, ParityDecay
from .spectrum.domains.laws import DomainDecay, DomainSpace
from .spectrum.fit import MeasuredDecay, MeasuredForm
from .spectrum.harmonics import multiplicity
from .spectrum.rkhs import RKHS, ParitySpace, PathSmoothness
from .symbols import eps, t, x

__all__ = [
    "NNGP",
    "NTK",
    "RKHS",
    "Abbreviation",
    "Activation",
    "BivariateNormalCDF",
    "Combination",
    "Comparison",
    "Curve",
    "Decay",
    "Derivation",
    "DesignedActivation",
    "DomainDecay",
    "DomainSpace",
    "DotProductKernel",
    "Dual",
    "Error",
    "FiniteNetwork",
    "FixedPoint",
    "GaussianMean",
    "InvalidInput",
    "Kernel",
    "Laplacian",
    "MeasuredDecay",
    "MeasuredForm",
    "NoClosedForm",
    "ParityDecay",
    "ParitySpace",
    "PathSmoothness",
    "PrecisionError",
    "Prediction",
    "Report",
    "SamplePath",
    "Series",
    "ShapedActivation",
    "Spectrum",
    "Undecided",
    "UndefinedKernel",
    "activation_for",
    "analyze",
    "boundary_constant",
    "compare",
    "critical_points",
    "definitions",
    "edge_of_chaos",
    "eps",
    "fixed_points",
    "gain",
    "hermite_coefficient",
    "hermite_coefficients",
    "mix_term",
    "multiplicity",
    "nngp_and_ntk",
    "plot_activation",
    "plot_curves",
    "plot_kernel",
    "plot_paths",
    "plot_phase_diagram",
    "plot_spectrum",
    "predict",
    "reference_activation",
    "shaped",
    "t",
    "unfold",
    "x",
]
