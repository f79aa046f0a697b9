"""Moves work between the round keys and the rounds. Each pass says where its new keys come from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import KeyWord, Kind
from lwcgen.ir.trace import Op, Trace, Tracer, Traces


class Origin(NamedTuple):
    """A stored key is the model's round key `key`, XORed with `mask` and then mapped."""

    key: int
    mask: int = 0
    linear: Linear | None = None
    span: int = 1
    """How many round keys of one byte, from `key` on, are taken as one word."""


class Keyed(NamedTuple):
    traces: Traces
    origins: tuple[Origin, ...]


def as_modelled(traces: Traces) -> Keyed:
    count = sum(op.kind is Kind.STORE_KEY for op in traces.schedule.ops)
    return Keyed(traces, tuple(map(Origin, range(count))))


def mapped(keyed: Keyed, maps: Sequence[Linear]) -> Keyed:
    """Each round key is stored after its own map. The rounds must expect that."""
    return keyed._replace(origins=tuple(Origin(key, 0, each) for key, each in enumerate(maps)))


def without_constant(trace: Trace, value: int) -> tuple[int, int]:
    if trace.made_by(value, Kind.XOR):
        base, other = trace.maker[value].args
        if trace.made_by(other, Kind.CONST):
            return base, trace.maker[other].attribute
    return value, 0


def unfolded(traces: Traces, all_alike: bool) -> Keyed | None:
    """Round keys that differ only by constants are stored once. The rounds add the constants.

    With `all_alike` they add one to every key, be it zero, so that one piece of code adds them all.
    """
    schedule = traces.schedule
    stored = [op.args for op in schedule.ops if op.kind is Kind.STORE_KEY]
    parts = [without_constant(schedule, words[0]) for words in stored]
    users = Counter(base for base, _ in parts)
    if any(len(words) > 1 for words in stored) or len(users) == len(parts):
        return None
    bases = list(users)
    constants = {key: c for key, (base, c) in enumerate(parts) if all_alike or users[base] > 1}
    firsts = [[base for base, _ in parts].index(base) for base in bases]
    places = [bases.index(base) for base, _ in parts]

    tracer = Tracer()
    new = {value: tracer.input(schedule.bits[value]) for value in schedule.inputs}
    for op in schedule.ops:
        if op.kind is Kind.STORE_KEY:
            if op.attribute not in firsts:
                continue
            if op.attribute in constants:
                tracer.step("Store a key without its constant, which the rounds add")
                op = op._replace(args=parts[op.attribute][:1])
            op = op._replace(attribute=places[op.attribute])
        new.update(
            zip(op.results, tracer.copy(schedule, op, [new[v] for v in op.args]), strict=True)
        )
    rounds = [_adding_constants(trace, places, constants) for trace in traces[1:]]
    origins = tuple(Origin(key, constants.get(key, 0)) for key in firsts)
    return Keyed(Traces(tracer.finish(()), *rounds), origins)


def _adding_constants(trace: Trace, places: list[int], constants: dict[int, int]) -> Trace:
    tracer = Tracer()
    new = {value: tracer.input(trace.bits[value]) for value in trace.inputs}
    owed: dict[int, int] = {}
    for op in trace.ops:
        args = [new[value] for value in op.args]
        if op.kind is Kind.KEY:
            if op.attribute.key in constants:
                owed[op.results[0]] = constants[op.attribute.key]
            op = op._replace(attribute=KeyWord(places[op.attribute.key], 0))
        for place, value in enumerate(op.args):
            if value in owed:
                # Adding it to the state first lets the key be added as an index is made.
                args[0 if op.kind is Kind.XOR else place] ^= owed[value]
        new.update(zip(op.results, tracer.copy(trace, op, args), strict=True))
    return tracer.finish([new[value] for value in trace.outputs])


def doubled_back(traces: Traces) -> Keyed | None:
    """Stores the second half of the round keys last first, if none is made from another.

    Either direction of a mirror then reads one half upward, and the other downward.
    """
    schedule = traces.schedule
    ends = [n + 1 for n, op in enumerate(schedule.ops) if op.kind is Kind.STORE_KEY]
    makers = [schedule.ops[start:end] for start, end in pairwise([0, *ends])]
    for ops in makers:
        known = {*schedule.inputs, *(value for op in ops for value in op.results)}
        if len(makers) % 2 or not all(known.issuperset(op.args) for op in ops):
            return None
    half = len(makers) // 2
    reordered = replace(schedule, ops=tuple(chain(*makers[:half], *makers[half:][::-1])))
    return as_modelled(traces._replace(schedule=reordered))


def keys_before_sboxes(
    trace: Trace, origins: tuple[Origin, ...]
) -> tuple[Trace, tuple[Origin, ...]]:
    """Moves each key addition past the linear steps that follow it, up to the next S-box."""
    reads = Counter(op.attribute.key for op in trace.ops if op.kind is Kind.KEY)
    ops, moved = list(trace.ops), list(origins)
    for position in range(len(ops) - 4):
        kinds = [op.kind for op in ops[position : position + 5]]
        if kinds != [Kind.STEP, Kind.KEY, Kind.XOR, Kind.STEP, Kind.LINEAR]:
            continue
        adding, key, xor, mapping, linear = ops[position : position + 5]
        index, (state, _), (between,) = key.attribute.key, xor.args, xor.results
        alone = linear.args == (between,) and trace.use_counts[between] == reads[index] == 1
        if not alone or xor.args[1:] != key.results or linear.attribute.try_inverse is None:
            continue
        before = moved[index].linear
        after = linear.attribute @ before if before else linear.attribute
        moved[index] = moved[index]._replace(linear=after)
        ops[position : position + 5] = (
            mapping,
            linear._replace(args=(state,), results=(between,)),
            adding,
            key,
            Op(Kind.XOR, (between, *key.results), linear.results),
        )
    return Trace(trace.inputs, tuple(ops), trace.outputs, trace.bits), tuple(moved)
