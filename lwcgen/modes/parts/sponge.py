"""Ascon's modes (NIST SP 800-232): a duplex for authenticated encryption, and two hashes.

They are no choice for --mode: each comes with its cipher.
"""

from functools import partial

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import Buffer, Length
from lwcgen.ir.routines import (
    ABSORB,
    DECRYPT,
    ENCRYPT,
    SQUEEZE,
    Block,
    Derivation,
    Exchange,
    If,
    Left,
    Pad,
    Read,
    Routine,
    RunCipher,
    Span,
    Through,
    add,
    move,
    named,
    whole,
)
from lwcgen.modes.parts.sealing import (
    AD,
    CLEAR_IF_FORGED,
    DATA,
    DATA_BYTES,
    UNCHANGED_DATA,
    nonce_of,
    seal_and_open,
    tags,
)
from lwcgen.modes.parts.streaming import context_for, updating

_PADDING, _SEPARATOR = 0x01, b"\x80"
_KEY = Span("derived", 16)
_DIGEST_BYTES = 32


def _duplex(shape: Shape) -> list[Routine]:
    assert shape.sponge
    state, tag = Span("state", shape.block_bytes), tags(shape)
    rate, last = state[: shape.sponge.rate], state[-_KEY.size :]
    between = RunCipher(state, rounds=shape.sponge.rounds_between_blocks)
    keyed = named("permute, and add the key", RunCipher(state), add(last, _KEY))

    def absorbing(exchange: Exchange) -> Block:
        return Through(rate, exchange, refill=(between,)), Pad(rate, _PADDING)

    start = named(
        "start, and absorb the associated data",
        move(state[: len(shape.sponge.initial_value)], shape.sponge.initial_value),
        move(state[len(shape.sponge.initial_value) :][: _KEY.size], _KEY),
        move(last, whole(nonce_of(shape))),
        keyed,
        Read(AD),
        If(Left(1), (*absorbing(ABSORB), between)),
        add(state[-1:], _SEPARATOR),
        Read(DATA),
    )
    finish = named(
        "make the tag", Pad(rate, _PADDING), add(state[rate.size :][: _KEY.size], _KEY), keyed
    )
    wipe = named("wipe the state", move(state))
    return seal_and_open(
        shape,
        (start, absorbing(ENCRYPT)[0], finish, *tag.give(last), wipe),
        (start, absorbing(DECRYPT)[0], finish, *tag.check(last), wipe, CLEAR_IF_FORGED),
    )


def _hashing(name: str, shape: Shape) -> list[Routine]:
    """The state is wiped too, since a message may be a secret."""
    sponge = shape.sponge
    assert sponge
    out = Buffer("digest", _DIGEST_BYTES) if name == "hash" else Buffer("out")
    output = (out,) if out.size else (out, Length("out_bytes", 1, "out"))
    what = "a digest of {P}_DIGEST_BYTES" if out.size else "out_bytes of output"

    def absorb(state: Span, position: Span | int) -> Block:
        return Read(UNCHANGED_DATA), Through(
            state[: sponge.rate], ABSORB, position, (RunCipher(state),)
        )

    def squeeze(state: Span, position: Span | None) -> Block:
        rate = state[: sponge.rate]
        return (
            Pad(rate, _PADDING, position),
            Read(whole(out) if out.size else out),
            RunCipher(state),
            Through(rate, SQUEEZE, refill=(RunCipher(state),), is_lazy=True),
        )

    state = Span("state", shape.block_bytes)
    body = move(state, shape.first_state), *absorb(state, 0), *squeeze(state, None), move(state)
    purpose = f"Writes {what} for {shape.amount('bytes')}."
    at_once = Routine(name, None, (*output, UNCHANGED_DATA, DATA_BYTES), body, purpose)
    if not shape.streaming:
        return [at_once]
    context = context_for(name, shape.block_bytes, sponge.rate)
    state, position = whole(context)[:-1], whole(context)[-1:]
    start = move(state, shape.first_state), move(position, b"\0")
    finish = *squeeze(state, position), move(whole(context))
    return [
        at_once,
        Routine(f"{name}_start", None, (context,), start, "Starts on a message in pieces."),
        updating(name, context, UNCHANGED_DATA, absorb(state, position), "Takes in"),
        Routine(
            f"{name}_finish",
            None,
            (context, *output),
            finish,
            f"Writes {what}, and wipes the context.",
        ),
    ]


SPONGE_MODES = {
    "aead": Mode(
        "aead",
        _duplex,
        "bytes",
        derivation=lambda _: Derivation(_KEY.size),
        tag_sizes=lambda _: range(4, _KEY.size + 1),
        nonce_sizes=range(16, 17),
    ),
    **{
        name: Mode(name, partial(_hashing, name), "bytes", streams=True) for name in ("hash", "xof")
    },
}
