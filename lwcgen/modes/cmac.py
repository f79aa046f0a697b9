"""CMAC (NIST SP 800-38B)."""

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.routines import (
    ABSORB,
    Derivation,
    If,
    Pad,
    Reached,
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
from lwcgen.modes.parts import omac
from lwcgen.modes.parts.sealing import DATA_BYTES, UNCHANGED_DATA, tags
from lwcgen.modes.parts.streaming import context_for, updating

_CHECKS = "Returns 0 if the tag is right, in a time that does not depend on the tag."


def routines(shape: Shape) -> list[Routine]:
    state, tag = Span("state", shape.block_bytes), tags(shape)
    chained = Read(UNCHANGED_DATA), named("start the chain", move(state), omac.chain(shape))
    giving, checking = tag.give(state), tag.check(state)
    purpose = f"Writes the tag of {shape.amount('bytes')}, which has {{P}}_TAG_BYTES."
    message = UNCHANGED_DATA, DATA_BYTES
    return [
        Routine("cmac", "encrypt", (tag.written, *message), (*chained, *giving), purpose),
        Routine(
            "cmac_verify", "decrypt", (tag.read, *message), (*chained, *checking), _CHECKS, True
        ),
        *(_streaming(shape) if shape.streaming else ()),
    ]


def _streaming(shape: Shape) -> list[Routine]:
    """A full block waits in the context until more follows, since the last one is special."""
    size, tag = shape.block_bytes, tags(shape)
    context = context_for("cmac", size, size + 1)
    state, chain, position = Span("state", size), whole(context)[:size], whole(context)[size:]
    encrypt = named("encrypt the context", move(state, chain), RunCipher(state), move(chain, state))
    update = Read(UNCHANGED_DATA), Through(chain, ABSORB, position, (encrypt,), is_lazy=True)
    padded = Pad(chain, omac.PADDING, position), add(chain, omac.derived_block(shape, 1))
    last = If(Reached(position, size), (add(chain, omac.derived_block(shape, 0)),), padded)
    finish, wipe = named("finish the chain", last, encrypt), move(whole(context))
    return [
        Routine(
            "cmac_start", None, (context,), (wipe,), "Starts on a message that comes in pieces."
        ),
        updating("cmac", context, UNCHANGED_DATA, update, "Takes in"),
        Routine(
            "cmac_finish",
            "encrypt",
            (context, tag.written),
            (finish, *tag.give(chain), wipe),
            "Writes the tag, and wipes the context.",
        ),
        Routine(
            "cmac_finish_verify",
            "decrypt",
            (context, tag.read),
            (finish, *tag.check(chain), wipe),
            f"{_CHECKS} Wipes the context.",
            has_result=True,
        ),
    ]


def derivation(shape: Shape) -> Derivation:
    state, spare = Span("state", shape.block_bytes), omac.derived_block(shape, 1)
    body = move(state), RunCipher(state), move(spare, state), *omac.subkeys_from(spare, shape)
    return Derivation(2 * shape.block_bytes, body)


MODE = Mode(
    "cmac",
    routines,
    "bytes",
    derivation=derivation,
    block_sizes=tuple(omac.REDUCTIONS),
    tag_sizes=lambda block: range(4, block + 1),
    streams=True,
)
