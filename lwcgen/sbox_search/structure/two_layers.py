"""Takes apart an 8-bit S-box made of two layers of 4-bit ones, with a linear layer between.

Each half of the output is then P(u(one half of the input) ^ v(the other)). As a table of those two
halves, that is a group's, which gives P, u and v up to a linear map.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, reduce
from itertools import combinations, product
from random import Random
from typing import NamedTuple

from lwcgen.ir.circuit import Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import SBox
from lwcgen.support.bit_sets import members

_NIBBLES, _SAMPLES = range(16), 300
_Square = tuple[tuple[int, ...], ...]


class TwoLayers(NamedTuple):
    inputs: tuple[tuple[int, ...], ...]
    outputs: tuple[tuple[int, ...], ...]
    """Both have the bits of each half."""
    squares: tuple[_Square, ...]
    """For each half of the output, by the halves of the input."""


class _Sum(NamedTuple):
    outer: list[int]
    inner: tuple[list[int], list[int]]


@cache
def as_two_layers(sbox: SBox) -> TwoLayers | None:
    if sbox.inputs != 8 or not sbox.is_permutation:
        return None
    halves = [
        (own, tuple(n for n in range(8) if n not in own)) for own in combinations(range(8), 4)
    ]
    for inputs, outputs in product(halves[: len(halves) // 2], repeat=2):
        rows, columns = ([_scatter(n, bits) for n in _NIBBLES] for bits in inputs)
        if len({_gather(sbox.table[x], outputs[0]) for x in rows}) == len(rows):
            squares = tuple(
                tuple(tuple(_gather(sbox.table[a | b], bits) for b in columns) for a in rows)
                for bits in outputs
            )
            if _layers(squares, Random(0)):
                return TwoLayers(inputs, outputs, squares)
    return None


def layered_circuit(
    found: TwoLayers, gates: Iterable[str], random: Random, search: Callable[[SBox], Circuit]
) -> Circuit:
    """`search` gives a circuit for each 4-bit box."""
    samples = filter(None, (_layers(found.squares, random) for _ in range(_SAMPLES)))
    sums, crossings = min(samples, key=lambda s: sum(m.bit_count() for own in s[1] for m in own))
    builder, outputs = Builder(8, gates), dict[int, str]()
    middle = [
        builder.add_circuit(search(SBox(sums[half].inner[half])), [f"x{n}" for n in bits])
        for half, bits in enumerate(found.inputs)
    ]
    for half, bits in enumerate(found.outputs):
        mixed = [
            reduce(partial(builder.gate, "xor"), (middle[1 - half][n] for n in members(mask)), own)
            for own, mask in zip(middle[half], crossings[half], strict=True)
        ]
        outputs |= dict(
            zip(bits, builder.add_circuit(search(SBox(sums[half].outer)), mixed), strict=True)
        )
    return builder.finish([outputs[n] for n in range(8)])


def _layers(
    squares: Sequence[_Square], random: Random
) -> tuple[list[_Sum], list[list[int]]] | None:
    """In random bases: each half's sum, and the rows by which the other half's box enters it."""
    sums = list(filter(None, (_as_sum(square, random) for square in squares)))
    if len(sums) < 2:
        return None
    crossings = []
    for half, other in ((0, 1), (1, 0)):
        image = dict(zip(sums[other].inner[other], sums[half].inner[other], strict=True))
        if any(image[a ^ b] != image[a] ^ image[b] for a, b in product(_NIBBLES, (1, 2, 4, 8))):
            return None
        crossings.append([sum((image[1 << n] >> j & 1) << n for n in range(4)) for j in range(4)])
    return sums, crossings


def _as_sum(square: _Square, random: Random) -> _Sum | None:
    edges = [row[0] for row in square], square[0]
    if any(len(set(edge)) < len(_NIBBLES) for edge in edges):
        return None
    outer = [square[0][0]]
    for column in random.sample(_NIBBLES, len(_NIBBLES)):
        if square[0][column] not in outer and len(outer) < len(_NIBBLES):
            outer += [square[edges[0].index(symbol)][column] for symbol in outer]
    if sorted(outer) != list(_NIBBLES):
        return None
    u, v = (list(map(outer.index, edge)) for edge in edges)
    is_sum = all(square[a][b] == outer[u[a] ^ v[b]] for a, b in product(_NIBBLES, repeat=2))
    return _Sum(outer, (u, v)) if is_sum else None


def _scatter(value: int, bits: Sequence[int]) -> int:
    return sum((value >> n & 1) << bit for n, bit in enumerate(bits))


def _gather(value: int, bits: Sequence[int]) -> int:
    return sum((value >> bit & 1) << n for n, bit in enumerate(bits))
