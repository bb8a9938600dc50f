"""Sympy to floats or balls, panels, and the working precision."""
