"""Runs an S-box on cells as a circuit, in a model whose words have no one layout.

The word is transposed into bit planes before each S-box layer, and back after it.
"""

from collections.abc import Callable
from functools import cache

from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Kind, Substitution
from lwcgen.ir.sbox import SBox
from lwcgen.ir.trace import Op, Trace, Tracer, rewritten
from lwcgen.ir.words import Word, Words
from lwcgen.sbox_search.structure.starts import has_structure


def fills_bytes(sbox: SBox) -> bool:
    """Only then can a table on bytes serve."""
    return 8 % sbox.inputs == 0


def has_short_circuits(trace: Trace) -> bool:
    """For all its S-boxes of 8 bits."""
    sboxes = {op.attribute.sbox for op in trace.ops if op.kind is Kind.CELLS}
    return all(has_structure(sbox) for sbox in sboxes if sbox.inputs == 8)


def with_cell_circuits(trace: Trace, is_table: Callable[[SBox], bool]) -> Trace:
    def is_circuit(op: Op) -> bool:
        return op.kind is Kind.CELLS and not is_table(op.attribute.sbox)

    def as_circuit(tracer: Tracer, op: Op, args: Words) -> Words | None:
        return (_substituted(tracer, args[0], op.attribute),) if is_circuit(op) else None

    return rewritten(trace, as_circuit) if any(map(is_circuit, trace.ops)) else trace


def _substituted(tracer: Tracer, word: Word, substitution: Substitution) -> Word:
    cell_bits = substitution.sbox.inputs
    into, back = _transposition(word.bits, cell_bits)
    width = into.outputs // cell_bits
    planes = tracer.apply(Kind.PACK, (word,), (into.outputs,), into)[0].split(width)
    planes = tracer.apply(
        Kind.COLUMNS, planes, [width] * cell_bits, substitution._replace(width=width)
    )
    return tracer.apply(Kind.PACK, (tracer.join(*planes),), (word.bits,), back)[0]


@cache
def _transposition(bits: int, cell_bits: int) -> tuple[Linear, Linear]:
    """A cell keeps its half of the byte where it can, so that nibbles need the fewest exchanges."""
    width = -(-bits // cell_bits // 8) * 8
    places = []
    for cell, plane in (divmod(bit, cell_bits) for bit in range(bits)):
        place = cell & ~7 | cell % 2 * 4 | cell % 8 // 2 if cell_bits == 4 else cell
        places.append(plane * width + place)
    into = Linear(tuple(1 << place for place in places), cell_bits * width)
    return into, Linear(into.rows, bits)
