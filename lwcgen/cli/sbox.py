"""`lwcgen sbox`: the S-box workbench."""

import click

from lwcgen.cli import (
    sbox_analyze,
    sbox_batch,
    sbox_catalogue,
    sbox_dimacs,
    sbox_export,
    sbox_search,
)

_MODULES = (sbox_analyze, sbox_batch, sbox_catalogue, sbox_dimacs, sbox_export, sbox_search)


@click.group("sbox", commands=[module.command for module in _MODULES])
def command() -> None:
    """Analyse S-boxes, and search for small circuits."""
