"""Finds the message that makes a mode feed the cipher chosen blocks."""

from collections.abc import Mapping

from lwcgen.ir.programs import Program
from lwcgen.verify.reference import Bytes, Primitives, Step


def steered(primitives: Primitives, program: Program, buffers: Mapping[str, Bytes]) -> Bytes:
    """The message in `buffers` holds the chosen blocks. Each gets XORed with what depends only on
    those before it, so every message arises from some choice."""
    steering = _Steering(primitives)
    steering.run(program.name, {buffer.name: buffers[buffer.name] for buffer in program.buffers})
    return steering.message or buffers[program.message.name]


class _Steering(Primitives):
    def __init__(self, inner: Primitives) -> None:
        super().__init__(inner.job)
        self._inner, self.message = inner, Bytes()
        self._probed: list[Bytes] | None = None
        self.resumes_from = inner.resumes_from

    def encrypt(self, block: Bytes) -> Bytes:
        if self._probed is None:
            return self._inner.encrypt(block)
        self._probed.append(block)
        return block

    def decrypt(self, block: Bytes) -> Bytes:
        return self._inner.decrypt(block)

    def xor(self, a: Bytes, b: Bytes) -> Bytes:
        return self._inner.xor(a, b)

    def plus_one(self, big_endian: Bytes) -> Bytes:
        return self._inner.plus_one(big_endian)

    def each_block(self, data: Bytes, state: Bytes, step: Step) -> tuple[Bytes, Bytes]:
        def steering(chosen: Bytes, state: Bytes) -> tuple[Bytes, Bytes]:
            self._probed = probed = list[Bytes]()
            step((0,) * len(chosen), state)
            step((1,) * len(chosen), state)
            self._probed = None
            block = chosen if probed[0] == probed[-1] else self.xor(chosen, probed[0])
            self.message += block
            return step(block, state)

        return super().each_block(data, state, steering)
