"""In-place XOR programs for maps that treat all 8 bit positions alike, such as MixColumns.

A randomised greedy search reduces the matrix from both sides. Windows of the program are then
searched again in the same way, and kept whenever they come out no longer.
"""

from functools import partial

import numpy as np

from lwcgen.ir.linear import Linear
from lwcgen.linear_search.blocks import terms_of
from lwcgen.linear_search.program import ByteProgram, transposed
from lwcgen.support.jit import Array, compiled, kept

_LONGEST = 256
_WINDOWS_PER_RESTART = 4000


def is_plain_xor(linear: Linear) -> bool:
    terms = (term for row in terms_of(linear) for term in row.items())
    return all(distance == 0 and mask == 0xFF for (_, distance), mask in terms)


def search_xors(linear: Linear, in_place: bool, effort: int, seed: int) -> ByteProgram | None:
    size = linear.inputs // 8
    views = [
        [sum(1 << byte for byte, _ in row) for row in terms_of(view)]
        for side in (linear, transposed(linear.inverse))
        for view in (side, transposed(side))
    ]
    windows = min(effort, _WINDOWS_PER_RESTART)
    restarts = range(max(effort // _WINDOWS_PER_RESTART, 1))
    found = (_search(np.array(views), in_place, windows, 1000 * seed + n) for n in restarts)
    ops, places = min(found, key=lambda program: len(program[0]))
    if len(ops) >= _LONGEST:
        return None
    xors = tuple(("xor", (int(a), int(b))) for a, b in ops)
    return ByteProgram(size, xors, tuple(map(int, places)))


@compiled
def _weight(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@compiled
def _add_row(views: Array, side: int, a: int, b: int) -> None:
    """Adds row b to row a, or on side 1 column to column, in every view of the matrix.

    The views are M, its transpose, and the inverse transposes of both.
    """
    for rows, columns, to, source in ((side, 1 - side, a, b), (2 + side, 3 - side, b, a)):
        views[rows, to] ^= views[rows, source]
        for j in range(views.shape[1]):
            views[columns, j] ^= (views[rows, source] >> j & 1) << to


@compiled
def _reduce(views: Array, in_place: bool, limit: int, ops: Array, places: Array) -> int:
    """Fills `ops` and `places` with a program of at most `limit` XORs; else returns -1."""
    size = views.shape[1]
    power, noise = np.random.uniform(0.1, 1.0), np.random.uniform(0.0, 0.4)
    price = (np.arange(size + 3) + 1.0) ** power / power
    weights, early, late = np.empty_like(views), np.empty_like(ops), np.empty_like(ops)
    flips = np.empty((4, size, size))
    counts = [0, 0]
    while True:
        for view in range(4):
            for i in range(size):
                bits = views[view, i] ^ in_place << i
                w = weights[view, i] = _weight(bits) - (not in_place)
                for j in range(size):
                    flips[view, j, i] = price[abs(w + 1 - 2 * (bits >> j & 1))] - price[w]
        if not weights[0].any():
            break
        if counts[0] + counts[1] + np.count_nonzero(weights[0]) > limit:
            return -1
        least, choice = np.inf, (0, 0, 0)
        for side in range(2):
            for a in range(size):
                for b in range(size):
                    if a == b:
                        continue
                    change = noise * np.random.random()
                    for rows, to, source in ((side, a, b), (2 + side, b, a)):
                        added = views[rows, source]
                        w = _weight(views[rows, to] ^ added ^ in_place << to) - (not in_place)
                        change += price[w] - price[weights[rows, to]]
                        for j in range(size):
                            change += flips[rows ^ 1, to, j] * (added >> j & 1)
                    if change < least:
                        least, choice = change, (side, a, b)
        side, a, b = choice
        _add_row(views, side, a, b)
        (early if side else late)[counts[side]] = (b, a) if side else (a, b)
        counts[side] += 1
    for i in range(size):
        places[i] = _weight(views[0, i] - 1)
    ops[: counts[1]] = early[: counts[1]]
    for n in range(counts[0]):
        a, b = late[counts[0] - 1 - n]
        ops[counts[1] + n] = places[a], places[b]
    return counts[0] + counts[1]


@compiled
def _shuffle(ops: Array) -> None:
    for _ in range(8 * len(ops)):
        i = np.random.randint(len(ops) - 1)
        (a, b), (c, d) = (ops[i, 0], ops[i, 1]), (ops[i + 1, 0], ops[i + 1, 1])
        if a != d and c != b:
            ops[i], ops[i + 1] = (c, d), (a, b)


@compiled
def _exchanges(places: Array) -> int:
    """How many exchanges of two slots would bring every output home."""
    seen, cycles = 0, 0
    for start in range(len(places)):
        cycles += not seen >> start & 1
        slot = start
        while not seen >> slot & 1:
            seen, slot = seen | 1 << slot, places[slot]
    return len(places) - cycles


@compiled
def _bring_home(program: Array, places: Array) -> tuple[Array, Array]:
    """Adds the exchanges that leave each output in its own slot.

    An XOR followed by an exchange of its slots takes two XORs. Other exchanges take three.
    """
    for i in range(len(program) - 1, -1, -1):
        a, b = program[i, 0], program[i, 1]
        names = np.arange(len(places))
        names[a], names[b] = b, a
        if _exchanges(names[places]) < _exchanges(places):
            rest = names[program[i + 1 :].ravel()].reshape(-1, 2)
            program = np.concatenate((program[:i], np.array([[b, a], [a, b]]), rest))
            places = names[places]
    for a in range(len(places)):
        b = places[a]
        if a != b:
            program = np.concatenate((program, np.array([[a, b], [b, a], [a, b]])))
            places[np.argmax(places == a)] = b
            places[a] = a
    return program, places


@compiled
def _improve(
    program: Array, places: Array, windows: int, homing: bool, fixed: bool
) -> tuple[Array, Array]:
    """Resynthesises random windows of the program, and keeps those that are no longer.

    With `homing`, each exchange still owed counts as an XOR. With `fixed`, none may arise.
    """
    size = len(places)
    fresh, moved = np.zeros((_LONGEST, 2), np.int64), np.arange(size)
    for _ in range(windows if len(program) > 2 else 0):
        _shuffle(program)
        span = np.random.randint(2, min(len(program), 32) + 1)
        start = np.random.randint(len(program) - span + 1)
        window = np.ones((4, 1), np.int64) << np.arange(size)
        for a, b in program[start : start + span]:
            _add_row(window, 0, a, b)
        length = _reduce(window, fixed, span + 2, fresh, moved)
        change = length - span + homing * (_exchanges(moved[places]) - _exchanges(places))
        if length >= 0 and change <= 0:
            rest = moved[program[start + span :].ravel()].reshape(-1, 2)
            program = np.concatenate((program[:start], fresh[:length], rest))
            places = moved[places]
    return program, places


@kept
def _search(views: Array, in_place: bool, windows: int, seed: int) -> tuple[Array, Array]:
    np.random.seed(seed)
    size = views.shape[1]
    program, places = np.zeros((_LONGEST, 2), np.int64), np.arange(size)
    fresh, moved = np.zeros_like(program), np.arange(size)
    for _ in range(max(windows // 10, 1)):
        length = _reduce(views.copy(), False, min(len(program) + 4, 6 * size), fresh, moved)
        misplaced = in_place * (_exchanges(moved) - _exchanges(places))
        if length >= 0 and length + misplaced < len(program):
            program, places = fresh[:length].copy(), moved.copy()
    if len(program) == _LONGEST:
        return program, places
    program, places = _improve(program, places, windows // 2, in_place, False)
    if in_place:
        program, places = _bring_home(program, places)
    return _improve(program, places, windows // 2, in_place, in_place)


@partial(kept, nogil=True)
def reduced(views: Array, limit: int, seed: int) -> tuple[Array, Array]:
    """One greedy program and the places of its outputs, or none of either past the limit."""
    np.random.seed(seed)
    program, places = np.zeros((limit + 1, 2), np.int64), np.arange(views.shape[1])
    length = _reduce(views.copy(), False, limit, program, places)
    return program[: max(length, 0)], places[: len(places) * (length >= 0)]


@partial(kept, nogil=True)
def improved(program: Array, places: Array, windows: int, seed: int) -> tuple[Array, Array]:
    """The outputs may end in any slots."""
    np.random.seed(seed)
    return _improve(program.copy(), places, windows, False, False)
