"""Signal propagation: what many equal layers do to the variance of one input, and to the correlation of two."""
