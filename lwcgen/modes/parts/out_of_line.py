"""Turns a program into a routine, for a build whose modes share one copy of the cipher."""

from collections.abc import Iterator, Sequence

from lwcgen.ir.mode import Shape
from lwcgen.ir.programs import (
    Apply,
    Assign,
    Buffer,
    Count,
    EachBlock,
    Length,
    Local,
    Place,
    Program,
)
from lwcgen.ir.programs import Statement as ProgramStatement
from lwcgen.ir.routines import (
    ADD_KEY_STREAM,
    If,
    Increment,
    Left,
    Move,
    Procedure,
    Read,
    Routine,
    RunCipher,
    Scratch,
    Skip,
    Span,
    Statement,
    Through,
    While,
    add,
    move,
    named,
    whole,
)


def spare_block(shape: Shape) -> Span:
    return whole(Scratch("block", shape.block_bytes))


def key_stream(counter: Span, width: int, last: Span) -> Procedure:
    """Adds it to the stream. A partial last block leaves its key stream in `last`."""
    state, data = Span("state", size := counter.size), Span("stream", size)
    next_ = named(
        "next key stream block", move(state, counter), Increment(counter[-width:]), RunCipher(state)
    )
    return named(
        "add the key stream",
        While(Left(size), (next_, add(state, data), move(data, state), Skip(size))),
        If(Left(1), (next_, move(last, state), Through(last, ADD_KEY_STREAM))),
    )


def as_routine(program: Program, shape: Shape, lengths: str, has_two_ways: bool) -> Routine:
    size, message = shape.block_bytes, program.message
    state = Span("state", size)

    def span(place: Place) -> Span:
        if isinstance(place, Local):
            return state
        return Span("stream", size) if place == message else whole(place)

    def translated(statements: Sequence[ProgramStatement]) -> Iterator[Statement]:
        for statement in statements:
            match statement:
                case EachBlock() if isinstance(count := statement.before[0], Count):
                    last = spare_block(shape)
                    yield key_stream(whole(count.counter), count.counter.counter_bytes, last)
                    yield move(last)
                case EachBlock():
                    yield While(Left(size), (*translated(statement.body), Skip(size)))
                case Assign():
                    yield from (
                        Move(span(dest), tuple(map(span, s))) for dest, s in statement.moves
                    )
                case Apply():
                    yield RunCipher(state, program.direction)

    parameters: list[Buffer | Length] = [*program.buffers]
    source: Buffer | Span = message
    if lengths == "one block":
        source = whole(fixed := Buffer(message.name, size, noun=message.noun))
        parameters = [fixed]
    else:
        length = Length(lengths, 1 if lengths == "bytes" else size, message.name)
        parameters.insert(parameters.index(message) + 1, length)
    body = Read(source), *translated(program.body)
    direction = program.direction if has_two_ways else None
    return Routine(program.name, direction, tuple(parameters), body, program.purpose)
