"""The AVR's flags and multiplier on symbolic bytes. A flag is computed only when code reads it."""

from collections.abc import Callable
from functools import partial, reduce

from lwcgen.verify.proof.algebra import Algebra, inverted
from lwcgen.verify.proof.forms import ONE, ZERO, Bits, Form
from lwcgen.verify.proof.sums import ByteSum
from lwcgen.verify.proof.values import Byte, bits_of

C, Z, N, V, S, H, T, INTERRUPTS = range(8)
Flags = Callable[[int], Form]
"""Gives the flags that one instruction has set, by their numbers."""


def fixed(form: Form) -> Flags:
    return lambda _: form


def is_zero(algebra: Algebra, byte: Byte) -> Form:
    if isinstance(byte, int):
        return ZERO if byte else ONE
    return reduce(algebra.conjoin, inverted(bits_of(byte)))


def flags_of(algebra: Algebra, result: Byte, shifted_out: Form | None = None) -> Flags:
    """For logic, which clears V, and for shifts to the right."""

    def flag(number: int) -> Form:
        if number == Z:
            return is_zero(algebra, result)
        negative = bits_of(result)[7]
        overflow = ZERO if shifted_out is None else negative ^ shifted_out
        return {C: shifted_out or ZERO, N: negative, V: overflow, S: negative ^ overflow}[number]

    return flag


class Sum(ByteSum):
    """Calling it gives its flags."""

    __slots__ = ("was_zero",)

    def __init__(
        self,
        algebra: Algebra,
        a: Byte,
        b: Byte,
        subtracts: bool,
        carry: Flags | None = None,
        was_zero: Flags | None = None,
    ) -> None:
        """`was_zero` makes Z speak of the earlier bytes too."""
        below = carry if carry is None or isinstance(carry, Sum) else partial(carry, C)
        super().__init__(algebra, a, b, subtracts, below)
        self.was_zero = was_zero

    def __call__(self, number: int) -> Form:
        if number == Z:
            now = is_zero(self.algebra, self.result)
            return self.algebra.conjoin(now, self.was_zero(Z)) if now and self.was_zero else now
        if number == C:
            return self.carry()
        if number == H:
            return self.carry_into(4)
        negative = bits_of(self.result)[7]
        if number == N:
            return negative
        return self.carry() ^ self.carry_into(7) ^ (negative if number == S else ZERO)


def product(algebra: Algebra, a: Byte, b: Byte, signed: int) -> Bits:
    """All 16 bits. The first `signed` operands are in two's complement."""
    x, y = (
        bits + (bits[7] if n < signed else ZERO,) * 8 for n, bits in enumerate(map(bits_of, (a, b)))
    )
    if isinstance(a, int):
        x, y = y, x
    total = None
    for shift in (shift for shift in range(16) if y[shift]):
        row = (ZERO,) * shift + tuple(algebra.conjoin(y[shift], bit) for bit in x[: 16 - shift])
        total = algebra.add(total, row) if total else row
    return total or (ZERO,) * 16
