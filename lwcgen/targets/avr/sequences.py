"""Finds a one-byte shift register that makes a sequence of constants, which then needs no table."""

from functools import cache
from itertools import pairwise, permutations, product
from typing import NamedTuple


class ShiftRegister(NamedTuple):
    """A step shifts by one bit. Then, for each tap in turn, it XORs in `feedback` if `bit` is
    set."""

    taps: tuple[tuple[int, int], ...]
    """(bit, feedback)"""
    states: tuple[int, ...]
    """Before the first step, and after each one."""
    goes_right: bool = False


@cache
def register_for_bits(bits: tuple[bool, ...]) -> ShiftRegister | None:
    """One whose bit 7 takes these values."""
    for feedback, first in product(range(128), range(128)):
        taps, states = ((7, feedback),), [first]
        for bit in bits:
            states.append(_step(taps, states[-1]))
            if states[-1] >> 7 != bit:
                break
        else:
            return ShiftRegister(taps, tuple(states))
    return None


@cache
def register_for_bytes(values: tuple[int, ...]) -> ShiftRegister | None:
    """One with two taps that takes these very values."""
    for right, (first, second) in product((False, True), permutations(range(8), 2)):
        steps = [(_step((), before, right), after) for before, after in pairwise(values)]
        changes = {(x >> first & 1, x >> second & 1): x ^ after for x, after in steps}
        taps = ((first, changes.get((1, 0), 0)), (second, changes.get((0, 1), 0)))
        if all(_step(taps, before, right) == after for before, after in pairwise(values)):
            for start in (state for state in range(256) if _step(taps, state, right) == values[0]):
                return ShiftRegister(taps, (start, *values), right)
    return None


@cache
def doubling_for(values: tuple[int, ...]) -> tuple[int, int] | None:
    """If each is twice the last in a field of bytes: its reduction, and the value before these."""
    reductions = {(x << 1 ^ after) & 0xFF for x, after in pairwise(values) if x >> 7}
    if len(reductions) != 1 or any(x << 1 != after for x, after in pairwise(values) if x < 0x80):
        return None
    (reduction,) = reductions
    earlier = (x for x in range(256) if x << 1 & 0xFF ^ reduction * (x >> 7) == values[0])
    return next(((reduction, x) for x in earlier), None)


def _step(taps: tuple[tuple[int, int], ...], state: int, right: bool = False) -> int:
    state = state >> 1 if right else state << 1 & 0xFF
    for bit, feedback in taps:
        state ^= feedback * (state >> bit & 1)
    return state
