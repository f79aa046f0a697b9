"""Marks the steps and loops of a model that is plain Python. Marks never change a result."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from lwcgen.errors import InputError
from lwcgen.ir.loops import Stage, States, find_loops
from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.reorder import in_order_of_need, most_live_bytes
from lwcgen.ir.steps import Cut, cuts_of
from lwcgen.ir.trace import Op, Trace

MAX_STEPS = 16_000
# A named step this long has swallowed a loop.
_LONGEST_NAMED_STEP = 150
_ROOMY_BYTES, _WORTH_REORDERING = 24, 1.3
_LOADS = (Kind.KEY, Kind.CONST)
_COMMUTING = (Kind.XOR, Kind.AND, Kind.OR, Kind.ADD)


class Site(NamedTuple):
    """Where a model asks for an operation: its line of code, and a number for the place in it."""

    line: str
    place: int


_Sited = tuple[Op, Site]


def storing_at_once(schedule: Trace, sites: Sequence[Site]) -> tuple[Trace, Sequence[Site]]:
    """Reference code often fills a list of round keys first, which no registers could hold."""
    order = in_order_of_need(schedule)
    ops = tuple(schedule.ops[n] for n in order)
    written = most_live_bytes(schedule, schedule.pruned().ops)
    if written <= max(_ROOMY_BYTES, _WORTH_REORDERING * most_live_bytes(schedule, ops)):
        return schedule, sites
    return replace(schedule, ops=ops), [sites[n] for n in order]


def with_steps(trace: Trace, sites: Sequence[Site]) -> Trace:
    """Where the model names no steps, each line of its code is one."""
    ops: list[Op] = []
    is_named = False
    sited = zip((_load_second(trace, op) for op in trace.ops), sites, strict=True)
    for is_mark, group in groupby(sited, lambda each: each[0].kind in MARKS):
        stretch = list(group)
        is_named |= any(op.kind is Kind.STEP for op, _ in stretch)
        if is_mark or (is_named and len(stretch) <= _LONGEST_NAMED_STEP):
            ops += (op for op, _ in stretch)
            continue
        for line, own in groupby(_loading_late(stretch), lambda each: each[1].line):
            for step in _iterations(list(own)):
                ops += Op(Kind.STEP, (), (), line), *step
    return replace(trace, ops=tuple(ops))


def _load_second(trace: Trace, op: Op) -> Op:
    """Passes look for a key or a constant in the second argument."""
    if op.kind in _COMMUTING:
        first, second = (any(trace.made_by(v, kind) for kind in _LOADS) for v in op.args)
        if first and not second:
            return op._replace(args=op.args[::-1])
    return op


def _loading_late(stretch: Sequence[_Sited]) -> Iterator[_Sited]:
    """Keys and constants join the operation that first uses them."""
    waiting: dict[int, _Sited] = {}
    for op, site in stretch:
        if op.kind in _LOADS:
            waiting[op.results[0]] = op, site
            continue
        yield from ((waiting.pop(value)[0], site) for value in op.args if value in waiting)
        yield op, site
    yield from waiting.values()


def _iterations(line: Sequence[_Sited]) -> list[list[Op]]:
    """A line that runs again is a new step, unless it only does the same to other words."""
    iterations: list[list[Op]] = [[]]
    seen: set[Hashable] = set()
    loads: list[Op] = []
    for op, site in line:
        if op.kind in _LOADS:
            loads.append(op)
            continue
        if (site, op.kind) in seen:
            iterations.append([])
            seen.clear()
        seen.add((site, op.kind))
        iterations[-1] += *loads, op
        loads.clear()
    iterations[-1] += loads

    steps: list[list[Op]] = []
    made: set[int] = set()
    for before, iteration in pairwise([[], *iterations]):
        is_sequel = any(op.kind is Kind.STORE_KEY or made.intersection(op.args) for op in iteration)
        if not before or is_sequel or _keys_read(before) != _keys_read(iteration):
            steps.append([])
            made.clear()
        steps[-1] += iteration
        made.update(value for op in iteration for value in op.results)
    return steps


def _keys_read(ops: Sequence[Op]) -> set[int]:
    return {op.attribute.key for op in ops if op.kind is Kind.KEY}


def with_loops(trace: Trace) -> Trace:
    """Marks the iterations of the outermost loops, unless the model does, and drops what is unused.

    Steps in the thick of a loop match as they are. The marks make the first and last match too.
    """
    if sum(a.kind in MARKS and b.kind not in MARKS for a, b in pairwise(trace.ops)) > MAX_STEPS:
        raise InputError(f"the model runs more than {MAX_STEPS:,} steps, the limit.")
    if trace.ops and not any(op.kind in MARKS - {Kind.STEP} for op in trace.ops):
        cuts = cuts_of(trace) if any(op.kind not in MARKS for op in trace.ops) else []
        marks = defaultdict[int, list[Op]](list)
        for borders, exits in find_loops([_stage(trace, cut) for cut in cuts], trace.outputs):
            *_, last_but_one, last = borders
            rest = cuts[last_but_one + 1 :]
            if not (trace.outputs or any(map(_stores, rest)) or _updates(cuts[min(borders)])):
                del borders[last]  # The last iteration's update is of no use to the key schedule.
            for border, mark in loop_marks(borders, exits):
                marks[border].append(Op(mark, (borders | exits)[border], ()))
        ops: list[Op] = []
        for number, cut in enumerate(cuts):
            ops += *marks[number], Op(Kind.STEP, (), (), cut.name), *cut.ops
        trace = replace(trace, ops=(*ops, *marks[len(cuts)]))
    trace = trace.pruned()
    following = [*(op.kind for op in trace.ops[1:]), Kind.STEP]
    pairs = zip(trace.ops, following, strict=False)
    return replace(trace, ops=tuple(op for op, kind in pairs if not op.kind is kind is Kind.STEP))


def loop_marks(borders: States, exits: States) -> list[tuple[int, Kind]]:
    """Each with the step that it precedes."""
    kinds = [Kind.ENTER, *[Kind.AGAIN] * (len(borders) - 2), Kind.LEAVE]
    marks = [*zip(borders, kinds, strict=True), *((border, Kind.AGAIN) for border in exits)]
    return marks if len(borders) > 2 else []


def _stage(trace: Trace, cut: Cut) -> Stage:
    outline = tuple(
        (
            op.kind,
            len(op.args),
            tuple(trace.bits[value] for value in op.results),
            None if op.kind in (*_LOADS, Kind.STORE_KEY) else op.attribute,
        )
        for op in cut.ops
    )
    reads = tuple(value for op in cut.ops for value in op.args)
    return Stage(outline, reads, tuple(value for op in cut.ops for value in op.results))


def _updates(cut: Cut) -> bool:
    return not set(cut.inputs).issuperset(cut.outputs)


def _stores(cut: Cut) -> bool:
    return any(op.kind is Kind.STORE_KEY for op in cut.ops)
