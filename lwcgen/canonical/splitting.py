"""Takes a trace apart into bytes. Only operations that tie bytes together stay wide."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import Any

from lwcgen.canonical.bit_moves import Wiring, wirings
from lwcgen.canonical.graph import BITWISE, ZERO, Byte, Bytes, Const, Graph, KeyByte, Node
from lwcgen.ir.cipher import Format
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import MARKS, Kind, compute
from lwcgen.ir.trace import Op, Trace
from lwcgen.kernels.kernel import LinearCost


def in_bytes(trace: Trace, layout: Format, linear_cost: LinearCost) -> Graph:
    splitter = _Splitter(trace, layout, linear_cost)
    for op in trace.ops:
        splitter.take(op)
    places = (offset for word in layout.offsets() for offset in word)
    results = (byte for value in trace.outputs for byte in splitter.word(value))
    outputs = tuple(byte for _, byte in sorted(zip(places, results, strict=False)))
    outputs += tuple(node.makes[0] for node in splitter.nodes if node.kind is Kind.STORE_KEY)
    graph = Graph(tuple(range(layout.size)), splitter.nodes, outputs, splitter.spare)
    return graph.pruned()


class _Splitter:
    def __init__(self, trace: Trace, layout: Format, linear_cost: LinearCost) -> None:
        self.trace, self.linear_cost, self.wirings = trace, linear_cost, wirings(trace)
        self.words: dict[int, Bytes] = dict(
            zip(trace.inputs, map(tuple, layout.offsets()), strict=True)
        )
        self.nodes: list[Node] = []
        self.spare: Bytes = ()
        self.name, self.numbers = "", count(layout.size)
        self.names: dict[int, str] = {}

    def take(self, op: Op) -> None:
        if op.kind is Kind.STEP:
            self.name = op.attribute
        elif op.kind is Kind.LEAVE:
            self.spare += tuple(byte for value in op.args for byte in self.word(value))
        elif op.kind not in MARKS:
            # A term of a larger permutation is not worth a map of its own.
            is_term = op.results and op.results[0] in self.wirings
            args = [self.words[value] if is_term else self.word(value) for value in op.args]
            self.words.update(zip(op.results, self._results(op, args), strict=True))
            self.names.update(dict.fromkeys(op.results, self.name))

    def word(self, value: int) -> Bytes:
        if (wiring := self.wirings.pop(value, None)) and any(wiring.wires):
            current, self.name = self.name, self.names[value]
            self.words[value] = self._gathered(wiring) or self.words[value]
            self.name = current
        return self.words[value]

    def _gathered(self, wiring: Wiring) -> Bytes | None:
        sources = {value: self.word(value) for value in sorted({w[0] for w in wiring.wires if w})}
        bits = [wire and (sources[wire[0]][wire[1] // 8], wire[1] % 8) for wire in wiring.wires]
        used = {bit[0] for bit in bits if bit}
        word = tuple(dict.fromkeys(b for own in sources.values() for b in own if b in used))
        if any(isinstance(byte, Const) for byte in word):
            return None
        rows = tuple(1 << 8 * word.index(bit[0]) + bit[1] if bit else 0 for bit in bits)
        linear = _from_rows(rows, 8 * len(word))
        is_better = _rotation(linear) is not None or self.linear_cost(linear, False) < wiring.cost
        return self._mapped(word, linear) if is_better else None

    def _results(self, op: Op, args: Sequence[Bytes]) -> Sequence[Bytes]:
        size = self.trace.bits[op.results[0]] // 8 if op.results else 0
        match op.kind:
            case Kind.CONST:
                word = tuple(map(Const, op.attribute.to_bytes(size, "little")))
                is_shared = self.trace.use_counts[op.results[0]] > 1 and self._is_worked_on(op)
                return self._node(Kind.CONST, [word], [size]) if is_shared else [word]
            case Kind.STORE_KEY:
                return self._node(op.kind, args, [1], op.attribute)[1:]
            case Kind.KEY:
                return [
                    tuple(
                        KeyByte(op.attribute.key, op.attribute.word, byte) for byte in range(size)
                    )
                ]
            case Kind.SPLIT:
                return [args[0][low : low + size] for low in range(0, len(args[0]), size)]
            case Kind.JOIN:
                return [tuple(byte for word in args for byte in word)]
            case Kind.ROTATE:
                return [self._rotated(args[0], op.attribute)]
            case Kind.SHIFT if op.attribute % 8 == 0:
                padded = (*[ZERO] * size, *args[0], *[ZERO] * size)
                return [padded[size - op.attribute // 8 :][:size]]
            case Kind.LINEAR:
                return [self._mapped(args[0], op.attribute)]
            case kind if kind in BITWISE:
                return [tuple(self._bitwise(kind, *pair) for pair in zip(*args, strict=True))]
            case Kind.CELLS | Kind.COLUMNS if _is_bytewise(op, size):
                narrow, ones = op.attribute._replace(width=8), [1] * len(args)
                columns = (zip(column) for column in zip(*args, strict=True))
                made = [self._node(op.kind, list(column), ones, narrow) for column in columns]
                return [tuple(byte for (byte,) in row) for row in zip(*made, strict=True)]
        return self._node(op.kind, args, [size] * len(op.results), op.attribute)

    def _is_worked_on(self, constant: Op) -> bool:
        """Then later constants are computed from it, which spares their table."""
        return constant.results[0] in _first_arguments(self.trace)

    def _bitwise(self, kind: Kind, a: Byte, b: Byte) -> Byte:
        a, b = sorted((a, b), key=lambda byte: (isinstance(byte, Const), isinstance(byte, KeyByte)))
        if isinstance(a, Const) and isinstance(b, Const):
            (value,) = compute(kind, (a.value, b.value), None, 8, (8,))
            return Const(value, a.is_given or b.is_given)
        if kind is Kind.AND and isinstance(b, Const) and b.value in (0, 0xFF):
            return a if b.value else ZERO
        return a if b == ZERO else self._node(kind, [(a,), (b,)], [1])[0][0]

    def _rotated(self, word: Bytes, distance: int) -> Bytes:
        if distance % 8:
            (word,) = self._node(Kind.ROTATE, [word], [len(word)], distance % 8)
        return tuple(word[(n - distance // 8) % len(word)] for n in range(len(word)))

    def _mapped(self, word: Bytes, linear: Linear) -> Bytes:
        if (distance := _rotation(linear)) is not None:
            return self._rotated(word, distance)
        if (origins := _byte_moves(linear)) is not None:
            return tuple(ZERO if origin is None else word[origin] for origin in origins)
        return self._node(Kind.LINEAR, [word], [linear.outputs // 8], linear)[0]

    def _node(
        self, kind: Kind, args: Sequence[Bytes], sizes: Sequence[int], attribute: Any = None
    ) -> Sequence[Bytes]:
        results = tuple(tuple(next(self.numbers) for _ in range(size)) for size in sizes)
        self.nodes.append(Node(kind, tuple(args), results, attribute, self.name))
        return results


def _is_bytewise(op: Op, size: int) -> bool:
    is_whole: bool = op.attribute.width == 8 * size
    return is_whole and (op.kind is Kind.COLUMNS or 8 % op.attribute.sbox.inputs == 0)


@lru_cache(maxsize=1)
def _first_arguments(trace: Trace) -> set[int]:
    """Of the operations that have only one."""
    return {op.args[0] for op in trace.ops if op.kind in (Kind.ROTATE, Kind.SHIFT, Kind.LINEAR)}


@lru_cache(maxsize=256)
def _from_rows(rows: tuple[int, ...], inputs: int) -> Linear:
    return Linear(Linear(rows, inputs).rows, len(rows))


@lru_cache(maxsize=256)
def _rotation(linear: Linear) -> int | None:
    distance, bits = linear.columns[0].bit_length() - 1, linear.outputs
    is_one = linear.columns == tuple(1 << (bit + distance) % bits for bit in range(bits))
    return distance if is_one else None


@lru_cache(maxsize=256)
def _byte_moves(linear: Linear) -> tuple[int | None, ...] | None:
    """Where each byte comes from, if the map only moves bytes and clears them."""
    origins = [row.bit_length() // 8 if row else None for row in linear.rows[::8]]
    rows = (
        0 if origin is None else 1 << 8 * origin + bit for origin in origins for bit in range(8)
    )
    return tuple(origins) if tuple(rows) == linear.rows else None
