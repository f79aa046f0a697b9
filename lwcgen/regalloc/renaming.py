"""Orders table lookups so that each result can go straight to the register where it is wanted.

A lookup frees its index's register and may fill any. In the right order, a layer of them thus
permutes the state for nothing, and the loop needs no copies to put it back.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, product
from typing import NamedTuple

from lwcgen.regalloc.code import Instr, Role
from lwcgen.support.bit_sets import bit_set

_FETCHES = (Role.LOAD, Role.FETCH)


class _Lookup(NamedTuple):
    """Sets of a layer's lookups are masks."""

    is_plain: bool
    """It only copies its index. The others may read keys, and keep their order."""
    needs: int
    blockers: int
    """Those that read the register where its result is wanted."""
    can_wait: bool
    """Its result meets a loaded value, whose register it can take for nothing."""


def order_lookups(code: Sequence[Instr], names: Collection[str]) -> list[Instr]:
    """`names` are those of lookups, whose operands are an index and then a table."""
    places, ordered = [n for n, instr in enumerate(code) if instr.name in names], list(code)
    if len(places) < 3:
        return ordered
    loaded = {v for instr in code if instr.role in _FETCHES for v in instr.defs}
    register = _shared_registers(code, loaded, {code[n].uses[0] for n in places})
    meets_a_load = {v for i in code if i.commutes and not loaded.isdisjoint(i.uses) for v in i.uses}
    for table, group in groupby(places, lambda n: code[n].uses[-1]):
        ends = [n + 1 for n in group]
        first = next(n for n in range(ends[0], 0, -1) if table in code[n - 1].defs)
        parts = [code[start:end] for start, end in pairwise([first, *ends])]
        results = {part[-1].defs[0] for part in parts}
        is_layer = not any(i.target or results.intersection(i.uses) for i in code[first : ends[-1]])
        if is_layer and min(map(len, parts)) > 1:
            order = _chained(_described(parts, register, meets_a_load))
            ordered[first : ends[-1]] = [instr for n in order for instr in parts[n]]
    return ordered


def _described(
    parts: Sequence[Sequence[Instr]], register: dict[int, int], meets_a_load: Collection[int]
) -> tuple[_Lookup, ...]:
    maker = {v: n for n, part in enumerate(parts) for instr in part for v in instr.defs}
    reads = [{register.get(v, v) for instr in part for v in instr.uses} for part in parts]
    lookups, others = [], 0
    for number, (*before, lookup) in enumerate(parts):
        is_plain, (result,) = [instr.role for instr in before] == [Role.COPY], lookup.defs
        makers = bit_set([maker[v] for instr in before for v in instr.uses if v in maker])
        blockers = bit_set(
            [n for n, own in enumerate(reads) if register.get(result, result) in own]
        )
        needs = (makers | others * (not is_plain)) & (1 << number) - 1
        lookups.append(_Lookup(is_plain, needs, blockers & ~(1 << number), result in meets_a_load))
        others |= (not is_plain) << number
    return tuple(lookups)


def _shared_registers(code: Sequence[Instr], loaded: set[int], indexes: set[int]) -> dict[int, int]:
    """Follows values through what overwrites them, and round loops. One variable stands for all."""
    needed, parent = set[int](), dict[int, int]()

    def find(variable: int) -> int:
        while variable in parent:
            parent[variable] = parent.get(parent[variable], parent[variable])
            variable = parent[variable]
        return variable

    for instr in reversed(code):
        needed.difference_update(instr.defs)
        moves = list(zip(instr.defs, instr.uses, strict=True)) if instr.role is Role.COPY else []
        if instr.tied and (
            spent := [v for v in instr.uses[: 1 + instr.commutes] if v not in needed]
        ):
            moves = [(instr.defs[0], min(spent, key=loaded.__contains__))]
        for dest, source in moves:
            if dest not in indexes and find(dest) != find(source):
                parent[find(dest)] = find(source)
        needed.update(instr.uses)
    return {variable: find(variable) for variable in list(parent)}


@lru_cache(maxsize=256)
def _chained(lookups: tuple[_Lookup, ...]) -> list[int]:
    """Each cycle of registers must be broken somewhere, so it tries each place for that."""
    starts = product(range(len(lookups)), (False, True))
    return min((_from(lookups, *start) for start in starts), key=lambda each: each[0])[1]


def _from(lookups: Sequence[_Lookup], first: int, wraps: bool) -> tuple[int, list[int]]:
    """Also how many copies it leaves.

    If it `wraps`, the last result is the first index, which then never leaves the pointer.
    """
    order, waiting, copies = list[int](), (1 << len(lookups)) - 1, 0
    turns = sorted(range(len(lookups)), key=lambda n: (lookups[n].is_plain, n < first, n))

    def cost(number: int) -> int:
        blockers = lookups[number].blockers
        if wraps and order and blockers >> order[0] & 1 and waiting != 1 << number:
            return 3
        return bool(blockers & waiting) * (2 - lookups[number].can_wait)

    while waiting:
        best = min(
            (n for n in turns if waiting >> n & 1 and not lookups[n].needs & waiting), key=cost
        )
        copies += cost(best) // 2
        order.append(best)
        waiting ^= 1 << best
    return copies - (
        lookups[order[0]].is_plain and lookups[order[-1]].blockers >> order[0] & 1
    ), order
