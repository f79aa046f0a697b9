"""Bytes that are known when generating, but may differ each time a piece of code runs."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from lwcgen.regalloc.code import Instr
from lwcgen.targets.avr.emitter import Emitter, Module, Var
from lwcgen.targets.avr.isa import ANY, UPPER, Z


class Known(NamedTuple):
    """A public byte: its value for each time the code runs, in order."""

    values: tuple[int, ...]

    @property
    def fixed(self) -> int | None:
        return self.values[0] if len(set(self.values)) == 1 else None


class TableAddress(NamedTuple):
    table: str
    half: str


class Constants:
    """One function's table in flash, laid out in the order it is read, and its running counts."""

    def __init__(self, module: Module, function: str) -> None:
        self.module = module
        self.table = f"{function}_table"
        self.cursor = module.pointer(Z)
        self._entries: list[tuple[int, Any]] = []
        self._first_values: dict[Var, int] = {}

    def read(self, e: Emitter, moments: Sequence[int], entries: Sequence[Any]) -> Var:
        """Reads `entries[i]` when the code runs for the step numbered `moments[i]`."""
        self._entries += zip(moments, entries, strict=True)
        value = self.module.variable()
        e.emit("lpm +", (value, *self.cursor), self.cursor)
        return value

    def load(self, e: Emitter, moments: Sequence[int], known: Known) -> Var:
        if known.fixed is not None:
            return e.constant(known.fixed)
        strides = {(after - before) & 0xFF for before, after in pairwise(known.values)}
        if len(strides) > 1:
            return self.read(e, moments, known.values)
        (stride,) = strides
        name = {1: "inc", 0xFF: "dec"}.get(stride, "subi")
        count = self.module.variable(UPPER if name == "subi" else ANY)
        self._first_values[count] = (known.values[0] - stride) & 0xFF
        e.emit(name, (count,), (count,), -stride & 0xFF)
        return count

    def xor(
        self, e: Emitter, moments: Sequence[int], pairs: Sequence[tuple[Var, Known]]
    ) -> list[Var]:
        """XORs each variable with its constant."""
        varying = Counter(known for _, known in pairs if known.fixed is None)
        conditions = {known: _condition(known) for known in varying}
        patterns = list(dict.fromkeys(conditions.values()))
        if self.module.idioms.skip_constants and () not in patterns and 1 < len(patterns) <= 8:
            return self._xor_by_skips(e, moments, pairs, patterns)

        results = [value for value, _ in pairs]
        done: set[Known] = set()
        for known in varying:
            if known in done:
                continue
            loaded = self.load(e, moments, known)
            for i, (value, other) in enumerate(pairs):
                difference = Known(tuple(map(int.__xor__, known.values, other.values))).fixed
                if difference is not None:
                    results[i] = xor_fixed(e, e.op("eor", value, loaded), difference)
                    done.add(other)
        return [
            value if known.fixed is None else xor_fixed(e, value, known.fixed)
            for value, (_, known) in zip(results, pairs, strict=True)
        ]

    def is_read_by(self, instr: Instr) -> bool:
        return any(use in self.cursor or use in self._first_values for use in instr.uses)

    def set_up(self, e: Emitter) -> list[Instr]:
        """Finishes the table, and gives the code that must run before anything above does."""
        setup = Emitter(self.module, e.name)
        setup.times = e.times
        setup.begin("Point to the table" if self._entries else "Start the count")
        if self._entries:
            in_order = sorted(self._entries, key=lambda entry: entry[0])
            self.module.tables[self.table] = [entry for _, entry in in_order]
            for variable, half in zip(self.cursor, ("lo8", "hi8"), strict=True):
                setup.emit("ldi", (variable,), k=TableAddress(self.table, half))
        for count, value in self._first_values.items():
            setup.assign((count,), (setup.op("ldi", k=value),))
        return setup.code

    def _xor_by_skips(
        self,
        e: Emitter,
        moments: Sequence[int],
        pairs: Sequence[tuple[Var, Known]],
        patterns: Sequence[tuple[bool, ...]],
    ) -> list[Var]:
        """Each constant takes one of two values, and one bit of a table byte says which."""
        runs = zip(*patterns, strict=True)
        bits = self.read(e, moments, [sum(on << n for n, on in enumerate(run)) for run in runs])
        results = [value for value, _ in pairs]
        for known in dict.fromkeys(known for _, known in pairs):
            users = [i for i, (_, other) in enumerate(pairs) if other == known]
            low, high = min(known.values), max(known.values)
            bit = patterns.index(_condition(known)) if low != high else None
            if bit is not None and low and len(users) > 1:
                chosen = e.op("ldi if set", e.op("ldi", k=low), bits, k=(bit, high))
                for i in users:
                    results[i] = e.op("eor", results[i], chosen)
                continue
            for i in users:
                results[i] = xor_fixed(e, results[i], low)
                if bit is not None:
                    results[i] = e.op("eor if set", results[i], e.constant(low ^ high), bits, k=bit)
        return results


def xor_fixed(e: Emitter, value: Var, constant: int) -> Var:
    if constant == 0xFF:
        return e.op("com", value)
    return e.op("eor", value, e.constant(constant)) if constant else value


def _condition(known: Known) -> tuple[bool, ...]:
    """When a two-valued constant takes its greater value; empty for any other constant."""
    high = max(known.values)
    return tuple(value == high for value in known.values) if len(set(known.values)) == 2 else ()
