"""All that a cipher's model needs. docs/own-cipher.md says which of its attributes are public."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from lwcgen.errors import InputError
from lwcgen.ir import cipher, operations
from lwcgen.ir.cipher import NO_KEY, Format, KnownAnswer, RoundKeys, Rounds, Schedule
from lwcgen.ir.feedback import Bit, Ring
from lwcgen.ir.field import matrix_map, multiply
from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox import SBox
from lwcgen.ir.words import Builder, Word, Words
from lwcgen.keys.reading import parse_bytes
from lwcgen.sbox_search.known import known_sbox
from lwcgen.support.arguments import integer
from lwcgen.support.comments import comment_text

__all__ = [
    "Bit",
    "Builder",
    "Cipher",
    "Format",
    "Linear",
    "Permutation",
    "Ring",
    "RoundKeys",
    "SBox",
    "Word",
    "Words",
    "known_sbox",
    "matrix_map",
    "multiply",
    "rotate_left",
]

_MAX_STATE_BYTES = 200
_MAX_KNOWN_ANSWERS = 64

_Answer = Sequence[str | bytes] | Mapping[str, str | bytes]


class Cipher(cipher.Cipher):
    """A block cipher, as its designer writes it down.

    Each known answer is (key, plaintext, ciphertext), or a dict with those names. The parts are
    bytes or hex digits, in memory order. `file` is for lwcgen to set.
    """

    def __init__(
        self,
        *,
        name: str,
        block: Format,
        key: Format,
        schedule: Schedule,
        encrypt: Rounds,
        decrypt: Rounds | None = None,
        known_answers: Iterable[_Answer] = (),
        title: str = "",
        byte_order: str = "",
        standing: str = "",
        file: str = "",
    ) -> None:
        cipher.require_name(name)
        _check_format("block", block)
        _check_format("key", key)
        functions = {"schedule": schedule, "encrypt": encrypt, "decrypt": decrypt or encrypt}
        for role, function in functions.items():
            _check_function(role, function)
        answers = _known_answers(
            known_answers, {"key": key, "plaintext": block, "ciphertext": block}
        )
        byte_order = byte_order or f"The block is {block.in_words}. The key is {key.in_words}."
        super().__init__(
            name,
            comment_text(title, 80) or name.upper(),
            block,
            key,
            schedule,
            encrypt,
            decrypt,
            comment_text(byte_order, 400),
            comment_text(standing, 200),
            file,
            tuple(KnownAnswer(*answer) for answer in answers),
        )


class Permutation(cipher.Cipher):
    """A permutation with no key. `permute(b, state)` returns the state's new words.

    Each known answer is (input, output), or a dict with those names.
    """

    def __init__(
        self,
        *,
        name: str,
        state: Format,
        permute: Callable[[Builder, Words], Sequence[Word]],
        known_answers: Iterable[_Answer] = (),
        title: str = "",
        byte_order: str = "",
    ) -> None:
        cipher.require_name(name)
        _check_format("state", state)
        _check_function("permute", permute)
        answers = _known_answers(known_answers, {"input": state, "output": state})
        super().__init__(
            name,
            comment_text(title, 80) or name.upper(),
            state,
            NO_KEY,
            cipher.no_schedule,
            cipher.Keyless(permute),
            None,
            comment_text(byte_order or f"The state is {state.in_words}.", 400),
            known_answers=tuple(KnownAnswer(b"", *answer) for answer in answers),
        )


def rotate_left(x: int, distance: int, bits: int) -> int:
    """On plain integers, for constants."""
    return operations.rotate_left(
        integer(x, "x"), integer(distance, "distance"), integer(bits, "bits")
    )


def _check_format(noun: str, layout: Format) -> None:
    if not isinstance(layout, Format):
        raise InputError(
            f'{noun} must be a Format, such as Format(words=2, word_bits=32, byte_order="big").'
        )
    if layout.size > _MAX_STATE_BYTES:
        raise InputError(
            f"the {noun} has {8 * layout.size} bits, and the limit is {8 * _MAX_STATE_BYTES}."
        )


def _check_function(role: str, function: object) -> None:
    if not (callable(function) and isinstance(function, Hashable)):
        raise InputError(f"{role} must be a function. Name it, without calling it.")


def _known_answers(given: Iterable[_Answer], layouts: Mapping[str, Format]) -> list[list[bytes]]:
    answers = []
    for number, answer in enumerate(given, 1):
        if number > _MAX_KNOWN_ANSWERS:
            raise InputError(f"the limit is {_MAX_KNOWN_ANSWERS} known answers. Drop some.")
        parts = [answer.get(noun) for noun in layouts] if isinstance(answer, Mapping) else answer
        is_list = isinstance(parts, tuple | list)
        texts = [part for part in parts if isinstance(part, str | bytes)] if is_list else []
        if not len(texts) == len(layouts) == len(parts):
            raise InputError(
                f"known answer {number} must be ({', '.join(layouts)}), each as hex digits in "
                "quotes. Give a list of those."
            )
        try:
            answers.append([*map(parse_bytes, texts, layouts, (f.size for f in layouts.values()))])
        except InputError as error:
            raise InputError(f"in known answer {number}, {error}") from None
    return answers
