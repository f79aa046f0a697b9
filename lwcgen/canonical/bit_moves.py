"""Sees through shifts, masks and ORs that only move bits, as reference code writes a
permutation."""

from collections.abc import Sequence
from typing import NamedTuple

from lwcgen.ir.operations import Kind
from lwcgen.ir.trace import Op, Trace

_Wire = tuple[int, int] | None
"""A value and one of its bits, or None for a zero."""


class Wiring(NamedTuple):
    wires: tuple[_Wire, ...]
    cost: int = 0
    """About how many instructions the model's own operations would take."""
    is_gathered: bool = False
    """It joins the bits of several terms."""


def wirings(trace: Trace) -> dict[int, Wiring]:
    """For each value that is gathered from the bits of others."""
    found: dict[int, Wiring] = {}

    def operand(value: int, goes_on: bool = False) -> Wiring:
        """A word that is whole, or has other uses, is made as it is."""
        own = tuple((value, bit) for bit in range(trace.bits[value]))
        if (wiring := found.get(value)) is None:
            return Wiring(own)
        if trace.use_counts[value] == 1 and (goes_on or None in wiring.wires):
            return wiring
        return Wiring(tuple(old and new for old, new in zip(wiring.wires, own, strict=True)))

    for op in trace.ops:
        if op.kind is Kind.CONST and not op.attribute:
            found[op.results[0]] = Wiring((None,) * trace.bits[op.results[0]])
        elif op.kind in (Kind.OR, Kind.XOR) and found.keys() >= set(op.args):
            a, b = map(operand, op.args)
            pairs = list(zip(a.wires, b.wires, strict=True))
            if not any(map(all, pairs)):
                cost = a.cost + b.cost + min(_bytes(a.wires), _bytes(b.wires))
                found[op.results[0]] = Wiring(tuple(x or y for x, y in pairs), cost, True)
        elif op.kind in (Kind.SHIFT, Kind.ROTATE) or _is_mask(trace, op):
            source = operand(op.args[0], goes_on=op.kind is not Kind.ROTATE)
            wires = _moved(trace, op, source.wires)
            each = 1 if op.kind is Kind.AND else min(op.attribute % 8, -op.attribute % 8 + 1)
            cost = source.cost + (each + (not source.cost)) * _bytes(wires)
            found[op.results[0]] = Wiring(wires, cost, source.is_gathered)
    return {value: wiring for value, wiring in found.items() if wiring.is_gathered}


def _is_mask(trace: Trace, op: Op) -> bool:
    return op.kind is Kind.AND and trace.made_by(op.args[1], Kind.CONST)


def _moved(trace: Trace, op: Op, wires: tuple[_Wire, ...]) -> tuple[_Wire, ...]:
    if op.kind is Kind.AND:
        mask = trace.maker[op.args[1]].attribute
        return tuple(wire if mask >> bit & 1 else None for bit, wire in enumerate(wires))
    sources = range(-op.attribute, len(wires) - op.attribute)
    if op.kind is Kind.ROTATE:
        return tuple(wires[source % len(wires)] for source in sources)
    return tuple(wires[source] if 0 <= source < len(wires) else None for source in sources)


def _bytes(wires: Sequence[_Wire]) -> int:
    return sum(any(wires[low : low + 8]) for low in range(0, len(wires), 8))
