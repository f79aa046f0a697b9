"""The instructions that lwcgen emits: their syntax and operands, stated once."""

from functools import cache
from typing import NamedTuple

from lwcgen.regalloc.code import Role
from lwcgen.support.bit_sets import bit_set
from lwcgen.targets.avr.cores import RAMPZ, SPH, SPL, SREG, TWO_WORDS, Core, timed_as

ANY = (1 << 32) - 1
UPPER = bit_set(range(16, 32))
MAX_DISPLACEMENT = 63
BRANCH_REACH = range(-64, 64)
RELATIVE_REACH = range(-2048, 2048)


class Guard(NamedTuple):
    """The constants of "std if set", and how many times it skips its store."""

    bit: int
    displacement: int
    skips: int


class Opcode(NamedTuple):
    """One way to use an instruction, or a skip with the instruction that it guards.

    In `lines`, {d} is the result, {a}, {b} and {c} are the operands, {p} is the pointer that the
    last two operands make up, and {k} is the constant, or each line's own from a tuple.
    """

    lines: tuple[tuple[str, str], ...]
    role: Role = Role.PURE
    result: int = ANY
    """The registers that may hold the result, or 0 if there is none."""
    tied: bool = False
    commutes: bool = False
    reads_flags: bool = False
    secret: bool = False
    """A secret decides whether its last line runs, which takes one cycle either way."""
    far_lines: int = 0
    """How many of its first lines set RAMPZ, and are left out on parts without ELPM."""


OVER_THE_NEXT = "1f"
"""A branch's target just past the next instruction. Assemblers disagree on what `.+2` means."""
_DOUBLE = (("lsl", "{d}"), ("brcc", OVER_THE_NEXT), ("eor", "{d}, {b}"))
_SET_RAMPZ = (("ldi", "{d}, {k}"), ("out", f"{RAMPZ:#x}, {{d}}"))
_SET_SP = (("out", f"{SPL:#x}, {{a}}"), ("out", f"{SPH:#x}, {{b}}"))


def _binary(mnemonic: str, commutes: bool, reads_flags: bool = False) -> Opcode:
    return Opcode(((mnemonic, "{d}, {b}"),), tied=True, commutes=commutes, reads_flags=reads_flags)


def _unary(mnemonic: str, reads_flags: bool = False) -> Opcode:
    return Opcode(((mnemonic, "{d}"),), tied=True, reads_flags=reads_flags)


def _immediate(mnemonic: str, reads_flags: bool = False) -> Opcode:
    return Opcode(((mnemonic, "{d}, {k}"),), result=UPPER, tied=True, reads_flags=reads_flags)


def _secret_immediate(skip: str, mnemonic: str) -> Opcode:
    return Opcode(
        ((skip, "{b}, {k}"), (mnemonic, "{d}, {k}")), result=UPPER, tied=True, secret=True
    )


