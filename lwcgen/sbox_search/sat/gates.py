"""The SAT encoding of a gate count: each gate selects a function and a pair of earlier wires."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from lwcgen.ir.circuit import GATE_FUNCTIONS, INVERTERS, LINEAR_GATES
from lwcgen.ir.circuit_builder import Builder
from lwcgen.sbox_search.masks import complemented
from lwcgen.sbox_search.sat.cnf import FALSE, TRUE, Formula, mask_of, signed


@dataclass(frozen=True)
class Specification:
    """The truth tables to compute. Their `rows` may be only some of the inputs' values."""

    rows: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    free_inputs: bool = False
    free_outputs: bool = False


@dataclass(frozen=True)
class Network:
    """A decoded solution. Wires are numbered, the inputs first. Masks are as in a Circuit."""

    gates: tuple[tuple[str, int, int], ...]
    outputs: tuple[int, ...]
    input_mask: int
    output_mask: int

    def build(self, builder: Builder, inputs: Sequence[str]) -> list[str]:
        """Add the gates to `builder`, with a NOT for each bit of a mask. Returns the outputs."""
        wires = complemented(builder, inputs, self.input_mask)
        for op, first, second in self.gates:
            wires.append(builder.add(op, wires[first], wires[second]))
        return complemented(builder, [wires[wire] for wire in self.outputs], self.output_mask)


