"""What each mode must compute. It is written apart from `modes/`, so that no mistake is shared.

The same lines run on integers for the tests, and on symbolic bytes for the proof. Each function is
named for the one that it defines, and gives the buffers that change, and any `result`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from lwcgen.ir.cipher import Reference
from lwcgen.job import Job

Bytes = tuple[Any, ...]
Buffers = dict[str, Bytes]
Step = Callable[[Bytes, Bytes], tuple[Bytes, Bytes]]
"""From a block and the state before it, to the new block and the state after it."""

RESULT = "result"
"""Bytes that must all be zero for the function to return 0."""


class Primitives(ABC):
    """What the definitions are written with."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.resumes_from: Bytes | None = None
        """A state that takes the place of the first, as if blocks had gone before."""
        self.last_state: Bytes = ()

    @abstractmethod
    def encrypt(self, block: Bytes) -> Bytes: ...

    @abstractmethod
    def decrypt(self, block: Bytes) -> Bytes: ...

    @abstractmethod
    def xor(self, a: Bytes, b: Bytes) -> Bytes:
        """As long as the shorter."""

    @abstractmethod
    def plus_one(self, big_endian: Bytes) -> Bytes: ...

    def each_block(self, data: Bytes, state: Bytes, step: Step) -> tuple[Bytes, Bytes]:
        """The last block may be partial. A definition uses this once, and reads the message in no
        other way, so `state` is all that later blocks and the results know of earlier blocks."""
        size, results = self.job.cipher.block.size, list[Any]()
        state = state if self.resumes_from is None else self.resumes_from
        for start in range(0, len(data), size):
            block, state = step(data[start : start + size], state)
            results += block
        self.last_state = state
        return tuple(results), state

    def run(self, function: str, buffers: Mapping[str, Bytes]) -> Buffers:
        return DEFINITIONS[function](self, **buffers)


def encrypt(m: Primitives, block: Bytes) -> Buffers:
    return {"block": m.encrypt(block)}


def decrypt(m: Primitives, block: Bytes) -> Buffers:
    return {"block": m.decrypt(block)}


def permute(m: Primitives, state: Bytes) -> Buffers:
    return {"state": m.encrypt(state)}


def ecb_encrypt(m: Primitives, data: Bytes) -> Buffers:
    return {"data": m.each_block(data, (), lambda block, _: (m.encrypt(block), ()))[0]}


def ecb_decrypt(m: Primitives, data: Bytes) -> Buffers:
    return {"data": m.each_block(data, (), lambda block, _: (m.decrypt(block), ()))[0]}


def cbc_encrypt(m: Primitives, data: Bytes, iv: Bytes) -> Buffers:
    def step(plaintext: Bytes, previous: Bytes) -> tuple[Bytes, Bytes]:
        ciphertext = m.encrypt(m.xor(plaintext, previous))
        return ciphertext, ciphertext

    data, iv = m.each_block(data, iv, step)
    return {"data": data, "iv": iv}


def cbc_decrypt(m: Primitives, data: Bytes, iv: Bytes) -> Buffers:
    def step(ciphertext: Bytes, previous: Bytes) -> tuple[Bytes, Bytes]:
        return m.xor(m.decrypt(ciphertext), previous), ciphertext

    data, iv = m.each_block(data, iv, step)
    return {"data": data, "iv": iv}


def ctr_crypt(m: Primitives, data: Bytes, counter: Bytes) -> Buffers:
    def step(block: Bytes, value: Bytes) -> tuple[Bytes, Bytes]:
        nonce, count = value[: -m.job.counter_bytes], value[-m.job.counter_bytes :]
        return m.xor(block, m.encrypt(value)), nonce + m.plus_one(count)

    data, counter = m.each_block(data, counter, step)
    return {"data": data, "counter": counter}


DEFINITIONS: dict[str, Callable[..., Buffers]] = {
    function.__name__: function
    for function in (
        encrypt,
        decrypt,
        permute,
        ecb_encrypt,
        ecb_decrypt,
        cbc_encrypt,
        cbc_decrypt,
        ctr_crypt,
    )
}


class OnIntegers(Primitives):
    """Under one key. The model is slow, so it computes no block twice, in either direction."""

    def __init__(self, job: Job, key: bytes) -> None:
        super().__init__(job)
        self._cipher = Reference(job.cipher, key)
        self.images: dict[Bytes, Bytes] = {}
        self._preimages: dict[Bytes, Bytes] = {}

    def encrypt(self, block: Bytes) -> Bytes:
        if block not in self.images:
            self.images[block] = tuple(self._cipher.encrypt(bytes(block)))
            self._preimages[self.images[block]] = block
        return self.images[block]

    def decrypt(self, block: Bytes) -> Bytes:
        return self._preimages.get(block) or tuple(self._cipher.decrypt(bytes(block)))

    def xor(self, a: Bytes, b: Bytes) -> Bytes:
        return tuple(map(int.__xor__, a, b))

    def plus_one(self, big_endian: Bytes) -> Bytes:
        size = len(big_endian)
        return tuple(((int.from_bytes(big_endian) + 1) % 256**size).to_bytes(size))

    def results(self, function: str, buffers: Mapping[str, bytes]) -> dict[str, bytes]:
        given = {name: tuple(contents) for name, contents in buffers.items()}
        return {name: bytes(contents) for name, contents in self.run(function, given).items()}
