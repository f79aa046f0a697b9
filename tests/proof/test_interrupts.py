"""A timer that is always due interrupts generated code after each of its instructions.

simavr 1.6 runs two instructions between interrupts, so a second run starts one instruction later.
"""

import pytest
from building_blocks import compile_source

from lwcgen.building.options import make_job
from lwcgen.codegen.recipe import Piece, Recipe
from lwcgen.job import SCHEDULE
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault
from lwcgen.verify.reference import OnIntegers

KEY, DATA, COUNTER = bytes(range(16)), bytes(range(50, 114)), bytes(range(200, 216))
FIRMWARE = """
#include <avr/interrupt.h>
#include "p.h"

volatile struct { uint8_t key[16], data[64], counter[16], status; uint32_t interrupts; } m
    __attribute__((section(".noinit")));

/* It changes r0, r1 and every flag, and overwrites the stack below it. */
ISR(TIMER1_COMPA_vect)
{
    volatile uint32_t litter = 0x55aa55aa;
    __asm__ volatile("mul %0, %0\\n bst %0, 0\\n clr r1" : : "r"((uint8_t)litter) : "r0");
    m.interrupts++;
}

void firmware(void)
{
    m.interrupts = 0;
    TCCR1B = 1 << WGM12 | 1 << CS10, OCR1A = 20, TIMSK = 1 << OCIE1A;
    sei();
    CALL;
    m.status = SREG;
    cli();
    TIMSK = 0;
}
"""
VECTORS = '.section .vectors, "ax"\n.skip 4 * 7\njmp __vector_7\n'
PLAIN, BY_TABLE = Recipe("model"), Recipe("tables")


@pytest.mark.parametrize(
    ("cipher", "options", "pieces"),
    [
        ("speck", {"scenario": 2}, [Piece(("encrypt",), PLAIN)]),
        ("present", {"scenario": 2, "length": 64}, [Piece(("encrypt",), Recipe("eight-blocks"))]),
        (
            "prince",
            {"scenario": 2, "keys": "on-the-fly"},
            [Piece((SCHEDULE, "encrypt"), BY_TABLE)],
        ),
    ],
    ids=["data in r0 and r1", "blocks on the stack", "a moved stack pointer"],
)
@pytest.mark.parametrize("delay", ["", "nop"])
def test_an_interrupt_after_every_instruction_does_no_harm(cipher, options, pieces, delay):
    job = make_job(cipher, mcu="atmega32", **options)
    source, part = compile_source(job, pieces=pieces), job.part
    arguments = ["m.data", "m.counter", *["m.key"] * (job.keys != "flash")]
    call = f'__asm__ volatile("{delay}");'
    call += f"p_ctr_crypt({', '.join(f'(uint8_t *){each}' for each in arguments)})"
    files = {"p.S": source.assembly(KEY), "p.h": source.header(), "vectors.S": VECTORS}
    image = link(files | {"firmware.c": FIRMWARE.replace("CALL", call)}, part, ["-Os"])
    ram = (KEY + DATA + COUNTER).ljust(part.ram_bytes, b"\0")
    # The round keys on the stack then straddle a page, so both halves of its pointer change.
    top = 0x700 + 24
    with simulate(image, part) as simulator:
        outcome = simulator.run(Call("firmware", bytes(32), ram, top))

    size, cycles = job.cipher.block.size, source.compiled.listing.cycles["ctr_crypt"]
    buffers = {"data": DATA[: job.length], "counter": COUNTER[:size]}
    wanted = tuple(map(OnIntegers(job, KEY).results("encrypt", buffers).get, buffers))
    assert (outcome.fault, outcome.stack_pointer) == (Fault.NONE, top)
    assert (outcome.ram[16:][: job.length], outcome.ram[80:][:size]) == wanted
    assert outcome.ram[96] & 0x80
    assert int.from_bytes(outcome.ram[97:101], "little") > cycles // 4
