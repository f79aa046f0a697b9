"""Runs the assembly that lwcgen writes, for machines that lack avr-gcc or simavr."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lwcgen.errors import VerificationError
from lwcgen.targets.avr.cores import (
    CLASSIC_CYCLES,
    POINTER_NAMES,
    RAMPZ,
    SPH,
    SPL,
    SREG,
    TWO_WORDS,
    timed_as,
)
from lwcgen.targets.avr.parts import AvrPart
from lwcgen.verify.machines.machine import READ, WRITTEN, Call, Fault, Loaded, Outcome

_POINTERS = {name: low for low, name in POINTER_NAMES.items()}
_RETURN_TO_CALLER = 0xFFFF

# Each gives the 9-bit result, the carry on top, from two operands and the carry.
_ARITHMETIC: dict[str, Callable[[int, int, int], int]] = {
    "add": lambda a, b, _: a + b,
    "adc": lambda a, b, carry: a + b + carry,
    "sub": lambda a, b, _: a - b,
    "sbc": lambda a, b, carry: a - b - carry,
    "and": lambda a, b, carry: a & b | carry << 8,
    "or": lambda a, b, carry: a | b | carry << 8,
    "eor": lambda a, b, carry: a ^ b | carry << 8,
    "com": lambda a, _, __: a ^ 0x1FF,
    "inc": lambda a, _, carry: (a + 1) & 0xFF | carry << 8,
    "dec": lambda a, _, carry: (a - 1) & 0xFF | carry << 8,
    "clr": lambda _, __, carry: carry << 8,
    "lsl": lambda a, _, __: a << 1,
    "rol": lambda a, _, carry: a << 1 | carry,
    "lsr": lambda a, _, __: a >> 1 | (a & 1) << 8,
    "ror": lambda a, _, carry: a >> 1 | carry << 7 | (a & 1) << 8,
}
_WITH_IMMEDIATE = {"subi": "sub", "sbci": "sbc", "andi": "and", "ori": "or"}


class _Pointer(NamedTuple):
    low: int
    before: int
    displacement: int
    after: int


class _Instruction(NamedTuple):
    mnemonic: str
    first: int
    second: int
    pointer: _Pointer
    words: int
    cycles: int


class _FaultError(Exception):
    pass


class Interpreter:
    """Lays the file out as the linker does: tables first, then code."""

    def __init__(self, assembly: str, part: AvrPart) -> None:
        self.part = part
        self.symbols: dict[str, int] = {}
        self.tables = bytearray()
        labels: dict[str, int] = {}
        statements, address, section, free_ram = [], 0, "", part.ram_start
        for line in _preprocessed(assembly, part).splitlines():
            word, _, rest = line.partition(";")[0].strip().partition(" ")
            if word == ".section":
                section = rest
            elif section.startswith(".bss"):
                self.symbols |= {word[:-1]: free_ram} if word.endswith(":") else {}
                free_ram += int(rest) if word == ".skip" else 0
            elif word == ".balign":
                self.tables += bytes(-len(self.tables) % int(rest))
            elif word == ".byte":
                self.tables += bytes(int(value, 0) for value in rest.split(","))
            elif word.endswith(":") and section.startswith(".progmem"):
                self.symbols[word[:-1]] = len(self.tables)
            elif word.endswith(":"):
                labels[word[:-1]] = address
            elif word in CLASSIC_CYCLES:
                statements.append((address, word, rest.replace(" ", "").split(",")))
                address += 4 if word in TWO_WORDS else 2
            elif word and word[0] not in ".#/":
                raise VerificationError(f"the interpreter does not know the instruction {word!r}")
        start = len(self.tables) + len(self.tables) % 2
        self.flash_bytes, self.static_bytes = start + address, free_ram - part.ram_start
        self.symbols |= {
            name: start + offset for name, offset in labels.items() if not name.isdigit()
        }
        self.code = {
            start + offset: self._decode(start + offset, name, args)
            for offset, name, args in statements
        }
        self.guarded = {
            address + 2
            for address, instruction in self.code.items()
            if instruction.mnemonic in ("sbrc", "sbrs")
            or (instruction.mnemonic, instruction.first) == ("brcc", address + 4)
        }

    def loaded(self) -> Loaded:
        return Loaded(self, self.flash_bytes, self.static_bytes)

    def run(self, call: Call) -> Outcome:
        return _Run(self, call).finish()

    def _decode(self, here: int, mnemonic: str, operands: list[str]) -> _Instruction:
        numbers, pointer = [], _Pointer(0, 0, 0, 0)
        for operand in filter(None, operands):
            if match := re.fullmatch(r"(-?)([XYZ])(\+?)(\d*)", operand):
                minus, name, plus, offset = match.groups()
                steps = -bool(minus), int(offset or 0), int(bool(plus) and not offset)
                pointer = _Pointer(_POINTERS[name], *steps)
            elif match := re.fullmatch(r"(lo|hi|hh)8\((\w*)(\+\d+)?\)", operand):
                address = self.symbols[match[2]] + int(match[3] or 0)
                numbers.append(address >> 8 * ("lo", "hi", "hh").index(match[1]) & 0xFF)
            elif operand == "1f":
                numbers.append(here + 4)
            elif operand in self.symbols:
                numbers.append(self.symbols[operand])
            else:
                numbers.append(int(operand.removeprefix("r"), 0))
        first, second, *_ = *numbers, 0, 0
        cycles = self.part.cycles(timed_as(mnemonic, pointer.before < 0, pointer.displacement))
        return _Instruction(mnemonic, first, second, pointer, 1 + (mnemonic in TWO_WORDS), cycles)


def _preprocessed(assembly: str, part: AvrPart) -> str:
    assembly = re.sub(
        r"(?m)^#ifdef FAR_FLASH\n([^#]*)#endif", (r"\1" if part.has_elpm else ""), assembly
    )
    return assembly.replace("READ_FLASH", "elpm" if part.has_elpm else "lpm")


class _Run:
    """Of the flags, only carry, zero and T, which generated code reads, and I are kept."""

    carry: int
    zero: int

    def __init__(self, program: Interpreter, call: Call) -> None:
        self.program, self.call = program, call
        self.r, self.ram = bytearray(call.registers), bytearray(call.ram)
        self.accesses = bytearray(len(call.ram))
        self._set_status(call.status & 0xFF)
        self.sp = self.lowest_sp = call.stack_pointer
        self.pc = program.symbols[call.function]
        self.cycles, self.rampz = 0, call.status >> 8
        self.addresses: list[int] = []

    def finish(self) -> Outcome:
        fault, path = Fault.NONE, []
        try:
            self._push_address(2 * _RETURN_TO_CALLER)
            while self.pc != 2 * _RETURN_TO_CALLER:
                path.append(self.pc)
                if self.pc not in self.program.code:
                    raise _FaultError(Fault.OUTSIDE_FLASH)
                if self.cycles > self.call.cycle_limit:
                    raise _FaultError(Fault.CYCLE_LIMIT)
                self._step(self.program.code[self.pc])
        except _FaultError as error:
            fault = error.args[0]
        unhashed = self.program.guarded if self.call.skips else ()
        hashes = hash(tuple(pc for pc in path if pc not in unhashed)), hash(tuple(self.addresses))
        memory = bytes(self.r), bytes(self.ram), bytes(self.accesses)
        last = path[-1] if path else self.pc
        return Outcome(
            fault,
            last,
            self.cycles,
            self.sp,
            self.lowest_sp,
            *hashes,
            self.status | self.rampz << 8,
            *memory,
        )

    def _step(self, instruction: _Instruction) -> None:
        name, a, b, pointer, words, cycles = instruction
        r = self.r
        self.pc += 2 * words
        self.cycles += cycles
        if operation := _ARITHMETIC.get(_WITH_IMMEDIATE.get(name, name)):
            result = operation(r[a], b if name in _WITH_IMMEDIATE else r[b], self.carry)
            r[a], self.carry = result & 0xFF, result >> 8 & 1
            self.zero = not r[a] and (self.zero or not name.startswith("sbc"))
            return
        match name:
            case "mov" | "ldi":
                r[a] = r[b] if name == "mov" else b
            case "movw":
                r[a : a + 2] = r[b : b + 2]
            case "cp" | "cpi":
                other = r[b] if name == "cp" else b
                self.carry, self.zero = r[a] < other, r[a] == other
            case "cpc":
                difference = r[a] - r[b] - self.carry
                self.carry, self.zero = difference < 0, self.zero and not difference & 0xFF
            case "sec" | "clc":
                self.carry = name == "sec"
            case "in" | "out" | "cli":
                self._input_or_output(name, a, b)
            case "swap":
                r[a] = (r[a] << 4 | r[a] >> 4) & 0xFF
            case "bst":
                self.t = r[a] >> b & 1
            case "bld":
                r[a] = r[a] & ~(1 << b) | self.t << b
            case "mul" | "adiw" | "sbiw":
                self._word_arithmetic(name, a, b)
            case "ld" | "ldd":
                r[a] = self.ram[self._touch(self._address(pointer), READ)]
            case "st" | "std":
                self.ram[self._touch(self._address(pointer), WRITTEN)] = r[a]
            case "lpm" | "elpm":
                address = self._address(pointer) + (self.rampz << 16 if name == "elpm" else 0)
                self.addresses.append(address & ~0xFF if address < self.call.lookups else address)
                if address >= len(self.program.tables):
                    raise _FaultError(Fault.OUTSIDE_FLASH)
                r[a] = self.program.tables[address]
            case "push":
                self._push(r[a])
            case "pop":
                r[a] = self._pop()
            case _:
                self._transfer_control(name, a, b)

    def _input_or_output(self, name: str, a: int, b: int) -> None:
        if name == "cli":
            self.status &= 0x7F
        elif name == "in" and b == SREG:
            self.r[a] = self.status & 0xBC | self.carry | self.zero << 1 | self.t << 6
        elif name == "in" and b == RAMPZ:
            self.r[a] = self.rampz
        elif name == "in":
            self.r[a] = self.sp >> 8 * (SPL, SPH).index(b) & 0xFF
        elif a == RAMPZ:
            self.rampz = self.r[b]
        elif a == SREG:
            self._set_status(self.r[b])
        else:
            shift = 8 * (SPL, SPH).index(a)
            self.sp = self.sp & ~(0xFF << shift) | self.r[b] << shift
            if shift or not self.program.part.has_sph:  # SPH is written last.
                self.lowest_sp = min(self.lowest_sp, self.sp)

    def _set_status(self, status: int) -> None:
        self.status = status
        self.carry, self.zero, self.t = status & 1, status >> 1 & 1, status >> 6 & 1

    def _word_arithmetic(self, name: str, a: int, b: int) -> None:
        if name == "mul":
            a, result = 0, self.r[a] * self.r[b]
        else:
            result = self._pair(a) + (b if name == "adiw" else -b)
        self._set_pair(a, result)
        self.carry, self.zero = result >> (15 if name == "mul" else 16) & 1, not self._pair(a)

    def _transfer_control(self, name: str, a: int, b: int) -> None:
        if name in ("sbrc", "sbrs", "cpse"):
            skips = (
                self.r[a] == self.r[b] if name == "cpse" else self.r[a] >> b & 1 == (name == "sbrs")
            )
            skipped = self.program.code[self.pc].words if skips else 0
            self.pc, self.cycles = self.pc + 2 * skipped, self.cycles + skipped
        elif name in ("brne", "breq", "brcc", "brcs"):
            flag = self.zero if name in ("brne", "breq") else self.carry
            if bool(flag) == (name in ("breq", "brcs")):
                self.pc, self.cycles = a, self.cycles + 1
        elif name == "ret":
            popped = [self._pop() for _ in range(self.program.part.return_address_bytes)]
            self.pc = 2 * int.from_bytes(popped, "big")
        else:
            if name.endswith("call"):
                self._push_address(self.pc)
            self.pc = a

    def _pair(self, low: int) -> int:
        return self.r[low] | self.r[low + 1] << 8

    def _set_pair(self, low: int, value: int) -> None:
        self.r[low : low + 2] = (value & 0xFFFF).to_bytes(2, "little")

    def _address(self, pointer: _Pointer) -> int:
        base = self._pair(pointer.low) + pointer.before
        self._set_pair(pointer.low, base + pointer.after)
        return base + pointer.displacement

    def _touch(self, address: int, kind: int) -> int:
        offset = address - self.program.part.ram_start
        if not 0 <= offset < len(self.ram):
            raise _FaultError(Fault.OUTSIDE_RAM)
        self.addresses.append(address & ~0xFF if address < self.call.ram_lookups else address)
        self.accesses[offset] |= kind
        return offset

    def _push(self, value: int) -> None:
        self.ram[self._touch(self.sp, WRITTEN)] = value
        self.sp -= 1
        self.lowest_sp = min(self.lowest_sp, self.sp)

    def _pop(self) -> int:
        self.sp += 1
        return self.ram[self._touch(self.sp, READ)]

    def _push_address(self, address: int) -> None:
        for byte in (address // 2).to_bytes(self.program.part.return_address_bytes, "little"):
            self._push(byte)
