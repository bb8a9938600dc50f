"""Real functions of one variable: their pieces, zeros, series and growth. Activations and kernels share it."""
