"""Passes that move operations from one step to another."""

from itertools import groupby

from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.trace import Op, Trace


def with_operands_first(trace: Trace) -> Trace:
    """Gives the keys and constants of each step a step of their own, so the rest is plain code."""
    ops: list[Op] = []
    name = ""
    for is_mark, group in groupby(trace.ops, lambda op: op.kind in MARKS):
        step = list(group)
        loads = [op for op in step if op.kind in (Kind.KEY, Kind.CONST)]
        if is_mark:
            name = next((op.attribute for op in step[::-1] if op.kind is Kind.STEP), name)
        elif loads:
            first = Op(Kind.STEP, (), (), "Load what this round adds")
            step = [
                first,
                *loads,
                Op(Kind.STEP, (), (), name),
                *(o for o in step if o not in loads),
            ]
        ops += step
    return Trace(trace.inputs, tuple(ops), trace.outputs, trace.bits)


def rotating_early(trace: Trace) -> Trace:
    """MUL leaves the word that it rotates as it was, so an addition can be its last use instead."""
    ops: list[Op] = []
    added_at: dict[int, int] = {}
    for op in trace.ops:
        if op.kind is Kind.ROTATE and op.args[0] in added_at:
            ops.insert(added_at[op.args[0]], op)
            added_at = {}
            continue
        if op.kind is Kind.ADD:
            added_at = dict.fromkeys(op.args, len(ops))
        elif op.kind in MARKS - {Kind.STEP}:
            added_at = {}
        ops.append(op)
    return Trace(trace.inputs, tuple(ops), trace.outputs, trace.bits)
