"""The passes that roll code up, and that take work out of loops."""

import re

import pytest
from building_blocks import compile_source, verify_source

from lwcgen.building.options import make_job
from lwcgen.ciphers import find_cipher
from lwcgen.codegen.recipe import Idioms, Recipe
from lwcgen.ir.plan import Structure
from lwcgen.model import Cipher, Format

ORDER = [3, 0, 7, 7, 2, 5, 1, 6, 4, 0, 0, 6, 3, 5, 2, 7, 1, 4, 6, 2, 3, 3, 5, 0]


def made_up(schedule, encrypt, **options):
    word, key = Format(2, 16, "little"), Format(8, 16, "little")
    cipher = Cipher(name="made-up", block=word, key=key, schedule=schedule, encrypt=encrypt)
    return make_job(find_cipher(cipher), direction="encrypt", reach="near", **options)


def feistel(b, block, keys):
    x, y = block
    for key in keys:
        x, y = y, x + (y.rotl(1) ^ key)
    return x, y


def verified_code(job, recipe):
    source = compile_source(job, recipe)
    verify_source(source)
    return source.assembly(bytes(job.cipher.key.size))


def loop_of(assembly, function):
    return re.search(rf"^\.L{function}_round:(.*?)\.L{function}_round$", assembly, re.M | re.S)[1]


def test_a_schedule_takes_the_key_by_indexes_from_a_table():
    def schedule(b, key, keys):
        for n, index in enumerate(ORDER):
            keys.append(key[index].rotl(3) + 7 * n)

    assembly = verified_code(made_up(schedule, feistel), Recipe("model"))
    assert len(re.findall(r"^ +st ", loop_of(assembly, "expand_key"), re.M)) == 2


def test_a_shift_register_that_shifts_right_needs_no_table():
    def schedule(b, key, keys):
        constant = 0x5A
        for _ in range(40):
            keys.append(key[0] ^ constant)
            constant = constant >> 1 | ((constant >> 1 ^ constant >> 4) & 1) << 6

    recipe = Recipe("model", idioms=Idioms(compute_constants=True))
    assert "lpm" not in verified_code(made_up(schedule, feistel), recipe)


def test_a_constant_is_added_by_subi_and_an_unchanging_key_is_loaded_once():
    def schedule(b, key, keys):
        counting = key[0]
        for _ in range(9):
            keys.append((counting := counting + 0x1234) ^ key[1])

    job = made_up(schedule, feistel, keys="on-the-fly")
    loop = loop_of(verified_code(job, Recipe("model", key_reading="inline")), "encrypt")
    assert "sbci" in loop
    assert not re.search(r"^ +ld", loop, re.M)


@pytest.mark.parametrize("mode", ["block", "cbc"])
def test_the_round_without_mix_columns_jumps_over_it(mode):
    job, idioms = make_job("aes", mode=mode), Idioms(resident_constants=False)
    recipe = Recipe("model", structure=Structure(leftover="skip"), idioms=idioms, spilled=5)
    assembly = verified_code(job, recipe)
    assert assembly.count("; One round has no") == assembly.count("; AddRoundKey") == 2


@pytest.mark.parametrize("length", [None, 32])
def test_columns_counters_and_key_streams_in_loops(length):
    job, small = (
        make_job("aes", mode="ctr", length=length),
        Idioms(short_loops=True, byte_loops=True),
    )
    assembly = verified_code(job, Recipe("model", idioms=small))
    assert all(f".Lctr_crypt_{loop}:" in assembly for loop in ("column", "count", "byte"))
