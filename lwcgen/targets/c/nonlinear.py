"""S-boxes and feedback shift registers. Only a large S-box becomes a table, and only if allowed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from math import lcm
from operator import and_
from random import Random

from lwcgen.ir.circuit import Circuit
from lwcgen.ir.feedback import Clocking
from lwcgen.ir.operations import Substitution
from lwcgen.ir.sbox import SBox
from lwcgen.sbox_search import catalogue
from lwcgen.sbox_search.construct import compact
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.structure.inversion import as_inversion
from lwcgen.sbox_search.structure.starts import structured_start
from lwcgen.targets.c.definitions import Definitions
from lwcgen.targets.c.expressions import Expr, all_ones, entry, literal, xor_of
from lwcgen.targets.c.limbs import Limbs, positioned, take, word_at

_MOST_GATES_FOR_A_TABLE = 64
_CONSTRUCTIONS = 12
_GATES: Mapping[str, Callable[[Expr, Expr], Expr]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "not": lambda a, _: ~a,
}


def substitute_cells(definitions: Definitions, sbox: SBox, word: Limbs, may_index: bool) -> Limbs:
    cell, bits = sbox.inputs, sum(limb.bits for limb in word)
    is_table = may_index and bool(
        as_inversion(sbox) or len(_circuit(sbox).gates) > _MOST_GATES_FOR_A_TABLE
    )
    definitions.has_secret_indexes |= is_table
    if not is_table:
        definitions.largest_circuit = max(definitions.largest_circuit, len(_circuit(sbox).gates))

    def by_table(x: Expr) -> Expr:
        table = definitions.table("sbox", sbox.table, 8)
        images = (
            entry(table, 8, (x >> low).resized(8) & all_ones(cell)).resized(x.bits) << low
            for low in range(0, x.bits, cell)
        )
        return xor_of(images, x.bits)

    def by_circuit(x: Expr) -> Expr:
        """Every cell at once, in the place of its lowest bit."""
        units = all_ones(x.bits) // all_ones(cell)
        planes = _run(_circuit(sbox), [x >> n for n in range(cell)])
        return xor_of(((plane & units) << n for n, plane in enumerate(planes)), x.bits)

    def substituted(x: Expr) -> Expr:
        if is_table and x.bits == cell:
            return by_table(x)
        way = by_table if is_table else by_circuit
        return definitions.outlined("substitute", [x], lambda own: [way(own[0])])[0]

    def together(limbs: Limbs) -> Limbs:
        """One run of the circuit. Each limb's cells take another of the bits that would lie
        idle."""
        count = len(limbs)
        limbs = _exchanged(limbs)
        planes = _run(_circuit(sbox), [limbs[n % count] >> n - n % count for n in range(cell)])
        bits = limbs[0].bits
        used = all_ones(bits) // all_ones(cell) * all_ones(count)
        terms = [(plane & used) << n - n % count for n, plane in enumerate(planes)]
        return _exchanged([xor_of(terms[n::count], bits) for n in range(count)])

    is_even = len(word) in (2, 4) and len({limb.bits for limb in word}) == 1
    if is_even and cell == 8 and word[0].bits % cell == 0 and not is_table:
        return together(word)
    if all(limb.bits % cell == 0 for limb in word):
        return [substituted(limb) for limb in word]
    run = lcm(cell, 8)
    return word_at([substituted(take(word, low, run)) for low in range(0, bits, run)], 0, bits)


def _exchanged(limbs: Limbs) -> Limbs:
    """The limb's number trades places with the low digits of the bit's. It is its own inverse."""
    limbs = list(limbs)
    for distance in (1, 2)[: len(limbs) // 2]:
        mask = all_ones(limbs[0].bits) // all_ones(2 * distance) * all_ones(distance)
        for low in (n for n in range(len(limbs)) if not n & distance):
            change = (limbs[low] >> distance ^ limbs[low + distance]) & mask
            limbs[low], limbs[low + distance] = (
                limbs[low] ^ change << distance,
                limbs[low + distance] ^ change,
            )
    return limbs


def substitute_columns(columns: Substitution, rows: Sequence[Limbs]) -> list[Limbs]:
    results: list[Limbs] = [[] for _ in rows]
    for n, (low, limb) in enumerate(positioned(rows[0])):
        old, chosen = [row[n] for row in rows], all_ones(columns.width) >> low & all_ones(limb.bits)
        for result, x, y in zip(results, old, _run(_circuit(columns.sbox), old), strict=True):
            result.append((x & ~chosen) | (y & chosen))
    return results


def clock(definitions: Definitions, clocking: Clocking, state: Limbs, drives: Limbs) -> Limbs:
    ring, length = clocking.ring, len(state)

    def rotated(limbs: Limbs, distance: int) -> Limbs:
        return word_at([*limbs, *limbs], -distance % ring.bits, ring.bits)

    def once(words: Limbs) -> Limbs:
        limbs, inputs = words[:length], words[length:]
        limbs = rotated(limbs, -1) if clocking.backward else limbs
        fed = list(limbs)
        for top, terms in ring.feeds:
            factors = (
                [*(_bit(limbs, n) for n in t.taps), *(inputs[n] for n in t.inputs)] for t in terms
            )
            bit = xor_of((reduce(and_, own or [literal(1, 8)]) for own in factors), 8) & 1
            for n, (low, limb) in enumerate(positioned(limbs)):
                if low <= top < low + limb.bits:
                    fed[n] ^= bit.resized(limb.bits) << top - low
        return fed if clocking.backward else rotated(fed, 1)

    stem = "clock_backward" if clocking.backward else "clock_forward"
    for wires in clocking.wiring[:: -1 if clocking.backward else 1]:
        state = definitions.outlined(stem, [*state, *(_bit(drives, n) for n in wires)], once)
    return state


def _bit(parts: Limbs, number: int) -> Expr:
    """A byte whose lowest bit is that one. The others mean nothing."""
    low, part = [(low, part) for low, part in positioned(parts) if low <= number][-1]
    return (part >> number - low).resized(8)


@cache
def _circuit(sbox: SBox) -> Circuit:
    """The catalogue's, or else the one that a search would start from."""
    if known := catalogue.best_known(sbox):
        return known.circuit
    if short := structured_start(sbox, Goal()):
        return short
    circuits = (compact(sbox, _GATES, Random(seed)) for seed in range(_CONSTRUCTIONS))
    return min(circuits, key=lambda circuit: len(circuit.gates))


def _run(circuit: Circuit, inputs: Sequence[Expr]) -> list[Expr]:
    zero = literal(0, inputs[0].bits)
    wires = {"0": zero, "1": ~zero, **dict(zip(circuit.input_names, inputs, strict=True))}
    for gate in circuit.gates:
        wires[gate.out] = _GATES[gate.op](wires[gate.operands[0]], wires[gate.operands[-1]])
    return [wires[name] for name in circuit.outputs]
