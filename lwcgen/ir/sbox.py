"""An S-box as a lookup table. x0 and y0 are the least significant bits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from lwcgen.errors import InputError
from lwcgen.support.arguments import integer, is_integer
from lwcgen.support.bit_sets import members
from lwcgen.support.wording import counted

MAX_BITS = 8
BIT_ORDER = "x0 and y0 are the least significant bits"


@dataclass(frozen=True, init=False)
class SBox:
    """A function from `inputs` bits to `outputs` bits, given by its table."""

    table: tuple[int, ...]
    inputs: int
    outputs: int

    def __init__(self, table: Iterable[int], outputs: int | None = None) -> None:
        """`outputs` defaults to the width of the largest entry."""
        if isinstance(table, Mapping) or is_integer(table):
            raise InputError("an S-box's table is a sequence. List S(0), S(1) and so on.")
        entries = tuple(map(_entry, table))
        inputs = len(entries).bit_length() - 1
        if len(entries) < 2 or len(entries) != 1 << inputs:
            raise InputError(
                f"{counted(len(entries), 'entry', 'entries')} is not a power of two from 2 up. "
                "Give one entry for each input."
            )
        if min(entries) < 0:
            raise InputError(f"the entry {min(entries)} is negative. Give entries from 0 up.")
        needed = max(max(entries).bit_length(), 1)
        outputs = needed if outputs is None else integer(outputs, "outputs")
        if outputs < needed:
            raise InputError(f"the entries need {needed} output bits, not {outputs}.")
        if max(inputs, outputs) > MAX_BITS:
            raise InputError(
                f"the table maps {inputs} bits to {outputs}; the limit is {MAX_BITS} each way."
            )
        object.__setattr__(self, "table", entries)
        object.__setattr__(self, "inputs", inputs)
        object.__setattr__(self, "outputs", outputs)

    @property
    def is_permutation(self) -> bool:
        return self.inputs == self.outputs and len(set(self.table)) == len(self.table)

    def inverse(self) -> "SBox":
        if not self.is_permutation:
            raise InputError("the table is not a permutation, so it has no inverse.")
        return SBox(self.table.index(y) for y in range(len(self.table)))

    def columns(self) -> tuple[int, ...]:
        """The truth table of each output as an integer: bit x of column j is yj at input x."""
        return _columns(self.table, self.outputs)

    def monomials(self) -> list[list[int]]:
        """The algebraic normal form of each output."""
        return [monomials(column, self.inputs) for column in self.columns()]


SBoxLike = SBox | Iterable[int] | str


def _entry(value: int) -> int:
    """An entry as a plain int. Whole floats serve too, as numpy loads tables as those."""
    if is_integer(value):
        return integer(value, "an entry")
    with suppress(TypeError, ValueError, OverflowError):
        if int(value) == value:
            return int(value)
    raise InputError("each entry of an S-box must be a whole number.")


@cache
def input_columns(inputs: int) -> tuple[int, ...]:
    """The truth tables of x0, x1, ..., in the form of `SBox.columns`."""
    return _columns(range(1 << inputs), inputs)


def monomials(column: int, inputs: int) -> list[int]:
    """The terms of a truth table's algebraic normal form, each a mask of its variables."""
    for i, variable in enumerate(input_columns(inputs)):
        column ^= (column & ~variable) << (1 << i)
    return members(column)


def tabulate(
    run: Callable[[Sequence[int], int], Sequence[int]],
    inputs: int,
    input_mask: int,
    output_mask: int,
) -> SBox:
    """The S of a bitsliced function that computes `S(x ^ input_mask) ^ output_mask`."""
    if inputs > MAX_BITS:
        raise InputError(f"an S-box has at most {MAX_BITS} inputs, and this circuit {inputs}.")
    size = 1 << inputs
    columns = run(input_columns(inputs), (1 << size) - 1)
    raw = _columns(columns, size)
    return SBox((raw[x ^ input_mask] ^ output_mask for x in range(size)), len(columns))


def _columns(rows: Sequence[int], width: int) -> tuple[int, ...]:
    """Transpose a matrix of bits."""
    return tuple(sum((row >> j & 1) << i for i, row in enumerate(rows)) for j in range(width))
