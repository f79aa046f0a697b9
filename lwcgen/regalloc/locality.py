"""Orders straight-line code so that it goes on with the values that it has just used.

A bitwise step on wide words thus falls into columns, each of which is loaded and stored once.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from lwcgen.regalloc.code import DRAIN, FILL, Instr, Role, Unit
from lwcgen.regalloc.liveness import Live
from lwcgen.regalloc.order import chains, dependencies
from lwcgen.support.bit_sets import bit_set, members

_SPARE_REGISTERS = 4
_NARROW_CLASS = 3


def for_locality(live: Live, limit: int) -> Unit:
    allowed, routines = live.unit.allowed, dict[str, list[Instr]]()
    for name, code in live.unit.routines.items():
        ordered: list[Instr] = []
        for is_fixed, stretch in groupby(chains(code), _is_fixed):
            groups = list(stretch)
            kept = live.after[name][len(ordered) + sum(map(len, groups)) - 1]
            if not is_fixed:
                groups = _Scheduler(groups, allowed, kept, limit - _SPARE_REGISTERS).run()
            ordered += (instr for group in groups for instr in group)
        routines[name] = ordered
    return replace(live.unit, routines=routines)


def _is_fixed(group: Sequence[Instr]) -> bool:
    return any(i.target or i.role is Role.RETURN or i.name in (FILL, DRAIN) for i in group)


class _Scheduler:
    """Of the work that is ready, it takes what needs the fewest loads. A fetch waits for its
    user."""

    def __init__(
        self, groups: list[list[Instr]], allowed: Sequence[int], kept: int, room: int
    ) -> None:
        self.groups, self.kept, self.room = groups, kept, room
        self.waits_for = dependencies(groups)
        self.reads = [{v for instr in group for v in instr.uses} for group in groups]
        self.writes = [{v for instr in group for v in instr.defs} for group in groups]
        # What needs a pointer's registers keeps its order, or two would need them at once.
        last: dict[int, int] = {}
        for index, operands in enumerate(map(set.union, self.reads, self.writes)):
            narrow = {allowed[v] for v in operands if allowed[v].bit_count() <= _NARROW_CLASS}
            for register in {r for registers in narrow for r in members(registers)}:
                self.waits_for[index] |= 1 << last[register] if register in last else 0
                last[register] = index
        self.fetches = bit_set([n for n, group in enumerate(groups) if self._fetches(n, allowed)])
        self.readers: dict[int, list[int]] = defaultdict(list)
        for index, reads in enumerate(self.reads):
            for variable in reads:
                self.readers[variable].append(index)
        self.uses_left = Counter({v: len(readers) for v, readers in self.readers.items()})
        self.recent: dict[int, None] = {}
        self.order: list[int] = []
        self.done = 0

    def run(self) -> list[list[Instr]]:
        count = len(self.groups)
        for first in sorted(range(count), key=lambda index: self.fetches >> index & 1):
            while not self.done >> first & 1:
                near = {n for v in self.recent for n in self.readers[v]}
                ready = [
                    n for n in near if not (self.done | self.fetches) >> n & 1 and self._is_ready(n)
                ]
                self._take(min([first, *ready], key=self._cost))
        return [self.groups[index] for index in self.order]

    def _fetches(self, index: int, allowed: Sequence[int]) -> bool:
        is_pure = all(instr.role is not Role.EFFECT for instr in self.groups[index])
        return is_pure and all(allowed[v].bit_count() <= _NARROW_CLASS for v in self.reads[index])

    def _is_ready(self, index: int) -> bool:
        """Only the very next fetches may be brought forward with it."""
        waiting = self.waits_for[index] & ~self.done
        return not waiting & ~self.fetches and all(
            not self.waits_for[n] & ~self.done & ~waiting for n in members(waiting)
        )

    def _cost(self, index: int) -> tuple[float, int]:
        reads = self.reads[index] - self.writes[index]
        fetched = {v for n in members(self.waits_for[index] & ~self.done) for v in self.writes[n]}
        loads = sum(v not in self.recent and v not in fetched for v in reads)
        return loads / len(self.groups[index]), index

    def _take(self, index: int) -> None:
        for earlier in members(self.waits_for[index] & ~self.done):
            if not self.done >> earlier & 1:
                self._take(earlier)
        self.done |= 1 << index
        self.order.append(index)
        self.uses_left.subtract(self.reads[index])
        for variable in sorted(self.reads[index] | self.writes[index]):
            self.recent.pop(variable, None)
            if self.uses_left[variable]:
                self.recent[variable] = None
        while len(self.recent) > self.room:
            del self.recent[next(iter(self.recent))]
