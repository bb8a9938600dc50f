"""A network's values and eigenvalues in float64, from sums in which little cancels, with an estimate of their error."""
