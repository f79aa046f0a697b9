"""Rewrites a one-block trace into a kernel's form: bit planes, or blocks side by side."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby, islice, pairwise

from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import MARKS, Kind, compute
from lwcgen.ir.trace import Op, Trace, Tracer, rewritten
from lwcgen.ir.words import Word, Words
from lwcgen.kernels.kernel import Kernel
from lwcgen.kernels.layout import Layout, conjugate
from lwcgen.kernels.linear_tables import with_linear_tables
from lwcgen.kernels.transposing import fills_bytes, with_cell_circuits

MAPS = (Kind.LINEAR, Kind.ROTATE, Kind.SHIFT)


def apply_kernel(trace: Trace, kernel: Kernel, blocks: int) -> Trace:
    """The result takes and gives the words of `blocks` blocks, one block after another."""
    if kernel.in_memory:
        return trace  # Sweeps are lowered from a plan of their own.
    if kernel.fuses_linear_steps:
        trace = fuse_linear_steps(trace)
    if kernel.layout:
        together = min(blocks, kernel.layout.blocks)
        trace, blocks = _in_planes(trace, kernel.layout, together), blocks // together
    else:
        trace = with_linear_tables(trace, kernel.maps_by_table) if kernel.maps_by_table else trace
        trace = with_cell_circuits(trace, lambda sbox: kernel.has_tables and fills_bytes(sbox))
    return _side_by_side(trace, blocks) if blocks > 1 else trace


def pack(tracer: Tracer, linear: Linear, words: Sequence[Word]) -> Word:
    return tracer.apply(Kind.PACK, (tracer.join(*words),), (linear.outputs,), linear)[0]


def _in_planes(trace: Trace, first: Layout, blocks: int) -> Trace:
    """`blocks` is the layout's number, or 1."""
    is_full = blocks == first.blocks
    trace, before, after_all = without_outer_maps(trace)
    layouts = _layouts_by_position(trace, first)
    layout = layouts[0]
    tracer = Tracer()
    inputs = [[tracer.input(trace.bits[value]) for value in trace.inputs] for _ in range(blocks)]
    tracer.step(f"Pack the state into {layout.noun}")
    into = layout.pack if is_full else layout.pack_first
    into = into @ for_each_block(before, blocks) if before else into
    packed = [pack(tracer, into, words) for words in zip(*inputs, strict=True)]
    new = dict(zip(trace.inputs, packed, strict=True))
    state = trace.inputs[0]
    for op, (needed, after) in zip(trace.ops, pairwise(layouts), strict=True):
        if needed is not layout:
            tracer.step(f"Exchange bits, from {layout.noun} to {needed.noun}")
            new[state] = new[state].transform(needed.pack @ layout.pack.inverse)
        layout = after if op.kind in MAPS else needed
        args = tuple(new[value] for value in op.args)
        new.update(zip(op.results, _op_in_planes(tracer, needed, layout, op, args), strict=True))
        state = op.results[0] if op.args and op.results else state
    tracer.step(f"Unpack the {layout.noun}")
    out_of = layout.pack.inverse if is_full else layout.unpack_first
    out_of = for_each_block(after_all, blocks) @ out_of if after_all else out_of
    words = [pack(tracer, out_of, [new[value]]).split(layout.word_bits) for value in trace.outputs]
    return tracer.finish([word[block] for block in range(blocks) for word in words])


def without_outer_maps(trace: Trace) -> tuple[Trace, Linear | None, Linear | None]:
    """Also the permutations that it had at its start and its end, which packing can take over."""
    steps = [op for op in trace.ops if op.kind not in MARKS]
    uses = Counter(op.attribute for op in steps if op.kind is Kind.LINEAR)
    first, last = (
        op
        if op.kind is Kind.LINEAR and uses[op.attribute] == 1 and _is_permutation(op.attribute)
        else None
        for op in (steps[0], steps[-1])
    )
    if len(trace.inputs) > 1 or not (first or last) or trace.use_counts[trace.inputs[0]] > 1:
        return trace, None, None
    bare = rewritten(trace, lambda _, op, args: args if op is first or op is last else None)
    return bare, first and first.attribute, last and last.attribute


def _is_permutation(linear: Linear) -> bool:
    return sorted(linear.columns) == [1 << bit for bit in range(linear.outputs)]


def for_each_block(linear: Linear, blocks: int) -> Linear:
    shifts = range(0, blocks * linear.inputs, linear.inputs)
    return Linear(
        tuple(c << shift for shift in shifts for c in linear.columns), blocks * linear.outputs
    )


