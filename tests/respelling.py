"""Writes a cipher's model in another way at random, as another author might have."""

from itertools import groupby
from random import Random

from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.trace import trace_cipher
from lwcgen.model import Cipher, Format

_LOOP_MARKS = MARKS - {Kind.STEP}


def respelled(cipher, seed):
    """Words are split and joined, independent operations reordered, and the steps dropped.

    Like any source text, it spells every round in the same way.
    """
    random, traces = Random(seed), trace_cipher(cipher)
    block, key = (_any_format(random, layout.size) for layout in (cipher.block, cipher.key))
    key_part = random.choice([8, 16, 0])
    widths = [
        [traces.schedule.bits[v] for v in op.args]
        for op in traces.schedule.ops
        if op.kind is Kind.STORE_KEY
    ]

    def part_bits(bits):
        return key_part if key_part and bits % key_part == 0 else bits

    def schedule(b, words, keys):
        def store(*args):
            keys.append(*(part for word in args for part in word.split(part_bits(word.bits))))

        _run(b, traces.schedule, _converted(b, words, key, cipher.key), store, seed)

    def rounds(trace):
        def function(b, words, keys):
            def read(number, word):
                counts = [bits // part_bits(bits) for bits in widths[number]]
                first = sum(counts[:word])
                return b.join(*(keys[number, first + n] for n in range(counts[word])))

            results = _run(b, trace, _converted(b, words, block, cipher.block), read, seed)
            return _converted(b, results, cipher.block, block)

        return function

    return Cipher(
        name=cipher.name,
        block=block,
        key=key,
        schedule=schedule,
        encrypt=rounds(traces.encrypt),
        decrypt=rounds(traces.decrypt) if cipher.decrypt else None,
        known_answers=cipher.known_answers,
    )


def _any_format(random, size):
    word = random.choice([n for n in range(1, size + 1) if size % n == 0])
    return Format(size // word, 8 * word, random.choice(["big", "little"]))


def _converted(b, words, old, new):
    offsets = [offset for word in old.offsets() for offset in word]
    parts = dict(zip(offsets, (byte for word in words for byte in word.split(8)), strict=True))
    return [b.join(*(parts[offset] for offset in word)) for word in new.offsets()]


def _run(b, trace, inputs, on_key, seed):
    new = dict(zip(trace.inputs, inputs, strict=True))
    for _, group in groupby(trace.ops, lambda op: op.kind in _LOOP_MARKS):
        ops = [op for op in group if op.kind not in MARKS]
        for op, part in _shuffled(trace, ops, Random(seed)):
            args, bits = [new[value] for value in op.args], [trace.bits[v] for v in op.results]
            if op.kind is Kind.STORE_KEY:
                on_key(*args)
            elif op.kind is Kind.KEY:
                new[op.results[0]] = on_key(*op.attribute)
            elif part:
                attribute = op.attribute and op.attribute._replace(width=part)
                columns = zip(*(word.split(part) for word in args), strict=True)
                made = [b.apply(op.kind, own, [part] * len(bits), attribute) for own in columns]
                rows = (b.join(*row) for row in zip(*made, strict=True))
                new.update(zip(op.results, rows, strict=True))
            else:
                new.update(zip(op.results, b.apply(op.kind, args, bits, op.attribute), strict=True))
    return [new[value] for value in trace.outputs]


def _shuffled(trace, ops, random):
    """Each with the size of the parts that it is done in, if any."""
    unmade = {value for op in ops for value in op.results}
    while ops:
        stores = [op for op in ops if op.kind is Kind.STORE_KEY][1:]
        ready = [op for op in ops if unmade.isdisjoint(op.args) and op not in stores]
        ops.remove(op := random.choice(ready[:4]))
        unmade -= set(op.results)
        bits = trace.bits[op.results[0]] if op.results else 0
        is_bytewise = op.kind in (Kind.XOR, Kind.AND, Kind.OR) or (
            op.kind in (Kind.CELLS, Kind.COLUMNS)
            and op.attribute.width == bits
            and (op.kind is Kind.COLUMNS or 8 % op.attribute.sbox.inputs == 0)
        )
        sizes = [n for n in range(8, bits + 1, 8) if bits % n == 0]
        yield op, random.choice(sizes) if is_bytewise else 0
