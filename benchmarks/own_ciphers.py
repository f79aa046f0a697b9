"""Measures the models in tests/user_ciphers, which stand for users' own. Writes
own_ciphers.json."""

import json
from pathlib import Path
from typing import Any

import lwcgen
from lwcgen.support.processes import map_in_processes

PATH = Path(__file__).with_name("own_ciphers.json")
MODELS = Path(__file__).parents[1] / "tests/user_ciphers"
NAMES = (
    *("cham64.py", "fantomas.py", "gift128.py", "hight.py", "pride.py", "skinny.py:skinny-64-64"),
    *("skinny_bytes.py", "sm4.py", "twine.py", "xtea.py"),
)


def measure(name: str) -> dict[str, Any]:
    row: dict[str, Any] = {"model": name}
    for goal in ("size", "balanced"):
        report = lwcgen.build(
            str(MODELS / name), optimize=goal, reach="near", require_simavr=True
        ).report
        row |= {"cipher": report["cipher"]}
        row[goal] = {
            "flash": report["flash"],
            "ram": report["ram"],
            "cycles": list(report["cycles"].values()),
            "proof": report["proof"]["verdict"],
        }
    return row


if __name__ == "__main__":
    rows = ",\n".join(map(json.dumps, map_in_processes(measure, NAMES, 2)))
    PATH.write_text(f"[\n{rows}\n]\n")
