"""Activations: pieces, kinks, jumps, parity, and the catalogue."""
