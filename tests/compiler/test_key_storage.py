"""Keys on the fly, state in a frame, and readers for keys that are not taken in order."""

from dataclasses import replace

import pytest
from building_blocks import compile_source, verify_source

from lwcgen.compiler import Compiler
from lwcgen.ir.plan import FULLY, Structure
from lwcgen.job import make_job
from lwcgen.recipe import Piece, Recipe
from lwcgen.targets.avr.emitter import Idioms, UnsuitableError

SPARING = Idioms(multiply=False, hold_constants=False)
INLINE = Recipe("model", key_reading="inline", idioms=SPARING, parked=5)


@pytest.mark.parametrize(
    ("cipher", "held", "options"),
    [
        ("speck-32-64", None, {"mode": "cbc", "length": 12}),
        ("simon-64-128", 12, {"mode": "ctr", "length": 19, "mcu": "attiny45"}),
        ("lea-128", 16, {"mcu": "atmega2560"}),
        ("lea-256", 8, {"abi": "bare"}),
        ("aes-128", 16, {}),
    ],
)
def test_keys_on_the_fly_need_no_round_key_buffer(cipher, held, options):
    job = make_job(cipher, keys="on-the-fly", **options)
    source = compile_source(job, replace(INLINE, held_bytes=held))
    assert source.compiled.round_key_bytes == 0
    assert "const uint8_t *key)" in source.header()
    assert verify_source(source).tally.known_answers


def test_both_directions_share_a_key_schedule_that_works_in_the_frame():
    job = make_job("lea-128", keys="on-the-fly")
    names = {step.name for step in Compiler(job).words.steps(INLINE, "encrypt").steps}
    schedule = frozenset(name for name in names if name.startswith("T ="))
    structure = Structure(call_steps=schedule, joins_calls=True)
    source = compile_source(job, replace(INLINE, held_bytes=16, structure=structure))
    assert list(source.compiled.listing.routines) == ["encrypt", "decrypt", "round"]
    assert verify_source(source).tally.known_answers


@pytest.mark.parametrize("cipher", ["roadrunner-80", "roadrunner-128"])
def test_a_key_that_is_read_round_and_round_in_a_mode(cipher):
    job = make_job(cipher, mode="ecb", length=24, keys="on-the-fly")
    assert verify_source(compile_source(job, Recipe("model", key_reading="wrapping"))).under_simavr


@pytest.mark.parametrize(
    ("unroll", "options"),
    [(1, {"mode": "cbc", "mcu": "atmega328p", "direction": "decrypt"}), (2, {})],
)
def test_one_routine_serves_every_key_size(unroll, options):
    job = make_job("lea-any", **options)
    recipe = Recipe("model", structure=Structure(unroll), key_reading="displaced", parked=5)
    filling = Recipe("model", idioms=SPARING, schedule_held_bytes=12)
    compiler = Compiler(job)
    pieces = [Piece((p,), recipe if p in job.directions else filling) for p in compiler.all_parts]
    source = compile_source(job, pieces=pieces)
    assert [own.round_key_bytes for own in source.compiled.by_key_size] == [577, 673, 769]
    assert verify_source(source).tally.known_answers == 18


@pytest.mark.parametrize("unroll", [3, 8, FULLY])
def test_each_key_size_must_take_whole_turns(unroll):
    recipe = Recipe("model", structure=Structure(unroll), key_reading="displaced")
    with pytest.raises(UnsuitableError, match="whole turns"):
        Compiler(make_job("lea-any")).lower(Piece(("encrypt",), recipe))
