"""The start-up code that copies S-box tables from flash to their pages of RAM."""

from lwcgen.targets.avr.emitter import Module
from lwcgen.targets.avr.isa import TIMING
from lwcgen.targets.avr.parts import Part

PAGE = 256
_LOADER = ("ldi", "ldi", "ldi", "ldi", "lpm", "st", "cpi", "brne", "ret")
"""The mnemonics of the routine in `templates/load_table.S.j2`."""


def start_up_call(part: Part) -> str:
    return "call" if part.has_long_jumps else "rcall"


def lookup_bytes(module: Module, part: Part) -> int:
    """The flash that each of its tables takes."""
    loader = (*_LOADER, start_up_call(part)) if module.lookups_in_ram else ()
    return PAGE + 2 * sum(TIMING[mnemonic].words for mnemonic in loader)


def suits_tables_in_ram(part: Part) -> bool:
    """Where RAM starts within a page, aligning a table would waste too much of it."""
    return part.ram_start % PAGE == 0
