"""Runs each function on symbolic inputs, and compares what it leaves with the reference.

The key, the buffers, every address of a buffer, a section or the stack, and whatever the registers
and flags hold are all variables. The same run sees every branch and every access, so it settles
constant time, memory bounds and the calling convention too.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce

from lwcgen.ir.programs import Buffer, Length
from lwcgen.job import SCHEDULE
from lwcgen.verify.baked import Baked
from lwcgen.verify.claims import Claims, Inputs
from lwcgen.verify.image import Image
from lwcgen.verify.machines.machine import Machine, Thread
from lwcgen.verify.proof.algebra import Algebra, inverted
from lwcgen.verify.proof.coverage import Coverage
from lwcgen.verify.proof.forms import ONE, ZERO, Bits, Form
from lwcgen.verify.proof.linking import Linking
from lwcgen.verify.proof.memory import STATIC, Memory, Region
from lwcgen.verify.proof.obligations import OpenObligationError
from lwcgen.verify.proof.pointers import Place, Pointer, joined
from lwcgen.verify.proof.primitives import OnForms
from lwcgen.verify.proof.public import Public
from lwcgen.verify.proof.solver import SatSweeper, Simulation, is_never_set
from lwcgen.verify.proof.values import Byte, Number, bytes_of, simplest
from lwcgen.verify.proof.windows import Window
from lwcgen.verify.reference import RESULT, Bytes


class Prover:
    """Each method raises OpenObligationError unless it has proved its part."""

    def __init__(
        self,
        machine: Machine,
        claims: Claims,
        image: Image,
        key: bytes | Baked,
        scratch: Collection[int] = (),
    ) -> None:
        """`key` counts if one is baked in. If it tells where, the proof is for every key."""
        job = self.job = claims.job
        self.machine, self._claims, self._image = machine, claims, image
        self._baked_key = key if job.keys == "flash" and isinstance(key, bytes) else None
        self.algebra, self.coverage = Algebra(), Coverage()
        self.public = Public(self.algebra)
        self.role, self.length = SCHEDULE, job.length
        """Those of the latest call."""
        self.model = OnForms(job, self.algebra, self._baked_key)
        others = {buffer.name: self._variables(buffer) for buffer in job.other_buffers}
        self.whole_message = Window(self.model, others)
        self.buffer_room = machine.buffer_room
        key_bytes = self._key_bytes(key) if isinstance(key, Baked) else {}
        tables = machine.table_room(job.reach)
        self._linking = Linking(self.public, image, job.part, tables, machine.jump_unit, key_bytes)
        self._sweeper: SatSweeper | None = None
        self._static = range(job.part.ram_start, job.part.ram_start + image.static_bytes)
        self._scratch = scratch
        self._constants: dict[int, Byte] = {}
        self._keys = {"key": _region(bytes_of(self.model.cipher.key), is_written=False)}

    def sweep(self, on_parting: Callable[[Form], None]) -> None:
        """From now on, z3 is asked about forms that differ."""
        self.algebra.sweep = self._sweeper = SatSweeper(self.algebra, on_parting)

    def prepare(self, longest: int) -> None:
        """Runs the model, and then the key schedule."""
        self.whole_message.modelled(self.job.directions[0], longest)
        if self.job.keys == "ram":
            room = range(self._claims.round_key_bytes)
            memory = Memory(self._linking, self.coverage, Region({}, self._static, self._static))
            memory.regions |= self._keys | {"round_keys": (keys := Region({}, room, room))}
            (thread := self.enter(SCHEDULE, memory)).run()
            self._check_conduct(thread, self.whole_message)
            self._keys["round_keys"] = Region(keys.cells, room, ())
            # What depends on the key is of no use to a later call, which may have another key.
            self._constants = {
                at: byte
                for at, byte in memory.regions[STATIC].cells.items()
                if isinstance(byte, int) and at not in self._scratch
            }

    def prove(self, direction: str, length: int) -> None:
        self.length, memory = length, self.memory_for(direction, length)
        units = (length // self.job.length_unit).to_bytes(self.machine.pointer_bytes, "little")
        (thread := self.enter(direction, memory, length=units)).run()
        self.check_return(thread, self.whole_message, length)

    def memory_for(self, direction: str, length: int = 0) -> Memory:
        given = self.whole_message.modelled(direction, length).given
        static = Region(dict(self._constants), self._static, self._scratch)
        memory = Memory(self._linking, self.coverage, static)
        for buffer in self.job.programs[direction].buffers:
            memory.regions[buffer.name] = _region(given[buffer.name], buffer.is_written)
        memory.regions |= self._keys
        return memory

    def enter(
        self, role: str, memory: Memory, placed: Mapping[str, Number] = {}, length: Pointer = ()
    ) -> Thread:
        """Each buffer lies anywhere, unless it has been `placed`."""
        self.role, arguments = role, list[Pointer]()
        for parameter in self.job.signature(role).parameters:
            if isinstance(parameter, Length):
                arguments.append(length)
                continue
            region = memory.regions[name := parameter.name]
            address = placed.get(name) or self.public.address(
                self.buffer_room, len(region.readable)
            )
            memory.place(name, region, address)
            arguments.append(Place(address, 0).pointer(self.machine.pointer_bytes))
        entry = self._image.symbols[self._claims.symbol(role)]
        return self.machine.enter(memory, entry, arguments, self.job.abi)

    def check_return(self, thread: Thread, window: Window, length: int) -> None:
        """`length` is that of the window."""
        wanted, program = window.modelled(self.role, length).wanted, self.job.programs[self.role]
        self._check_conduct(thread, window)
        self.check_message(thread.memory, window, length)
        for buffer in (b for b in program.buffers if b.is_written and not b.is_message):
            cells = thread.memory.regions[buffer.name].cells
            left = [cells[n] for n in range(buffer.size or 0)]
            self._require_equal(left, wanted[buffer.name], "model", f"leaves the wrong {buffer}")
        if RESULT in wanted:
            found, due = (self._is_zero(each) for each in (thread.result, wanted[RESULT]))
            if not is_never_set(self.algebra.atoms, found ^ due):
                raise OpenObligationError("model", "gives the wrong result", [found ^ due])

    def check_message(self, memory: Memory, window: Window, length: int) -> None:
        """So many bytes of the window."""
        message = self.job.programs[self.role].message
        if message.is_written:
            given, wanted, _ = window.modelled(self.role, length)
            cells = memory.regions[message.name].cells
            left = [cells.get(n, byte) for n, byte in enumerate(given[message.name])]
            self._require_equal(left, wanted[message.name], "model", f"leaves the wrong {message}")

    def secrets_on_stack(self, thread: Thread, window: Window) -> frozenset[int]:
        return frozenset(
            index
            for index, byte in thread.memory.left_on_stack.items()
            if type(byte) is tuple
            and not (byte in thread.on_entry or byte in window.callers_bytes)
            and not thread.memory.pointers.is_public(byte)
        )

    def equal(self, a: Form, b: Form) -> bool:
        return a == b or bool(self._sweeper and self._sweeper.equal(a, b))

    def inputs(self, simulation: Simulation, pattern: int) -> Inputs:
        """Those of the latest call of a fixed length, in one of a simulation's patterns."""

        def concrete(bits: Bits) -> bytes:
            value = sum((simulation(form) >> pattern & 1) << n for n, form in enumerate(bits))
            return value.to_bytes(len(bits) // 8, "little")

        direction = self.job.directions[0] if self.role == SCHEDULE else self.role
        given = self.whole_message.modelled(direction, self.length).given
        buffers = {name: concrete(joined(octets)) for name, octets in given.items()}
        return Inputs(self._baked_key or concrete(self.model.cipher.key), buffers)

    def _variables(self, buffer: Buffer) -> Bytes:
        """A counter is a number, so that its sums agree however they are reached."""
        variables, width = self.algebra.atoms.variables, buffer.counter_bytes
        plain = bytes_of(variables(8 * ((buffer.size or 0) - width)))
        return *plain, *Number(self.algebra, variables(8 * width)).digits()[::-1]

    def _key_bytes(self, baked: Baked) -> dict[str, Byte]:
        bits = [ONE, *self.model.cipher.round_key_bits]
        return {
            symbol: simplest(
                tuple(reduce(frozenset.__xor__, (bits[n] for n in terms), ZERO) for terms in sums)
            )
            for symbol, sums in baked.by_symbol()
        }

    def _check_conduct(self, thread: Thread, window: Window) -> None:
        claims, coverage = self._claims, self.coverage
        if thread.memory.top:
            raise OpenObligationError(
                "calling-convention", "changes the stack pointer", certain=True
            )
        for name, (after, before) in thread.kept.items():
            self._require_equal([after], [before], "calling-convention", f"changes {name}")
        if coverage.has_secret_skips and not claims.allows_skips:
            raise OpenObligationError("constant-time", "takes a path that its input steers")
        if coverage.has_secret_indexes and not claims.allows_indexes:
            raise OpenObligationError("constant-time", "uses addresses that its input steers")
        if self.secrets_on_stack(thread, window):
            raise OpenObligationError(
                "stack", "leaves bytes on the stack that may depend on the key"
            )

    def _is_zero(self, octets: Sequence[Byte]) -> Form:
        return reduce(self.algebra.conjoin, inverted(joined(octets)))

    def _require_equal(
        self, found: Sequence[Byte], wanted: Sequence[Byte], check: str, problem: str
    ) -> None:
        pairs = zip(joined(found), joined(wanted), strict=True)
        differences = [a ^ b for a, b in pairs if not self.equal(a, b)]
        if differences:
            raise OpenObligationError(check, problem, differences)


def _region(contents: Sequence[Byte], is_written: bool) -> Region:
    whole = range(len(contents))
    return Region(dict(enumerate(contents)), whole, whole if is_written else ())
