"""`lwcgen build`."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import click

from lwcgen import job
from lwcgen.building import build
from lwcgen.ciphers import find_cipher
from lwcgen.cli.choice import NearestChoice
from lwcgen.errors import InputError
from lwcgen.key_input import read_key_file
from lwcgen.targets.avr.parts import PARTS
from lwcgen.verify.toolchain import INSTALL_HINT


def _choice(literal: object) -> NearestChoice:
    return NearestChoice(get_args(literal))


@click.command("build", context_settings={"allow_extra_args": True, "max_content_width": 100})
@click.argument("cipher")
@click.option(
    "--scenario",
    type=NearestChoice([str(number) for number in job.SCENARIOS]),
    help="0: one block. 1: CBC on 128 bytes, keys in RAM. 2: CTR on 16 bytes, keys in flash. "
    "Other options override it.",
)
@click.option("--mode", type=_choice(job.Mode), help="[default: block]")
@click.option("--length", type=int, metavar="BYTES", help="The length of each message.")
@click.option("--direction", type=_choice(job.Direction), help="[default: both]")
@click.option("--keys", type=_choice(job.Keys), help="Where round keys are kept. [default: ram]")
@click.option("--key", metavar="HEX", help="The key to bake in, in memory order.")
@click.option("--key-file", type=Path, metavar="PATH", help="The same, from a file: hex or raw.")
@click.option(
    "--counter-bytes", type=int, metavar="N", help="CTR counts in the last N bytes. [default: all]"
)
@click.option("--mcu", default="atmega128", metavar="NAME", help=f"{', '.join(PARTS)}.")
@click.option(
    "--abi",
    type=_choice(job.Abi),
    default="c",
    help="bare preserves no register, as papers count. [default: c]",
)
@click.option("--max-flash", type=int, metavar="N", help="A hard budget in bytes.")
@click.option("--max-ram", type=int, metavar="N", help="A hard budget: round keys and stack.")
@click.option(
    "--optimize", type=_choice(job.Goal), help="[default: speed with a budget, else balanced]"
)
@click.option(
    "--strategy",
    type=_choice(job.Strategy),
    default="auto",
    help="bitsliced lets no secret steer a skip, a branch or an address.",
)
@click.option("--prefix", metavar="P", help="For file names and symbols. [default: the cipher]")
@click.option("-o", "--output", type=Path, metavar="DIR", help="[default: under generated/]")
@click.option("--json", "as_json", is_flag=True, help="Print the report instead of the summary.")
@click.option("--require-simavr", is_flag=True, help="Fail if avr-gcc or simavr is missing.")
@click.pass_context
def command(
    context: click.Context,
    /,
    cipher: str,
    scenario: str | None,
    key: str | bytes | None,
    key_file: Path | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Generate CIPHER as AVR assembly with a C header, and verify it under simavr."""
    if context.args:
        # They are not shown, as they may be the rest of a key.
        raise InputError("build takes one cipher. Put quotes around a value that has spaces.")
    if key_file is not None:
        if key is not None:
            raise InputError("--key and --key-file both give the key. Drop one.")
        key = read_key_file(find_cipher(cipher), key_file)
    if sys.stderr.isatty():
        click.echo("Building. The first search for a recipe takes some seconds.", err=True)
    result = build(cipher, scenario=None if scenario is None else int(scenario), key=key, **options)
    folder = output or Path("generated", result.name)
    result.write(folder)
    if result.report["checked"]["by"] != "simavr":
        missing = (
            "avr-gcc or simavr is missing, so only the built-in interpreter checked this build"
        )
        click.echo(f"Warning: {missing}. {INSTALL_HINT}", err=True)
    if as_json:
        click.echo(json.dumps(result.report, indent=2))
        return
    click.echo(result.report["title"])
    rows = [*_summary(result.report), ("Wrote", f"{folder}: {', '.join(result.files)}")]
    for label, text in rows:
        click.echo(f"  {label:<10} {text}")


def _summary(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Method", report["method"]
    yield "Flash", f"{report['flash']:,} B"
    keys = f"{report['round_key_bytes']} B of round keys, " if report["round_key_bytes"] else ""
    yield "RAM", f"{report['ram']:,} B ({keys}{max(report['stack'].values())} B of stack)"
    total = sum(report["cycles"].values())
    rows = {**report["cycles"], **({"in all": total} if len(report["cycles"]) > 1 else {})}
    for row, (name, cycles) in enumerate(rows.items()):
        yield "" if row else "Cycles", f"{cycles:>{len(f'{total:,}')},}  {name}"
    for row, figure in enumerate(report["published"]):
        cycles, flash = total / figure["cycles"], report["flash"] / figure["flash"]
        ratios = f"{cycles:.0%} of the cycles in {flash:.0%} of the flash"
        text = f"{figure['cycles']:,} cycles in {figure['flash']:,} B ({figure['name']})"
        yield "" if row else "Published", f"{text}; this takes {ratios}"
    if report["published"] and (like_terms := report["published"][0]["like_terms"]):
        yield "", f"The paper's code does less; for like terms add {' '.join(like_terms)}"
    checked = report["checked"]
    carries = f", {checked['counter_carries']} counter carries" * bool(checked["counter_carries"])
    machine = "under simavr" if checked["by"] == "simavr" else "by the interpreter alone"
    inputs = f"{checked['known_answers']} known answers, {checked['random_inputs']} random inputs"
    yield "Checked", f"{machine}: {inputs}{carries},"
    yield "", "calling convention, memory bounds, constant time, predicted = measured cost"
    if report["baked_key"] == "test":
        yield "Key", "THE TEST KEY 00 01 02 ...; give --key or --key-file for real use"
    elif report["baked_key"]:
        yield "Key", "yours, baked in: keep the .S file as secret as the key"
