"""A sample of the sweep. `make sweep` runs a thousand mixes."""

import importlib.util
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lwcgen.targets.avr import shifts


@pytest.fixture(scope="module")
def sweep():
    path = Path(__file__).parents[2] / "scripts/sweep.py"
    spec = importlib.util.spec_from_file_location("sweep", path)
    sys.modules["sweep"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    yield module
    del sys.modules["sweep"]


def outcome_of(sweep, *arguments):
    return CliRunner().invoke(sweep.main, [*map(str, arguments), "--jobs", "1"])


def test_a_sample_has_no_failure(sweep):
    result = outcome_of(sweep, "--seed", 1, "--count", 3)
    assert (result.exit_code, result.output) == (
        0,
        "3 proved, 0 nothing fits, 0 refused, 0 failed\n",
    )


def test_wrong_code_is_a_failure_with_the_command_that_repeats_it(sweep, monkeypatch):
    number = next(n for n in range(999) if sweep.mix(0, n)["cipher"] == "speck-32-64")
    chain = shifts.carry_chain
    monkeypatch.setattr(shifts, "carry_chain", lambda e, op, _, *words: chain(e, op, op, *words))
    monkeypatch.setattr(shifts, "rotate_and_add", lambda e, word, *_: word)
    result = outcome_of(sweep, "--first", number, "--count", 1)
    assert result.exit_code == 1
    assert "check failed" in result.output
    assert f"scripts/sweep.py --seed 0 --first {number} --count 1" in result.output


def test_the_mixes_reach_every_mode_keys_and_direction_together(sweep):
    mixes = [sweep.mix(0, number) for number in range(1000)]
    assert len({(mix["mode"], mix["keys"], mix["direction"]) for mix in mixes}) == 7 * 3 * 3
    assert {mix["cipher"] for mix in mixes} == {*sweep.CIPHERS, *sweep.KEY_SIZES}
    parts = [sweep.PARTS[mix["mcu"]] for mix in mixes]
    assert {part.architecture for part in parts} == {p.architecture for p in sweep.PARTS.values()}
