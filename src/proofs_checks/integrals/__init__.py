"""Gaussian integrals in mpmath, of functions that are given branch by branch."""
