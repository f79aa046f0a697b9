"""The C header, which is the same for every target but for the size of the round keys."""

from collections.abc import Sequence
from typing import NamedTuple

from lwcgen.ir.programs import Buffer, Length, Signature
from lwcgen.job import Job
from lwcgen.support.rendering import Banner, render

Sizes = list[tuple[str, int]]


class Fallback(NamedTuple):
    """Portable C lies beside the assembly, for processors that do not meet the condition."""

    condition: str
    round_keys: Sizes


def prototype(signature: Signature, prefix: str) -> str:
    parameters = ", ".join(map(_declaration, signature.parameters))
    return f"{'int' if signature.has_result else 'void'} {prefix}_{signature.name}({parameters})"


def round_key_sizes(job: Job, sizes: Sequence[int]) -> Sizes:
    """The macros, given a size for each of the job's key sizes, or its only one."""
    if job.keys != "ram":
        return []
    names = (f"ROUND_KEY_BYTES_{8 * cipher.key.size}" for cipher in job.key_sizes)
    return [*zip(names, sizes, strict=False), ("ROUND_KEY_BYTES", max(sizes))]


def header_text(
    job: Job,
    prefix: str,
    title: str,
    banner: Banner,
    round_keys: Sizes,
    fallback: Fallback | None = None,
) -> str:
    sizes = [("BLOCK_BYTES", job.cipher.block.size), ("KEY_BYTES", job.cipher.key.size)]
    if job.cipher.is_permutation:
        sizes = [("STATE_BYTES", job.length)]
    sizes += [] if fallback else round_keys
    if job.mode.lengths != "one block" and not job.length_at_run_time:
        sizes.append(("DATA_BYTES", job.length))
    functions = [
        (prototype(signature, prefix), signature.purpose.format(P=prefix.upper()))
        for signature in job.signatures
    ]
    return render(
        "cipher.h.j2",
        title,
        banner,
        prefix=prefix,
        functions=functions,
        sizes=sizes,
        round_keys=round_keys,
        fallback=fallback,
        includes=["stddef.h", "stdint.h"] if job.length_at_run_time else ["stdint.h"],
    )


def _declaration(parameter: Buffer | Length) -> str:
    if isinstance(parameter, Length):
        return f"size_t {parameter.name}"
    return f"{'' if parameter.is_written else 'const '}uint8_t *{parameter.name}"
