"""Writes a substitution-permutation network on its whole state, so that it can take a layout."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, groupby

from lwcgen.canonical.graph import ZERO, Byte, Bytes, Const, Graph, Node
from lwcgen.canonical.linear_layers import is_linear, matrix_of
from lwcgen.canonical.packing import packed
from lwcgen.ir.operations import Kind

_KEY, _CONSTANT, _LINEAR = 1, 2, 3


def lifted(graph: Graph, cell_bits: Sequence[int]) -> Graph | None:
    """None unless each S-box layer, of such cells, takes all the state, and the rest is affine."""
    if not all(node.kind is Kind.CELLS for node in graph.nodes if node.is_nonlinear):
        return None
    graph = packed(replace(graph, spare=()).pruned())
    layers = [node for node in graph.nodes if node.is_nonlinear]
    is_network = all(
        node.attribute.sbox.inputs in cell_bits and len(node.reads) == len(graph.inputs)
        for node in layers
    ) and all(node.is_nonlinear or is_linear(node) or _adds(node) for node in graph.nodes)
    return _Lifter(graph).run() if layers and is_network else None


def _adds(node: Node) -> bool:
    """A key or a constant, to the state."""
    return node.kind is Kind.XOR and node.reads == node.args[0]


def _stages(graph: Graph) -> list[list[Node]]:
    """S-boxes, keys, constants and linear maps by turns. Maps of the whole state stay apart."""
    rank: dict[Node, tuple[int, int, int]] = {}
    for node in graph.nodes:
        level, turn, last = max(map(rank.__getitem__, graph.sources(node)), default=(0, 0, 0))
        kind = _LINEAR if is_linear(node) else _KEY if node.keys else _CONSTANT
        turn += kind < last or kind == last != _LINEAR
        rank[node] = (level + 1, 0, 0) if node.is_nonlinear else (level, turn, kind)
    stages: list[list[Node]] = []
    for _, group in groupby(sorted(graph.nodes, key=rank.__getitem__), rank.__getitem__):
        stage = list(group)
        is_whole = all(len(node.makes) == len(node.reads) == len(graph.inputs) for node in stage)
        stages += [[node] for node in stage] if is_whole else [stage]
    return stages


class _Lifter:
    """`state` says which of the graph's bytes the one word holds, and `word` what they are now."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.stages = graph, _stages(graph)
        self.numbers = count(len(graph.inputs))
        self.nodes: list[Node] = []
        self._offsets = graph.inputs
        first = self._wanted(0)
        self._offsets = graph.inputs[:: 1 if first == graph.inputs else -1]
        self.state: Bytes = self._offsets
        self.word: Bytes = self._offsets

    def run(self) -> Graph | None:
        if not set(self._wanted(0)) <= set(self.state):
            return None
        if _adds(self.stages[0][0]):
            self._map([], self._wanted(0), "Reorder")
        for number, stage in enumerate(self.stages):
            first, made = stage[0], {byte for node in stage for byte in node.makes}
            needed = {*(b for node in stage for b in node.reads), *self._wanted(number + 1)}
            if not needed <= made.union(self.state):
                return None
            if first.is_nonlinear:
                self._map([], first.args[0], first.name)
                self._emit(Kind.CELLS, [], first.attribute, first.name, first.makes)
            elif _adds(first):
                self._add(stage)
            else:
                self._map(stage, self._wanted(number + 1), stage[-1].name)
            if len(set(self.state)) != len(self.graph.inputs):
                return None
        place = dict(zip(self.state, self.word, strict=True))
        if place.keys() != set(self.graph.outputs):
            return None
        # The block is one word, in one order or the other, and leaves as it came.
        self._map([], tuple(self.graph.outputs[offset] for offset in self._offsets), "Reorder")
        outputs = tuple(byte for _, byte in sorted(zip(self._offsets, self.word, strict=True)))
        return Graph(self.graph.inputs, self.nodes, outputs)

    def _wanted(self, start: int) -> Bytes:
        """The state before a stage, in the order that spares the next S-box layer a permutation."""
        origin: dict[Byte, Byte] = {}
        for number, stage in enumerate(self.stages[start:], start):
            first = stage[0]
            if not _adds(first):
                is_whole = len(stage) == 1 and len(first.reads) == len(self.graph.inputs)
                order = first.args[0] if is_whole else self._live(number)
                break
            pairs = (pair for node in stage for pair in zip(node.reads, node.makes, strict=True))
            origin |= {new: origin.get(old, old) for old, new in pairs}
        else:
            order = tuple(self.graph.outputs[offset] for offset in self._offsets)
        return tuple(origin.get(byte, byte) for byte in order)

    def _live(self, start: int) -> Bytes:
        later = [node for stage in self.stages[start:] for node in stage]
        read = {*self.graph.outputs, *(byte for node in later for byte in node.reads)}
        return tuple(sorted(read - {byte for node in later for byte in node.makes}))

    def _add(self, stage: Sequence[Node]) -> None:
        sums = {old: rest for n in stage for old, *rest in zip(*n.args, n.makes, strict=True)}
        nothing = ZERO if stage[0].keys else Const(0)
        added, after = zip(*(sums.get(byte, (nothing, byte)) for byte in self.state), strict=True)
        self._emit(Kind.XOR, [added], None, stage[0].name, after)

    def _map(self, stage: Sequence[Node], after: Bytes, name: str) -> None:
        if stage or after != self.state:
            self._emit(Kind.LINEAR, [], matrix_of(stage, self.state, after), name, after)

    def _emit(
        self, kind: Kind, args: Sequence[Bytes], attribute: object, name: str, after: Bytes
    ) -> None:
        result = tuple(next(self.numbers) for _ in after)
        self.nodes.append(Node(kind, (self.word, *args), (result,), attribute, name))
        self.state, self.word = after, result
