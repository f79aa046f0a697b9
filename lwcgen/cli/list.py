"""`lwcgen list`."""

import json

import click

from lwcgen.ciphers import CIPHERS, KEY_SIZES, SPONGES, size_warning
from lwcgen.ir.cipher import Cipher
from lwcgen.kernels import kernels_of


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def command(as_json: bool) -> None:
    """List the ciphers that can be built, with their sizes and security standing."""
    if as_json:
        entries = [
            {
                "name": name,
                "block_bytes": _block_bytes(cipher),
                "key_bytes": cipher.key.size,
                "standing": cipher.standing,
                "warning": size_warning(cipher),
                "kernels": [kernel.name for kernel in kernels_of(cipher)],
            }
            for name, cipher in (CIPHERS | SPONGES).items()
        ]
        click.echo(json.dumps(entries, indent=2))
        return
    click.echo(f"{'Cipher':<17}{'Block':>5}{'Key':>5}    Standing")
    for name, cipher in (CIPHERS | SPONGES).items():
        sizes = f"{8 * _block_bytes(cipher):>5}{8 * cipher.key.size or '-':>5}"
        click.echo(f"{name:<17}{sizes}  {'!' if size_warning(cipher) else ' '} {cipher.standing}")
    click.echo("\nSizes are in bits. ! marks a block under 64 bits or a key under 112.")
    click.echo("Standings may lag public cryptanalysis, and ignore mere speed-ups of brute force.")
    for name, ciphers in KEY_SIZES.items():
        click.echo(f"{name} builds one routine for {', '.join(c.name for c in ciphers)}.")
    click.echo("The path of your own cipher's file works like a name. `lwcgen new` writes one.")


def _block_bytes(cipher: Cipher) -> int:
    return cipher.sponge.rate if cipher.sponge else cipher.block.size
