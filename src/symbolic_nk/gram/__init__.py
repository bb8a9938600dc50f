"""The float64 engine for data: rows, tables over the angle, and one layer's dual on pairs of rows."""
