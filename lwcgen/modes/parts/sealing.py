"""The two functions of authenticated encryption, whatever the algorithm."""

from typing import NamedTuple

from lwcgen.ir.mode import Shape
from lwcgen.ir.programs import Buffer, Length
from lwcgen.ir.routines import Block, Compare, KeepIfEqual, Read, Routine, Span, move, named, whole

DATA, AD = Buffer("data"), Buffer("ad", is_written=False, noun="associated data")
UNCHANGED_DATA = Buffer("data", is_written=False)
DATA_BYTES, AD_BYTES = Length("bytes", 1, "data"), Length("ad_bytes", 1, "ad")
CLEAR_IF_FORGED = named("clear a forged message", Read(DATA), KeepIfEqual("The tag is wrong"))


class Tags(NamedTuple):
    """The argument, as each direction declares it."""

    written: Buffer
    read: Buffer

    def give(self, due: Span) -> Block:
        return (move(whole(self.written), due[: self.written.size]),)

    def check(self, due: Span) -> Block:
        return (Compare(due[: self.read.size], whole(self.read)),)


def tags(shape: Shape) -> Tags:
    return Tags(Buffer("tag", shape.tag_bytes), Buffer("tag", shape.tag_bytes, is_written=False))


def nonce_of(shape: Shape) -> Buffer:
    return Buffer("nonce", shape.nonce_bytes, is_written=False)


def seal_and_open(shape: Shape, seal: Block, open_: Block, limit: str = "") -> list[Routine]:
    parameters, (written, read) = (DATA, DATA_BYTES, AD, AD_BYTES, nonce_of(shape)), tags(shape)
    sealing = (
        f"Encrypts {shape.amount('bytes')} in place, and writes a tag of {{P}}_TAG_BYTES that also "
        "covers the associated data. The nonce has {P}_NONCE_BYTES, and must never repeat under "
        f"one key, not even after a reset. Returns 0{limit}."
    )
    opening = (
        "Decrypts in place, and returns 0 if the tag is right. Otherwise the data is left all "
        "zero. Its time does not depend on the tag."
    )
    return [
        Routine("seal", "encrypt", (*parameters, written), seal, sealing, has_result=True),
        Routine("open", "decrypt", (*parameters, read), open_, opening, has_result=True),
    ]
