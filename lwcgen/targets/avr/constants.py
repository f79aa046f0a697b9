"""The AVR's ways to get round constants: LPM, one-byte counters and shift registers, and skips."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lwcgen.codegen.constants import BEFORE_ALL, Constants, Known, TableAddress
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Pointer, Var
from lwcgen.targets.avr import banks
from lwcgen.targets.avr.isa import ANY, UPPER
from lwcgen.targets.avr.sequences import (
    ShiftRegister,
    doubling_for,
    register_for_bits,
    register_for_bytes,
)

_RUNS_FOR_A_WIDE_COUNTER = 6


class AvrConstants(Constants):
    def __init__(self, e: Emitter, stride: Sequence[Var], shares_z: bool) -> None:
        """If lookups need Z too, the cursor waits elsewhere between bursts of reads."""
        super().__init__(e, stride)
        elsewhere = (e.module.variable(UPPER), e.module.variable(UPPER))
        self.cursor = elsewhere if shares_z else e.module.common_pointer("table", "table")
        self.keeps_cursor = not shares_z
        self._burst: Pointer | None = None

    def word(self, e: Emitter, indexes: Sequence[int], known: Sequence[Known]) -> list[Var | Known]:
        """A word that grows by a fixed amount, with carries, is a counter of several bytes."""
        values = [
            int.from_bytes(bytes(run), "little")
            for run in zip(*(k.values for k in known), strict=True)
        ]
        strides = {(before - after) % (1 << 8 * len(known)) for before, after in pairwise(values)}
        is_long = (
            len(values) >= _RUNS_FOR_A_WIDE_COUNTER and known[-1].fixed is None and len(known) > 1
        )
        if (
            self.stride
            or len(strides) != 1
            or not (is_long and self.module.idioms.resident_constants)
        ):
            return super().word(e, indexes, known)
        (back,), limbs = strides, [self.module.variable(UPPER) for _ in known]
        for n, (limb, own) in enumerate(zip(limbs, known, strict=True)):
            e.emit("sbci" if n else "subi", (limb,), (limb,), back >> 8 * n & 0xFF)
            first = values[0] + back >> 8 * n & 0xFF
            self.counters[limb] = dict(
                zip((BEFORE_ALL, *indexes), (first, *own.values), strict=True)
            )
        return [*limbs]

    def end_burst(self, e: Emitter) -> None:
        if self._burst:
            if self.stride:
                e.add_to_pointer(self.cursor, self.stride)
            else:
                e.assign(self.cursor, self._burst)
            banks.release(e, self._burst[1])
            self._burst = None

    def end_reading(self, e: Emitter) -> None:
        if self.keeps_cursor and self.table in self.module.tables:
            banks.release(e, self.cursor[1])

    def xor(
        self, e: Emitter, indexes: Sequence[int], pairs: Sequence[tuple[Var, Known]]
    ) -> list[Var]:
        """XORs each variable with its constant."""
        varying = Counter(known for _, known in pairs if known.fixed is None)
        conditions = {known: _condition(known) for known in varying}
        patterns = list(dict.fromkeys(conditions.values()))
        if self.module.idioms.skip_constants and () not in patterns and 1 < len(patterns) <= 8:
            return self._xor_by_skips(e, indexes, pairs, patterns)

        results = [value for value, _ in pairs]
        done: set[Known] = set()
        for known in varying:
            if known in done:
                continue
            loaded = self.load(e, indexes, known)
            for i, (value, other) in enumerate(pairs):
                difference = Known(tuple(map(int.__xor__, known.values, other.values))).fixed
                if difference is not None:
                    results[i] = xor_fixed(e, e.op("eor", value, loaded), difference)
                    done.add(other)
        return [
            value if known.fixed is None else xor_fixed(e, value, known.fixed)
            for value, (_, known) in zip(results, pairs, strict=True)
        ]

    def _read_next(self, e: Emitter) -> Var:
        if not (self.keeps_cursor or self._burst):
            self._burst = banks.resume(e, self.cursor, self.table)
        value, pointer = self.module.variable(), self._burst or self.cursor
        e.emit("lpm +", (value, *pointer), pointer)
        e.note_stride(pointer, 1)
        return value

    def _count_on(self, e: Emitter, stride: int) -> Var:
        name = {1: "inc", 0xFF: "dec"}.get(stride, "subi")
        counter = self.module.variable(UPPER if name == "subi" else ANY)
        e.emit(name, (counter,), (counter,), -stride & 0xFF if name == "subi" else None)
        return counter

    def _point_to_table(self, e: Emitter) -> None:
        e.emit("ldi", self.cursor[:1], k=TableAddress(self.table, 0))
        if self.keeps_cursor:
            banks.load_high_byte(e, self.cursor[1], self.table)
        else:
            e.emit("ldi", self.cursor[1:], k=TableAddress(self.table, 1))

    def _load_irregular(self, e: Emitter, indexes: Sequence[int], known: Known) -> Var:
        if self.module.idioms.compute_constants:
            if doubling := doubling_for(known.values):
                state, (reduction, first) = self.module.variable(), doubling
                self.counters[state] = dict(
                    zip((BEFORE_ALL, *indexes), (first, *known.values), strict=True)
                )
                e.emit("double a constant", (state,), (state, e.constant(reduction)))
                return state
            bits = _condition(known)
            if register := register_for_bits(bits) if bits else register_for_bytes(known.values):
                return self._step_register(e, indexes, known, register)
        return super()._load_irregular(e, indexes, known)

    def _step_register(
        self, e: Emitter, indexes: Sequence[int], known: Known, register: ShiftRegister
    ) -> Var:
        state = self.module.variable()
        self.counters[state] = dict(zip((BEFORE_ALL, *indexes), register.states, strict=True))
        e.emit("lsr" if register.goes_right else "lsl", (state,), (state,))
        for bit, feedback in register.taps:
            e.emit("eor if set", (state,), (state, e.constant(feedback), state), bit)
        if register.states[1:] == known.values:
            return state
        low, high = min(known.values), max(known.values)
        return e.op("ldi if set", e.op("ldi", k=low), state, k=(7, high))

    def _xor_by_skips(
        self,
        e: Emitter,
        indexes: Sequence[int],
        pairs: Sequence[tuple[Var, Known]],
        patterns: Sequence[tuple[bool, ...]],
    ) -> list[Var]:
        """Each constant takes one of two values, and one bit of a table byte says which."""
        runs = zip(*patterns, strict=True)
        bits = self.read(e, indexes, [sum(on << n for n, on in enumerate(run)) for run in runs])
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
