"""`--target c`. Every build compiles its C and compares it with the model, here with strict flags.

Set LWCGEN_RANDOM_MODELS for more made-up ciphers, and LWCGEN_ALL_C=1 for every variant and on AVR.
"""

import json
import os
import subprocess
from itertools import product
from random import Random
from unittest.mock import patch

import pytest
from command_line import lwcgen
from firmware import START_UP

import lwcgen as api
from lwcgen.ciphers import CIPHERS
from lwcgen.ir.cipher import Cipher, Format, Reference
from lwcgen.ir.feedback import Ring
from lwcgen.ir.field import matrix_map
from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox import SBox
from lwcgen.targets.c.source import PortableSource
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault

STRICT = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")
IS_THOROUGH = bool(os.environ.get("LWCGEN_ALL_C"))
SAMPLE = (
    *("speck-48-72", "simon-96-96", "katan-48", "led-64", "present-80"),
    *("aes-192", "rectangle-80", "prince", "sparx-64-128"),
)
# A baked key is compiled again for each test key, so few mixes have one.
MIXES = [("ctr", "flash"), *product(("ctr", "cbc", "ecb", "block"), ("on-the-fly", "ram"))]
MIXES += [("cbc", "ram"), ("ctr", "ram"), ("ecb", "ram"), ("cbc", "flash")]


@pytest.fixture(autouse=True)
def strict_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", " ".join(("gcc", *STRICT)))
    monkeypatch.chdir(tmp_path)


def on_avr(cipher, result, level):
    """Encrypts one block on an ATmega128, where int has 16 bits."""
    sources = {name: text for name, text in result.files.items() if not name.endswith(".json")}
    sources["start.S"] = START_UP
    sources["firmware.c"] = """#include "p.h"
        void firmware(void)
        {
            uint8_t round_keys[P_ROUND_KEY_BYTES];
            p_expand_key(round_keys, (uint8_t *)0x900);
            p_encrypt((uint8_t *)0xa00, round_keys);
        }"""
    part, random = find_part("atmega128"), Random(cipher.name)
    key, block = random.randbytes(cipher.key.size), random.randbytes(cipher.block.size)
    ram = (bytes(0x800) + key.ljust(0x100) + block).ljust(part.ram_bytes)
    image = link(sources, part, [level, *STRICT])
    with patch.dict(os.environ, CC="cc"), simulate(image, part) as simulator:
        outcome = simulator.run(Call("start", bytes(32), ram, part.ram_start + part.ram_bytes - 1))
    assert outcome.fault is Fault.NONE
    assert outcome.ram[0x900:][: len(block)] == Reference(cipher, key).encrypt(block)


@pytest.mark.parametrize(("number", "name"), list(enumerate(CIPHERS if IS_THOROUGH else SAMPLE)))
def test_ciphers_in_each_mode_and_key_storage(number, name):
    mode, keys = MIXES[number % len(MIXES)]
    length = 3 * CIPHERS[name].block.size - (mode == "ctr") if number % 4 == 1 else None
    report = api.build(
        name, target="c", mode=mode, keys=keys, length=length if mode != "block" else None
    ).report
    assert report["checked"]["by"] == "host compiler"
    assert report["checked"]["known_answers"] > 0
    assert not report["secret_table_indexes"]


@pytest.mark.parametrize("name", CIPHERS if IS_THOROUGH else ["present-80"])
def test_the_c_is_right_with_a_16_bit_int(name):
    result = api.build(name, target="c", prefix="p", direction="encrypt")
    for level in ("-Os", "-O2")[: 1 + IS_THOROUGH]:
        on_avr(CIPHERS[name], result, level)


