"""Runs whole firmware under libsimavr, from reset, and reads what it prints."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from building_blocks import compile_source

from lwcgen.building.options import make_job
from lwcgen.support.files import cache_directory
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import _simavr_flags, link
from lwcgen.verify.machines.machine import Call, Fault

DATA, CHAIN, KEY = 0x900, 0x980, 0x9C0
SHRINKING = "-flto -mrelax -Wl,--gc-sections,--entry=start"

# The start-up sections run in order, and `firmware` then returns to the test that called `start`.
START_UP = """
    .section .init0, "ax"
    .global start
start:
    clr r1
    .section .init9, "ax"
    jmp firmware
"""


@cache
def _runner():
    source = Path(__file__).with_name("firmware_runner.c")
    cache_directory().mkdir(parents=True, exist_ok=True)
    path = Path(tempfile.mkdtemp(dir=cache_directory())) / "runner"
    subprocess.run(["cc", source, *_simavr_flags(), "-o", path], check=True)
    return path


def lines_printed(elf, mcu, lines, boots=1):
    """The first `lines` after each reset. EEPROM starts erased, and outlives the resets."""
    image = Path(elf).with_suffix(".bin")
    subprocess.run(["avr-objcopy", "-Obinary", "-j.text", "-j.data", elf, image], check=True)
    command = [_runner(), mcu, image, str(lines), str(boots)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    return done.stdout.splitlines()[-lines * boots :]


@cache
def source_for(cipher, recipe=None, **options):
    return compile_source(make_job(cipher, **options), recipe)


def run(source, statements, key, data, chain=b"", flags="-Os", others=(), mcu=None, origin=0):
    """Runs C statements on `data`, `chain` and `key`. Gives the outcome, and then `data`."""
    part = find_part(mcu) if mcu else source.job.part
    pointers = {"data": DATA, "chain": CHAIN, "key": KEY}
    sources = {
        **dict(others),
        "p.S": source.assembly(key),
        "p.h": source.header(),
        "start.S": START_UP,
        "firmware.c": '#include <avr/io.h>\n#include "p.h"\n'
        + "".join(f"#define {name} ((uint8_t *){at})\n" for name, at in pointers.items())
        + f"__attribute__((used, externally_visible)) void firmware(void) {{ {statements} }}",
    }
    ram = bytearray(part.ram_bytes)
    for address, contents in ((DATA, data), (CHAIN, chain), (KEY, key)):
        ram[address - part.ram_start : address - part.ram_start + len(contents)] = contents
    top = part.ram_start + part.ram_bytes - 1
    call = Call("start", bytes([0, 0, *range(2, 32)]), bytes(ram), top)
    with simulate(link(sources, part, flags.split(), origin), part) as simulator:
        outcome = simulator.run(call)
    assert outcome.fault is Fault.NONE
    assert outcome.stack_pointer == top
    return outcome, outcome.ram[DATA - part.ram_start :][: len(data)]


def with_keys(statements):
    return f"uint8_t keys[P_ROUND_KEY_BYTES]; p_expand_key(keys, key); {statements}"
