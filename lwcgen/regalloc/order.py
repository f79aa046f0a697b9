"""Rewrites that come before allocation: delaying loads, and bringing copies together in twos."""

from collections.abc import Sequence
from dataclasses import replace

from lwcgen.regalloc.code import Instr, Role, Unit, bit_set
from lwcgen.regalloc.liveness import Live, must_copy


def delay_loads(code: Sequence[Instr]) -> list[Instr]:
    """Reorders straight-line code so that nothing is loaded while other work can be done.

    A loaded byte is then used at once, often in the register that the last one freed.
    """
    groups: list[list[Instr]] = []
    for instr in code:
        if instr.glued:
            groups[-1].append(instr)
        else:
            groups.append([instr])
    waits_for = _dependencies(groups)
    is_load = [group[0].role in (Role.FETCH, Role.LOAD) for group in groups]
    waiting = sorted(range(len(groups)), key=is_load.__getitem__)
    ordered: list[Instr] = []
    done = 0
    while waiting:
        chosen = next(index for index in waiting if not waits_for[index] & ~done)
        waiting.remove(chosen)
        done |= 1 << chosen
        ordered += groups[chosen]
    return ordered


def _dependencies(groups: Sequence[Sequence[Instr]]) -> list[int]:
    writer: dict[int, int] = {}
    readers: dict[int, int] = {}
    accesses = effects = 0
    waits_for = []
    for index, group in enumerate(groups):
        me, before = 1 << index, 0
        for instr in group:
            for use in instr.uses:
                before |= writer.get(use, 0)
                readers[use] = readers.get(use, 0) | me
            # Overtaking a reader of the operand that it overwrites would cost a copy.
            overwritten = instr.uses[: instr.tied + instr.commutes]
            for variable in (*instr.defs, *overwritten):
                before |= writer.get(variable, 0) | readers.get(variable, 0)
            writer.update(dict.fromkeys(instr.defs, me))
            if instr.role is Role.LOAD:
                before, accesses = before | effects, accesses | me
            elif instr.role not in (Role.PURE, Role.FETCH, Role.COPY):
                before, accesses, effects = before | accesses, accesses | me, effects | me
        waits_for.append(before & ~me)
    return waits_for


def pair_copies(live: Live, registers: Sequence[int]) -> Unit:
    """Where two instructions in a row each need a copy, makes both first, so a MOVW can serve."""
    allowed = list(live.unit.allowed)
    routines = {}
    for name, code in live.unit.routines.items():
        needs = [must_copy(*entry) for entry in zip(code, live.after[name], strict=True)]
        paired: list[Instr] = []
        position = 0
        while position < len(code):
            twins = code[position : position + 2]
            if needs[position : position + 2] != [True, True] or twins[1].uses[0] in twins[0].defs:
                paired.append(code[position])
                position += 1
                continue
            copies = (len(allowed), len(allowed) + 1)
            allowed += [bit_set(registers)] * 2
            sources = (twins[0].uses[0], twins[1].uses[0])
            times, comment = twins[0].times, twins[0].comment
            paired.append(Instr(Role.COPY, "", copies, sources, times=times, comment=comment))
            for instr, copy in zip(twins, copies, strict=True):
                paired.append(instr._replace(uses=(copy, *instr.uses[1:])))
            position += 2
        routines[name] = paired
    return replace(live.unit, routines=routines, allowed=allowed)
