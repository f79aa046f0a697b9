"""The vocabulary of cipher models. One model runs unchanged on every kind of Builder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lwcgen.errors import InputError
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Kind, Substitution
from lwcgen.sbox_search.table import SBox

MAX_WORD_BITS = 512

Words = tuple["Word", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """A whole number of bytes. What `value` stands for is its builder's business."""

    builder: "Builder"
    bits: int
    value: int

    def __xor__(self, other: "Word | int") -> "Word":
        return self._combine(Kind.XOR, other)

    def __and__(self, other: "Word | int") -> "Word":
        return self._combine(Kind.AND, other)

    def __or__(self, other: "Word | int") -> "Word":
        return self._combine(Kind.OR, other)

    def __add__(self, other: "Word | int") -> "Word":
        return self._combine(Kind.ADD, other)

    def __sub__(self, other: "Word | int") -> "Word":
        return self._combine(Kind.SUB, other)

    def __invert__(self) -> "Word":
        return self ^ (1 << self.bits) - 1

    def __lshift__(self, distance: int) -> "Word":
        return self._map(Kind.SHIFT, distance)

    def __rshift__(self, distance: int) -> "Word":
        return self._map(Kind.SHIFT, -distance)

    def __bool__(self) -> bool:
        raise InputError("a model cannot branch on a word. Select with masks instead.")

    def rotl(self, distance: int) -> "Word":
        return self._map(Kind.ROTATE, distance % self.bits)

    def rotr(self, distance: int) -> "Word":
        return self.rotl(-distance)

    def split(self, bits: int) -> Words:
        """Parts of `bits` bits, the least significant first."""
        if bits % 8 or self.bits % bits:
            raise InputError(f"cannot split {self.bits} bits into whole-byte parts of {bits}.")
        return self.builder.apply(Kind.SPLIT, (self,), [bits] * (self.bits // bits))

    def transform(self, linear: Linear) -> "Word":
        if linear.inputs != self.bits:
            raise InputError(f"the linear map takes {linear.inputs} bits, not {self.bits}.")
        return self.builder.apply(Kind.LINEAR, (self,), (linear.outputs,), linear)[0]

    def substitute(self, sbox: SBox) -> "Word":
        """Passes each cell, a run of adjacent bits, through the S-box."""
        if sbox.inputs != sbox.outputs or self.bits % sbox.inputs:
            raise InputError(f"the S-box does not map the cells of {self.bits} bits to cells.")
        return self._map(Kind.CELLS, Substitution(sbox, self.bits))

    def _map(self, kind: Kind, attribute: object) -> "Word":
        return self.builder.apply(kind, (self,), (self.bits,), attribute)[0]

    def _combine(self, kind: Kind, other: "Word | int") -> "Word":
        if isinstance(other, int):
            other = self.builder.constant(other, self.bits)
        return self.builder.apply(kind, (self, other), (_common_width((self, other)),))[0]


class Builder(ABC):
    """Gives the operations their meaning: computing them, or recording them."""

    @abstractmethod
    def apply(
        self, kind: Kind, args: Sequence[Word], result_bits: Sequence[int], attribute: Any = None
    ) -> Words: ...

    def constant(self, value: int, bits: int) -> Word:
        if bits % 8 or not 0 < bits <= MAX_WORD_BITS or value >> bits:
            raise InputError(f"{value:#x} is not a word of {bits} bits, in whole bytes.")
        return self.apply(Kind.CONST, (), (bits,), value)[0]

    def join(self, *parts: Word) -> Word:
        """One word from equal parts, the least significant first."""
        return self.apply(Kind.JOIN, parts, (_common_width(parts) * len(parts),))[0]

    def substitute_columns(self, sbox: SBox, rows: Sequence[Word], columns: int = 0) -> Words:
        """Passes bit j of the rows through the S-box, for all j or the lowest `columns`.

        The first row holds the least significant bits.
        """
        bits = _common_width(rows)
        if not sbox.inputs == sbox.outputs == len(rows):
            raise InputError(f"the S-box does not map {len(rows)} rows to as many.")
        substitution = Substitution(sbox, columns or bits)
        return self.apply(Kind.COLUMNS, rows, [bits] * len(rows), substitution)

    def step(self, name: str) -> None:
        """Begins a step: a comment in the assembly, and a place where code may be cut."""
        self.apply(Kind.STEP, (), (), name)

    def in_order(self, *state: Word) -> Words:
        """Hands words to the next step in this order, so that steps which do the same match."""
        self.apply(Kind.AGAIN, state, ())
        return state

    def repeat(self, count: int, state: Sequence[Word], body: Callable[..., Words]) -> Words:
        """Runs `state = body(i, *state)` for i from 0. The recipe decides on unrolling."""
        self.apply(Kind.ENTER, state, ())
        for i in range(count):
            state = body(i, *state)
            self.apply(Kind.AGAIN if i < count - 1 else Kind.LEAVE, state, ())
        return tuple(state)


def _common_width(words: Sequence[Word]) -> int:
    widths = sorted({word.bits for word in words})
    if len(widths) != 1:
        raise InputError(f"words of {widths} bits cannot be combined. Split or join them first.")
    return widths[0]
