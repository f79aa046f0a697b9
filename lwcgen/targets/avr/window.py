"""Runs a key schedule in the round-key buffer: a word at a time, or in a loop over its bytes."""

from collections.abc import Sequence
from typing import Literal

from lwcgen.kernels.window import Window
from lwcgen.targets.avr.buffers import Buffer
from lwcgen.targets.avr.byte_loop import emit_byte_loop
from lwcgen.targets.avr.constants import Constants
from lwcgen.targets.avr.emitter import Emitter, Pointer, Var
from lwcgen.targets.avr.isa import X, Y, Z
from lwcgen.targets.avr.loops import counted, emit_loop
from lwcgen.targets.avr.select import Context, InMemory, State, registers_for, select_run

WindowForm = Literal["words", "bytes", "bytes-guarded"]
"""The last spends a little code to store nothing past the last round key."""


def copy_key(e: Emitter, key: Sequence[Var], round_keys: Pointer, size: int) -> None:
    source, dest = e.module.pointer(X, Y, Z), e.module.pointer(X, Y, Z)
    e.begin("The key is the first state, and lies where the first round keys will")
    e.assign((*source, *dest), (*key, *round_keys))
    with counted(e, size, "key byte", "key bytes"):
        e.begin("Copy a byte")
        byte = e.module.variable()
        e.emit("ld +", (byte, *source), source)
        e.emit("st +", dest, (byte, *dest))


def slide(
    e: Emitter, window: Window, form: WindowForm, round_keys: Pointer, constants: Constants
) -> None:
    pointer, turns = e.module.pointer(Y, Z), len(window.turns)
    e.begin("Start at the first round key")
    e.assign(pointer, round_keys)
    with e.aside(turns) as turn:
        e.label(e.module.unique_name(f"{e.name} round"), state_at=pointer)
        if form == "words":
            _by_words(e, window, pointer, constants)
        else:
            emit_byte_loop(e, window, pointer, constants, guarded=form == "bytes-guarded")
    emit_loop(e, turns, turn, [], constants.ending(range(1, turns + 1)), [pointer])


def _by_words(e: Emitter, window: Window, pointer: Pointer, constants: Constants) -> None:
    size, buffer = window.word_bytes, Buffer(e, pointer)
    state: State = [
        [InMemory(buffer, word * size + byte) for byte in range(size)]
        for word in range(window.shape.inputs)
    ]
    context = Context(window.turns, constants, ())
    state = select_run(e, context, range(len(window.turns)), 1, state)
    e.begin("Store the new words, and slide on")
    words = {slot: registers_for(e, state[slot - 1]) for slot in window.written}
    for slot, word in words.items():
        for byte, value in enumerate(word):
            buffer.store(slot * size + byte, value)
    e.move_pointer(pointer, size)
