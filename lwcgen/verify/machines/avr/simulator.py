"""simavr in a child process, so that a fault in the simulator cannot take lwcgen down."""

import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from lwcgen.errors import VerificationError
from lwcgen.support.cleanup import child_process, scratch_folder
from lwcgen.targets.avr.cores import CLASSIC_CYCLES
from lwcgen.targets.avr.parts import AvrPart
from lwcgen.verify.image import Image
from lwcgen.verify.machines.avr.toolchain import simavr_driver
from lwcgen.verify.machines.machine import Call, Fault, Loaded, Outcome

_REQUEST = struct.Struct("=8Q32s")
_IN_SIMAVR = """
    at90usb162 atmega8 atmega16 atmega32 atmega32u4 atmega48 atmega48p atmega48pa atmega88 atmega88p
    atmega88pa atmega128 atmega128rfa1 atmega128rfr2 atmega164p atmega164pa atmega168 atmega168p
    atmega168pa atmega324a atmega324p atmega324pa atmega328 atmega328p atmega644 atmega644p
    atmega1280 atmega1281 atmega1284 atmega1284p atmega2560 attiny13 attiny13a attiny24 attiny25
    attiny44 attiny45 attiny84 attiny85 attiny2313 attiny2313a attiny4313
"""
"""The parts that simavr 1.6 can run."""
# By the names of `Core.cycles`: a mask, and the values that it leaves of an opcode.
_ENCODINGS = {
    "st": (0xFE0F, (0x920C, 0x920D, 0x9209, 0x9201, 0x8200, 0x8208)),
    "st -": (0xFE0F, (0x920E, 0x920A, 0x9202)),
    "ld": (0xFE0F, (0x8000, 0x8008)),
    "ld -": (0xFE0F, (0x900E, 0x900A, 0x9002)),
    "std": (0xD200, (0x8200,)),
    "ldd": (0xD200, (0x8000,)),
    "lds": (0xFE0F, (0x9000,)),
    "push": (0xFE0F, (0x920F,)),
    "rcall": (0xF000, (0xD000,)),
    "icall": (0xFFFF, (0x9509,)),
    "call": (0xFE0E, (0x940E,)),
}


def stand_in_for(part: AvrPart) -> str:
    """A part that simavr has, with the same return addresses and no I/O where this one has RAM."""
    if part.name in _IN_SIMAVR.split():
        return part.name
    if part.return_address_bytes == 3:
        return "atmega2560"
    return "atmega1284" if part.ram_start >= 0x100 else "atmega32"


def _driver_arguments(part: AvrPart) -> list[str]:
    """The stand-in gets the part's memories, and its core's cycles. The first match counts."""
    corrections = [
        number
        for name, (mask, values) in _ENCODINGS.items()
        for value in values
        for number in (mask, value, part.core.cycles(name) - CLASSIC_CYCLES[name])
    ]
    memories = part.flash_bytes, part.ram_start, part.ram_bytes
    return [stand_in_for(part), "image.bin", *map(str, (*memories, *corrections))]


@dataclass(frozen=True)
class Simulator:
    image: Image
    part: AvrPart
    requests: IO[bytes]
    replies: IO[bytes]

    def run(self, call: Call) -> Outcome:
        if len(call.ram) != self.part.ram_bytes:
            raise ValueError(f"{self.part.name} has {self.part.ram_bytes} bytes of RAM")
        entry = self.image.symbols[call.function]
        numbers = entry, call.cycle_limit, call.stack_pointer, call.status
        allowances = call.lookups, call.skips, call.ram_lookups, call.keeps_masked
        header = _REQUEST.pack(*numbers, *allowances, call.registers)
        with suppress(BrokenPipeError):  # The short reply below reports it.
            self.requests.write(header + call.ram)
            self.requests.flush()
        layout = struct.Struct(f"=8Q32s{self.part.ram_bytes}s{self.part.ram_bytes}s")
        reply = self.replies.read(layout.size)
        if len(reply) != layout.size:
            raise VerificationError(f"simavr stopped while simulating {self.part.name}")
        fault, *rest = layout.unpack(reply)
        return Outcome(Fault(fault), *rest)


@contextmanager
def simulate(image: Image, part: AvrPart) -> Iterator[Simulator]:
    with scratch_folder({"image.bin": image.flash}) as folder:
        command = [str(simavr_driver(folder)), *_driver_arguments(part)]
        with child_process(command, folder, errors=subprocess.DEVNULL) as child:
            assert child.stdin and child.stdout
            yield Simulator(image, part, child.stdin, child.stdout)


@contextmanager
def loaded_in_simavr(image: Image, part: AvrPart) -> Iterator[Loaded]:
    with simulate(image, part) as simulator:
        yield Loaded(simulator, len(image.flash), image.static_bytes)
