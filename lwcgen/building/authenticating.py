"""Tags and digests as generated code gives them, computed from the model."""

from hmac import compare_digest

from lwcgen.building.encrypting import FORGED, MAX_DATA_BYTES, host_job, message
from lwcgen.ciphers import SPONGES, CipherLike, find_cipher
from lwcgen.errors import ForgeryError, InputError
from lwcgen.keys.reading import Key, parse_bytes, parse_key
from lwcgen.support.arguments import integer
from lwcgen.support.wording import counted
from lwcgen.verify.reference import OnIntegers


def tag(
    cipher: CipherLike,
    data: bytes,
    *,
    key: Key,
    key_order: str | None = None,
    key_format: str | None = None,
    tag_bytes: int | None = None,
) -> bytes:
    """CMAC, as `lwcgen tag` gives it. It does not run in constant time."""
    if (cipher := find_cipher(cipher)).sponge:
        raise InputError(
            f"CMAC needs a block cipher, and {cipher.name} is none. Name one, or use `lwcgen "
            f"{'encrypt' if cipher.key.size else 'hash'}`."
        )
    job = host_job(cipher, mode="cmac", tag_bytes=tag_bytes)
    model = OnIntegers(job, parse_key(job.cipher, key, key_order, key_format))
    return model.results("cmac", {"data": message(data), "tag": bytes(job.tag_bytes)})["tag"]


def check_tag(
    cipher: CipherLike,
    data: bytes,
    received: bytes | str,
    *,
    key: Key,
    key_order: str | None = None,
    key_format: str | None = None,
    tag_bytes: int | None = None,
) -> None:
    """Raises ForgeryError unless it is right. Its size is never taken from what was received."""
    received = parse_bytes(received, "tag")
    due = tag(
        cipher, data, key=key, key_order=key_order, key_format=key_format, tag_bytes=tag_bytes
    )
    if len(received) != len(due):
        raise ForgeryError(
            f"the tag has {counted(len(received), 'byte')}, and must have {len(due)}. Discard the "
            "message, or give the sender's --tag-bytes."
        )
    if not compare_digest(received, due):
        raise ForgeryError(FORGED)


def digest(cipher: CipherLike, data: bytes, *, out_bytes: int | None = None) -> bytes:
    """As `lwcgen hash` gives it. Only an XOF has a choice of `out_bytes`, which is 32 if None."""
    if not (cipher := find_cipher(cipher)).sponge or cipher.key.size:
        hashes = (name for name, sponge in SPONGES.items() if not sponge.key.size)
        raise InputError(f"{cipher.name} is no hash. Name {' or '.join(hashes)}.")
    job, size = host_job(cipher), integer(out_bytes, "out_bytes")
    out, _ = job.buffers(role := job.directions[0])
    if size is None:
        size = job.usual_sizes(role)[out.name]
    if out.size not in (None, size):
        raise InputError(f"{cipher.name} gives {out.size} bytes. For {size}, use ascon-xof128.")
    if not 1 <= size <= MAX_DATA_BYTES:
        raise InputError(f"--out-bytes is {size}. Give a number from 1 to {MAX_DATA_BYTES}.")
    buffers = {"data": message(data), out.name: bytes(size)}
    return OnIntegers(job, b"").results(role, buffers)[out.name]
