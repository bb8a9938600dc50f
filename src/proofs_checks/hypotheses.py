"""Hypotheses that many statements share."""

import sympy

from proofs_checks.cases import Hypothesis

ASSUMPTION_4 = Hypothesis("φ satisfies Assumption 4", lambda phi: phi.assumption_4.holds)
FINITE_SMOOTHNESS = Hypothesis("φ has finite smoothness", lambda phi: phi.smoothness != sympy.oo)
