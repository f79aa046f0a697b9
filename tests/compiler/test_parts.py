"""The table of parts agrees with avr-gcc, avr-libc and simavr, and other parts are refused."""

import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from building_blocks import compile_source, compiler_for, make_budget, verify_source

from lwcgen.building.options import make_job
from lwcgen.codegen.recipe import Recipe
from lwcgen.errors import InputError, NothingFitsError
from lwcgen.explore.choose import Chooser
from lwcgen.targets.avr.isa import OPCODES
from lwcgen.targets.avr.parts import PARTS
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate, stand_in_for
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call

ROWS = {(replace(part, name=""), stand_in_for(part)): name for name, part in PARTS.items()}
KINDS = {
    (part.architecture, part.core, part.has_long_jumps, part.has_sph, stand_in_for(part)): name
    for name, part in reversed(PARTS.items())
    if part.ram_bytes >= 128 and (stand_in_for(part) != name or part.ram_start != 0x100)
} | {name: name for name in ("attiny13", "atmega328p", "atmega128")}


def known_to_avr_gcc():
    query = ["avr-gcc", "-print-file-name=device-specs"]
    specs = Path(subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip())
    return {path.name.removeprefix("specs-") for path in specs.glob("specs-at*")}


def test_the_parts_are_as_avr_gcc_and_its_headers_know_them():
    names = sorted(known_to_avr_gcc() & PARTS.keys() - {"atmega328pb"})  # It has no header.
    names = [name for name in names if PARTS[name].core.name != "AVRxt"]
    assert len(names) > 190
    for part in map(PARTS.get, names):
        facts = {
            "FLASHEND + 1": part.flash_bytes,
            "RAMSTART": part.ram_start,
            "RAMEND + 1 - RAMSTART": part.ram_bytes,
            "__AVR_ARCH__": part.architecture,
            f"defined({part.macro})": True,
            "defined(__AVR_HAVE_MOVW__) && defined(__AVR_HAVE_LPMX__)": True,
            "defined(__AVR_HAVE_MUL__)": part.has_mul,
            f"defined(__AVR_HAVE_JMP_CALL__) >= {int(part.has_long_jumps)}": True,
            "defined(__AVR_HAVE_ELPM__)": part.has_elpm,
            "defined(__AVR_HAVE_RAMPD__)": part.has_rampd,
            "2 + defined(__AVR_3_BYTE_PC__)": part.return_address_bytes,
            "defined(SPH)": part.has_sph,
        }
        checks = "".join(
            f"#if ({fact}) != {int(n)}\n#error {fact}\n#endif\n" for fact, n in facts.items()
        )
        command = ["avr-gcc", f"-mmcu={part.name}", "-E", "-xassembler-with-cpp", "-"]
        text = f"#include <avr/io.h>\n{checks}"
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        assert not done.returncode, (part.name, done.stderr)


def test_debians_compiler_links_for_every_part():
    for part in PARTS.values():
        assert link({"f.S": f"#if defined({part.macro})\nret\n#endif\n"}, part).flash == b"\x08\x95"


@pytest.mark.parametrize("row", ROWS.values())
def test_simavr_or_a_stand_in_runs_each_part_with_its_own_memories(row):
    part = PARTS[row]
    top = part.ram_start + part.ram_bytes - 1
    start = part.ram_start
    code = f".global f\nf: ldi r30, lo8({start})\nldi r31, hi8({start})\nst Z, r30\nret\n"
    with simulate(link({"f.S": code}, part), part) as machine:
        outcome = machine.run(Call("f", bytes(32), b"\x55" * part.ram_bytes, top))
    assert not outcome.fault
    assert outcome.ram[0] == part.ram_start & 0xFF
    assert top - outcome.lowest_stack_pointer == part.return_address_bytes


@pytest.mark.parametrize("name", KINDS.values())
def test_each_kind_of_part_runs_a_build_with_a_frame(name):
    job = make_job("speck-48-96", keys="on-the-fly", direction="decrypt", mcu=name)
    source = compile_source(job, Recipe("model", key_reading="inline", registers=14))
    lines = source.compiled.listing.routines["decrypt"]
    ports = [line.operands[-4:] for line in lines if line.mnemonic == "in"]
    assert ports == ["0x3d", "0x3e"][: 1 + job.part.has_sph]
    assert verify_source(source).has_tools


def test_every_other_part_of_avr_gcc_is_refused_by_name():
    names = known_to_avr_gcc()
    assert len(names) > 200
    for name in names - PARTS.keys():
        with pytest.raises(InputError, match=f"^{name} is not supported: "):
            find_part(name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ATtiny10", "only 16 registers"),
        ("at90s8515", "lacks MOVW"),
        ("atmega238p", "unknown part.*nearest are atmega328p, "),
        ("tiny85", "unknown part.*nearest are attiny85, "),
        ("avr128da49", "unknown part.*nearest are .*avr128da48"),
    ],
)
def test_a_refusal_gives_its_reason(name, message):
    with pytest.raises(InputError, match=message):
        find_part(name)


def test_a_job_that_a_small_part_cannot_hold_says_what_might_fit():
    job = make_job("speck-48-72", direction="encrypt", mcu="attiny13")
    with pytest.raises(NothingFitsError, match=r"64 B of RAM of attiny13.*--keys flash"):
        Chooser(compiler_for(job)).choose(make_budget(job))


def test_nothing_skips_adiw_or_sbiw():
    """simavr 1.6 would skip the next word as well. A skip is always emitted with what it guards."""
    for form in OPCODES.values():
        mnemonics = [mnemonic for mnemonic, _ in form.lines]
        for skip, guarded in pairwise([*mnemonics, None]):
            assert skip not in ("cpse", "sbrc", "sbrs") or guarded not in ("adiw", "sbiw", None)
