"""Anneals a circuit of XORs. A move makes one gate's sum from two other wires, or from three.

Sums are found through a linear hash: one table has each wire, and one counts each pair of wires.
"""

from functools import partial
from random import Random

import numpy as np

from lwcgen.ir.linear import Linear
from lwcgen.linear_search.circuits.sums import Sums
from lwcgen.support.jit import Array, compiled, kept

_VALUE, _HASH, _FIRST, _SECOND, _USES, _LEVEL, _VISIT, _TAINT = range(8)
_SPARE_WIRES = 64
_WORD = (1 << 64) - 1


def anneal(
    matrix: Linear,
    sums: Sums,
    random: Random,
    temperature: float,
    max_depth: int,
    steps: int,
    stop: Array,
) -> tuple[Sums, Sums]:
    """The best circuit on the way, and the last. `sums` must have no gate twice, and no dead
    one."""
    size = matrix.inputs + len(sums) + _SPARE_WIRES
    bits = min(2 * size.bit_length() + 2, 24)
    wires = [[1 << n, random.getrandbits(bits), 0, 0] for n in range(matrix.inputs)]
    slots = {1 << n: n for n in range(matrix.inputs)}
    for a, b in sums:
        slots[a ^ b] = len(wires)
        wires.append([a ^ b, wires[slots[a]][_HASH] ^ wires[slots[b]][_HASH], slots[a], slots[b]])
    table = np.zeros((_TAINT + 1, size), np.uint64)
    table[:_USES, : len(wires)] = np.array(wires, np.uint64).T
    roots = np.array([slots[row] for row in matrix.rows if row], np.int64)
    best, last = _walk(
        table.view(np.int64), roots, matrix.inputs, bits, temperature, max_depth, steps,
        random.getrandbits(31), stop,
    )  # fmt: skip
    return _as_sums(best), _as_sums(last)


def _as_sums(pairs: Array) -> Sums:
    return [(a & _WORD, b & _WORD) for a, b in pairs.tolist()]


@compiled
def _sort(wires: Array, roots: Array, inputs: int, visit: int, order: Array, stack: Array) -> int:
    """Lists the inputs and the live gates, operands first, and finds their levels."""
    count = inputs
    for wire in range(inputs):
        wires[_VISIT, wire] = visit
    for root in roots:
        stack[0], top = root, int(wires[_VISIT, root] != visit)
        while top:
            wire = stack[top - 1]
            first, second = wires[_FIRST, wire], wires[_SECOND, wire]
            if wires[_VISIT, first] != visit:
                stack[top], top = first, top + 1
            elif wires[_VISIT, second] != visit:
                stack[top], top = second, top + 1
            else:
                wires[_LEVEL, wire] = 1 + max(wires[_LEVEL, first], wires[_LEVEL, second])
                wires[_VISIT, wire], order[count] = visit, wire
                count, top = count + 1, top - 1
    return count


@compiled
def _count_uses(wires: Array, roots: Array, gates: Array) -> None:
    wires[_USES] = 0
    for wire in gates:
        wires[_USES, wires[_FIRST, wire]] += 1
        wires[_USES, wires[_SECOND, wire]] += 1
    for wire in roots:
        wires[_USES, wire] += 1


@compiled
def _pair_for(wires: Array, where: Array, live: Array, step: int, gate: int, side: int) -> int:
    """A random wire which with one more makes the gate's sum, less that of any side; or -1."""
    value = wires[_VALUE, gate] ^ (wires[_VALUE, side] if side >= 0 else 0)
    key = wires[_HASH, gate] ^ (wires[_HASH, side] if side >= 0 else 0)
    chosen, matches = -1, 0
    for a in live:
        b = where[key ^ wires[_HASH, a]]
        if b > a and wires[_VALUE, a] ^ wires[_VALUE, b] == value:
            is_new = side >= 0 or a not in (wires[_FIRST, gate], wires[_SECOND, gate])
            if is_new and wires[_TAINT, a] != step and wires[_TAINT, b] != step:
                matches += 1
                chosen = a if np.random.randint(matches) == 0 else chosen
    return chosen


