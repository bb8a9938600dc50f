"""The paper's 64 items, by section.

In an appendix, the number in a file's name is that of its first item: Lemma C.11 is in ``appendix_c_10_mix_terms``.
"""
