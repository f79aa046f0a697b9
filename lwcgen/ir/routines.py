"""Routines: modes that call the cipher out of line, from several places or several functions.

A routine works on runs of bytes. It has four variables beside its buffers: the cipher's `STATE`, a
`STREAM` with a count of the bytes left in it, a position within a block, and a difference.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor
from typing import Literal, NamedTuple

from lwcgen.ir.programs import Buffer, Direction, Length


class Scratch(NamedTuple):
    """Bytes on the stack. Those that may hold a secret must be cleared by a statement."""

    name: str
    size: int


Base = Buffer | Scratch | Literal["state", "stream", "derived", "baked"]
"""The last two are what the mode derives from the key alone, and its original in flash."""


@dataclass(frozen=True)
class Span:
    base: Base
    size: int
    offset: int = 0

    def __getitem__(self, part: slice) -> "Span":
        start, stop, _ = part.indices(self.size)
        return Span(self.base, stop - start, self.offset + start)

    def __str__(self) -> str:
        name = self.base if isinstance(self.base, str) else self.base.name
        return f"{name}[{self.offset}:{self.offset + self.size}]"


def whole(base: Buffer | Scratch) -> Span:
    return Span(base, base.size or 0)


class Move(NamedTuple):
    """The dest takes the XOR of the sources, or zeros. Only the first source may be the dest."""

    dest: Span
    sources: tuple[Span | bytes, ...]


def move(dest: Span, *sources: Span | bytes) -> Move:
    return Move(dest, sources)


def add(dest: Span, *sources: Span | bytes) -> Move:
    return Move(dest, (dest, *sources))


class RunCipher(NamedTuple):
    """Applies the cipher, or only the last `rounds` of a permutation."""

    block: Span
    direction: Direction = "encrypt"
    rounds: int = 0


class Read(NamedTuple):
    """The stream starts on a buffer, with its length, or on a span."""

    source: Buffer | Span


class Skip(NamedTuple):
    size: int


class Exchange(NamedTuple):
    """What a byte of the window and one of the stream become, or None if it stays."""

    name: str
    window: Literal["sum", "other"] | None
    stream: Literal["sum", "other"] | None


ABSORB = Exchange("absorbing", "sum", None)
ENCRYPT = Exchange("encrypting", "sum", "sum")
DECRYPT = Exchange("decrypting", "other", "sum")
ADD_KEY_STREAM = Exchange("adding key stream", None, "sum")
SQUEEZE = Exchange("squeezing", None, "other")


class Through(NamedTuple):
    """Goes through the stream and a window together, from the position `start`.

    When the window is used up, it runs `refill` and starts on it again: at once, or if it `is_lazy`
    only when the stream goes on. With no refill it stops there. A `start` in memory is updated.
    """

    window: Span
    exchange: Exchange
    start: int | Span = 0
    refill: "Block" = ()
    is_lazy: bool = False


class Pad(NamedTuple):
    """XORs a byte into the window at a position in memory, or else where the `Through` just before
    it has stopped."""

    window: Span
    byte: int
    at: Span | None = None


class AddPadded(NamedTuple):
    """XORs into the state what is left of the stream, which is less than a block, then this
    byte."""

    byte: int


class PutLength(NamedTuple):
    """Writes the count of the stream's bytes, big-endian, over zeros."""

    dest: Span


class Increment(NamedTuple):
    """Big-endian, in constant time."""

    counter: Span


class Double(NamedTuple):
    """In the field whose polynomial ends in `reduction`, big-endian and in constant time."""

    dest: Span
    source: Span
    reduction: int


class Compare(NamedTuple):
    """The difference, which the function returns, is 0 only if they are equal."""

    first: Span
    second: Span


class Fail(NamedTuple):
    """Makes the difference 1."""

    reason: str


class KeepIfEqual(NamedTuple):
    """Clears all the stream unless the difference is 0, in the same time either way."""

    reason: str


class Left(NamedTuple):
    """The stream has at least so many bytes."""

    least: int


class Reached(NamedTuple):
    """The position in memory is at least this."""

    at: Span
    position: int


class If(NamedTuple):
    condition: Left | Reached
    then: "Block"
    otherwise: "Block" = ()


class While(NamedTuple):
    condition: Left
    body: "Block"


class Procedure(NamedTuple):
    """Named statements. If several places have them, they may be a subroutine."""

    name: str
    body: "Block"


Statement = (
    Move | RunCipher | Read | Skip | Through | Pad | AddPadded | PutLength | Increment | Double
    | Compare | Fail | KeepIfEqual | If | While | Procedure
)  # fmt: skip
Block = tuple[Statement, ...]


def named(name: str, *body: Statement) -> Procedure:
    return Procedure(name, body)


@dataclass(frozen=True)
class Routine:
    name: str
    direction: Direction | None
    """Which --direction asks for it. None if either does."""
    parameters: tuple[Buffer | Length, ...]
    """The job adds the keys, if it needs any."""
    body: Block
    purpose: str
    has_result: bool = False
    """It returns the difference, which starts as 0."""
    has_fixable_length: bool = True
    """Whether --length fixes that of its data."""

    @property
    def buffers(self) -> list[Buffer]:
        return [parameter for parameter in self.parameters if isinstance(parameter, Buffer)]

    @property
    def runs(self) -> list[RunCipher]:
        return [
            statement for statement in statements_in(self.body) if isinstance(statement, RunCipher)
        ]

    @property
    def reads_derived(self) -> bool:
        return any(span.base == "derived" for span in spans_in(self.body))


class Derivation(NamedTuple):
    """What a mode keeps with the round keys. With no statements, that is the key itself."""

    size: int = 0
    body: Block = ()

    def computed(self, key: bytes, encrypt: Callable[[bytes], bytes]) -> bytes:
        """For a key that is baked in."""
        memory = {base: bytearray(self.size) for base in ("state", "derived")}

        def read(span: Span | bytes) -> int:
            own = (
                span
                if isinstance(span, bytes)
                else memory[str(span.base)][span.offset :][: span.size]
            )
            return int.from_bytes(own)

        def write(span: Span, value: int) -> None:
            memory[str(span.base)][span.offset : span.offset + span.size] = value.to_bytes(
                span.size
            )

        for statement in statements_in(self.body):
            match statement:
                case Move(dest, sources):
                    write(dest, reduce(xor, map(read, sources), 0))
                case RunCipher(block):
                    write(block, int.from_bytes(encrypt(read(block).to_bytes(block.size))))
                case Double(dest, source, reduction):
                    top, rest = divmod(2 * read(source), 256**dest.size)
                    write(dest, rest ^ top * reduction)
        return bytes(memory["derived"]) if self.body else key[: self.size]


def inner_blocks(statement: Statement) -> Sequence[Block]:
    match statement:
        case If(_, then, otherwise):
            return then, otherwise
        case While(_, body) | Procedure(_, body):
            return (body,)
        case Through():
            return (statement.refill,)
    return ()


def statements_in(block: Block) -> Iterator[Statement]:
    """At any depth, in the order they are written."""
    for statement in block:
        yield statement
        for inner in inner_blocks(statement):
            yield from statements_in(inner)


def spans_in(block: Block) -> Iterator[Span]:
    for statement in statements_in(block):
        parts = [*statement, *(statement.sources if isinstance(statement, Move) else ())]
        if isinstance(statement, If):
            parts += statement.condition
        yield from (part for part in parts if isinstance(part, Span))
