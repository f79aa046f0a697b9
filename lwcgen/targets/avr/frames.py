"""Frames on the AVR. Y points to one, and moves along it if it has more bytes than LDD reaches."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lwcgen.codegen.loops import counted
from lwcgen.codegen.module import Pointer, Var
from lwcgen.regalloc.code import RELOAD, SPILL, Instr, Role
from lwcgen.regalloc.order import chains
from lwcgen.targets.avr.cores import SREG
from lwcgen.targets.avr.isa import MAX_DISPLACEMENT

if TYPE_CHECKING:
    from lwcgen.targets.avr.emitter import AvrEmitter

_STORES_IN_A_ROW = _WORDS_OF_A_LOOP = 4
# Loops of PUSH and POP are this much shorter than moving the stack pointer, and slower for a byte.
_WORDS_SAVED, _CYCLES_LOST = 10, 9
_FEW_PUSHES = 4


def open_frame(
    e: "AvrEmitter",
    pointer: Pointer,
    size: int,
    patience: float,
    source: Sequence[Var],
    copied: int,
) -> None:
    if _pushes(size, patience):
        for _ in range(few := (size - copied) * (size - copied <= _WORDS_OF_A_LOOP)):
            e.push(e.undefined())
        if many := size - copied - few:
            with counted(e, many, "push", "bytes"):
                e.push(e.undefined(), many)
        if copied:
            e.assign(pointer, source)
            e.move_pointer(pointer, copied)
            with counted(e, copied, "copy", "bytes"):
                e.begin("Copy the key to the frame")
                e.push(e.load_next(pointer, backward=True), copied)
        e.read_stack_pointer(pointer)
    else:
        _move_down(e, pointer, _rounded(size))


def reserve(e: "AvrEmitter", pointer: Pointer, size: int) -> None:
    if size <= _FEW_PUSHES:
        for _ in range(size):
            e.push(e.undefined())
        e.read_stack_pointer(pointer)
    else:
        _move_down(e, pointer, size)


def _move_down(e: "AvrEmitter", pointer: Pointer, size: int) -> None:
    e.read_stack_pointer(pointer)
    e.move_pointer(pointer, -size)
    _set_stack_pointer(e, pointer, size)


def release(e: "AvrEmitter", pointer: Pointer, size: int) -> None:
    """It wipes nothing."""
    if size <= _FEW_PUSHES:
        for _ in range(size):
            e.pop(e.module.variable())
        return
    e.move_pointer(pointer, size)
    _set_stack_pointer(e, pointer, -size)


def close_frame(e: "AvrEmitter", pointer: Pointer, size: int, patience: float) -> None:
    e.move_pointer(pointer, e.frame_offset)
    if _pushes(size, patience):
        with counted(e, size, "pop", "bytes") as count:
            e.store_next(pointer, count[0] if count else e.literal(0))
            e.pop(e.module.variable(), size)
        return
    size = _rounded(size)
    with counted(e, size // _STORES_IN_A_ROW, "wipe", "bytes") as count:
        filler = count[0] if count else e.literal(0)
        for _ in range(_STORES_IN_A_ROW):
            e.store_next(pointer, filler)
    e.move_pointer(pointer, -e.frame_offset)
    _set_stack_pointer(e, pointer, -size)


def access_frame(e: "AvrEmitter", code: Sequence[Instr], pointer: Pointer, offset: int) -> None:
    """Y is back at the start wherever paths meet."""
    groups, base = chains(code), -offset
    slots = [instr.payload for instr in code if instr.name in (SPILL, RELOAD)]
    done = 0

    def move(to: int, like: Instr, keeps_flags: bool = False) -> None:
        nonlocal base
        e.times, e.comment = like.times, like.comment
        first = len(e.code)
        flags = e.op("in", k=SREG) if keeps_flags else None
        e.move_pointer(pointer, to - base)
        if flags is not None:
            e.emit("out", uses=(flags,), k=SREG)
            e.code[first:] = [instr._replace(glued=True) for instr in e.code[first:]]
        base = to

    for group in groups:
        if _is_control(group):
            is_label = group[0].role is Role.LABEL
            move(-offset, group[0]._replace(times=e.times) if is_label else group[0])
        elif not all(0 <= slot - base <= MAX_DISPLACEMENT for slot in _slots(group)):
            move(_window(slots[done:]), group[0])
        for instr in group:
            if instr.name in (SPILL, RELOAD):
                if not 0 <= instr.payload - base <= MAX_DISPLACEMENT:
                    move(_window(slots[done:]), instr, keeps_flags=True)
                name, uses = "std" if instr.name == SPILL else "ldd", (*instr.uses, *pointer)
                instr, done = (
                    instr._replace(name=name, uses=uses, payload=instr.payload - base),
                    done + 1,
                )
            e.code.append(instr)
            e.times = instr.times
    move(-offset, code[-1]._replace(times=1))


def _slots(group: Sequence[Instr]) -> list[int]:
    return [instr.payload for instr in group if instr.name in (SPILL, RELOAD)]


def _is_control(group: Sequence[Instr]) -> bool:
    return any(instr.target or instr.role is Role.RETURN for instr in group)


def _window(slots: Sequence[int]) -> int:
    """The base that serves the most of these in a row."""
    low = high = slots[0]
    for slot in slots:
        if max(high, slot) - min(low, slot) > MAX_DISPLACEMENT:
            break
        low, high = min(low, slot), max(high, slot)
    return low


def _pushes(size: int, patience: float) -> bool:
    return size * _CYCLES_LOST < _WORDS_SAVED * patience


def _rounded(size: int) -> int:
    return -(-size // _STORES_IN_A_ROW) * _STORES_IN_A_ROW


def _set_stack_pointer(e: "AvrEmitter", pointer: Pointer, growth: int) -> None:
    """No interrupt may find it half written."""
    part = e.module.part
    if not part.has_sph:
        e.emit("set short sp", uses=pointer, k=growth)
    elif part.core.guards_stack_pointer:
        e.emit("set guarded sp", uses=pointer, k=growth)
    else:
        e.emit("set sp", uses=(*pointer, e.op("in", k=SREG)), k=growth)
