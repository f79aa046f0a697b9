"""Replays spilled code beside the code that it came from, and compares the values that they read.

Like the checker of registers, it shares only data types with what it checks.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from itertools import count

from lwcgen.regalloc.checker import AllocationError
from lwcgen.regalloc.code import DRAIN, FILL, RELOAD, SPILL, Instr, Role, Spilled, Unit

_Values = dict[Hashable, int]
"""A number for each variable of either code, and each slot. Equal numbers are equal values."""
_fresh = count()


def check_spilling(unit: Unit, spilled: Spilled, constants: Mapping[int, Instr]) -> None:
    makers = {id(maker): variable for variable, maker in constants.items()}
    for name, code in unit.routines.items():
        kept = [old for old in spilled.originals[name] if old and id(old) not in makers]
        pairs = zip(spilled.unit.routines[name], spilled.originals[name], strict=True)
        if kept != list(code) or not all(_may_stand_for(new, old) for new, old in pairs):
            raise AllocationError(f"spilling changed the instructions of {name}")
    called = {i.target for code in unit.routines.values() for i in code if i.role is Role.CALL}
    for name in unit.routines.keys() - called:
        _replay(spilled, makers, name, {})


def _is_move(instr: Instr) -> bool:
    return instr.role is Role.COPY or instr.name in (SPILL, RELOAD)


def _may_stand_for(new: Instr, old: Instr | None) -> bool:
    if old is None or _is_move(old):
        return _is_move(new)
    return (new.name, new.target, new.payload) == (old.name, old.target, old.payload)


def _replay(spilled: Spilled, makers: Mapping[int, int], name: str, entry: _Values) -> _Values:
    code, originals = spilled.unit.routines[name], spilled.originals[name]
    labels = {instr.target: n for n, instr in enumerate(code) if instr.role is Role.LABEL}
    known: dict[int, _Values] = {}
    paths, exits = [(0, entry)], []
    while paths:
        position, values = paths.pop()
        instr, old = code[position], originals[position]
        if instr.role is Role.LABEL:
            values = _in_common(known.get(position, values), values)
            if position in known and _sizes(known[position]) == _sizes(values):
                continue
            known[position] = dict(values)
        elif old is not None and id(old) in makers:
            values["new", instr.defs[0]] = values.setdefault(("old", makers[id(old)]), next(_fresh))
        else:
            _execute(instr, old, values)
        if instr.role is Role.CALL:
            values = _replay(spilled, makers, instr.target, values)
        if instr.role is Role.RETURN:
            exits.append(values)
        elif instr.role is not Role.JUMP:
            paths.append((position + 1, values))
        if instr.role in (Role.JUMP, Role.BRANCH):
            paths.append((labels[instr.target], dict(values)))
    return reduce(_in_common, exits)


def _execute(instr: Instr, old: Instr | None, values: _Values) -> None:
    defs, uses = _operands(instr, "new")
    old_defs, old_uses = _operands(old, "old") if old else ([], [])
    if old is None or _is_move(old):
        read = [values.get(source) for source in (*uses, *old_uses)]
        for dest, value in zip((*defs, *old_defs), read, strict=True):
            values.pop(dest, None)
            if value is not None:
                values[dest] = value
        return
    for new, wanted in zip(uses, old_uses, strict=True):
        if wanted in values and values.get(new) != values[wanted]:
            raise AllocationError(f"after spilling, {instr.name} reads the wrong value")
    for new, made in zip(defs, old_defs, strict=True):
        if made in old_uses and new not in uses:
            raise AllocationError(f"after spilling, {instr.name} does not work in place")
        values[new] = values[made] = next(_fresh)


def _operands(instr: Instr, side: str) -> tuple[Sequence[Hashable], Sequence[Hashable]]:
    """Once slots are assigned, an instruction has them as its payload."""
    defs, uses = ([(side, variable) for variable in own] for own in (instr.defs, instr.uses))
    if instr.name in (FILL, DRAIN) and not (defs or uses):
        slots = [("slot", slot) for slot in instr.payload]
        return (slots, []) if instr.name == FILL else ([], slots)
    if instr.name in (SPILL, RELOAD):
        return defs or [("slot", instr.payload)], uses or [("slot", instr.payload)]
    return defs, uses


def _in_common(first: _Values, second: _Values) -> _Values:
    numbers: dict[tuple[int, int], int] = {}
    return {
        place: numbers.setdefault((value, second[place]), next(_fresh))
        for place, value in first.items()
        if place in second
    }


def _sizes(values: _Values) -> tuple[int, int]:
    return len(values), len(set(values.values()))
