"""The instructions that touch only registers and flags. Each method is named for its mnemonic."""

from collections.abc import Sequence
from operator import and_, or_, xor

from lwcgen.verify.machines.avr.arithmetic import (
    C,
    Flags,
    H,
    S,
    Sum,
    T,
    Z,
    fixed,
    flags_of,
    product,
)
from lwcgen.verify.proof.algebra import Algebra, inverted
from lwcgen.verify.proof.forms import ONE, ZERO, Form
from lwcgen.verify.proof.values import Byte, bits_of, bytes_of, simplest


class Registers:
    def __init__(self, algebra: Algebra, registers: Sequence[Byte], status: Byte) -> None:
        self.algebra = algebra
        self.r = list(registers)
        self.flags: list[Flags] = list(map(fixed, bits_of(status)))

    def flag(self, number: int) -> Form:
        return self.flags[number](number)

    @property
    def status(self) -> Byte:
        return simplest(tuple(map(self.flag, range(8))))

    def do_nop(self, _a: int, _b: int) -> None:
        pass

    do_wdr = do_nop

    def do_mov(self, d: int, r: int) -> None:
        self.r[d] = self.r[r]

    def do_movw(self, d: int, r: int) -> None:
        self.r[d : d + 2] = self.r[r : r + 2]

    def do_ldi(self, d: int, k: Byte) -> None:
        self.r[d] = k

    def do_add(self, d: int, r: int) -> None:
        self.r[d] = self._sum(Sum(self.algebra, self.r[d], self.r[r], False))

    def do_adc(self, d: int, r: int) -> None:
        self.r[d] = self._sum(Sum(self.algebra, self.r[d], self.r[r], False, self.flags[C]))

    def do_sub(self, d: int, r: int) -> None:
        self.r[d] = self._subtract(self.r[d], self.r[r])

    def do_subi(self, d: int, k: Byte) -> None:
        self.r[d] = self._subtract(self.r[d], k)

    def do_sbc(self, d: int, r: int) -> None:
        self.r[d] = self._subtract_further(self.r[d], self.r[r])

    def do_sbci(self, d: int, k: Byte) -> None:
        self.r[d] = self._subtract_further(self.r[d], k)

    def do_cp(self, d: int, r: int) -> None:
        self._subtract(self.r[d], self.r[r])

    def do_cpi(self, d: int, k: Byte) -> None:
        self._subtract(self.r[d], k)

    def do_cpc(self, d: int, r: int) -> None:
        self._subtract_further(self.r[d], self.r[r])

    def do_neg(self, d: int, _: int) -> None:
        self.r[d] = self._subtract(0, self.r[d])

    def do_inc(self, d: int, _: int, subtracts: bool = False) -> None:
        total = Sum(self.algebra, self.r[d], 1, subtracts)
        self.r[d], self.flags[Z : S + 1] = total.result, (total,) * 4

    def do_dec(self, d: int, _: int) -> None:
        self.do_inc(d, 0, subtracts=True)

    def do_adiw(self, d: int, k: int, subtracts: bool = False) -> None:
        low = Sum(self.algebra, self.r[d], k, subtracts)
        high = Sum(self.algebra, self.r[d + 1], 0, subtracts, low, low)
        self.r[d : d + 2], self.flags[C : S + 1] = (low.result, high.result), (high,) * 5

    def do_sbiw(self, d: int, k: int) -> None:
        self.do_adiw(d, k, subtracts=True)

    def do_eor(self, d: int, r: int) -> None:
        a, b = self.r[d], self.r[r]
        if isinstance(a, int) and isinstance(b, int):
            self._logic(d, a ^ b)
        else:
            self._logic(d, simplest(self.algebra.xor(bits_of(a), bits_of(b))))

    def do_and(self, d: int, r: int) -> None:
        self._logic(d, self._conjoin(self.r[d], self.r[r], either=False))

    def do_andi(self, d: int, k: Byte) -> None:
        self._logic(d, self._conjoin(self.r[d], k, either=False))

    def do_or(self, d: int, r: int) -> None:
        self._logic(d, self._conjoin(self.r[d], self.r[r], either=True))

    def do_ori(self, d: int, k: Byte) -> None:
        self._logic(d, self._conjoin(self.r[d], k, either=True))

    def do_com(self, d: int, _: int) -> None:
        a = self.r[d]
        self._logic(d, a ^ 255 if isinstance(a, int) else inverted(bits_of(a)))
        self.flags[C] = fixed(ONE)

    def do_swap(self, d: int, _: int) -> None:
        bits = bits_of(self.r[d])
        self.r[d] = simplest(bits[4:] + bits[:4])

    def do_lsr(self, d: int, _: int) -> None:
        self._shift_right(d, ZERO)

    def do_ror(self, d: int, _: int) -> None:
        self._shift_right(d, self.flag(C))

    def do_asr(self, d: int, _: int) -> None:
        self._shift_right(d, bits_of(self.r[d])[7])

    def do_bst(self, d: int, bit: int) -> None:
        self.flags[T] = fixed(bits_of(self.r[d])[bit])

    def do_bld(self, d: int, bit: int) -> None:
        bits = bits_of(self.r[d])
        self.r[d] = simplest((*bits[:bit], self.flag(T), *bits[bit + 1 :]))

    def do_bset(self, number: int, _: int) -> None:
        self.flags[number] = fixed(ONE)

    def do_bclr(self, number: int, _: int) -> None:
        self.flags[number] = fixed(ZERO)

    def do_mul(self, d: int, r: int, signed: int = 0, doubles: bool = False) -> None:
        bits = product(self.algebra, self.r[d], self.r[r], signed)
        self.r[:2] = halves = bytes_of((ZERO, *bits[:15]) if doubles else bits)
        low, high = (flags_of(self.algebra, half) for half in halves)
        self.flags[C] = fixed(bits[15])
        conjoin = self.algebra.conjoin
        self.flags[Z] = lambda _: conjoin(low(Z), high(Z))

    def do_muls(self, d: int, r: int) -> None:
        self.do_mul(d, r, signed=2)

    def do_mulsu(self, d: int, r: int) -> None:
        self.do_mul(d, r, signed=1)

    def do_fmul(self, d: int, r: int) -> None:
        self.do_mul(d, r, doubles=True)

    def do_fmuls(self, d: int, r: int) -> None:
        self.do_mul(d, r, signed=2, doubles=True)

    def do_fmulsu(self, d: int, r: int) -> None:
        self.do_mul(d, r, signed=1, doubles=True)

    def undo_if(self, condition: Form, registers: Sequence[Byte], flags: Sequence[Flags]) -> None:
        """Wherever the condition holds, puts back the state that an instruction found."""
        conjoin = self.algebra.conjoin

        def chosen(old: Form, new: Form) -> Form:
            return new if old is new else conjoin(condition, old ^ new, new)

        def chosen_flags(old: Flags, new: Flags) -> Flags:
            return new if old is new else lambda number: chosen(old(number), new(number))

        for d, (old, new) in enumerate(zip(registers, self.r, strict=True)):
            if old is not new:
                self.r[d] = simplest(tuple(map(chosen, bits_of(old), bits_of(new))))
        self.flags = list(map(chosen_flags, flags, self.flags))

    def _sum(self, total: Sum) -> Byte:
        self.flags[C : H + 1] = (total,) * 6
        return total.result

    def _subtract(self, a: Byte, b: Byte) -> Byte:
        return self._sum(Sum(self.algebra, a, b, True))

    def _subtract_further(self, a: Byte, b: Byte) -> Byte:
        return self._sum(Sum(self.algebra, a, b, True, self.flags[C], self.flags[Z]))

    def _logic(self, d: int, result: Byte) -> None:
        self.r[d], self.flags[Z : S + 1] = result, (flags_of(self.algebra, result),) * 4

    def _conjoin(self, a: Byte, b: Byte, either: bool) -> Byte:
        if isinstance(a, int) and isinstance(b, int):
            return int((or_ if either else and_)(a, b))
        x, y = bits_of(a), bits_of(b)
        plus = map(xor, x, y) if either else (ZERO,) * 8
        return simplest(tuple(map(self.algebra.conjoin, y, x, plus)))

    def _shift_right(self, d: int, top: Form) -> None:
        bits = bits_of(self.r[d])
        self.r[d] = result = simplest((*bits[1:], top))
        self.flags[C : S + 1] = (flags_of(self.algebra, result, bits[0]),) * 5
