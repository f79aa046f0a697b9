"""Programs, traces, steps and plans as text, for people."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from lwcgen.ir import routines
from lwcgen.ir.operations import MARKS, KeyWord, Kind, Substitution
from lwcgen.ir.plan import Loop, Node, Run, Subroutine
from lwcgen.ir.programs import Assign, EachBlock, Statement
from lwcgen.ir.routines import (
    Block,
    If,
    Left,
    Move,
    Procedure,
    Reached,
    Read,
    RunCipher,
    Through,
    While,
    inner_blocks,
)
from lwcgen.ir.steps import Shape, Step
from lwcgen.ir.trace import Op, Trace
from lwcgen.support.wording import counted

_MOST_SHOWN = 8


def program_lines(statements: Sequence[Statement]) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, EachBlock):
            yield "for each block:"
            yield from _indented(program_lines(statement.body))
        elif isinstance(statement, Assign):
            for dest, sources in statement.moves:
                yield f"{dest.name} = {' ^ '.join(source.name for source in sources)}"
        else:
            yield f"{type(statement).__name__}({', '.join(place.name for place in statement)})"


def routine_lines(block: Block) -> Iterator[str]:
    for statement in block:
        yield described(statement)
        for number, inner in enumerate(filter(None, inner_blocks(statement))):
            yield from ["Otherwise"] * number
            yield from _indented(routine_lines(inner))


def described(statement: routines.Statement) -> str:
    """Without the statements inside it."""
    match statement:
        case Move(dest, sources):
            terms = (f"0x{s.hex()}" if isinstance(s, bytes) else str(s) for s in sources)
            return f"{dest} = {' ^ '.join(terms) or 0}"
        case RunCipher(block, direction, rounds):
            return f"{direction.capitalize()} {block}" + f", with {rounds} rounds" * bool(rounds)
        case Read(source):
            return f"The stream is {source}"
        case Through(window, (_, own, theirs)):
            changes = {"sum": "their sum", "other": "the other's byte"}
            takes = (
                f"{who} takes {changes[how]}" for who, how in ((window, own), ("it", theirs)) if how
            )
            return f"Go through the stream, where {' and '.join(takes)}"
        case If(Left(count)) | While(Left(count)):
            return f"{type(statement).__name__} it has {counted(count, 'byte')} or more"
        case If(Reached(at, position)):
            return f"If {at} has reached {position}"
        case Procedure(name):
            return name.capitalize()
    words = re.sub(
        r"(?<=.)([A-Z])", lambda capital: f" {capital[0].lower()}", type(statement).__name__
    )
    return f"{words}: {', '.join(str(part) for part in statement if part is not None)}"


def trace_lines(trace: Trace) -> Iterator[str]:
    yield f"in {_values(trace.inputs)}"
    yield from (_op(op, trace.bits) for op in trace.ops)
    yield f"out {_values(trace.outputs)}"


def step_lines(steps: Sequence[Step]) -> Iterator[str]:
    """Each shape once, and then every step."""
    shapes = _numbered(steps)
    for shape, number in shapes.items():
        yield f"shape {number}: in {_values(range(shape.inputs))}; out {_values(shape.outputs)}"
        yield from _indented(_op(op, shape.bits, is_in_shape=True) for op in shape.ops)
    for index, step in enumerate(steps):
        data = {"keys": step.keys, "constants": [hex(constant) for constant in step.constants]}
        notes = (f", {name} {' '.join(map(str, own))}" for name, own in data.items() if own)
        yield f"step {index}: shape {shapes[step.shape]}{''.join(notes)}  # {step.name}"


def plan_lines(plan: Sequence[Node], steps: Sequence[Step]) -> Iterator[str]:
    shapes, subroutines = _numbered(steps), list[Subroutine]()

    def lines(nodes: Sequence[Node]) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, Run):
                for offset in range(node.length):
                    starts = [str(start + offset) for start in node.starts]
                    if len(starts) > _MOST_SHOWN:
                        starts[3:-1] = ["..."]
                    step = steps[node.starts[0] + offset]
                    yield f"shape {shapes[step.shape]} for steps {' '.join(starts)}  # {step.name}"
            elif isinstance(node, Loop):
                yield f"{node.iterations} times:"
                yield from _indented(lines(node.head))
                if node.tail:
                    yield "  and between iterations:"
                    yield from _indented(lines(node.tail))
            else:
                if node not in subroutines:
                    subroutines.append(node)
                yield f"call subroutine {subroutines.index(node)}"

    yield from lines(plan)
    for number, subroutine in enumerate(subroutines):  # It grows as calls are met.
        yield f"subroutine {number}:"
        yield from _indented(lines(subroutine.body))


def _numbered(steps: Sequence[Step]) -> dict[Shape, int]:
    return {shape: n for n, shape in enumerate(dict.fromkeys(step.shape for step in steps))}


def _op(op: Op, bits: Sequence[int], is_in_shape: bool = False) -> str:
    if op.kind in MARKS:
        return f"# {op.attribute if op.kind is Kind.STEP else op.kind.name.lower()}"
    operands, attribute = [f"v{value}" for value in op.args], op.attribute
    if op.kind is Kind.CONST:
        operands.append(f"constants[{attribute}]" if is_in_shape else hex(attribute))
    elif isinstance(attribute, KeyWord):
        key = f"keys[{attribute.key}]" if is_in_shape else attribute.key
        operands += [str(key), f"word {attribute.word}"]
    elif isinstance(attribute, Substitution):
        sbox, program = attribute.sbox, attribute.program
        operands.append(f"a {sbox.inputs}-bit S-box{' as a circuit' if program else ''}")
    elif isinstance(attribute, int):
        operands.append(str(attribute))
    results = " ".join(f"v{value}:{bits[value]}" for value in op.results)
    return f"{results}{' = ' if results else ''}{op.kind.name.lower()} {', '.join(operands)}"


def _values(values: Sequence[int]) -> str:
    return " ".join(f"v{value}" for value in values) or "nothing"


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (indent(line, "    ") for line in lines)
