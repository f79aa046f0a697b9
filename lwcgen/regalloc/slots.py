"""Gives each spilled variable its slot in the frame, so that few need be copied within it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from lwcgen.regalloc.code import (
    DRAIN,
    FILL,
    RELOAD,
    SPILL,
    Instr,
    MoveKind,
    Role,
    Spilled,
    Unit,
    call_counts,
)
from lwcgen.regalloc.liveness import Live
from lwcgen.regalloc.moves import sequence
from lwcgen.regalloc.places import IN_A_SLOT
from lwcgen.support.bit_sets import bit_set, members


def assign_slots(live: Live) -> dict[int, int]:
    unit, runs = live.unit, call_counts(live.unit)
    in_slots = bit_set([v for v, registers in enumerate(unit.allowed) if registers == IN_A_SLOT])
    clashes, copies, slots = defaultdict[int, int](int), [], dict[int, int]()
    for name, code in live.unit.routines.items():
        for instr, after in zip(code, live.after[name], strict=True):
            if instr.name in (FILL, DRAIN):
                slots.update(zip((*instr.defs, *instr.uses), instr.payload, strict=True))
            for position, variable in enumerate(instr.defs):
                if in_slots >> variable & 1:
                    others = after & in_slots | bit_set(instr.defs)
                    if instr.role is Role.COPY:
                        copies.append((runs[name] * instr.times, variable, instr.uses[position]))
                        others &= ~(1 << instr.uses[position])
                    clashes[variable] |= others & ~(1 << variable)
    for variable, others in list(clashes.items()):
        for other in members(others):
            clashes[other] |= 1 << variable
    return _coloured(clashes, [copy[1:] for copy in sorted(copies, key=lambda c: -c[0])], slots)


def _coloured(
    clashes: dict[int, int], copies: Sequence[tuple[int, int]], fixed: dict[int, int]
) -> dict[int, int]:
    """Merges the two sides of each copy if it can, and then takes the first slot that is free."""
    groups = {variable: [variable] for variable in (*clashes, *(v for c in copies for v in c))}
    held: dict[int, int] = defaultdict(int)
    slots = {}

    def settle(group: Sequence[int], slot: int) -> None:
        held[slot] |= bit_set(group)
        slots.update(dict.fromkeys(group, slot))

    def neighbours(group: Sequence[int]) -> int:
        found = 0
        for variable in group:
            found |= clashes.get(variable, 0)
        return found

    for variable, slot in fixed.items():
        settle([variable], slot)
    for pair in copies:
        loose, other = sorted((groups[v] for v in pair), key=lambda group: group[0] in slots)
        if loose is other or loose[0] in slots:
            continue
        slot = slots.get(other[0], -1)
        if not neighbours(loose) & (held[slot] if slot >= 0 else bit_set(other)):
            other += loose
            groups.update(dict.fromkeys(loose, other))
            if slot >= 0:
                settle(loose, slot)
    for group in sorted(groups.values(), key=len, reverse=True):
        if group[0] not in slots:
            near = neighbours(group)
            settle(group, next(slot for slot in count() if not held[slot] & near))
    return slots


def with_slots(unit: Unit, slots: Mapping[int, int], anywhere: int) -> Spilled:
    """No variable lies in a slot any more: a spill or a reload has the slot as its payload."""
    allowed = list(unit.allowed)

    def spill(like: Instr, variable: int, slot: int) -> Instr:
        return like._replace(role=Role.EFFECT, name=SPILL, defs=(), uses=(variable,), payload=slot)

    def reload(like: Instr, variable: int, slot: int) -> Instr:
        return like._replace(role=Role.LOAD, name=RELOAD, defs=(variable,), uses=(), payload=slot)

    def copies(instr: Instr) -> Iterator[Instr]:
        """A copy within the frame goes through a register, and an exchange through two."""
        moves = {slots[d]: slots[s] for d, s in zip(instr.defs, instr.uses, strict=True)}
        for kind, dest, source in sequence(moves, (), pairs=False):
            own = (
                [(dest, source), (source, dest)] if kind is MoveKind.EXCHANGE else [(dest, source)]
            )
            through = dict(enumerate(own, len(allowed)))
            allowed.extend(anywhere for _ in own)
            yield from (reload(instr, variable, slot) for variable, (_, slot) in through.items())
            yield from (spill(instr, variable, slot) for variable, (slot, _) in through.items())

    def lowered(instr: Instr) -> Iterator[tuple[Instr, Instr | None]]:
        if instr.name == SPILL:
            yield spill(instr, instr.uses[0], slots[instr.defs[0]]), instr
        elif instr.name == RELOAD:
            yield reload(instr, instr.defs[0], slots[instr.uses[0]]), instr
        elif instr.role is Role.COPY and allowed[instr.defs[0]] == IN_A_SLOT:
            yield from ((move, None) for move in copies(instr))
            yield instr._replace(defs=(), uses=()), instr
        else:
            yield instr._replace(defs=(), uses=()) if instr.name in (FILL, DRAIN) else instr, instr

    lines = {n: [line for i in code for line in lowered(i)] for n, code in unit.routines.items()}
    routines = {name: [instr for instr, _ in own] for name, own in lines.items()}
    originals = {name: [old for _, old in own] for name, own in lines.items()}
    return Spilled(replace(unit, routines=routines, allowed=allowed), originals)
