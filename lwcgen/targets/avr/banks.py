"""Reads flash wherever it is linked. On a part with ELPM, RAMPZ selects one bank of 64 KiB.

RAMPZ is set just before r31 is. So it holds its value for as long as the pointer in Z does, and
needs no allocation of its own.
"""

from lwcgen.codegen.constants import TableAddress
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Pointer, Var
from lwcgen.regalloc.code import Instr, reachable
from lwcgen.targets.avr.cores import Z
from lwcgen.targets.avr.isa import OPCODES
from lwcgen.targets.avr.module import AvrModule

BANK = 2
"""The limb of an address that RAMPZ holds."""
_HALF_A_BANK = 0x8000
_SETTING_BANKS = {name for name, opcode in OPCODES.items() if opcode.far_lines}


def load_high_byte(e: Emitter, high: Var, table: str) -> None:
    """Points r31 to the start of a table. `ELPM Z+` carries into RAMPZ from there on."""
    if _reaches_far(e):
        bank = TableAddress(table, BANK)
        e.emit("ldi far", (high,), k=(bank, None, TableAddress(table, 1)))
    else:
        e.emit("ldi", (high,), k=TableAddress(table, 1))


def resume(e: Emitter, cursor: Pointer, table: str) -> Pointer:
    """Brings to Z a cursor that has only 16 bits.

    If a table crosses into the next bank, the part beyond lies in the lower half of that bank. So
    the cursor's top bit says which bank it is in.
    """
    pointer = e.module.pointer("table")
    if _reaches_far(e):
        first, next_ = TableAddress(table, BANK), TableAddress(table, BANK, _HALF_A_BANK)
        scratch = e.module.variable(1 << Z + 1)
        e.emit("bank of cursor", (scratch,), (cursor[1],), (first, 7, next_, None))
    e.assign(pointer, cursor, glued=_reaches_far(e))
    return pointer


def release(e: Emitter, high: Var) -> None:
    """Z is done with flash. Where RAMPZ extends Z for RAM too, it must be 0 again."""
    if isinstance(e.module, AvrModule) and e.module.reaches_far and e.module.part.has_rampd:
        e.emit("release bank", (high,), (high,), (0, None))


def select_once(module: AvrModule) -> None:
    """A function that reads no flash but S-boxes in one bank sets RAMPZ only as it starts.

    Two or four are in one bank if they share a section that is aligned to its size.
    """
    pages = frozenset((module.shared_lookups or module.lookups).values())
    if not pages:
        return
    below, lone_page = reachable(module.unit()), dict[str, TableAddress]()
    for function, routines in below.items():
        code = (instr for name in routines for instr in module.routines[name])
        tables = {instr.payload[0].table for instr in code if _sets_bank(instr)}
        if tables == pages and len(pages) in (2, 4):
            module.adjacent_lookups = pages
        elif len(tables) != 1 or not tables <= pages:
            continue
        lone_page[function] = TableAddress(min(tables), BANK)
    unsettled = {name for function in below.keys() - lone_page for name in below[function]}
    for name in module.routines.keys() - unsettled:
        module.routines[name] = [
            instr._replace(name="ldi", payload=instr.payload[-1]) if _sets_bank(instr) else instr
            for instr in module.routines[name]
        ]
    for function, bank in lone_page.items():
        e = module.emitter(function)
        e.begin("Select the bank of flash that holds the S-boxes")
        e.op("bank", k=(bank, None))
        module.routines[function][1:1] = e.code


def functions_that_select(module: AvrModule) -> set[str]:
    """Those that leave RAMPZ changed, unless they save it."""
    if not module.reaches_far or module.part.has_rampd:
        return set()
    return {
        function
        for function, routines in reachable(module.unit()).items()
        if any(_sets_bank(instr) for name in routines for instr in module.routines[name])
    }


def _reaches_far(e: Emitter) -> bool:
    return isinstance(e.module, AvrModule) and e.module.reaches_far


def _sets_bank(instr: Instr) -> bool:
    return instr.name in _SETTING_BANKS
