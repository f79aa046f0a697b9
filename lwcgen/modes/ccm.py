"""CCM (NIST SP 800-38C)."""

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.routines import (
    ABSORB,
    Block,
    Fail,
    If,
    Increment,
    Left,
    PutLength,
    Read,
    Routine,
    RunCipher,
    Scratch,
    Skip,
    Span,
    Through,
    While,
    add,
    move,
    named,
    whole,
)
from lwcgen.modes.parts.out_of_line import key_stream, spare_block
from lwcgen.modes.parts.sealing import AD, CLEAR_IF_FORGED, DATA, nonce_of, seal_and_open, tags

_SIZE = 16
_HAS_AD = 0x40
_STATE, _DATA = Span("state", _SIZE), Span("stream", _SIZE)
_AD_FIELDS = ((1 << 32, b"\xff\xff", 8), (0xFF00, b"\xff\xfe", 4), (1, b"", 2))
"""From so many bytes up, the length of the associated data has this mark and this width."""


def _authenticating(shape: Shape, first_block: Block) -> Block:
    """Leaves the chain in the state."""
    block = spare_block(shape)
    chained = named("chain the block", add(_STATE, block), RunCipher(_STATE))
    rest = named(
        "chain the blocks",
        While(Left(_SIZE), (add(_STATE, _DATA), Skip(_SIZE), RunCipher(_STATE))),
        If(Left(1), (move(block), Through(block, ABSORB), chained)),
    )
    header = Block()
    for least, mark, width in reversed(_AD_FIELDS):
        field = (
            move(block, mark.ljust(_SIZE, b"\0")),
            PutLength(block[len(mark) :][:width]),
            Through(block, ABSORB, len(mark) + width),
        )
        header = (If(Left(least), field, header),) if header else field
    return (
        *first_block,
        Read(AD),
        If(Left(1), (add(block[:1], bytes([_HAS_AD])),)),
        move(_STATE),
        chained,
        If(Left(1), (*header, chained, rest)),
        Read(DATA),
        rest,
    )


def routines(shape: Shape) -> list[Routine]:
    block, total, tag = spare_block(shape), whole(Scratch("sum", _SIZE)), tags(shape)
    width = _SIZE - 1 - shape.nonce_bytes
    flags = bytes([8 * (shape.tag_bytes // 2 - 1)])
    first_counter = named(
        "make the first counter block",
        move(block, bytes([width - 1]).ljust(_SIZE, b"\0")),
        move(block[1:-width], whole(nonce_of(shape))),
        Read(DATA),
    )
    into_total = named("add it to the tag", add(_STATE, total), move(total, _STATE))
    first_block = first_counter, add(block[:1], flags), PutLength(block[-width:])
    authenticate = named("authenticate", *_authenticating(shape, first_block), into_total)
    crypt = named(
        "count from the nonce",
        first_counter,
        move(_STATE, block),
        Increment(block[-width:]),
        RunCipher(_STATE),
        into_total,
        key_stream(block, width, block),
    )
    wipe, longest = named("wipe the blocks", move(block), move(total)), 256**width - 1

    def if_it_fits(*body: Block) -> Block:
        refusal = Fail("The message is too long for this size of nonce")
        return Read(DATA), If(Left(longest + 1), (refusal,), (move(total), *sum(body, ()), wipe))

    return seal_and_open(
        shape,
        if_it_fits((authenticate, crypt), tag.give(total)),
        (*if_it_fits((crypt, authenticate), tag.check(total)), CLEAR_IF_FORGED),
        f", unless the message has over {longest:,} bytes: then it changes nothing",
    )


MODE = Mode(
    "ccm",
    routines,
    "bytes",
    block_sizes=(_SIZE,),
    tag_sizes=lambda _: range(4, _SIZE + 1, 2),
    nonce_sizes=range(7, 14),
)
