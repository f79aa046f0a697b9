"""Runs the races of races.csv, and prints the table of docs/results.md."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    print("| Cipher | Scenario | Rival's flash | Rival's cycles | Flash | RAM | Cycles | Saved |")
    print("| --- | --- | --: | --: | --: | --: | --: | --: |")
    for race in csv.DictReader(Path(__file__).with_name("races.csv").read_text().splitlines()):
        options = race["options"].split()
        budget = ["--max-flash", race["max_flash"], "--max-ram", race["max_ram"]]
        with tempfile.TemporaryDirectory() as folder:
            command = ["lwcgen", "build", race["cipher"], *options, *budget, "-o", folder]
            output = subprocess.check_output(
                [sys.executable, "-m", *command, "--json", "--require-simavr"]
            )
        report, rival = json.loads(output), int(race["rival_cycles"])
        cycles = sum(report["cycles"].values())
        cells = [
            race["cipher"],
            options[options.index("--scenario") + 1],
            *(f"{n:,}" for n in (int(race["max_flash"]), rival, report["flash"], report["ram"])),
            f"{cycles:,}",
            f"{1 - cycles / rival:.0%}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
