"""The kinds of evidence for a claim."""
