"""Idioms for rotating, shifting and adding words. A word is a list of bytes, lowest first."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.loops import looped
from lwcgen.codegen.module import Var

Bytes = list[Var]
_Idiom = Callable[[Emitter, Bytes, int], Bytes]
_WORDS_OF_A_LOOP = 3


def rotate(e: Emitter, word: Sequence[Var], distance: int) -> Bytes:
    """Rotates left, by the fastest idiom. Whole bytes are only renamed."""
    if distance % 8 == 0:
        return _rename(word, distance // 8)
    return _fastest(e, len(word), distance % 8)(e, list(word), distance)


def rotates_by_multiplying(e: Emitter, size: int, distance: int) -> bool:
    return distance % 8 != 0 and _fastest(e, size, distance % 8) is rotate_by_multiplying


def rotation_cycles(e: Emitter, size: int, distance: int) -> float:
    return min(cycles for cycles, _ in _idioms(e, size, distance % 8)) if distance % 8 else 0


def suits_a_loop(size: int, distance: int) -> bool:
    return size > 2 and 1 < distance % 8 < 7


def rotate_and_add(e: Emitter, word: Sequence[Var], distance: int, addend: Sequence[Var]) -> Bytes:
    """For one bit more than whole bytes: the bit that falls out is the addition's carry."""
    shifted = _shift_left(e, _rename(word, distance // 8))
    return carry_chain(e, "adc", "adc", shifted, addend)


def rotate_by_multiplying(
    e: Emitter, word: Sequence[Var], distance: int, onto: Sequence[Var] = ()
) -> Bytes:
    """MUL splits a byte over two bytes of the result. Given `onto`, the result is XORed with it."""
    word = _rename(word, distance // 8)
    size, factor = len(word), e.constant(1 << distance % 8)
    result = dict(enumerate(onto))
    for i in [*range(0, size, 2), *range(1, size, 2)]:
        product = (e.module.variable(1 << 0), e.module.variable(1 << 1))
        e.emit("mul", product, (word[i], factor))
        halves = list(zip((i, (i + 1) % size), product, strict=True))
        if size > 1 and not result.keys() & dict(halves).keys():
            result.update(zip(dict(halves), e.copies(product, glued=True), strict=True))
            continue
        for byte, half in halves:
            if byte in result:
                result[byte] = e.op("eor", result[byte], half, glued=True)
            else:
                (result[byte],) = e.copies([half], glued=True)
    return [result[byte] for byte in range(size)]


def shift(e: Emitter, word: Sequence[Var], distance: int) -> Bytes:
    """Shifts left, or right for a negative distance. Gives only the bytes that can be non-zero."""
    whole, bits = divmod(abs(distance), 8)
    kept = list(word[whole:] if distance < 0 else word[: max(len(word) - whole, 0)])
    if len(kept) == 1 and bits > 3:
        mask = 0xFF >> bits if distance < 0 else 0xFF << bits & 0xFF
        return [e.op("andi", *rotate(e, kept, -bits % 8 if distance < 0 else bits), k=mask)]
    for _ in range(bits):
        kept = _shift_right(e, kept) if distance < 0 else _shift_left(e, kept)
    return kept


def carry_chain(e: Emitter, first: str, rest: str, a: Sequence[Var], b: Sequence[Var]) -> Bytes:
    return [e.op(rest if i else first, x, y) for i, (x, y) in enumerate(zip(a, b, strict=True))]


def add_constant(e: Emitter, word: Sequence[Var], amount: int) -> Bytes:
    """There is no ADDI, so it subtracts the negative, from the first byte that this changes."""
    negative = (-amount % (1 << 8 * len(word))).to_bytes(len(word), "little").lstrip(b"\0")
    kept = len(word) - len(negative)
    if negative in (b"\1", b"\xff"):
        return [*word[:kept], e.op("dec" if negative[0] == 1 else "inc", word[-1])]
    pairs = enumerate(zip(word[kept:], negative, strict=True))
    return [*word[:kept], *(e.op("sbci" if n else "subi", byte, k=k) for n, (byte, k) in pairs)]


def add_small(e: Emitter, word: Sequence[Var], amount: int) -> Iterator[Var]:
    """Adds or subtracts a constant below 256.

    Bytes are made as they are asked for, so each may be stored before the next needs a register.
    After the first they come in twos, whose copies can share a MOVW.
    """
    if len(word) == 1:
        name = {1: "inc", -1: "dec"}.get(amount, "subi")
        yield e.op(name, word[0], k=-amount & 0xFF)
        return
    yield from add_byte(e, word, e.op("ldi", k=abs(amount)), negated=amount < 0)


def add_byte(e: Emitter, word: Sequence[Var], amount: Var, negated: bool = False) -> Iterator[Var]:
    first, rest = ("sub", "sbc") if negated else ("add", "adc")
    yield e.op(first, word[0], amount)
    for low in range(1, len(word), 2):
        yield from [e.op(rest, byte, e.constant(0)) for byte in word[low : low + 2]]


def _fastest(e: Emitter, size: int, bits: int) -> _Idiom:
    return min(_idioms(e, size, bits), key=lambda entry: entry[0])[1]


def _idioms(e: Emitter, size: int, bits: int) -> list[tuple[float, _Idiom]]:
    """With their cycles. A loop is asked for to save flash, so its words count instead."""
    left, right = size + 1, size + 2
    nibble = {1: 1, 2: 7}.get(size, 4.5 * size)
    cycles: list[tuple[float, _Idiom]] = [
        (left * bits, partial(_by_steps, bits)),
        (min(right * (8 - bits), 2 + left * (8 - bits)), partial(_by_steps, bits - 8)),
        (nibble + (left * (bits - 4) if bits > 4 else right * (4 - bits)), _by_nibbles),
    ]
    if e.module.idioms.short_loops and suits_a_loop(size, bits):
        steps = bits if bits < 6 - _is_crowded(e) else bits - 8
        return [(size + 1 + _WORDS_OF_A_LOOP + abs(steps) / 16, partial(_by_loop, steps))]
    if e.module.idioms.multiply:
        # It comes first to win ties: it is shorter, and may leave its result in any register.
        cycles.insert(0, (3.5 * size + size % 2 / 2, rotate_by_multiplying))
    return cycles


def _by_steps(steps: int, e: Emitter, word: Bytes, distance: int) -> Bytes:
    return _rename(_step(e, word, steps), (distance - steps) // 8)


def _by_loop(steps: int, e: Emitter, word: Bytes, distance: int) -> Bytes:
    word = e.copies(word)
    with looped(e, abs(steps), "bit"):
        e.assign(word, _step(e, word, 1 if steps > 0 else -1))
    return _rename(word, (distance - steps) // 8)


def _by_nibbles(e: Emitter, word: Bytes, distance: int) -> Bytes:
    word = [e.op("swap", byte) for byte in word]
    whole = distance // 8
    if len(word) == 2:
        # The other mask exchanges the bytes as well, so each stays in its half of the pair.
        crossing = e.op("andi", e.op("eor", *word), k=0xF0 if whole else 0x0F)
        word, whole = [e.op("eor", byte, crossing) for byte in word], 0
    elif len(word) > 2:
        moving = [e.op("andi", byte, k=0x0F) for byte in word]
        word = [e.op("eor", byte, own) for byte, own in zip(word, moving, strict=True)]
        word = [e.op("eor", byte, moving[i - 1]) for i, byte in enumerate(word)]
    return _rename(_step(e, word, distance % 8 - 4), whole)


def _step(e: Emitter, word: Bytes, steps: int) -> Bytes:
    """Rotates one bit at a time: left, or right for negative `steps`."""
    if steps == 1 and _is_crowded(e):
        e.emit("bst", uses=word[-1:], k=7)
        word = _shift_left(e, word, glued=True)
        return [e.op("bld", word[0], k=0), *word[1:]]
    if steps < -2 - _is_crowded(e):
        # The bits that fall out gather in a spare byte, and return together.
        word = [e.op("clr"), *word]
        for _ in range(-steps):
            word = _shift_right(e, word)
        return [*word[1:-1], e.op("or", word[-1], word[0])]
    for _ in range(steps):
        zero = e.constant(0)
        word = _shift_left(e, word)
        word[0] = e.op("adc", word[0], zero)
    for _ in range(-steps):
        e.emit("bst", uses=word[:1], k=0)
        word = _shift_right(e, word, glued=True)
        word[-1] = e.op("bld", word[-1], k=7)
    return word


def _is_crowded(e: Emitter) -> bool:
    """Where values are spilled, a spare register costs more than the cycle that it saves."""
    return e.module.has_frame and not e.module.idioms.resident_constants


def _shift_left(e: Emitter, word: Bytes, glued: bool = False) -> Bytes:
    return [e.op("rol" if i else "lsl", byte, glued=glued) for i, byte in enumerate(word)]


def _shift_right(e: Emitter, word: Bytes, glued: bool = False) -> Bytes:
    return [e.op("ror" if i else "lsr", byte, glued=glued) for i, byte in enumerate(word[::-1])][
        ::-1
    ]


def _rename(word: Sequence[Var], whole_bytes: int) -> Bytes:
    return [word[(i - whole_bytes) % len(word)] for i in range(len(word))]
