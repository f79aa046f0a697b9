"""Shows a search's best cost and bound while it runs, on standard error, and saves it."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lwcgen.errors import InputError
from lwcgen.sbox_search.progress import Progress
from lwcgen.sbox_search.result import Result
from lwcgen.sbox_search.searching import Search
from lwcgen.support.files import STANDARD_OUTPUT, present_contents, refuse_to_replace

if TYPE_CHECKING:  # It loads numpy, which the S-box commands start without.
    from lwcgen.linear_search.circuits.result import LinearResult
    from lwcgen.linear_search.circuits.searching import LinearSearch

_CHECKPOINT_SECONDS = 30

_COMPILING = "Compiling the search loops. This happens once, and the timeout starts after it."

_Saved = TypeVar("_Saved")

resume_option = click.option(
    "--resume",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Go on with the search saved in FILE.",
)
output_option = click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the result as JSON whenever it improves.  [default: the --resume file]",
)


class ProgressDisplay:
    """Prints a line for each improvement and, on a terminal, the running time."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty()
        self._shown: str | None = None

    def show(self, progress: Progress[Any]) -> None:
        best = progress.best
        line = f"{progress.seconds:6.1f} s  none found yet"
        if best is not None:
            line = f"{progress.seconds:6.1f} s  {_standing(best)}"
        self.clear()
        if best is not None and _standing(best) != self._shown:
            self._shown = _standing(best)
            click.echo(line, err=True)
        if progress.stage == "compiling":
            click.echo(_COMPILING, err=True)
        elif progress.stage == "searching" and self._is_live:
            click.echo(
                f"{line[:8]}  searching; Ctrl-C stops and keeps the best", nl=False, err=True
            )

    def clear(self) -> None:
        if self._is_live:
            click.echo("\r\x1b[K", nl=False, err=True)


def refuse_to_lose(
    path: Path,
    kind: str,
    noun: str,
    load: Callable[[Path], _Saved],
    is_same: Callable[[_Saved], bool],
    is_resumed: bool,
) -> None:
    """Protects a saved search, which may have taken hours, from all but its continuation."""
    refuse_to_replace(path, kind)
    if not present_contents(path):
        return
    if not is_same(load(path)):
        raise InputError(f"{path} holds a search for another {noun} or goal. Give -o a new file.")
    if not is_resumed:
        raise InputError(f"{path} holds a search. Go on with --resume {path}, or remove it.")


def run_and_save(search: "Search | LinearSearch", output: Path | None) -> None:
    """It saves at each improvement, and at Ctrl-C."""
    display, path = ProgressDisplay(), None if output == STANDARD_OUTPUT else output
    saved: tuple[str, float] | None = None

    def on_progress(progress: Progress[Any]) -> None:
        nonlocal saved
        display.show(progress)
        if path and (best := progress.best):
            state = _standing(best), progress.seconds // _CHECKPOINT_SECONDS
            if state != saved:
                saved = state
                best.save(path)

    try:
        search.run(on_progress)
    except KeyboardInterrupt:
        display.clear()
        click.echo("Interrupted. This is the best so far.", err=True)
    finally:
        if path and saved and search.best:
            search.best.save(path)


def _standing(best: "Result | LinearResult") -> str:
    cost = best.goal.cost if isinstance(best, Result) else best.measure
    # Once a depth is minimal, the search goes on for a smaller circuit.
    size = f" in {len(best.circuit.gates)} gates" if cost == "depth" else ""
    size += f" with {best.circuit.and_count} nonlinear" if cost == "and-depth" else ""
    return (
        f"{cost} {best.cost}{size} ({best.found_by}), at least {best.lower_bound} ({best.bound_by})"
    )
