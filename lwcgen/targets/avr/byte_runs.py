"""The AVR's code for routines: X is where bytes go, Z where they come from, and Y the frame."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, cast

from lwcgen.codegen.byte_runs import ByteRuns
from lwcgen.codegen.constants import TableAddress
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Pointer, Var
from lwcgen.codegen.routines import RoutineLowering
from lwcgen.ir.routines import ABSORB, SQUEEZE, Compare, Double, Exchange, Move, Span
from lwcgen.support.bit_sets import bit_set
from lwcgen.targets.avr import banks, frames
from lwcgen.targets.avr.cores import X, Z
from lwcgen.targets.avr.emitter import AvrEmitter
from lwcgen.targets.avr.isa import UPPER
from lwcgen.targets.avr.module import CORE_ARGUMENTS, CORE_BLOCK, CORE_KEEPS, AvrModule

_FEW_LITERALS = 8


class AvrByteRuns(ByteRuns):
    module: AvrModule
    longest = 0xFEFF
    """With its registers and a stack, no AVR's address space has room for more."""

    def __init__(self, lowering: RoutineLowering) -> None:
        super().__init__(lowering)
        module, size = self.module, lowering.job.cipher.block.size
        self.stream, self.left, self.frame_pointer = map(module.pair, CORE_KEEPS)
        self.position, self.difference, self._count = (module.variable(UPPER) for _ in range(3))
        self.state = [module.variable(1 << r) for r in CORE_BLOCK[:size]] * (
            size <= len(CORE_BLOCK)
        )
        self._dest, self._source = module.pair(X), module.pair(Z)
        self._point, self._byte = lowering.point, module.variable()

    def move(self, e: Emitter, statement: Move) -> None:
        dest, sources = statement
        keeps = sources[:1] == (dest,)
        if self._is_in_registers(dest) and not sources:
            self.lowering.call(e, "clear the state", self._clear_state)
        elif not sources:
            self._move_constant(e, dest, bytes(dest.size), adds=False)
        for number, source in enumerate(sources[keeps:], keeps):
            if isinstance(source, bytes):
                self._move_constant(e, dest, source, adds=number > 0)
            elif source.base == "baked":
                self._copy_table(e, dest, "derived", self.lowering.baked_limbs)
            elif self._is_in_registers(source):
                self._point(e, self._source, dest)
                store = partial(self._store_state, size=source.size)
                self.lowering.call(e, f"store {source.size} bytes of the state", store)
            elif self._is_in_registers(dest):
                self._into_state(e, source, adds=number > 0)
            else:
                self._move_bytes(e, dest, source, adds=number > 0)

    def exchange_bytes(self, e: Emitter, window: Span, exchange: Exchange, bytes_: int) -> None:
        def start(own: Emitter) -> None:
            self._point(own, self._dest, window)
            own.assign([self._count], [own.literal(window.size)])

        def measure(sub: Emitter) -> None:
            if self.lowering.plan.has_one_window:
                start(sub)
            self._measure(sub)

        def loop(sub: Emitter) -> None:
            self.lowering.call(sub, "count the bytes that fit", measure)
            sub.emit("jump", target=(test := sub.new_label("test")))
            with self.lowering.weighted(sub, bytes_):
                sub.label(top := sub.new_label("byte"))
                self._exchange(sub, exchange)
                sub.label(test)
                sub.emit("subi", (self._count,), (self._count,), 1)
                sub.branch("no borrow", top, sub.times)
            sub.assign(self.stream, self._source)

        if not self.lowering.plan.has_one_window:
            start(e)
        self.lowering.call(e, f"go through bytes, {exchange.name}", loop)

    def exchange_all(self, e: Emitter, window: Span, exchange: Exchange) -> None:
        self._point(e, self._dest, window)
        e.assign(self._source, self.stream)
        name = "add bytes" if exchange == ABSORB else f"go through a block, {exchange.name}"
        self._for_each_byte(e, name, window.size, partial(self._exchange, exchange=exchange))
        e.assign(self.stream, self._source)
        self.count_down(e, self.left, window.size)

    def pad(self, e: Emitter, window: Span, byte: int, position: Var | None) -> None:
        if position is not None:
            e.add_to_pointer(self._point(e, self._dest, window), [position, e.op("clr")])
        e.store_next(self._dest, _flipped(e, e.load_next(self._dest, steps=False), byte))

    def add_padded(self, e: Emitter, byte: int) -> None:
        def add_to(limb: Var) -> None:
            self.lowering.call(e, "take the next byte, or padding", self._next_padded)
            e.emit("eor", (limb,), (limb, self._byte))

        e.assign([*self._source, self.position], [*self.stream, e.literal(byte)])
        self._in_turn(e, len(self.state), True, add_to)

    def increment(self, e: Emitter, counter: Span) -> None:
        assert isinstance(e, AvrEmitter)
        pointer, zero = self._point(e, self._source, _past(counter)), e.op("clr")
        with self._loop(e, counter.size, then="set carry only"):
            e.store(pointer, 0, e.op("adc", e.load_next(pointer, backward=True), zero))

    def double(self, e: Emitter, statement: Double) -> None:
        dest, source, reduction = statement

        def code(sub: Emitter) -> None:
            assert isinstance(sub, AvrEmitter)
            with self._loop(sub, dest.size, then="clear carry"):
                byte = sub.op("rol", sub.load_next(self._source, backward=True))
                sub.store_next(self._dest, byte, backward=True)
            low = sub.op("andi", sub.op("spread carry"), k=reduction)
            sub.move_pointer(self._dest, dest.size - 1)
            sub.store_next(self._dest, sub.xor(sub.load_next(self._dest, steps=False), low))

        self._point(e, self._dest, _past(dest))
        self._point(e, self._source, _past(source))
        self.lowering.call(e, "double a block", code)

    def compare(self, e: Emitter, statement: Compare) -> None:
        (first, second), difference = statement, [self.difference]
        e.assign(difference, [e.literal(0)])
        self._point(e, self._source, second)

        def against_next(byte: Var) -> None:
            e.emit("or", difference, (*difference, e.xor(e.load_next(self._source), byte)))

        if self._is_in_registers(first):
            self._in_turn(e, first.size, True, against_next)
        else:
            self._point(e, self._dest, first)
            with self._loop(e, first.size):
                against_next(e.load_next(self._dest))

    def keep_if_equal(self, e: Emitter) -> None:
        e.emit("cpi", uses=(self.difference,), k=1)
        mask, test, top = e.op("spread carry"), e.new_label("test"), e.new_label("byte")
        e.assign(self._source, self.stream)
        e.emit("jump", target=test)
        e.label(top)
        e.store_next(self._source, e.op("and", e.load_next(self._source, steps=False), mask))
        e.label(test)
        self.count_down(e, self.left, 1)
        e.branch("no borrow", top)

    def branch_if_below(self, e: Emitter, value: Sequence[Var], limit: int, label: str) -> None:
        if len(value) > 1 and limit == 1:
            e.move_pointer(self.left, 0)
            e.emit("sbiw", value, value, 0)
            e.branch("zero", label)
            return
        high = [e.literal(limit >> 8) for _ in value[1:]]
        self.module.allowed[value[0]] &= UPPER
        e.emit("cpi", uses=value[:1], k=limit & 0xFF)
        if high:
            e.emit("cpc", uses=(value[1], *high))
        e.branch("borrow", label)

    def count_down(self, e: Emitter, pair: Pointer, amount: int) -> None:
        if pair == self.left:  # SBIW takes it.
            e.move_pointer(pair, -amount)
        else:
            e.count_down(pair, amount)

    def multiply(self, e: Emitter, pair: Pointer, factor: int) -> None:
        bits = f"{factor:b}"[1:]
        once = e.copies(pair) if "1" in bits else ()
        for bit in bits:
            e.emit("lsl", pair[:1], pair[:1])
            e.emit("rol", pair[1:], pair[1:])
            if bit == "1":
                e.add_to_pointer(pair, once)

    def call_core(
        self, e: Emitter, name: str, arguments: Sequence[Sequence[Var]], state: Sequence[Var]
    ) -> None:
        module = self.module
        passed = [
            v
            for low, own in zip(CORE_ARGUMENTS, arguments, strict=False)
            for v in module.pair(low)[: len(own)]
        ]
        e.assign(passed, [limb for own in arguments for limb in own])
        kept = bit_set(
            [low + half for low in CORE_KEEPS for half in (0, 1)] + [*CORE_BLOCK[: len(state)]]
        )
        lost = [module.variable(1 << r) for r in range(32) if not kept >> r & 1]
        # A core may push what it keeps. While the stream is live, no secret can lie there.
        e.emit("call core", (*state, *lost), (*state, *passed, *self.stream, *self.left), name)

    def open_frame(self, e: Emitter, size: int) -> None:
        frames.reserve(cast(AvrEmitter, e), self.frame_pointer, size)

    def close_frame(self, e: Emitter, size: int) -> None:
        frames.release(cast(AvrEmitter, e), self.frame_pointer, size)

    # The state in registers

    def _is_in_registers(self, span: Span) -> bool:
        return self.lowering.plan.home(span).base == "state"

    def _into_state(self, e: Emitter, source: Span, adds: bool) -> None:
        call = self.lowering.call
        if not (adds or self.lowering.unrolls):
            call(e, "clear the state", self._clear_state)
        self._point(e, self._source, source)
        if adds or not self.lowering.unrolls:
            call(e, "add to the state", self._add_to_state)
        else:
            call(
                e,
                "load the state",
                lambda sub: sub.assign(
                    self.state, [sub.load_next(self._source) for _ in self.state]
                ),
            )

    def _clear_state(self, e: Emitter) -> None:
        first = self.state[:2]
        for limb in first:
            e.emit("clr", (limb,))
        e.assign(self.state[2:], ([*first] * len(self.state))[: len(self.state) - 2])

    def _add_to_state(self, e: Emitter) -> None:
        for limb in self.state:
            e.emit("eor", (limb,), (limb, e.load_next(self._source)))

    def _next_padded(self, e: Emitter) -> None:
        """The position holds the padding until that is used."""
        left, padding = self.left[:1], [self.position]
        self.branch_if_below(e, left, 1, ended := e.new_label("ended"))
        e.assign([self._byte], [e.load_next(self._source)])
        e.emit("dec", left, left)
        e.emit("jump", target=(done := e.new_label("done")))
        e.label(ended)
        e.assign([self._byte], padding)
        e.emit("clr", padding)
        e.label(done)

    def _turn_state(self, e: Emitter) -> None:
        """Brings the next two bytes to the front, for a loop to work on."""
        turned = [*self.state[2:], *self.state[:2]]
        self.lowering.call(e, "turn the state", lambda sub: sub.assign(self.state, turned))

    def _in_turn(self, e: Emitter, size: int, is_rare: bool, work: Callable[[Var], None]) -> None:
        """On so many bytes of the state. What runs once a call may take a loop, to be short."""
        if self.lowering.unrolls or size < len(self.state) or not is_rare:
            for limb in self.state[:size]:
                work(limb)
            return
        with self._loop(e, size // 2):
            for limb in self.state[:2]:
                work(limb)
            self._turn_state(e)

    def _store_state(self, e: Emitter, size: int) -> None:
        is_rare = not self.lowering.plan.stores_state_in_a_loop
        self._in_turn(e, size, is_rare, partial(e.store_next, self._source))

    # Bytes in memory

    def _move_bytes(self, e: Emitter, dest: Span, source: Span, adds: bool) -> None:
        def copy(own: Emitter) -> None:
            own.store_next(self._dest, own.load_next(self._source))

        self._point(e, self._dest, dest)
        self._point(e, self._source, source)
        if adds:
            self._for_each_byte(e, "add bytes", dest.size, partial(self._exchange, exchange=ABSORB))
        else:
            self._for_each_byte(e, "copy bytes", dest.size, copy)

    def _move_constant(self, e: Emitter, dest: Span, constant: bytes, adds: bool) -> None:
        places = [n for n, byte in enumerate(constant) if byte]
        if len(places) > _FEW_LITERALS and not adds:
            self._copy_table(e, dest, "constant", [*constant])
            return
        if not adds and len(constant) - len(places) > _FEW_LITERALS // 2:
            self._point(e, self._dest, dest)
            self._clear(e, dest.size)
        elif not adds:
            places = list(range(len(constant)))
        start, pointer, at = self.lowering.displacement(e, dest), None, 0
        literal = lru_cache(1)(e.literal)
        for n in places if start is None else sorted(places, key=constant.__getitem__):
            if start is None:
                if pointer is None:
                    pointer = self._point(e, self._dest, dest[(at := n) :])
                e.move_pointer(pointer, n - at)
                old = e.load_next(pointer, steps=False) if adds else None
            else:
                old = e.load(self.frame_pointer, start + n) if adds else None
            new = literal(constant[n]) if old is None else _flipped(e, old, constant[n])
            if start is None:
                e.store_next(self._dest, new)
            else:
                e.store(self.frame_pointer, start + n, new)
            at = n + 1

    def _clear(self, e: Emitter, size: int) -> None:
        zero = self.position  # It is not in use between two statements that need it.
        for low in range(0, size, 256):
            self._for_each_byte(
                e,
                "clear bytes",
                min(size - low, 256),
                lambda own: own.store_next(self._dest, zero),
                lambda own: own.emit("clr", (zero,)),
            )

    def _copy_table(self, e: Emitter, dest: Span, name: str, entries: Sequence[Any]) -> None:
        table = next((n for n, own in self.module.tables.items() if own == entries), None)
        self.module.tables[table := table or self.module.unique_name(name)] = list(entries)

        def code(sub: Emitter) -> None:
            sub.emit("ldi", self._source[:1], k=TableAddress(table, 0))
            banks.load_high_byte(sub, self._source[1], table)
            with self._loop(sub, len(entries)):
                sub.emit("lpm +", (byte := self.module.variable(), *self._source), self._source)
                sub.store_next(self._dest, byte)
            banks.release(sub, self._source[1])

        self._point(e, self._dest, dest)
        self.lowering.call(e, f"copy the {name} bytes", code, table)

    def _for_each_byte(
        self,
        e: Emitter,
        name: str,
        size: int,
        one_byte: Callable[[Emitter], None],
        before: Callable[[Emitter], None] = lambda _: None,
    ) -> None:
        """By a subroutine, whose loop takes several bytes at a time if the routines are
        unrolled."""
        in_a_row = next(n for n in (8, 4, 2, 1) if size % n == 0) if self.lowering.unrolls else 1
        turns = size // in_a_row

        def code(sub: Emitter) -> None:
            before(sub)
            with self.lowering.weighted(sub, turns):
                if turns > 1:
                    sub.label(top := sub.new_label("byte"))
                for _ in range(in_a_row):
                    one_byte(sub)
                if turns > 1:
                    sub.count_down([self._count])
                    sub.branch("not zero", top, sub.times - 1)

        if turns > 1:
            e.assign([self._count], [e.literal(turns % 256)])
        self.lowering.call(e, name, code, (name, in_a_row, turns > 1))

    def _exchange(self, e: Emitter, exchange: Exchange) -> None:
        """For the next byte of the window, at X, and of the stream, at Z."""
        total = e.load_next(self._dest, steps=not exchange.window)
        if exchange != SQUEEZE:
            byte = e.load_next(self._source, steps=not exchange.stream)
            if exchange.window == "other":
                e.store_next(self._dest, byte)
            total = e.xor(total, byte)
        if exchange.window == "sum":
            e.store_next(self._dest, total)
        if exchange.stream:
            e.store_next(self._source, total)

    def _measure(self, e: Emitter) -> None:
        """The count starts as the window's size, and ends as the bytes to go through."""
        count, position, zero = [self._count], [self.position], e.op("clr")
        e.add_to_pointer(self._dest, [*position, zero])
        e.emit("sub", count, (*count, *position))
        e.emit("cp", uses=(self.left[0], *count))
        e.emit("cpc", uses=(self.left[1], zero))
        e.branch("no borrow", enough := e.new_label("enough"), e.times)
        e.assign(count, self.left[:1])
        e.label(enough)
        e.emit("add", position, (*position, *count))
        e.add_to_pointer(self.left, count, subtracts=True)
        e.assign(self._source, self.stream)

    @contextmanager
    def _loop(self, e: Emitter, count: int, then: str = "") -> Iterator[None]:
        """DEC keeps the carry, so a chain may run from one iteration to the next."""
        e.assign([self._count], [e.literal(count % 256)])
        if then:
            e.emit(then)
        with self.lowering.weighted(e, count):
            e.label(top := e.new_label("byte"))
            yield
            e.count_down([self._count])
            e.branch("not zero", top, e.times - e.times // count)


def _past(span: Span) -> Span:
    return Span(span.base, 0, span.offset + span.size)


def _flipped(e: Emitter, value: Var, bits: int) -> Var:
    return e.plus(value, bits) if bits == 0x80 else e.xor(value, e.literal(bits))
