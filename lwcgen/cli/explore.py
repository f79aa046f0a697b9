"""`lwcgen explore`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any

import click

from lwcgen.bench.front import Front, points_of
from lwcgen.building.options import Options
from lwcgen.building.published import published_figures
from lwcgen.building.request import Request, make_request
from lwcgen.cli.build_options import BUILD_CONTEXT, build_options, chosen_key
from lwcgen.cli.places import announce, folder
from lwcgen.errors import InputError
from lwcgen.explore.choose import Choice
from lwcgen.explore.cost import SCORES
from lwcgen.explore.remembered import chooser_for
from lwcgen.support.files import STANDARD_OUTPUT, refuse_to_replace, write_files
from lwcgen.support.images import image_bytes, image_format
from lwcgen.targets.registry import target_for

_FILES = ("front.csv", "front.json", "front.svg", "front.png")
_SECONDS_BETWEEN_LINES = 5


@click.command("explore", context_settings=BUILD_CONTEXT)
@build_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of the table.")
@click.option("--csv", "csv_path", type=Path, metavar="FILE", help="Save the front as CSV.")
@click.option("--plot", type=Path, metavar="FILE", help="Save a plot, as .svg or .png.")
@click.option("-o", "--output", type=folder, metavar="DIR", help=f"Save {', '.join(_FILES)}.")
@click.pass_context
def command(
    context: click.Context,
    /,
    as_json: bool,
    csv_path: Path | None,
    plot: Path | None,
    output: Path | None,
    **options: Any,
) -> None:
    """Show the fastest build of CIPHER for every amount of flash, and the command for each."""
    key = chosen_key(context, options)
    cipher, _ = options.pop("cipher"), options.pop("key")
    options["strategy"] = options["strategy"] or "auto"
    request = make_request(cipher, Options(**options), key)
    wanted = [(output / name, name.partition(".")[2]) for name in _FILES] if output else []
    wanted += [(csv_path, "csv")] if csv_path else []
    wanted += [(plot, image_format(plot))] if plot else []
    wanted += [(STANDARD_OUTPUT, "json")] if as_json else []
    formats = dict(wanted)
    for path, format in wanted:
        if formats[path] != format:
            place = "standard output" if path == STANDARD_OUTPUT else path
            raise InputError(f"{format} and {formats[path]} cannot both go to {place}. Drop one.")
        refuse_to_replace(path, "front")

    choices = list(_with_progress(request))[::-1]
    front = Front(request.job, points_of(request, choices))
    write_files({path: _contents(front, format) for path, format in formats.items()})
    if STANDARD_OUTPUT in formats:
        return
    goal = options["optimize"] or "balanced"
    best = min(choices, key=lambda choice: SCORES[goal](choice.cost))
    marked = sum(point.flash <= best.cost.flash for point in front.points) - 1
    click.echo("\n".join(_table(front, marked, goal)))
    announce(*formats, err=False)


def _with_progress(request: Request) -> Iterator[Choice]:
    """A terminal gets one line that changes, and a log a line now and then."""
    is_live, started = sys.stderr.isatty(), monotonic()
    click.echo("Estimating recipes.", err=True)
    shown = started
    for count, choice in enumerate(chooser_for(target_for(request.job)).front(request.budget), 1):
        line = f"{monotonic() - started:3.0f} s  point {count}, down to {choice.cost.flash:,} B"
        if is_live:
            click.echo(f"\r\x1b[K{line}", nl=False, err=True)
        elif monotonic() - shown > _SECONDS_BETWEEN_LINES:
            click.echo(line, err=True)
            shown = monotonic()
        yield choice
    if is_live:
        click.echo("\r\x1b[K", nl=False, err=True)


def _contents(front: Front, format: str) -> str | bytes:
    if format in ("csv", "json"):
        return front.to_csv() if format == "csv" else front.to_json()
    return image_bytes(front.plot(), format, "front")


def _table(front: Front, marked: int, goal: str) -> Iterator[str]:
    yield f"{front.job.title()}. Cycles are those of {front.timed}."
    yield f"{'Flash':>7} {'RAM':>5} {'Cycles':>9}     Command"
    for number, point in enumerate(front.points):
        marks = " *"[number == marked] + " T"[point.secret_table_indexes]
        yield f"{point.flash:>7,} {point.ram:>5,} {point.cycles:>9,} {marks}  {point.command}"
    yield f"* the best of these for --optimize {goal}"
    if any(point.secret_table_indexes for point in front.points):
        yield "T secrets index S-box tables; --strategy bitsliced leaves these out"
    for rival in published_figures(front.job):
        within = [point.cycles for point in front.points if point.flash <= rival.flash]
        ours = f"{within[-1]:,} here" if within else "nothing here is as small"
        terms = f". For like terms add {' '.join(rival.like_terms)}" if rival.like_terms else ""
        yield f"{rival.name}: {rival.cycles:,} cycles in {rival.flash:,} B; {ours}{terms}"
