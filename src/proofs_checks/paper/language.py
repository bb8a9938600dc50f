"""The language in which the proofs are written. A file of proofs imports all of it, and mypy checks the names.

Capitals, such as `MEHLER`, are facts. Capitalised words, such as `Dual`, are notions. Both are declared in `theory/`.
"""

# ruff: noqa: F401
from sympy import Abs, And, Lambda, Max, Min, Not, Or, Rational, S, Symbol, exp, factorial, floor, pi, sqrt

from proofs_checks.cases import Hypothesis, grid
from proofs_checks.decay.networks import *
from proofs_checks.evidence.proof import Sampled
from proofs_checks.integrals.branches import Branches, activations, branches, literal, reference, repu
from proofs_checks.item import Item
from proofs_checks.proving.formulas import *
from proofs_checks.proving.steps import Assumed, Defined, Identity, Let, Step, Textbook
from proofs_checks.statement import EDGE_CASE, ERROR, MISPRINT, TRANSCRIPTION
from proofs_checks.theory.activations import *
from proofs_checks.theory.classes import *
from proofs_checks.theory.degrees import *
from proofs_checks.theory.ends import *
from proofs_checks.theory.functions import *
from proofs_checks.theory.hermite import *
from proofs_checks.theory.networks import *
from proofs_checks.theory.series import *
from proofs_checks.theory.spaces import *
from proofs_checks.theory.spectra import *
from proofs_checks.theory.symbols import *