OPCODES = {
    **{name: _binary(name, commutes=True) for name in ("add", "and", "or", "eor")},
    "adc": _binary("adc", commutes=True, reads_flags=True),
    "sub": _binary("sub", commutes=False),
    "sbc": _binary("sbc", commutes=False, reads_flags=True),
    **{name: _unary(name) for name in ("com", "swap", "lsl", "lsr", "inc", "dec")},
    **{name: _unary(name, reads_flags=True) for name in ("rol", "ror")},
    **{name: _immediate(name) for name in ("andi", "ori", "subi")},
    "sbci": _immediate("sbci", reads_flags=True),
    "ldi": Opcode((("ldi", "{d}, {k}"),), result=UPPER),
    "ldi key": Opcode((("ldi", "{d}, {k}"),), Role.FETCH, result=UPPER),
    "release bank": Opcode(_SET_RAMPZ, Role.EFFECT, result=UPPER, tied=True, far_lines=2),
    "clr": Opcode((("clr", "{d}"),)),
    "bst": Opcode((("bst", "{a}, {k}"),), result=0),
    "bld": Opcode((("bld", "{d}, {k}"),), tied=True, reads_flags=True),
    "mul": Opcode((("mul", "{a}, {b}"),), result=0),
    "adiw": Opcode((("adiw", "{d}, {k}"),), result=0),
    "sbiw": Opcode((("sbiw", "{d}, {k}"),), result=0),
    "ld": Opcode((("ld", "{d}, {p}"),), Role.LOAD),
    "ld +": Opcode((("ld", "{d}, {p}+"),), Role.LOAD),
    "ld -": Opcode((("ld", "{d}, -{p}"),), Role.LOAD),
    "ldd": Opcode((("ldd", "{d}, {p}+{k}"),), Role.LOAD),
    "lpm +": Opcode((("lpm", "{d}, {p}+"),), Role.FETCH),
    "lpm": Opcode((("lpm", "{d}, Z"),)),
    "ldi far": Opcode((*_SET_RAMPZ, ("ldi", "{d}, {k}")), result=UPPER, far_lines=2),
    "bank": Opcode(_SET_RAMPZ, Role.EFFECT, result=UPPER, far_lines=2),
    "bank of cursor": Opcode(
        (("ldi", "{d}, {k}"), ("sbrs", "{a}, {k}"), *_SET_RAMPZ), result=UPPER, far_lines=4
    ),
    "look up": Opcode((("ld", "{d}, X"),)),
    "st +": Opcode((("st", "{p}+, {a}"),), Role.EFFECT, result=0),
    "st -": Opcode((("st", "-{p}, {a}"),), Role.EFFECT, result=0),
    "std": Opcode((("std", "{p}+{k}, {a}"),), Role.EFFECT, result=0),
    "push": Opcode((("push", "{a}"),), Role.EFFECT, result=0),
    "pop": Opcode((("pop", "{d}"),), Role.EFFECT),
    "pop and wipe": Opcode((("pop", "{d}"), ("push", "{a}"), ("pop", "{a}")), Role.EFFECT),
    "eor if set": Opcode((("sbrc", "{c}, {k}"), ("eor", "{d}, {b}")), tied=True),
    "ldi if set": Opcode((("sbrc", "{b}, {k}"), ("ldi", "{d}, {k}")), result=UPPER, tied=True),
    "mov if set": Opcode((("sbrc", "{c}, {k}"), ("mov", "{d}, {b}")), tied=True),
    "std if set": Opcode((("sbrc", "{b}, {k}"), ("std", "{p}+{k}, {a}")), Role.EFFECT, result=0),
    "eor if secret": Opcode((("sbrc", "{c}, {k}"), ("eor", "{d}, {b}")), tied=True, secret=True),
    "com if secret": Opcode((("sbrc", "{b}, {k}"), ("com", "{d}")), tied=True, secret=True),
    "com unless secret": Opcode((("sbrs", "{b}, {k}"), ("com", "{d}")), tied=True, secret=True),
    "ori if secret": _secret_immediate("sbrc", "ori"),
    "subi if secret": _secret_immediate("sbrc", "subi"),
    "andi unless secret": _secret_immediate("sbrs", "andi"),
    "double": Opcode(_DOUBLE, tied=True, secret=True),
    "double a constant": Opcode(_DOUBLE, tied=True),
    "in": Opcode((("in", "{d}, {k}"),), Role.EFFECT),
    "out": Opcode((("out", "{k}, {a}"),), Role.EFFECT, result=0),
    # Their constant is by how much the stack grows.
    "set short sp": Opcode(_SET_SP[:1], Role.EFFECT, result=0),
    "set guarded sp": Opcode(_SET_SP, Role.EFFECT, result=0),
    "set sp": Opcode((("cli", ""), *_SET_SP, ("out", f"{SREG:#x}, {{c}}")), Role.EFFECT, result=0),
    "wrap": Opcode((("cp", "{a}, {b}"), ("brne", OVER_THE_NEXT), ("movw", "{d}, {c}")), result=0),
    "set carry": Opcode((("com", "{d}"),), Role.EFFECT),
    "set carry only": Opcode((("sec", ""),), Role.EFFECT, result=0),
    "clear carry": Opcode((("clc", ""),), Role.EFFECT, result=0),
    "spread carry": Opcode((("sbc", "{d}, {d}"),), reads_flags=True),
    "cp": Opcode((("cp", "{a}, {b}"),), result=0),
    "cpc": Opcode((("cpc", "{a}, {b}"),), result=0, reads_flags=True),
    "cpi": Opcode((("cpi", "{a}, {k}"),), result=0),
    "anything": Opcode(()),
    "entry": Opcode((), Role.EFFECT, result=0),
    "label": Opcode((), Role.LABEL, result=0),
    "jump": Opcode((("rjmp", "{k}"),), Role.JUMP, result=0),
    "brne": Opcode((("brne", "{k}"),), Role.BRANCH, result=0, reads_flags=True),
    "breq": Opcode((("breq", "{k}"),), Role.BRANCH, result=0, reads_flags=True),
    "brcc": Opcode((("brcc", "{k}"),), Role.BRANCH, result=0, reads_flags=True),
    "brcs": Opcode((("brcs", "{k}"),), Role.BRANCH, result=0, reads_flags=True),
    # Their constant is the bit. Cycles are counted as if they never jump.
    "branch if set": Opcode((("sbrc", "{a}, {k}"), ("rjmp", "{k}")), Role.BRANCH, result=0),
    "branch unless set": Opcode((("sbrs", "{a}, {k}"), ("rjmp", "{k}")), Role.BRANCH, result=0),
    "loop until": Opcode((("cpse", "{a}, {b}"), ("rjmp", "{k}")), Role.BRANCH, result=0),
    "call": Opcode((("rcall", "{k}"),), Role.CALL, result=0),
    "call core": Opcode((("rcall", "{k}"),), Role.EFFECT, result=0),
    "return": Opcode((("ret", ""),), Role.RETURN, result=0),
}

LOOKUPS = ("lpm", "look up")

WORDS = {
    name: sum(1 + (mnemonic in TWO_WORDS) for mnemonic, _ in opcode.lines)
    for name, opcode in OPCODES.items()
}
STACK_GROWTH = {"push": 1, "pop": -1, "pop and wipe": -1}
STACK_GROWTH |= dict.fromkeys(("set short sp", "set guarded sp", "set sp"), 1)
"""It is multiplied by the constant, if there is one."""


@cache
def cycles_by_opcode(core: Core) -> dict[str, int]:
    """With two bytes to a return address, no branch taken, and no displacement of 0."""
    return {
        name: sum(core.cycles(timed_as(mnemonic, "-{p}" in text, None)) for mnemonic, text in lines)
        for name, (lines, *_) in OPCODES.items()
    }