@compiled
def _side_for(wires: Array, where: Array, pairs: Array, live: Array, step: int, gate: int) -> int:
    """A random wire that leaves a sum which no wire has, and a pair may make; or -1."""
    chosen, matches = -1, 0
    for side in live:
        key = wires[_HASH, gate] ^ wires[_HASH, side]
        if pairs[key] > 1 and where[key] < 0 and wires[_TAINT, side] != step:
            matches += 1
            chosen = side if np.random.randint(matches) == 0 else chosen
    return chosen


@compiled
def _enter(wires: Array, where: Array, pairs: Array, wire: int, others: Array, sign: int) -> None:
    """Into both tables, or with the sign -1 out of them."""
    key = wires[_HASH, wire]
    if sign > 0 or where[key] == wire:
        where[key] = wire if sign > 0 else -1
    for other in others:
        pairs[key ^ wires[_HASH, other]] += sign


@compiled
def _gates(wires: Array, gates: Array) -> Array:
    listed = np.empty((len(gates), 2), np.int64)
    for n, gate in enumerate(gates):
        listed[n, 0] = wires[_VALUE, wires[_FIRST, gate]]
        listed[n, 1] = wires[_VALUE, wires[_SECOND, gate]]
    return listed


@partial(kept, nogil=True)
def _walk(
    wires: Array,
    roots: Array,
    inputs: int,
    bits: int,
    temperature: float,
    max_depth: int,
    steps: int,
    seed: int,
    stop: Array,
) -> tuple[Array, Array]:
    np.random.seed(seed)
    size = wires.shape[1]
    order, trial, stack = np.arange(size), np.arange(size), np.arange(size)
    where, pairs = np.full(1 << bits, -1, np.int16), np.zeros(1 << bits, np.int8)
    count = _sort(wires, roots, inputs, -1, order, stack)
    for n in range(count):
        _enter(wires, where, pairs, order[n], order[:n], 1)
    _count_uses(wires, roots, order[inputs:count])
    best, free = _gates(wires, order[inputs:count]), list(range(count, size))
    for step in range(1, steps + 1):
        if stop[0] or count == inputs:
            break
        place = np.random.randint(inputs, count)
        gate, live = order[place], order[:count]
        first, second = wires[_FIRST, gate], wires[_SECOND, gate]
        wires[_TAINT, gate] = step
        for wire in order[place + 1 : count]:
            if step in (wires[_TAINT, wires[_FIRST, wire]], wires[_TAINT, wires[_SECOND, wire]]):
                wires[_TAINT, wire] = step
        allowance = int(temperature * np.random.exponential())
        frees_one = (first >= inputs and wires[_USES, first] == 1) or (
            second >= inputs and wires[_USES, second] == 1
        )
        a, side = _pair_for(wires, where, live, step, gate, -1), -1
        if (allowance or frees_one) and len(free) and (a < 0 or np.random.randint(2)):
            side = _side_for(wires, where, pairs, live, step, gate)
            a = _pair_for(wires, where, live, step, gate, side) if side >= 0 else a
        if a < 0:
            continue
        changed = gate if side < 0 else free[-1]
        if side >= 0:
            wires[_VALUE, changed] = wires[_VALUE, gate] ^ wires[_VALUE, side]
            wires[_HASH, changed] = wires[_HASH, gate] ^ wires[_HASH, side]
            wires[_FIRST, gate], wires[_SECOND, gate] = side, changed
        wires[_FIRST, changed] = a
        wires[_SECOND, changed] = where[wires[_HASH, changed] ^ wires[_HASH, a]]
        new_count, depth = _sort(wires, roots, inputs, step, trial, stack), 0
        for root in roots:
            depth = max(depth, wires[_LEVEL, root])
        if new_count > count + allowance or depth > max_depth:
            wires[_FIRST, gate], wires[_SECOND, gate] = first, second
            continue
        if side >= 0:
            _enter(wires, where, pairs, free.pop(), live, 1)
            order[count], count = changed, count + 1
        for n in range(count - 1, inputs - 1, -1):
            if wires[_VISIT, order[n]] != step:
                free.append(order[n])
                order[n], count = order[count - 1], count - 1
                _enter(wires, where, pairs, free[-1], order[:count], -1)
        order, trial = trial, order
        _count_uses(wires, roots, order[inputs:count])
        if count - inputs < len(best):
            best = _gates(wires, order[inputs:count])
    return best, _gates(wires, order[inputs:count])
