"""The vocabulary of cipher models. One model runs unchanged on every kind of Builder."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NoReturn, SupportsIndex, overload

from lwcgen.errors import InputError
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Kind, Substitution
from lwcgen.ir.sbox import SBox
from lwcgen.support.arguments import integer
from lwcgen.support.wording import counted

MAX_WORD_BITS = 1600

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

    __rxor__, __rand__, __ror__, __radd__ = __xor__, __and__, __or__, __add__

    def __rsub__(self, other: int) -> "Word":
        return self._operand(other) - self

    def __neg__(self) -> "Word":
        return 0 - self

    def __invert__(self) -> "Word":
        return self ^ (1 << self.bits) - 1

    def __lshift__(self, distance: int) -> "Word":
        return self._map(Kind.SHIFT, self._shift(distance))

    def __rshift__(self, distance: int) -> "Word":
        return self._map(Kind.SHIFT, -self._shift(distance))

    def _branch(self, *_: object) -> NoReturn:
        raise InputError("a model cannot branch on a word, or compare it. Select with masks.")

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _branch
    __hash__ = object.__hash__
    __array_ufunc__ = None  # So numpy's integers leave `n ^ word` to the word.

    def __eq__(self, other: object) -> bool:
        if (
            self.builder.runs_user_code
            if isinstance(other, Word)
            else isinstance(other, SupportsIndex)
        ):
            self._branch()
        return self is other

    def __index__(self) -> int:
        raise InputError(
            "a word has no value until the cipher runs, so it cannot be an index, a count or a "
            "distance. To look it up in a table, use word.substitute(table)."
        )

    def rotl(self, distance: int) -> "Word":
        return self._map(Kind.ROTATE, operator.index(distance) % self.bits)

    def rotr(self, distance: int) -> "Word":
        return self.rotl(-operator.index(distance))

    def split(self, bits: int) -> Words:
        """Parts of `bits` bits, the least significant first."""
        bits = integer(bits, "the size of a part")
        if bits <= 0 or bits % 8 or self.bits % bits:
            raise InputError(
                f"cannot split {self.bits} bits into whole-byte parts of {bits}. Smaller cells "
                "stay in their word: use substitute, permute or transform on it."
            )
        return self.builder.apply(Kind.SPLIT, (self,), [bits] * (self.bits // bits))

    def transform(self, linear: Linear) -> "Word":
        if not isinstance(linear, Linear):
            raise InputError("transform takes a Linear. Make one with Linear.of(function, bits).")
        if linear.inputs != self.bits:
            raise InputError(f"the linear map takes {linear.inputs} bits, not {self.bits}.")
        require_word_bits(linear.outputs)
        return self.builder.apply(Kind.LINEAR, (self,), (linear.outputs,), linear)[0]

    def permute(self, table: Sequence[int]) -> "Word":
        """Moves bit i to bit `table[i]`. A shorter table moves cells, counted the same way."""
        return self.transform(Linear.permutation(table, self.bits))

    def substitute(self, sbox: SBox | Sequence[int]) -> "Word":
        """Passes each cell, a run of adjacent bits, through the S-box."""
        sbox = _square_sbox(sbox)
        if self.bits % sbox.inputs:
            raise InputError(
                f"a word of {self.bits} bits is no whole number of {sbox.inputs}-bit cells. "
                "Hold the state as rows, and use b.substitute_columns."
            )
        return self._map(Kind.CELLS, Substitution(sbox, self.bits))

    def _map(self, kind: Kind, attribute: object) -> "Word":
        return self.builder.apply(kind, (self,), (self.bits,), attribute)[0]

    def _combine(self, kind: Kind, other: "Word | int") -> "Word":
        other = self._operand(other)
        bits = self.bits if other.bits == self.bits else _common_width((self, other))
        return self.builder.apply(kind, (self, other), (bits,))[0]

    def _operand(self, other: "Word | int") -> "Word":
        return other if isinstance(other, Word) else self.builder.constant(other, self.bits)

    def _shift(self, distance: int) -> int:
        if not 0 <= (distance := operator.index(distance)) <= self.bits:
            raise InputError(f"a word of {self.bits} bits cannot be shifted by {distance}.")
        return distance


class Builder(ABC):
    """Gives the operations their meaning: computing them, or recording them."""

    runs_user_code = False
    """Then `==` on words is a mistake. Passes use it to tell one word from another."""

    @abstractmethod
    def apply(
        self, kind: Kind, args: Sequence[Word], result_bits: Sequence[int], attribute: Any = None
    ) -> Words: ...

    def constant(self, value: int, bits: int) -> Word:
        """A negative value stands for its two's complement, as in `word & ~15`."""
        bits = require_word_bits(bits)
        if (value := operator.index(value)) >> bits not in (0, -1):
            raise InputError(f"{value:#x} is not a word of {bits} bits. Mask it first.")
        return self.apply(Kind.CONST, (), (bits,), value & (1 << bits) - 1)[0]

    def join(self, *parts: Word) -> Word:
        """One word from equal parts, the least significant first."""
        require_words(parts, "b.join")
        bits = _common_width(parts) * len(parts)
        if self.runs_user_code:
            require_word_bits(bits)
        return self.apply(Kind.JOIN, parts, (bits,))[0]

    def substitute_columns(
        self, sbox: SBox | Sequence[int], rows: Sequence[Word], columns: int = 0
    ) -> Words:
        """Passes bit j of the rows through the S-box, for all j or the lowest `columns`.

        The first row holds the least significant bits.
        """
        require_words(rows, "b.substitute_columns")
        sbox, bits = _square_sbox(sbox), _common_width(rows)
        if sbox.inputs != len(rows):
            raise InputError(f"an S-box of {sbox.inputs} bits takes as many rows, not {len(rows)}.")
        if not 0 <= (columns := integer(columns, "columns")) <= bits:
            raise InputError(f"rows of {bits} bits do not have {columns} columns.")
        substitution = Substitution(sbox, columns or bits)
        return self.apply(Kind.COLUMNS, rows, [bits] * len(rows), substitution)

    def step(self, name: str) -> None:
        """Begins a step: a comment in the assembly, and a place where code may be cut."""
        self.apply(Kind.STEP, (), (), name)

    def in_order(self, *state: Word) -> Words:
        """Hands words to the next step in this order, so that steps which do the same match."""
        self.apply(Kind.AGAIN, state, ())
        return state

    @overload
    def repeat(self, count: int, state: Word, body: Callable[..., Word]) -> Word: ...

    @overload
    def repeat(self, count: int, state: Sequence[Word], body: Callable[..., Words]) -> Words: ...

    def repeat(
        self, count: int, state: Word | Sequence[Word], body: Callable[..., Word | Words]
    ) -> Word | Words:
        """Runs `state = body(i, *state)` for i from 0. The recipe decides on unrolling."""
        words = as_words(state, "the state of b.repeat")
        widths = [word.bits for word in words]
        count = integer(count, "the count")
        for i in range(count):
            if i == 0:
                self.apply(Kind.ENTER, words, ())
            words = as_words(body(i, *words), "what the body of b.repeat returns", widths)
            self.apply(Kind.AGAIN if i < count - 1 else Kind.LEAVE, words, ())
        return words[0] if isinstance(state, Word) else words


