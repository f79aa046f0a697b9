"""Any model builds, and how it is spelled does not matter."""

import os
from pathlib import Path
from random import Random

import pytest
from building_blocks import compiler_for, make_budget
from random_models import random_cipher, random_network
from respelling import respelled

import lwcgen
from lwcgen.building.options import make_job
from lwcgen.canonical.form import canonical
from lwcgen.ciphers import find_cipher
from lwcgen.errors import NothingFitsError
from lwcgen.explore.choose import Chooser
from lwcgen.ir.cipher import Reference
from lwcgen.targets.avr.target import AvrTarget

USERS = Path(__file__).parents[1] / "user_ciphers"
RANDOM_JOBS = int(os.environ.get("LWCGEN_RANDOM_JOBS", 0))


@pytest.mark.parametrize("seed", range(RANDOM_JOBS or 40))
@pytest.mark.parametrize("made_up", [random_cipher, random_network])
def test_the_canonical_form_computes_the_same(made_up, seed):
    random = Random(seed)
    written = find_cipher(made_up(random))
    for cipher in (written, find_cipher(respelled(written, seed))):
        form = canonical(cipher, AvrTarget.datapath.linear_cost, seed % 2 == 0)
        key, block = random.randbytes(cipher.key.size), random.randbytes(cipher.block.size)
        assert Reference(form, key).encrypt(block) == Reference(written, key).encrypt(block)
        if cipher.decrypt:
            assert Reference(form, key).decrypt(Reference(written, key).encrypt(block)) == block


@pytest.mark.parametrize("seed", range(RANDOM_JOBS or 6))
def test_a_random_model_builds_in_a_random_mode_with_its_keys_anywhere(seed):
    random = Random(seed)
    report = lwcgen.build(
        random_cipher(random),
        mode=random.choice(["block", "ecb", "cbc", "ctr"]),
        keys=["ram", "flash", "on-the-fly"][seed % 3],
        optimize="size",
        require_simavr=True,
    ).report
    assert report["proof"]["verdict"] == "proved"


def extremes(cipher):
    """The least flash, and the fewest cycles in 2,500 B."""
    job = make_job(find_cipher(cipher))
    chooser = Chooser(compiler_for(job))
    smallest = chooser.choose(make_budget(job, optimize="size"))
    return smallest.cost.flash, chooser.choose(make_budget(job, 2500, None, "speed")).cost.cycles


@pytest.mark.parametrize("name", ["cham64.py", "hight.py", "skinny_bytes.py", "xtea.py", "simon"])
def test_costs_stay_within_three_percent_however_a_model_is_spelled(name):
    written = find_cipher(str(USERS / name) if name.endswith(".py") else name)
    spellings = [written, respelled(written, 1), respelled(written, 2)]
    for costs in zip(*map(extremes, spellings), strict=True):
        assert max(costs) <= 1.03 * min(costs)


def test_a_part_that_is_too_small_gets_the_line_and_the_need():
    path = USERS / "skinny_bytes.py"
    line = path.read_text().splitlines().index("def schedule(b, key, keys):") + 1
    with pytest.raises(NothingFitsError) as refusal:
        lwcgen.build(path, mcu="attiny45", direction="encrypt")
    assert f"skinny_bytes.py, line {line}: no build of" in str(refusal.value)
    assert "and 3" in str(refusal.value).partition("It needs")[2]
