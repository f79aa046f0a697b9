"""A job: the functions to generate, and the part that they are for. Every stage reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from lwcgen.ir.cipher import Cipher
from lwcgen.ir.programs import Buffer, Length, Mode, Program, Shape, Signature
from lwcgen.ir.trace import trace_cipher
from lwcgen.support.wording import counted

Directions = Literal["encrypt", "decrypt", "both"]
Keys = Literal["ram", "flash", "on-the-fly"]
Abi = Literal["c", "bare"]
Strategy = Literal["auto", "bitsliced", "tables", "no-kernels"]
Reach = Literal["far", "near"]
Goal = Literal["speed", "size", "balanced"]

SCENARIOS: dict[int, tuple[str, int | None, Keys]] = {
    0: ("block", None, "ram"),
    1: ("cbc", 128, "ram"),
    2: ("ctr", 16, "flash"),
}
"""Those of FELICS: the mode, the length and the place of the round keys."""
SCHEDULE = "schedule"
"""Code has one of three roles: this, "encrypt" or "decrypt"."""
KEY_PLACES = {"ram": "in RAM", "flash": "in flash", "on-the-fly": "made on the fly"}
_STACK_OF_A_CALLER = 4


@dataclass(frozen=True)
class Part:
    """A chip. Each processor adds what its back end and its machine need."""

    name: str
    flash_bytes: int
    ram_start: int
    ram_bytes: int

    @property
    def ram(self) -> range:
        return range(self.ram_start, self.ram_start + self.ram_bytes)


@dataclass(frozen=True)
class Job:
    """The key is kept apart from it, and shapes no code."""

    cipher: Cipher
    mode: Mode
    length: int
    direction: Directions
    keys: Keys | Literal["none"]
    counter_bytes: int
    part: Part
    abi: Abi
    strategy: Strategy
    reach: Reach
    key_sizes: tuple[Cipher, ...] = ()
    """The ciphers that one routine serves, the shortest key first, if there are several."""
    length_at_run_time: bool = False
    """Then `length` is only the one that cycles are counted for."""
    keys_on_stack: bool = False
    """Its functions are private. Those of a job with keys on the fly call them, one after another,
    with round keys on the stack."""

    @property
    def identity(self) -> object:
        """All that code can depend on, for the cache. A cipher's name is no part of that."""
        models = [(c.block, c.key, trace_cipher(c)) for c in self.key_sizes or (self.cipher,)]
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return fields | {"cipher": models, "key_sizes": bool(self.key_sizes)}

    @cached_property
    def mode_programs(self) -> Sequence[Program]:
        return self.mode.programs(
            Shape(self.cipher.block.size, self.fixed_length, self.counter_bytes)
        )

    @cached_property
    def programs(self) -> dict[str, Program]:
        """Those that are wanted, by direction."""
        offered = self.mode_programs
        return {p.direction: p for p in offered if self.direction in ("both", p.direction)}

    @property
    def directions(self) -> tuple[str, ...]:
        return tuple(self.programs)

    @property
    def takes_keys(self) -> bool:
        """Whether its functions have an argument for them."""
        return self.keys in ("ram", "on-the-fly")

    @property
    def roles(self) -> tuple[str, ...]:
        return (SCHEDULE, *self.directions) if self.keys == "ram" else self.directions

    @property
    def for_each_key_size(self) -> list["Job"]:
        return [replace(self, cipher=cipher) for cipher in self.key_sizes] or [self]

    @property
    def blocks(self) -> int:
        """Counting a partial one at the end."""
        return -(-self.length // self.cipher.block.size)

    @property
    def fixed_length(self) -> int | None:
        return None if self.length_at_run_time else self.length

    @property
    def length_unit(self) -> int:
        """In bytes."""
        return 1 if self.mode.lengths == "bytes" else self.cipher.block.size

    @property
    def other_buffers(self) -> list[Buffer]:
        """Those of the mode, beside the message."""
        buffers = (buffer for program in self.programs.values() for buffer in program.buffers)
        return [buffer for buffer in dict.fromkeys(buffers) if not buffer.is_message]

    @property
    def buffer_bytes(self) -> int:
        return self.length + sum(buffer.size or 0 for buffer in self.other_buffers)

    @property
    def spare_ram(self) -> int:
        """What the part has left for round keys and stack, beside the caller's own buffers."""
        key = self.cipher.key.size
        is_key_kept = self.keys == "on-the-fly" or self.keys_on_stack
        buffers = max(self.buffer_bytes + (key if is_key_kept else 0), key)
        return self.part.ram_bytes - buffers - _STACK_OF_A_CALLER

    @property
    def scenario(self) -> int | None:
        asked = (self.mode.name, self.fixed_length, self.keys)
        return next((n for n in SCENARIOS if meaning_of(n, self.cipher) == asked), None)

    def title(self, target: str = "") -> str:
        work, where = self.mode.title, target or f"for {self.part.name}"
        if self.keys == "none":
            return f"{self.cipher.title}, a permutation of {8 * self.length} bits, {where}"
        if self.mode.lengths != "one block" and not self.length_at_run_time:
            work += f" on {counted(self.length, 'byte')}"
        return f"{self.cipher.title}, {work}, round keys {KEY_PLACES[self.keys]}, {where}"

    def independent_blocks(self, direction: str) -> int:
        """How many could run side by side."""
        is_serial = self.programs[direction].is_chained or self.length % self.cipher.block.size
        return 1 if is_serial else self.blocks

    def times(self, role: str) -> int:
        """How often its cycles count as speed. A key schedule runs once for many messages, except
        in scenario 1, which is defined to time it, and where every call expands the key."""
        if role == SCHEDULE and self.keys_on_stack:
            return len(self.directions)
        return role in self.directions or self.scenario == 1

    def function(self, role: str) -> str:
        """Its name, less the prefix."""
        if role == SCHEDULE:
            return f"expand_key_{8 * self.cipher.key.size}" if self.key_sizes else "expand_key"
        name = self.programs[role].name
        return f"{name}_expanded" if self.keys_on_stack else name

    def signature(self, role: str) -> Signature:
        """The size of the round keys is the build's choice, and is given as 0."""
        name, key = self.function(role), Buffer("key", self.cipher.key.size, is_written=False)
        if role == SCHEDULE:
            purpose = (
                f"Fills the {{P}}_ROUND_KEY_BYTES{name.removeprefix('expand_key')} of round_keys, "
                "in a form that suits this file alone. The two buffers must not overlap."
            )
            if self.key_sizes:
                purpose = f"Takes a key of {key.size} bytes. {purpose}"
            return Signature(name, (Buffer("round_keys", 0), key), purpose)
        program = self.programs[role]
        parameters: list[Buffer | Length] = [*program.buffers]
        if self.length_at_run_time:
            length = Length(self.mode.lengths, self.length_unit)
            parameters.insert(program.buffers.index(program.message) + 1, length)
        if self.takes_keys:
            round_keys = Buffer("round_keys", 0, is_written=False)
            parameters.append(round_keys if self.keys == "ram" else key)
        return Signature(name, tuple(parameters), program.purpose, program.has_result)

    @property
    def signatures(self) -> list[Signature]:
        """Of all the functions that a file exports."""
        sizes = self.for_each_key_size if self.keys == "ram" else []
        return [*(job.signature(SCHEDULE) for job in sizes), *map(self.signature, self.directions)]


@dataclass(frozen=True)
class Budget:
    flash: int
    ram: int
    goal: Goal
    offers_ram: bool = False
    """The user has named the RAM, so tables may take some of it."""


def meaning_of(scenario: int, cipher: Cipher) -> tuple[str, int, Keys]:
    """Scenario 1 takes as many whole blocks as fit in its length."""
    (mode, length, keys), size = SCENARIOS[scenario], cipher.block.size
    length = length or size
    return mode, length - length % size if scenario == 1 else length, keys
