"""`lwcgen sbox search`."""

from contextlib import suppress
from typing import Any

import click

from lwcgen.cli.sbox_input import sbox_input
from lwcgen.cli.sbox_options import effort_options, goal_options
from lwcgen.sbox_search.effort import Effort
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.reading import Reading
from lwcgen.sbox_search.searching import Search


@click.command("search")
@sbox_input
@click.option("--inverse", is_flag=True, help="Search for the inverse of SBOX.")
@goal_options
@effort_options
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    reading: Reading, inverse: bool, stated: dict[str, Any], effort: Effort, as_json: bool
) -> None:
    """Find a small circuit for an S-box, and prove a lower bound."""
    sbox = reading.sbox.inverse() if inverse else reading.sbox
    search = Search(sbox, Goal(**stated), effort)
    with suppress(KeyboardInterrupt):
        search.run()
    result = search.result()
    click.echo(result.dumps().rstrip() if as_json else result)
