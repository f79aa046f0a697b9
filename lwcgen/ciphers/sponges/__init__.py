"""The algorithms that are a permutation in a sponge, with the parameters of NIST SP 800-232."""

from typing import Literal

from lwcgen.ciphers.ascon import STATE, LastRounds
from lwcgen.ir.cipher import NO_KEY, Cipher, Format, Keyless, Sponge, SpongeCipher, no_schedule


def _last_rounds(count: int) -> Keyless:
    return Keyless(LastRounds(count))


def _variant(title: str, key: Format, sponge: Sponge) -> Cipher:
    order = "Keys, nonces, data, tags and digests are byte strings, as in NIST SP 800-232."
    standing = "NIST's standard for small devices since 2025"
    permute = _last_rounds(sponge.rounds)
    return SpongeCipher(
        title.lower(), title, STATE, key, no_schedule, permute, None, order, standing, sponge=sponge
    )


def _sponge(
    mode: Literal["aead", "hash", "xof"], rate: int, between: int, first_word: int
) -> Sponge:
    return Sponge(mode, rate, first_word.to_bytes(8, "little"), 12, between, _last_rounds)


VARIANTS = (
    _variant("Ascon-AEAD128", Format(16, 8, "little"), _sponge("aead", 16, 8, 0x1000808C0001)),
    _variant("Ascon-Hash256", NO_KEY, _sponge("hash", 8, 12, 0x80100CC0002)),
    _variant("Ascon-XOF128", NO_KEY, _sponge("xof", 8, 12, 0x80000CC0003)),
)
