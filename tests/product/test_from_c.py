"""The committed files, called from C and C++ as firmware would, several ciphers in one link."""

from pathlib import Path

import pytest

from lwcgen.ciphers import find_cipher, known_answers
from lwcgen.ir.cipher import Reference
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault

GENERATED = Path(__file__).parents[2] / "generated"
FIRMWARE = """
#include "prince.h"
#include "rectangle_128.h"

struct memory {
    uint8_t key[RECTANGLE_128_KEY_BYTES], iv[RECTANGLE_128_BLOCK_BYTES];
    uint8_t message[RECTANGLE_128_DATA_BYTES], first_block[RECTANGLE_128_BLOCK_BYTES];
    uint8_t counter[PRINCE_BLOCK_BYTES], stream[2 * PRINCE_DATA_BYTES];
    uint8_t round_keys[RECTANGLE_128_ROUND_KEY_BYTES];
};

#ifdef __cplusplus
extern "C"
#endif
__attribute__((used, externally_visible)) void firmware(struct memory *m)
{
    uint8_t iv[sizeof m->iv];
    for (uint8_t i = 0; i < sizeof iv; i++)
        iv[i] = m->iv[i];
    rectangle_128_expand_key(m->round_keys, m->key);
    rectangle_128_cbc_encrypt(m->message, m->iv, m->round_keys);
    for (uint8_t i = 0; i < sizeof iv; i++)
        m->first_block[i] = m->message[i];
    rectangle_128_cbc_decrypt(m->message, iv, m->round_keys);
    for (uint8_t half = 0; half < 2; half++)
        prince_ctr_crypt(m->stream + half * PRINCE_DATA_BYTES, m->counter);
}
"""


@pytest.mark.parametrize(
    ("file", "flags"),
    [
        ("firmware.c", "-O0 -std=c99 -pedantic"),
        ("firmware.c", "-Os -flto -mrelax -Wl,--gc-sections,--entry=firmware"),
        ("firmware.cpp", "-O2"),
    ],
)
def test_firmware_gets_the_standard_ciphers_and_modes(file, flags):
    folders = (GENERATED / "prince-scenario-2", GENERATED / "rectangle-128-scenario-1")
    sources = {p.name: p.read_text() for folder in folders for p in folder.glob("*.[Sh]")}
    part = find_part("atmega128")
    image = link(sources | {file: FIRMWARE}, part, [*flags.split(), "-Wall", "-Wextra", "-Werror"])

    answer = known_answers(find_cipher("rectangle-128"))[-1]
    message, start = answer.plaintext + bytes(range(120)), 0x0123456789ABFFFE
    memory = answer.key + bytes(8) + message + bytes(8) + start.to_bytes(8, "big")
    registers = bytes(24) + part.ram_start.to_bytes(2, "little") + bytes(6)
    top = part.ram_start + part.ram_bytes - 1
    with simulate(image, part) as simulator:
        outcome = simulator.run(Call("firmware", registers, memory.ljust(4096, b"\0"), top))

    prince = Reference(find_cipher("prince"), bytes(range(16)))
    counters = [(start + i).to_bytes(8, "big") for i in range(5)]
    assert outcome.fault is Fault.NONE
    assert outcome.ram[24:160] == message + answer.ciphertext
    assert outcome.ram[160:200] == counters[4] + b"".join(map(prince.encrypt, counters[:4]))
