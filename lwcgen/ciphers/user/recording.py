"""Runs a user's model once. From then on its traces stand in for it, so it cannot vary."""

import inspect
import logging
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from types import FrameType
from typing import Any

from lwcgen.ciphers.user.checks import decrypts
from lwcgen.ciphers.user.mistakes import Place, is_users, reporting_mistakes
from lwcgen.errors import InputError
from lwcgen.ir.cipher import Cipher, Format, Keyless, RoundKeys, UsersCipher
from lwcgen.ir.marking import Site, storing_at_once, with_loops, with_steps
from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.trace import Op, Trace, Tracer
from lwcgen.ir.undoing import StuckError, undone
from lwcgen.ir.words import Word, Words, as_words
from lwcgen.support.comments import comment_text

MAX_ROUND_KEY_BYTES = 4096
_MAX_STEP_NAME = 90
# A step's ASCII letters may name a subroutine: there must be some, and not a function's or table's.
_NO_SYMBOL = re.compile(
    r"|(ecb|cbc|ctr)?(en|de)?crypt(expanded)?|permute|(expandkey|loadsbox|sbox)\d*"
)

_log = logging.getLogger(__name__)


class _Recorder(Tracer):
    """Notes the user's line for each operation."""

    runs_user_code = True

    def __init__(self) -> None:
        super().__init__()
        self.sites: list[Site] = []
        self.places: dict[int, Place] = {}
        """Where each value was made."""

    def apply(
        self, kind: Kind, args: Sequence[Word], result_bits: Sequence[int], attribute: Any = None
    ) -> Words:
        self.require_own(args)
        if kind is Kind.STEP:
            attribute = _step_name(str(attribute))
        results = super().apply(kind, args, result_bits, attribute)
        frame: FrameType | None = sys._getframe()
        while frame and not is_users(frame):
            frame = frame.f_back
        place = Place(frame.f_code.co_filename, frame.f_lineno) if frame else Place("")
        name = _step_name(place.text.removeprefix("return ") or f"Line {place.line}")
        self.sites.append(Site(name, frame.f_lasti if frame else 0))
        self.places.update((word.value, place) for word in results)
        return results

    def require_own(self, words: Sequence[Word]) -> None:
        if any(getattr(word, "builder", None) is not self for word in words):
            raise InputError(
                "this is not a word of this function. Words pass from the key schedule to the "
                "rounds only through keys.append."
            )


@dataclass
class _WritableKeys(RoundKeys):
    words: list[Words] = field(default_factory=list)
    size: int = 0

    def append(self, *words: Word) -> None:
        super().append(*words)
        self.words.append(words)
        self.size += sum(word.bits for word in words) // 8
        if self.size > MAX_ROUND_KEY_BYTES:
            raise InputError(f"the round keys take over {MAX_ROUND_KEY_BYTES} bytes, the limit.")

    def _read(self, key: int, word: int) -> Word:
        return self.words[key][word]


class _ReadOnlyKeys(RoundKeys):
    def append(self, *words: Word) -> None:
        raise InputError("only the key schedule can append round keys.")


def recorded(cipher: Cipher, file: str = "") -> Cipher:
    """The cipher as traces, with the steps, loops and decryption that its model leaves out."""
    recorder = _Recorder()
    keys = _WritableKeys(recorder)
    if cipher.is_permutation:
        permute = _record(cipher, "encrypt", recorder, keys, cipher.block)
        return replace(_plain(cipher), encrypt=permute.replay, file=file)
    schedule = _record(cipher, "schedule", recorder, keys, cipher.key)
    recorders = {"encrypt": _Recorder(), **({"decrypt": _Recorder()} if cipher.decrypt else {})}
    traces = {
        role: _record(cipher, role, each, _ReadOnlyKeys(each, keys.word_bits), cipher.block)
        for role, each in recorders.items()
    }
    encrypt = traces["encrypt"]
    places = recorders["encrypt"].places
    decrypt = traces.get("decrypt") or _derived(cipher, encrypt, places)
    result = replace(
        _plain(cipher),
        schedule=schedule.replay,
        encrypt=encrypt.replay,
        decrypt=decrypt.replay if decrypt else None,
        file=file,
    )
    if cipher.decrypt and not decrypts(result):
        _derived(cipher, encrypt, places)  # It finds the line, if encryption is at fault.
    return result


