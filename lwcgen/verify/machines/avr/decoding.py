"""Decodes the classic AVR instruction set from flash. It shares nothing with the generator."""

from functools import cache
from typing import NamedTuple

# Letters are operand fields: `a` is the first, and `b` the second. Earlier lines win.
_ENCODINGS = """
    nop    0000000000000000    movw   00000001aaaabbbb    muls   00000010aaaabbbb
    mulsu  000000110aaa0bbb    fmul   000000110aaa1bbb    fmuls  000000111aaa0bbb
    fmulsu 000000111aaa1bbb    cpc    000001baaaaabbbb    sbc    000010baaaaabbbb
    add    000011baaaaabbbb    cpse   000100baaaaabbbb    cp     000101baaaaabbbb
    sub    000110baaaaabbbb    adc    000111baaaaabbbb    and    001000baaaaabbbb
    eor    001001baaaaabbbb    or     001010baaaaabbbb    mov    001011baaaaabbbb
    cpi    0011bbbbaaaabbbb    sbci   0100bbbbaaaabbbb    subi   0101bbbbaaaabbbb
    ori    0110bbbbaaaabbbb    andi   0111bbbbaaaabbbb    ldi    1110bbbbaaaabbbb
    ldd_z  10b0bb0aaaaa0bbb    ldd_y  10b0bb0aaaaa1bbb    std_z  10b0bb1aaaaa0bbb
    std_y  10b0bb1aaaaa1bbb    lds    1001000aaaaa0000    sts    1001001aaaaa0000
    pop    1001000aaaaa1111    push   1001001aaaaa1111    lpm    1001000aaaaa01bb
    ld     1001000aaaaabbbb    st     1001001aaaaabbbb    com    1001010aaaaa0000
    neg    1001010aaaaa0001    swap   1001010aaaaa0010    inc    1001010aaaaa0011
    asr    1001010aaaaa0101    lsr    1001010aaaaa0110    ror    1001010aaaaa0111
    dec    1001010aaaaa1010    bset   100101000aaa1000    bclr   100101001aaa1000
    ret    1001010100001000    lpm_r0 10010101110b1000    ijmp   1001010000001001
    icall  1001010100001001    jmp    1001010aaaaa110a    call   1001010aaaaa111a
    adiw   10010110bbaabbbb    sbiw   10010111bbaabbbb    mul    100111baaaaabbbb
    in     10110bbaaaaabbbb    out    10111bbaaaaabbbb    rjmp   1100aaaaaaaaaaaa
    rcall  1101aaaaaaaaaaaa    brbs   111100aaaaaaabbb    brbc   111101aaaaaaabbb
    bld    1111100aaaaa0bbb    bst    1111101aaaaa0bbb    sbrc   1111110aaaaa0bbb
    sbrs   1111111aaaaa0bbb    wdr    1001010110101000
"""
WITH_IMMEDIATE = frozenset({"cpi", "sbci", "subi", "ori", "andi", "ldi"})
_BOTH_UPPER = frozenset({"muls", "mulsu", "fmul", "fmuls", "fmulsu"})
_RELATIVE_BITS = {"rjmp": 12, "rcall": 12, "brbs": 7, "brbc": 7}
_TWO_WORDS = frozenset({"lds", "sts", "jmp", "call"})

MULTIPLIES = _BOTH_UPPER | {"mul"}
ON_REGISTERS_IN_ONE_CYCLE = WITH_IMMEDIATE | {
    *("nop", "mov", "movw", "add", "adc", "sub", "sbc", "cp", "cpc", "and", "or", "eor"),
    *("com", "neg", "swap", "inc", "dec", "asr", "lsr", "ror", "bst", "bld"),
}


class Instruction(NamedTuple):
    """Registers are their numbers, and targets are byte addresses."""

    name: str
    a: int
    b: int
    size: int


def decode(flash: bytes, address: int) -> Instruction | None:
    """None for what is no instruction, or one that a cipher has no use for."""
    word, extra = (int.from_bytes(flash[n : n + 2], "little") for n in (address, address + 2))
    found = next((entry for entry in _patterns() if word & entry[1] == entry[2]), None)
    if found is None:
        return None
    name, _, _, fields = found
    a, b = (sum((word >> bit & 1) << n for n, bit in enumerate(field)) for field in fields)
    a += 16 * (name in WITH_IMMEDIATE | _BOTH_UPPER)
    b += 16 * (name in _BOTH_UPPER)
    if name == "movw":
        a, b = 2 * a, 2 * b
    elif name in ("adiw", "sbiw"):
        a = 24 + 2 * a
    elif name in ("lds", "sts"):
        b = extra
    elif name in ("jmp", "call"):
        a = 2 * (a << 16 | extra)
    elif bits := _RELATIVE_BITS.get(name):
        a = address + 2 + 2 * (a - (a >> bits - 1 << bits))
    return Instruction(name, a, b, 4 if name in _TWO_WORDS else 2)


@cache
def _patterns() -> list[tuple[str, int, int, list[list[int]]]]:
    words, patterns = _ENCODINGS.split(), []
    for name, text in zip(words[::2], words[1::2], strict=True):
        zeros, ones, *fields = ([n for n in range(16) if text[15 - n] == c] for c in "01ab")
        patterns.append(
            (name, sum(1 << n for n in zeros + ones), sum(1 << n for n in ones), fields)
        )
    return patterns
