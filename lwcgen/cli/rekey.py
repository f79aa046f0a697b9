"""`lwcgen rekey`."""

from pathlib import Path
from typing import Any

import click

from lwcgen.building.rekeying import rekey
from lwcgen.building.stored_report import read_report
from lwcgen.cli.build_options import BUILD_CONTEXT, chosen_key, key_options, output_options
from lwcgen.cli.build_summary import deliver
from lwcgen.errors import InputError


@click.command("rekey", context_settings=BUILD_CONTEXT)
@click.argument("report", type=Path)
@click.option("--cipher", metavar="FILE", help="The cipher's Python file, if the build had one.")
@key_options
@output_options
@click.pass_context
def command(
    context: click.Context, /, report: Path, output: Path | None, as_json: bool, **options: Any
) -> None:
    """Bake a new key into the build that REPORT, its P.json, describes."""
    named = options["cipher"]
    options["cipher"] = read_report(report).found_cipher(named)
    options["key"], options["cipher"] = chosen_key(context, options), named
    if options["key"] is None:
        raise InputError("rekey needs a key. Give --key or --key-file.")
    deliver(rekey(report, **options), output, as_json)
