"""Reads keys and other bytes as people write them. No message ever repeats any of them."""

import codecs
import re
from pathlib import Path

from lwcgen.errors import InputError
from lwcgen.ir.cipher import Cipher

MAX_KEY_TEXT_BYTES = 4096


def default_key(cipher: Cipher) -> bytes:
    """The test key: 00 01 02 and so on."""
    return bytes(range(cipher.key.size))


def parse_key(cipher: Cipher, key: str | bytes) -> bytes:
    return parse_bytes(key, "key", cipher.key.size)


def parse_bytes(given: str | bytes, noun: str, size: int | None = None) -> bytes:
    """`noun` says in messages what the bytes are."""
    data = _parse_text(given, noun, size) if isinstance(given, str) else bytes(given)
    if size not in (None, len(data)):
        raise _wrong_length(noun, size, f"{len(data)} bytes")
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


def _parse_text(text: str, noun: str, size: int | None) -> bytes:
    in_memory_order = f"Give the {noun}'s bytes in memory order, as plain hex digits."
    if size and len(text) > MAX_KEY_TEXT_BYTES:
        raise _wrong_length(noun, size, f"over {MAX_KEY_TEXT_BYTES} characters")
    groups = re.findall(r"[^\s:,;{}\[\]-]+", text)
    digits = [re.sub(r"^(0[xX]|\$)", "", group) for group in groups]
    if not re.fullmatch(r"[0-9a-fA-F]*", "".join(digits)):
        raise InputError(f"the {noun} has a character that is not a hex digit. {in_memory_order}")
    # Papers print words, and programs integers, most significant byte first: not memory order.
    if (len(groups) > 1 or digits != groups) and any(len(group) > 2 for group in digits):
        raise InputError(
            f"the {noun} is written as an integer or as words, so its byte order is not clear. "
            + in_memory_order
        )
    if len(groups) == 1 and len(digits[0]) % 2:
        raise _wrong_length(noun, size, f"{len(digits[0])} hex digits")
    if any(len(group) % 2 or not group for group in digits):
        raise InputError(f"each byte of the {noun} needs two hex digits. Add the leading zeros.")
    return bytes.fromhex("".join(digits))


def _wrong_length(noun: str, size: int | None, given: str) -> InputError:
    if size is None:
        return InputError(f"the {noun} has {given}, an odd number. Give two for each byte.")
    return InputError(
        f"the {noun} must be {size} bytes ({2 * size} hex digits), and this has {given}."
    )
