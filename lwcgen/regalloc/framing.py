"""Fits a unit into a number of registers and a frame: orders it, spills it, and assigns slots."""

from lwcgen.regalloc.code import DRAIN, FILL, RELOAD, SPILL, RegisterFile, Unit
from lwcgen.regalloc.liveness import analyse
from lwcgen.regalloc.locality import for_locality
from lwcgen.regalloc.places import Constants
from lwcgen.regalloc.slots import assign_slots, with_slots
from lwcgen.regalloc.spill_checker import check_spilling
from lwcgen.regalloc.spilling import spill, traffic


def framed(
    unit: Unit, file: RegisterFile, limit: int, constants: Constants, checked: bool = True
) -> Unit:
    """The `file` lacks the registers that point to the frame."""
    live = analyse(unit)
    orders = []
    for order in (live, analyse(for_locality(live, limit))):
        passes = spill(order, file, limit, constants)
        orders.append((next(passes), passes, order))
    first, passes, source = min(orders, key=lambda order: traffic(order[0].unit))
    attempts = []
    for spilled in passes if traffic(first.unit) else [first]:
        pruned = analyse(spilled.unit)
        attempts.append(
            (with_slots(pruned.unit, assign_slots(pruned), file.everywhere), spilled, pruned)
        )
    result, spilled, pruned = min(attempts, key=lambda attempt: traffic(attempt[0].unit))
    if checked:
        check_spilling(source.unit, spilled, {v: maker for v, (maker, _) in constants.items()})
        check_spilling(pruned.unit, result, {})
    return result.unit


def slots_used(unit: Unit, routines: list[str]) -> int:
    code = [instr for name in routines for instr in unit.routines[name]]
    slots = [instr.payload for instr in code if instr.name in (SPILL, RELOAD)]
    slots += [slot for instr in code if instr.name in (FILL, DRAIN) for slot in instr.payload]
    return max(slots, default=-1) + 1
