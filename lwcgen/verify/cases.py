"""The inputs that a job's functions are tested on, and what they must leave, on any machine."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from random import Random
from typing import NamedTuple

from lwcgen.ciphers import known_answers, known_messages
from lwcgen.ir.programs import Program
from lwcgen.job import Job
from lwcgen.verify.claims import CheckFailedError, Inputs
from lwcgen.verify.reference import OnIntegers
from lwcgen.verify.steering import steered

# The model runs in Python, so the work is bounded by the blocks that it must compute.
_BLOCKS_OF_RANDOM_INPUT = 32
_LEAST_RANDOM_INPUTS = 4
_DISTINCT_BLOCKS_IN_A_LONG_MESSAGE = 7
_PAST_ONE_BYTE = 257


class Case(NamedTuple):
    check: str
    direction: str
    inputs: Inputs


@dataclass
class Tally:
    known_answers: int = 0
    random_inputs: int = 0
    counter_carries: int = 0
    lengths: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(int.__add__, astuple(self), astuple(other)))


def random_keys(size: int) -> list[bytes]:
    random = Random(1)
    return [random.randbytes(size) for _ in range(2)]


def keys_to_test(job: Job, key: bytes) -> list[bytes]:
    published = [answer.key for answer in known_answers(job.cipher)]
    published += [message.key for message in known_messages(job.cipher)]
    return list(dict.fromkeys([key, *random_keys(len(key)), *published]))


def short_lengths(job: Job) -> list[int]:
    """No block, each lane of a kernel, and a partial block in each."""
    size = job.sizes.get("BLOCK_BYTES", job.length)
    partial: tuple[int, ...] = (
        (1, size - 1, size + 1, 2 * size - 1, 3 * size + 1) if job.length_unit == 1 else ()
    )
    partial += (size - 2,) if job.nonce_bytes else ()  # CCM's first block has room for so many.
    return sorted({*range(0, 4 * size, size), *partial})


def lengths_to_test(job: Job) -> list[int]:
    return (
        [*short_lengths(job), _PAST_ONE_BYTE * job.length_unit]
        if job.length_at_run_time or job.routines
        else []
    )


class Cases:
    def __init__(self, job: Job) -> None:
        self.job, self.tally, self._random = job, Tally(), Random(2)
        self._models: dict[bytes, OnIntegers] = {}

    @property
    def _forward(self) -> Program:
        return self.job.mode_programs[0]

    def under(self, key: bytes, main_key: bytes, lengths: Iterable[int]) -> Iterator[Case]:
        """All those for one of `keys_to_test`."""
        count = max(_BLOCKS_OF_RANDOM_INPUT // self.job.blocks, _LEAST_RANDOM_INPUTS)
        yield from self.known_answers(key)
        if key == main_key:
            yield from self.random_inputs(key, count // 2 + 2)
            yield from self.counter_carries(key)
            yield from self.lengths(key, lengths)
        elif key in random_keys(len(key)):
            yield from self.random_inputs(key, count // 4)

    def expected(self, case: Case) -> dict[str, bytes]:
        return self._model(case.inputs.key).results(case.direction, case.inputs.buffers)

    def filled(
        self, key: bytes, fill: bytes | None, length: int | None = None, role: str = ""
    ) -> Inputs:
        """Every buffer holds this byte, or else random ones."""
        sizes = {buffer.name: buffer.size or 0 for buffer in self.job.other_buffers}
        sizes = {self._forward.message.name: self.job.length if length is None else length} | sizes
        make = self._random.randbytes if fill is None else fill.__mul__
        return Inputs(key, {name: make(size) for name, size in sizes.items()})

    def known_answers(self, key: bytes) -> Iterator[Case]:
        """The published block goes in every buffer but the message, or else at its start."""
        model, message = self._model(key), self._forward.message.name
        for answer in (answer for answer in known_answers(self.job.cipher) if answer.key == key):
            if model.encrypt(tuple(answer.plaintext)) != tuple(answer.ciphertext):
                raise CheckFailedError("known-answer", self.job.cipher.name, "has a wrong model")
            buffers = self.filled(key, b"\0").buffers.items()
            others = {n: answer.plaintext[: len(old)].ljust(len(old)) for n, old in buffers}
            inputs = Inputs(key, others | {message: bytes(self.job.length)})
            yield from self._both_ways("known-answer", self._steered(inputs, answer.plaintext))
            self.tally.known_answers += 1

    def random_inputs(self, key: bytes, count: int) -> Iterator[Case]:
        for _ in range(count):
            # All zeros and all ones come first: they are the likeliest to change a path.
            if fill := {0: b"\x00", 1: b"\xff"}.get(self.tally.random_inputs):
                yield from (
                    Case("model", way, self.filled(key, fill)) for way in self.job.directions
                )
            else:
                yield from self._both_ways("model", self.filled(key, None))
            self.tally.random_inputs += 1

    def lengths(self, key: bytes, lengths: Iterable[int]) -> Iterator[Case]:
        """Twice each, for the paths to be compared. The second time, any counter carries."""
        first, second = (self.filled(key, None, 0).buffers for _ in range(2))
        second = {name: contents[:-1] + b"\xff" for name, contents in second.items()}
        for length in lengths:
            for buffers in (first, second):
                inputs = Inputs(key, {**buffers, self._forward.message.name: bytes(length)})
                yield from self._both_ways("length", self._steered(inputs))
            self.tally.lengths += 1

    def counter_carries(self, key: bytes) -> Iterator[Case]:
        """Carries of every length, up to the one that must not happen, at each early block."""
        for counter in (buffer for buffer in self.job.other_buffers if buffer.counter_bytes):
            for ones in range(1, min(counter.counter_bytes + 1, counter.size or 0) + 1):
                for blocks_before in range(min(self.job.blocks, 3)):
                    buffers = self.filled(key, None).buffers
                    start = bytes(byte & 0x7F for byte in buffers[counter.name][:-ones])
                    value = start + b"\xff" * (ones - 1) + bytes([0xFF - blocks_before])
                    inputs = Inputs(key, {**buffers, counter.name: value})
                    yield from self._both_ways("counter-carry", inputs)
                    self.tally.counter_carries += 1

    def _both_ways(self, check: str, plain: Inputs) -> Iterator[Case]:
        message = self._forward.message.name
        for direction in self.job.directions:
            if direction == self._forward.direction:
                yield Case(check, direction, plain)
            else:
                sealed = self._model(plain.key).results(self._forward.direction, plain.buffers)[
                    message
                ]
                yield Case(check, direction, Inputs(plain.key, {**plain.buffers, message: sealed}))

    def _steered(self, inputs: Inputs, first: bytes = b"") -> Inputs:
        """With a message whose blocks enter the cipher as a few that repeat, where it has a say."""
        size, model = self.job.cipher.block.size, self._model(inputs.key)
        pattern = bytes(
            0x9D * n + 0x35 & 0xFF for n in range(size * _DISTINCT_BLOCKS_IN_A_LONG_MESSAGE)
        )
        length = len(inputs.buffers[name := self._forward.message.name])
        wanted = (first + (pattern * (length // len(pattern) + 1))[len(first) :])[:length]
        fixed = {b.name: tuple(inputs.buffers[b.name]) for b in self._forward.buffers if b.size}
        message = bytes(steered(model, self._forward.name, fixed, tuple(wanted)))
        return Inputs(inputs.key, {**inputs.buffers, name: message})

    def _model(self, key: bytes) -> OnIntegers:
        if key not in self._models:
            self._models[key] = OnIntegers(self.job, key)
        return self._models[key]
