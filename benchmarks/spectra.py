"""The spectra of the paper's Figures 1 and 2, against its own method."""

import appendix_g
import numpy as np
from measure import header, measure, row, shown, timed

import symbolic_nk as nk

FIGURE_1 = [(kind, depth, 1) for kind in ("NNGP", "NTK") for depth in (3, 4)]
FIGURE_2 = [("NTK", 2, 1), ("NTK", 2, 0)]
OTHERS = ("mish", "softsign", "tanh")
WORK = {
    "Figures 1 and 2": [(name, *setting) for name in ("selu", "elu") for setting in FIGURE_1]
    + [(name, *setting) for name in ("relu", "selu", "elu", "gelu") for setting in FIGURE_2],
    ", ".join(OTHERS) + " at depth 3": [(name, kind, 3, 1) for name in OTHERS for kind in ("NNGP", "NTK")],
}
POWERS = {
    "NNGP": ("relu(x)^1.3", "sign(x)*sqrt(abs(x))", "cbrt(x)", "tanh(cbrt(x))", "relu(x)^1.3*exp(-x)"),
    "NTK": ("relu(x)^1.3", "sign(x)*abs(x)^0.75", "tanh(relu(x - 1)^(3/4))", "abs(x^2 - 1)^0.75"),
}


def spectra(jobs, digits=None):
    kernels = (getattr(nk, kind)(name, depth, 1, bias, bias) for name, kind, depth, bias in jobs)
    return np.array([kernel.eigenvalues(2, range(100), digits) for kernel in kernels], dtype=float)


def largest_error(values, precise):
    return np.max(np.abs(values - precise)[precise > 0] / precise[precise > 0])


def report():
    yield header("work", "spectra", "time", "peak", "error", "Appendix G", "its error", "ratio")
    for label, jobs in WORK.items():
        ours = measure(spectra, jobs, runs=5)
        seconds, theirs = timed(lambda jobs=jobs: np.array([appendix_g.spectrum(*job) for job in jobs]))
        precise = spectra(jobs, digits=18)
        errors = (f"{largest_error(values, precise):.0e}" for values in (ours.result, theirs))
        cells = shown(ours.cold), f"{ours.megabytes:.0f} MB", next(errors), shown(seconds), next(errors)
        yield row(label, len(jobs), *cells, f"{seconds / ours.cold:.1f}×")
    yield ""
    yield header("kernel", "activation", "time", "ELU's", "ratio")
    for kind, formulas in POWERS.items():
        elu = measure(spectra, [("elu", kind, 3, 1)], runs=3, warm=False).cold
        for formula in formulas:
            seconds = measure(spectra, [(formula, kind, 3, 1)], runs=3, warm=False).cold
            yield row(kind, f"`{formula}`", shown(seconds), shown(elu), f"{seconds / elu:.1f}×")
