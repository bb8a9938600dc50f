"""Gaussian means, Hermite coefficients and duals as sympy expressions."""