def require_word_bits(bits: int) -> int:
    bits = integer(bits, "the size of a word")
    if not bits or bits % 8 or not 0 < bits <= MAX_WORD_BITS:
        raise InputError(
            f"a word cannot have {bits!r} bits. Words are whole bytes, up to {MAX_WORD_BITS} bits."
        )
    return bits


def require_words(words: Sequence[object], taker: str) -> None:
    if not words:
        raise InputError(f"{taker} needs at least one word.")
    for word in words:
        if not isinstance(word, Word):
            raise InputError(f"{taker} takes words, but {_no_word(word)}")


def as_words(given: object, noun: str, widths: Sequence[int] | None = None) -> Words:
    """One word may stand alone. `widths` are those that the words must have."""
    words: tuple[Any, ...] = tuple(given) if isinstance(given, Iterable) else (given,)
    for word in words:
        if not isinstance(word, Word):
            raise InputError(f"{noun} must be words, but {_no_word(word)}")
    found = [word.bits for word in words]
    if widths is not None and found != widths:
        raise InputError(f"{noun} must be {_counted(widths)}, but is {_counted(found)}.")
    return words


def _no_word(given: object) -> str:
    if given is None:
        return "there is None. Is a return missing?"
    if isinstance(given, Integral):
        return "there is a plain int. Make it a word with b.constant(value, bits)."
    mend = " Unpack it with *." if isinstance(given, list | tuple) else ""
    return f"there is a {type(given).__name__}.{mend}"


def _counted(widths: Sequence[int]) -> str:
    bits = ", ".join(map(str, widths if len(set(widths)) > 1 else widths[:1]))
    return counted(len(widths), "word") + (f" of {bits} bits" if widths else "")


def _square_sbox(given: SBox | Sequence[int]) -> SBox:
    if callable(given):
        raise InputError("an S-box is an SBox or a list. Write its inverse as sbox.inverse().")
    sbox = given if isinstance(given, SBox) else SBox(given)
    if sbox.outputs > sbox.inputs:
        raise InputError(
            f"the S-box has {len(sbox.table)} entries, so {max(sbox.table):#x} is too large."
        )
    return sbox if sbox.outputs == sbox.inputs else SBox(sbox.table, sbox.inputs)


def _common_width(words: Sequence[Word]) -> int:
    widths = sorted({word.bits for word in words})
    if len(widths) != 1:
        sizes = " and ".join(map(str, widths))
        raise InputError(f"words of {sizes} bits cannot be combined. Split or join them first.")
    return widths[0]
