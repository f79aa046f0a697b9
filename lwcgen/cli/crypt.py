"""`lwcgen encrypt`, `decrypt`, `tag` and `hash`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lwcgen.building import authenticating, encrypting
from lwcgen.cli.build_options import BUILD_CONTEXT, chosen_key, key_options, together
from lwcgen.errors import InputError
from lwcgen.keys.reading import parse_bytes
from lwcgen.support.files import refuse_to_replace, write_files

_LONGEST_TAG = 16
_message = together(
    click.argument("cipher"),
    click.option("--data", metavar="HEX", help="The data, in memory order."),
    click.option("-i", "--input", "source", metavar="FILE", help="Raw bytes instead. - is stdin."),
    click.option(
        "-o", "--output", type=Path, metavar="FILE", help="Raw bytes, to a new file. - is stdout."
    ),
)
_tag_bytes = click.option("--tag-bytes", type=int, metavar="N", help="As for `lwcgen build`.")


def _crypting(run: Callable[..., bytes]) -> click.Command:
    @click.command(
        run.__name__,
        context_settings=BUILD_CONTEXT,
        help=f"{run.__name__.capitalize()} on this computer, with the bytes of generated code."
        "\n\nWith CCM, EAX and Ascon, the tag follows the ciphertext. A forged message gives no "
        "output, and the exit status 1.",
    )
    @_message
    @key_options
    @click.option("--mode", metavar="MODE", help="block, cbc, ccm, ctr, eax, ecb. [default: block]")
    @click.option("--iv", metavar="HEX", help="For CBC.")
    @click.option("--counter", metavar="HEX", help="The first counter block, for CTR.")
    @click.option("--counter-bytes", type=int, metavar="N", help="As for `lwcgen build`.")
    @click.option("--nonce", metavar="HEX", help="For CCM, EAX and Ascon.")
    @click.option("--ad", metavar="HEX", help="Their associated data. [default: none]")
    @_tag_bytes
    @click.pass_context
    def command(context: click.Context, /, **options: Any) -> None:
        _deliver(run, **_with_key(context, options))

    return command


encrypt, decrypt = _crypting(encrypting.encrypt), _crypting(encrypting.decrypt)


@click.command(context_settings=BUILD_CONTEXT)
@_message
@key_options
@_tag_bytes
@click.option("--check", metavar="HEX", help="Exit with 1 unless this tag is right.")
@click.pass_context
def tag(context: click.Context, /, check: str | None, **options: Any) -> None:
    """Make or check a CMAC tag on this computer."""
    options = _with_key(context, options)
    if check is None:
        return _deliver(authenticating.tag, **options)
    if options.pop("output"):
        raise InputError("--check writes nothing. Drop --output.")
    data = _data(options.pop("data"), options.pop("source"))
    authenticating.check_tag(data=data, received=check, **options)
    return click.echo("The tag is right.")


@click.command("hash")
@_message
@click.option("--out-bytes", type=int, metavar="N", help="For ascon-xof128. [default: 32]")
def hash_(**options: Any) -> None:
    """Hash on this computer, with ascon-hash256 or ascon-xof128."""
    _deliver(authenticating.digest, **options)


def _with_key(context: click.Context, options: dict[str, Any]) -> dict[str, Any]:
    if (key := chosen_key(context, options)) is None:
        raise InputError(f"{context.info_name} needs a key. Give --key or --key-file.")
    return options | {"key": key}


def _deliver(
    run: Callable[..., bytes],
    data: str | None,
    source: str | None,
    output: Path | None,
    **options: Any,
) -> None:
    if output:
        refuse_to_replace(output, None)
    result = run(data=_data(data, source), **options)
    if output:
        write_files({output: result}, private=[output])
    else:
        click.echo(result.hex())


def _data(digits: str | None, source: str | None) -> bytes:
    if digits is not None and source is None:
        return parse_bytes(digits, "data")
    if source is None or digits is not None:
        raise InputError("give the data once: with --data, or with --input.")
    try:
        with click.open_file(source, "rb") as file:
            return bytes(file.read(encrypting.MAX_DATA_BYTES + _LONGEST_TAG + 1))
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}. Check its path.") from None
