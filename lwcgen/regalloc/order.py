"""Orders straight-line code so that it holds few values at once."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

from lwcgen.regalloc.code import Instr, Role
from lwcgen.support.bit_sets import bit_set, members

_Group = list[Instr]


def schedule_stretches(
    code: Sequence[Instr], kept: Collection[int], urgent: Collection[int], pairs: bool
) -> list[Instr]:
    """Loops stay as they are. So does all up to the last call, which hides what it touches."""
    # A call's results are copied just after it.
    start = max((n + 2 for n, instr in enumerate(code) if instr.role is Role.CALL), default=0)
    roles = [instr.role for instr in code]
    labels = [n for n in range(start, len(code)) if roles[n] is Role.LABEL]
    ordered = list(code)
    starts = [start, *(roles.index(Role.BRANCH, label) + 1 for label in labels)]
    for first, end in zip(starts, [*labels, len(code)], strict=True):
        stepped = (v for instr in code[first:end] for v in instr.defs if v in instr.uses)
        later = (v for instr in code[end:] for v in instr.uses)
        ordered[first:end] = schedule(code[first:end], {*kept, *stepped, *later}, urgent, pairs)
    return ordered


def schedule(
    code: Sequence[Instr], kept: Collection[int], urgent: Collection[int], pairs: bool
) -> list[Instr]:
    """Keeps the order, except that loads wait until needed and what frees a register runs at once.

    A loaded byte then often lands in the register that the last one freed. `kept` are the
    variables that later code needs, and `urgent` those whose registers are wanted soon.
    """
    groups = _groups(code, kept, pairs)
    waits_for = dependencies(groups)
    followers: list[list[int]] = [[] for _ in groups]
    for index, before in enumerate(waits_for):
        for earlier in members(before):
            followers[earlier].append(index)
    uses_left = Counter(use for instr in code for use in instr.uses)
    ordered: list[Instr] = []
    done = 0

    def frees_a_register(group: _Group) -> bool:
        uses = Counter(use for instr in group for use in instr.uses)
        spent = {use for use in uses if uses[use] == uses_left[use] and use not in kept}
        made = {variable for instr in group for variable in instr.defs}
        return len(spent - made) > len(made - spent - (uses.keys() & set(kept)))

    def run(index: int) -> None:
        nonlocal done
        for earlier in members(waits_for[index] & ~done):
            run(earlier)
        if done >> index & 1:
            return
        done |= 1 << index
        ordered.extend(groups[index])
        uses_left.subtract(use for instr in groups[index] for use in instr.uses)
        for later in followers[index]:
            if not waits_for[later] & ~done and frees_a_register(groups[later]):
                run(later)

    def rank(index: int) -> int:
        if any(use in urgent for instr in groups[index] for use in instr.uses):
            return 0
        return 1 + (groups[index][0].role in (Role.FETCH, Role.LOAD))

    for index in sorted(range(len(groups)), key=rank):
        run(index)
    return ordered


def copies_in_twos(code: Sequence[Instr], kept: Collection[int]) -> list[Instr]:
    """Brings forward, to each instruction that needs a copy, the next such one that is ready."""
    groups = _groups(code, kept, pairs=True)
    waits_for, copied = dependencies(groups), _copying(code, kept)
    lonely = [n for n, group in enumerate(groups) if len(group) == 1 and group[0] in copied]
    order: list[int] = []
    done = 0
    for index in range(len(groups)):
        if not done >> index & 1:
            later = (n for n in lonely if n > index and not done >> n & 1)
            ready = (n for n in later if not waits_for[n] & ~done)
            together = [index, *islice(ready, index in lonely)]
            order += together
            done |= bit_set(together)
    return [instr for index in order for instr in groups[index]]


def _copying(code: Sequence[Instr], kept: Collection[int]) -> set[Instr]:
    last_use = {use: position for position, instr in enumerate(code) for use in instr.uses}
    return {
        instr
        for position, instr in enumerate(code)
        if instr.tied
        and all(use in kept or last_use[use] > position for use in instr.uses[: 1 + instr.commutes])
    }


def _groups(code: Sequence[Instr], kept: Collection[int], pairs: bool) -> list[_Group]:
    """What must stay together: a carry chain, or two instructions whose copies share a move."""
    copied = _copying(code, kept) if pairs else set()
    groups: list[_Group] = []
    has_twin = False
    for instr in code:
        copies = instr.tied and instr in copied
        if instr.glued or (copies and has_twin):
            groups[-1].append(instr)
        else:
            groups.append([instr])
        has_twin = copies and not has_twin
    return groups


def dependencies(groups: Sequence[_Group]) -> list[int]:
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


def chains(code: Sequence[Instr]) -> list[_Group]:
    """Each instruction, with those after it that read its flags."""
    return _groups(code, (), pairs=False)
