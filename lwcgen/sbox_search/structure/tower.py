"""Circuits for inversion in GF(256) through its subfield GF(16).

With p and q the coordinates of z over GF(16), 1/z is linear in p/n and q/n, where the norm n is
pq and a linear term. Each of the three products takes nine ANDs. The 34,000 ways to choose the
coordinates and the ANDs' operands differ in their linear layers, and are ranked by those.
Elements are written as their logarithms.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from itertools import combinations, product
from operator import xor
from random import Random
from typing import NamedTuple

import numpy as np

from lwcgen.ir.circuit import Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import SBox, input_columns
from lwcgen.sbox_search.masks import complemented
from lwcgen.sbox_search.structure.inversion import LOGARITHM, POWERS, Inversion
from lwcgen.sbox_search.structure.xor_layers import expand, gather, xor_counts

_ORDER, _GF16, _GF4 = 255, 17, 85
"""The last two generate those subfields."""
_POINTS = ((0, 1, 2), (0, 1, 3))
"""Karatsuba evaluates at three of five points. Up to scaling, there are two such sets."""
_SAMPLES = 400


class _Tower(NamedTuple):
    operands: tuple[int, ...]
    """A factor's nine operands are the traces of its products with these."""
    p: int
    q: int
    """Each coordinate is the trace of z times this."""
    scale: int
    """Of the norm's inverse."""


def tower_circuit(
    inversion: Inversion,
    gates: Iterable[str],
    rank: int,
    random: Random,
    search: Callable[[SBox], Circuit],
) -> Circuit:
    """In the tower of this rank. `search` gives a circuit for the inverse in GF(16)."""
    tower, builder = _ranked(inversion)[rank], Builder(8, gates)
    x = complemented(builder, [f"x{n}" for n in range(8)], inversion.input_constant, plain=False)
    p, q = (_operand_masks(inversion, tower.operands, own) for own in (tower.p, tower.q))
    basis, uses_or, columns, linear = _cheapest_norm(inversion, p, q, random)
    top = expand(builder, x, [*p, *q, *linear])
    products = [builder.gate("or" if uses_or >> n & 1 else "and", *top[n:18:9]) for n in range(9)]
    pairs = zip(gather(builder, products, columns, 4), top[18:], strict=True)
    norm = [builder.gate("xor", *pair) for pair in pairs]

    # Two of the three points give a basis of GF(16), and the other operands are sums of that.
    points = random.sample(range(3), 2)
    given = [tower.operands[3 * n + k] for n in points for k in random.sample(range(3), 2)]
    table = [0] * 16
    for n in range(0, _ORDER, _GF16):
        table[_bits(_trace(n + u, 4) for u in basis)] = _bits(
            _trace(tower.scale - n + u, 4) for u in given
        )
    inverse = builder.add_circuit(search(SBox(table)), norm)
    masks = _coordinates([POWERS[u] for u in given])
    inverse = expand(builder, inverse, [masks[POWERS[u]] for u in tower.operands])
    quotients = [builder.gate("and", top[n], inverse[n % 9]) for n in range(18)]
    y = gather(builder, quotients, _output_columns(inversion, tower), 8)
    return builder.finish(complemented(builder, y, inversion.output_constant, plain=False))


@cache
def _ranked(inversion: Inversion) -> list[_Tower]:
    towers = [
        _Tower(
            tuple((_GF16 * n + _GF4 * k) % _ORDER for n in points for k in range(3)), p, q, scale
        )
        for points, (p, q) in product(_POINTS, combinations(range(_GF4), 2))
        if (p - q) % _GF16
        for scale in range(0, _GF4, _GF16)
    ]
    tops = [
        [*_operand_masks(inversion, t.operands, t.p), *_operand_masks(inversion, t.operands, t.q)]
        for t in towers[::5]
    ]
    bottoms = [_output_columns(inversion, tower) for tower in towers]
    costs = xor_counts(np.array(tops), 8).repeat(5) + xor_counts(np.array(bottoms), 8)
    return [towers[n] for n in costs.argsort(kind="stable")]


