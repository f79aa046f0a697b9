"""A firmware around a build, linked once, and then called under simavr with many messages."""

from contextlib import contextmanager

from firmware import START_UP

from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault

PART = find_part("atmega128")
BUFFERS = {"data": 0x301, "ad": 0x601, "nonce": 0x901, "tag": 0x941, "key": 0x961, "key2": 0x981}
NUMBERS = {"bytes": 0x9A0, "ad_bytes": 0x9A2, "choice": 0x9A4, "result": 0x9A6}


@contextmanager
def device(build, statements):
    """Gives a function from the buffers and numbers above to their contents afterwards."""
    sources = {name: text for name, text in build.files.items() if name.endswith((".S", ".h"))}
    sources["start.S"] = START_UP
    sources["firmware.c"] = (
        '#include "p.h"\n'
        + "".join(f"#define {name} ((uint8_t *){at})\n" for name, at in BUFFERS.items())
        + "".join(f"#define {name} (*(size_t *){at})\n" for name, at in NUMBERS.items())
        + f"void firmware(void) {{ {statements} }}"
    )

    def call(choice=0, **buffers):
        numbers = {"bytes": len(buffers["data"]), "ad_bytes": len(buffers.get("ad", b""))}
        given = {n: value.to_bytes(2, "little") for n, value in numbers.items()} | buffers
        given |= {"choice": choice.to_bytes(2, "little"), "result": bytes(2)}
        ram, places = bytearray(b"\xa5" * PART.ram_bytes), {}
        for name, contents in given.items():
            start = (BUFFERS | NUMBERS)[name] - PART.ram_start
            places[name] = slice(start, start + len(contents))
            ram[places[name]] = contents
        top = PART.ram_start + PART.ram_bytes - 1
        outcome = simulator.run(Call("start", bytes([0, 0, *range(2, 32)]), bytes(ram), top))
        assert outcome.fault is Fault.NONE
        left = {name: bytes(outcome.ram[place]) for name, place in places.items()}
        return left | {"result": any(left["result"]), "cycles": outcome.cycles}

    with simulate(link(sources, PART, ["-Os", "-Wall", "-Werror"], 0), PART) as simulator:
        yield call
