"""A circuit of XORs as the searches hold it, and those that can be written down at once.

Each gate is a pair of sums that exist before it. A sum is a mask of inputs, and names its wire.
"""

from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from lwcgen.ir.circuit import Circuit, Gate
from lwcgen.ir.circuit_builder import tidy
from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox_program import Program
from lwcgen.support.bit_sets import members

Sums = list[tuple[int, int]]


def as_circuit(matrix: Linear, sums: Iterable[tuple[int, int]]) -> Circuit:
    names, gates = {0: "0"} | {1 << n: f"x{n}" for n in range(matrix.inputs)}, list[Gate]()
    for a, b in sums:
        if a ^ b not in names:
            names[a ^ b] = f"t{len(gates)}"
            gates.append(Gate(names[a ^ b], "xor", (names[a], names[b])))
    return tidy(gates, matrix.inputs, [names[row] for row in matrix.rows], 0, 0)


def of_circuit(circuit: Circuit) -> Sums:
    units = [1 << n for n in range(circuit.inputs)]
    values = circuit.signals(units, sum(units))
    return [(values[gate.operands[0]], values[gate.operands[1]]) for gate in circuit.gates]


def of_program(program: Program) -> Sums:
    values, sums = [1 << n for n in range(program.inputs)], Sums()
    for _, dest, source in program.instructions:
        sums.append((values[dest], other := values[source or 0]))
        values[dest] ^= other
    return sums


def balanced_trees(matrix: Linear) -> Sums:
    """Of the least depth."""

    def tree(terms: Sequence[int]) -> int:
        if len(terms) < 2:
            return sum(1 << term for term in terms)
        half = 1 << (len(terms) - 1).bit_length() - 1
        sums.append(pair := (tree(terms[:half]), tree(terms[half:])))
        return sum(pair)

    sums = Sums()
    for row in matrix.rows:
        tree(members(row))
    return sums


def common_pairs(matrix: Linear, random: Random) -> Sums:
    """Paar's heuristic: it adds the two terms that the most rows share, until each row has one."""
    values, sums = [1 << n for n in range(matrix.inputs)], Sums()
    users = np.array(matrix.columns, np.uint64)
    while True:
        (used,) = users.nonzero()
        shared = np.triu(np.bitwise_count(users[used, None] & users[used]), 1)
        if not shared.any():
            return sums
        a, b = used[random.choice(np.argwhere(shared == shared.max()))]
        users = np.append(users, both := users[a] & users[b])
        users[[a, b]] ^= both
        sums.append((values[a], values[b]))
        values.append(values[a] ^ values[b])


def eliminated(matrix: Linear) -> Program:
    """Gauss and Jordan's steps, run backward. The matrix must be invertible."""
    rows, steps, pivots = list(matrix.rows), [], dict[int, int]()
    for column in range(matrix.inputs):
        having = [n for n, row in enumerate(rows) if row >> column & 1]
        pivot = min((n for n in having if n not in pivots), key=lambda n: rows[n].bit_count())
        pivots[pivot] = column
        for n in (n for n in having if n != pivot):
            rows[n] ^= rows[pivot]
            steps.append((n, pivot))
    instructions = tuple(("eor", pivots[a], pivots[b]) for a, b in reversed(steps))
    return Program(instructions, matrix.inputs, tuple(pivots[n] for n in range(len(rows))))
