"""The AVR cores as data: the size and cycles of each instruction, and the registers in I/O space.

The cycles are those of Microchip's instruction set manual (DS40002198B), for internal RAM.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

X, Y, Z = 26, 28, 30
POINTER_NAMES = {X: "X", Y: "Y", Z: "Z"}
RAMPZ, SPL, SPH, SREG = 0x3B, 0x3D, 0x3E, 0x3F

TWO_WORDS = frozenset({"jmp", "call", "lds", "sts"})
MOVES_RETURN_ADDRESS = frozenset({"rcall", "call", "icall", "ret"})
"""They take a cycle more where a return address has three bytes."""

_ONE_CYCLE = (
    "add adc sub sbc and or eor com swap lsl lsr rol ror inc dec clr andi ori subi sbci ldi "
    "mov movw bst bld sbrc sbrs cp cpc cpi sec clc cpse in out cli brne breq brcc brcs"
)
CLASSIC_CYCLES = {
    **dict.fromkeys(_ONE_CYCLE.split(), 1),
    **dict.fromkeys(("ld", "ld -", "ldd", "lds", "st", "st -", "std", "push", "pop"), 2),
    **dict.fromkeys(("mul", "adiw", "sbiw", "rjmp"), 2),
    **dict.fromkeys(("lpm", "elpm", "jmp", "rcall", "icall"), 3),
    **dict.fromkeys(("call", "ret"), 4),
}
"""A taken branch costs one cycle more, and so does a skip, which saves the one it skips.

"ld -" and "st -" step back first. With a displacement of 0, LDD and STD are LD and ST.
"""


@dataclass(frozen=True)
class Core:
    name: str
    changes: Mapping[str, int] = field(default_factory=dict, hash=False)
    """The cycles that differ from the classic core's."""
    guards_stack_pointer: bool = False
    """Writing SPL holds interrupts off until SPH is written."""

    def cycles(self, instruction: str) -> int:
        return self.changes.get(instruction) or CLASSIC_CYCLES[instruction]


_NEWER = {"st": 1, "push": 1, "lds": 3, "rcall": 2, "icall": 2, "call": 3}
CORES = {
    core.name: core
    for core in (
        Core("AVRe"),
        Core("AVRxt", _NEWER | {"st -": 1, "std": 1}, guards_stack_pointer=True),
        Core("AVRxm", _NEWER | {"ld -": 3, "ldd": 3}, guards_stack_pointer=True),
    )
}


def timed_as(mnemonic: str, steps_back: bool, displacement: object) -> str:
    """The name under which `Core.cycles` knows an instruction."""
    if mnemonic in ("ldd", "std") and displacement == 0:
        return mnemonic[:2]
    return f"{mnemonic} -" if steps_back else mnemonic
