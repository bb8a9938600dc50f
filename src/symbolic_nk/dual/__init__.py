"""Gaussian means, Hermite coefficients and dual activations (Appendix C)."""
