"""Decides whether so many operations and copies can turn a set of values into the outputs.

It ignores which register holds what. An operation overwrites an operand, or else takes a copy.
"""

import numpy as np

from lwcgen.support.jit import Record, entry_point, helper, wide

MAX_VALUES = 8
_STACK, _TABLE_BITS = 8192, 20
_LEAST_SLACK_REMEMBERED = 1
RUNNING, POSSIBLE, IMPOSSIBLE = range(3)

# A row is the sorted values, padded with zeros, and then these.
_COUNT, _OPERATIONS, _COPIES, _MISSING, _IS_OPENED = range(MAX_VALUES, MAX_VALUES + 5)
_ROW = MAX_VALUES + 5

STATE = np.dtype(
    [
        ("ones", np.int64),
        ("is_output", np.uint8, 1 << 16),
        (
            "separates",
            np.int64,
            (1 << 16, 2),
        ),  # A bit for each pair of rows that must be told apart
        ("pairs", np.int64, 2),  # All of those
        ("top", np.int64),
        ("stack", np.uint16, (_STACK, _ROW)),
        ("node", np.uint16, _ROW),
        ("failed", np.uint16, (1 << _TABLE_BITS, _MISSING + 1)),
    ],
    align=True,
)


@helper
def _slot(state: Record) -> int:
    key = 0
    for n in range(_MISSING):
        key = (key ^ wide(state.node[n])) * 0x2545F4914F6CDD1D
    return key >> 64 - _TABLE_BITS & (1 << _TABLE_BITS) - 1


@helper
def _has_failed(state: Record) -> bool:
    slot, difference = _slot(state), 0
    for n in range(_MISSING):
        difference |= wide(state.failed[slot, n] ^ state.node[n])
    return difference == 0


@helper
def _push(state: Record, result: int, lost: int) -> None:
    """The node with `result` in place of its value number `lost`, or with -1 beside them all."""
    node, top = state.node, state.top
    missing = wide(node[_MISSING]) - wide(state.is_output[result])
    missing += wide(state.is_output[node[lost]]) if lost >= 0 else 0
    if missing >= wide(node[_OPERATIONS]) or result == 0 or result == state.ones:
        return
    count, low, high = 0, state.separates[result, 0], state.separates[result, 1]
    is_placed = False
    for n in range(wide(node[_COUNT])):
        value = wide(node[n])
        if value == result:
            return
        if value > result and not is_placed:
            state.stack[top, count], is_placed = result, True
            count += 1
        if n != lost:
            low, high = low | state.separates[value, 0], high | state.separates[value, 1]
            state.stack[top, count] = value
            count += 1
    if low != state.pairs[0] or high != state.pairs[1]:
        return
    if not is_placed:
        state.stack[top, count] = result
        count += 1
    for n in range(count, MAX_VALUES):
        state.stack[top, n] = 0
    state.stack[top, _COUNT], state.stack[top, _MISSING] = count, missing
    state.stack[top, _OPERATIONS] = wide(node[_OPERATIONS]) - 1
    state.stack[top, _COPIES] = wide(node[_COPIES]) - (lost < 0)
    state.stack[top, _IS_OPENED] = 0
    state.top += 1


@helper
def _open(state: Record) -> None:
    node = state.node
    has_slack = node[_OPERATIONS] > node[_MISSING]
    for i in range(wide(node[_COUNT])):
        a = wide(node[i])
        for k in range(i + 1):
            b = wide(node[k])
            for op in range(1 if i == k else 3):
                result = (
                    a ^ state.ones if i == k else a ^ b if op == 0 else a & b if op == 1 else a | b
                )
                if has_slack or state.is_output[result]:
                    for way in range(i == k, 3 if node[_COPIES] else 2):
                        _push(state, result, k if way == 0 else i if way == 1 else -1)


@entry_point
def advance(states: Record, nodes: int) -> int:
    state = states[0]
    node = state.node
    for _ in range(nodes):
        if state.top == 0:
            return IMPOSSIBLE
        state.top -= 1
        for n in range(_ROW):
            node[n] = state.stack[state.top, n]
        if node[_MISSING] == 0:
            return POSSIBLE
        if node[_IS_OPENED]:
            slot = _slot(state)
            if node[_OPERATIONS] + 1 >= state.failed[slot, _OPERATIONS]:
                for n in range(_MISSING):
                    state.failed[slot, n] = node[n]
            continue
        if wide(node[_OPERATIONS]) - wide(node[_MISSING]) >= _LEAST_SLACK_REMEMBERED:
            if _has_failed(state):
                continue
            state.stack[state.top, _IS_OPENED] = 1
            state.top += 1
        _open(state)
    return RUNNING
