"""Proofs for all values of the parameters: formulas, the steps between them, and their checking."""
