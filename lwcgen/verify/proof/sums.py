"""Adds symbolic bytes. A chain of sums keeps an address or a counter as digits of a number."""

from collections.abc import Callable
from typing import NamedTuple

from lwcgen.verify.proof.algebra import Algebra, inverted
from lwcgen.verify.proof.forms import ONE, ZERO, Form
from lwcgen.verify.proof.values import Byte, Digit, Indexed, Number, bits_of, simplest


class _Chain(NamedTuple):
    """The bytes below `position` have been summed. There, one operand was `number` + `offset`."""

    number: Number
    position: int
    offset: int
    kind: str
    amount: int
    """The other operand so far, with any carry that came in. For two digits, its offset."""
    result: Number | None


class ByteSum:
    """a + b + carry, or a - b - borrow."""

    __slots__ = ("_carry", "_chain", "a", "algebra", "b", "result", "subtracts")

    def __init__(
        self,
        algebra: Algebra,
        a: Byte,
        b: Byte,
        subtracts: bool,
        carry: "ByteSum | Callable[[], Form] | None" = None,
    ) -> None:
        """The carry is that of the sum below, or else is asked for."""
        self.algebra, self.a, self.b, self.subtracts = algebra, a, b, subtracts
        self._carry: Form | None = None
        self._chain: _Chain | None = None
        below = carry._chain if isinstance(carry, ByteSum) else None
        carry_in = carry.carry if isinstance(carry, ByteSum) else carry or (lambda: ZERO)
        result = self._on_digits(below, carry_in) if Digit in (type(a), type(b)) else None
        self.result = self._on_bits(carry_in()) if result is None else result

    def carry_into(self, position: int) -> Form:
        return (
            bits_of(self.a)[position] ^ bits_of(self.b)[position] ^ bits_of(self.result)[position]
        )

    def carry(self) -> Form:
        """Out of the top bit. For a difference, the borrow."""
        if self._carry is None:
            top = bits_of(self.a)[7] ^ (ONE if self.subtracts else ZERO)
            self._carry = self.algebra.majority(top, bits_of(self.b)[7], self.carry_into(7))
        return self._carry

    def _on_bits(self, carry: Form) -> Byte:
        a, b = self.a, self.b
        if isinstance(a, int) and isinstance(b, int) and carry <= ONE:
            total = a - b - len(carry) if self.subtracts else a + b + len(carry)
            self._carry = ONE if total >> 8 else ZERO
            return total & 255
        x, y = bits_of(a), bits_of(b)
        if self.subtracts:
            return simplest(self.algebra.add(x, inverted(y), carry ^ ONE))
        if x is y:
            self._carry = x[7]
            return simplest((carry, *x[:7]))
        if b == 0 and not x[0]:
            self._carry = ZERO
            return simplest((carry, *x[1:]))
        return simplest(self.algebra.add(x, y, carry))

    def _on_digits(self, below: _Chain | None, carry_in: Callable[[], Form]) -> Byte | None:
        """None unless this starts or continues one of four kinds of chain."""
        digit, other = self.a, self.b
        if not isinstance(digit, Digit):
            digit, other, kind = other, digit, "other - digit" if self.subtracts else "sum"
        elif isinstance(other, Digit):
            kind = "digit - digit"
        else:
            kind = "digit - other" if self.subtracts else "sum"
        assert isinstance(digit, Digit)
        (number, position, offset), unit = digit, 1 << 8 * digit.position
        result: Number | None
        if below and below[:4] == (number, position, offset % unit, kind):
            amount, result = below.amount, below.result
        elif (carry := carry_in()) <= ONE and (kind in ("sum", "digit - other") or not position):
            amount = len(carry) * unit
            result = number.negated if kind == "other - digit" else number
        else:
            return None
        if isinstance(other, Digit):
            is_alike = (other.number, other.position) == (number, position)
            if not (self.subtracts and is_alike and other.offset % unit == amount):
                return None
            self._chain = _Chain(number, position + 1, offset, kind, other.offset, None)
            return (offset - other.offset) // unit & 255
        assert result
        if isinstance(other, int):
            value = other * unit
        elif position or kind == "digit - other" or not self._is_address(number):
            return None
        else:
            value, result = 0, Indexed(result, other)
        amount += value if kind != "other - digit" else -value
        self._chain = _Chain(number, position + 1, offset, kind, amount, result)
        total = offset + amount if kind != "digit - other" else offset - amount
        return result.digit(position, -total if kind == "other - digit" else total)

    def _is_address(self, number: Number) -> bool:
        public = self.algebra.atoms.public
        return not isinstance(number, Indexed) and all(map(public.issuperset, number.bits))
