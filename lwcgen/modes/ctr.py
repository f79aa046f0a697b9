"""Counter mode (NIST SP 800-38A). One function encrypts and decrypts."""

from collections.abc import Sequence

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import Apply, Assign, Buffer, Count, EachBlock, Local, Program
from lwcgen.ir.routines import (
    ADD_KEY_STREAM,
    Increment,
    Read,
    Routine,
    RunCipher,
    Span,
    Through,
    move,
    whole,
)
from lwcgen.modes.parts.out_of_line import as_routine
from lwcgen.modes.parts.streaming import context_for, updating


def programs(shape: Shape) -> Sequence[Program | Routine]:
    data, keystream = Buffer("data"), Local("keystream")
    counter = Buffer("counter", shape.block_bytes, counter_bytes=shape.counter_bytes)
    crypt = EachBlock(
        Count(keystream, counter),
        Apply(keystream),
        Assign("Add the keystream to the data", (data, keystream, data)),
    )
    program = Program("ctr_crypt", "encrypt", (data, counter), (crypt,), _purpose(shape))
    if shape.streaming:
        return [as_routine(program, shape, "bytes", has_two_ways=False), *_streaming(shape, data)]
    return [program]


def _streaming(shape: Shape, data: Buffer) -> list[Routine]:
    """The context has the next counter, and the latest block of key stream."""
    size, state = shape.block_bytes, Span("state", shape.block_bytes)
    context, first = context_for("ctr", 2 * size, size + 1), Buffer("counter", size, False)
    counter, stream, position = (whole(context)[n : n + size] for n in (0, size, 2 * size))
    refill = (
        move(state, counter),
        Increment(counter[-shape.counter_bytes :]),
        RunCipher(state),
        move(stream, state),
    )
    start = move(counter, whole(first)), move(stream), move(position, bytes([size]))
    update = Read(data), Through(stream, ADD_KEY_STREAM, position, refill, is_lazy=True)
    return [
        Routine("ctr_start", None, (context, first), start, "Starts on a message in pieces."),
        updating("ctr", context, data, update, "Encrypts or decrypts, in place,"),
        Routine("ctr_finish", None, (context,), (move(whole(context)),), "Wipes the context."),
    ]


def _purpose(shape: Shape) -> str:
    size, length, width, *_ = shape
    counting = f"last {width} bytes count up, big-endian, and wrap round"
    if width == 1:
        counting = "last byte counts up and wraps round"
    sentences = [
        f"Encrypts or decrypts {shape.amount('bytes')} in place. counter is one block, whose "
        f"{counting}; it changes, ready for the next call."
    ]
    if width < size:
        sentences.append(
            f"So one message, in any number of calls, may have at most {256**width} blocks "
            f"({256**width * size} bytes): beyond that the key stream repeats."
        )
    if length is None or length % size:
        sentences.append(
            "A partial last block uses up its counter value, so split a message over calls only "
            "at whole blocks."
        )
    sentences.append("Never use a counter value twice with one key, not even after a reset.")
    return " ".join([*sentences, "CTR does not authenticate."])


MODE = Mode("ctr", programs, "bytes", has_counter=True, streams=True)
