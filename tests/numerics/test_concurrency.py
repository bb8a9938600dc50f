"""Threads, processes, interrupts and the caller's own precision leave results as they are."""

from concurrent.futures import ThreadPoolExecutor

import flint
import joblib
import mpmath
import numpy as np
import pytest
from distributed import Client

import symbolic_nk as nk
from symbolic_nk.numerics.progress import progress_to


def spectrum(kernel, digits=None):
    return kernel.eigenvalues(2, range(8), digits)


def test_the_callers_precision_is_ignored_and_kept():
    with mpmath.workdps(5), flint.ctx.workprec(10):
        value = nk.Dual("abs", "7/3")("1/2", digits=40)
        assert (mpmath.mp.dps, flint.ctx.prec, flint.ctx.cap) == (5, 10, 10)
    with mpmath.workdps(50):
        assert abs(value - mpmath.mpf(7) / 3 * (mpmath.sqrt(3) / mpmath.pi + mpmath.mpf(1) / 6)) < 1e-39


def test_threads_agree_with_processes():
    jobs = [(nk.NTK(name, 3, "9/8"), digits) for name in ("selu", "erf", "relu") for digits in (12, 25, 45)]
    with ThreadPoolExecutor(6) as pool:
        by_threads = list(pool.map(lambda job: spectrum(*job), jobs))
    assert by_threads == joblib.Parallel(2)(joblib.delayed(nk.NTK.eigenvalues)(k, 2, range(8), n) for k, n in jobs)


def test_a_sweep_on_a_local_dask_cluster():
    kernels = [nk.NNGP(name, depth) for name in ("relu", "elu") for depth in (2, 3)]
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        remote = client.gather(client.map(nk.NNGP.eigenvalues, kernels, d=2, degrees=range(8)))
    np.testing.assert_array_equal(remote, [spectrum(kernel) for kernel in kernels])


@pytest.mark.parametrize(("stage", "digits"), [("layers", None), ("boundary layer", 15)])
def test_an_interrupt_leaves_the_library_usable(stage, digits):
    def interrupt(label, done, total):
        if label == stage:
            raise KeyboardInterrupt

    kernel = nk.Dual("hardtanh", "5/7")
    with pytest.raises(KeyboardInterrupt), progress_to(interrupt):
        kernel("0.999", digits)
    assert flint.ctx.prec == 53
    assert kernel("0.999", digits) == pytest.approx(float(kernel.closed_form().subs(nk.t, "999/1000")), rel=1e-13)
    assert kernel(1) == pytest.approx(float(nk.hermite_coefficient("hardtanh(x)^2", 0, "5/7")), rel=1e-13)