def _layouts_by_position(trace: Trace, first: Layout) -> list[Layout]:
    """The layout that each operation finds, and the last. One that changes holds a single word.

    It changes in a linear map, or else just before the step that needs another.
    """
    needs: dict[int, Layout] = {}
    for _, group in groupby(enumerate(trace.ops), lambda entry: entry[1].kind in MAPS):
        stretch = list(group)
        key = next((op.attribute.key for _, op in stretch if op.kind is Kind.KEY), -1)
        start = stretch[0][0]
        for position, op in stretch:
            if op.kind is Kind.STEP:
                start = position
            elif op.kind in (Kind.KEY, Kind.CELLS):
                needs[start] = first.for_key(key) if op.kind is Kind.KEY else first.in_round(key)
                needs.setdefault(stretch[0][0], needs[start])
    layouts = [needs.get(0, first)]
    for position in range(1, len(trace.ops) + 1):
        layouts.append(needs.get(position, layouts[-1]))
    return layouts


def _op_in_planes(tracer: Tracer, layout: Layout, after: Layout, op: Op, args: Words) -> Words:
    bits = layout.pack.outputs
    match op.kind:
        case Kind.CONST:
            return (tracer.constant(layout.spread(op.attribute), bits),)
        case Kind.LINEAR:
            linear = conjugate(layout, op.attribute, after)
            is_absorbed = after is not layout and linear == after.pack @ after.pack.inverse
            return args if is_absorbed else (args[0].transform(linear),)
        case Kind.ROTATE | Kind.SHIFT:
            return (args[0].transform(conjugate(layout, as_linear(op, layout.word_bits), after)),)
        case Kind.CELLS if layout.keeps_cells:
            return (args[0].substitute(op.attribute.sbox),)
        case Kind.CELLS:
            planes = args[0].split(layout.plane_bits)
            substitution = op.attribute._replace(width=layout.plane_bits)
            widths = [layout.plane_bits] * len(planes)
            return (tracer.join(*tracer.apply(Kind.COLUMNS, planes, widths, substitution)),)
    return tracer.apply(op.kind, args, [bits] * len(op.results), op.attribute)


def as_linear(op: Op, bits: int) -> Linear:
    """For one of MAPS."""
    linear: Linear = (
        op.attribute if op.kind is Kind.LINEAR else _moving(op.kind, op.attribute, bits)
    )
    return linear


@cache
def _moving(kind: Kind, distance: int, bits: int) -> Linear:
    return Linear.of(lambda x: compute(kind, (x,), distance, bits, (bits,))[0], bits)


def _side_by_side(trace: Trace, blocks: int) -> Trace:
    """Each operation runs for every block in turn; keys and constants are fetched once."""
    tracer = Tracer()
    lanes = [{v: tracer.input(trace.bits[v]) for v in trace.inputs} for _ in range(blocks)]
    for op in trace.ops:
        if op.kind in MARKS:
            tracer.copy(trace, op, [new[value] for new in lanes for value in op.args])
            continue
        computed: dict[Words, Words] = {}
        for new in lanes:
            args = tuple(new[value] for value in op.args)
            if args not in computed:
                computed[args] = tracer.copy(trace, op, args)
            new.update(zip(op.results, computed[args], strict=True))
    return tracer.finish([new[value] for new in lanes for value in trace.outputs])


def fuse_indexes(trace: Trace) -> Trace:
    """Joins each S-box step to an XOR just before it, which can then be made in the index."""
    ops: list[Op] = []
    for op in trace.ops:
        # A loop's marks would keep the steps apart. They only order a state of several words.
        if op.kind in MARKS - {Kind.STEP} and len(op.args) == 1:
            continue
        ops.append(op)
        if op.kind is not Kind.CELLS:
            continue
        real = (n for n in reversed(range(len(ops))) if ops[n].kind not in (Kind.SPLIT, Kind.JOIN))
        last = list(islice(real, 3))
        if [ops[n].kind for n in last] == [Kind.CELLS, Kind.STEP, Kind.XOR]:
            sbox_step = ops.pop(last[1])
            first = max(n for n, earlier in enumerate(ops) if earlier.kind is Kind.STEP)
            name = f"{ops[first].attribute}; {sbox_step.attribute}"
            ops[first] = ops[first]._replace(attribute=name)
    return Trace(trace.inputs, tuple(ops), trace.outputs, trace.bits)


def fuse_linear_steps(trace: Trace) -> Trace:
    """Joins two steps in a row that are each one linear map."""
    ops: list[Op] = []
    for op in trace.ops:
        ops.append(op)
        if [last.kind for last in ops[-4:]] == [Kind.STEP, Kind.LINEAR] * 2:
            first_name, first, second_name, second = ops[-4:]
            if second.args == first.results and trace.use_counts[first.results[0]] == 1:
                ops[-4:] = (
                    Op(Kind.STEP, (), (), f"{first_name.attribute} and {second_name.attribute}"),
                    Op(Kind.LINEAR, first.args, second.results, second.attribute @ first.attribute),
                )
    return Trace(trace.inputs, tuple(ops), trace.outputs, trace.bits)