def _cheapest_norm(
    inversion: Inversion, p: Sequence[int], q: Sequence[int], random: Random
) -> tuple[list[int], int, list[int], list[int]]:
    """A basis for the norm, the products that are ORs, their columns, and the linear terms.

    An OR is the AND plus both operands, which may cancel a linear term.
    """
    tables = _sums(input_columns(8))
    products = _coordinates([tables[a] & tables[b] for a, b in zip(p, q, strict=True)])
    terms = {}
    for u in range(0, _ORDER, _GF16):
        bit = _bits(z and _trace(_GF16 * LOGARITHM[z] + u, 4) for z in inversion.before)
        terms[u] = next((products[bit ^ t], n) for n, t in enumerate(tables) if bit ^ t in products)
    operand_sums = _sums(list(map(xor, p, q)))
    samples: list[tuple[list[int], int, list[int], list[int]]] = []
    while len(samples) < _SAMPLES:
        basis = sorted(terms, key=lambda u: terms[u][0].bit_count() + 3 * random.random())[:4]
        if len(_coordinates([POWERS[u] for u in basis])) == 16:
            uses_or, own = random.getrandbits(9), [terms[u] for u in basis]
            columns = [_bits(chosen >> n & 1 for chosen, _ in own) for n in range(9)]
            linear = [rest ^ operand_sums[chosen & uses_or] for chosen, rest in own]
            samples.append((basis, uses_or, columns, linear))
    costs = xor_counts(np.array([[*p, *q, *linear] for *_, linear in samples]), 8)
    costs += xor_counts(np.array([columns for _, _, columns, _ in samples]), 4)
    costs += np.count_nonzero([linear for *_, linear in samples], axis=1)
    return samples[costs.argmin()]


@cache
def _operand_masks(inversion: Inversion, operands: tuple[int, ...], factor: int) -> list[int]:
    """The inputs that each operand of a coordinate adds up."""
    images = [LOGARITHM[inversion.before[1 << n]] for n in range(8)]
    return [_bits(_trace(z + u + factor, 8) for z in images) for u in operands]


def _output_columns(inversion: Inversion, tower: _Tower) -> list[int]:
    """The outputs that each AND of the two quotients goes into."""
    columns: list[int] = []
    for own, other in ((tower.p, tower.q), (tower.q, tower.p)):
        # At z = 1/other the other coordinate is 0, which shows this one's share of the conjugate.
        coordinate = POWERS[(own - other) % _ORDER] ^ POWERS[16 * (own - other) % _ORDER]
        share = -16 * other - LOGARITHM[coordinate] - tower.scale
        columns += (inversion.after[POWERS[(w + share) % _ORDER]] for w in _weights(tower.operands))
    return columns


@cache
def _weights(operands: tuple[int, ...]) -> list[int]:
    """A product in GF(16) is the sum of these, for those of its ANDs that are 1."""
    pairs = list(product(range(0, 4 * _GF16, _GF16), repeat=2))
    ands = _coordinates(
        [_bits(_trace(a + u, 4) & _trace(b + u, 4) for a, b in pairs) for u in operands]
    )
    rows = [ands[_bits(POWERS[a + b] >> n & 1 for a, b in pairs)] for n in range(8)]
    return [LOGARITHM[_bits(row >> n & 1 for row in rows)] for n in range(len(operands))]


@cache
def _trace(z: int, bits: int) -> int:
    """To GF(2), from the field of so many bits."""
    return reduce(xor, (POWERS[(z << n) % _ORDER] for n in range(bits)))


def _bits(bits: Iterable[int]) -> int:
    return sum(bit << n for n, bit in enumerate(bits))


def _sums(vectors: Sequence[int]) -> list[int]:
    """By the mask that selects their terms."""
    sums = [0]
    for vector in vectors:
        sums += [each ^ vector for each in sums]
    return sums


def _coordinates(vectors: Sequence[int]) -> dict[int, int]:
    return {total: mask for mask, total in enumerate(_sums(vectors))}
