"""Dot-product kernels on the sphere: eigenvalues, decay, RKHS and sample paths."""
