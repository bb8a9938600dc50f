"""Quadrature rules in balls."""

from flint import arb

from symbolic_nk.numerics.gauss_legendre import Cell
from symbolic_nk.numerics.precision import precision


def test_a_rule_has_all_its_bits_after_a_call_with_fewer():
    cell = Cell(arb(-1), arb(1), 6)
    with precision(6401):
        cell.rule()
    with precision(6464):
        nodes, weights = cell.rule()
        assert abs((weights * nodes**10).sum() - arb(2) / 11) < arb(2) ** -6450
