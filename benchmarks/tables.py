"""Writes the figures in this folder's JSON files between the marks in the manual."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from lwcgen.building.rivals import all_races
from lwcgen.ciphers import find_cipher

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")

_FORMS = ("low-flash", "low-ram", "fast")
_HEADLINES = {
    "ascon-128": "Ascon-AEAD128, seal 128 B",
    "aes-ccm-128": "AES-CCM, seal 128 B",
    "prince-s2": "PRINCE, CTR on 16 B",
    "prince-s2-bitsliced": "PRINCE, CTR on 16 B, bitsliced",
    "prince-s1": "PRINCE, CBC on 128 B both ways",
    "led-s2-bitsliced": "LED-128, CTR on 16 B",
    "rectangle-s2-fast": "RECTANGLE-128, CTR on 16 B",
    "speck-s1": "SPECK-64/128, CBC on 128 B both ways",
    "simon-s1": "SIMON-64/128, CBC on 128 B both ways",
    "present-c": "PRESENT-80, encrypt a block",
    "lea-128-speed": "LEA-128, encrypt a block",
    "aes-c": "AES-128, a block each way",
}
_FIRST_TABLE = ("prince", "led", "rectangle", "simon", "speck")

Race = Mapping[str, Any]


def table(heading: str, rows: Iterable[Iterable[object]], text_columns: int = 1) -> str:
    columns = heading.split(", ")
    rule = ["---"] * text_columns + ["--:"] * (len(columns) - text_columns)
    cells = ([f"{c:,}" if isinstance(c, int) else str(c) for c in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in (columns, rule, *cells))


def saved(race: Race) -> str:
    return f"{1 - race['cycles'] / race['rival_cycles']:.0%}"


def race_table(races: Iterable[Race]) -> str:
    fields = ("name", "rival", "max_flash", "rival_cycles", "flash", "ram", "cycles")
    return table(
        "Race, Rival, Budget, Rival's cycles, Flash, RAM, Cycles, Saved",
        ((*(race[field] for field in fields), saved(race)) for race in races),
        text_columns=2,
    )


def fits(race: Race) -> bool:
    return bool(race["flash"] <= race["max_flash"])


def grid_cell(race: Race) -> str:
    cycles = f"{race['cycles']:,} / {race['rival_cycles']:,}"
    if fits(race):
        return f"{cycles} in {race['max_flash']} B"
    return f"**lost:** {cycles}, but {race['flash']} B for {race['max_flash']}"


def models_alone() -> str:
    rows = json.loads((ROOT / "benchmarks/models_alone.json").read_text())
    with_kernels = [row for row in rows if row["has_kernels"]]
    slower, of_those = (
        geometric_mean(max(1, row["alone"] / row["best"]) for row in each)
        for each in (rows, with_kernels)
    )
    leads = {row["cipher"]: min(row["avr-gcc"].values()) / row["alone"] for row in rows}
    least = min(leads, key=leads.__getitem__)
    main_variants = {find_cipher(row["cipher"].split("-")[0]).name for row in rows}
    shown = [row for row in rows if row["has_kernels"] or row["cipher"] in main_variants]
    return table(
        "Cipher, With kernels, Model alone, avr-gcc -O2, avr-gcc -Os",
        (
            (r["cipher"], r["best"] if r["has_kernels"] else "", r["alone"], *r["avr-gcc"].values())
            for r in shown
        ),
    ) + (
        f"\nIn the geometric mean, a model alone takes {slower:.2f} times the cycles of the faster "
        f"build over all {len(rows)} variants, and {of_those:.2f} times over the "
        f"{len(with_kernels)} that have kernels. It beats avr-gcc for "
        f"{sum(lead > 1 for lead in leads.values())} of them, by {leads[least]:.2f} times at the "
        f"least ({least}) and {geometric_mean(leads.values()):.1f} in the mean.\n"
    )


def own_ciphers() -> str:
    rows = json.loads((ROOT / "benchmarks/own_ciphers.json").read_text())
    return table(
        "Cipher, Least flash, Balanced flash, RAM, Key schedule, Encrypt, Decrypt",
        (
            (row["cipher"], row["size"]["flash"], own["flash"], own["ram"], *own["cycles"])
            for row in rows
            for own in [row["balanced"]]
        ),
    )


def sections() -> dict[str, str]:
    listed = json.loads((ROOT / "benchmarks/baseline.json").read_text())["races"]
    races: dict[str, Race] = {race["name"]: race for race in listed}
    in_grid = [name for name in races if races[name]["rival"].startswith("Beaulieu")]
    sizes = [name.removesuffix("-fast") for name in in_grid if name.endswith("-fast")]
    verdicts = [race["verdict"] for race in races.values()]
    nsa = [
        race for name, race in races.items() if name.startswith(("simon", "speck")) and fits(race)
    ]
    mean = geometric_mean(race["cycles"] / race["rival_cycles"] for race in nsa)
    authenticated = [race.name for race in all_races() if race.times_messages]
    listed_singly = [race for name, race in races.items() if name not in in_grid + authenticated]
    first = [race for race in listed_singly if race["name"].startswith(_FIRST_TABLE)]
    return {
        "score": f"Of {len(races)} races, lwcgen wins {verdicts.count('win')}, ties "
        f"{verdicts.count('tie')} and loses {verdicts.count('loss')}.\n",
        "headlines": table(
            "Job, Flash budget, Hand-written, lwcgen, Saved",
            (
                (
                    job,
                    *(races[n][f] for f in ("max_flash", "rival_cycles", "cycles")),
                    saved(races[n]),
                )
                for n, job in _HEADLINES.items()
            ),
        ),
        "alone": models_alone(),
        "own": own_ciphers(),
        "authenticated": race_table(races[name] for name in authenticated),
        "races": race_table(first),
        "others": race_table(race for race in listed_singly if race not in first),
        "grid": table(
            "Cipher, Low-flash, Low-RAM, Fast",
            ((size, *(grid_cell(races[f"{size}-{form}"]) for form in _FORMS)) for size in sizes),
        )
        + f"\nOver the {len(nsa)} SIMON and SPECK races that fit, in both tables, the geometric "
        f"mean of our cycles to the rival's is {mean:.3f}.\n",
    }


def filled(page: str) -> str:
    made = sections()
    marked = r"(<!-- (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda mark: mark[1] + made[mark[2]] + mark[3], page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text()))
