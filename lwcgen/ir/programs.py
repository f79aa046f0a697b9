"""Programs: what a mode of operation does with its buffers, around the cipher.

A program works on whole blocks. Each back end decides where they lie, and how many go at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Direction = Literal["encrypt", "decrypt"]
DIRECTIONS: tuple[Direction, ...] = ("encrypt", "decrypt")


@dataclass(frozen=True)
class Buffer:
    """An argument that points to bytes. Within `EachBlock`, the message stands for one block."""

    name: str
    size: int | None = None
    """None for a message, whose length is the job's or an argument."""
    is_written: bool = True
    noun: str = ""
    """What messages call it, if not by its name."""
    counter_bytes: int = 0
    """How many of its last bytes `Count` counts in."""
    type_name: str = ""
    """Less the prefix, if it is a struct to C."""
    positions: int = 0
    """If its last byte is a position, which is no secret: how many values that has."""

    @property
    def is_message(self) -> bool:
        return self.size is None

    def __str__(self) -> str:
        return self.noun or self.name


class Length(NamedTuple):
    """An argument that gives a buffer's length, in units of so many bytes."""

    name: str
    unit: int
    buffer: str


@dataclass(frozen=True)
class Local:
    """A block that the program keeps to itself."""

    name: str


Place = Buffer | Local


class Assign:
    """Each `(dest, *sources)` in turn: the dest takes the XOR of the sources."""

    def __init__(self, comment: str, *moves: tuple[Place, ...]) -> None:
        self.comment = comment
        self.moves = [(dest, tuple(sources)) for dest, *sources in moves]


class Apply(NamedTuple):
    """Runs the cipher on a block, in the program's direction."""

    block: Local


class Count(NamedTuple):
    """The block takes the counter's value, and the counter goes up by one, big-endian."""

    block: Local
    counter: Buffer


class EachBlock:
    """Runs its statements, one of which applies the cipher, for each block of the message."""

    def __init__(self, *body: "Statement") -> None:
        self.body = body
        (middle,) = (n for n, statement in enumerate(body) if isinstance(statement, Apply))
        self.before, self.after = body[:middle], body[middle + 1 :]
        (self.block,) = written_by([body[middle]])


class ReturnDifference(NamedTuple):
    """The result is 0 if the two are equal, and else not, in a time that does not show which."""

    first: Place
    second: Place


Statement = Assign | Apply | Count | EachBlock | ReturnDifference


class Signature(NamedTuple):
    """A C function, whose name lacks the build's prefix."""

    name: str
    parameters: tuple[Buffer | Length, ...]
    purpose: str
    has_result: bool = False

    @property
    def buffers(self) -> list[Buffer]:
        return [parameter for parameter in self.parameters if isinstance(parameter, Buffer)]


@dataclass(frozen=True)
class Program:
    name: str
    direction: Direction
    buffers: tuple[Buffer, ...]
    """In the order of the arguments. The job adds the length and the keys."""
    body: tuple[Statement, ...]
    purpose: str
    """For the header."""

    @property
    def message(self) -> Buffer:
        return next(buffer for buffer in self.buffers if buffer.is_message)

    @property
    def loop(self) -> EachBlock:
        return next(statement for statement in self.body if isinstance(statement, EachBlock))

    @property
    def has_result(self) -> bool:
        return isinstance(self.body[-1], ReturnDifference)

    @property
    def is_chained(self) -> bool:
        """Whether each block needs the result of the one before, so that none run side by side."""
        loop = self.loop
        results = {loop.block, *written_by(loop.after)} - {self.message}
        return bool(needed_by(loop.before) & results)

    @property
    def works_in_place(self) -> bool:
        """Whether each block is only replaced by its image under the cipher."""
        loop, message = self.loop, self.message
        moves = [m for s in loop.body if isinstance(s, Assign) for m in s.moves]
        return len(self.body) == 1 and moves == [(loop.block, (message,)), (message, (loop.block,))]


def type_of(parameter: Buffer | Length, prefix: str) -> str:
    """In C, ready for a name to follow."""
    if isinstance(parameter, Length):
        return "size_t "
    if parameter.type_name:
        return f"{prefix}_{parameter.type_name} *"
    return "uint8_t *" if parameter.is_written else "const uint8_t *"


def accesses(statements: Sequence[Statement]) -> Iterator[tuple[Place, bool]]:
    """Each place in the order it is used, and whether that writes it."""
    for statement in statements:
        match statement:
            case Assign():
                for dest, sources in statement.moves:
                    yield from ((source, False) for source in sources)
                    yield dest, True
            case Apply(block):
                yield from ((block, False), (block, True))
            case Count(block, counter):
                yield from ((counter, False), (counter, True), (block, True))
            case EachBlock():
                yield from accesses(statement.body)
            case ReturnDifference(first, second):
                yield from ((first, False), (second, False))


def used_by(statements: Sequence[Statement]) -> set[Place]:
    return {place for place, _ in accesses(statements)}


def written_by(statements: Sequence[Statement]) -> set[Place]:
    return {place for place, writes in accesses(statements) if writes}


def needed_by(statements: Sequence[Statement]) -> set[Place]:
    """The places that they read before writing."""
    first_access: dict[Place, bool] = {}
    for place, writes in accesses(statements):
        first_access.setdefault(place, writes)
    return {place for place, writes in first_access.items() if not writes}
