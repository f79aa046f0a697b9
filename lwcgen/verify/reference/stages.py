"""The form of a definition: stages that hand on a state, some of which go through a buffer.

The state is all that a stage knows of the buffers that earlier ones went through. So a proof may
start at any point of a pass, from any state.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any, NamedTuple

from lwcgen.job import Job

Bytes = tuple[Any, ...]
Buffers = dict[str, Bytes]
State = dict[str, Any]
"""Bytes, or public integers. What it has under a buffer's name at the end goes into that buffer."""

RESULT = "result"
"""In the state: a byte that is zero just if the function returns 0."""
DUE = "due"
"""In the state: the tag that would be right."""


class Pass(NamedTuple):
    """`step` takes each `size` bytes of the buffer in turn, or fewer at its end. It changes the
    state, and gives what takes their place."""

    buffer: str
    step: Callable[[State, Bytes], Bytes]
    size: int = 1
    before_step: Callable[[State], None] | None = None
    """What can be done as soon as more bytes are known to follow. Twice is the same as once."""


Stage = Pass | Callable[[State], None]


class Primitives(ABC):
    """What the definitions are written with."""

    def __init__(self, job: Job, key: Bytes) -> None:
        self.job, self.key, self.block_bytes = job, key, job.cipher.block.size

    @abstractmethod
    def encrypt(self, block: Bytes, rounds: int = 0) -> Bytes:
        """`rounds` picks the last ones of a permutation."""

    @abstractmethod
    def decrypt(self, block: Bytes) -> Bytes: ...

    @abstractmethod
    def xor(self, a: Bytes, b: Bytes) -> Bytes:
        """As long as the shorter."""

    @abstractmethod
    def plus_one(self, big_endian: Bytes) -> Bytes: ...

    @abstractmethod
    def times_x(self, big_endian: Bytes, reduction: int) -> Bytes: ...

    @abstractmethod
    def any_bits(self, octets: Bytes) -> Bytes:
        """One byte, which is zero just if they all are."""

    @abstractmethod
    def ones_if_zero(self, flag: Bytes) -> Bytes:
        """One byte, 0xFF or 0."""

    @abstractmethod
    def masked(self, mask: Bytes, byte: Bytes) -> Bytes: ...

    @abstractmethod
    def has_at_least(self, buffer: str, count: int) -> bool: ...

    @abstractmethod
    def length_of(self, buffer: str, size: int) -> Bytes:
        """In so many bytes, big-endian."""

    def xor_at(self, block: Bytes, offset: int, octets: Bytes) -> Bytes:
        return block[:offset] + self.xor(block[offset:], octets) + block[offset + len(octets) :]


def setting(**values: Any) -> Stage:
    return lambda state: state.update(values)


def run_stages(stages: Sequence[Stage], state: State, buffers: MutableMapping[str, Bytes]) -> None:
    for stage in stages:
        if isinstance(stage, Pass):
            buffers[stage.buffer] = run_pass(stage, state, buffers[stage.buffer])
        else:
            stage(state)


def run_pass(stage: Pass, state: State, contents: Bytes) -> Bytes:
    results: list[Any] = []
    for start in range(0, len(contents), stage.size):
        if stage.before_step:
            stage.before_step(state)
        results += stage.step(state, contents[start : start + stage.size])
    return tuple(results)


def checking(m: Primitives, tag: Bytes) -> Stage:
    def check(state: State) -> None:
        earlier = state.get(RESULT, ())
        state[RESULT] = m.any_bits(m.xor(state[DUE], tag) + earlier)

    return check


def giving_the_tag(m: Primitives) -> Stage:
    return lambda state: state.update(tag=state[DUE][: m.job.tag_bytes])


def clearing_if_forged(m: Primitives) -> list[Stage]:
    return [
        lambda state: state.update(mask=m.ones_if_zero(state[RESULT])),
        Pass("data", lambda state, byte: m.masked(state["mask"], byte)),
    ]
