"""The other end of the link: the bytes that generated code gives, computed from the model."""

from typing import Any

from lwcgen.building.options import make_job, require_counter_values
from lwcgen.ciphers import CipherLike
from lwcgen.errors import ForgeryError, InputError
from lwcgen.job import Job
from lwcgen.keys.reading import Key, parse_bytes, parse_key
from lwcgen.support.arguments import byte_string
from lwcgen.support.wording import counted
from lwcgen.verify.reference import RESULT, OnIntegers

MAX_DATA_BYTES = 1 << 20
FORGED = (
    "the tag is wrong, so the message was altered or is not for this key. Discard it, or check "
    "that both ends have the same options."
)
_OWNERS = {"iv": "--mode cbc", "counter": "--mode ctr"}
_SEALING = "--mode ccm, --mode eax and ascon-aead128"


def encrypt(
    cipher: CipherLike,
    data: bytes,
    *,
    key: Key,
    key_order: str | None = None,
    key_format: str | None = None,
    mode: str | None = None,
    iv: bytes | str | None = None,
    counter: bytes | str | None = None,
    counter_bytes: int | None = None,
    nonce: bytes | str | None = None,
    ad: bytes | str | None = None,
    tag_bytes: int | None = None,
) -> bytes:
    """As `lwcgen encrypt` does. A tag follows the ciphertext.

    Nothing is padded, and it does not run in constant time.
    """
    return _run("encrypt", **locals())


def decrypt(
    cipher: CipherLike,
    data: bytes,
    *,
    key: Key,
    key_order: str | None = None,
    key_format: str | None = None,
    mode: str | None = None,
    iv: bytes | str | None = None,
    counter: bytes | str | None = None,
    counter_bytes: int | None = None,
    nonce: bytes | str | None = None,
    ad: bytes | str | None = None,
    tag_bytes: int | None = None,
) -> bytes:
    """Undoes `encrypt` with the same arguments. A wrong tag raises ForgeryError."""
    return _run("decrypt", **locals())


def host_job(cipher: CipherLike, **options: Any) -> Job:
    job = make_job(cipher, **options)
    if job.key_sizes:
        names = ", ".join(cipher.name for cipher in job.key_sizes)
        raise InputError(f"{job.cipher.name} is only for building. Name one of {names}.")
    return job


def message(data: bytes, spare: int = 0) -> bytes:
    if isinstance(data, str):
        raise InputError("the data is text. Encode it, or read hex digits with bytes.fromhex.")
    if len(data := byte_string(data, "data")) > MAX_DATA_BYTES + spare:
        raise InputError(f"the data is over {MAX_DATA_BYTES >> 20} MiB, the limit. Split it.")
    return data


def _run(
    direction: str,
    cipher: CipherLike,
    data: bytes,
    key: Key,
    key_order: str | None,
    key_format: str | None,
    mode: str | None,
    counter_bytes: int | None,
    tag_bytes: int | None,
    **given: bytes | str | None,
) -> bytes:
    options = {"mode": mode, "counter_bytes": counter_bytes, "tag_bytes": tag_bytes}
    job = host_job(cipher, **options)
    buffers = _buffers(job, given)
    if job.nonce_bytes:
        job = host_job(job.cipher, **options, nonce_bytes=len(buffers["nonce"]))
    model = OnIntegers(job, parse_key(job.cipher, key, key_order, key_format))
    if job.nonce_bytes:
        return (_seal if direction == "encrypt" else _open)(model, data, buffers)
    _check_length(job, len(data := message(data)))
    if direction == "decrypt" and job.goes_both_ways:
        job.cipher.require_decryption()
    program = job.mode_programs[0 if direction == "encrypt" else -1]
    name = program.message.name
    return model.results(program.direction, {name: data, **buffers})[name]


def _seal(model: OnIntegers, data: bytes, buffers: dict[str, bytes]) -> bytes:
    job, data = model.job, message(data)
    left = model.results("seal", {**buffers, "data": data, "tag": bytes(job.tag_bytes)})
    if any(left.get(RESULT, b"")):
        raise InputError(
            f"{job.mode.title} cannot count {len(data):,} bytes beside a nonce of "
            f"{job.nonce_bytes}. Use a shorter nonce, or split the data."
        )
    return left["data"] + left["tag"]


def _open(model: OnIntegers, data: bytes, buffers: dict[str, bytes]) -> bytes:
    size = model.job.tag_bytes
    if len(data := message(data, spare=size)) < size:
        raise ForgeryError(
            f"the data has {counted(len(data), 'byte')}, and must end with a tag of {size}. "
            "Discard it, or give the sender's --tag-bytes."
        )
    left = model.results("open", {**buffers, "data": data[:-size], "tag": data[-size:]})
    if any(left[RESULT]):
        raise ForgeryError(FORGED)
    return left["data"]


def _check_length(job: Job, length: int) -> None:
    size = job.cipher.block.size
    if job.mode.lengths == "one block" and length != size:
        raise InputError(
            f"one block is {size} bytes, and the data has {length}. For more, give a --mode."
        )
    require_counter_values(job, length)
    if length % job.length_unit:
        raise InputError(
            f"{job.mode.title} takes whole {size}-byte blocks, and the data has "
            f"{counted(length, 'byte')}. Pad it, or use --mode ctr."
        )


def _buffers(job: Job, given: dict[str, bytes | str | None]) -> dict[str, bytes]:
    """Those beside the message."""
    if job.mode.members:
        raise InputError("a message has one mode. Name only that.")
    if job.routines and not job.nonce_bytes:
        command = "tag" if job.tag_bytes else "hash"
        what = job.cipher.title if job.cipher.sponge else job.mode.title
        raise InputError(f"{what} does not encrypt. Use `lwcgen {command}`.")
    needed = {buffer.name: buffer for buffer in job.buffers(job.directions[0])}
    buffers = {"ad": b""} if "ad" in needed else {}
    for name, value in given.items():
        if name not in needed and value is not None:
            owner = _OWNERS.get(name, _SEALING)
            raise InputError(f"--{name} belongs to {owner}. Drop it, or change the mode.")
        if value is not None:
            size = needed[name].size if name in _OWNERS else None
            buffers[name] = message(parse_bytes(value, str(needed[name]), size))
        elif name in needed and name not in buffers:
            need = "starts from one block" if name in _OWNERS else "needs a nonce"
            what = job.cipher.title if job.cipher.sponge else job.mode.title
            raise InputError(f"{what} {need}. Give it with --{name}.")
    return buffers
