"""Looks up dense linear maps a byte at a time."""

from functools import cache

from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Kind
from lwcgen.ir.sbox import SBox
from lwcgen.ir.trace import Op, Trace, Tracer, rewritten
from lwcgen.ir.words import Word, Words
from lwcgen.kernels.kernel import LinearCost

_MOST_TABLES = 16
_COST_OF_A_TERM = 7
"""A lookup and its XOR take less, but a table must gain enough to be worth its page."""

_Tables = tuple[tuple[SBox | None, ...], ...]
"""By input byte and output byte. None is for no effect."""


def dense_maps(trace: Trace, linear_cost: LinearCost) -> frozenset[Linear]:
    """Those that tables would speed up, if they need few."""
    maps = {op.attribute for op in trace.ops if op.kind is Kind.LINEAR}
    terms = {
        each: [t for row in _tables(each) for t in row if t] for each in maps if each.inputs <= 64
    }
    dense = {m for m, own in terms.items() if linear_cost(m, True) > _COST_OF_A_TERM * len(own)}
    return frozenset(dense if len({t for m in dense for t in terms[m]}) <= _MOST_TABLES else ())


def with_linear_tables(trace: Trace, dense: frozenset[Linear]) -> Trace:
    def by_tables(tracer: Tracer, op: Op, args: Words) -> Words | None:
        is_dense = op.kind is Kind.LINEAR and op.attribute in dense
        return (_looked_up(tracer, args[0], _tables(op.attribute)),) if is_dense else None

    return rewritten(trace, by_tables)


def _looked_up(tracer: Tracer, word: Word, tables: _Tables) -> Word:
    sums: list[Word | None] = [None] * len(tables[0])
    for byte, row in zip(word.split(8), tables, strict=True):
        for n, table in enumerate(row):
            if table:
                term = byte.substitute(table)
                sums[n] = term if (earlier := sums[n]) is None else earlier ^ term
    return tracer.join(*(tracer.constant(0, 8) if each is None else each for each in sums))


@cache
def _tables(linear: Linear) -> _Tables:
    def table(source: int, dest: int) -> SBox | None:
        entries = [linear(x << source) >> dest & 0xFF for x in range(256)]
        return SBox(entries, 8) if any(entries) else None

    return tuple(
        tuple(table(source, dest) for dest in range(0, linear.outputs, 8))
        for source in range(0, linear.inputs, 8)
    )
