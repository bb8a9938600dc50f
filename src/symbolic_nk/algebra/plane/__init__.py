"""A real formula in the complex plane: its nearest singularities, and its growth."""
