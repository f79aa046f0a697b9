"""OMAC1's chain and its two subkeys, which CMAC and EAX have in common."""

from lwcgen.ir.mode import Shape
from lwcgen.ir.routines import (
    AddPadded,
    Block,
    Double,
    If,
    Left,
    Procedure,
    RunCipher,
    Skip,
    Span,
    While,
    add,
    named,
)

REDUCTIONS = {8: 0x1B, 16: 0x87}
"""By the size of the block."""
PADDING = 0x80


def derived_block(shape: Shape, number: int) -> Span:
    """The first two are the subkeys for a whole last block and for a padded one."""
    return Span("derived", shape.block_bytes, number * shape.block_bytes)


def subkeys_from(image_of_zero: Span, shape: Shape) -> Block:
    first, second = derived_block(shape, 0), derived_block(shape, 1)
    reduction = REDUCTIONS[shape.block_bytes]
    return Double(first, image_of_zero, reduction), Double(second, first, reduction)


def chain(shape: Shape) -> Procedure:
    """Goes on from the state over all the stream, and leaves the tag in the state."""
    size = shape.block_bytes
    state, data = Span("state", size), Span("stream", size)
    return named(
        "chain the blocks",
        While(Left(size + 1), (add(state, data), Skip(size), RunCipher(state))),
        If(
            Left(size),
            (add(state, data, derived_block(shape, 0)),),
            (AddPadded(PADDING), add(state, derived_block(shape, 1))),
        ),
        RunCipher(state),
    )
