"""The nonlinear operations on forms, which the model and the machine code share.

The model runs first, and gives its products and S-boxes their atoms. Code that computes the same
bits then finds the same forms. Every form that comes back is exact, whether or not it is the
model's, so a miss can lose a proof but never make a false one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from operator import xor
from typing import Protocol

from lwcgen.verify.proof.forms import FOREIGN, ONE, ZERO, Atoms, Bits, Form, constant, newest
from lwcgen.verify.proof.spans import Spans
from lwcgen.verify.proof.truth_tables import separated

_AND, _OR = 0b1000, 0b1110
_MOST_FOREIGN_ATOMS_IN_A_FORM = 12
_PARTNERS_TRIED = 4


class Sweep(Protocol):
    """Finds the model's form of a bit by slower means."""

    def __call__(self, form: Form) -> Form: ...

    def learn(self) -> None:
        """The model has made more forms."""


class Algebra:
    def __init__(self) -> None:
        self.atoms = Atoms()
        self.spans = Spans(self.atoms)
        self.is_modelling = True
        self.code_leads = False
        """The code runs before the model does, so its products too become the model's atoms."""
        self.planes: dict[frozenset[Form], Form] = {}
        """Any two of a, b and a ^ b have the same OR. This holds it, by all three."""
        self.sweep: Sweep | None = None
        self._partners: dict[Form, list[tuple[Form, Form]]] = defaultdict(list)
        self._foreign_lookups: dict[tuple[tuple[int, ...], Bits], list[Form]] = {}
        self._has_foreign_gates = False

    @contextmanager
    def modelling(self) -> Iterator[None]:
        self.is_modelling = True
        yield
        self.is_modelling = False
        if self.sweep:
            self.sweep.learn()

    def xor(self, a: Bits, b: Bits) -> Bits:
        """An idle lane computes rubbish, whose forms would grow without end. Such a bit is
        forgotten: it becomes a free variable, which covers whatever value it had."""
        bits = tuple(map(xor, a, b))
        most = _MOST_FOREIGN_ATOMS_IN_A_FORM
        if not self._has_foreign_gates or self.sweep or max(map(len, bits)) <= most:
            return bits
        return tuple(
            frozenset({self.atoms.fresh(foreign=True)})
            if len(form) > most
            and sorted(form)[-most - 1] > FOREIGN
            and not form <= self.atoms.public
            else form
            for form in bits
        )

    def conjoin(self, a: Form, b: Form, plus: Form = ZERO) -> Form:
        """(a & b) ^ plus. If the product is new to the model, all of that becomes one atom."""
        if self.sweep and not self.is_modelling and not self.atoms.public.issuperset(a | b):
            a, b = self.sweep(a), self.sweep(b)
        if a <= ONE:
            return plus ^ b if a else plus
        if b <= ONE:
            return plus ^ a if b else plus
        if (both := a ^ b) <= ONE:
            return plus if both else plus ^ a
        if self.spans.all and (found := self.spans.apply((_AND,), (a, b), may_add=False)):
            return found[0] ^ plus if plus else found[0]
        if 0 in a:
            a, both, plus = a ^ ONE, both ^ ONE, plus ^ b
        if 0 in b:
            b, both, plus = b ^ ONE, both ^ ONE, plus ^ a
        plane, rest = frozenset((a, b, both)), plus ^ both
        if (either := self.planes.get(plane)) is None:
            if self.is_modelling or self.code_leads:
                either = self.atoms.define(_OR, (a, b), foreign=False, rest=rest)
            else:
                either = self._foreign_product(a, b) ^ both
            self.planes[plane] = either
        return either ^ rest

    def add(self, a: Bits, b: Bits, carry: Form = ZERO, plus: Bits = ()) -> Bits:
        """(a + b + carry) ^ plus. Again, each new bit of that is one atom."""
        rest = tuple(map(xor, map(xor, a, b), plus) if plus else map(xor, a, b))
        total = [rest[0] ^ carry]
        for x, y, above in zip(a, b, rest[1:], strict=False):
            total.append(self.conjoin(x ^ carry, y ^ carry, above ^ carry))
            carry = total[-1] ^ above
        return tuple(total)

    def majority(self, a: Form, b: Form, c: Form) -> Form:
        return self.conjoin(a ^ c, b ^ c, c)

    def look_up(self, entries: Sequence[int], index: Bits, outputs: int) -> Bits:
        if self.sweep and not self.is_modelling:
            index = tuple(map(self.sweep, index))
        if any(map(ONE.issuperset, index)):
            entries, index = _restricted(entries, index)
        result = constant(entries[0], outputs)
        for positions, tables in separated(entries, outputs):
            inputs = tuple(index[position] for position in positions)
            result = tuple(map(xor, result, self._apply(tables, inputs)))
        return result

    def _apply(self, tables: tuple[int, ...], inputs: Bits) -> list[Form]:
        if len(inputs) == 1:
            return [inputs[0] if table else ZERO for table in tables]
        if found := self.spans.apply(tables, inputs, self.is_modelling):
            return found
        if (tables, inputs) not in self._foreign_lookups:
            self._has_foreign_gates = True
            self._foreign_lookups[tables, inputs] = [
                self.atoms.define(table, inputs, foreign=True) if table else ZERO
                for table in tables
            ]
        return self._foreign_lookups[tables, inputs]

    def _foreign_product(self, a: Form, b: Form) -> Form:
        """Code may multiply by a stale bit and then by its correction, and add the two."""
        for factor, other in ((a, b), (b, a)):
            for stale, product in self._partners.get(factor, ())[-_PARTNERS_TRIED:]:
                right = stale ^ other
                if either := self.planes.get(frozenset((factor, right, factor ^ right))):
                    return either ^ factor ^ right ^ product
        self._has_foreign_gates = True
        product = self.atoms.define(_AND, (a, b), foreign=True)
        for factor, other in ((a, b), (b, a)):
            if newest(factor) < FOREIGN:
                self._partners[factor].append((other, product))
        return product


def inverted(bits: Bits) -> Bits:
    return tuple(map(xor, bits, repeat(ONE)))


def _restricted(entries: Sequence[int], index: Bits) -> tuple[Sequence[int], Bits]:
    """The same lookup without the constant bits of its index."""
    fixed = sum(1 << i for i, form in enumerate(index) if form <= ONE)
    value = sum(1 << i for i, form in enumerate(index) if form == ONE)
    kept = tuple(entry for x, entry in enumerate(entries) if x & fixed == value)
    return kept, tuple(form for form in index if not form <= ONE)
