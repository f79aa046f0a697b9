"""Which variables are still needed after each instruction, across loops and calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from lwcgen.regalloc.code import Instr, Role, Unit
from lwcgen.support.bit_sets import bit_set

_TURNING = (Role.RETURN, Role.JUMP, Role.BRANCH, Role.LABEL, Role.CALL, Role.COPY)
_mask = lru_cache(maxsize=1 << 16)(bit_set)


class _Effect(NamedTuple):
    """What a call does to the live set: it `reads` some variables, and `keeps` others."""

    reads: int
    keeps: int


class Live(NamedTuple):
    """A unit without its dead code, and the variables live after each instruction."""

    unit: Unit
    after: Mapping[str, Sequence[int]]


def analyse(unit: Unit) -> Live:
    everything = (1 << len(unit.allowed)) - 1
    called = {i.target for code in unit.routines.values() for i in code if i.role is Role.CALL}
    effects: dict[str, _Effect] = {}
    backward = {
        name: [(instr, _mask(instr.defs), _mask(instr.uses)) for instr in reversed(code)]
        for name, code in unit.routines.items()
    }
    for name in reversed(list(unit.routines)):
        if name in called:
            code = backward[name]
            reads = _sweep(code, 0, effects, prune=False)[0]
            effects[name] = _Effect(reads, _sweep(code, everything, effects, prune=False)[0])

    at_return = dict.fromkeys(unit.routines, 0)
    routines, after = {}, {}
    for name, code in backward.items():
        _, kept = _sweep(code, at_return[name], effects, prune=True)
        routines[name] = [instr for instr, _ in kept]
        after[name] = [live for _, live in kept]
        for instr, live in kept:
            if instr.role is Role.CALL:
                at_return[instr.target] |= live
    return Live(replace(unit, routines=routines), after)


def _sweep(
    backward: Sequence[tuple[Instr, int, int]],
    at_return: int,
    effects: Mapping[str, _Effect],
    prune: bool,
) -> tuple[int, list[tuple[Instr, int]]]:
    """The live set on entry, and each instruction that is needed with the live set after it.

    `backward` is the code, last first, with what each instruction writes and reads.
    """
    at_label, effect = dict[str, int](), Role.EFFECT  # Finding an enum's member is slow.
    while True:
        settled, live, glued = True, 0, False
        assumed: dict[str, int] = {}
        kept = []
        for instr, written, read in backward:
            role = instr.role
            if role not in _TURNING:  # Most instructions take this short way.
                if glued or live & written or not prune or role is effect:
                    kept.append((instr, live))
                    live, glued = live & ~written | read, instr.glued
                continue
            if role is Role.RETURN:
                live = at_return
            elif role is Role.JUMP or role is Role.BRANCH:
                there = assumed.setdefault(instr.target, at_label.get(instr.target, 0))
                live = there | live if role is Role.BRANCH else there
            elif role is Role.LABEL:
                settled &= assumed.setdefault(instr.target, live) == live
                at_label[instr.target] = live
                # Its operands are only notes for a reader, which keep nothing alive.
                instr, read = instr._replace(uses=tuple(v for v in instr.uses if live >> v & 1)), 0
            elif role is Role.COPY and prune:
                moves = [m for m in zip(instr.defs, instr.uses, strict=True) if live >> m[0] & 1]
                if not moves:
                    continue
                if len(moves) < len(instr.defs):
                    defs, uses = zip(*moves, strict=True)
                    instr = instr._replace(defs=defs, uses=uses)
                    written, read = bit_set(defs), bit_set(uses)
            kept.append((instr, live))
            if role is Role.CALL:
                live = effects[instr.target].reads | live & effects[instr.target].keeps
            else:
                live = live & ~written | read
            glued = instr.glued or (glued and role is Role.COPY)
        if settled:
            return live, kept[::-1]


def must_copy(instr: Instr, live_after: int) -> bool:
    """Whether a tied instruction has no operand that it may overwrite."""
    if not instr.tied:
        return False
    for use in instr.uses[: 1 + instr.commutes]:
        if use == instr.defs[0] or not live_after >> use & 1:
            return False
    return True
