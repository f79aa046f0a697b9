"""The AVR's registers, and what a module of its code keeps beside the routines."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

from lwcgen.codegen.module import Addressing, Module, Pointer
from lwcgen.ir.operations import Kind, Substitution, compute
from lwcgen.ir.sbox import SBox
from lwcgen.regalloc.code import RegisterFile
from lwcgen.support.bit_sets import bit_set
from lwcgen.targets.avr.cores import Core, X, Y, Z
from lwcgen.targets.avr.parts import AvrPart

if TYPE_CHECKING:
    from lwcgen.targets.avr.emitter import AvrEmitter

ARGUMENT_REGISTERS = tuple(range(24, 7, -2))
ZERO_REGISTER = 1

# How routines call their core. Any other register may change, and r1 need not be 0.
CORE_ARGUMENTS = (20, 16)
CORE_BLOCK = range(2, 18)
"""A block that fits comes and goes here. Then there is only one argument."""
CORE_KEEPS = (22, 24, Y)
"""The low halves of pairs."""

_SCRATCH = (*range(18, 28), 30, 31, 0, 1)
_CALL_SAVED = (*range(2, 18), 28, 29)
_LOW_REGISTERS: dict[Addressing, tuple[int, ...]] = {
    "stepping": (X, Y, Z),
    "displaced": (Y, Z),
    "frame": (Y,),
    "table": (Z,),
    "copied": tuple(range(0, 32, 2)),
}


@cache
def register_file(core: Core, abi: str) -> RegisterFile:
    """r0 and r1 are ordinary registers. A save costs its two words and their cycles."""
    of_a_core = tuple(low + half for low in CORE_KEEPS for half in (0, 1))
    saved = {"c": _CALL_SAVED, "core": of_a_core, "bare": ()}[abi]
    return RegisterFile(
        tuple(sorted(_SCRATCH + _CALL_SAVED, key=saved.__contains__)),
        frozenset(saved),
        2 + core.cycles("push") + core.cycles("pop") if saved else 0,
        moves_pairs=True,
        exchanges_keep_flags=True,
    )


@cache
def byte_table(sbox: SBox) -> bytes:
    """The S-box for all the cells of a byte."""
    return bytes(compute(Kind.CELLS, (x,), Substitution(sbox, 8), 8, (8,))[0] for x in range(256))


@dataclass(kw_only=True)
class AvrModule(Module):
    part: AvrPart
    reaches_far: bool = False
    """Tables may be linked above 64 KiB."""
    is_core: bool = False
    adjacent_lookups: frozenset[str] = frozenset()
    """Those that must lie together, within one bank of flash."""

    frame_registers = (Y, Y + 1)

    def emitter(self, name: str, repeated: bool = False) -> "AvrEmitter":
        from lwcgen.targets.avr.emitter import AvrEmitter

        return AvrEmitter(self, name, repeated)

    def pointer(self, addressing: Addressing) -> Pointer:
        return self.pair(*_LOW_REGISTERS[addressing])

    def pair(self, *low_registers: int) -> Pointer:
        lows = bit_set(low_registers)
        self.pairs.append(pair := (self.variable(lows), self.variable(lows << 1)))
        return pair

    def restrict(self, pointer: Pointer, addressing: Addressing) -> None:
        for half, variable in enumerate(pointer):
            self.allowed[variable] &= bit_set(_LOW_REGISTERS[addressing]) << half

    @cached_property
    def shared_lookups(self) -> dict[bytes, str]:
        """Names that all the pieces of a build agree on."""
        tables = dict.fromkeys(map(byte_table, self.shared_sboxes))
        return {table: f"sbox_{n}" if n > 1 else "sbox" for n, table in enumerate(tables, 1)}

    def lookup(self, sbox: SBox) -> str:
        """The name of its table, which this module then holds unless another piece does."""
        contents = byte_table(sbox)
        name = self.shared_lookups.get(contents) or self.lookups.get(contents)
        name = name or self.unique_name("sbox")
        if self.shared_sboxes.get(sbox, True):
            self.lookups[contents] = name
        return name
