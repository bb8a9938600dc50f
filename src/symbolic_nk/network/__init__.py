"""The layer recursion and the kernels of infinitely wide networks (Appendix D)."""
