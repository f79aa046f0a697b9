"""The reference's primitives on symbolic bytes."""

from operator import xor

from lwcgen.job import Job
from lwcgen.verify.proof.algebra import Algebra
from lwcgen.verify.proof.forms import Bits
from lwcgen.verify.proof.model import SymbolicCipher
from lwcgen.verify.proof.pointers import joined
from lwcgen.verify.proof.values import Digit, bits_of, bytes_of, simplest
from lwcgen.verify.reference import Bytes, Primitives


class OnForms(Primitives):
    """It can decrypt only what it has encrypted. That is enough: code that undoes the model for
    every block shows it to be a permutation, so that every block is an image."""

    def __init__(self, job: Job, algebra: Algebra, baked_key: bytes | None) -> None:
        super().__init__(job)
        self.algebra, self.cipher = algebra, SymbolicCipher(algebra, job.cipher, baked_key)
        self._images: dict[Bits, Bytes] = {}
        self._preimages: dict[Bits, Bytes] = {}

    @property
    def encrypted_blocks(self) -> list[Bits]:
        return list(self._images)

    def encrypt(self, block: Bytes) -> Bytes:
        if (bits := joined(block)) not in self._images:
            self._images[bits] = tuple(bytes_of(image := self.cipher.encrypt(bits)))
            self._preimages[image] = block
        return self._images[bits]

    def decrypt(self, block: Bytes) -> Bytes:
        return self._preimages[joined(block)]

    def xor(self, a: Bytes, b: Bytes) -> Bytes:
        pairs = zip(map(bits_of, a), map(bits_of, b), strict=False)
        return tuple(simplest(tuple(map(xor, x, y))) for x, y in pairs)

    def plus_one(self, big_endian: Bytes) -> Bytes:
        top = big_endian[0]
        assert isinstance(top, Digit)
        digits = top.number.digits(top.offset + 1)
        joined(tuple(digits))  # The model makes the sum's atoms, for the code to find.
        return tuple(digits[::-1])
