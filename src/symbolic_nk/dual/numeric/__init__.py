"""Gaussian means, Hermite coefficients and duals in multiple precision."""
