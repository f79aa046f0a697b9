"""The instruction table against simavr, which has had wrong timings of its own."""

import pytest

from lwcgen.targets.avr.cores import CLASSIC_CYCLES
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault

# With these operands and flags no branch is taken and nothing is skipped.
OPERANDS = {
    "r16": "com swap lsl lsr rol ror inc dec clr",
    "r16, r17": "add adc sub sbc and or eor mov cp cpc cpse mul",
    "r16, 0": "andi ori subi sbci ldi cpi bst bld sbrs",
    "r17, 0": "sbrc",
    "r16, r18": "movw",
    "r16, Z": "ld lpm elpm",
    "r16, Z+1": "ldd",
    "Z, r16": "st",
    "Z+1, r16": "std",
    "r24, 1": "adiw sbiw",
    "r16, 0x3f": "in",
    "0x3f, r16": "out",
    "1f": "breq brcs rjmp jmp",
    "": "cli sec clc",
}
# The code, and the instructions whose cycles it adds up to. A taken branch or skip is a MOV more.
CASES = {
    **{
        f"{name} {operands}": [name]
        for operands, names in OPERANDS.items()
        for name in names.split()
    },
    "ld r16, -Z": ["ld -"],
    "st -Z, r16": ["st -"],
    "ld r16, Z+\nld r16, X\nld r16, Y": ["ld"] * 3,
    "ld r16, X+\nld r16, -X\nld r16, Y+\nld r16, -Y": ["ld", "ld -"] * 2,
    "st Z+, r16\nst X, r16\nst Y, r16": ["st"] * 3,
    "st X+, r16\nst -X, r16\nst Y+, r16\nst -Y, r16": ["st", "st -"] * 2,
    "ldd r16, Y+63\nstd Y+32, r16": ["ldd", "std"],
    "lds r16, RAM": ["lds"],
    "ldi r30, pm_lo8(1f)\nldi r31, pm_hi8(1f)\nicall": ["ldi", "ldi", "icall", "ret"],
    "push r16\npop r16": ["push", "pop"],
    "rcall 1f": ["rcall", "ret"],
    "call 1f": ["call", "ret"],
    "brne 1f": ["brne", "mov"],
    "brcc 1f": ["brcc", "mov"],
    "sbrc r16, 0\nsbiw r24, 0x1c\nmul r0, r0": ["sbrc", "mov", "mul"],
}


@pytest.mark.parametrize("mcu", ["atmega128", "atmega2560", "avr128da48", "atxmega128a3"])
def test_cycles_are_those_of_the_table_on_each_core_and_size_of_return_address(mcu):
    """The newer cores' are simavr's own, with the table's differences added by opcode."""
    assert {name for names in CASES.values() for name in names} == CLASSIC_CYCLES.keys()
    part = find_part(mcu)
    code = "".join(f".global f{n}\nf{n}: {case}\n1: ret\n" for n, case in enumerate(CASES))
    image = link({"cases.S": f"RAM = {part.ram_start}\n{code}.skip 0x4200"}, part)
    registers = bytes(17) + b"\x01" + bytes(8) + (part.ram_start + 1).to_bytes(2, "little") * 3
    with simulate(image, part) as simulator:
        for n, (case, names) in enumerate(CASES.items()):
            top = part.ram_start + 0x700
            outcome = simulator.run(Call(f"f{n}", registers, bytes(part.ram_bytes), top))
            assert outcome.fault is Fault.NONE, case
            assert outcome.cycles == sum(map(part.cycles, (*names, "ret"))), case


@pytest.mark.parametrize(
    ("instructions", "cycles"),
    [
        (("st", "push"), (2, 1, 1)),
        (("st -", "std"), (2, 1, 2)),
        (("ld -", "ldd"), (2, 2, 3)),
        (("lds",), (2, 3, 3)),
        (("rcall", "icall"), (3, 2, 2)),
        (("call",), (4, 3, 3)),
        (("ld", "pop", "mul"), (2, 2, 2)),
        (("ret",), (4, 4, 4)),
    ],
)
def test_the_cores_differ_as_the_instruction_set_manual_says(instructions, cycles):
    parts = [find_part(name) for name in ("atmega328p", "atmega4809", "atxmega32a4")]
    for instruction in instructions:
        assert tuple(part.cycles(instruction) for part in parts) == cycles
