"""Training so long that it moves along eigenvectors whose eigenvalues are *lost*: too small to be told from 0.

While such an eigenvalue times the duration is small, its exact size does not matter, and the flow can be followed.
Later the result is known only if those eigenvectors add nothing to it, as when the matrix is truly singular.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.prediction.observations import Observations
from symbolic_nk.prediction.solvers import ALLOWED_ERROR, Flow, Limit

_LATE = 1e-6  # Below this duration times `Flow.noise`, rounding in the lost eigenvalues is harmless.
_USUAL_ROUNDING = 0.1  # of an eigenvalue, as a share of `Flow.noise`


def is_late(flow: Flow) -> bool:
    """Tell whether a flow needs `trusted`."""
    return flow.eigenvalues[0] <= flow.noise and flow.duration * flow.noise > _LATE


@np.errstate(all="ignore")  # A flow that overflows is not trusted.
def trusted(
    flows: Sequence[Flow], limit: Limit, data: Observations, means: Callable[[Sequence[Limit | Flow]], Floats]
) -> list[Flow]:
    """Return each flow as it is, or without its lost eigenvalues, whichever is right. If neither is, refuse."""
    noise, largest_value = flows[0].noise, np.abs(data.values / data.roots[:, None]).max(initial=0)
    cut = [flow._replace(floor=noise) for flow in flows]
    moved = [flow._replace(eigenvalues=np.maximum(flow.eigenvalues, 0) + _USUAL_ROUNDING * noise) for flow in flows]
    end, cut_end, *others = means([limit, cut[0]._replace(duration=math.inf), *flows, *cut, *moved])

    def size(values: Floats) -> float:
        return np.abs(values).max(initial=0)

    def is_allowed(error: float, mean: Floats) -> bool:
        return math.isfinite(error) and error <= ALLOWED_ERROR * max(size(mean), largest_value)

    chosen = []
    for index, flow in enumerate(flows):
        mean, cut_mean, moved_mean = others[index :: len(flows)]
        rounding = noise * np.linalg.norm(flow.coefficients(data.values), axis=0).max(initial=0)  # in the sum Σ α·k
        lost_part = size(mean - cut_mean)
        # Moving all eigenvalues alike may cancel between the lost ones and the others, so the lost part counts alone.
        error = size(moved_mean - mean) + _USUAL_ROUNDING * (flow.duration * noise * lost_part / 2 + rounding)
        if is_allowed(error, mean):
            chosen.append(flow if lost_part > rounding else cut[index])
        elif is_allowed(size(end - cut_end), end):
            chosen.append(cut[index])
        else:
            raise PrecisionError(
                f"At the time {flow.duration * data.total:.3g}, training depends on eigenvalues that float64 cannot "
                "tell from 0. Ask for an earlier time or for time=oo, or add a ridge."
            )
    return chosen