class GateEncoding:
    """Asks for a circuit of `count` gates or, unless `exactly`, of fewer.

    The symmetry breaking removes only circuits that have a twin of no greater cost: every gate is
    used, no gate repeats another, and gates stand in the order of their operands. So `exactly`
    settles a count only if the smaller ones are ruled out.
    """

    def __init__(
        self,
        specification: Specification,
        weights: Mapping[str, int],
        count: int,
        max_weight: int | None = None,
        max_depth: int | None = None,
        exactly: bool = True,
        max_and_depth: int | None = None,
    ) -> None:
        self.formula = formula = Formula()
        self._specification = specification
        self._input_flips = formula.flips(len(specification.inputs), specification.free_inputs)
        self._output_flips = formula.flips(len(specification.outputs), specification.free_outputs)
        self._values = [
            [signed(flip, ~table >> row & 1) for row in range(specification.rows)]
            for table, flip in zip(specification.inputs, self._input_flips, strict=True)
        ]
        self._kinds: list[dict[tuple[str, bool], int]] = []
        self._pairs: list[dict[tuple[int, int], int]] = []
        self._present = [TRUE] * count if exactly else formula.fresh(count)
        for earlier, later in pairwise(self._present):
            formula.add(earlier, -later)
        for present in self._present:
            self._add_gate(weights, present)
        self._taps = list(map(self._add_output, specification.outputs, self._output_flips))
        self._break_symmetries()
        if max_weight is not None:
            self._limit_weight(weights, max_weight)
        if max_depth is not None:
            self._limit_depth(max_depth)
        if max_and_depth is not None:
            self._limit_and_depth(max_and_depth)

    def _add_gate(self, weights: Mapping[str, int], present: int) -> None:
        formula, wires = self.formula, len(self._values)
        # A kind is a gate, and whether its operands are swapped.
        kinds = {
            (op, swapped): formula.variable()
            for op in weights
            for swapped in ((False, True) if op in ("andn", "orn") else (False,))
        }
        pairs = {(a, b): formula.variable() for b in range(wires) for a in range(b + 1)}
        formula.exactly_one([-present, *kinds.values()])
        formula.exactly_one([-present, *pairs.values()])
        # A gate of one wire is a NOT or a constant, and a cheap NOT makes constants useless.
        has_cheap_not = weights.get("not") == min(weights.values())
        useful = INVERTERS if has_cheap_not else weights.keys() - {"and", "or"}
        of_one_wire = [variable for (op, _), variable in kinds.items() if op in useful]
        for (a, b), selected in pairs.items():
            if a == b:
                formula.add(-selected, *of_one_wire)
            elif "not" in weights:
                formula.add(-selected, -kinds["not", False])

        function = {}
        for bits in product((0, 1), repeat=2):
            function[bits] = formula.variable()
            for (op, swapped), kind in kinds.items():
                result = GATE_FUNCTIONS[op](*(bits[::-1] if swapped else bits)) & 1
                formula.add(-kind, signed(function[bits], result))
        values = formula.fresh(self._specification.rows)
        for ((a, b), selected), (bits, result) in product(pairs.items(), function.items()):
            if a == b and bits[0] != bits[1]:
                continue
            for value, first, second in zip(values, self._values[a], self._values[b], strict=True):
                unless = -selected, -signed(first, bits[0]), -signed(second, bits[1])
                formula.add(*unless, -value, result)
                formula.add(*unless, value, -result)
        self._kinds.append(kinds)
        self._pairs.append(pairs)
        self._values.append(values)

    def _add_output(self, table: int, flip: int) -> list[int]:
        formula = self.formula
        taps = formula.fresh(len(self._values))
        formula.add(*taps)
        for tap, present in zip(taps[len(self._input_flips) :], self._present, strict=True):
            formula.add(-tap, present)
        for tap, values in zip(taps, self._values, strict=True):
            formula.require_table(tap, values, table, flip)
        return taps

    def _break_symmetries(self) -> None:
        formula, first_gate = self.formula, len(self._specification.inputs)
        for index, pairs in enumerate(self._pairs):
            wire = first_gate + index
            later = self._pairs[index + 1 :]
            readers = [v for others in later for pair, v in others.items() if wire in pair]
            formula.add(-self._present[index], *readers, *(taps[wire] for taps in self._taps))
            if not later:
                continue
            for ((a, b), selected), ((c, d), following) in product(pairs.items(), later[0].items()):
                if (d, c) < (b, a):
                    formula.add(-selected, -following)
            kinds, next_kinds = self._kinds[index].values(), list(self._kinds[index + 1].values())
            for (pair, selected), (place, kind) in product(pairs.items(), enumerate(kinds)):
                formula.add(-selected, -later[0][pair], -kind, *next_kinds[place + 1 :])

    def _limit_weight(self, weights: Mapping[str, int], limit: int) -> None:
        """Caps the sum of the gates' weights, which are counted in unary."""
        formula, counted = self.formula, []
        for kinds, present in zip(self._kinds, self._present, strict=True):
            lightest = min(weights.values())
            units = [present] * lightest + formula.fresh(max(weights.values()) - lightest)
            for (op, _), kind in kinds.items():
                for unit in units[: weights[op]]:
                    formula.add(-kind, unit)
            counted += units
        formula.at_most(limit, counted)

    def _limit_depth(self, limit: int) -> None:
        """Caps the depth. `deeper[wire][k]` says that the wire is over k gates deep."""
        formula = self.formula
        deeper = [[FALSE] * (limit + 1) for _ in self._specification.inputs]
        for pairs, present in zip(self._pairs, self._present, strict=True):
            levels = [*formula.fresh(limit), FALSE]
            formula.add(-present, levels[0])
            for (pair, selected), k in product(pairs.items(), range(limit)):
                for operand in set(pair):
                    formula.add(-selected, -deeper[operand][k], levels[k + 1])
            deeper.append(levels)

    def _limit_and_depth(self, limit: int) -> None:
        """`reached[wire][k]` says that a path to the wire has k nonlinear gates."""
        formula = self.formula
        reached = [[TRUE, *[FALSE] * (limit + 1)] for _ in self._specification.inputs]
        for pairs, kinds in zip(self._pairs, self._kinds, strict=True):
            levels, is_nonlinear = [TRUE, *formula.fresh(limit), FALSE], formula.variable()
            for (op, _), kind in kinds.items():
                formula.add(-kind, TRUE if op in LINEAR_GATES else is_nonlinear)
            for (pair, selected), k in product(pairs.items(), range(limit + 1)):
                for operand in set(pair):
                    formula.add(-selected, -reached[operand][k], levels[k])
                    formula.add(-selected, -reached[operand][k], -is_nonlinear, levels[k + 1])
            reached.append(levels)

    def decode(self, true: Container[int]) -> Network:
        gates = []
        for kinds, pairs, present in zip(self._kinds, self._pairs, self._present, strict=True):
            if present not in true:
                break
            op, swapped = next(kind for kind, variable in kinds.items() if variable in true)
            a, b = next(pair for pair, variable in pairs.items() if variable in true)
            gates.append((op, b, a) if swapped else (op, a, b))
        outputs = (next(w for w, tap in enumerate(taps) if tap in true) for taps in self._taps)
        masks = mask_of(self._input_flips, true), mask_of(self._output_flips, true)
        return Network(tuple(gates), tuple(outputs), *masks)
