"""Lemma D.6: a kernel on a larger sphere has no gaps among its eigenvalues on a smaller one."""

from proofs_checks.definitions.polynomials import gegenbauer
from proofs_checks.paper.language import *

D6 = Item("lemma-D.6", "Strictly positive eigenvalues for kernels on spheres")


_HIGHER = [IsContinuous(f), IsKernel(f, d + 2)]
_FALLS = Let(*_HIGHER, induction=j).then(
    "Along each parity the eigenvalues on S^d fall.",
    Eigenvalue(f, d, l + 2 * j) <= Eigenvalue(f, d, l),
    [
        DIMENSION_WALK(l=l + 2 * j - 2),
        Let(*_HIGHER).then("Those on S^(d+2) are not negative.", Eigenvalue(f, d + 2, l) >= 0, SCHOENBERG(d=d + 2))(
            l=l + 2 * j - 2
        ),
    ],
)
_DEFICIT = -Eigenvalue(f, d, l)
_D6 = Let(*_HIGHER).then(
    "They tend to 0, so none is negative.",
    And(IsKernel(f, d), If(Eigenvalue(f, d, l + 2 * j) > 0, Eigenvalue(f, d, l) > 0)),
    [_FALLS(j=[j, Small(f, d, l, _DEFICIT)]), BESSEL(e=_DEFICIT), SCHOENBERG],
)

D6.claim(
    "",
    "If a continuous κ gives a kernel on S^(d+2), it gives one on S^d. There a positive eigenvalue makes all "
    "lower ones of its parity positive, so infinitely many positive ones make all positive.",
)
D6.proof(_D6, cases=grid(f=[gegenbauer(4, 3).as_expr(), gegenbauer(4, 1).as_expr()], d=[1], l=[0, 1], j=[2]))
D6.wrong("a kernel on S^d is enough", given=[IsContinuous(f), IsKernel(f, d)])
