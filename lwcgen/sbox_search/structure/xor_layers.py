"""Short XOR programs with at most 8 inputs or 8 outputs, quick enough to rank thousands of maps.

In the manner of Boyar and Peralta, each gate is a target, or brings the most targets near.
"""

from collections.abc import Sequence

import numpy as np

from lwcgen.ir.circuit_builder import Builder
from lwcgen.support.jit import Array, compiled, kept


def xor_counts(targets: Array, inputs: int) -> Array:
    """The gates for each row of targets. A target is a mask of inputs."""
    counts: Array = _programs(targets.astype(np.int64), inputs)[0]
    return counts


def expand(builder: Builder, wires: Sequence[str], targets: Sequence[int]) -> list[str]:
    """The XOR of the few wires that each target selects."""
    made = {0: "0"} | {1 << n: wire for n, wire in enumerate(wires)}
    for a, b in _program(targets, len(wires)):
        made[a ^ b] = builder.gate("xor", made[a], made[b])
    return [made[target] for target in targets]


def gather(builder: Builder, wires: Sequence[str], columns: Sequence[int], size: int) -> list[str]:
    """A few sums, where each wire's column selects those that it joins. It transposes `expand`."""
    sums: dict[int, str] = {}

    def join(column: int, wire: str) -> None:
        sums[column] = builder.gate("xor", sums.get(column, "0"), wire)

    for column, wire in zip(columns, wires, strict=True):
        join(column, wire)
    for a, b in reversed(_program(columns, size)):
        for operand in (a, b):
            join(operand, sums.get(a ^ b, "0"))
    return [sums.get(1 << n, "0") for n in range(size)]


def _program(targets: Sequence[int], inputs: int) -> list[tuple[int, int]]:
    (count,), sums = _programs(np.array([targets], np.int64), inputs)
    made = sums[: inputs + count].tolist()
    return [
        next((a, a ^ made[n]) for a in made[:n] if a ^ made[n] in made[:n])
        for n in range(inputs, len(made))
    ]


@compiled
def _add(value: int, made: Array, count: int, distance: Array) -> int:
    for n in range(count):
        distance[made[n] ^ value] = min(distance[made[n] ^ value], 1)
    made[count], distance[value] = value, 0
    return count + 1


@compiled
def _most_useful(targets: Array, distance: Array) -> int:
    best, most = 0, -1
    for value in range(256):
        if distance[value] == 1:
            use = 0
            for target in targets:
                if distance[target]:
                    left = distance[target ^ value]
                    use += 256 if left == 0 else 32 if left == 1 else 8 - left
            if use > most:
                best, most = value, use
    return best


@kept
def _programs(rows: Array, inputs: int) -> tuple[Array, Array]:
    """The number of gates for each row, and all the sums that the last row's program makes."""
    counts, made = np.zeros(len(rows), np.int64), np.zeros(256, np.int64)
    weights = np.zeros(256, np.int64)
    for value in range(1, 256):
        weights[value] = weights[value >> 1] + (value & 1)
    for row in range(len(rows)):
        distance, count = np.maximum(weights - 1, 0), 0
        for n in range(inputs):
            count = _add(1 << n, made, count, distance)
        while True:
            before, missing = count, 0
            for target in rows[row]:
                if distance[target] == 1:
                    count = _add(target, made, count, distance)
                missing += distance[target]
            if not missing:
                break
            if count == before:
                count = _add(_most_useful(rows[row], distance), made, count, distance)
        counts[row] = count - inputs
    return counts, made
