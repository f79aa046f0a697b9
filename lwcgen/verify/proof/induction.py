"""Proves a function for every length, by induction over its loops.

The length is a variable, and a path forks wherever the length decides a branch or an address. When
a path comes back to a fork with further blocks done, those are checked and the two visits give an
invariant. The path goes on from that, with new variables for the rest of the message. A path ends
when it returns, or when it comes to a state that an invariant covers.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from lwcgen.verify.machines.machine import Thread
from lwcgen.verify.proof.bdds import Bdd
from lwcgen.verify.proof.forms import TooLargeError
from lwcgen.verify.proof.invariants import Invariant, Visit
from lwcgen.verify.proof.memory import Memory, Region
from lwcgen.verify.proof.obligations import OpenObligationError
from lwcgen.verify.proof.prover import Prover
from lwcgen.verify.proof.public import ForkError
from lwcgen.verify.proof.values import Byte, Number
from lwcgen.verify.proof.windows import Window

MAX_FORKS, MAX_INVARIANTS, MAX_BLOCKS_ON_A_PATH = 5000, 12, 24
_USUAL_LANES = 2
_MOST_PLACES_TRIED = 3
# Until then, two visits whose counts differ are taken for an inner loop's.
_BLOCKS_BEFORE_ANY_PAIR_WILL_DO = 8
_MOST_SUSPECT_LENGTHS = 24


@dataclass(frozen=True)
class _Path:
    thread: Thread
    window: Window
    address: Number
    length: Number
    """Of the window, in the unit of the length argument."""
    bytes_before: int = 0
    """For one call that comes this way."""
    visits: tuple[Visit, ...] = ()


class _MoreLanesError(Exception):
    """Code has run the cipher on blocks that the model had not reached."""


def prove_every_length(prover: Prover, direction: str) -> None:
    """A loop may fork in several places. If the first gives no proof, others are tried."""
    shunned, lanes, first = set[int](), _USUAL_LANES, None
    while len(shunned) < _MOST_PLACES_TRIED:
        induction = _Induction(prover, direction, shunned, lanes)
        try:
            return induction.run()
        except _MoreLanesError as more:
            (lanes,) = more.args
        except TooLargeError:
            if not first:
                raise
            break
        except OpenObligationError as obligation:
            first = first or obligation
            if induction.first_cut is None:
                break
            shunned.add(induction.first_cut)
    assert first
    raise first


class _Induction:
    def __init__(
        self, prover: Prover, direction: str, shunned: Collection[int], lanes: int
    ) -> None:
        self._prover, self._public, self._direction = prover, prover.public, direction
        self._shunned, self._lanes = shunned, lanes
        job = prover.job
        self._message, self._unit = job.programs[direction].message, job.length_unit
        self._block_bytes = job.cipher.block.size
        self._invariants: list[Invariant] = []
        self._suspect_lengths: list[int] = []
        self.first_cut: int | None = None

    def run(self) -> None:
        window, (address, length, fitting) = self._prover.whole_message, self._new_message()
        memory = self._prover.memory_for(self._direction)
        self._place(memory, window, address, fitting)
        thread = self._prover.enter(
            self._direction, memory, {self._message.name: address}, length.digits()
        )
        waiting = [_Path(thread, window, address, length)]
        for _ in range(MAX_FORKS):
            if not waiting:
                return
            path = waiting.pop()
            try:
                waiting += self._follow(path)
            except OpenObligationError as obligation:
                obligation.certain, obligation.lengths = False, self._lengths_to_try(path)
                raise
        raise self._no_invariant(waiting[-1])

    def _follow(self, path: _Path) -> list[_Path]:
        """To its end or its next fork. The path with the shortest message comes last."""
        region, size = self._region(path), self._block_bytes
        least = self._least(path, path.thread.memory.lengths)
        region.readable = range(least)
        region.writable = region.readable if self._message.is_written else ()
        if region.reached > MAX_BLOCKS_ON_A_PATH * size:
            raise self._no_invariant(path)
        path.window.modelled(self._direction, (region.reached // size + self._lanes) * size)
        try:
            path.thread.run()
        except ForkError as fork:
            return self._fork(path, fork.sides)
        if self._allows_above(path, region.reached):
            raise OpenObligationError("model", "returns before the end of the message")
        self._prover.check_return(path.thread, path.window, least)
        return []

    def _fork(self, path: _Path, sides: Collection[Bdd]) -> list[_Path]:
        done = self._region(path).reached
        if not done % self._block_bytes and path.thread.pc not in self._shunned:
            visit = self._visit(path, done)
            if done and any(invariant.covers(visit) for invariant in self._invariants):
                self._prover.check_message(path.thread.memory, path.window, done)
                return []
            if earlier := self._earlier_visit(path, visit):
                return [self._generalised(path, earlier, visit)]
            path = replace(path, visits=(*path.visits, visit))
        paths = []
        for side in sorted(sides, key=partial(self._least, path), reverse=True):
            memory = path.thread.memory.copy()
            memory.lengths, memory.was_stopped = side, True
            paths.append(replace(path, thread=path.thread.resumed(memory, path.thread.registers)))
        return paths

    def _visit(self, path: _Path, done: int) -> Visit:
        thread, prover, memory = path.thread, self._prover, path.thread.memory
        state = path.window.modelled(self._direction, done).state
        return Visit(
            (thread.pc, memory.top),
            dict((*enumerate(thread.registers), *memory.variable_cells())),
            prover.secrets_on_stack(thread, path.window),
            memory.lengths,
            path.address,
            path.length,
            done,
            done // self._unit,
            state,
            path.window.callers_bytes.issuperset(state),
        )

    def _earlier_visit(self, path: _Path, now: Visit) -> Visit | None:
        """The one that began this turn of a loop. A loop that must soon end is just followed."""
        if not self._allows_above(path, len(self._prover.buffer_room) // 2):
            return None
        is_late = now.bytes_done >= _BLOCKS_BEFORE_ANY_PAIR_WILL_DO * self._block_bytes
        for visit in reversed(path.visits):
            counts = ((byte, visit.cells.get(key)) for key, byte in now.cells.items())
            is_alike = all(a == b for a, b in counts if isinstance(a, int) and isinstance(b, int))
            if (
                visit.point == now.point
                and visit.bytes_done < now.bytes_done
                and (is_alike or is_late)
            ):
                return visit
        return None

    def _generalised(self, path: _Path, before: Visit, now: Visit) -> _Path:
        prover, thread = self._prover, path.thread
        try:
            prover.check_message(thread.memory, path.window, now.bytes_done)
        except OpenObligationError:
            if (lanes := (now.bytes_done - before.bytes_done) // self._block_bytes) > self._lanes:
                raise _MoreLanesError(lanes) from None
            raise
        self.first_cut = thread.pc if self.first_cut is None else self.first_cut
        invariant = Invariant(self._public, (before, now), self._new_message(), prover.equal)
        self._suspect_lengths += (
            path.bytes_before + units * self._unit for units in invariant.suspect_lengths
        )
        if len(self._invariants) == MAX_INVARIANTS or not invariant.covers(now):
            raise self._no_invariant(path)
        self._invariants.append(invariant)
        window, memory = path.window.resumed(invariant.state), thread.memory.copy()
        window.callers_bytes.update(invariant.state if invariant.is_state_callers else ())
        self._place(memory, window, invariant.address, invariant.lengths)
        cells = invariant.cells
        memory.set_variable_cells({key: cells[key] for key in cells if isinstance(key, tuple)})
        memory.left_on_stack = {index: memory.anything() for index in invariant.secrets_on_stack}
        thread = thread.resumed(memory, [cells[n] for n in range(len(thread.registers))])
        bytes_before = path.bytes_before + now.bytes_done
        return _Path(thread, window, invariant.address, invariant.length, bytes_before)

    def _new_message(self) -> tuple[Number, Number, Bdd]:
        length = self._public.length(8 * self._prover.machine.pointer_bytes, self._unit)
        address, fitting = self._public.message(self._prover.buffer_room, length, self._unit)
        return address, length, fitting

    def _place(self, memory: Memory, window: Window, address: Number, lengths: Bdd) -> None:
        def byte_at(index: int) -> Byte:
            whole_blocks = index - index % self._block_bytes + self._block_bytes
            byte: Byte = window.modelled(self._direction, whole_blocks).given[name][index]
            return byte

        name, memory.lengths, memory.was_stopped = self._message.name, lengths, False
        memory.place(name, Region({}, (), (), byte_at), address)

    def _region(self, path: _Path) -> Region:
        return path.thread.memory.regions[self._message.name]

    def _least(self, path: _Path, lengths: Bdd) -> int:
        """In bytes."""
        return next(self._public.values(path.length, lengths)) * self._unit

    def _allows_above(self, path: _Path, size: int) -> bool:
        lengths = path.thread.memory.lengths
        return self._public.allows_above(path.length, size // self._unit, lengths)

    def _no_invariant(self, path: _Path) -> OpenObligationError:
        obligation = OpenObligationError("length", "has a loop for which no invariant was found")
        obligation.address, obligation.lengths = path.thread.pc, self._lengths_to_try(path)
        return obligation

    def _lengths_to_try(self, path: _Path) -> list[int]:
        units = islice(self._public.values(path.length, path.thread.memory.lengths), 3)
        own = [count * self._unit + before for count in units for before in (path.bytes_before, 0)]
        return list(dict.fromkeys([*own, *self._suspect_lengths]))[:_MOST_SUSPECT_LENGTHS]
