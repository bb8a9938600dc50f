"""Lemma D.6: a kernel on a larger sphere has no gaps among its eigenvalues on a smaller one."""

from sympy import And

from proofs_checks import Part, Proof, Statement, Variant, grid
from proofs_checks.definitions.polynomials import gegenbauer
from proofs_checks.proving.formulas import If
from proofs_checks.proving.steps import Step
from proofs_checks.theory import spectra
from proofs_checks.theory.spectra import Eigenvalue, IsContinuous, IsKernel
from proofs_checks.theory.symbols import d, f, j, l

_HIGHER = [IsContinuous(f), IsKernel(f, d + 2)]
_FALLS = Step(
    "Along each parity the eigenvalues on S^d fall.",
    Eigenvalue(f, d, l + 2 * j) <= Eigenvalue(f, d, l),
    [
        spectra.DIMENSION_WALK(l=l + 2 * j - 2),
        Step(
            "Those on S^(d+2) are not negative.",
            Eigenvalue(f, d + 2, l) >= 0,
            spectra.SCHOENBERG(d=d + 2),
            given=_HIGHER,
        )(l=l + 2 * j - 2),
    ],
    given=_HIGHER,
    induction=j,
)
_DEFICIT = -Eigenvalue(f, d, l)
_D6 = Step(
    "They tend to 0, so none is negative.",
    And(IsKernel(f, d), If(Eigenvalue(f, d, l + 2 * j) > 0, Eigenvalue(f, d, l) > 0)),
    [_FALLS(j=[j, spectra.Small(f, d, l, _DEFICIT)]), spectra.BESSEL(e=_DEFICIT), spectra.SCHOENBERG],
    given=_HIGHER,
)

lemma_d6 = Statement(
    "lemma-D.6",
    "Strictly positive eigenvalues for kernels on spheres",
    parts=[
        Part(
            "",
            "If a continuous κ gives a kernel on S^(d+2), it gives one on S^d. There a positive eigenvalue makes all "
            "lower ones of its parity positive, so infinitely many positive ones make all positive.",
            Proof(_D6, cases=grid(f=[gegenbauer(4, 3).as_expr(), gegenbauer(4, 1).as_expr()], d=[1], l=[0, 1], j=[2])),
            variants=[Variant("a kernel on S^d is enough", given=[IsContinuous(f), IsKernel(f, d)])],
        )
    ],
)
