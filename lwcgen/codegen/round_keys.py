"""Reads and writes the round-key store."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lwcgen.codegen.constants import Constants
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Pointer, Var
from lwcgen.codegen.recipe import UnsuitableError
from lwcgen.ir.cipher import Cipher
from lwcgen.ir.operations import Kind
from lwcgen.ir.steps import Step
from lwcgen.kernels.key_store import KeyStore, Place, StoredLimb, are_equal
from lwcgen.regalloc.code import Instr

KeyBytes = dict[tuple[int, Place], Var]
"""By the key's place in the step's `keys`, and the byte's place in the key."""


class Read(NamedTuple):
    address: int
    slot: int
    place: Place


class KeyReader(ABC):
    """Loads the bytes that a step needs, in the order of the store or against it."""

    def __init__(self, store: KeyStore, steps: Sequence[Step]) -> None:
        self.store = store
        self.steps = steps
        order = [key for step in steps for key in step.keys]
        strides = [after - before for before, after in pairwise(order)]
        self.backward = strides.count(-1) > strides.count(1)
        self.reads = {
            step_index: self._reads(step) for step_index, step in enumerate(steps) if step.keys
        }
        whole_keys = all(len(reads) == len(store.places[0]) for reads in self.reads.values())
        if store.overlap and not (whole_keys and set(strides) in ({1}, {-1})):
            raise UnsuitableError("overlapping round keys must be read whole and in order")
        self._carried: Sequence[Var] = ()
        last_read = store.places[0][:: 1 if self.backward else -1] if store.overlap else ()
        self.words_carried_on = {place.word for place in last_read[: store.overlap]}

    def start(self, e: Emitter) -> None:
        """The bytes that one round key shares with the next stay in registers between them."""
        step_index = min(self.reads, default=0)
        shared = range(self.store.overlap)
        self._carried = e.copies([self._fetch(e, (step_index,), index) for index in shared])

    def read(self, e: Emitter, step_indexes: Sequence[int]) -> KeyBytes:
        reads = self.reads[step_indexes[0]]
        fresh = [self._fetch(e, step_indexes, i) for i in range(self.store.overlap, len(reads))]
        values = [*e.copies(self._carried), *fresh]
        return {(read.slot, read.place): value for read, value in zip(reads, values, strict=True)}

    def carry_on(self, e: Emitter, loaded: KeyBytes) -> None:
        if self._carried:
            e.assign(self._carried, list(loaded.values())[-len(self._carried) :])

    def end_run(self, e: Emitter, following: Sequence[int]) -> None:  # noqa: B027
        """Straight-line code ends here, and one of the steps `following` comes next."""

    def move_on(self, e: Emitter) -> None:
        raise UnsuitableError("only code for both directions moves from key to key on its own")

    def prepare(self, setup: Emitter) -> None:  # noqa: B027
        """Code for the function's start, once all the reads have been emitted."""

    @abstractmethod
    def rewind(self, e: Emitter) -> None:
        """Makes ready for the next block."""

    @abstractmethod
    def _fetch(self, e: Emitter, step_indexes: Sequence[int], index: int) -> Var:
        """Loads the byte that `self.reads[step_index][index]` names, at each of the
        step_indexes."""

    def _reads(self, step: Step) -> list[Read]:
        words = {op.attribute for op in step.shape.ops if op.kind is Kind.KEY}
        reads = [
            Read(self.store.addresses[key] + offset * self.store.limb_bytes, slot, place)
            for slot, key in enumerate(step.keys)
            for offset, place in enumerate(self.store.places[key])
            if (slot, place.word) in words
        ]
        return sorted(reads, reverse=self.backward)

    def _same_reads(self, step_indexes: Sequence[int], index: int) -> list[Read]:
        reads = [self.reads[step_index][index] for step_index in step_indexes]
        if len({(read.slot, read.place) for read in reads}) > 1:
            raise UnsuitableError(
                "the iterations of a loop read their round keys in different orders"
            )
        return reads


class FlashKeys(KeyReader):
    """Bytes come from the function's table, or from LDI where the code only ever needs one."""

    def __init__(
        self, store: KeyStore, steps: Sequence[Step], constants: Constants, cipher: Cipher
    ) -> None:
        super().__init__(store, steps)
        self.cipher = cipher
        self.constants = constants

    def rewind(self, e: Emitter) -> None:
        """The table is pointed to afresh for each block."""

    def _fetch(self, e: Emitter, step_indexes: Sequence[int], index: int) -> Var:
        reads = zip(step_indexes, self._same_reads(step_indexes, index), strict=True)
        stored: list[StoredLimb] = [
            self.store.limb(self.steps[step_index].keys[read.slot], read.place)
            for step_index, read in reads
        ]
        if len(set(stored)) == 1 or are_equal(self.cipher, stored):
            return e.literal(stored[0])
        return self.constants.read(e, step_indexes, stored)


