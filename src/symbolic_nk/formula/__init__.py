"""Text to sympy, without running the text."""
