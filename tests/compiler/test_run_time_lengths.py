"""Modes whose length is an argument."""

from dataclasses import replace

import pytest
from building_blocks import checking, compile_source, verify_source

from lwcgen.building.options import make_job
from lwcgen.building.predicting import verify_compiled
from lwcgen.codegen.recipe import Recipe
from lwcgen.ir.plan import Structure
from lwcgen.verify.claims import CheckFailedError

ONE, TWO = Recipe("model"), Recipe("side-by-side", spilled=5)


@pytest.mark.parametrize("recipe", [ONE, TWO], ids=["one", "two"])
@pytest.mark.parametrize("mode", ["ecb", "cbc", "ctr"])
def test_every_short_length_and_those_past_255(mode, recipe):
    job = make_job("speck-32-64", mode=mode)
    source = compile_source(job, recipe)
    assert verify_source(source, under_simavr=False).tally.lengths == (10 if mode == "ctr" else 5)
    unit = 1 if mode == "ctr" else 4
    lengths = [unit * count for count in (*range(10), 256, 257)]
    with checking(source) as (checker, _):
        checker.check(checker.cases.lengths(bytes(range(8)), lengths))
    assert checker.cases.tally.lengths == len(lengths)


@pytest.mark.parametrize(
    ("cipher", "recipe", "options"),
    [
        ("led-64", Recipe("planes-twice", structure=Structure(8), spilled=5), {"mode": "ecb"}),
        ("prince", Recipe("nibble-sliced", spilled=5), {"mode": "ctr", "counter_bytes": 1}),
        ("speck-48-72", replace(TWO, chain_in_registers=True), {"mode": "cbc", "mcu": "attiny85"}),
        ("aes", replace(ONE, spilled=5), {"mode": "ctr", "keys": "flash", "mcu": "atmega2560"}),
    ],
)
def test_other_kernels_and_parts(cipher, recipe, options):
    assert verify_source(compile_source(make_job(cipher, **options), recipe)).tally.lengths >= 4


@pytest.mark.parametrize(
    ("mode", "length", "sound", "faulty"),
    [("ctr", 27, "sbrc ", "sbrs "), ("ecb", 0, "rjmp  .Lecb_encrypt_test", "")],
)
def test_a_fault_that_only_another_length_shows(mode, length, sound, faulty):
    source = compile_source(make_job("speck", mode=mode, direction="encrypt"), ONE)
    with (
        checking(source, lambda assembly: assembly.replace(sound, faulty)) as (checker, _),
        pytest.raises(CheckFailedError) as caught,
    ):
        checker.check(checker.cases.lengths(bytes(16), [length]))
    assert caught.value.check in ("memory", "execution")


def test_key_bits_and_constants_that_always_skip_do_not_hinder_the_proof():
    job = make_job("katan-32", mode="ctr", keys="flash")
    source = compile_source(job, Recipe("2-clocks-packed", spilled=5))
    assert "sbrc" in source.assembly(bytes(10))
    proof = verify_compiled(job, source.compiled, "p", source.assembly, bytes(10), True).proof
    assert proof.verdict == "proved"
    assert proof.lengths
