"""Finds the circuit of a wide S-box that was designed as a few updates of its bits in place.

Undoing the last update leaves a shorter algebraic normal form. A beam search follows that.
"""

from collections.abc import Iterable, Iterator
from functools import cache, partial, reduce
from heapq import nsmallest
from itertools import combinations, product
from typing import NamedTuple

from lwcgen.ir.circuit import Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import SBox, input_columns

_LEAST_BITS = 6
"""The searches need no help with smaller ones."""
_BEAM_WIDTH, _MOST_UPDATES, _PATIENCE = 30, 48, 4


class _Update(NamedTuple):
    """Bit `target` takes the product of its factors: each a bit, and whether it is complemented."""

    target: int
    factors: tuple[tuple[int, int], ...]


class _Peeled(NamedTuple):
    terms: int
    updates: tuple[_Update, ...]
    """The last first."""
    columns: tuple[int, ...]


def peeled(sbox: SBox, gates: Iterable[str] = ("and", "or", "xor", "not")) -> Circuit | None:
    """None unless it, or its inverse, comes apart so."""
    if sbox.inputs < _LEAST_BITS or not sbox.is_permutation:
        return None
    builder, inputs = Builder(sbox.inputs, gates), _inputs(sbox.inputs)
    wires = [f"x{n}" for n in range(sbox.inputs)]

    def flipped(wire: str, is_flipped: object) -> str:
        return builder.gate("not", wire) if is_flipped else wire

    def update(updates: Iterable[_Update]) -> None:
        for target, factors in updates:
            term = reduce(partial(builder.gate, "and"), (flipped(wires[n], f) for n, f in factors))
            wires[target] = builder.gate("xor", wires[target], term)

    def origins(found: _Peeled) -> list[tuple[int, int]]:
        return [(inputs.index(c ^ builder.ones * (c & 1)), c & 1) for c in found.columns]

    if found := _search(sbox):
        wires[:] = [flipped(wires[n], flip) for n, flip in origins(found)]
        update(reversed(found.updates))
    elif found := _search(sbox.inverse()):
        update(found.updates)
        wires[:] = [
            flipped(w, flip) for (_, flip), w in sorted(zip(origins(found), wires, strict=True))
        ]
    return builder.finish(wires) if found else None


@cache
def _search(sbox: SBox) -> _Peeled | None:
    bits, stalls = sbox.inputs, 0
    beam = [_Peeled(sum(_terms(column, bits) for column in sbox.columns()), (), sbox.columns())]
    while beam[0].terms > bits and stalls < _PATIENCE and len(beam[0].updates) < _MOST_UPDATES:
        if not (
            following := {each.columns: each for state in beam for each in _following(state, bits)}
        ):
            return None
        least, beam = beam[0].terms, nsmallest(_BEAM_WIDTH, following.values())
        stalls = stalls + 1 if beam[0].terms >= least else 0
    return beam[0] if beam[0].terms == bits else None


def _following(state: _Peeled, bits: int) -> Iterator[_Peeled]:
    columns, ones = state.columns, (1 << (1 << bits)) - 1
    forms = [_normal_form(column, bits) for column in columns]
    products: list[tuple[tuple[tuple[int, int], ...], int, int]] = [
        (((n, 0),), columns[n], forms[n]) for n in range(bits)
    ]
    for a, b in combinations(range(bits), 2):
        both = _normal_form(columns[a] & columns[b], bits)
        for flip_a, flip_b in product((0, 1), repeat=2):
            column = (columns[a] ^ ones * flip_a) & (columns[b] ^ ones * flip_b)
            products.append(
                (((a, flip_a), (b, flip_b)), column, both ^ forms[b] * flip_a ^ forms[a] * flip_b)
            )
    for target, (factors, column, form) in product(range(bits), products):
        change = ((forms[target] ^ form) >> 1).bit_count() - (forms[target] >> 1).bit_count()
        if change <= 0 and all(n != target for n, _ in factors):
            changed = (*columns[:target], columns[target] ^ column, *columns[target + 1 :])
            yield _Peeled(state.terms + change, (*state.updates, _Update(target, factors)), changed)


def _terms(column: int, bits: int) -> int:
    return (_normal_form(column, bits) >> 1).bit_count()


def _normal_form(column: int, bits: int) -> int:
    """A bit for each monomial."""
    for n, where in enumerate(_inputs(bits)):
        column ^= column << (1 << n) & where
    return column


_inputs = cache(input_columns)
