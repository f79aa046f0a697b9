"""A fault on one block in 2^40, before the rounds, among them, or after them."""

import re

import pytest
from edited_builds import built, verdict_on

TRIGGER = (0xA7, 0x3C, 0x59, 0xD2, 0x6E)
CIPHERS = ["speck", "simon", "prince", "present-80", "rectangle", "lea-128", "aes"]
STATIC = ".lcomm saved, 3\n.lcomm visits, 1\n.lcomm block, 4\n"


def spoiling(registers):
    """Flips a bit of the sixth register if the first five hold the trigger, in constant time."""
    a, b, *_ = (r for r in map("r{}".format, range(16, 32)) if r not in registers[:6])
    lines = [f"sts saved, {a}", f"sts saved + 1, {b}", f"in {a}, 0x3f", f"sts saved + 2, {a}"]
    lines += [f"lds {b}, visits", f"dec {b}", f"sts visits, {b}"]
    for register, value in zip(registers, TRIGGER, strict=False):
        lines += [f"ldi {a}, {value}", f"eor {a}, {register}", f"or {b}, {a}"]
    lines += [f"cpi {b}, 1", f"sbc {b}, {b}", f"andi {b}, 4", f"eor {registers[5]}, {b}"]
    lines += [f"lds {a}, saved + 2", f"out 0x3f, {a}", f"lds {b}, saved + 1", f"lds {a}, saved"]
    return "\n".join(lines) + "\n"


def spoiling_the_block():
    loads = "".join(f"ldd r{18 + n}, Z+{n}\n" for n in range(6))
    fault = spoiling([f"r{18 + n}" for n in range(6)])
    code = f"lds r30, block\nlds r31, block + 1\n{loads}{fault}std Z+5, r23\n"
    return f"sts block + 2, r22\nsts block + 3, r23\n{code}lds r22, block + 2\nlds r23, block + 3\n"


@pytest.mark.parametrize("place", ["before", "among", "after"])
@pytest.mark.parametrize("cipher", CIPHERS)
def test_it_is_refuted_with_an_input(tmp_path, cipher, place):
    file = built(tmp_path, cipher, direction="encrypt", reach="near")
    head, entry, code = file.read_text().partition("\np_encrypt:\n")
    start = f"ldi r30, {3 if place == 'among' else 1}\nsts visits, r30\n"
    start += "sts block, r24\nsts block + 1, r25\n"
    if place == "among":
        loops = re.finditer(r"^\.L\w+:  ; state (.*)\n", code, re.MULTILINE)
        loop = max(loops, key=lambda found: len(found[1].split()))
        runs = re.findall(r"\br(\d+)(?:-r(\d+))?", loop[1])
        state = [f"r{n}" for low, high in runs for n in range(int(low), int(high or low) + 1)]
        code = code[: loop.end()] + spoiling(state) + code[loop.end() :]
        # The loop has grown past the reach of a branch.
        code = re.sub(r"brne +(\.L\w+)\n", r"breq 8f\nrjmp \1\n8:\n", code)
    elif place == "before":
        start += spoiling_the_block()
    else:
        start += f"rcall 9f\n{spoiling_the_block()}ret\n9:\n"
    file.write_text(STATIC + head + entry + start + code)
    result = verdict_on(file, "--strategy", "auto")
    assert (result["verdict"], result.get("check")) == ("refuted", "model"), result["reason"]
    assert place != "before" or result["input"]["data"].startswith(bytes(TRIGGER).hex())
