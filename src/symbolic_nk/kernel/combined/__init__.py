"""Kernels that are built from others: sums, products and the Laplacian."""
