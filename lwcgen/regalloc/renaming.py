"""Orders table lookups so that each result can go straight to the register where it is wanted.

A lookup frees its index's register and may fill any. In the right order, a layer of them thus
permutes the state for nothing, and the loop needs no copies to put it back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product

from lwcgen.regalloc.code import Instr, Role


@dataclass(eq=False)
class _Lookup:
    code: Sequence[Instr]
    frees: set[int]
    fills: int
    """These stand for registers, by one of the variables that want to share each."""
    can_wait: bool
    """Its result meets a loaded value, whose register it can take for nothing."""


def order_lookups(code: Sequence[Instr], names: Sequence[str]) -> list[Instr]:
    """`names` are those of lookups, whose last operand says which table."""
    places = [n for n, instr in enumerate(code) if instr.name in names]
    ordered = list(code)
    if len(places) < 3:
        return ordered
    register, loaded = (
        _shared_registers(code, places),
        {v for i in code if i.role in (Role.LOAD, Role.FETCH) for v in i.defs},
    )
    meets_a_load = {v for i in code if i.commutes and not loaded.isdisjoint(i.uses) for v in i.uses}
    for table, group in groupby(places, lambda n: code[n].uses[-1]):
        ends = [n + 1 for n in group]
        first = max(n for n in range(ends[0]) if table in code[n].defs) + 1
        lookups, results = [], {code[end - 1].defs[0] for end in ends}
        for start, end in zip([first, *ends], ends, strict=False):
            own, result = code[start:end], code[end - 1].defs[0]
            frees = {register.get(v, v) for instr in own for v in instr.uses}
            lookups.append(
                _Lookup(own, frees, register.get(result, result), result in meets_a_load)
            )
        is_copied = all(len(each.code) > 1 for each in lookups)
        if is_copied and not any(
            i.target or results.intersection(i.uses) for i in code[first : ends[-1]]
        ):
            ordered[first : ends[-1]] = [instr for each in _chained(lookups) for instr in each.code]
    return ordered


def _shared_registers(code: Sequence[Instr], lookups: Sequence[int]) -> dict[int, int]:
    """Follows values through what overwrites them, and round loops."""
    needed, spent_by = set[int](), list[list[int]]()
    for instr in reversed(code):
        needed.difference_update(instr.defs)
        spent_by.insert(0, [v for v in instr.uses[: 1 + instr.commutes] if v not in needed])
        needed.update(instr.uses)
    loaded = {v for instr in code if instr.role in (Role.LOAD, Role.FETCH) for v in instr.defs}
    indexes, parent = {code[n].uses[0] for n in lookups}, dict[int, int]()

    def find(variable: int) -> int:
        while variable in parent:
            variable = parent[variable]
        return variable

    for instr, spent in zip(code, spent_by, strict=True):
        moves = list(zip(instr.defs, instr.uses, strict=True)) if instr.role is Role.COPY else []
        if instr.tied:
            spent.sort(key=loaded.__contains__)
            moves = [(instr.defs[0], v) for v in spent[:1]]
        for dest, source in moves:
            if dest not in indexes and find(dest) != find(source):
                parent[find(dest)] = find(source)
    return {variable: find(variable) for variable in parent}


def _chained(lookups: list[_Lookup]) -> list[_Lookup]:
    """Each cycle of registers must be broken somewhere, so it tries each place for that."""
    orders = (_from(lookups, *each) for each in product(range(len(lookups)), (False, True)))
    return min(orders, key=lambda each: each[0])[1]


def _from(lookups: list[_Lookup], first: int, wraps: bool) -> tuple[int, list[_Lookup]]:
    """Also how many copies it leaves. Those that do more than copy an index keep their order.

    If it `wraps`, the last result is the first index, which then never leaves the pointer.
    """
    waiting, ordered, copies = [*lookups[first:], *lookups[:first]], list[_Lookup](), 0
    others = [each for each in lookups if [i.role for i in each.code[:-1]] != [Role.COPY]]
    plain = [each for each in waiting if each not in others]

    def cost(lookup: _Lookup) -> int:
        is_blocked = any(lookup.fills in other.frees for other in waiting if other is not lookup)
        is_early = wraps and ordered and lookup.fills in ordered[0].frees and len(waiting) > 1
        return 3 if is_early else is_blocked * (2 - lookup.can_wait)

    while waiting:
        unmade = {v for each in others for instr in each.code for v in instr.defs}
        ready = others[:1] + [each for each in plain if unmade.isdisjoint(each.code[0].uses)]
        ordered.append(best := min(ready, key=cost))
        copies += cost(best) // 2
        waiting.remove(best)
        (plain if best in plain else others).remove(best)
    return copies - (ordered[-1].fills in ordered[0].frees and len(ordered[0].code) == 2), ordered
