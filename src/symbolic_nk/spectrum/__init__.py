"""The eigenvalues of any dot-product kernel on the sphere, their decay, the RKHS and sample paths."""
