"""Hypotheses that many statements share."""

import sympy

from proofs_checks.cases import Hypothesis
from proofs_checks.definitions.boundedness import Assumption4

ASSUMPTION_4 = Hypothesis("φ satisfies Assumption 4", lambda phi: Assumption4().excludes(phi) is None)
FINITE_SMOOTHNESS = Hypothesis("φ has finite smoothness", lambda phi: phi.smoothness != sympy.oo)
