"""Exact real numbers: their names, their normal form, and the one test of their sign."""
