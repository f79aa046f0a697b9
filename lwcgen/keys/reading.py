"""Reads keys and other bytes as people write them. No message ever repeats any of them."""

import base64
import operator
import re
from pathlib import Path
from typing import Literal, SupportsIndex, cast, get_args

from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.cipher import Cipher
from lwcgen.keys.byte_text import Numbers, read_numbers, wrong_length
from lwcgen.keys.value_text import the_value
from lwcgen.support.arguments import byte_string, is_integer
from lwcgen.support.files import decoded, read_bytes
from lwcgen.support.wording import counted

Key = bytes | str | SupportsIndex
KeyOrder = Literal["memory", "reversed", "le-words"]
KeyFormat = Literal["base64", "ascii", "raw"]

MAX_KEY_TEXT_BYTES = 4096
NO_KEY_TO_DESCRIBE = "--key-order and --key-format describe a key. Give one, or drop them."

_BASE64 = r"[A-Za-z0-9+/_-]+"


def default_key(cipher: Cipher) -> bytes:
    """The test key: 00 01 02 and so on."""
    return bytes(range(cipher.key.size))


def parse_key(cipher: Cipher, key: Key, order: str | None = None, form: str | None = None) -> bytes:
    """The key in memory order. `order` and `form` are `--key-order` and `--key-format`."""
    for option, value, choices in (("order", order, KeyOrder), ("format", form, KeyFormat)):
        if value is not None and value not in get_args(choices):
            raise unknown_choice(f"--key-{option} value", value, get_args(choices))
    size = _key_bytes(cipher)
    words = _key_words(key, size, form)
    data = _check_size(b"".join(words.groups), "key", size)
    if words.are_numbers and order is None:
        raise InputError(
            "the key is written as an integer or as words, so its byte order is not clear. Add "
            "--key-order memory if its leftmost byte comes first, reversed if that comes last, as "
            "in the SIMON and SPECK papers, or le-words for little-endian words, word 0 first."
        )
    if order == "le-words":
        if not words.are_numbers:
            raise InputError("--key-order le-words needs words. Put spaces between them.")
        return b"".join(word[::-1] for word in words.groups)
    return data[::-1] if order == "reversed" else data


def parse_bytes(given: str | bytes, noun: str, size: int | None = None) -> bytes:
    """Bytes in memory order, from hex text or a buffer. `noun` names them in messages."""
    if not isinstance(given, str):
        return _check_size(byte_string(given, noun), noun, size)
    _check_text_length(given, noun, size)
    words = read_numbers(the_value(given, noun, size), noun, size)
    if words.are_numbers:
        raise InputError(
            f"the {noun} is written as an integer or as words, so its byte order is not clear. "
            "Give its bytes in memory order, as plain hex digits."
        )
    return _check_size(b"".join(words.groups), noun, size)


def read_key_file(
    cipher: Cipher, path: Path, order: str | None = None, form: str | None = None
) -> bytes:
    """The key in a file, which holds the raw bytes or text that `parse_key` takes."""
    # The name is left out: it may be a key, given to the wrong option.
    data = read_bytes(path, MAX_KEY_TEXT_BYTES, "the key file")
    text = decoded(data)
    is_plain = re.fullmatch(r"[\s -~]*", text) is not None
    if form is None and len(data) == cipher.key.size and is_plain:
        raise InputError(
            f"the key file holds {len(data)} bytes of text, which may be the key itself or too few "
            f"hex digits. Write it as {2 * cipher.key.size} hex digits, or add --key-format raw."
        )
    if not is_plain and data[cipher.key.size :] in (b"\n", b"\r\n"):
        raise InputError(
            f"the key file holds {cipher.key.size} raw bytes and then a line ending. Remove that, "
            "or write the key in hex."
        )
    # Comments may be in any language, but every text form is longer than the key, and in ASCII.
    is_text = is_plain or re.search(rf"[\s -~]{{{cipher.key.size + 1}}}", text, re.ASCII)
    if form == "raw" or (form is None and not is_text):
        return parse_key(cipher, data, order)
    return parse_key(cipher, re.sub(r"(\r\n|\n|\r)\Z", "", text), order, form)


def _key_words(key: Key, size: int, form: str | None) -> Numbers:
    if is_integer(key):
        number = operator.index(cast(SupportsIndex, key))
        if not 0 <= number < 256**size:
            raise InputError(f"the key, as an integer, must be from 0 to 2^{8 * size} - 1.")
        return Numbers([number.to_bytes(size, "big")], True)
    if not isinstance(key, str):
        data = byte_string(key, "key")
        if form != "base64":
            return Numbers([data], False)
        key = decoded(data)
    _check_text_length(key, "key", size)
    if form == "raw":
        raise InputError("--key-format raw belongs to --key-file. For text, use ascii.")
    if form == "ascii":
        if not key.isascii():
            raise InputError("the key has a character that is not ASCII. Give its bytes in hex.")
        return Numbers([key.encode()], False)
    key = the_value(key, "key", size, is_base64=form == "base64")
    # Only its padding tells base64 from a password, or from hex with a slip in it.
    bare = "".join(key.split()).strip("\"'")
    if form == "base64" or re.fullmatch(_BASE64 + "==?", bare):
        return Numbers([_from_base64(bare)], False)
    return read_numbers(key, "key", size, " For base64 or ASCII, add --key-format.")


def _from_base64(text: str) -> bytes:
    digits = text.rstrip("=")
    if not re.fullmatch(_BASE64, digits) or len(digits) % 4 == 1:
        raise InputError("the key is not whole base64. Copy it again, or give it in hex.")
    return base64.urlsafe_b64decode(digits + "=" * (-len(digits) % 4))


def _check_text_length(text: str, noun: str, size: int | None) -> None:
    if size and len(text) > MAX_KEY_TEXT_BYTES:
        raise wrong_length(noun, size, f"over {MAX_KEY_TEXT_BYTES} characters")


def _check_size(data: bytes, noun: str, size: int | None) -> bytes:
    if size not in (None, len(data)):
        raise wrong_length(noun, size, counted(len(data), "byte"))
    return data


def _key_bytes(cipher: Cipher) -> int:
    if not cipher.key.size:
        kind = "a permutation" if cipher.is_permutation else "a hash function"
        raise InputError(f"{cipher.name} is {kind}, and has no key.")
    return cipher.key.size
