"""From a Python function, a module or a layer to a sympy expression, by following the operations that it runs."""
