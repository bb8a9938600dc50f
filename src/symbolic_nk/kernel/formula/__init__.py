"""Kernels given by a formula in t."""