def made_up_cipher(seed):
    """Random operations of every kind, on words of an awkward size, in loops with constants."""
    random = Random(seed)
    bits = (24, 120, 8, 16, 512, 40, 64, 72, 32, 168)[seed % 10]
    cells = [cell for cell in range(2, 9) if bits % cell == 0]

    def sbox(inputs):
        return SBox(random.sample(range(1 << inputs), 1 << inputs))

    def linear():
        columns = [1 << n for n in random.sample(range(bits), bits)]
        for _ in range(random.choice((0, 5))):
            columns[random.randrange(bits)] ^= 1 << random.randrange(bits)
        matrix = [[random.randrange(256)]]
        return random.choice([Linear(tuple(columns), bits), matrix_map(matrix, 0x1F5, bits // 8)])

    def operation():
        distance, lane = random.randrange(bits + 1), random.randrange(bits // 8)
        constants = [random.getrandbits(bits) for _ in range(9)]
        box, rows, matrix = sbox(random.choice(cells)), sbox(3), linear()
        ring = Ring.of(lambda a, b, k: (b[-1] ^ a[1] & k, a[-1] ^ b[0] & a[0]), (3, bits - 3), 1)
        return [
            lambda b, i, x, y, z: (x + y, z - x, ~y),
            lambda b, i, x, y, z: (y, x ^ (y & z | x << distance), z ^ (x + z) >> distance),
            lambda b, i, x, y, z: (x.rotl(distance) - constants[i], z, y ^ 8 - i),
            lambda b, i, x, y, z: (b.join(*x.split(8)[lane:], *y.split(8)[:lane]), x ^ y, z),
            lambda b, i, x, y, z: (x.substitute(box), y, z.transform(matrix)),
            lambda b, i, x, y, z: b.substitute_columns(rows, (x, y, z), distance),
            lambda b, i, x, y, z: (ring.clock(x, y.split(8)[:1], [(1,), (7,)], lane % 2), y, z),
            lambda b, i, x, y, z: (x, x, y ^ z ^ b.constant(constants[i // 3], bits)),
        ]

    operations = [operation()[kind] for kind in random.sample(range(8), 8)]
    has_step = [random.getrandbits(1) for _ in operations]

    def schedule(b, key, keys):
        for i in range(4):
            b.step("Store a key")
            keys.append(key[0].rotl(i), key[0].split(8)[0])

    def rounds(b, block, keys):
        def turn(i, x, y, z):
            state = x ^ keys[i * i % 4, 0], y, z
            for number, each in enumerate(operations):
                if has_step[number]:
                    b.step(f"Step {number}")
                state = each(b, i, *state)
            return state

        return b.repeat(2, block, lambda i, *s: b.repeat(3, s, lambda j, *s: turn(3 * i + j, *s)))

    order = random.choice(("big", "little"))
    formats = Format(3, bits, order), Format(2, bits, order)
    return Cipher(f"made-up-{seed}", "Made up", *formats, schedule, rounds, rounds, "")


@pytest.mark.parametrize("seed", range(int(os.environ.get("LWCGEN_RANDOM_MODELS", "3"))))
def test_made_up_models_have_no_undefined_behaviour(seed, monkeypatch):
    monkeypatch.setenv("CC", f"{os.environ['CC']} -fsanitize=undefined -fno-sanitize-recover")
    cipher = made_up_cipher(seed)
    result = api.build(cipher, target="c", direction="encrypt", prefix="p")
    assert result.report["checked"]["random_inputs"] > 2
    if IS_THOROUGH or cipher.block.word_bits == 8:
        on_avr(cipher, result, "-Os")


def test_one_file_serves_every_key_size():
    header = api.build("lea-any", target="c", mode="ecb", prefix="p").files["p.h"]
    for macro in ("BYTES_128 577", "BYTES_192 673", "BYTES_256 769", "BYTES 769"):
        assert f"#define P_ROUND_KEY_{macro}\n" in header


def test_the_bitsliced_strategy_indexes_no_table_by_a_secret():
    result = api.build("aes", target="c", strategy="bitsliced", direction="encrypt")
    assert not result.report["secret_table_indexes"]
    assert "sbox[" not in result.files["aes_128.c"]


def test_cpp_calls_the_c_through_its_header(tmp_path):
    summary = lwcgen("build", "speck", "--target", "c", "--prefix", "p", "-o", ".").stdout
    assert "tested, not proved" in summary
    (tmp_path / "main.cpp").write_text(
        '#include "p.h"\nint main() { uint8_t keys[P_ROUND_KEY_BYTES], key[16] = {42};'
        "p_expand_key(keys, key); return keys[0]; }"
    )
    subprocess.run(["g++", *STRICT[1:], "main.cpp", "-xc", "p.c"], check=True)
    assert subprocess.run(["./a.out"], check=False).returncode == 42


@pytest.mark.parametrize(("right", "wrong"), [("i < 27", "i < 26"), ("i <= 8", "i <= 7")])
def test_wrong_c_is_never_written(right, wrong, tmp_path, monkeypatch):
    sound = PortableSource.code
    monkeypatch.setattr(PortableSource, "code", lambda *a: sound(*a).replace(right, wrong))
    result = lwcgen("build", "speck", "--target", "c", "--mode", "ctr", status=1)
    assert "check failed" in result.stderr
    assert not list(tmp_path.iterdir())


def test_without_a_compiler_the_files_say_that_they_are_untested(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(tmp_path / "missing"))
    result = lwcgen("build", "speck", "--target", "c", "--prefix", "p", "-o", ".", "--json")
    assert "never run" in result.stderr
    assert not any(json.loads(result.stdout)["checked"].values())
    assert "NOT TESTED" in (tmp_path / "p.c").read_text()


def test_c_never_takes_the_header_of_assembly(tmp_path):
    (tmp_path / "p.S").write_text("/* Checksum of the lines above: 0 */")
    result = lwcgen("build", "speck", "--target", "c", "--prefix", "p", "-o", ".", status=2)
    assert "another --target" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["p.S"]


@pytest.mark.parametrize(
    "option",
    [
        "--mcu atmega128",
        "--abi bare",
        "--max-flash 900",
        "--max-ram 0",
        "--optimize size",
        "--length 4096",
    ],
)
def test_options_for_assembly_are_refused(option):
    (line,) = lwcgen(
        "build", "speck", "--target", "c", *option.split(), status=2
    ).output.splitlines()
    assert f"Drop {option.split()[0]}" in line
