"""The races against Bao et al.'s hand-written assembly.

`rival_cycles` is their public code (github.com/FreeDisciplina/BlockCiphersOnAVR) measured under
simavr. The budgets are its own flash and round keys, with 12 bytes for the stack.
"""

import csv
import json
from pathlib import Path

import pytest
from command_line import lwcgen

ROOT = Path(__file__).parents[2]
RACES = list(csv.DictReader((ROOT / "benchmarks/races.csv").read_text().splitlines()))


@pytest.mark.parametrize("race", RACES, ids=lambda race: race["id"])
def test_fewer_cycles_than_the_rival_within_its_budget(race, tmp_path):
    budget = ["--max-flash", race["max_flash"], "--max-ram", race["max_ram"]]
    options = [*race["options"].split(), *budget, "--require-simavr", "--json", "-o", tmp_path]
    report = json.loads(lwcgen("build", race["cipher"], *options).stdout)
    assert report["flash"] <= int(race["max_flash"])
    assert report["ram"] <= int(race["max_ram"])
    assert sum(report["cycles"].values()) < int(race["rival_cycles"])
    assert report["checked"]["by"] == "simavr"

    # The manual's table of results is this measurement.
    row = f"| {report['flash']:,} | {report['ram']} | {sum(report['cycles'].values()):,} |"
    assert row in (ROOT / "docs/results.md").read_text()
