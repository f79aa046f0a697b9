"""Counts in big-endian counter blocks."""

from collections.abc import Iterator, Sequence

from lwcgen.codegen.buffers import BufferAccess
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.loops import looped
from lwcgen.codegen.module import Pointer, Var
from lwcgen.targets.avr.shifts import add_byte, add_small

_FEW_BYTES = 4


def count_blocks(
    e: Emitter, counter: BufferAccess, size: int, width: int, lanes: int, bytes_left: Sequence[Var]
) -> list[list[Var]]:
    """The counter is stored as soon as it is known, and the lanes' blocks count back from it."""
    counting = range(size - 1, size - 1 - width, -1)
    e.begin("Load the counter block")
    first = [counter.load(i) for i in range(size)]
    if e.module.idioms.byte_loops and lanes == 1 and width > _FEW_BYTES and not e.module.has_frame:
        counter.close()
        _count_in_a_loop(e, counter.cursor(), size, width)
        return [first]
    e.begin("Store the counter that comes next")
    value, sums = [], _counted_on(e, [first[i] for i in counting], size, lanes, bytes_left)
    for i, byte in zip(counting, sums, strict=True):
        counter.store(i, byte)
        value.append(byte)
    counter.close()
    e.begin("Make the counter blocks in between")
    blocks = [first]
    for _ in range(lanes - 1):
        value = list(add_small(e, value, -1))
        blocks.insert(1, first[: size - width] + value[::-1])
    return blocks


def _count_in_a_loop(e: Emitter, cursor: Pointer, size: int, width: int) -> None:
    e.begin("Count on, from the last byte")
    e.module.restrict(cursor, "displaced")
    e.move_pointer(cursor, size)
    e.op("set carry")  # Counting the iterations leaves it be.
    with looped(e, width, "count"):
        byte = e.op("adc", e.load_next(cursor, backward=True), e.constant(0))
        e.store(cursor, 0, byte)


def _counted_on(
    e: Emitter, count: Sequence[Var], size: int, lanes: int, bytes_left: Sequence[Var]
) -> Iterator[Var]:
    """By one less if the bytes that are left need no second block."""
    if lanes == 1 or not bytes_left:
        return add_small(e, count, lanes)
    blocks = e.literal(lanes)
    e.op("subi", bytes_left[0], k=size + 1)
    e.op("sbci", bytes_left[1], k=0)
    return add_byte(e, count, e.op("sbci", blocks, k=0))
