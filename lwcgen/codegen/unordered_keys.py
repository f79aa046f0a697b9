"""Readers for round keys in RAM that the rounds do not take one after another."""

from bisect import bisect_left
from collections.abc import Sequence

from lwcgen.codegen.constants import Constants, Known
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Pointer, Var
from lwcgen.codegen.recipe import UnsuitableError
from lwcgen.codegen.round_keys import FixedKeys, RamKeys, Read
from lwcgen.ir.steps import Step
from lwcgen.kernels.key_store import KeyStore


class DisplacedKeys(FixedKeys):
    """Bytes are read in any order near the pointer, which moves only when it must.

    Straight-line code starts with the pointer at the base of its first step that reads.
    """

    def __init__(
        self, store: KeyStore, steps: Sequence[Step], pointer: Pointer, reach: int
    ) -> None:
        super().__init__(store, steps, pointer)
        self.reach = reach
        self._step_indexes = list(self.reads)
        self._bases = [self._base(n) for n in range(len(self._step_indexes))]
        self._at: list[int] = []
        """Where the pointer is, for each time that the code runs."""
        self._final = 0

    def prepare(self, setup: Emitter) -> None:
        setup.move_pointer(self.pointer, self._bases[0])

    def rewind(self, e: Emitter) -> None:
        e.move_pointer(self.pointer, self._bases[0] - self._final)

    def end_run(self, e: Emitter, following: Sequence[int]) -> None:
        if self._at:
            self._move(e, following)
            if following[-1] > self._step_indexes[-1]:
                self._final = self._at[-1]
        self._at = []

    def _fetch(self, e: Emitter, step_indexes: Sequence[int], index: int) -> Var:
        self._at = self._at or [
            self._bases[self._step_indexes.index(step_index)] for step_index in step_indexes
        ]
        reach = range(self._at[0], self._at[0] + self.reach + 1)
        if any(read.address not in reach for read in self.reads[step_indexes[0]]):
            self._move(e, step_indexes)
        reads = zip(self._same_reads(step_indexes, index), self._at, strict=True)
        offsets = {read.address - at for read, at in reads}
        if len(offsets) > 1 or not 0 <= min(offsets) <= self.reach:
            raise UnsuitableError("the iterations of a loop find their keys at different distances")
        return e.load(self.pointer, offsets.pop())

    def _move(self, e: Emitter, step_indexes: Sequence[int]) -> None:
        upcoming = zip(
            (bisect_left(self._step_indexes, m) for m in step_indexes), self._at, strict=True
        )
        distances = {self._bases[n] - at for n, at in upcoming if n < len(self._bases)}
        if len(distances) > 1:
            raise UnsuitableError("the iterations of a loop step through the round keys unevenly")
        e.move_pointer(self.pointer, distance := max(distances, default=0))
        self._at = [at + distance for at in self._at]

    def _base(self, first: int) -> int:
        """From here, the most steps that follow are within reach."""
        if self.store.size - self.store.limb_bytes <= self.reach:
            return 0
        spans = [(reads[0].address, reads[-1].address) for reads in self.reads.values()]
        low, high = spans[first]
        for lowest, highest in spans[first:]:
            if max(high, highest) - min(low, lowest) > self.reach:
                break
            low, high = min(low, lowest), max(high, highest)
        return low if spans[0] < spans[-1] else high - self.reach


class WrappingKeys(RamKeys):
    """Wraps round a short store anywhere in an iteration. Any other jump comes from a table."""

    def __init__(
        self, store: KeyStore, steps: Sequence[Step], cursor: Pointer, constants: Constants
    ) -> None:
        super().__init__(store, steps, cursor)
        self.constants = constants
        self._ends: tuple[Var, ...] = ()

    def prepare(self, setup: Emitter) -> None:
        if self._ends:
            setup.assign(self._ends, (setup.plus(self.cursor[0], self.store.size), *self.cursor))
        super().prepare(setup)

    def _reads(self, step: Step) -> list[Read]:
        """A step's keys may lie in any order, and in another the next time."""
        return sorted(
            super()._reads(step),
            key=lambda read: (read.slot, read.address),
            reverse=self.backward and len(step.keys) == 1,
        )

    def _jump_unevenly(self, e: Emitter, step_indexes: Sequence[int], index: int) -> int:
        jumps = [self._jumps.get((step_index, index), 0) for step_index in step_indexes]
        if set(jumps) == {0, -self.store.size}:
            self._ends = self._ends or (e.module.variable(), *e.module.pointer("copied"))
            e.wrap_pointer(self.cursor, self._ends[0], self._ends[1:])
            return 0
        e.move_pointer(self.cursor, least := min(jumps))
        bits, rest = 8 * e.limb_bytes, [jump - least for jump in jumps]
        limbs = (
            tuple(n >> low & (1 << bits) - 1 for n in rest)
            for low in range(0, max(rest).bit_length(), bits)
        )
        e.add_to_pointer(
            self.cursor, [self.constants.load(e, step_indexes, Known(limb)) for limb in limbs]
        )
        return 0
