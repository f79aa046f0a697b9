"""Raises the bound on an AVR cost, by trying every two-operand program."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from lwcgen.ir.sbox import SBox, input_columns
from lwcgen.ir.sbox_program import Instruction, Program
from lwcgen.sbox_search.exhaustive.program_loop import MAX_VALUES, POSSIBLE, RUNNING, STATE, advance
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.tasks import Task

_NODES_PER_STEP = 5
_QUICK_NODES = 2000
_STATES_PER_SLICE = 2000


class _State(NamedTuple):
    registers: tuple[int, ...]
    """0 where nothing was written."""
    operations: int
    copies: int
    """Both are what is left."""


def can_enumerate_programs(sbox: SBox, goal: Goal) -> bool:
    """If circuits can be enumerated too."""
    return goal.is_avr and {0, (1 << len(sbox.table)) - 1}.isdisjoint(sbox.columns())


def load_program_loop() -> None:
    advance(np.zeros(1, STATE), 0)


def raise_program_bound(incumbent: Incumbent) -> Task[None]:
    """Tries each way to spend the bound on operations and copies."""
    programs = Programs(incumbent.sbox, incumbent.goal)
    price = 2 if incumbent.goal.cost == "avr-pair" else 1
    while True:
        cost = incumbent.lower_bound
        most_copies = cost - price * incumbent.gate_bound
        if incumbent.sbox.inputs + most_copies > MAX_VALUES:
            yield None
            continue
        for copies in range(most_copies, -1, -price):
            if program := (yield from programs.within((cost - copies) // price, copies)):
                incumbent.offer_as_is(program.circuit(), program, "enumerate")
                return
        incumbent.raise_bound(cost + 1, "enumerate")


class Programs:
    """Follows real registers, but only into states from which the compiled loop sees a way."""

    def __init__(self, sbox: SBox, goal: Goal) -> None:
        self._sbox, self._goal, self._outputs = sbox, goal, sbox.columns()
        self._ones = (1 << len(sbox.table)) - 1
        self._states = np.zeros(1, STATE)
        state, values = self._states[0], np.arange(1 << 16)
        state["ones"] = self._ones
        state["is_output"][list(self._outputs)] = 1
        for n, (a, b) in enumerate(combinations(range(len(sbox.table)), 2)):
            if sbox.table[a] != sbox.table[b]:
                state["separates"][:, n % 2] |= ((values >> a ^ values >> b) & 1) << n // 2
                state["pairs"][n % 2] |= 1 << n // 2

    def within(self, operations: int, copies: int) -> Task[Program | None]:
        inputs, goal = self._sbox.inputs, self._goal
        count = inputs + copies if goal.any_register else max(inputs, self._sbox.outputs) + copies
        count = min(count, goal.max_registers or count)
        start = _State((*input_columns(inputs), *[0] * (count - inputs)), operations, copies)
        waiting: list[tuple[_State, tuple[Instruction, ...]]] = [(start, ())]
        seen = {start}
        while waiting:
            state, code = waiting.pop()
            if (ends := self._ends(state.registers)) is not None:
                return Program(code, inputs, ends)
            if (yield from self._has_a_way(state)):
                for instruction, following in self._following(state):
                    if following not in seen:
                        seen.add(following)
                        waiting.append((following, (*code, instruction)))
                        if len(seen) % _STATES_PER_SLICE == 0:
                            yield lambda _: None
        return None

    def _ends(self, registers: tuple[int, ...]) -> tuple[int, ...] | None:
        if self._goal.any_register:
            is_done = set(self._outputs) <= set(registers)
            return tuple(map(registers.index, self._outputs)) if is_done else None
        is_done = registers[: len(self._outputs)] == self._outputs
        return tuple(range(len(self._outputs))) if is_done else None

    def _has_a_way(self, state: _State) -> Task[bool]:
        held = list(filter(None, state.registers))
        values, missing = sorted(set(held)), len(set(self._outputs).difference(held))
        # A value that is held twice is a copy in hand.
        row = len(values), state.operations, state.copies + len(held) - len(values), missing, 0
        self._states[0]["stack"][0] = [*values, *[0] * (MAX_VALUES - len(values)), *row]
        self._states[0]["top"] = missing <= state.operations
        status = advance(self._states, _QUICK_NODES)
        while status == RUNNING:
            status = yield lambda steps: advance(self._states, steps * _NODES_PER_STEP)
        return status == POSSIBLE

    def _following(self, state: _State) -> Iterator[tuple[Instruction, _State]]:
        """An operation whose result is at hand is left out, as a copy would do."""
        registers, operations, copies = state
        named = self._sbox.inputs if self._goal.any_register else len(self._outputs)
        for (dest, a), (source, b) in product(enumerate(registers), repeat=2):
            results = (
                {"and": a & b, "or": a | b, "eor": a ^ b}
                if dest != source
                else {"com": a ^ self._ones}
            )
            before, after = registers[:dest], registers[dest + 1 :]
            for op, result in results.items() if a and b and operations else ():
                if result not in (0, self._ones, *registers):
                    instruction = op, dest, None if op == "com" else source
                    yield instruction, _State((*before, result, *after), operations - 1, copies)
            if copies and b and a != b and all(registers[named:dest]):
                yield ("mov", dest, source), _State((*before, b, *after), operations, copies - 1)
