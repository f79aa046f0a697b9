"""Allocates the registers of a unit, and has the checker replay the result."""

from collections.abc import Mapping, Sequence
from random import Random

from lwcgen.regalloc.checker import check_allocation, exchanges_within_a_chain
from lwcgen.regalloc.coalesce import first_colouring
from lwcgen.regalloc.code import (
    Allocation,
    Instr,
    Move,
    MoveKind,
    Placed,
    RegisterFile,
    Role,
    TooFewRegistersError,
    Unit,
    reachable,
)
from lwcgen.regalloc.copies import insert_copies
from lwcgen.regalloc.liveness import Live, analyse
from lwcgen.regalloc.moves import sequence
from lwcgen.regalloc.problem import build_problem
from lwcgen.support.bit_sets import members

_LEAST_EFFORT_TO_REFINE = 500


def allocate(
    unit: Unit, file: RegisterFile, effort: int, seed: int = 0, checked: bool = True
) -> Allocation:
    """Equal arguments give equal results. `effort` is annealing steps for each affinity.

    Only code that is merely being costed may go unchecked.
    """
    live = analyse(insert_copies(analyse(unit), file))
    register = _colour(live, file, effort, seed)

    allocation = {}
    for name, code in live.unit.routines.items():
        scratch = _scratch_registers(live.unit, name, register, file)
        allocation[name] = [
            line
            for instr, after in zip(code, live.after[name], strict=True)
            for line in _place(instr, after, register, scratch, file.moves_pairs)
        ]
        if not file.exchanges_keep_flags and exchanges_within_a_chain(allocation[name]):
            raise TooFewRegistersError("a cycle of copies in a carry chain has no spare register")
    if checked:
        check_allocation(live.unit, allocation, file)
    return allocation


def warm_up() -> None:
    """Loads the compiled loops, so that processes forked from this one need not."""
    code = [
        Instr(Role.PURE, "", (0,)),
        Instr(Role.COPY, "", (1,), (0,)),
        Instr(Role.RETURN, "", (), (1,)),
    ]
    allocate(Unit({"": code}, [1, 1]), RegisterFile((0,)), effort=1, checked=False)


def _colour(live: Live, file: RegisterFile, effort: int, seed: int) -> dict[int, int]:
    from lwcgen.regalloc.anneal import improve  # Only commands that allocate pay for numba.

    coarse = build_problem(live, file, chained=True)
    colours = improve(coarse, first_colouring(coarse, Random(seed)), effort, seed)
    register = {variable: colours[node] for variable, node in coarse.node_of.items()}
    if effort < _LEAST_EFFORT_TO_REFINE:
        return register
    fine = build_problem(live, file, chained=False)
    colours = improve(fine, [register[variable] for variable in fine.node_of], effort // 8, seed)
    return dict(zip(fine.node_of, colours, strict=True))


def _scratch_registers(
    unit: Unit, name: str, register: Mapping[int, int], file: RegisterFile
) -> list[int]:
    """Registers for breaking cycles: those that cost no push because they are used anyway."""
    routines = reachable(unit).get(name, [name])
    used = {register[v] for routine in routines for i in unit.routines[routine] for v in i.defs}
    return [r for r in file.order if r in used or r not in file.saved]


def _place(
    instr: Instr, live_after: int, register: Mapping[int, int], scratch: Sequence[int], pairs: bool
) -> list[Placed | Move]:
    defs = tuple(register[variable] for variable in instr.defs)
    uses = tuple(register[variable] for variable in instr.uses)
    moves: list[Placed | Move] = []
    if instr.role is Role.COPY:
        busy = {register[variable] for variable in members(live_after)}
        steps = sequence(
            dict(zip(defs, uses, strict=True)), (r for r in scratch if r not in busy), pairs
        )
        return [*(Move(*step, instr) for step in steps), Placed(instr, defs, defs)]
    if instr.tied and uses[0] != defs[0]:
        if instr.commutes and uses[1] == defs[0]:
            uses = (uses[1], uses[0], *uses[2:])
        else:
            moves.append(Move(MoveKind.SINGLE, defs[0], uses[0], instr))
            uses = (defs[0], *uses[1:])
    return [*moves, Placed(instr, defs, uses)]
