"""The kernels that a model gets without asking: general layouts, judged by its linear layers.

A layout here only reorders the binary digits of a cell's number, and of its block's. That covers
rows or columns to a byte, and two blocks interleaved by bits, by nibbles or by bytes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise, permutations
from math import inf
from typing import NamedTuple

from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.trace import Trace, Traces
from lwcgen.kernels.kernel import (
    MODEL,
    MODEL_BY_TABLE,
    MODEL_TRANSPOSING,
    MODEL_TWICE,
    Datapath,
    Kernel,
)
from lwcgen.kernels.layout import Layout, conjugate
from lwcgen.kernels.linear_tables import dense_maps
from lwcgen.kernels.slicing import (
    MAPS,
    as_linear,
    for_each_block,
    fuse_linear_steps,
    without_outer_maps,
)
from lwcgen.kernels.transposing import has_short_circuits

_ON_WHOLE_WORDS = {Kind.XOR, Kind.AND, Kind.OR, Kind.KEY, Kind.CONST, Kind.CELLS, *MAPS, *MARKS}
_MOST_MAPS = 8
_LONGEST_PERIOD = 5


class _Maps(NamedTuple):
    """How often the rounds apply each linear map."""

    counts: Counter[Linear]
    are_fused: bool
    first: Linear | None
    """A permutation before the rounds, which packing takes over."""


class _Judged(NamedTuple):
    kernel: Kernel
    cost: float
    """The instructions that its packing and its linear layers should take."""


def derived_kernels(
    traces: Traces, datapath: Datapath, two_blocks: bool, slices_bytes: bool
) -> tuple[Kernel, ...]:
    """`two_blocks` says whether the job ever has two to run side by side.

    Circuits for 8-bit S-boxes only pay if tables are ruled out, and then it `slices_bytes`.
    """
    rounds = traces.encrypt
    widths = {op.attribute.sbox.inputs for op in rounds.ops if op.kind is Kind.CELLS}
    dense = dense_maps(rounds, datapath.linear_cost) | dense_maps(
        traces.decrypt, datapath.linear_cost
    )
    summary = "the model's own bytes, with tables for its linear layers too"
    by_maps = (
        [replace(MODEL_BY_TABLE, name="linear-tables", summary=summary, maps_by_table=dense)]
        if dense
        else []
    )
    if not widths:
        return MODEL, MODEL_TWICE, *by_maps
    by_table = [MODEL_BY_TABLE] if any(8 % width == 0 for width in widths) else []
    if 8 in widths and not (slices_bytes and has_short_circuits(rounds)):
        return *by_table, *by_maps
    (cell_bits, *others), word_bits = widths, rounds.bits[rounds.inputs[0]]
    forms = [_maps_of(rounds, False), _maps_of(fuse_linear_steps(rounds), True)]
    if others or not _has_words_alike(traces, word_bits) or len(forms[0].counts) > _MOST_MAPS:
        return *by_table, *by_maps, MODEL_TRANSPOSING
    layers = sum(op.kind is Kind.CELLS for op in rounds.ops)
    counts = (1, 2) if 2 * word_bits * len(rounds.inputs) <= 8 * datapath.most_state_bytes else (1,)
    kernels: list[Kernel] = []
    width, best = datapath.register_bits, partial(_best, datapath)
    for keeps_cells, otherwise in ((False, [MODEL_TRANSPOSING]), (True, by_table)):
        one, two = (
            best(
                _layouts(n, word_bits, cell_bits, keeps_cells, width) if n in counts else (), forms
            )
            for n in (1, 2)
        )
        turning = best(
            () if keeps_cells else _turning_layouts(rounds, forms[1], cell_bits, width), forms[1:]
        )
        kernels += [one.kernel] if one else otherwise
        least = one.cost if one else inf
        kernels += [turning.kernel] if turning and turning.cost < least else []
        # Even with its second block idle, a layout may gain more than it loses.
        idle = 0 if two_blocks else layers * word_bits // width * datapath.cycles_per_limb
        kernels += [two.kernel] if two and (two_blocks or (one and two.cost + idle < least)) else []
    return tuple(kernels)


def _has_words_alike(traces: Traces, bits: int) -> bool:
    """Whether the state, constants and round keys can all take one layout."""
    stores = (op for op in traces.schedule.ops if op.kind is Kind.STORE_KEY)
    return all(traces.schedule.bits[value] == bits for op in stores for value in op.args) and all(
        op.kind in _ON_WHOLE_WORDS and all(trace.bits[value] == bits for value in op.results)
        for trace in (traces.encrypt, traces.decrypt)
        for op in trace.ops
    )


def _maps_of(rounds: Trace, are_fused: bool) -> _Maps:
    rounds, first, _ = without_outer_maps(rounds)
    ops = (op for op in rounds.ops if op.kind in MAPS)
    return _Maps(Counter(as_linear(op, rounds.bits[op.args[0]]) for op in ops), are_fused, first)


def _layouts(
    blocks: int, word_bits: int, cell_bits: int, keeps_cells: bool, width: int
) -> Iterator[Layout]:
    cells = blocks * word_bits // cell_bits
    in_a_limb = width // cell_bits if keeps_cells else width
    if (keeps_cells and 8 % cell_bits) or cells % in_a_limb or in_a_limb < blocks:
        return
    # Only the low digits can be reordered if the number of cells is no power of two.
    digits = (cells & -cells).bit_length() - 1
    for chosen in permutations(range(digits), in_a_limb.bit_length() - 1):
        if blocks == 1 or 0 in chosen:
            place = partial(_place, blocks, cells, chosen)
            yield Layout(blocks, word_bits, cell_bits, place, keeps_cells, register_bits=width)


def _place(
    blocks: int, cells: int, chosen: Sequence[int], block: int, cell: int
) -> tuple[int, int]:
    """The chosen digits give the place in a limb, and the others give the limb."""
    number = cells - blocks * (cell + 1) + block
    others = (digit for digit in range(cells.bit_length()) if digit not in chosen)
    limb, place = (
        sum((number >> d & 1) << n for n, d in enumerate(each)) for each in (others, chosen)
    )
    return limb, place


def _turning_layouts(rounds: Trace, maps: _Maps, cell_bits: int, width: int) -> Iterator[Layout]:
    """If a permutation keeps each bit in its plane, the layout can follow one plane round by round.

    That plane then never moves, and the others move only as they differ from it.
    """
    stretches = groupby(fuse_linear_steps(rounds).ops, lambda op: op.kind in MAPS)
    keys = [sum(op.kind is Kind.KEY for op in ops) for _, ops in stretches]
    if len(maps.counts) != 1 or len(rounds.inputs) > 1 or max(keys) > 1:
        return
    (linear,) = maps.counts
    cells = linear.inputs // cell_bits
    if sorted(linear.columns) != [1 << bit for bit in range(linear.outputs)]:
        return
    sources = [row.bit_length() - 1 for row in linear.rows]
    if any((bit - source) % cell_bits for bit, source in enumerate(sources)):
        return
    for plane in range(cell_bits):
        earlier = [cells - 1 - bit // cell_bits for bit in sources[plane::cell_bits]][::-1]
        powers = [list(range(cells))]
        while (
            len(powers) <= _LONGEST_PERIOD
            and (last := [earlier[c] for c in powers[-1]]) != powers[0]
        ):
            powers.append(last)
        if 1 < len(powers) <= _LONGEST_PERIOD:
            for first in _layouts(1, linear.inputs, cell_bits, False, width):
                later = (replace(first, place=partial(_as_it_was, first, p)) for p in powers[1:])
                yield replace(first, following=tuple(later))


def _as_it_was(first: Layout, origins: Sequence[int], block: int, cell: int) -> tuple[int, int]:
    return first.place(block, origins[cell])


def _best(datapath: Datapath, layouts: Iterable[Layout], forms: Sequence[_Maps]) -> _Judged | None:
    distinct = forms[:1] if forms[0].counts == forms[-1].counts else forms
    costed = [
        (_cost(datapath, layout, maps), layout, maps) for layout in layouts for maps in distinct
    ]
    if not costed:
        return None
    cost, layout, maps = min(costed, key=lambda entry: entry[0])
    name = ("tables" if layout.keeps_cells else "planes") + ("-twice" if layout.blocks > 1 else "")
    summary = "S-box tables on" if layout.keeps_cells else "bit planes of"
    summary += " two blocks, interleaved" if layout.blocks > 1 else " one block"
    if layout.following:
        name, summary = "turning", f"{summary}, in {len(layout.following) + 1} layouts by turns"
    summary += ", derived from the model"
    return _Judged(
        Kernel(name, summary, layout.blocks, layout, maps.are_fused, is_derived=True), cost
    )


def _cost(datapath: Datapath, layout: Layout, maps: _Maps) -> float:
    turns = [layout.in_round(n) for n in range(len(layout.following) + 2)]
    in_rounds = sum(
        count * datapath.linear_cost(conjugate(before, linear, after), True)
        for linear, count in maps.counts.items()
        for before, after in pairwise(turns)
    )
    pack = layout.pack @ for_each_block(maps.first, layout.blocks) if maps.first else layout.pack
    return in_rounds / (len(turns) - 1) + 2 * datapath.linear_cost(pack, False)
