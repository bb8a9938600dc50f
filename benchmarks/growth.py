"""Time and memory at the usual size along each axis, at ten times it, and at the largest size promised."""

from measure import header, measure, row, shown

import symbolic_nk as nk


def spectrum(phi, depth=3, d=2, degrees=range(100), digits=None, sigma_w=1):
    nk.NTK(phi, depth, sigma_w).eigenvalues(d, degrees, digits)


def staircase(kinks):
    return " + ".join(f"{(-1) ** k * (1 + k % 3)}/4*relu(x - {k - kinks // 2}/4)" for k in range(kinks))


AXES = {
    "depth": ((3, 10, 100), lambda size: {"depth": size}),
    "d": ((2, 20, 3071), lambda size: {"d": size}),
    "all degrees below": ((100, 1000, 10_000), lambda size: {"degrees": range(size)}),
    "the one degree": ((100, 1000, 10**6), lambda size: {"degrees": [size]}),
    "digits": ((10, 30, 100), lambda size: {"digits": size, "degrees": range(20)}),
    "σ_w": ((1, 10, 1000), lambda size: {"sigma_w": size, "depth": 2}),
}
# A smooth kernel's eigenvalues at such degrees are far below float64's range.
POWER_LAW_ONLY = {("all degrees below", 10_000), ("the one degree", 10**6)}


def call(phi, settings):
    spectrum(phi, **settings)


def cell(phi, settings):
    measured = measure(call, phi, settings, warm=False)
    return f"{shown(measured.cold)}, {measured.megabytes:.0f} MB"


def report():
    names = ("elu", "tanh", "hardtanh")
    yield header("axis", "size", *names)
    for axis, (sizes, settings) in AXES.items():
        for size in sizes:
            is_skipped = {name: name == "tanh" and (axis, size) in POWER_LAW_ONLY for name in names}
            yield row(axis, size, *("–" if is_skipped[name] else cell(name, settings(size)) for name in names))
    yield "\n" + header("kinks", "piecewise linear activation")
    for kinks in (2, 20):
        yield row(kinks, cell(staircase(kinks), {}))