class RamKeys(KeyReader):
    def __init__(self, store: KeyStore, steps: Sequence[Step], cursor: Pointer) -> None:
        super().__init__(store, steps)
        self.cursor = cursor
        sequence = [
            (step_index, index, read.address)
            for step_index, reads in self.reads.items()
            for index, read in enumerate(reads)
            if index >= store.overlap or step_index == min(self.reads)
        ]
        stride = -store.limb_bytes if self.backward else store.limb_bytes
        self._first = sequence[0][2] - min(stride, 0)
        self._last = sequence[-1][2] + max(stride, 0)
        self._jumps: Mapping[tuple[int, int], int] = {
            (step_index, index): address - previous - stride
            for (_, _, previous), (step_index, index, address) in pairwise(sequence)
        }
        self._first_jump = 0
        self._lone_read: tuple[list[Instr], int] | None = None
        """Where the last read ended, if its code runs only once."""
        self._has_read = False

    def end_run(self, e: Emitter, following: Sequence[int]) -> None:
        if self._has_read:
            self._lone_read = (e.code, len(e.code)) if len(following) == 1 else None
        self._has_read = False

    def prepare(self, setup: Emitter) -> None:
        setup.move_pointer(self.cursor, self._first - self._first_jump)

    def rewind(self, e: Emitter) -> None:
        e.move_pointer(self.cursor, self._first - self._first_jump - self._last)

    def _fetch(self, e: Emitter, step_indexes: Sequence[int], index: int) -> Var:
        self._same_reads(step_indexes, index)
        first, *later = jumps = [self._jumps.get((each, index)) for each in step_indexes]
        if self._lone_read and not self._has_read and len({*later} - {first}) == len({*later}) == 1:
            # The loop's first jump is longer or shorter than the others, so the rest comes before.
            (code, position), before = self._lone_read, e.module.emitter(e.name)
            before.begin("Go to the round keys of the loop")
            before.times = code[position - 1].times
            before.move_pointer(self.cursor, (first or 0) - (later[0] or 0))
            code[position:position], jumps = before.code, later
        self._has_read = True
        distances = {jump for jump in jumps if jump is not None}
        if len(distances) > 1:
            distance = self._jump_unevenly(e, step_indexes, index)
        else:
            e.move_pointer(self.cursor, distance := max(distances, default=0))
        if None in jumps:
            self._first_jump = distance
        return e.load_next(self.cursor, self.backward)

    def _jump_unevenly(self, e: Emitter, step_indexes: Sequence[int], index: int) -> int:
        """Gives how far the code moves the cursor before the very first read."""
        raise UnsuitableError("the iterations of a loop step through the round keys unevenly")


class FixedKeys(KeyReader):
    """A few keys that are read again and again, each at its own displacement from the pointer."""

    def __init__(self, store: KeyStore, steps: Sequence[Step], pointer: Pointer) -> None:
        super().__init__(store, steps)
        self.pointer = pointer
        self.backward = False
        self.reads = {step_index: sorted(reads) for step_index, reads in self.reads.items()}

    def start(self, e: Emitter) -> None:
        e.module.restrict(self.pointer, "displaced")

    def rewind(self, e: Emitter) -> None:
        """The pointer never moves."""

    def _fetch(self, e: Emitter, step_indexes: Sequence[int], index: int) -> Var:
        addresses = {read.address for read in self._same_reads(step_indexes, index)}
        if len(addresses) > 1:
            raise UnsuitableError("the iterations of a loop read different keys")
        return e.load(self.pointer, addresses.pop())


class KeyWriter:
    """Holds back the bytes that the next round key will write again."""

    def __init__(self, e: Emitter, store: KeyStore, cursor: Pointer) -> None:
        self.store = store
        self.cursor = cursor
        self._held_back = e.module.variables(store.overlap)

    def write(self, e: Emitter, words: Sequence[Sequence[Var]]) -> None:
        in_order = [byte for word in words for byte in word]
        if self.store.overlap:
            in_order = [words[word][byte] for word, byte in self.store.places[0]]
        kept = len(in_order) - self.store.overlap
        self._store(e, in_order[:kept])
        e.assign(self._held_back, in_order[kept:])

    def finish(self, e: Emitter) -> None:
        self._store(e, self._held_back)

    def _store(self, e: Emitter, values: Sequence[Var]) -> None:
        for value in values:
            e.store_next(self.cursor, value)
