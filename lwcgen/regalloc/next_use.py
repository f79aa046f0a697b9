"""How soon each variable is needed again, which is what a spiller goes by."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lwcgen.regalloc.code import Instr, Role

NEVER = 1 << 40
_DEEPEST_NESTING = 3

Positions = dict[int, int]
"""By variable, the position of its next use. Going round a loop counts on past its end."""


class NextUses(NamedTuple):
    on_entry: Positions
    changes: list[Positions]
    """After each instruction: for its operands, or for every variable if control may turn there."""


def next_uses(code: Sequence[Instr], callees: Mapping[str, NextUses]) -> NextUses:
    """A copy is no use: its source is needed when its dest is."""
    labels = {instr.target: n for n, instr in enumerate(code) if instr.role is Role.LABEL}
    at_label: dict[str, Positions] = {}
    for _ in range(_DEEPEST_NESTING if labels else 1):
        upcoming, changes = Positions(), list[Positions]()
        for position in reversed(range(len(code))):
            instr = code[position]
            operands = (*instr.uses, *instr.defs)
            changes.append(
                dict(upcoming) if instr.target else {v: upcoming.get(v, NEVER) for v in operands}
            )
            needed = dict.fromkeys(instr.uses, position)
            if instr.role is Role.LABEL:
                at_label[instr.target] = {v: at - position for v, at in upcoming.items()}
                continue
            if instr.role is Role.COPY:
                moves = sorted(
                    zip(instr.uses, instr.defs, strict=True), key=lambda m: -changes[-1][m[1]]
                )
                needed = {source: changes[-1][dest] for source, dest in moves}
            elif instr.role is Role.CALL:
                needed = {v: position + at for v, at in callees[instr.target].on_entry.items()}
            elif instr.target:
                again = instr.taken // max(instr.times - instr.taken, 1)
                delay = max(position - labels[instr.target], 0) * again
                falls = upcoming.items() if instr.role is Role.BRANCH else ()
                upcoming = {v: at + delay for v, at in falls}
                there = at_label.get(instr.target, {})
                needed = {v: position + at for v, at in there.items()} | needed
            for variable in instr.defs:
                upcoming.pop(variable, None)
            for variable, at in needed.items():
                upcoming[variable] = min(at, upcoming.get(variable, NEVER))
    return NextUses(upcoming, changes[::-1])
