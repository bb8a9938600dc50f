"""Fractional powers away from 0: values and eigenvalues against mpmath, and constants against eigenvalues."""

import random

import mpmath as mp
from measure import header, row
from sympy import Rational, S

import symbolic_nk as nk
from proofs_checks.decay.powers import PowerNet, low_eigenvalues
from proofs_checks.extensions.powers import extrapolated_constant

DIGITS, POINTS, DEGREES = 32, (-0.75, 0.25, 0.999), range(4)
NAMED = [
    PowerNet(Rational(3, 4), "NTK", 3, place=1, in_tanh=True),
    PowerNet(Rational(13, 10), "NTK", 3, place=S.Half),
]


def random_nets(seed=0):
    draw = random.Random(seed)
    for kind, depth, in_tanh in (("NTK", 2, True), ("NNGP", 2, False), ("NNGP", 3, True), ("NTK", 4, False)):
        alpha = Rational(draw.randint(60 if kind == "NTK" else 10, 140 if in_tanh else 300), 101)
        yield PowerNet(alpha, kind, depth, place=Rational(2 * draw.randint(-10, 9) + 1, 14), in_tanh=in_tanh)


def kernel_of(net):
    return getattr(nk, net.kind)(net.formula, net.depth)


def difference(found, expected):
    return f"{float(max(abs(a / b - 1) for a, b in zip(found, expected, strict=True))):.0e}"


def report():
    yield header("kernel", "activation", "depth", "values", "eigenvalues")
    for net in (*NAMED, *random_nets()):
        kernel, judged = kernel_of(net), net.judged_kernel(DIGITS - 2)
        with mp.workdps(DIGITS + 10):
            values = difference(kernel(POINTS, DIGITS), map(judged, POINTS))
            spectra = difference(kernel.eigenvalues(2, DEGREES, DIGITS), low_eigenvalues(judged, DEGREES))
        yield row(net.kind, f"`{net.formula}`", net.depth, values, spectra)
    yield ""
    yield header("NTK of depth 3", "constant", "extrapolated")
    for net in NAMED:
        constants = kernel_of(net).decay(2).even.constant, extrapolated_constant(net)
        yield row(f"`{net.formula}`", *(f"{float(value):.7g}" for value in constants))
