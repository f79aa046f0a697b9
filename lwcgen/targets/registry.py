"""Finds parts by name, and the back end for a job. Nothing else reaches into a back end."""

from dataclasses import replace
from difflib import get_close_matches

from lwcgen.canonical.form import canonical
from lwcgen.codegen.target import AnyTarget
from lwcgen.errors import InputError
from lwcgen.ir.cipher import UsersCipher
from lwcgen.job import Job, Part
from lwcgen.targets.avr import parts as avr_parts
from lwcgen.targets.avr.target import AvrTarget
from lwcgen.targets.c.functions import planned_in_c
from lwcgen.targets.c.source import PortableSource, portable_round_keys

__all__ = [
    "PARTS",
    "PortableSource",
    "find_part",
    "planned_in_c",
    "portable_round_keys",
    "target_for",
]

PARTS: dict[str, Part] = {**avr_parts.PARTS}
_TARGETS: dict[type[Part], type[AnyTarget]] = {avr_parts.AvrPart: AvrTarget}


def target_for(job: Job) -> AnyTarget:
    """A user's model is compiled in its canonical form, and verified as it was written."""
    kind = _TARGETS[type(job.part)]
    if isinstance(job.cipher, UsersCipher):
        form = canonical(job.cipher, kind.datapath.linear_cost, job.strategy == "bitsliced")
        job = replace(job, cipher=form)
    return kind(job)


def find_part(name: str) -> Part:
    if (own := name.lower()) in PARTS:
        return PARTS[own]
    if reason := avr_parts.UNSUPPORTED.get(own):
        raise InputError(f"{own} is not supported: {reason}. Use --target c, or another part.")
    nearest = ", ".join(get_close_matches(own[:60], PARTS, n=4, cutoff=0))
    raise InputError(f"unknown part {name[:60]!r}. The nearest are {nearest}.")
