"""Orders the operations: level by level, as the round keys come, and so that few need a copy."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from heapq import nsmallest
from itertools import pairwise
from typing import NamedTuple

from lwcgen.canonical.graph import SUBSTITUTIONS, Graph, KeyByte, Node
from lwcgen.ir.operations import Kind
from lwcgen.support.bit_sets import bit_set

_ROOMY_BYTES, _WIDE_BYTES = 24, 30
_COST_OF_A_REGISTER = 0.125
"""It may have to be saved, though only once."""
_NEEDING_NO_COPY = {*SUBSTITUTIONS, Kind.STORE_KEY, Kind.CONST}
_MOST_NODES_TO_SEARCH, _BEAM_WIDTH = 100, 50


def ordered(graph: Graph, direction: int) -> Graph:
    """A state too wide for the registers keeps the model's order, and the spiller sees to that."""
    graph = graph.pruned()
    if len(graph.inputs) > _WIDE_BYTES and not graph.is_schedule:
        return graph
    order = _Scheduler(graph, direction).run()
    if len(order) <= _MOST_NODES_TO_SEARCH:
        order = _Costs(graph, order).improved()
    return Graph(graph.inputs, order, graph.outputs)


def key_direction(nodes: Sequence[Node]) -> int:
    """1 if they go up through the round keys, and -1 if down."""
    keys = [node.keys[0].key for node in nodes if node.keys]
    return -1 if sum(keys[: len(keys) // 2]) > sum(keys[(len(keys) + 1) // 2 :]) else 1


class _Partial(NamedTuple):
    waste: float
    detour: int
    """How far it strays from the order that it started from."""
    live: int
    peak: int
    order: tuple[int, ...]


class _Costs:
    """About how many instructions an order wastes on copies and spills. Sets of nodes are masks."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self.graph, self.nodes = graph, nodes
        number, outputs = {node: n for n, node in enumerate(nodes)}, set(graph.outputs)
        self.needs = [bit_set([number[source] for source in graph.sources(node)]) for node in nodes]
        in_turn = [n for n, node in enumerate(nodes) if node.keys or node.kind is Kind.STORE_KEY]
        layers = [n for n, node in enumerate(nodes) if node.kind in SUBSTITUTIONS]
        for n, node in enumerate(nodes):
            if node.kind is Kind.LINEAR and len(node.makes) > 1:
                self.needs[n] = (1 << n) - 1
        for earlier, later in (*pairwise(in_turn), *pairwise(layers)):
            self.needs[later] |= 1 << earlier
        self.readers = [
            Counter(
                bit_set([number[user] for user in graph.users[b]])
                for b in set(node.reads) - outputs
            )
            for node in nodes
        ]

    def total(self) -> float:
        return reduce(
            lambda partial, n: self._extended(partial, (1 << n) - 1, n),
            range(len(self.nodes)),
            self._start,
        ).waste

    def improved(self) -> list[Node]:
        """By a beam search. Keys, stores and layers keep their order."""
        beam = {0: self._start}
        for _ in self.nodes:
            found: dict[int, _Partial] = {}
            for done, partial in beam.items():
                for n, needs in enumerate(self.needs):
                    if not (done >> n & 1 or needs & ~done):
                        longer = self._extended(partial, done, n)
                        found[done | 1 << n] = min(longer, found.get(done | 1 << n, longer))
            beam = dict(nsmallest(_BEAM_WIDTH, found.items(), key=lambda entry: entry[1]))
        (best,) = beam.values()
        return (
            [self.nodes[n] for n in best.order] if best.waste < self.total() else list(self.nodes)
        )

    @property
    def _start(self) -> _Partial:
        return _Partial(0, 0, len(self.graph.inputs), len(self.graph.inputs), ())

    def _extended(self, partial: _Partial, done: int, number: int) -> _Partial:
        node, left = self.nodes[number], ~(done | 1 << number)
        freed = sum(count for readers, count in self.readers[number].items() if not readers & left)
        growth = len(node.makes) * (node.kind is not Kind.STORE_KEY) - freed
        copies = 0 if node.kind in _NEEDING_NO_COPY else max(growth, 0) / (2 if node.keys else 1)
        spills = 2 * max(min(partial.live + growth - _ROOMY_BYTES, growth), 0)
        detour = partial.detour + abs(number - len(partial.order))
        peak = max(live := partial.live + growth, partial.peak)
        waste = partial.waste + copies + spills + _COST_OF_A_REGISTER * (peak - partial.peak)
        return _Partial(waste, detour, live, peak, (*partial.order, number))


class _Scheduler:
    def __init__(self, graph: Graph, direction: int) -> None:
        self.graph, self.direction = graph, direction
        self.done: dict[Node, None] = {}
        self.rank: dict[Node, tuple[int, ...]] = {}
        for node in graph.nodes:
            self.rank[node] = self._first_key(node)

    def run(self) -> list[Node]:
        graph = self.graph
        anchors = [node for node in graph.nodes if node.kind is Kind.STORE_KEY]
        if not anchors:
            anchors = [node for node in graph.nodes if node.is_nonlinear and node in graph.on_state]
            anchors.sort(key=lambda node: (graph.level[node], self.rank[node] or (1 << 30,)))
        last = {graph.maker[byte]: None for byte in graph.outputs if byte in graph.maker}
        # A linear layer's maps stay together, where they can share a subroutine.
        maps = [node for node in last if node.kind is Kind.LINEAR and len(node.makes) > 1]
        anchors += [source for node in maps for source in graph.sources(node)]
        anchors += sorted(last, key=lambda node: (self.rank[node], graph.position[node]))
        keyed = sorted((node for node in graph.nodes if node.keys), key=self.rank.__getitem__)
        for anchor in anchors:
            # A key goes in as soon as it can: its register is then a free move for the state.
            for node in (node for node in keyed if node not in self.done):
                is_ready = self.done.keys() >= set(graph.sources(node))
                if not (node.kind is Kind.XOR and is_ready and self._freed(node)):
                    break
                self._take(node)
            self._need(anchor)
        return list(self.done)

    def _first_key(self, node: Node) -> tuple[int, ...]:
        """Of those that it reads, itself or by way of linear nodes just before it."""
        level = self.graph.level
        near = (
            s
            for s in self.graph.sources(node)
            if not s.is_nonlinear and level[s] >= level[node] - 1
        )
        own = (self._address(key) for key in node.keys)
        return min(own, default=()) or max(map(self.rank.__getitem__, near), default=())

    def _address(self, key: KeyByte) -> tuple[int, ...]:
        return tuple(self.direction * part for part in key)

    def _need(self, goal: Node) -> None:
        graph, waiting = self.graph, [goal]
        while waiting:
            node = waiting[-1]
            missing = [source for source in graph.sources(node) if source not in self.done]
            if node in self.done:
                waiting.pop()
            elif missing:
                missing.sort(key=lambda source: (graph.level[source], self.rank[source]))
                waiting += missing[::-1]
            else:
                self.done.update(dict.fromkeys(self._other_readers(node)))
                self._take(waiting.pop())
                for other in self._rest_of_the_key(node):
                    self._take(other)

    def _take(self, node: Node) -> None:
        """What then frees registers follows at once."""
        waiting = [node]
        while waiting:
            self.done[node := waiting.pop()] = None
            for user in self.graph.followers(node):
                if self._may_go_early(user) and len(self._freed(user)) > len(user.makes):
                    waiting.append(user)

    def _rest_of_the_key(self, node: Node) -> list[Node]:
        """A round key that is XORed into the state is added all at once."""
        if not (node.kind is Kind.XOR and node.keys and self._freed(node)):
            return []
        others = (
            each
            for each in self.graph.nodes
            if each.kind is Kind.XOR and each.keys and each.keys[0].key == node.keys[0].key
            if each not in self.done and self.graph.level[each] == self.graph.level[node]
        )
        ready = [
            n for n in others if self._freed(n) and self.done.keys() >= set(self.graph.sources(n))
        ]
        return sorted(ready, key=self.rank.__getitem__)

    def _other_readers(self, node: Node) -> list[Node]:
        """Those that can go first at no cost, and so let the node overwrite an operand."""
        if node.kind in _NEEDING_NO_COPY or self._freed(node):
            return []
        for word in node.args[: 1 if node.kind is Kind.SUB else 2]:
            if any(byte in self.graph.outputs for byte in word):
                continue
            readers = (user for byte in word for user in self.graph.users.get(byte, ()))
            others = [
                user
                for user in dict.fromkeys(readers)
                if user not in self.done and user is not node
            ]
            if others and all(self._may_go_early(each) and self._freed(each) for each in others):
                return others
        return []

    def _may_go_early(self, node: Node) -> bool:
        is_ready = all(source in self.done for source in self.graph.sources(node))
        is_free = not (node.keys or node.kind in _NEEDING_NO_COPY)
        return is_ready and is_free and node not in self.done

    def _freed(self, node: Node) -> set[int]:
        return {
            byte
            for byte in node.reads
            if all(user is node or user in self.done for user in self.graph.users[byte])
            and byte not in self.graph.outputs
        }
