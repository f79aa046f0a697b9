"""Idioms for running code a fixed number of times."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lwcgen.regalloc.code import Instr, Role
from lwcgen.targets.avr.constants import Ending
from lwcgen.targets.avr.emitter import Emitter, Module, Pointer, Var
from lwcgen.targets.avr.isa import UPPER, WORDS_AND_CYCLES

_STEPS = {"ld +": 1, "lpm +": 1, "st +": 1, "ld -": -1}
_STEPS_PER_UNIT = {"adiw": 1, "sbiw": -1, "subi": -1}
# BRNE reaches 64 words back, and copies are still to come.
_WORDS_SURELY_IN_REACH = 53


def emit_loop(
    e: Emitter,
    turns: int,
    head: list[Instr],
    tail: list[Instr],
    ending: Ending | None = None,
    cursors: Sequence[Pointer] = (),
) -> None:
    """Both parts open with a label. The tail lies above the head, and the first turn jumps it.

    Watching a byte that changes anyway saves a count, and a cycle a turn beyond BRNE's reach.
    """
    e.begin("Set up the loop")
    top, again = (tail or head)[0].target, e.times * (turns - 1)
    compared = None
    if _words(head + tail) > _WORDS_SURELY_IN_REACH:
        compared = (
            (ending.byte, *e.copies([e.op("ldi", k=ending.last)]))
            if ending
            else _cursor_ending(e, turns, head, tail, cursors)
        )
    counter = () if compared or ending else start_count(e, turns)
    if tail:
        e.emit("rjmp", target=head[0].target)
    with e.aside(turns) as test:
        e.begin("Go round again")
        if compared:
            e.emit("loop until", uses=compared, k=again, target=top)
        elif ending:
            e.module.allowed[ending.byte] &= UPPER
            e.emit("cpi", uses=(ending.byte,), k=ending.last)
            e.emit("brne", k=again, target=top)
        else:
            _count_down(e, counter, top, turns)
    e.code += [*tail, *head, *test]


@contextmanager
def counted(e: Emitter, turns: int, what: str, plural: str) -> Iterator[Sequence[Var]]:
    """Repeats the code inside, once for each `what`. Gives the bytes of the count."""
    if turns == 1:
        yield ()
        return
    e.begin(f"Count the {plural}")
    counter, top = start_count(e, turns), e.module.unique_name(f"{e.name} {what}")
    with e.aside(turns) as body:
        e.label(top, **{f"{plural} left": counter})
        yield counter
        e.begin(f"On to the next {what}")
        _count_down(e, counter, top, turns)
    e.code += body


def start_count(e: Emitter, turns: int) -> tuple[Var, ...]:
    """One byte, or two for more than 256 turns."""
    if turns <= 256:
        return tuple(e.copies([e.op("ldi", k=turns & 0xFF)]))
    counter = (e.module.variable(UPPER), e.module.variable(UPPER))
    e.emit("ldi", counter[:1], k=turns & 0xFF)
    e.emit("ldi", counter[1:], k=turns >> 8)
    return counter


def _count_down(e: Emitter, counter: Sequence[Var], label: str, turns: int) -> None:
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
