"""What the library says of a network's kernels, confirmed in mpmath."""

from proofs_checks import Exact
from proofs_checks.decay.laws import shifted
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, crossed, network
from proofs_checks.definitions.networks import KINDS
from proofs_checks.item import Item
from proofs_checks.library.claims import claim_case_table, claim_constants, claim_eigenvalues, claim_rates
from proofs_checks.library.derived import derived_decay, derived_space
from symbolic_nk.symbols import x

PLAIN = {"skip": 0, "normalize": False}
CASES = crossed([network("hardtanh", 2, BIASED, d=2, **PLAIN), network("elu", 2, BIAS_FREE, d=1, **PLAIN)], kind=KINDS)

eigenvalues = Item("library-eigenvalues", "Eigenvalues", hypotheses=[DEFINED])
claim_eigenvalues(eigenvalues, "eigenvalues gives the μ_l of the NNGP and of the NTK.", CASES, name="low degrees")

rate = Item("library-rate", "The decay of the eigenvalues, and the RKHS", hypotheses=[DEFINED])
claim_rates(rate, "The eigenvalues of each parity fall as decay says.", CASES)
claim_constants(rate, "The constant of each power law is the one that decay gives.", CASES)
claim_case_table(
    rate, "For plain layers, they are those of Theorem D.10.", ["sign", "elu", "tanh", x**4 + x], (2, 3, 6)
)

rate.claim("RKHS", "rkhs is the space that Lemma 2 gives for that decay.")
rate.evidence(
    Exact,
    cases=CASES,
    computed=derived_decay,
    claimed=derived_space,
    how="The rates, which the first part measures, are turned into Sobolev orders.",
)
rate.wrong("half an order more", claimed=lambda net, d: shifted(derived_space(net, d), 1))
