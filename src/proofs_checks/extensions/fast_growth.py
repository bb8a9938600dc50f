"""Activations that grow faster than every polynomial, and so fall outside Assumption 4."""

from sympy import S

from proofs_checks import ASSUMPTION_4, Hypothesis
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, ZERO_INITIALISED, crossed, network
from proofs_checks.definitions.networks import KINDS
from proofs_checks.item import Item
from proofs_checks.library.claims import claim_case_table, claim_constants, claim_eigenvalues, claim_rates

GROWS_FAST = Hypothesis(
    "φ fails Assumption 4 by its growth alone",
    lambda phi: not ASSUMPTION_4.test(phi) and all(kink == 0 for kink in phi.kinks),
)
SMALL = {"sigma_w": S.Half, "sigma_b": S.Half, "sigma_i": 1}
FAST = crossed(
    [
        network("max(0, exp(x) - 1)", 2, BIASED, d=2),
        network("exp(abs(x))", 2, SMALL, d=1),
        network("celu(alpha=-1)", 2, BIAS_FREE, d=3),
        network("exp", 3, SMALL, d=2),
        network("sinh(x)", 2, ZERO_INITIALISED, d=1),
    ],
    kind=KINDS,
)

item = Item(
    "extension-fast-growth",
    "Activations that grow fast",
    hypotheses=[GROWS_FAST, DEFINED, "each derivative has Gaussian moments at the layers' variances"],
    uses=["assumption-4", "theorem-D.10"],
)
claim_eigenvalues(item, "The library's eigenvalues are those of the definitions.", [FAST[1], FAST[6]])
claim_rates(item, "Each parity of the eigenvalues decays as the library derives.", FAST)
claim_case_table(item, "Theorem D.10 holds word for word.", ["exp", "sinh(x)", "max(0, exp(x) - 1)"])
claim_constants(item, "The constants of the power laws are right.", FAST)
