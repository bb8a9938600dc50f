"""Machine checks of the paper, of a user's activation and of a user's own claims."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `--help` does not wait for sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