def _plain(cipher: Cipher) -> Cipher:
    roles = [role for role in ("schedule", "encrypt", "decrypt") if getattr(cipher, role)]
    given = {each.name: getattr(cipher, each.name) for each in fields(Cipher) if each.init}
    return UsersCipher(**given, places=tuple((role, *_place_of(cipher, role)) for role in roles))


def _derived(cipher: Cipher, encrypt: Trace, places: dict[int, Place]) -> Trace | None:
    """Decryption as the inverse of the trace, or None, with a warning, if that is too hard."""
    try:
        return with_loops(undone(encrypt))
    except StuckError as stuck:
        place = places[stuck.op.results[0]] if stuck.op else _place_of(cipher, "encrypt")
        if stuck.op is None:
            raise place.mistake("what encrypt returns leaves out part of the block.") from None
        if problem := _loss(stuck.op):
            raise place.mistake(problem) from None
    if cipher.decrypt is None:
        _log.warning(
            "%s has no decrypt function, and lwcgen cannot undo line %d of %s. Until you write "
            "one, there is only encryption and CTR.",
            *(cipher.name, place.line, place.file),
        )
    return None


def _record(
    cipher: Cipher, role: str, recorder: _Recorder, keys: RoundKeys, layout: Format
) -> Trace:
    """Traces the model's function for one `role`: schedule, encrypt or decrypt."""
    function: Callable[..., object] = getattr(cipher, role)
    with reporting_mistakes(_place_of(cipher, role)):
        role = "permute" if cipher.is_permutation else role
        _check_arguments(function, role)
        inputs = tuple(recorder.input(layout.word_bits) for _ in range(layout.words))
        result = function(recorder, inputs, keys)
        outputs: Words = ()
        if role != "schedule":
            outputs = as_words(result, f"what {role} returns", [word.bits for word in inputs])
            recorder.require_own(outputs)
            if len({word.value for word in outputs}) < len(outputs):
                raise InputError(f"{role} returns one word twice, which loses part of the block.")
        elif not keys:
            raise InputError("the key schedule makes no round key. Call keys.append(word).")
        written = recorder.recorded(outputs), recorder.sites
        trace = with_loops(with_steps(*(written if outputs else storing_at_once(*written))))
        if cipher.is_permutation and all(op.kind in MARKS for op in trace.ops):
            raise InputError("permute does nothing to the state.")
        if role.endswith("crypt") and not any(op.kind is Kind.KEY for op in trace.ops):
            raise InputError(f"what {role} returns depends on no round key. Read one as keys[i].")
        return trace


def _check_arguments(function: Callable[..., object], role: str) -> None:
    names = {"schedule": ("b", "key", "keys"), "permute": ("b", "state")}.get(role)
    names = names or ("b", "block", "keys")
    try:
        inspect.signature(function.func if isinstance(function, Keyless) else function).bind(*names)
    except TypeError:
        count = "three" if len(names) == 3 else "two"
        raise InputError(f"{role} must take {count} arguments: ({', '.join(names)}).") from None


def _place_of(cipher: Cipher, role: str) -> Place:
    function = getattr(cipher, role)
    code = getattr(getattr(function, "func", function), "__code__", None)
    return Place(code.co_filename, code.co_firstlineno) if code else Place(cipher.name)


def _loss(op: Op) -> str | None:
    """Why no decryption can exist, if the operation is an S-box."""
    if op.kind not in (Kind.CELLS, Kind.COLUMNS):
        return None
    table = op.attribute.sbox.table
    twice = next(entry for entry in table if table.count(entry) > 1)
    return (
        f"the S-box is not a permutation: it has {twice:#x} twice and lacks "
        f"{min(set(range(len(table))) - set(table)):#x}, so nothing could decrypt this."
    )


@lru_cache(maxsize=1024)
def _step_name(text: str) -> str:
    name = comment_text(text, _MAX_STEP_NAME)
    letters = re.sub(r"[^a-z0-9]", "", name.lower())
    return f"Step {name}".strip() if _NO_SYMBOL.fullmatch(letters) else name
