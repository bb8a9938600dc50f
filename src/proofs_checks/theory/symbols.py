"""The variables that the proofs share. A name always has the same range."""

import sympy

from proofs_checks.proving.formulas import Constant

HALF = sympy.S.Half
BOTH = [0, 1]  # The parities: even and odd.

# Whole numbers from 0 on, from 1 on, and of either sign.
i, j, k, l, m, n, p, r = sympy.symbols("i j k l m n p r", integer=True, nonnegative=True)
d, L = sympy.symbols("d L", integer=True, positive=True)
z = sympy.Symbol("z", integer=True)

# Real numbers.
a, b, c, e, q, t, x, y, tau = sympy.symbols("a b c e q t x y τ", real=True)
alpha, beta, gamma, delta, nu, rho = sympy.symbols("α β γ δ ν ρ", real=True)
alpha2, beta2, tau2 = sympy.symbols("α_2 β_2 τ_2", real=True)

# Functions and sequences.
f, g, h, u, v, w, phi = sympy.symbols("f g h u v w φ", real=True)

sigma_w = Constant("σ_w", positive=True)
sigma_b, sigma_i = Constant("σ_b", nonnegative=True), Constant("σ_i", nonnegative=True)

AN_END = sympy.Or(sympy.Eq(tau, 1), sympy.Eq(tau, -1))
