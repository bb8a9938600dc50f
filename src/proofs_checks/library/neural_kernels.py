"""What the library says of a network's kernels, confirmed in mpmath."""

from proofs_checks import Exact, Part, Statement, Variant
from proofs_checks.decay.laws import derived_decay, derived_space, shifted
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, KINDS, crossed, network, of_net
from proofs_checks.decay.spot_checks import derived_constants, derived_rates, spot_check

PLAIN = {"skip": 0, "normalize": False}
CASES = crossed([network("hardtanh", 2, BIASED, d=2, **PLAIN), network("elu", 2, BIAS_FREE, d=1, **PLAIN)], kind=KINDS)

eigenvalues = Statement(
    "library-eigenvalues",
    "Eigenvalues",
    hypotheses=[DEFINED],
    parts=[spot_check("low degrees", "eigenvalues gives the μ_l of the NNGP and of the NTK.", CASES)],
)

rate = Statement(
    "library-rate",
    "The decay of the eigenvalues, and the RKHS",
    hypotheses=[DEFINED],
    parts=[
        derived_rates("The eigenvalues of each parity fall as decay says.", CASES),
        derived_constants("The constant of each power law is the one that decay gives.", CASES),
        Part(
            "RKHS",
            "rkhs is the space that Lemma 2 gives for that decay.",
            Exact(
                cases=CASES,
                computed=of_net(lambda net, d: derived_decay(net.kernel, d)),
                claimed=of_net(lambda net, d: derived_space(net.kernel, d)),
                how="The rates, which the first part measures, are turned into Sobolev orders.",
            ),
            variants=[
                Variant("half an order more", claimed=of_net(lambda net, d: shifted(derived_space(net.kernel, d), 1)))
            ],
        ),
    ],
)
