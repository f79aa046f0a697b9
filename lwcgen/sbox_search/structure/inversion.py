"""Recognises an affine equivalent of inversion in GF(256), and finds the two affine maps."""

from collections import defaultdict
from functools import cache
from itertools import accumulate, product
from typing import NamedTuple

from lwcgen.ir.field import multiply
from lwcgen.ir.sbox import SBox

POWERS = tuple(accumulate(range(254), lambda z, _: multiply(z, 3, 0x11B), initial=1))
"""Of a generator. Any field of this size serves, as an isomorphism is linear."""
LOGARITHM = {z: n for n, z in enumerate(POWERS)}
_INVERSE = {0: 0} | {z: POWERS[-n] for z, n in LOGARITHM.items()}


class Inversion(NamedTuple):
    """S(x) = after[1 / before[x ^ input_constant]] ^ output_constant, with linear tables."""

    input_constant: int
    before: tuple[int, ...]
    after: tuple[int, ...]
    output_constant: int


@cache
def as_inversion(sbox: SBox) -> Inversion | None:
    if sbox.inputs != 8 or not sbox.is_permutation or (zero := _preimage_of_zero(sbox)) is None:
        return None
    centred = [sbox.table[x ^ zero] ^ sbox.table[zero] for x in range(256)]
    # Scaling commutes with inversion, so the input 1 may stand for the field's 1.
    for x, z in product((2, 4), range(2, 256)):
        if maps := _extended(centred, {1: 1, x: z}):
            return Inversion(zero, *maps, sbox.table[zero])
    return None


def _preimage_of_zero(sbox: SBox) -> int | None:
    """Each difference has one image that four inputs give, and the field's 0 is among those."""
    common = set(range(256))
    for difference in range(1, 16):
        inputs = defaultdict(list)
        for x, y in enumerate(sbox.table):
            inputs[y ^ sbox.table[x ^ difference]].append(x)
        common &= {x for own in inputs.values() if len(own) == 4 for x in own}
    return min(common, default=None)


def _extended(
    table: list[int], guess: dict[int, int]
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """What is known of either map gives points of the other, until both are whole or they clash."""
    before, after = {0: 0}, {0: 0}
    preimage = {y: x for x, y in enumerate(table)}
    known, points = 0, list(guess.items())
    while known < (known := len(before) + len(after) + (not known)):
        if not _spanned(before, points):
            return None
        if not _spanned(after, [(_INVERSE[z], table[x]) for x, z in before.items()]):
            return None
        points = [(preimage[y], _INVERSE[z]) for z, y in after.items()]
    if len(set(before.values())) < len(table):
        return None
    return tuple(before[x] for x in range(256)), tuple(after[z] for z in range(256))


def _spanned(linear: dict[int, int], points: list[tuple[int, int]]) -> bool:
    """Adds the points and their sums to a linear map. False if one contradicts it."""
    for x, y in points:
        if x not in linear:
            linear |= {x ^ other: y ^ image for other, image in linear.items()}
        elif linear[x] != y:
            return False
    return True
