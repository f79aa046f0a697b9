"""What a comparison found: a table for each job, with a row for each cipher."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

from lwcgen.bench.front import Point
from lwcgen.bench.merit import Supply, figures_of_merit, rank
from lwcgen.building.published import Published
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.registry import machine_for

Status = Literal["built", "does not fit", "not supported", "failed verification"]


class Measured(NamedTuple):
    """The figures of a verified build, from its report."""

    flash: int
    ram: int
    cycles: int
    """Of the functions that the job times."""
    key_schedule_cycles: int | None = None
    encrypt_cycles: int | None = None
    decrypt_cycles: int | None = None
    proof: str | None = None
    known_answers: int = 0
    secret_table_indexes: bool = False
    secret_skips: bool = False
    method: str = ""


@dataclass(frozen=True)
class Row:
    cipher: str
    """A built-in name, or the path of a user's file."""
    title: str
    block_bits: int
    key_bits: int
    message_bytes: int
    timed_bytes: int
    """The message's, once for each direction."""
    buffer_bytes: int
    """The caller's data, key, and IV or counter."""
    command: str
    warning: str | None = None
    status: Status = "built"
    reason: str | None = None
    """Why there is no build."""
    measured: Measured | None = None
    front: list[Point] = field(default_factory=list)
    published: list[Published] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return self.status
        return "proved" if self.measured.proof == "proved" else "tested"


class Scores(NamedTuple):
    ram_with_buffers: int
    cycles_per_byte: float
    figure_of_merit: float
    rank: float
    estimated_nj_per_byte: float


@dataclass(frozen=True)
class Table:
    name: str
    """Fit for a file's name: `scenario-1`."""
    work: str
    """What every row does, in words."""
    timed: str
    options: Mapping[str, Any]
    """Those of `lwcgen build` that every row shares."""
    rows: Sequence[Row]

    @property
    def title(self) -> str:
        words = self.name.replace("-", " ")
        return words.upper() if len(words) == 3 else words.capitalize()

    @property
    def is_modelled(self) -> bool:
        return machine_for(find_part(self.options["mcu"])).modelled_core is not None

    @property
    def part(self) -> str:
        """The chip's name as its maker writes it: ATmega328P."""
        return re.sub("MEGA|TINY", lambda kind: kind[0].lower(), self.options["mcu"].upper())

    def scored(self, supply: Supply) -> list[tuple[Row, Scores | None]]:
        """The rows with their scores: the best Figure of Merit first, and those unbuilt last."""
        built = [(row, row.measured) for row in self.rows if row.measured]
        # Time is taken per byte, as block sizes may make the messages differ in length.
        costs = [
            (m.flash, m.ram + row.buffer_bytes, m.cycles / row.timed_bytes) for row, m in built
        ]
        scored = [
            (row, Scores(ram, time, merit, rank(flash, m.ram, time), supply.nanojoules(time)))
            for (row, m), (flash, ram, time), merit in zip(
                built, costs, figures_of_merit(costs), strict=True
            )
        ]
        scored.sort(key=lambda pair: pair[1].figure_of_merit)
        return [*scored, *((row, None) for row in self.rows if not row.measured)]


class Standing(NamedTuple):
    """A cipher's Figure of Merit in each table, and their mean if it has them all."""

    row: Row
    merits: list[float | None]
    mean: float | None


@dataclass(frozen=True)
class Comparison:
    command: str
    tables: Sequence[Table]
    """Each has the same ciphers, in the same order."""
    supply: Supply
    current_is_default: bool = True

    @property
    def rows(self) -> list[Row]:
        return [row for table in self.tables for row in table.rows]

    def standings(self) -> list[Standing]:
        by_table = [
            {row.cipher: scores.figure_of_merit for row, scores in t.scored(self.supply) if scores}
            for t in self.tables
        ]
        standings = []
        for row in self.tables[0].rows:
            merits = [table.get(row.cipher) for table in by_table]
            mean = fmean(filter(None, merits)) if all(merits) else None
            standings.append(Standing(row, merits, mean))
        return sorted(standings, key=lambda standing: standing.mean or float("inf"))
