"""`lwcgen linear`: circuits of XORs for a matrix."""

from pathlib import Path

import click

from lwcgen.cli.choice import NearestChoice
from lwcgen.cli.places import announce
from lwcgen.cli.sbox_export import export_options, parse_registers
from lwcgen.cli.sbox_options import budget_options
from lwcgen.cli.search_progress import output_option, refuse_to_lose, resume_option, run_and_save
from lwcgen.linear_search.circuits import LinearResult, catalogue, export_file
from lwcgen.linear_search.circuits.matrices import KNOWN, as_matrix
from lwcgen.linear_search.circuits.result import COSTS
from lwcgen.linear_search.circuits.searching import LinearSearch
from lwcgen.sbox_search.effort import Effort
from lwcgen.sbox_search.export import format_for
from lwcgen.support.files import STANDARD_OUTPUT
from lwcgen.support.wording import counted

_FILE = click.Path(path_type=Path)


@click.group("linear")
def command() -> None:
    """Search for short circuits of XORs."""


@command.command()
@click.argument("source", metavar="MATRIX")
@click.option(
    "--cost",
    type=NearestChoice(COSTS),
    help="xor; in-place (each XOR overwrites an operand); depth.  [default: xor]",
)
@click.option("--max-depth", type=int, metavar="N", help="Depth cap, in gates.")
@budget_options
@resume_option
@output_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def search(
    source: str,
    cost: str | None,
    max_depth: int | None,
    effort: Effort,
    resume: Path | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Find a circuit of few XORs for a matrix of up to 64 by 64.

    MATRIX is a known name (aes-mixcolumns), or a file with a row of 0s and 1s for each output,
    input 0 first. The search ends at the bound, at the timeout, or at Ctrl-C, and keeps the best.
    """
    matrix, start = as_matrix(source), LinearResult.load(resume) if resume else None
    cost, output = cost or (start.measure if start else "xor"), output or resume
    max_depth = start.max_depth if start and max_depth is None else max_depth
    if output:
        wanted = matrix, cost, max_depth
        refuse_to_lose(
            output,
            "linear-search",
            "matrix",
            LinearResult.load,
            lambda saved: (saved.matrix, saved.measure, saved.max_depth) == wanted,
            output == resume,
        )
    running = LinearSearch(matrix, cost, max_depth, effort, start)
    try:
        run_and_save(running, output)
    finally:  # What could not be saved is still shown.
        is_json = as_json or output == STANDARD_OUTPUT
        click.echo(running.best.dumps().rstrip() if is_json else _describe(running.best))


@command.command()
@click.argument("saved", metavar="RESULT", type=_FILE)
@export_options
def export(
    saved: Path, format: str | None, output: Path, symbol: str | None, registers: str | None
) -> None:
    """Write the circuit that a search saved, in any format of `lwcgen sbox export`."""
    format = format or ("c" if output == STANDARD_OUTPUT else format_for(output, None))
    chosen = parse_registers(registers or "", paired=format == "avr-pair")
    export_file(LinearResult.load(saved), output, format, symbol=symbol, registers=chosen)
    announce(output, err=True)


@command.command("catalogue")
def list_known() -> None:
    """List the known matrices, their stored circuits, and the commands that find those again."""
    for name, matrix in KNOWN.items():
        click.echo(f"{name}, {matrix.outputs} by {matrix.inputs}")
        for found_by, result in catalogue.entries(matrix).items():
            click.echo(f"  {_facts(result)}: {found_by}")


def _facts(result: LinearResult) -> str:
    xors = result.program.cost if result.program else len(result.circuit.gates)
    where = " in place" if result.program else ""
    return f"{counted(xors, 'XOR')}{where}, depth {result.circuit.depth}"


def _describe(result: LinearResult) -> str:
    return (
        f"\nCost ({result.measure}): {result.cost}, {result.verdict}\n{_facts(result)}. Checked on "
        f"every basis vector. The bound comes from algebra.\n\n{result.listing()}"
    )
