"""Evidence on eigenvalues that rests on none of the library's laws."""

import mpmath
import sympy


def quadrature_eigenvalue(function, l):
    """Return μ_l on S² by the Funk–Hecke integral in the angle, at mpmath's precision."""

    def integrand(angle):
        return function(mpmath.cos(angle)) * mpmath.legendre(l, mpmath.cos(angle)) * mpmath.sin(angle) / 2

    return mpmath.quad(integrand, [0, mpmath.pi / 2, mpmath.pi])


@mpmath.workdps(40)
def limit_of_ratio(kernel, d, degrees, step):
    """Extrapolate the eigenvalues of one parity over their law's leading term, as a polynomial in l^(−step)."""
    decay = kernel.decay(d)
    part = decay.odd if degrees[0] % 2 else decay.even
    numbers = part.constant, part.exponent, part.rate or 0, part.power or 0
    constant, exponent, rate, power = (mpmath.mpf(sympy.N(number, 40)) for number in numbers)
    rows, ratios = [], []
    for l, value in zip(degrees, kernel.eigenvalues(d, degrees, digits=18), strict=True):
        centred = l + mpmath.mpf(d - 1) / 2
        ratios.append(value * centred**exponent * mpmath.exp(rate * (l if power == 1 else centred**power)) / constant)
        rows.append([centred ** (-mpmath.mpf(step) * k) for k in range(len(degrees))])
    return float(mpmath.lu_solve(rows, ratios)[0])
