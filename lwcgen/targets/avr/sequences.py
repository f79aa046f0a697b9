"""Finds a one-byte shift register that makes a sequence of bits, which then needs no table."""

from functools import cache
from itertools import product
from typing import NamedTuple


class ShiftRegister(NamedTuple):
    """A step shifts left, and XORs in `feedback` if bit 7 is then set. That bit is the output."""

    feedback: int
    states: tuple[int, ...]
    """Before the first step, and after each one."""


@cache
def shift_register_for(bits: tuple[bool, ...]) -> ShiftRegister | None:
    for feedback, first in product(range(128), range(128)):
        states = [first]
        for bit in bits:
            shifted = states[-1] << 1 & 0xFF
            if shifted >> 7 != bit:
                break
            states.append(shifted ^ feedback * bit)
        else:
            return ShiftRegister(feedback, tuple(states))
    return None
