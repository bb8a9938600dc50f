"""Gram matrices under differential operators: jets, and what one layer does to them."""
