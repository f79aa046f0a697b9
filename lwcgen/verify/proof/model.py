"""Runs a model's traces on forms."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial, reduce
from itertools import chain
from operator import xor

from lwcgen.ir.cipher import Cipher, Format, Reference
from lwcgen.ir.feedback import Clocking
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.trace import Op, Trace, trace_cipher
from lwcgen.verify.proof.algebra import Algebra, inverted
from lwcgen.verify.proof.forms import ONE, ZERO, Bits, Form, constant

_NONLINEAR = frozenset({Kind.AND, Kind.OR, Kind.ADD, Kind.SUB})


@dataclass
class _Pending:
    """A product or a sum. It waits for what is XORed to it, so that all of that is one atom a bit,
    and forms do not grow from round to round."""

    compute: Callable[[Bits], Bits]
    """Gives the result XORed with its argument."""
    latest: Bits

    @cached_property
    def result(self) -> Bits:
        return _xor(self.compute(self.latest), self.latest)


class SymbolicCipher:
    """Keys and blocks are the bits of their bytes, in memory order."""

    def __init__(self, algebra: Algebra, cipher: Cipher, baked_key: bytes | None) -> None:
        self._algebra, self._block = algebra, cipher.block
        self._traces = trace_cipher(cipher)
        self._round_keys: list[Sequence[Bits]] = []
        self.key: Bits = ()
        if baked_key is None:
            self.key = algebra.atoms.variables(8 * cipher.key.size)
            self._run(self._traces.schedule, _words(cipher.key, self.key))
            return
        schedule = self._traces.schedule
        stores = (op for op in schedule.ops if op.kind is Kind.STORE_KEY)
        for op, values in zip(stores, Reference(cipher, baked_key).round_keys, strict=True):
            widths = (schedule.bits[arg] for arg in op.args)
            self._round_keys.append(list(map(constant, values, widths)))

    @property
    def round_key_bits(self) -> Bits:
        return tuple(bit for words in self._round_keys for word in words for bit in word)

    def encrypt(self, block: Bits) -> Bits:
        trace = self._traces.encrypt
        return self._joined(map(self._run(trace, _words(self._block, block)), trace.outputs))

    def states(self, block: Bits) -> list[dict[int, Bits]]:
        """Wherever the rounds hold no more than a block: its words, by their values in the
        trace."""
        trace = self._traces.encrypt
        value_of = self._run(trace, _words(self._block, block))
        return [{value: value_of(value) for value in cut} for cut in narrow_cuts(trace)]

    def finish(self, state: Mapping[int, Bits]) -> Bits:
        """Encrypts from one of `states` on."""
        trace = self._traces.encrypt
        later = (op for op in trace.ops if op.results and state.keys().isdisjoint(op.results))
        rest = replace(trace, inputs=tuple(state), ops=tuple(later)).pruned()
        return self._joined(map(self._run(rest, list(state.values())), trace.outputs))

    def _joined(self, words: Iterable[Bits]) -> Bits:
        result = [ZERO] * 8 * self._block.size
        for word, offsets in zip(words, self._block.offsets(), strict=True):
            for n, offset in enumerate(offsets):
                result[8 * offset : 8 * offset + 8] = word[8 * n : 8 * n + 8]
        return tuple(result)

    def _run(self, trace: Trace, inputs: Sequence[Bits]) -> Callable[[int], Bits]:
        values = dict(zip(trace.inputs, inputs, strict=True))
        waiting: dict[int, tuple[_Pending, Bits]] = {}

        def settled(value: int) -> Bits:
            if value in waiting:
                pending, plus = waiting.pop(value)
                values[value] = _xor(pending.result, plus)
            return values[value]

        for op in (op for op in trace.ops if op.kind not in MARKS):
            bits = trace.bits[op.results[0]] if op.results else 0
            if op.kind is Kind.XOR and (newest := max(waiting.keys() & op.args, default=0)):
                pending, plus = waiting[newest]
                other = settled(sum(op.args) - newest)
                pending.latest = _xor(plus, other)
                waiting[op.results[0]] = pending, pending.latest
            elif op.kind in _NONLINEAR:
                compute = partial(self._nonlinear, op.kind, *map(settled, op.args))
                waiting[op.results[0]] = _Pending(compute, (ZERO,) * bits), (ZERO,) * bits
            else:
                results = self._compute(op, list(map(settled, op.args)), bits)
                values.update(zip(op.results, results, strict=True))
        return settled

    def _nonlinear(self, kind: Kind, a: Bits, b: Bits, plus: Bits) -> Bits:
        if kind is Kind.ADD:
            return self._algebra.add(a, b, ZERO, plus)
        if kind is Kind.SUB:
            return self._algebra.add(a, inverted(b), ONE, plus)
        plus = _xor(plus, _xor(a, b)) if kind is Kind.OR else plus
        return tuple(map(self._algebra.conjoin, a, b, plus))

    def _compute(self, op: Op, args: list[Bits], bits: int) -> Sequence[Bits]:
        algebra, attribute, x = self._algebra, op.attribute, args[0] if args else ()
        match op.kind:
            case Kind.CONST:
                return [constant(attribute, bits)]
            case Kind.KEY:
                return [self._round_keys[attribute.key][attribute.word]]
            case Kind.STORE_KEY:
                self._round_keys.append(args)
                return []
            case Kind.XOR:
                return [_xor(x, args[1])]
            case Kind.ROTATE:
                return [(x + x)[-attribute % bits :][:bits]]
            case Kind.SHIFT:
                return [tuple(x[i] if 0 <= i < bits else ZERO for i in _from(-attribute, bits))]
            case Kind.SPLIT:
                return list(_cells(x, bits))
            case Kind.JOIN:
                return [tuple(chain(*args))]
            case Kind.LINEAR:
                rows = ([x[i] for i in row] or [ZERO] for row in _sources(attribute))
                return [tuple(reduce(xor, row) for row in rows)]
            case Kind.CELLS:
                table, size = attribute.sbox.table, attribute.sbox.inputs
                return [tuple(chain(*(algebra.look_up(table, c, size) for c in _cells(x, size))))]
            case Kind.COLUMNS:
                columns = [
                    algebra.look_up(attribute.sbox.table, column, len(args))
                    if position < attribute.width
                    else column
                    for position, column in enumerate(zip(*args, strict=True))
                ]
                return list(zip(*columns, strict=True))
            case Kind.CLOCK:
                return [self._clock(attribute, list(x), tuple(chain(*args[1:])))]
        raise ValueError(f"no model makes {op.kind}")

    def _clock(self, clocking: Clocking, state: list[Form], drives: Bits) -> Bits:
        ring, wiring, backward = clocking
        for wires in wiring[:: -1 if backward else 1]:
            if backward:
                state.append(state.pop(0))
            for top, terms in ring.feeds:
                products = [
                    [*(state[tap] for tap in taps), *(drives[wires[n]] for n in inputs)]
                    for taps, inputs in terms
                ]
                # The last true product takes in all the rest, so the new bit is one atom.
                for *first, last in sorted(products, key=_unknown_factors):
                    factor = reduce(self._algebra.conjoin, first, ONE)
                    state[top] = self._algebra.conjoin(factor, last, state[top])
            if not backward:
                state.insert(0, state.pop())
        return tuple(state)


def narrow_cuts(trace: Trace) -> Iterator[list[int]]:
    """The live values that depend on the input, wherever they have just as many bits as it."""
    last_use = {value: n for n, op in enumerate(trace.ops) for value in op.args}
    last_use |= dict.fromkeys(trace.outputs, len(trace.ops))
    live, width = set(trace.inputs), sum(trace.bits[value] for value in trace.inputs)
    yield list(trace.inputs)
    for n, op in enumerate(trace.ops):
        if live.intersection(op.args):
            live = {value for value in live.union(op.results) if last_use.get(value, 0) > n}
            if op.results and sum(trace.bits[value] for value in live) == width:
                yield sorted(live)


def _xor(a: Bits, b: Bits) -> Bits:
    return tuple(map(xor, a, b))


def _unknown_factors(factors: Sequence[Form]) -> int:
    return sum(not factor <= ONE for factor in factors)


def _from(start: int, count: int) -> range:
    return range(start, start + count)


def _cells(bits: Bits, size: int) -> Iterator[Bits]:
    return (bits[low : low + size] for low in range(0, len(bits), size))


def _words(layout: Format, bits: Bits) -> list[Bits]:
    octets = list(_cells(bits, 8))
    return [tuple(chain(*(octets[offset] for offset in word))) for word in layout.offsets()]


@lru_cache(maxsize=64)
def _sources(linear: Linear) -> list[list[int]]:
    return [[i for i in range(linear.inputs) if row >> i & 1] for row in linear.rows]
