"""Runs the commands behind the catalogue of XOR circuits, and stores what they find."""

import json
import shlex

from click.testing import CliRunner

from lwcgen.cli.main import main as lwcgen
from lwcgen.linear_search.circuits.catalogue import PATH
from lwcgen.support.files import replace_files

SEARCHES = [
    "aes-mixcolumns --steps 40000000",
    "aes-mixcolumns --cost depth --steps 12000000",
    "aes-mixcolumns --cost in-place --steps 40000000",
    "aes-mixcolumns-inverse --steps 8000000",
    "clefia-m0 --steps 4000000",
    "clefia-m1 --steps 4000000",
]


def entry(arguments: str) -> str:
    command = f"lwcgen linear search {arguments} --fresh"
    run = CliRunner().invoke(lwcgen, [*shlex.split(command)[1:], "--json"], catch_exceptions=False)
    result = json.loads(run.stdout)
    del result["checksum"]
    print(f"{command}: {len(result['circuit']['gates'])} gates", flush=True)
    fields = {"name": arguments.split()[0], "command": command, "result": result}
    return json.dumps(fields, separators=(",", ":"))


if __name__ == "__main__":
    head = '{"generator": "lwcgen", "format": "linear-catalogue", "version": 1, "entries": [\n'
    replace_files({PATH: head + ",\n".join(map(entry, SEARCHES)) + "\n]}\n"})
