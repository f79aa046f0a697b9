"""The built-in cipher models, one module a family, their known answers, and users' ciphers."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

from lwcgen import model
from lwcgen.ciphers import (
    aes,
    clefia,
    katan,
    lea,
    led,
    noekeon,
    present,
    prince,
    rectangle,
    roadrunner,
    simon,
    sparx,
    speck,
    sponges,
)
from lwcgen.ciphers.user.checks import checked
from lwcgen.ciphers.user.loading import is_path, load_cipher
from lwcgen.ciphers.user.recording import recorded
from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.cipher import Cipher, KnownAnswer

_FAMILIES = (
    *(prince, led, rectangle, simon, speck, lea, present, katan),
    *(aes, clefia, noekeon, roadrunner, sparx),
)
CIPHERS: dict[str, Cipher] = {
    cipher.name: cipher for family in _FAMILIES for cipher in family.VARIANTS
}
SPONGES = {cipher.name: cipher for cipher in sponges.VARIANTS}
KEY_SIZES = {"lea-any": lea.WITH_ROUNDS_ALIKE}
"""Builds in which one routine serves several ciphers, the shortest key first."""
_FOR_ANY_KEY = {
    name: replace(sizes[-1], name=name, title=f"{sizes[0].title} to {sizes[-1].title}")
    for name, sizes in KEY_SIZES.items()
}
_BUILT_IN = {
    (cipher.name, cipher.schedule)
    for cipher in chain(
        CIPHERS.values(), SPONGES.values(), _FOR_ANY_KEY.values(), *KEY_SIZES.values()
    )
}
_LEAST_BLOCK_BITS = 64
_LEAST_KEY_BITS = 112
_MAIN_VARIANTS = {
    "aes": "aes-128",
    "ascon": "ascon-aead128",
    "clefia": "clefia-128",
    "katan": "katan-64",
    "lea": "lea-128",
    "led": "led-128",
    "noekeon": "noekeon-direct",
    "present": "present-128",
    "rectangle": "rectangle-128",
    "roadrunner": "roadrunner-128",
    "simon": "simon-64-128",
    "sparx": "sparx-64-128",
    "speck": "speck-64-128",
}

CipherLike = str | PathLike[str] | Cipher
"""A built-in cipher's name, a user's `file.py` or `file.py:name`, or a model."""


def find_cipher(given: CipherLike, check: bool = True) -> Cipher:
    """With `check`, a user's cipher must decrypt what it encrypts, and meet its known answers."""
    if isinstance(given, Cipher):
        if is_built_in(given) or not isinstance(given, model.Cipher | model.Permutation):
            return given
        cipher = recorded(given)
    elif not isinstance(given, str | PathLike):
        raise InputError("a cipher is given by its name, the path of its file, or as a Cipher.")
    elif isinstance(given, PathLike) or is_path(given):
        cipher = load_cipher(fspath(given))
    else:
        return _built_in(given)
    return checked(cipher) if check else cipher


def is_built_in(cipher: Cipher) -> bool:
    """A name does not tell: a user's cipher may have any."""
    return (cipher.name, cipher.schedule) in _BUILT_IN


def _built_in(name: str) -> Cipher:
    """Case and punctuation do not matter, and a family's name means its main variant."""
    families = {family: (CIPHERS | SPONGES)[variant] for family, variant in _MAIN_VARIANTS.items()}
    for spelling, cipher in (CIPHERS | SPONGES | _FOR_ANY_KEY | families).items():
        if _letters_and_digits(spelling) == _letters_and_digits(name):
            return cipher
    raise unknown_choice("cipher", name, CIPHERS | SPONGES | _FOR_ANY_KEY)


def size_warning(cipher: Cipher) -> str | None:
    """One line, if the block or the key is too short for new designs."""
    if cipher.is_permutation or cipher.sponge:
        return None
    block, key, faults = 8 * cipher.block.size, 8 * cipher.key.size, []
    if block < _LEAST_BLOCK_BITS:
        faults.append(f"a {block}-bit block, which leaks well before 2^{block // 2} blocks a key")
    if key < _LEAST_KEY_BITS:
        faults.append(f"a key of {key} bits, where {_LEAST_KEY_BITS} is the least now advised")
    return f"{cipher.title} has {', and '.join(faults)}." if faults else None


def known_answers(cipher: Cipher) -> list[KnownAnswer]:
    """Vectors from outside lwcgen; the files credit each one. A user's cipher brings its own."""
    if not is_built_in(cipher) or cipher.name not in CIPHERS:
        return list(cipher.known_answers)
    path = Path(__file__).with_name("vectors") / f"{cipher.name}.json"
    return [
        KnownAnswer(*(bytes.fromhex(vector[part]) for part in KnownAnswer._fields))
        for vector in json.loads(path.read_text(encoding="utf-8"))["vectors"]
    ]


class KnownMessage(NamedTuple):
    key: bytes
    function: str
    given: Mapping[str, bytes]
    left: Mapping[str, bytes]


@cache
def known_messages(cipher: Cipher) -> list[KnownMessage]:
    """Those of a sponge, by the names of a function's buffers."""
    if not cipher.sponge:
        return []
    path = Path(__file__).with_name("vectors") / f"{cipher.name}.json"
    return [
        KnownMessage(
            bytes.fromhex(vector["key"]),
            vector["function"],
            *({n: bytes.fromhex(v) for n, v in vector[side].items()} for side in ("given", "left")),
        )
        for vector in json.loads(path.read_text(encoding="utf-8"))["vectors"]
    ]


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[-_/ ]", "", name.lower())
