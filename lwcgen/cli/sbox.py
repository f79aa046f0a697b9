"""`lwcgen sbox`: the S-box workbench."""

import click

from lwcgen.cli import sbox_analyze, sbox_export, sbox_search


@click.group("sbox", commands=[sbox_analyze.command, sbox_search.command, sbox_export.command])
def command() -> None:
    """Analyse S-boxes, and search for small circuits."""
