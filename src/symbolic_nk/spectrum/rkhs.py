"""The RKHS of a kernel on S^d (Lemma 2), and the smoothness of its Gaussian process (Theorem 14)."""

from dataclasses import dataclass

import sympy

from symbolic_nk.errors import Undecided
from symbolic_nk.spectrum.decay import PARITIES, Basis

# How each part of a space is written: as text, and in LaTeX.
_NOTATION = {
    "zero": ("{{0}}", r"\{{0\}}"),
    "polynomials": ("P_{}", r"\mathcal{{P}}_{{{}}}"),
    "sobolev": ("H^{}", "H^{{{}}}"),
    "smooth": ("a dense subspace of every H^r", r"\text{{a dense subspace of every }} H^r"),
    "sphere": ("(S^{})", r"(\mathbb{{S}}^{{{}}})"),
    "parity": (" ∩ F_{}", r" \cap \mathcal{{F}}_{{\mathrm{{{}}}}}"),
    "missing": (" without degree{} {}", r" \text{{ without degree{} }} {}"),
    "direct sum": ("({}) ⊕ ({})", r"\left({}\right) \oplus \left({}\right)"),
}


@dataclass(frozen=True, repr=False)
class ParitySpace:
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

    def __repr__(self) -> str:
        return _space(self, None, latex=False)

    def _repr_latex_(self) -> str:
        return f"${_space(self, None, latex=True)}$"


@dataclass(frozen=True, repr=False)
class PathSmoothness:
    """The supremum `order` of the Sobolev orders of a Gaussian process's paths, and its `basis`.

    A finite supremum is not attained.
    """

    order: sympy.Expr
    basis: Basis

    def __repr__(self) -> str:
        return "paths in H^r for every r" + ("" if self.order is sympy.oo else f" < {self.order}")

    def _repr_latex_(self) -> str:
        bound = "" if self.order is sympy.oo else f" < {_number(self.order, latex=True)}"
        return rf"$\text{{paths in }} H^r \text{{ for every }} r{bound}$"


@dataclass(frozen=True, repr=False)
class RKHS:
    """The RKHS of a kernel on S^d, up to equivalence of norms.

    Attributes
    ----------
    even, odd : ParitySpace
        Its even and its odd functions.
    basis : {"theorem", "extension", "numerical"}
    d : sympy.Expr
        The sphere's dimension.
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

    def _written(self, latex: bool) -> str:
        even, odd = self.even, self.odd
        ends = sorted(-1 if part.last_degree is None else part.last_degree for part in (even, odd))
        if even.order == odd.order and (even.order is not None or ends[1] - ends[0] <= 1):
            last = ends[1] if ends[1] >= 0 else None
            return _space(ParitySpace(even.order, last, tuple(sorted(even.missing + odd.missing))), self.d, latex)
        parts = [
            _space(part, self.d, latex, name)
            for name, part in zip(PARITIES, (even, odd), strict=True)
            if not part.is_zero
        ]
        return parts[0] if len(parts) == 1 else _NOTATION["direct sum"][latex].format(*parts)

    def __repr__(self) -> str:
        return self._written(latex=False)

    def _repr_latex_(self) -> str:
        return f"${self._written(latex=True)}$"


def _number(value: sympy.Expr, latex: bool) -> str:
    if latex:
        return sympy.latex(value, fold_short_frac=True)
    return str(value) if value.is_Integer or value.is_Symbol else f"({value})"


def _space(part: ParitySpace, d: sympy.Expr | None, latex: bool, parity: str = "") -> str:
    def written(name: str, *values: object) -> str:
        return _NOTATION[name][latex].format(*values)

    if part.is_zero:
        return written("zero")
    if part.order is None:
        text = written("polynomials", part.last_degree)
    else:
        text = written("smooth") if part.order is sympy.oo else written("sobolev", _number(part.order, latex))
        text += "" if d is None else written("sphere", _number(d, latex))
    if parity:
        text += written("parity", parity)
    if part.missing:
        text += written("missing", "s" * (len(part.missing) > 1), ", ".join(map(str, part.missing)))
    return text
