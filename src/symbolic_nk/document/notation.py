"""What the names in exported LaTeX mean. A document ends with the meanings of those that it uses."""

import re

_SPHERE = r"\\mathbb\{S\}"
# A pattern of LaTeX that uses a name, and the name's meaning.
_MEANINGS = {
    r"\\varphi(?!_\\text)": r"$\varphi$ is the activation.",
    r"\\varphi_\\text": r"$\varphi_\text{even}$ and $\varphi_\text{odd}$ are the activation's even and odd parts.",
    r"\\hat\\varphi": r"$\hat\varphi$ is its dual.",
    r"\\kappa(?!_)": r"$\kappa(t)$ is the kernel at the inner product $t$.",
    r"\\mathcal\{H\}_k": r"$\mathcal{H}_k$ is the kernel's RKHS.",
    r"\$d = |" + _SPHERE: r"$\mathbb{S}^d$ is the unit sphere in $\mathbb{R}^{d+1}$.",
    r"depth \} ?L|\bL ?=": r"$L$ counts the layers with weights.",
    r"\\sigma ?_\{?w": r"$\sigma_w$ scales the weights.",
    r"\\mathrm\{critical\}": r"A critical $\sigma_w$ puts a network on its edge of chaos.",
    r"\\sigma ?_\{?b": r"$\sigma_b$ scales the biases.",
    r"\\sigma ?_\{?i": r"$\sigma_i$ is the biases' initial spread.",
    r"(?<![a-z\\])s\(\\varphi": r"The smoothness $s$ is the lowest order of a jump or a fractional power.",
    r"\\Delta_\{": r"$\Delta_k$ is the jump of the derivative of order $k$, right side minus left.",
    r"\$a_[n0]": r"$a_n$ is the coefficient of the orthonormal Hermite polynomial of degree $n$.",
    r"\\varepsilon": r"$\varepsilon$ is the distance of the correlation $t$ from $1$ or $-1$.",
    r"\\mu ?_\{?l": r"$\mu_l$ is the eigenvalue of the spherical harmonics of degree $l$.",
    r"(?<![a-z\\])q_\{": r"$q_l$ is the variance in layer $l$.",
    r"(?s)\A(?!.*q is the variance of).*(?:\\chi = |Fixed points)": r"At a fixed point, a layer keeps the variance $q$ "
    r"and multiplies a gradient's squared size by $\chi$.",
    r"\bH\^": r"$H^r$ is the Sobolev space of order $r$.",
    r"\\mathcal\{F\}": r"$\mathcal{F}_\mathrm{even}$ and $\mathcal{F}_\mathrm{odd}$ are the even and odd functions.",
    r"(?s)\A(?!.*polynomial of degree m).*\\mathcal\{P\}": r"$\mathcal{P}_m$ means polynomials of degree up to $m$.",
    r"(?s)\A(?!.*polynomial of degree m).*\\mathcal\{P\}_\{- ?\\infty": r"$\mathcal{P}_{-\infty}$ is zero.",
    r"class[ }].*weight": r"A class with the weight $w_l$ holds the $f$ with $\sum_l w_l \|f_l\|^2 < \infty$, where "
    r"$f_l$ is the part of degree $l$.",
    r"\brate\b": r"The rate is the $r$ of eigenvalues that fall like $\exp(-r l^{2/3})$ in a Gevrey-3/2 class, and "
    r"like $\exp(-r l)$ in an analytic one.",
    r"operatorname\{erfc\}": r"$\operatorname{erfc} = 1 - \operatorname{erf}$.",
    r"operatorname\{erfi\}": r"$\operatorname{erfi}(z) = -i \operatorname{erf}(iz)$.",
    r"\\Phi_2": r"$\Phi_2(h, k; \rho)$ is the joint distribution of two standard normals of correlation $\rho$.",
    r"\\mathrm\{He\}": r"$\mathrm{He}_n$ is the probabilists' Hermite polynomial.",
    r"\\mathcal\{N\}": r"$\mathbb{E}[f \mid x \sim \mathcal{N}(0, q)]$ is a mean over a normal $x$ of variance $q$.",
    r"\\rho = ": r"$\rho$ is the correlation of $u$ and $v$.",
    r"operatorname\{fp\}": r"$\operatorname{fp}$ is Hadamard's finite part.",
    r"operatorname\{zero\}": r"$\operatorname{zero}_c(f)$ is the zero of $f(x)$ next to $c$.",
    r"operatorname\{solution\}": r"$\operatorname{solution}_{x > c}$ is the least $x > c$ that solves the equation.",
    r"operatorname\{sing\}": r"$\operatorname{sing}$ is the term with the lowest fractional power.",
    r"(?i)Assumption 4|\btheorem\b|\blemma\b": r"``The paper'', with its theorems and assumptions, is Holzm\"uller and "
    r"Sch\"olpple, \emph{Beyond ReLU}, arXiv 2506.22429.",
}


def meanings(latex: str) -> str:
    r"""Return a sentence for each name that the LaTeX uses.

    >>> print(meanings("$H^{2}$"))
    $H^r$ is the Sobolev space of order $r$.
    """
    return " ".join(meaning for pattern, meaning in _MEANINGS.items() if re.search(pattern, latex))
