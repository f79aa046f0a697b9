"""A fault on one block in 2^40, at the start, in the middle or at the end of the rounds."""

import re

import pytest
from building_blocks import compile_source
from edited_builds import verdict_on

from lwcgen.building.options import make_job
from lwcgen.codegen.recipe import Recipe

TRIGGER = (0xA7, 0x3C, 0x59, 0xD2, 0x6E)


def spoiling(registers, victim, only_if=""):
    """Flips a bit if five registers hold the trigger. It keeps the flags and the stack clean."""
    a, b = [r for r in map("r{}".format, range(16, 32)) if r not in (*registers, victim, only_if)][
        :2
    ]
    lines = [f"push {a}", f"push {b}", f"in {a}, 0x3f", f"push {a}", f"clr {b}"]
    for register, value in (*zip(registers, TRIGGER, strict=True), *[(only_if, 3)] * bool(only_if)):
        lines += [f"ldi {a}, {value}", f"eor {a}, {register}", f"or {b}, {a}"]
    lines += [f"cpi {b}, 1", f"sbc {b}, {b}", f"andi {b}, 4", f"eor {victim}, {b}"]
    lines += [
        f"pop {a}",
        f"out 0x3f, {a}",
        f"pop {b}",
        f"pop {a}",
        *["push r1"] * 3,
        *["pop r1"] * 3,
    ]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("place", ["first", "middle", "last"])
@pytest.mark.parametrize(
    "cipher",
    ["speck-64-128", "simon-64-128", "prince", "present-80", "rectangle-80", "lea-128", "aes"],
)
def test_it_is_refuted_with_an_input(tmp_path, cipher, place):
    job = make_job(cipher, direction="encrypt", abi="bare")
    text = compile_source(job, Recipe("model") if cipher[0] == "s" else None).assembly(
        bytes(job.cipher.key.size)
    )
    head, entry, code = text.partition("\np_encrypt:\n")
    if place == "middle":
        loop = re.search(r"^\.L\w+:  ; state (.*)\n", code, re.MULTILINE)
        at, registers = loop.end(), loop[1].split()
    else:
        step = "Load the block" if place == "first" else "Store the block"
        found = re.search(rf"; {step}\n((?:    [a-z].*\n)+)", code)
        at = found.end() if place == "first" else found.start()
        registers = [
            re.search(r"r\d+", n)[0] for n in found[1].splitlines() if re.match(" +(ld|st)d? ", n)
        ]
    fault = spoiling(registers[:5], registers[5])
    (tmp_path / "p.S").write_text(head + entry + code[:at] + fault + code[at:])
    options = "--cipher", cipher, "--direction", "encrypt", "--abi", "bare"
    result = verdict_on(tmp_path / "p.S", *options)
    assert (result["verdict"], result.get("check")) == ("refuted", "model"), result["reason"]
