"""Results in a terminal, on the page of verdicts, and in LaTeX."""
