"""EAX (Bellare, Rogaway and Wagner, FSE 2004)."""

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import Buffer
from lwcgen.ir.routines import (
    Block,
    Derivation,
    If,
    Left,
    Procedure,
    Read,
    Routine,
    RunCipher,
    Scratch,
    Span,
    add,
    move,
    named,
    whole,
)
from lwcgen.modes.parts import omac
from lwcgen.modes.parts.out_of_line import key_stream, spare_block
from lwcgen.modes.parts.sealing import AD, CLEAR_IF_FORGED, DATA, nonce_of, seal_and_open, tags

_NONCE, _HEADER, _CIPHERTEXT = _TWEAKS = range(3)
_LONGEST_NONCE = 255


def _start_of_chain(shape: Shape, tweak: int) -> Span:
    """The image of the tweak's block, which every message but an empty one goes on from."""
    return omac.derived_block(shape, 2 + tweak)


def routines(shape: Shape) -> list[Routine]:
    size, block, tag = shape.block_bytes, spare_block(shape), tags(shape)
    state, total = Span("state", size), whole(Scratch("sum", size))
    into_total = named("add it to the tag", add(state, total), move(total, state))

    def tweaked(tweak: int, buffer: Buffer) -> Block:
        last = move(block, tweak.to_bytes(size)), move(state, block, omac.derived_block(shape, 0))
        going_on = move(state, _start_of_chain(shape, tweak)), omac.chain(shape)
        return Read(buffer), If(Left(1), going_on, (*last, RunCipher(state)))

    header = named("authenticate the associated data", *tweaked(_HEADER, AD), move(total, state))
    ciphertext = named("authenticate the ciphertext", *tweaked(_CIPHERTEXT, DATA), into_total)
    crypt: Procedure = named(
        "count from the nonce",
        Read(whole(nonce_of(shape))),
        move(state, _start_of_chain(shape, _NONCE)),
        omac.chain(shape),
        move(block, state),
        into_total,
        Read(DATA),
        key_stream(block, size, block),
    )
    wipe = named("wipe the blocks", move(block), move(total))
    return seal_and_open(
        shape,
        (header, crypt, ciphertext, *tag.give(total), wipe),
        (header, ciphertext, crypt, *tag.check(total), wipe, CLEAR_IF_FORGED),
    )


def derivation(shape: Shape) -> Derivation:
    size, body = shape.block_bytes, Block()
    state = Span("state", size)
    for tweak in _TWEAKS:
        own = _start_of_chain(shape, tweak)
        body += (
            move(own, tweak.to_bytes(size)),
            move(state, own),
            RunCipher(state),
            move(own, state),
        )
    return Derivation(5 * size, (*body, *omac.subkeys_from(_start_of_chain(shape, 0), shape)))


MODE = Mode(
    "eax",
    routines,
    "bytes",
    derivation=derivation,
    block_sizes=tuple(omac.REDUCTIONS),
    tag_sizes=lambda block: range(4, block + 1),
    nonce_sizes=range(1, _LONGEST_NONCE + 1),
)
