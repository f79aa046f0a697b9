"""A mode of operation: its programs or routines, and the sizes that its standard allows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lwcgen.ir.cipher import Sponge
from lwcgen.ir.programs import Program
from lwcgen.ir.routines import Derivation, Routine
from lwcgen.support.wording import counted


class Shape(NamedTuple):
    """What a mode's programs depend on."""

    block_bytes: int
    length: int | None
    """None if it is an argument."""
    counter_bytes: int
    tag_bytes: int = 0
    nonce_bytes: int = 0
    streaming: bool = False
    sponge: Sponge | None = None
    first_state: bytes = b""
    """Of a sponge with no key, once its initial value has been permuted."""

    def amount(self, unit: str) -> str:
        return f"that many {unit}" if self.length is None else counted(self.length, "byte")


@dataclass(frozen=True)
class Mode:
    name: str
    programs: Callable[[Shape], Sequence[Program | Routine]]
    """All of one kind."""
    lengths: Literal["one block", "blocks", "bytes"]
    has_counter: bool = False
    derivation: Callable[[Shape], Derivation] = lambda _: Derivation()
    block_sizes: tuple[int, ...] = ()
    """Those that it is defined for, in bytes, if not all."""
    tag_sizes: Callable[[int], range] = lambda _: range(0)
    """By the size of the block."""
    nonce_sizes: range = range(0)
    streams: bool = False
    """It has functions for --streaming."""
    members: tuple["Mode", ...] = ()
    """If it is several."""

    @property
    def title(self) -> str:
        if self.members:
            return " and ".join(mode.title for mode in self.members)
        return self.lengths if self.lengths == "one block" else self.name.upper()

    def __repr__(self) -> str:
        return self.name
