"""The SAT encoding of multiplicative complexity: at most so many ANDs, with XOR and NOT free."""

from collections.abc import Container, Iterable, Sequence
from functools import reduce
from itertools import product

from lwcgen.ir.circuit import Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import SBox, input_columns
from lwcgen.sbox_search.sat.cnf import FALSE, Formula, constant, signed


class AndEncoding:
    """Each AND multiplies two sums of the inputs and earlier ANDs, and each output is such a sum.

    Only the span of the wires matters. Adding 1 to an operand changes the product by the other
    operand, so sums need no constant. Any two of a, b and a + b give the same span, so the
    operands are taken in reduced echelon form.
    """

    def __init__(self, sbox: SBox, count: int, max_depth: int | None = None) -> None:
        self.formula = formula = Formula()
        self._sbox = sbox
        rows = range(1, len(sbox.table))
        wires = [
            [constant(column >> row & 1) for row in rows] for column in input_columns(sbox.inputs)
        ]
        self._operands = []
        for _ in range(count):
            first, second = formula.fresh(len(wires)), formula.fresh(len(wires))
            self._require_echelon(first, second)
            self._operands.append((first, second))
            products = map(formula.both, self._sum(first, wires), self._sum(second, wires))
            wires.append(list(products))
        self._outputs = [formula.fresh(len(wires)) for _ in range(sbox.outputs)]
        for chosen, column in zip(self._outputs, sbox.columns(), strict=True):
            for row, value in zip(rows, self._sum(chosen, wires), strict=True):
                formula.add(signed(value, (column >> row ^ column) & 1))
        if max_depth is not None:
            self._limit_depth(max_depth)

    def _limit_depth(self, limit: int) -> None:
        """`deeper[k]` says that an AND lies behind more than k others."""
        formula, earlier = self.formula, list[list[int]]()
        for operands in self._operands:
            deeper = [*formula.fresh(max(limit - 1, 0)), FALSE]
            for chosen, k in product(operands, range(len(deeper))):
                for variable, other in zip(chosen[self._sbox.inputs :], earlier, strict=True):
                    formula.add(-variable, -other[k - 1] if k else FALSE, deeper[k])
            earlier.append(deeper)

    def _sum(self, chosen: Sequence[int], wires: Sequence[Sequence[int]]) -> list[int]:
        formula = self.formula
        return [
            reduce(formula.differ, map(formula.both, chosen, row), FALSE)
            for row in zip(*wires, strict=True)
        ]

    def _require_echelon(self, first: Sequence[int], second: Sequence[int]) -> None:
        """`first` starts before `second`, and lacks the wire that `second` starts with."""
        for i, (a, b) in enumerate(zip(first, second, strict=True)):
            self.formula.add(-b, *first[:i])
            self.formula.add(-b, -a, *second[:i])

    def decode(self, true: Container[int], gates: Iterable[str]) -> Circuit:
        builder = Builder(self._sbox.inputs, gates)
        wires = [f"x{i}" for i in range(self._sbox.inputs)]

        def total(chosen: Sequence[int]) -> str:
            terms = (wire for wire, variable in zip(wires, chosen, strict=True) if variable in true)
            return reduce(lambda a, b: builder.gate("xor", a, b), terms, "0")

        for first, second in self._operands:
            wires.append(builder.gate("and", total(first), total(second)))
        return builder.finish(
            [
                builder.gate("xor", total(chosen), str(self._sbox.table[0] >> j & 1))
                for j, chosen in enumerate(self._outputs)
            ]
        )
