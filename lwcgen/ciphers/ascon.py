"""Ascon's permutation: Dobraunig, Eichlseder, Mendel and Schläffer, as NIST SP 800-232 has it."""

from dataclasses import dataclass

from lwcgen.model import Builder, Format, SBox, Word, Words

# x0 gives the most significant bit.
S = SBox(bytes.fromhex("040b1f141a1509021b0508121d03061c1e13070e000d1118100c0119160a0f17"))
# In each pair the second is at most two bits on from the first, or from the word itself.
ROTATIONS = ((19, 28), (39, 61), (1, 6), (17, 10), (7, 41))
STATE = Format(5, 64, "little")


@dataclass(frozen=True)
class LastRounds:
    """Of the twelve."""

    count: int

    def __call__(self, b: Builder, state: Words) -> Words:
        def round_(i: int, *x: Word) -> Words:
            b.step("Add the round's constant, and substitute")
            rows = [*x[:2], x[2] ^ 0xF0 - 0x0F * (12 - self.count + i), *x[3:]]
            x = b.substitute_columns(S, rows[::-1])[::-1]
            b.step("Mix each word with itself")
            return tuple(y ^ y.rotr(m) ^ y.rotr(n) for y, (m, n) in zip(x, ROTATIONS, strict=True))

        return b.repeat(self.count, state, round_)
