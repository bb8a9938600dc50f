import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("KERAS_BACKEND", "jax")  # Its default, TensorFlow, is not among the test dependencies.
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The workers already fill the cores, and idle threads of BLAS spin.

common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=25, **common)
settings.register_profile("long", max_examples=200, **common)  # pytest --hypothesis-profile=long
settings.load_profile("seeded")


def pytest_collection_finish():
    """The frameworks and sympy's caches hold millions of objects, which each full collection would walk again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def sabotage(monkeypatch):
    """Return a function that replaces an attribute, as `monkeypatch.setattr` does, and empties the project's caches.

    Otherwise an earlier test's result could hide the wrong code, and a wrong result could reach a later test.
    """

    def replace(owner, name, wrong):
        monkeypatch.setattr(owner, name, wrong)
        _empty_caches()

    yield replace
    _empty_caches()


def _empty_caches():
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("symbolic_nk", "proofs_checks"):
            for value in list(vars(module).values()):
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()
