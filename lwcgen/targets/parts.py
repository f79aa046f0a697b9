"""Finds the parts of every back end by name, without loading a compiler."""

from difflib import get_close_matches

from lwcgen.errors import InputError
from lwcgen.job import Part
from lwcgen.targets.avr import parts as avr_parts

PARTS: dict[str, Part] = {**avr_parts.PARTS}


def find_part(name: str) -> Part:
    if (own := name.lower()) in PARTS:
        return PARTS[own]
    if reason := avr_parts.UNSUPPORTED.get(own):
        raise InputError(f"{own} is not supported: {reason}. Use --target c, or another part.")
    nearest = ", ".join(get_close_matches(own[:60], PARTS, n=4, cutoff=0))
    raise InputError(f"unknown part {name[:60]!r}. The nearest are {nearest}.")
