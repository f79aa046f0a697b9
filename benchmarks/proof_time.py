"""Times `lwcgen verify` on every file in generated/, and on every race's build. Prints a table."""

import json
import tempfile
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from measuring import Usage, run_lwcgen

from lwcgen.building import build as building
from lwcgen.building.rivals import all_races
from lwcgen.ciphers import find_cipher
from lwcgen.codegen.compiler import Compiler
from lwcgen.codegen.recipe import Piece
from lwcgen.targets.registry import target_for

ROOT = Path(__file__).parents[1]


def verified(files: Path) -> Usage:
    """The command fails unless its verdict is `proved`."""
    (assembly,) = files.glob("*.S")
    return run_lwcgen(["verify", str(assembly)], files)


def rekeyed() -> dict[str, Usage]:
    usages = {}
    for report in sorted(ROOT.glob("generated/*-2/*.json")):
        key = "5a" * find_cipher(json.loads(report.read_text())["cipher"]).key.size
        with tempfile.TemporaryDirectory() as folder:
            arguments = ["rekey", str(report), "--key", key, "-o", folder]
            usages[report.parent.name] = run_lwcgen(arguments, Path(folder))
    return usages


def race_usages() -> dict[str, Usage]:
    recorded: list[Any] = json.loads((ROOT / "benchmarks/baseline.json").read_text())["races"]
    usages = {}
    for race, record in zip(all_races(), recorded, strict=True):
        compiled = Compiler(target_for(race.job)).compile(
            [Piece.from_json(p) for p in record["recipe"]]
        )
        with (
            patch.object(building, "best_build", return_value=compiled),
            tempfile.TemporaryDirectory() as folder,
        ):
            building.build(race.cipher, **race.arguments, optimize="speed").write(folder)
            usages[race.name] = verified(Path(folder))
    return usages


def row(title: str, usages: dict[str, Usage]) -> str:
    slowest = max(usages, key=lambda name: usages[name].seconds)
    cells = (
        f"{len(usages)} {title}",
        f"{median(usage.seconds for usage in usages.values()):.1f} s",
        f"{usages[slowest].seconds:.1f} s, {slowest}",
        f"{max(usage.megabytes for usage in usages.values()):.0f} MB",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Proved | Median | Slowest | Most memory |\n| --- | --: | --: | --: |")
    generated = {folder.name: verified(folder) for folder in sorted(ROOT.glob("generated/*-[12]"))}
    print(row("files in `generated/`", generated), flush=True)
    print(row("of those, given a new key by `rekey`", rekeyed()), flush=True)
    print(row("races' builds", race_usages()))
