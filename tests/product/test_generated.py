"""generated/ is what the code emits today. `make generated` rewrites it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

GENERATED = Path(__file__).parents[2] / "generated"
MAIN_VARIANTS = ("prince", "led-128", "rectangle-128", "simon-64-128", "speck-64-128")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("scenario", [1, 2])
@pytest.mark.parametrize("cipher", MAIN_VARIANTS)
def test_the_rebuild_command_gives_the_same_bytes(cipher, scenario, tmp_path):
    committed = GENERATED / f"{cipher}-scenario-{scenario}"
    (report,) = committed.glob("*.json")
    command = json.loads(report.read_text())["command"]
    assert command == f"lwcgen build {cipher} --scenario {scenario}"
    rebuild = [sys.executable, "-m", *command.split(), "--require-simavr"]
    subprocess.run(rebuild, cwd=tmp_path, check=True, capture_output=True)
    assert files_in(tmp_path / "generated" / committed.name) == files_in(committed)
