"""The best circuits that our searches have found for the known matrices, with their commands."""

import json
from dataclasses import replace
from pathlib import Path

from lwcgen.ir.linear import Linear
from lwcgen.linear_search.circuits.matrices import name_of
from lwcgen.linear_search.circuits.result import LinearResult

PATH = Path(__file__).with_name("catalogue.json")


def entries(matrix: Linear) -> dict[str, LinearResult]:
    """By the command that finds each again. They are checked as they are read."""
    stored = json.loads(PATH.read_bytes())["entries"]
    own = (entry for entry in stored if entry["name"] == name_of(matrix))
    return {entry["command"]: LinearResult.from_json(entry["result"]) for entry in own}


def results(matrix: Linear) -> list[LinearResult]:
    return [replace(result, found_by="catalogue") for result in entries(matrix).values()]
