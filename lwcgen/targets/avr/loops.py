"""Idioms for running code a fixed number of times."""

from collections.abc import Sequence

from lwcgen.regalloc.code import Instr, Role
from lwcgen.targets.avr.emitter import Emitter, Module, Pointer, Var
from lwcgen.targets.avr.isa import BRANCH_REACH, UPPER, WORDS_AND_CYCLES

_STEPS = {"ld +": 1, "lpm +": 1, "st +": 1, "ld -": -1}
_STEPS_PER_UNIT = {"adiw": 1, "sbiw": -1, "subi": -1}


def emit_loop(
    e: Emitter, turns: int, head: list[Instr], tail: list[Instr], cursors: Sequence[Pointer]
) -> None:
    """Both parts open with a label. The tail lies above the head, and the first turn jumps it."""
    e.begin("Set up the loop")
    top = (tail or head)[0].target
    # Beyond BRNE's reach, comparing a pointer that moves anyway beats counting by a cycle a turn.
    is_long = -_words(head + tail) - 2 not in BRANCH_REACH
    ending = _cursor_ending(e, turns, head, tail, cursors) if is_long else None
    counter = start_count(e, turns) if ending is None else ()
    if tail:
        e.emit("rjmp", target=head[0].target)
    with e.aside(turns) as test:
        e.begin("Go round again")
        if ending is None:
            count_down(e, counter, top, turns)
        else:
            e.emit("loop until", uses=ending, k=e.times // turns * (turns - 1), target=top)
    e.code += [*tail, *head, *test]


def start_count(e: Emitter, turns: int) -> tuple[Var, ...]:
    """A count for `count_down`: one byte, or two for more than 256 turns."""
    if turns <= 256:
        return tuple(e.copies([e.op("ldi", k=turns & 0xFF)]))
    counter = (e.module.variable(UPPER), e.module.variable(UPPER))
    e.emit("ldi", counter[:1], k=turns & 0xFF)
    e.emit("ldi", counter[1:], k=turns >> 8)
    return counter


def count_down(e: Emitter, counter: Sequence[Var], label: str, turns: int) -> None:
    if len(counter) == 1:
        e.emit("dec", counter, counter)
    else:
        e.emit("subi", counter[:1], counter[:1], 1)
        e.emit("sbci", counter[1:], counter[1:], 0)
    e.emit("brne", k=e.times // turns * (turns - 1), target=label)


def _cursor_ending(
    e: Emitter, turns: int, head: list[Instr], tail: list[Instr], cursors: Sequence[Pointer]
) -> tuple[Var, Var] | None:
    """A cursor's low byte and its last value, if it takes that value at no earlier turn."""
    for low, _ in cursors:
        in_head = _travel(e.module, head, low) // (e.times * turns)
        in_tail = _travel(e.module, tail, low) // (e.times * (turns - 1))
        if all((in_head + in_tail) * left % 256 for left in range(1, turns)):
            distance = in_head * turns + in_tail * (turns - 1)
            return low, e.copies([e.op("subi", low, k=-distance & 0xFF)])[0]
    return None


def _travel(module: Module, code: Sequence[Instr], low: Var) -> int:
    """How far all the runs of `code` move a pointer, right modulo 256 for each run."""
    total = 0
    for instr in code:
        if instr.role is Role.CALL:
            total += instr.times * _travel(module, module.routines[instr.target], low)
        elif low in instr.defs:
            step = _STEPS.get(instr.name) or _STEPS_PER_UNIT[instr.name] * instr.payload
            total += instr.times * step
    return total


def _words(code: Sequence[Instr]) -> int:
    """Each pair of bytes that is copied and kept is taken to need a MOVW."""
    return sum(
        len(instr.defs) == 2 if instr.role is Role.COPY else WORDS_AND_CYCLES[instr.name][0]
        for instr in code
    )
