"""Orders the operations: level by level, as the round keys come, and so that few need a copy."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from lwcgen.canonical.graph import SUBSTITUTIONS, Graph, KeyByte, Node
from lwcgen.ir.operations import Kind

_ROOMY_BYTES = 24
_NEEDING_NO_COPY = {*SUBSTITUTIONS, Kind.STORE_KEY, Kind.CONST}
_CLEARLY_BETTER = 0.9


def ordered(graph: Graph, direction: int) -> Graph:
    """The model's own order stays if its author found a better one."""
    graph = graph.pruned()
    found = _Scheduler(graph, direction).run()
    is_worse = _waste(graph, graph.nodes, direction) < _CLEARLY_BETTER * _waste(
        graph, found, direction
    )
    return graph if is_worse else Graph(graph.inputs, found, graph.outputs)


def key_direction(nodes: Sequence[Node]) -> int:
    """1 if they go up through the round keys, and -1 if down."""
    keys = [node.keys[0].key for node in nodes if node.keys]
    return -1 if sum(keys[: len(keys) // 2]) > sum(keys[(len(keys) + 1) // 2 :]) else 1


def _waste(graph: Graph, nodes: Sequence[Node], direction: int) -> float:
    """About how many instructions an order spends on copies, spills and finding keys."""
    left = Counter([*(byte for node in nodes for byte in set(node.reads)), *graph.outputs])
    live, total = len(graph.inputs), 0.0
    for node in nodes:
        left.subtract(set(node.reads))
        freed = sum(not left[byte] for byte in set(node.reads))
        if node.kind not in _NEEDING_NO_COPY:
            total += max(len(node.makes) - freed, 0) / (2 if node.keys else 1)
        live += len(node.makes) - freed
        total += 2 * min(max(live - _ROOMY_BYTES, 0), max(len(node.makes) - freed, 0))
    keys = [min(node.keys) for node in nodes if node.keys]
    return total + 2 * sum((b < a if direction > 0 else a < b) for a, b in pairwise(keys))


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
        anchors += sorted(last, key=lambda node: (self.rank[node], graph.position[node]))
        for anchor in anchors:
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

    def _take(self, node: Node) -> None:
        """What then frees registers follows at once."""
        waiting = [node]
        while waiting:
            self.done[node := waiting.pop()] = None
            for user in self.graph.followers(node):
                if self._may_go_early(user) and len(self._freed(user)) > len(user.makes):
                    waiting.append(user)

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
