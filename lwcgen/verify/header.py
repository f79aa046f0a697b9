"""Reads a header through the part's C and C++ compilers, and holds it to the job."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lwcgen.errors import InputError
from lwcgen.ir.programs import Buffer, Length, Signature
from lwcgen.job import Job
from lwcgen.support.rendering import render
from lwcgen.verify.claims import CheckFailedError
from lwcgen.verify.machines.machine import Machine
from lwcgen.verify.macros import forms_of

_FACT = re.compile(r"lwcgen (\w+) (\w+) (-?\d+)")
_CALL = re.compile(r"lwcgen calls (\w+)(.*?)lwcgen returns \1\b", re.DOTALL)
_LANGUAGES = {"c": "", "c++": " in C++"}


class Header(NamedTuple):
    round_key_bytes: dict[str, int]
    """The least room that it may give, by key schedule."""
    untried_macros: list[str]


def read_header(machine: Machine, job: Job, prefix: str, text: str, flags: Sequence[str]) -> Header:
    """Raises CheckFailedError if it would mislead a firmware that compiles."""
    due, rooms = _sizes(job), dict[str, int]()
    schedules = {
        f"ROUND_KEY_BYTES{s.name.removeprefix('expand_key')}": s.name
        for s in job.signatures
        if s.name.startswith("expand_key")
    }
    probe = render(
        "header_probe.c.j2",
        "",
        prefix=prefix,
        sizes=list(dict.fromkeys([*due, *schedules, "ROUND_KEY_BYTES"])),
        functions=[(s, list(map(_type, s.parameters))) for s in job.signatures],
    )
    files, forms = {"probe.c": probe, "header.h": text}, forms_of(machine, "header.h", text, flags)
    for more, how in [((), ""), *((v.flags, f" when {v.how}") for v in forms.variants)]:
        for language, where in _LANGUAGES.items():
            own = [*flags, *more, "-x", language]
            done = machine.compile(files, [*own, "-O2", "-S", "-o", "-"])
            if not done.succeeded and not how and not where:
                problem = " ".join(re.findall(r"error: (.*)", done.messages)[:1])
                raise InputError(f"the header does not compile ({problem}). Mend it, or remove it.")
            facts = {(kind, name): int(n) for kind, name, n in _FACT.findall(done.output)}
            declared = machine.compile({"header.h": text}, [*own, "-E", "-P"]).output
            problems = (
                _wrong_sizes(facts, due, prefix),
                _wrong_calls(facts, done.output, declared, job, prefix),
            )
            for problem in (problem for each in problems for problem in each if done.succeeded):
                raise CheckFailedError("header", "the header", f"{problem}{where}{how}")
            for macro, name in schedules.items():
                stated = [
                    facts[key] for m in (macro, "ROUND_KEY_BYTES") if (key := ("size", m)) in facts
                ]
                rooms |= {name: min([*stated, rooms.get(name, stated[0])])} if stated else {}
    return Header(rooms, forms.untried)


def _sizes(job: Job) -> dict[str, int]:
    sizes = {"BLOCK_BYTES": job.cipher.block.size, "KEY_BYTES": job.cipher.key.size}
    sizes |= {"STATE_BYTES": job.length} if job.cipher.is_permutation else {}
    return sizes | ({} if job.length_at_run_time else {"DATA_BYTES": job.length})


def _type(parameter: Buffer | Length) -> str:
    if isinstance(parameter, Length):
        return "size_t"
    return "uint8_t *" if parameter.is_written else "const uint8_t *"


def _wrong_sizes(
    facts: Mapping[tuple[str, str], int], due: Mapping[str, int], prefix: str
) -> Iterator[str]:
    for macro, size in due.items():
        if (stated := facts.get(("size", macro), size)) != size:
            yield f"gives {prefix.upper()}_{macro} as {stated}, not {size}"


def _wrong_calls(
    facts: Mapping[tuple[str, str], int], assembly: str, declared: str, job: Job, prefix: str
) -> Iterator[str]:
    calls = dict(_CALL.findall(assembly))
    for signature in job.signatures:
        function = f"{prefix}_{signature.name}"
        called = re.search(rf"\b{function}\b", calls.get(signature.name, ""))
        if not facts.get(("type", signature.name)):
            types = ", ".join(map(_type, signature.parameters))
            result = "int" if signature.has_result else "void"
            yield f"gives {function} another type than {result} ({types})"
        elif not called:
            yield f"lets a compiler drop or redirect a call of {function}"
        elif _has_names_out_of_place(signature, function, declared):
            names = ", ".join(parameter.name for parameter in signature.parameters)
            yield f"names the arguments of {function} in another order than ({names})"


def _has_names_out_of_place(signature: Signature, function: str, declared: str) -> bool:
    """Arguments of one type can be told apart only by their names."""
    due = [parameter.name for parameter in signature.parameters]
    lists = re.findall(rf"\b{function}\s*\(([^()]*)\)", declared)
    return any(
        not set(re.findall(r"\w+", parameter)).isdisjoint(set(due) - {name})
        for each in lists
        for parameter, name in zip(each.split(","), due, strict=False)
    )
