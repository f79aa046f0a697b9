"""Gathers operations on bytes into operations on words: as wide operations take and give them.

That is superword-level parallelism (Larsen and Amarasinghe, PLDI 2000), seeded by S-box layers too.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from lwcgen.canonical.graph import BITWISE, SUBSTITUTIONS, Byte, Bytes, Const, Graph, KeyByte, Node
from lwcgen.ir.operations import Kind

_Pack = list[Node]


def packed(graph: Graph) -> Graph:
    return _Packer(graph).run()


def _is_narrow(node: Node) -> bool:
    is_bytewise = node.kind in SUBSTITUTIONS and node.attribute.width == 8 * len(node.args[0]) == 8
    return is_bytewise or node.kind in BITWISE


class _Packer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.pack_of = {node: [node] for node in graph.nodes if not _is_narrow(node)}
        self.args = {node: node.args for node in graph.nodes}
        """With operands that commute in the order that suits the node's pack."""

    def run(self) -> Graph:
        graph = self.graph
        layers = self._layers()
        seeds = [[node] for node in self.pack_of if not _is_narrow(node)] + layers
        seeds.sort(key=lambda seed: graph.position[seed[-1]])
        for seed in seeds:
            self._pack_sources(seed)
        for node in graph.nodes:
            if (pack := self.pack_of.get(node)) and pack[0] is node:
                self._pack_users(pack)
        self._pack_key_additions()
        self._order_layers(
            [
                self.pack_of[node]
                for layer in layers
                for node in layer
                if self.pack_of[node][0] is node
            ]
        )
        packs = (self.pack_of.get(node, [node]) for node in reversed(graph.nodes))
        last_first = {id(pack): pack for pack in list(packs)}.values()
        return graph.with_nodes(map(self._joined, reversed(last_first)))

    def _layers(self) -> list[_Pack]:
        """In the rounds, the S-boxes of each level. Those with one table are a pack."""
        layers = defaultdict[int, _Pack](list)
        tables = defaultdict[Hashable, _Pack](list)
        for node in self.graph.nodes if not self.graph.is_schedule else ():
            if node.kind in SUBSTITUTIONS and _is_narrow(node) and node in self.graph.on_state:
                layers[level := self.graph.level[node]].append(node)
                self.pack_of[node] = tables[level, node.kind, node.attribute]
                self.pack_of[node].append(node)
        return list(layers.values())

    def _pack_key_additions(self) -> None:
        """Of bytes that lie side by side, if nothing else has claimed them."""
        loose = [
            n for n in self.graph.nodes if n.kind is Kind.XOR and n.keys and n not in self.pack_of
        ]
        loose.sort(key=lambda node: node.keys)
        for _, group in groupby(loose, lambda node: (node.keys[0].key, self.graph.level[node])):
            self._groups(group, 0, by_operand=None)

    def _words(self, pack: _Pack) -> list[Bytes]:
        """Its arguments."""
        if len(pack) == 1:
            return list(self.args[pack[0]])
        places = range(min(len(node.args) for node in pack))
        return [tuple(self.args[node][place][0] for node in pack) for place in places]

    def _pack_sources(self, seed: _Pack) -> None:
        waiting = self._words(seed)
        while waiting:
            word = waiting.pop()
            makers = (self.graph.maker[byte] for byte in word if byte in self.graph.maker)
            for group in self._groups(makers, len(word), by_operand=None):
                waiting += self._words(group)

    def _pack_users(self, pack: _Pack) -> None:
        for place in range(len(pack[0].results)):
            word = [byte for node in pack for byte in node.results[place]]
            users = (user for byte in word for user in self.graph.users[byte])
            for group in self._groups(users, len(word), by_operand=set(word)):
                self._pack_sources(group)

    def _groups(self, nodes: Iterable[Node], size: int, by_operand: set[int] | None) -> list[_Pack]:
        """Makes packs of those that do the same to a whole word, or add keys to part of one."""
        alike = defaultdict[Hashable, _Pack](list)
        for node in dict.fromkeys(nodes):
            if node not in self.pack_of:
                others = (b for b in node.reads if by_operand and b not in by_operand)
                origins = tuple(self._origin(byte)[-1] for byte in others)
                alike[
                    node.kind,
                    node.attribute,
                    bool(node.keys),
                    node.has_constant,
                    self.graph.level[node],
                    origins,
                ].append(node)
        packs = []
        for group in alike.values():
            has_loads = group[0].keys or group[0].has_constant
            is_one_each = len({node.args[0] for node in group}) == len(group) > 1
            is_word = len(group) == size > 1 and (is_one_each or by_operand is None)
            if (is_word or (has_loads and is_one_each)) and self._are_independent(group):
                self._make(group)
                packs.append(group)
        return packs

    def _make(self, group: _Pack) -> None:
        as_written = sorted(group, key=self.graph.position.__getitem__)
        turn = group.index(as_written[0])
        if group[0].keys:
            group.sort(key=lambda node: node.keys)
        elif group[turn:] + group[:turn] == as_written:  # It is its user that is rotated.
            group[:] = as_written
        first = [self._origin(byte) for (byte,) in group[0].args]
        for node in group:
            self.pack_of[node] = group
            own = [self._origin(byte) for (byte,) in node.args]
            if node.kind in BITWISE and own != first == own[::-1]:
                self.args[node] = node.args[::-1]

    def _origin(self, byte: Byte) -> tuple[Hashable, ...]:
        if isinstance(byte, Const | KeyByte) or (maker := self.graph.maker.get(byte)) is None:
            return (type(byte).__name__,)
        pack = self.pack_of.get(maker)
        return maker.kind, self.graph.level[maker], id(pack)

    def _are_independent(self, group: _Pack) -> bool:
        """Whether none needs another, even by way of other packs."""
        graph, members = self.graph, set(group)
        seen, waiting = set[Node](), [s for node in group for s in graph.sources(node)]
        while waiting:
            if (node := waiting.pop()) in members:
                return False
            if node not in seen and graph.level[node] == graph.level[group[0]]:
                seen.update(pack := self.pack_of.get(node, [node]))
                waiting += (source for each in pack for source in graph.sources(each))
        return True

    def _order_layers(self, layers: Sequence[_Pack]) -> None:
        """As a neighbour has their bytes. All that the model spells alike take the same order."""
        votes = defaultdict[Hashable, Counter[tuple[int, ...]]](Counter)
        patterns = []
        for pack in layers:
            start = self.graph.position[pack[0]]
            patterns.append(
                pattern := (pack[0].attribute, *(self.graph.position[n] - start for n in pack))
            )
            for weight, order in self._neighbours_orders(pack):
                votes[pattern][order] += weight
        for pack, pattern in zip(layers, patterns, strict=True):
            for order, _ in votes[pattern].most_common(1):
                pack[:] = [pack[n] for n in order]

    def _neighbours_orders(self, layer: _Pack) -> Iterable[tuple[int, tuple[int, ...]]]:
        graph = self.graph
        places: dict[Byte, int] = {
            b: n for n, node in enumerate(layer) for b in (*node.reads, *node.makes)
        }
        near = (each for node in layer for each in (*graph.sources(node), *graph.followers(node)))
        for pack in {id(p): p for node in near if (p := self.pack_of.get(node))}.values():
            for word in (*self._words(pack), tuple(b for node in pack for b in node.makes)):
                order = tuple(places[byte] for byte in word if byte in places)
                is_wide = pack[0].kind is Kind.LINEAR
                if sorted(order) == list(range(len(layer))) and (is_wide or pack[0].keys):
                    yield 1 + 2 * is_wide, order

    def _joined(self, pack: _Pack) -> Node:
        if len(pack) == 1:
            return pack[0]
        first = pack[0]
        results = tuple(tuple(n.results[row][0] for n in pack) for row in range(len(first.results)))
        attribute = first.attribute and first.attribute._replace(width=8 * len(pack))
        return Node(first.kind, tuple(self._words(pack)), results, attribute, first.name)
