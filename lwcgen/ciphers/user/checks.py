"""Checks a user's cipher before any search, and looks for the usual causes of a wrong answer."""

import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from random import Random

from lwcgen.errors import InputError
from lwcgen.ir.cipher import Cipher, Format, KnownAnswer, Reference

_ROUND_TRIPS = 4


@lru_cache(maxsize=32)
def checked(cipher: Cipher) -> Cipher:
    """The cipher, once it has passed its known answers and decryption undoes encryption."""
    where = cipher.file or cipher.name
    trace = f"`lwcgen trace {shlex.quote(cipher.file or 'FILE.py')}"
    if answer := failing_answer(cipher):
        result = Reference(cipher, answer.key).encrypt(answer.plaintext)
        raise InputError(
            f"{where}: known answer {cipher.known_answers.index(answer) + 1} fails: "
            f"{'permute' if cipher.is_permutation else 'encrypt'} gives {result.hex()}, not "
            f"{answer.ciphertext.hex()}. {likely_cause(cipher)}"
            f"{trace}` shows every step."
        )
    if cipher.decrypt and not decrypts(cipher):
        raise InputError(
            f"{where}: decrypt does not undo encrypt. Compare {trace}` with and without "
            "--decrypt, or leave decrypt out for lwcgen to derive."
        )
    return cipher


@lru_cache(maxsize=32)
def decrypts(cipher: Cipher) -> bool:
    """Whether it undoes encryption on the known answers, and on a few random keys and blocks."""
    random, sizes = Random(0), (cipher.key.size, cipher.block.size)
    samples = [tuple(map(random.randbytes, sizes)) for _ in range(_ROUND_TRIPS)]
    for key, block in (*samples, *(answer[:2] for answer in cipher.known_answers)):
        reference = Reference(cipher, key)
        if reference.decrypt(reference.encrypt(block)) != block:
            return False
    return True


def failing_answer(cipher: Cipher) -> KnownAnswer | None:
    wrong = (
        answer
        for answer in cipher.known_answers
        if Reference(cipher, answer.key).encrypt(answer.plaintext) != answer.ciphertext
    )
    return next(wrong, None)


def likely_cause(cipher: Cipher) -> str:
    """A hint for a message, if the answers hold with their bytes in another order; or ""."""
    orders = (_orders(layout) for layout in (cipher.key, cipher.block, cipher.block))
    # The fewest changes first, and a block and its result alike before unlike.
    for ways in sorted(
        product(*orders), key=lambda ways: (ways[1] != ways[2], sum(bool(how) for how, _ in ways))
    ):
        answers = (
            [bytes(data[n] for n in order) for data, (_, order) in zip(answer, ways, strict=True)]
            for answer in cipher.known_answers
        )
        if all(Reference(cipher, key).encrypt(plain) == result for key, plain, result in answers):
            changes = [
                f"{how} the {noun}"
                for noun, (how, _) in zip(KnownAnswer._fields, ways, strict=True)
                if how
            ]
            return (
                f"The answers hold if you reverse {', and '.join(changes)}: check each Format, "
                "and the order in which the model takes and returns words. "
            )
    return ""


def _orders(layout: Format) -> Iterator[tuple[str, tuple[int, ...]]]:
    words = [sorted(offsets) for offsets in layout.offsets()]
    named: dict[tuple[int, ...], str] = {}
    for how, across, within in (
        ("", 1, 1),
        ("the bytes of", -1, -1),
        ("the bytes in each word of", 1, -1),
        ("the order of the words of", -1, 1),
    ):
        named.setdefault(tuple(n for word in words[::across] for n in word[::within]), how)
    return ((how, order) for order, how in named.items())
