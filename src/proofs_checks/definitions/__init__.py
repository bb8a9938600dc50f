"""What the paper defines, computed straight from its definitions: classes, duals, kernels and eigenvalues."""
