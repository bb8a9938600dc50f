"""The three variables: an activation's argument, a kernel's, and the distance from t = ±1."""

import sympy


class KernelVariable(sympy.Symbol):
    """A symbol that equals none of the caller's, so a parameter named ``t`` or ``eps`` stays a parameter."""

    __slots__ = ()


x = sympy.Symbol("x", real=True)
t = KernelVariable("t", real=True)
eps = KernelVariable("eps", positive=True)
