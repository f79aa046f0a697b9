"""Runs a key schedule in the round-key buffer: a word at a time, or in a loop over its bytes."""

from collections.abc import Sequence

from lwcgen.codegen.buffers import BufferAccess
from lwcgen.codegen.constants import Constants
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.loops import emit_loop
from lwcgen.codegen.module import Pointer, Var
from lwcgen.codegen.state import Context, InMemory, State, registers_for
from lwcgen.kernels.window import Window
from lwcgen.targets.avr.byte_loop import emit_byte_loop
from lwcgen.targets.avr.isa import UPPER

WINDOW_FORMS = {"words": 1 << 16, "bytes": 1 << 16, "bytes-guarded": 1}
"""The last spends a little code to store nothing past the last round key, but a rotated load still
looks one byte ahead."""


class _SteppingBuffer(BufferAccess):
    """For words of one byte: loading the oldest is what slides the pointer on."""

    def __init__(self, e: Emitter, pointer: Pointer) -> None:
        super().__init__(e, pointer)
        self.pointer = pointer
        self.has_stepped = False

    def load(self, index: int) -> Var:
        if index or self.has_stepped:
            return self.e.op("ldd", *self.pointer, k=self._displacement(index - self.has_stepped))
        self.has_stepped = True
        return self.e.load_next(self.pointer)

    def store(self, index: int, value: Var) -> None:
        displacement = self._displacement(index - self.has_stepped)
        self.e.emit("std", uses=(value, *self.pointer), k=displacement)


def copy_key(
    e: Emitter, key: Sequence[Var], round_keys: Pointer, window: Window
) -> tuple[Var, Pointer]:
    """Gives its count, which ends at -1 where a count of the rounds must start, and the copy."""
    size = window.shape.inputs * window.word_bytes
    source, dest = e.module.pointer("stepping"), e.module.pointer("stepping")
    byte, count = e.module.variable(), e.module.variable(UPPER)
    e.begin("The key is the first state. Copy it to where the first round keys will be")
    e.assign((*source, *dest), (*key, *round_keys))
    e.move_pointer(dest, size * window.key_reversed)
    e.emit("ldi", (count,), k=size - 1)
    with e.aside(size) as body:
        e.label(top := e.new_label("copy"))
        e.begin("Copy a byte")
        e.emit("ld +", (byte, *source), source)
        e.emit("st -" if window.key_reversed else "st +", dest, (byte, *dest))
        e.emit("subi", (count,), (count,), 1)
        e.emit("brcc", target=top, taken=size - 1)
    e.place(body)
    return count, dest if window.key_reversed else round_keys


def slide(e: Emitter, window: Window, form: str, round_keys: Pointer, constants: Constants) -> None:
    pointer, iterations = e.module.pointer("displaced"), len(window.iterations)
    e.begin("Start at the first round key")
    e.assign(pointer, round_keys)
    with e.aside(iterations) as iteration:
        e.label(e.new_label("round"), state_at=pointer)
        if form == "words":
            _by_words(e, window, pointer, constants)
        else:
            emit_byte_loop(e, window, pointer, constants, guarded=form == "bytes-guarded")
    emit_loop(e, iterations, iteration, None, constants.ending(range(1, iterations + 1)), [pointer])


def _by_words(e: Emitter, window: Window, pointer: Pointer, constants: Constants) -> None:
    size = window.word_bytes
    buffer = _SteppingBuffer(e, pointer) if size == 1 else BufferAccess(e, pointer)
    state: State = [
        [InMemory(buffer, word * size + byte) for byte in range(size)]
        for word in range(window.shape.inputs)
    ]
    context = Context(window.iterations, constants, ())
    state = e.select(context, range(len(window.iterations)), 1, state)
    e.begin("Store the new words, and slide on")
    words = {slot: registers_for(state[slot - 1]) for slot in window.written}
    for slot, word in words.items():
        for byte, value in enumerate(word):
            buffer.store(slot * size + byte, value)
    e.move_pointer(pointer, size - (isinstance(buffer, _SteppingBuffer) and buffer.has_stepped))
