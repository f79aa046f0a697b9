"""Keyless permutations, and states that the registers cannot hold."""

from pathlib import Path

import pytest
from building_blocks import compile_source, verify_source
from command_line import lwcgen

import lwcgen as api
from lwcgen.building.options import make_job
from lwcgen.ciphers import find_cipher
from lwcgen.codegen.recipe import Recipe
from lwcgen.model import Cipher, Format

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = """\
from lwcgen.model import Format, Permutation
from distances import LEFT
def permute(b, state):
    x, y = state
    for i in range(6):
        x, y = y, x.rotl(LEFT) + (y ^ i)
    return x, y
P = Permutation(name="p", state=Format(2, 16, "big"), permute=permute)
"""


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    Path("models/distances.py").write_text("LEFT = 3\n")
    Path("models/p.py").write_text(SMALL)
    return "models/p.py"


@pytest.mark.parametrize("name", ["xoodoo", "chacha20"])
def test_the_examples_are_short_and_proved(name):
    path = EXAMPLES / f"{name}.py"
    build = api.build(path, require_simavr=True)
    assert len(path.read_text().splitlines()) < 50
    assert f"void {name}_permute(uint8_t *state);" in build.files[f"{name}.h"]
    assert build.report["proof"]["verdict"] == "proved"
    assert build.report["checked"]["known_answers"]


def test_a_permutation_is_built_verified_and_traced_from_a_file_that_imports_another(small):
    lwcgen("build", small, "-o", "avr")
    assert "proved" in lwcgen("verify", "avr/p.S", "--cipher", small).stdout.lower()
    assert "void p_permute(uint8_t *state)" in api.build(small, target="c").files["p.c"]
    assert "0002 000a" in lwcgen("trace", small, "--data", "00010002").stdout


def test_a_file_beside_the_model_is_read_anew_each_time(small):
    before = api.build(small).files["p.S"]
    Path("models/distances.py").write_text("LEFT = 8  # and no longer 3\n")
    assert api.build(small).files["p.S"] != before


@pytest.mark.parametrize("options", [("--mode", "ctr"), ("--keys", "flash"), ("--scenario", "2")])
def test_what_only_a_cipher_has_is_refused(small, options):
    assert "permutation" in lwcgen("build", small, *options, status=2).output


def test_a_block_of_over_128_bytes_in_ctr_mode():
    def schedule(b, key, keys):
        keys.append(*key)

    def encrypt(b, block, keys):
        first, *rest = block
        return *rest, (first ^ keys[0]) + rest[-1]

    block, key = Format(17, 64, "little"), Format(1, 64, "little")
    wide = find_cipher(Cipher(name="w", block=block, key=key, schedule=schedule, encrypt=encrypt))
    recipe = Recipe("model", registers=24, schedule_registers=24)
    verify_source(compile_source(make_job(wide, mode="ctr", counter_bytes=2), recipe))
