"""From a user's text or number to an exact sympy expression."""
