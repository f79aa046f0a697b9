"""Published ciphers as users' models. `python benchmarks/own_ciphers.py` records new figures."""

import json
import runpy
from pathlib import Path

import pytest

import lwcgen

ROOT = Path(__file__).parents[2]
RECORDED = {r["model"]: r for r in json.loads((ROOT / "benchmarks/own_ciphers.json").read_text())}
SKINNY = ROOT / "tests/user_ciphers/skinny_bytes.py"


@pytest.mark.parametrize("name", RECORDED)
def test_each_model_is_proved_at_its_recorded_cost(name):
    measured = runpy.run_path(str(ROOT / "benchmarks/own_ciphers.py"))["measure"](name)
    assert measured == RECORDED[name]
    assert measured["size"]["proof"] == measured["balanced"]["proof"] == "proved"


@pytest.mark.parametrize(
    ("budget", "rival"),
    [({"max_flash": 1264, "max_ram": 349}, (4328, 4454)), ({"max_ram": 1200}, (3735, 3324))],
)
def test_skinny_on_bytes_beats_the_assembly(budget, rival):
    _, *cycles = lwcgen.build(SKINNY, reach="near", **budget).report["cycles"].values()
    assert all(own < theirs for own, theirs in zip(cycles, rival, strict=True))


def test_an_8_bit_sbox_with_a_short_circuit_is_bitsliced():
    report = lwcgen.build(SKINNY, mode="ctr", strategy="bitsliced", optimize="size").report
    assert report["proof"]["verdict"] == "proved"
    assert not report["secret_table_indexes"]
