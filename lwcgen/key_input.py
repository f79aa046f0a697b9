"""Reads a key as people write it. No message ever repeats any of it."""

import codecs
import re
from pathlib import Path

from lwcgen.errors import InputError
from lwcgen.ir.cipher import Cipher

MAX_KEY_TEXT_BYTES = 4096

_IN_MEMORY_ORDER = "Give the key's bytes in memory order, as plain hex digits."


def default_key(cipher: Cipher) -> bytes:
    """The test key: 00 01 02 and so on."""
    return bytes(range(cipher.key.size))


def parse_key(cipher: Cipher, key: str | bytes) -> bytes:
    data = _parse_text(key, cipher.key.size) if isinstance(key, str) else bytes(key)
    if len(data) != cipher.key.size:
        raise _wrong_length(cipher.key.size, f"{len(data)} bytes")
    return data


def read_key_file(cipher: Cipher, path: Path) -> bytes:
    """The file holds the raw bytes, or text that `parse_key` takes."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_KEY_TEXT_BYTES + 1)
    except OSError as error:
        # The name is left out: it may be a key, given to the wrong option.
        raise InputError(f"cannot read the key file: {error.strerror}. Check its path.") from None
    utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if utf_16 else "utf-8-sig", errors="replace")
    is_text = re.fullmatch(r"[\s -~]*", text) is not None
    if len(data) == cipher.key.size and is_text:
        raise InputError(
            f"the key file holds {len(data)} bytes of text, which may be the key itself or too few "
            f"hex digits. Write it as {2 * cipher.key.size} hex digits."
        )
    return parse_key(cipher, text if is_text else data)


def _parse_text(text: str, size: int) -> bytes:
    if len(text) > MAX_KEY_TEXT_BYTES:
        raise _wrong_length(size, f"over {MAX_KEY_TEXT_BYTES} characters")
    groups = re.findall(r"[^\s:,;{}\[\]-]+", text)
    digits = [re.sub(r"^(0[xX]|\$)", "", group) for group in groups]
    if not re.fullmatch(r"[0-9a-fA-F]*", "".join(digits)):
        raise InputError(f"the key has a character that is not a hex digit. {_IN_MEMORY_ORDER}")
    # Papers print words, and programs integers, most significant byte first: not memory order.
    if (len(groups) > 1 or digits != groups) and any(len(group) > 2 for group in digits):
        raise InputError(
            "the key is written as an integer or as words, so its byte order is not clear. "
            + _IN_MEMORY_ORDER
        )
    if len(groups) == 1 and len(digits[0]) % 2:
        raise _wrong_length(size, f"{len(digits[0])} hex digits")
    if any(len(group) % 2 or not group for group in digits):
        raise InputError("each byte of the key needs two hex digits. Add the leading zeros.")
    return bytes.fromhex("".join(digits))


def _wrong_length(size: int, given: str) -> InputError:
    return InputError(
        f"the key must be {size} bytes ({2 * size} hex digits), and this has {given}."
    )
