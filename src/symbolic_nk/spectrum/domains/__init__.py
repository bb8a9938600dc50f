"""Eigenvalues and spaces on a box in R^m, by Weyl's law."""
