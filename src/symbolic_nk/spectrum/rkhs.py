"""The RKHS of a kernel on S^d (Lemma 2), and the smoothness of its Gaussian process (Theorem 14)."""

from dataclasses import dataclass

import sympy

from symbolic_nk.document.blocks import Math
from symbolic_nk.errors import Undecided
from symbolic_nk.spectrum.decay import Basis, Typeset, superscript


@dataclass(frozen=True, repr=False)
class ParitySpace(Typeset):
    """The even or the odd functions of an RKHS.

    Attributes
    ----------
    order : sympy.Expr or None
        The Sobolev order; ``sympy.oo`` if they are smoother than every order, None if they are polynomials.
    last_degree : int or None
        The highest degree of those polynomials; None if there is only the zero function.
    missing : tuple of int
        The degrees whose harmonics are left out, since their eigenvalue is 0. A neural kernel has none.
    """

    order: sympy.Expr | None
    last_degree: int | None = None
    missing: tuple[int, ...] = ()

    @property
    def is_zero(self) -> bool:
        """Whether the zero function is the only one."""
        return self.order is None and self.last_degree is None

    def _written(self, d: sympy.Expr | None = None, parity: str = "") -> Math:
        if self.is_zero:
            return Math("{0}", r"\{0\}")
        if self.order is None:
            text, latex = f"P_{self.last_degree}", rf"\mathcal{{P}}_{{{self.last_degree}}}"
        elif self.order is sympy.oo:
            text, latex = "a dense subspace of every H^r", r"\text{a dense subspace of every } H^r"
        else:
            text, latex = f"H^{superscript(self.order).text}", f"H^{{{superscript(self.order).latex}}}"
        if self.order is not None and d is not None:
            text, latex = f"{text}(S^{superscript(d).text})", rf"{latex}(\mathbb{{S}}^{{{superscript(d).latex}}})"
        if parity:
            text, latex = f"{text} ∩ F_{parity}", rf"{latex} \cap \mathcal{{F}}_{{\mathrm{{{parity}}}}}"
        if degrees := ", ".join(map(str, self.missing)):
            without = " without degrees " if len(self.missing) > 1 else " without degree "
            text, latex = text + without + degrees, rf"{latex} \text{{{without}}} {degrees}"
        return Math(text, latex)


@dataclass(frozen=True, repr=False)
class PathSmoothness(Typeset):
    """The supremum `order` of the Sobolev orders of a Gaussian process's paths, and its `basis`.

    A finite supremum is not attained.
    """

    order: sympy.Expr
    basis: Basis

    def _written(self) -> Math:
        text, latex = "paths in H^r for every r", r"\text{paths in } H^r \text{ for every } r"
        if self.order is sympy.oo:
            return Math(text, latex)
        return Math(f"{text} < {self.order}", f"{latex} < {superscript(self.order).latex}")


@dataclass(frozen=True, repr=False)
class RKHS(Typeset):
    """The RKHS of a kernel on S^d, up to equivalence of norms.

    `even` and `odd` are its even and its odd functions. `basis` and `d` are as in a `Decay`.
    """

    even: ParitySpace
    odd: ParitySpace
    basis: Basis
    d: sympy.Expr

    @property
    def paths(self) -> PathSmoothness:
        """The smoothness of the paths of the centred Gaussian process, with what it rests on.

        A path's squared H^r norm is Σ N_{l,d} μ_l (l + 1)^(2r) times independent chi-squares of mean 1.
        That is finite almost surely if its mean is, and otherwise almost never: the rougher parity decides.
        Theorem 14 says so only where the RKHS is a whole Sobolev space of an order above d.
        """
        orders = [part.order - self.d / 2 for part in (self.even, self.odd) if part.order not in (None, sympy.oo)]
        order = sympy.Min(*orders)
        whole = self.even == self.odd and order is not sympy.oo
        covered = whole and (order - self.d / 2).is_positive
        return PathSmoothness(order, "extension" if self.basis == "theorem" and not covered else self.basis)

    def is_equivalent(self, other: "RKHS") -> bool:
        """Return whether both hold the same functions, and so have equivalent norms."""
        if (self.d, self.even, self.odd) != (other.d, other.even, other.odd):
            return False
        if sympy.oo in (self.even.order, self.odd.order):
            raise Undecided(
                "Both RKHSs are smoother than every Sobolev space, and the theory does not compare such "
                "spaces. Compare their eigenvalues, or their .measured_decay(d)."
            )
        return True

    def _written(self) -> Math:
        even, odd = self.even, self.odd
        low, high = sorted(-1 if part.last_degree is None else part.last_degree for part in (even, odd))
        if even.order == odd.order and high - low <= 1:
            whole = ParitySpace(even.order, high if high >= 0 else None, tuple(sorted(even.missing + odd.missing)))
            return whole._written(self.d)
        left, right = even._written(self.d, "even"), odd._written(self.d, "odd")
        if even.is_zero or odd.is_zero:
            return right if even.is_zero else left
        return Math(f"({left.text}) ⊕ ({right.text})", rf"\left({left.latex}\right) \oplus \left({right.latex}\right)")
