"""Finds values of a trace from others, by running its operations forward or undoing them."""

from collections.abc import Sequence
from functools import lru_cache

from lwcgen.ir.operations import MARKS, Kind, compute
from lwcgen.ir.trace import Op, Trace, Tracer
from lwcgen.ir.words import Word, Words

_UNDOABLE = {Kind.XOR, Kind.ADD, Kind.SUB, Kind.ROTATE, Kind.SPLIT, Kind.JOIN}


class NotInvertibleError(Exception):
    pass


def solve(
    tracer: Tracer, trace: Trace, ops: Sequence[Op], known: dict[int, Word], wanted: Sequence[int]
) -> None:
    """Adds the wanted values to `known`. What they do not need, `Tracer.finish` drops."""
    while not known.keys() >= set(wanted):
        unfinished = [op for op in ops if not known.keys() >= {*op.args, *op.results}]
        forward = (op for op in unfinished if known.keys() >= set(op.args))
        backward = (op for op in unfinished[::-1] if _can_undo(op, known))
        constants = _constants(trace)
        folded = (v for op in unfinished[::-1] for v in op.results if v in constants)
        if op := next(forward, None):
            results = tracer.copy(trace, op, [known[value] for value in op.args])
            known |= {
                v: word for v, word in zip(op.results, results, strict=True) if v not in known
            }
        elif op := next(backward, None):
            missing = [value for value in op.args if value not in known]
            known.update(zip(missing, _undo(tracer, trace, op, known), strict=True))
        elif (value := next((v for v in folded if v not in known), None)) is not None:
            known[value] = tracer.constant(constants[value], trace.bits[value])
        else:
            raise NotInvertibleError


def _can_undo(op: Op, known: dict[int, Word]) -> bool:
    if not op.results or not known.keys() >= set(op.results):
        return False
    if op.kind is Kind.LINEAR:
        return op.attribute.try_inverse is not None
    if op.kind in (Kind.CELLS, Kind.COLUMNS):
        return bool(op.attribute.sbox.is_permutation)
    missing = sum(value not in known for value in op.args)
    return op.kind in _UNDOABLE and (missing == 1 or op.kind is Kind.JOIN)


def _undo(tracer: Tracer, trace: Trace, op: Op, known: dict[int, Word]) -> Words:
    """The arguments that are not yet known."""
    results = [known[value] for value in op.results]
    result, others = results[0], [known[value] for value in op.args if value in known]
    match op.kind:
        case Kind.XOR:
            return (result ^ others[0],)
        case Kind.ADD:
            return (result - others[0],)
        case Kind.SUB:
            return (others[0] - result if op.args[0] in known else result + others[0],)
        case Kind.ROTATE:
            return (result.rotr(op.attribute),)
        case Kind.SPLIT:
            return (tracer.join(*results),)
        case Kind.LINEAR:
            return (result.transform(op.attribute.inverse),)
        case Kind.JOIN:
            args = result.split(trace.bits[op.args[0]])
        case _:
            inverse = op.attribute._replace(sbox=op.attribute.sbox.inverse())
            args = tracer.copy(trace, op._replace(attribute=inverse), results)
    return tuple(word for value, word in zip(op.args, args, strict=True) if value not in known)


@lru_cache(maxsize=2)
def _constants(trace: Trace) -> dict[int, int]:
    """The values that depend on no input."""
    values: dict[int, int] = {}
    for op in trace.ops:
        if op.results and op.kind not in MARKS and values.keys() >= set(op.args):
            args, widths = [values[v] for v in op.args], [trace.bits[v] for v in op.results]
            arg_bits = trace.bits[op.args[0]] if op.args else 0
            results = compute(op.kind, args, op.attribute, arg_bits, widths)
            values.update(zip(op.results, results, strict=True))
    return values
