"""From LaTeX to a formula in plain text."""
