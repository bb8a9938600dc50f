"""The meaning of a syntax tree of Python, found without running it."""
