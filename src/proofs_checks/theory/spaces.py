"""Spaces of functions on S^d: RKHSs, Sobolev spaces and polynomials, and their even (r = 0) and odd (r = 1) parts.

Two spaces are equivalent if they are equal as sets. For the cross-check a space is what it says of each parity:
the eigenvalues of a kernel, or the law that they would follow.
"""

from typing import Any

from sympy import And

from proofs_checks.decay import laws
from proofs_checks.proving.evaluation import needs
from proofs_checks.proving.formulas import Eq, If, Ne, function, predicate
from proofs_checks.proving.steps import Assumed, Let, Textbook
from proofs_checks.theory.degrees import A_PARITY, ENDLESS, NONE, AtMost
from proofs_checks.theory.spectra import Decays, Eigenvalues, EndsAt, Faster, Spec, eigenvalues
from proofs_checks.theory.symbols import a, alpha, b, d, e, f, g, n, q, r, u, v, z

_COMPARED_DEGREES = 6


@needs("is_users")
def _rkhs(kernel: Any, d: int, is_users: bool = False) -> Any:
    return tuple(eigenvalues(kernel, d, parity, is_users) for parity in (0, 1))


def _agree(own: Eigenvalues, other: Any) -> bool:
    if isinstance(other, laws.Law):
        return own.follow(other)
    first, second = (mu.low(_COMPARED_DEGREES) for mu in (own, other))
    return all(abs(one - two) <= 1e-15 * (1 + abs(one)) for one, two in zip(first, second, strict=True))


def _is_inside(smaller: Any, larger: Any) -> bool:
    """Try an RKHS in every Sobolev space, or every polynomial in an RKHS: both mean a fast decay without zeros."""
    rkhs, space = (smaller, larger) if isinstance(smaller[0], Eigenvalues) else (larger, smaller)
    pairs = zip(rkhs, space, strict=True)
    return all(mu.follow(laws.FASTER_THAN_POWERS) for mu, law in pairs if law != laws.ZERO)


Rkhs = function("ℋ({0})", _rkhs)
Sobolev = function("H^{1:()}", lambda d, order: laws.sobolev(order))
Polynomials = function("P_{1:()}", lambda d, degree: laws.polynomials(degree))
InParity = function("{0} ∩ F_{1:()}", lambda space, parity: (laws.ZERO, space[1]) if parity else (space[0], laws.ZERO))
DirectSum = function("{0:()} ⊕ {1:()}", lambda even, odd: (even[0], odd[1]))
Equivalent = predicate("{0} ≅ {1}", lambda rkhs, space: all(map(_agree, rkhs, space)), stands_for=Eq)
Inside = predicate("{0} ⊂ {1}", _is_inside)
IsUniversal = predicate("{0} is universal on S^{1:()}", lambda kernel, d: _is_inside(_rkhs(kernel, d), laws.sobolev(1)))
HasPaths = predicate("the process of {0} on S^{1:()} has a version in H^{2:()} almost surely")
HasNoPaths = predicate("each version of the process of {0} on S^{1:()} is in H^{2:()} with probability 0")


def in_parts(space: Any) -> Any:
    return DirectSum(InParity(space, 0), InParity(space, 1))


_H, _MU = Rkhs(f, d), Spec(f, d, r)
_MERCER = "Mercer's theorem: the eigenvalues give the RKHS, degree by degree"
IN_TWO_PARTS = Textbook(
    "the Funk–Hecke formula: the spherical harmonics of degree l are polynomials with the parity of l",
    And(*(Eq(space, in_parts(space)) for space in (_H, Sobolev(d, q), Polynomials(d, z)))),
)
PARTWISE = Let(Inside(a, u), Inside(b, v)).by_textbook(
    "elementary algebra: a direct sum grows with its summands", Inside(DirectSum(a, b), DirectSum(u, v))
)
BY_EIGENVALUES = Let(A_PARITY).by_textbook(
    _MERCER,
    And(
        If(Eq(_MU, Spec(g, d, r)), Eq(InParity(_H, r), InParity(Rkhs(g, d), r))),
        If(EndsAt(Spec(f, d, 1 - r), 1 - r, NONE), Eq(_H, InParity(_H, r))),
        If(EndsAt(_MU, r, z), AtMost(NONE, z), Ne(z, ENDLESS), Eq(InParity(_H, r), InParity(Polynomials(d, z), r))),
        If(EndsAt(_MU, r, ENDLESS), Inside(InParity(Polynomials(d, n), r), InParity(_H, r))),
        If(Faster(_MU, r, 2 * q), Inside(InParity(_H, r), InParity(Sobolev(d, q), r))),
        If(EndsAt(Spec(f, d, 0), 0, ENDLESS), EndsAt(Spec(f, d, 1), 1, ENDLESS), IsUniversal(f, d)),
    ),
)
LEMMA_2 = Assumed(
    "lemma-2 for one parity",
    Eq(InParity(_H, r), InParity(Sobolev(d, q), r)),
    # This is more than the lemma states. Its proof gives it, since that compares two norms degree by degree.
    given=[Decays(_MU, r, 2 * q), q > d / 2, A_PARITY],
)
THEOREM_14 = Assumed(
    "theorem-14",
    And(If(e >= 0, HasNoPaths(f, d, d / 2 + alpha + e)), If(e > 0, e < alpha, HasPaths(f, d, d / 2 + alpha - e))),
    given=[Equivalent(_H, Sobolev(d, d + alpha)), alpha > 0],
)
NESTED = Textbook("the Sobolev spaces are nested", HasPaths(f, d, a), given=[HasPaths(f, d, b), a <= b])
