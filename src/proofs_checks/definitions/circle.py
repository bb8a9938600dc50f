"""Two-layer networks on the circle, whose Fourier coefficients and kinks can be written down."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mpmath import mp, mpf

from proofs_checks.integrals.quadrature import real


class Neuron(NamedTuple):
    """θ ↦ weight·max(0, cos(θ − phase) + bias)^s. For s = 0 it is a step."""

    weight: Any
    phase: Any
    bias: Any

    def __str__(self) -> str:
        formula = f"{self.weight}·φ(cos(θ − {self.phase}) + {self.bias})"
        return formula.replace("+ -", "− ").replace("− -", "+ ").replace("(θ − 0)", " θ").removeprefix("1·")


def fourier_coefficients(neurons: Sequence[Neuron], s: int, degrees: range) -> list[Any]:
    """Return the means of f(θ)·e^(−ilθ), for l > s, by integrating over the arc where each neuron is active."""
    totals = [mp.zero] * len(degrees)
    for weight, phase, bias in (map(real, neuron) for neuron in neurons if abs(neuron.bias) < 1):
        waves = {0: weight / mp.pi}  # weight·(cos θ + bias)^s / π, by frequency
        for _ in range(s):
            waves = {
                k: bias * waves.get(k, 0) + (waves.get(k - 1, 0) + waves.get(k + 1, 0)) / 2
                for k in range(min(waves) - 1, max(waves) + 2)
            }
        arc = mp.acos(-bias)
        integrals = {m: mp.sin(m * arc) / m for m in range(degrees.start - s, degrees.stop + s)}
        for place, l in enumerate(degrees):
            totals[place] += mp.expj(-l * phase) * mp.fdot((c, integrals[l - k]) for k, c in waves.items())
    return totals


def octave_energies(neurons: Sequence[Neuron], s: int, at: Sequence[int]) -> list[mpf]:
    """Return Σ|f_l|² over n ≤ l < 2n for each n. If it is Θ(n^(−2r)), f lies in H^p just for p < r."""
    return [mp.fsum(fourier_coefficients(neurons, s, range(n, 2 * n)), absolute=True, squared=True) for n in at]
