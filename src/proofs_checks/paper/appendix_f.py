"""Appendix F: the cited theorem behind Theorem 14."""

from proofs_checks import NotCheckable
from proofs_checks.item import Item

F1 = Item(
    "theorem-F.1",
    "When a Gaussian process has paths in a Hilbert space",
    hypotheses=["H1 and H2 are Hilbert spaces on a set T", "X is a centred Gaussian process with the RKHS H1"],
)

_CITED = (
    "It is a cited theorem of measure theory in infinite dimension. "
    "H2 must be an RKHS, which the printed hypotheses leave out."
)

F1.claim("a)", "If H1 embeds in H2 by a Hilbert–Schmidt map, a version of X lies in H2 almost surely.")
F1.evidence(NotCheckable, _CITED)

F1.claim("b)", "Otherwise each version of X lies in H2 with probability 0.")
F1.evidence(NotCheckable, _CITED)
