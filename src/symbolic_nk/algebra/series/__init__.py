"""Sparse series in fractional powers that carry their own error order (Appendix B)."""
