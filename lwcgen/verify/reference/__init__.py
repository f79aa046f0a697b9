"""What each function must compute. It is written apart from `modes/`, so that no mistake is shared.

The same lines run on integers for the tests, and on symbolic bytes for the proof.
"""

from collections.abc import Callable, Mapping, Sequence

from lwcgen.ir.cipher import Reference
from lwcgen.job import Job
from lwcgen.verify.reference import ascon, authenticated, confidential
from lwcgen.verify.reference.stages import RESULT, Buffers, Bytes, Primitives, Stage, run_stages

__all__ = [
    "DEFINITIONS",
    "RESULT",
    "Buffers",
    "Bytes",
    "OnIntegers",
    "Primitives",
    "definition",
    "derived",
]

DEFINITIONS: dict[str, Callable[..., Sequence[Stage]]] = {
    **confidential.DEFINITIONS,
    **authenticated.DEFINITIONS,
    **ascon.DEFINITIONS,
}
"""By the name of a function, which follows its mode's if several modes have one of that name."""


def definition(m: Primitives, function: str, fixed: Mapping[str, Bytes]) -> Sequence[Stage]:
    """`fixed` has the buffers whose size is fixed."""
    modes = m.job.mode.members or [m.job.mode]
    names = (*(f"{mode.name}_{function}" for mode in modes), function)
    is_shared = function in ("seal", "open")
    return next(DEFINITIONS[n] for n in names[0 if is_shared else -1 :] if n in DEFINITIONS)(
        m, **fixed
    )


def derived(m: Primitives) -> Bytes:
    """What a file with a baked key holds beside the round keys."""
    size = m.job.derivation.size
    return m.key[:size] if m.job.cipher.sponge or not size else authenticated.subkeys(m)[:size]


class OnIntegers(Primitives):
    """Under one key. The model is slow, so it computes no block twice, in either direction."""

    def __init__(self, job: Job, key: bytes) -> None:
        super().__init__(job, tuple(key))
        self._cipher = Reference(job.cipher, key)
        self._images: dict[tuple[Bytes, int], Bytes] = {}
        self._preimages: dict[Bytes, Bytes] = {}
        self._lengths: dict[str, int] = {}

    def encrypt(self, block: Bytes, rounds: int = 0) -> Bytes:
        if (block, rounds) not in self._images:
            cipher = Reference(self.job.cipher.permutation(rounds), b"") if rounds else self._cipher
            self._images[block, rounds] = image = tuple(cipher.encrypt(bytes(block)))
            self._preimages[image] = block
        return self._images[block, rounds]

    def decrypt(self, block: Bytes) -> Bytes:
        return self._preimages.get(block) or tuple(self._cipher.decrypt(bytes(block)))

    def xor(self, a: Bytes, b: Bytes) -> Bytes:
        return tuple(map(int.__xor__, a, b))

    def plus_one(self, big_endian: Bytes) -> Bytes:
        size = len(big_endian)
        return tuple(((int.from_bytes(big_endian) + 1) % 256**size).to_bytes(size))

    def times_x(self, big_endian: Bytes, reduction: int) -> Bytes:
        top, rest = divmod(2 * int.from_bytes(big_endian), 256 ** len(big_endian))
        return tuple((rest ^ top * reduction).to_bytes(len(big_endian)))

    def any_bits(self, octets: Bytes) -> Bytes:
        return (int(any(octets)),)

    def ones_if_zero(self, flag: Bytes) -> Bytes:
        return (0 if flag[0] else 0xFF,)

    def masked(self, mask: Bytes, byte: Bytes) -> Bytes:
        return (mask[0] & byte[0],)

    def has_at_least(self, buffer: str, count: int) -> bool:
        return self._lengths[buffer] >= count

    def length_of(self, buffer: str, size: int) -> Bytes:
        return tuple((self._lengths[buffer] % 256**size).to_bytes(size))

    def results(self, role: str, buffers: Mapping[str, bytes]) -> dict[str, bytes]:
        """What the function leaves in its buffers, with `RESULT` and the rest of its state."""
        own = self.job.buffers(role)
        streams = {b.name: tuple(buffers[b.name]) for b in own if b.size is None}
        fixed = {b.name: tuple(buffers[b.name]) for b in own if b.size is not None}
        self._lengths = {name: len(contents) for name, contents in streams.items()}
        state: dict[str, Bytes | int] = {}
        run_stages(definition(self, self.job.function(role), fixed), state, streams)
        left = (
            fixed | streams | {n: value for n, value in state.items() if isinstance(value, tuple)}
        )
        return {name: bytes(contents) for name, contents in left.items()}
