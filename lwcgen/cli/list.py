"""`lwcgen list`."""

import json

import click

from lwcgen.ciphers import CIPHERS
from lwcgen.kernels import kernels_of


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def command(as_json: bool) -> None:
    """List the ciphers that can be built."""
    if as_json:
        entries = [
            {
                "name": name,
                "block_bytes": cipher.block.size,
                "key_bytes": cipher.key.size,
                "kernels": [kernel.name for kernel in kernels_of(cipher)],
            }
            for name, cipher in CIPHERS.items()
        ]
        click.echo(json.dumps(entries, indent=2))
        return
    click.echo(f"{'Cipher':<15}{'Block':>9}{'Key':>10}  Kernels")
    for name, cipher in CIPHERS.items():
        kernels = ", ".join(k.name for k in kernels_of(cipher)) or "none: built from its model"
        click.echo(
            f"{name:<15}{8 * cipher.block.size:>4} bits{8 * cipher.key.size:>5} bits  {kernels}"
        )
