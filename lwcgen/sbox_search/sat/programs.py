"""The SAT encoding of a two-operand program: each step selects an operation and two registers."""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import combinations, pairwise, product

from lwcgen.ir.sbox import SBox, input_columns
from lwcgen.ir.sbox_program import Instruction, Program
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.sat.cnf import FALSE, TRUE, Formula, mask_of, signed

_RESULTS: Mapping[str, Callable[[int, int], int]] = {
    "and": lambda dest, source: dest & source,
    "or": lambda dest, source: dest | source,
    "eor": lambda dest, source: dest ^ source,
    "com": lambda dest, _: 1 - dest,
    "mov": lambda _, source: source,
}


class _Step:
    """At most one of each list holds. A `com` has its dest as source, as has an `eor` that
    clears."""

    def __init__(self, formula: Formula, registers: int, present: int) -> None:
        self.present = present
        self.ops = dict(zip(_RESULTS, formula.fresh(len(_RESULTS)), strict=True))
        self.dests, self.sources = formula.fresh(registers), formula.fresh(registers)
        for choice in (self.ops.values(), self.dests, self.sources):
            formula.exactly_one([-present, *choice])
        self.reads = [
            -formula.both(-source, -formula.both(dest, -self.ops["mov"]))
            for dest, source in zip(self.dests, self.sources, strict=True)
        ]


class ProgramEncoding:
    """Asks for a program of at most `length` instructions, of which at least `gates` are no copy.

    The symmetry breaking spares some shortest program: each result is read, spare registers are
    taken in order, and of two independent neighbours the copy, or else the higher dest, comes last.
    """

    def __init__(self, sbox: SBox, goal: Goal, length: int, gates: int, max_cost: int) -> None:
        self.formula = formula = Formula()
        self._sbox, rows = sbox, range(len(sbox.table))
        constants = sum(column in (0, (1 << len(rows)) - 1) for column in sbox.columns())
        self._named = sbox.inputs if goal.any_register else max(sbox.inputs, sbox.outputs)
        registers = max(
            self._named,
            min(self._named + length - gates + constants, goal.max_registers or 1 << 20),
        )
        self._input_flips = formula.flips(sbox.inputs, goal.free_inputs)
        self._output_flips = formula.flips(sbox.outputs, goal.free_outputs)
        values = [
            [signed(flip, ~column >> row & 1) for row in rows]
            for column, flip in zip(input_columns(sbox.inputs), self._input_flips, strict=True)
        ] + [[FALSE] * len(rows)] * (registers - sbox.inputs)
        present = [TRUE] * min(gates, length) + formula.fresh(max(length - gates, 0))
        self._steps = [_Step(formula, registers, each) for each in present]
        for step in self._steps:
            values = self._run(step, values, bool(constants))
            self._keep_apart(values)
        self._taps = [
            formula.fresh(registers)
            if goal.any_register
            else [TRUE if r == j else FALSE for r in range(registers)]
            for j in range(sbox.outputs)
        ]
        for taps, column, flip in zip(self._taps, sbox.columns(), self._output_flips, strict=True):
            formula.add(*taps)
            for tap, own in zip(taps, values, strict=True):
                formula.require_table(tap, own, column, flip)
        self._follow_registers(registers, bool(constants))
        self._order_neighbours()
        copies = [step.ops["mov"] for step in self._steps]
        formula.at_most(max(length - gates, 0), copies)
        if goal.cost == "avr-pair":
            operations = [formula.both(s.present, -s.ops["mov"]) for s in self._steps]
            formula.at_most(max_cost, [*present, *operations])

    def _run(self, step: _Step, values: list[list[int]], may_clear: bool) -> list[list[int]]:
        formula, rows = self.formula, len(self._sbox.table)
        for dest, source in zip(step.dests, step.sources, strict=True):
            formula.add(-dest, -source, step.ops["com"], step.ops["eor"] if may_clear else FALSE)
            formula.add(-dest, -step.ops["com"], source)
        first, second, result = (formula.fresh(rows) for _ in range(3))
        for (op, chosen), a, b in product(step.ops.items(), (0, 1), (0, 1)):
            for x, y, z in zip(first, second, result, strict=True):
                formula.add(-chosen, -signed(x, a), -signed(y, b), signed(z, _RESULTS[op](a, b)))
        following = [formula.fresh(rows) for _ in values]
        for dest, source, old, new in zip(step.dests, step.sources, values, following, strict=True):
            self._equal_if(dest, old, first)
            self._equal_if(source, old, second)
            self._equal_if(dest, new, result)
            self._equal_if(-dest, new, old)
        return following

    def _equal_if(self, condition: int, these: Sequence[int], those: Sequence[int]) -> None:
        for (a, b), sign in product(zip(these, those, strict=True), (1, -1)):
            self.formula.add(-condition, sign * a, -sign * b)

    def _keep_apart(self, values: list[list[int]]) -> None:
        """Implied, but it rules out early a step that loses what an output needs."""
        table, formula = self._sbox.table, self.formula
        for a, b in combinations(range(len(table)), 2):
            if table[a] != table[b]:
                formula.add(*(formula.differ(own[a], own[b]) for own in values))

    def _follow_registers(self, registers: int, may_clear: bool) -> None:
        """Nothing is read before it is written, or written and never read."""
        formula = self.formula
        written = [TRUE if r < self._sbox.inputs else FALSE for r in range(registers)]
        for step in self._steps:
            for r in range(self._sbox.inputs, registers):
                is_clear = may_clear and formula.both(
                    step.ops["eor"], formula.both(step.dests[r], step.sources[r])
                )
                formula.add(-step.reads[r], written[r], is_clear or FALSE)
                if r > self._named:
                    formula.add(-step.dests[r], written[r - 1])
            written = [-formula.both(-a, -b) for a, b in zip(written, step.dests, strict=True)]
        for r, own in enumerate(written):
            live = FALSE
            for taps in self._taps:
                formula.add(-taps[r], own)
                live = -formula.both(-live, -taps[r])
            for step in reversed(self._steps):
                formula.add(-step.dests[r], live)
                live = -formula.both(-step.reads[r], -formula.both(live, -step.dests[r]))

    def _order_neighbours(self) -> None:
        formula = self.formula
        for early, late in pairwise(self._steps):
            formula.add(early.present, -late.present)
            copies = early.ops["mov"], late.ops["mov"]
            for a, b in product(range(len(early.dests)), repeat=2):
                independent = -early.dests[a], -late.dests[b], late.sources[a], early.sources[b]
                if a != b:
                    formula.add(*independent, -copies[0], copies[1])
                if a > b:
                    formula.add(*independent, *copies)

    def decode(self, true: Container[int]) -> Program:
        def chosen(literals: Sequence[int]) -> int:
            return next(n for n, literal in enumerate(literals) if literal in true)

        instructions: list[Instruction] = []
        for step in (step for step in self._steps if step.present in true):
            op = next(op for op, literal in step.ops.items() if literal in true)
            instructions.append(
                (op, chosen(step.dests), None if op == "com" else chosen(step.sources))
            )
        masks = mask_of(self._input_flips, true), mask_of(self._output_flips, true)
        return Program(
            tuple(instructions), self._sbox.inputs, tuple(map(chosen, self._taps)), *masks
        )
