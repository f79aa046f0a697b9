"""The report of a build, and the banner that its files open with."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from lwcgen.building.published import published_figures
from lwcgen.building.request import Request
from lwcgen.building.stored_report import REPORT_VERSION, REPORTED_OPTIONS
from lwcgen.ciphers import size_warning
from lwcgen.codegen.compiler import Compiled
from lwcgen.job import Job
from lwcgen.keys.reading import default_key
from lwcgen.support.rendering import Banner
from lwcgen.targets.registry import target_for
from lwcgen.verify.machines.registry import machine_for
from lwcgen.verify.verdict import Proof
from lwcgen.verify.verification import Verification


def make_banner(request: Request, compiled: Compiled, verification: Verification) -> Banner:
    job, listing = request.job, compiled.listing
    cycles = ", ".join(f"{name} {count}" for name, count in listing.cycles.items())
    timed = f" for {job.length} bytes" if job.length_at_run_time else ""
    machine = machine_for(job.part)
    if machine.modelled_core:
        timed += f", counted from the {machine.modelled_core} core's table"
    tester = f"under {machine.simulator}"
    if not verification.has_tools:
        tester = f"by the built-in interpreter alone, not {machine.simulator}"
    elif machine.stand_in:
        tester += f", with {machine.stand_in} standing in"
    answers = "known answers, " if verification.tally.known_answers else ""
    exceptions = []
    if listing.lookups:
        exceptions.append("the indexes into the S-box tables")
    if listing.has_secret_skips:
        exceptions.append("skips that take the same time both ways")
    banner = [
        ("Rebuild", request.command()),
        ("Cost", f"{listing.flash} B of flash, {compiled.ram} B of RAM. Cycles{timed}: {cycles}."),
        ("Proof", proof_sentence(verification.proof, job)),
        (
            "Checked",
            f"Tested {tester}: {answers}random inputs against the model, memory bounds, "
            "the calling convention, and the same path and addresses for every input"
            + (f", but for {' and '.join(exceptions)}." if exceptions else "."),
        ),
        ("Method", f"{compiled.method[0].upper()}{compiled.method[1:]}."),
        ("Bytes", job.cipher.byte_order),
        ("Calling", target_for(job).calling_conventions[job.abi]),
    ]
    if listing.static_ram:
        copied = "The key schedule copies the S-box tables to static RAM, for the rounds."
        banner.append(("Tables", copied))
    if job.reach == "near" and (listing.lookups or listing.tables):
        banner.append(("Linking", "The tables in this file must lie in the first 64 KiB of flash."))
    return [*banner, *key_lines(request, f"{request.prefix}.S")]


def key_lines(request: Request, file: str) -> Banner:
    """The end of a banner. `file` is the one that holds the round keys."""
    own = f"Yours. {file} holds its round keys: keep that file as secret as the key."
    test = f"THE TEST KEY {default_key(request.job.cipher).hex()}. For real use, give --key-file."
    return [("Key", own if request.own_key else test)] if request.job.keys == "flash" else []


def proof_sentence(proof: Proof, job: Job) -> str:
    if proof.verdict != "proved":
        return f"UNKNOWN, so tested only: {proof.reason}."
    program = job.mode_programs[0]
    message = program.message.name if job.mode.lengths == "one block" else "message"
    inputs = [message if buffer.is_message else str(buffer) for buffer in program.buffers]
    inputs, under = (
        ["key", *inputs] if job.takes_keys else inputs,
        " under the baked-in key" if job.keys == "flash" else "",
    )
    lengths = f", for lengths of {_listed(proof.lengths)} bytes" if job.length_at_run_time else ""
    return (
        f"Proved equal to the model for every {_listed(inputs)}{under}, in buffers at any address"
        f"{lengths}; with constant time, memory bounds, the calling convention and a clean stack."
    )


def _listed(items: Sequence[object]) -> str:
    return " and ".join(filter(None, (", ".join(map(str, items[:-1])), str(items[-1]))))


def proof_json(proof: Proof, job: Job) -> dict[str, Any]:
    return {
        "verdict": proof.verdict,
        "reason": proof.reason,
        "lengths": list(proof.lengths),
        "summary": proof_sentence(proof, job),
    }


def report_head(request: Request, title: str) -> dict[str, Any]:
    """The fields that every target's report has."""
    job = request.job
    baked_key = ("own" if request.own_key else "test") if job.keys == "flash" else None
    options = vars(request.options) | {
        "max_ram": None if request.is_portable else request.budget.ram
    }
    return {
        "generator": "lwcgen",
        "version": REPORT_VERSION,
        "lwcgen": version("lwcgen"),
        "title": title,
        "command": request.command(),
        "cipher": job.cipher.name,
        "cipher_file": job.cipher.file or None,
        "options": {name: options[name] for name in REPORTED_OPTIONS},
        "baked_key": baked_key,
        "warning": size_warning(job.key_sizes[0] if job.key_sizes else job.cipher),
    }


def make_report(request: Request, compiled: Compiled, verification: Verification) -> dict[str, Any]:
    job, listing, prefix = request.job, compiled.listing, request.prefix
    machine = machine_for(job.part)
    return {
        **report_head(request, job.title()),
        "flash": listing.flash,
        "flash_padding": listing.flash_padding,
        "ram": compiled.ram,
        "ram_padding": target_for(job).ram_table_padding if listing.static_ram else 0,
        "table_bytes_in_ram": listing.static_ram,
        "round_key_bytes": compiled.round_key_bytes,
        "stack": {f"{prefix}_{name}": depth for name, depth in listing.stack.items()},
        "cycles": {f"{prefix}_{name}": count for name, count in listing.cycles.items()},
        "cycles_for_bytes": job.length,
        "cycles_modelled_for": machine.modelled_core,
        "cycles_by_key_bits": {
            str(8 * cipher.key.size): {f"{prefix}_{n}": c for n, c in own.listing.cycles.items()}
            for cipher, own in zip(job.key_sizes, compiled.by_key_size, strict=True)
        },
        # Verification fails if an input steers the path or an address, beyond what these admit.
        "secret_skips": listing.has_secret_skips,
        "secret_table_indexes": bool(listing.lookups),
        "tables_left_out": compiled.leaves_out_tables,
        "checked": {
            "by": machine.simulator if verification.has_tools else "interpreter",
            "stand_in": machine.stand_in if verification.has_tools else None,
            **asdict(verification.tally),
        },
        "proof": proof_json(verification.proof, job),
        "published": [figure._asdict() for figure in published_figures(job)],
        "method": compiled.method,
        "recipe": [piece.to_json() for piece in compiled.pieces],
    }
