"""One iteration of a key schedule as a loop over the bytes of its words, for the least flash.

Every word is a stream of bytes. Carries, and the bits that a rotation moves on to the next byte,
wait in registers. The loop's count is one bit that walks down, so that a skip can tell the first
byte and the last.
"""

from typing import NamedTuple

from lwcgen.codegen.constants import Constants, Known
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.loops import counted
from lwcgen.codegen.module import Pointer, Var
from lwcgen.codegen.recipe import UnsuitableError
from lwcgen.ir.operations import Kind
from lwcgen.ir.trace import Op
from lwcgen.kernels.window import Window
from lwcgen.targets.avr.constants import xor_fixed
from lwcgen.targets.avr.isa import MAX_DISPLACEMENT, Guard

_BITWISE = {Kind.XOR: "eor", Kind.AND: "and", Kind.OR: "or"}
_WITH_CARRY = {Kind.ADD: "adc", Kind.SUB: "sbc"}


class _Stored(NamedTuple):
    slot: int
    turned: bool = False
    """Rotated right by a byte."""


class _Constant(NamedTuple):
    """Every byte is `fill`, and the lowest is XORed with `low`."""

    fill: int
    low: Known


_Stream = Var | _Stored | _Constant


def emit_byte_loop(
    e: Emitter, window: Window, pointer: Pointer, constants: Constants, guarded: bool
) -> None:
    """Leaves `pointer` one word further on."""
    size, shape = window.word_bytes, window.shape
    if size not in range(2, 9) or set(shape.bits) != {8 * size}:
        raise UnsuitableError("a byte loop takes equal words of 2 to 8 bytes")
    if (shape.inputs + 1) * size > MAX_DISPLACEMENT:
        raise UnsuitableError("the state is too long for one pointer")
    e.begin("Make ready for the first byte")
    streams = _Streams(e, window, pointer, constants)
    streams.compute()
    streams.store(guarded)
    with counted(e, streams.passes, "pass", "passes"):
        e.begin("Count the bytes with one bit")
        e.move_pointer(pointer, 0 if streams.upward else size)
        e.assign((streams.place,), (e.op("ldi", k=1 << size - 1),))
        with e.aside(size) as each_byte:
            e.label(top := e.new_label("byte"))
            e.place(streams.body)
            e.begin("On to the next byte")
            e.emit("lsr", (streams.place,), (streams.place,))
            e.emit("brne", target=top, taken=e.times // size * (size - 1))
        e.place(each_byte)
    e.begin("Slide on")
    e.move_pointer(pointer, 0 if streams.upward else size)


class _Streams:
    """`iteration` takes what must come before the first byte, and `body` the work on each byte.

    Going upward, as carries need, a rotation finds the bits that wrap round in memory. Going
    downward, the first of two passes serves only to find them.
    """

    def __init__(
        self, iteration: Emitter, window: Window, pointer: Pointer, constants: Constants
    ) -> None:
        self.iteration = iteration
        self.window = window
        self.pointer = pointer
        self.constants = constants
        self.size = window.word_bytes
        shape = window.shape
        overwrites_its_input = min(window.written) < shape.inputs
        self.upward = overwrites_its_input or bool(shape.kinds & _WITH_CARRY.keys())
        self.passes = 1 if self.upward else 2
        self.place = iteration.module.variable()
        self.body = iteration.module.emitter(iteration.name)
        self.body.times = iteration.times * self.passes * self.size
        self.body.begin(f"{window.iterations[0].name}, one byte of each")
        self._streams: dict[int, _Stream] = {n: _Stored(n) for n in range(shape.inputs)}
        self._loaded: dict[_Stored, Var] = {}
        self._bits_moved = 0
        if not self.upward:
            self._byte(_Stored(0))

    def compute(self) -> None:
        for op in self.window.shape.ops:
            self._streams[op.results[0]] = self._apply(op, *(self._streams[v] for v in op.args))
        if self._bits_moved > 8 * (self.size - 1):
            raise UnsuitableError("one pass cannot find all the bits that wrap round")

    def store(self, guarded: bool) -> None:
        window, iterations = self.window, len(self.window.iterations)
        values = {slot: self._byte(self._streams[v]) for slot, v in window.written.items()}
        self._byte(_Stored(0))
        for slot, value in values.items():
            displacement, needed = self._displacement(slot), window.iterations_that_need(slot)
            if not guarded or needed == iterations:
                self.body.emit("std", uses=(value, *self.pointer), k=displacement)
                continue
            if iterations > 128:
                raise UnsuitableError("one bit of a count cannot tell so many iterations apart")
            count = self._load(
                Known(tuple(127 + needed - iteration for iteration in range(iterations)))
            )
            guard = Guard(7, displacement, self.body.times // iterations * (iterations - needed))
            self.body.emit("std if set", uses=(value, count, *self.pointer), k=guard)

    def _apply(self, op: Op, *args: _Stream) -> _Stream:
        body = self.body
        match op.kind, args:
            case Kind.CONST, _:
                return self._constant(
                    [iteration.constants[op.attribute] for iteration in self.window.iterations]
                )
            case Kind.ROTATE, [word]:
                return self._rotate(word, op.attribute)
            case Kind.XOR, [word, _Constant(fill, low)]:
                byte = xor_fixed(body, self._byte(word), fill)
                if low.fixed == 0:
                    return byte
                lowest = self.size - 1 if self.upward else 0
                return body.op("eor if set", byte, self._load(low), self.place, k=lowest)
            case kind, _ if kind in _BITWISE:
                return body.op(_BITWISE[kind], *map(self._byte, args))
            case kind, _ if kind in _WITH_CARRY:
                operands = [*map(self._byte, args)]
                return _with_carry(body, self.iteration.op("clr"), _WITH_CARRY[kind], *operands)
        raise UnsuitableError(f"a byte loop cannot run {op.kind.name}")

    def _constant(self, values: list[int]) -> _Constant:
        fills = {byte for value in values for byte in value.to_bytes(self.size, "little")[1:]}
        if len(fills) > 1:
            raise UnsuitableError("a byte loop's constants may differ only in their lowest byte")
        (fill,) = fills
        return _Constant(fill, Known(tuple(value & 0xFF ^ fill for value in values)))

    def _rotate(self, word: _Stream, left: int) -> _Stream:
        whole, bits = divmod(left if self.upward else -left % (8 * self.size), 8)
        in_memory = self.upward and isinstance(word, _Stored) and not word.turned
        if in_memory and isinstance(word, _Stored) and whole == self.size - 1:
            word = word._replace(turned=True)
        elif whole or (self.upward and not in_memory):
            raise UnsuitableError("a byte loop cannot make this rotation")
        if not bits:
            return word
        multiplies = bits > 1 and self.iteration.module.idioms.multiply
        spills = [self.iteration.op("anything") for _ in range(1 if multiplies else bits)]
        if self.upward and isinstance(word, _Stored):
            last = word.slot * self.size + (0 if word.turned else self.size - 1)
            self._shift(
                self.iteration, self.iteration.op("ldd", *self.pointer, k=last), bits, spills
            )
        else:
            self._bits_moved += bits
        return self._shift(self.body, self._byte(word), bits, spills)

    def _shift(self, e: Emitter, byte: Var, bits: int, spills: list[Var]) -> Var:
        if len(spills) == bits:
            for spill in spills:
                byte = _with_carry(e, spill, "rol" if self.upward else "ror", byte)
            return byte
        product = (e.module.variable(1 << 0), e.module.variable(1 << 1))
        e.emit("mul", product, (byte, e.constant(1 << (bits if self.upward else 8 - bits))))
        staying, leaving = product if self.upward else product[::-1]
        result = e.op("or", staying, spills[0])
        e.assign(spills, (leaving,))
        return result

    def _byte(self, stream: _Stream) -> Var:
        if isinstance(stream, _Constant):
            raise UnsuitableError("a byte loop can only XOR its constants")
        if not isinstance(stream, _Stored):
            return stream
        if stream not in self._loaded:
            self._loaded[stream] = self._fetch(*stream)
        return self._loaded[stream]

    def _fetch(self, slot: int, turned: bool) -> Var:
        body, pointer = self.body, self.pointer
        if (slot, turned) == (0, False):
            return body.load_next(pointer, backward=not self.upward)
        byte = body.op("ldd", *pointer, k=self._displacement(slot) + turned)
        if not turned:
            return byte
        lowest = self.iteration.op("ldd", *pointer, k=slot * self.size)
        return body.op("mov if set", byte, lowest, self.place, k=0)

    def _displacement(self, slot: int) -> int:
        """Loading the first word's byte is what steps the pointer."""
        return slot * self.size - (self.upward and _Stored(0) in self._loaded)

    def _load(self, known: Known) -> Var:
        return self.constants.load(self.iteration, range(len(self.window.iterations)), known)


def _with_carry(e: Emitter, saved: Var, name: str, *operands: Var) -> Var:
    """The carry comes from bit 0 of `saved`, and goes back there."""
    e.emit("lsr", (saved,), (saved,))
    result = e.op(name, *operands)
    e.emit("rol", (saved,), (saved,))
    return result
