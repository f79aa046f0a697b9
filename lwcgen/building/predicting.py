"""Hands compiled code to verification as text and figures, which are all that it may see."""

from collections.abc import Callable

from lwcgen.codegen.compiler import Compiled
from lwcgen.job import Job
from lwcgen.verify.baked import Baked
from lwcgen.verify.verification import Prediction, Verification, together, verify


def verify_compiled(
    job: Job,
    compiled: Compiled,
    prefix: str,
    assembly_for: Callable[[bytes], str],
    key: bytes,
    has_tools: bool,
    baked: Baked | None = None,
) -> Verification:
    whole = assembly_for(key)
    text_for = assembly_for if job.keys == "flash" else lambda _: whole
    each_size = zip(job.for_each_key_size, compiled.by_key_size or [compiled], strict=True)
    return together(
        [
            verify(
                own,
                _prediction(code, baked),
                prefix,
                text_for,
                key[: own.cipher.key.size],
                has_tools,
            )
            for own, code in each_size
        ]
    )


def _prediction(compiled: Compiled, baked: Baked | None) -> Prediction:
    listing = compiled.listing
    return Prediction(
        listing.flash,
        compiled.ram,
        compiled.round_key_bytes,
        listing.cycles,
        listing.stack,
        listing.has_secret_skips,
        bool(listing.lookups),
        baked,
    )
