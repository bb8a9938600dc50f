"""Duals of fractional powers in plain mpmath: the hypergeometric closed form, and quadrature for a shifted power."""

import mpmath as mp


def pure_dual(power, right, left, variance, rho):
    """E f(u) f(v) for f = right·x₊^power + left·(−x)₊^power."""
    even = mp.gamma((power + 1) / 2) ** 2 * mp.hyp2f1(-power / 2, -power / 2, 0.5, rho**2)
    odd = 2 * rho * mp.gamma(power / 2 + 1) ** 2 * mp.hyp2f1((1 - power) / 2, (1 - power) / 2, 1.5, rho**2)
    return (2 * variance) ** power * ((right + left) ** 2 * even + (right - left) ** 2 * odd) / (4 * mp.pi)


def blurred_power(power, centre, deviation):
    """E (centre + deviation·Z)₊^power, a parabolic cylinder function."""
    if deviation == 0:
        return centre**power if centre > 0 else 0
    z = centre / deviation
    return deviation**power * mp.gamma(power + 1) * mp.exp(-z * z / 4) * mp.pcfd(-power - 1, -z) / mp.sqrt(2 * mp.pi)


def shifted_dual(power, place, a, b, rho):
    """E (u − place)₊^power (v − place)₊^power at the deviations a and b, for a power above −1/2."""
    deviation, slope = b * mp.sqrt((1 - rho) * (1 + rho)), rho * b / a
    offset, stretch = (slope - 1) * place, 1 / (2 * min(power, 0) + 1)  # The stretch removes an infinite peak.

    def integrand(s):
        d = s**stretch
        weight = mp.npdf(place + d, 0, a) * stretch * d / s
        return d**power * blurred_power(power, offset + slope * d, deviation) * weight

    cuts = {0, abs(place) + a, abs(place) + 5 * a, abs(place) + 16 * a, max(-offset / slope, 0)}
    cuts |= {deviation * 1000**k for k in range(8) if deviation * 1000**k < a}
    return mp.quad(integrand, [mp.mpf(cut) ** (1 / stretch) for cut in sorted(cuts)])


def network(dual, slope_dual, depth, rho):
    """The NNGP and the NTK with all σ = 1, from the duals as functions of the variance and the correlation."""
    variance, kernel = mp.mpf(2), 1 + rho
    ntk = kernel
    for _ in range(depth - 1):
        rho = kernel / variance
        slope = slope_dual(variance, rho) if slope_dual else 0
        variance, kernel = 1 + dual(variance, mp.mpf(1)), 1 + dual(variance, rho)
        ntk = kernel + ntk * slope
    return kernel, ntk
