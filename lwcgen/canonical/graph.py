"""A model function as operations on bytes. It has no steps, and moving a byte is no operation."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from lwcgen.ir.operations import Kind

BITWISE = frozenset({Kind.XOR, Kind.AND, Kind.OR})
SUBSTITUTIONS = frozenset({Kind.CELLS, Kind.COLUMNS})


class Const(NamedTuple):
    value: int
    is_given: bool = True
    """By the model, which may give another in the next round. Shifts and masks leave the rest."""
    site: int = 0
    """In the body of a loop: which of an iteration's constants and key bytes it stands for."""


ZERO = Const(0, False)


class KeyByte(NamedTuple):
    """They sort as they are stored."""

    key: int
    word: int
    byte: int
    site: int = 0


THE_KEY = -1
"""As a round key's number: the key itself, where a schedule picks its bytes by index."""

Byte = int | Const | KeyByte
Bytes = tuple[Byte, ...]
"""A word, its least significant byte first."""


@dataclass(eq=False)
class Node:
    kind: Kind
    args: tuple[Bytes, ...]
    results: tuple[tuple[int, ...], ...]
    attribute: Any
    name: str
    """Of the model's step."""

    @cached_property
    def reads(self) -> tuple[int, ...]:
        return tuple(byte for word in self.args for byte in word if isinstance(byte, int))

    @cached_property
    def makes(self) -> tuple[int, ...]:
        return tuple(byte for word in self.results for byte in word)

    @cached_property
    def keys(self) -> tuple[KeyByte, ...]:
        return tuple(byte for word in self.args for byte in word if isinstance(byte, KeyByte))

    @cached_property
    def has_constant(self) -> bool:
        return any(isinstance(byte, Const) and byte.is_given for word in self.args for byte in word)

    @cached_property
    def is_nonlinear(self) -> bool:
        if self.kind in (Kind.AND, Kind.OR):
            return not self.has_constant
        return self.kind in (*SUBSTITUTIONS, Kind.ADD, Kind.SUB)


@dataclass(eq=False)
class Graph:
    """Each node comes after those that it reads. Inputs and outputs are in memory order.

    Storing a round key makes a byte too, which nothing reads. Those are a key schedule's outputs.
    """

    inputs: tuple[int, ...]
    nodes: Sequence[Node]
    outputs: Bytes
    spare: Bytes = field(default=())
    """What nothing needs, but the last iteration of a loop makes like the others."""

    @cached_property
    def maker(self) -> dict[Byte, Node]:
        return {byte: node for node in self.nodes for byte in node.makes}

    @cached_property
    def users(self) -> dict[Byte, list[Node]]:
        users = defaultdict[Byte, list[Node]](list)
        for node in self.nodes:
            for byte in dict.fromkeys(node.reads):
                users[byte].append(node)
        return users

    @cached_property
    def position(self) -> dict[Node, int]:
        return {node: n for n, node in enumerate(self.nodes)}

    @cached_property
    def level(self) -> dict[Node, int]:
        """The most non-linear operations on a way to each node, itself included."""
        level: dict[Node, int] = {}
        for node in self.nodes:
            level[node] = (
                max(map(level.__getitem__, self.sources(node)), default=0) + node.is_nonlinear
            )
        return level

    @cached_property
    def on_state(self) -> set[Node]:
        """The nodes that depend on the inputs, and not on keys and constants alone."""
        reached: set[Node] = set()
        for node in self.nodes:
            if any(byte not in self.maker or self.maker[byte] in reached for byte in node.reads):
                reached.add(node)
        return reached

    def sources(self, node: Node) -> list[Node]:
        return list(dict.fromkeys(self.maker[byte] for byte in node.reads if byte in self.maker))

    def followers(self, node: Node) -> list[Node]:
        return list(dict.fromkeys(user for byte in node.makes for user in self.users[byte]))

    def with_nodes(self, nodes: Iterable[Node]) -> "Graph":
        """They keep their order as far as they can."""
        loose = Graph(self.inputs, list(nodes), self.outputs)
        done: dict[Node, None] = {}
        for node in loose.nodes:
            done.update((each, None) for each in loose.cone(node, done))
        return Graph(self.inputs, list(done), self.outputs, self.spare)

    def cone(self, node: Node, done: dict[Node, None]) -> Iterator[Node]:
        """What the node needs, and then itself. The caller must add each to `done` as it comes."""
        waiting = [node]
        while waiting:
            missing = [source for source in self.sources(waiting[-1]) if source not in done]
            if missing:
                waiting += missing[::-1]
            elif (ready := waiting.pop()) not in done:
                yield ready

    @cached_property
    def is_schedule(self) -> bool:
        return any(node.kind is Kind.STORE_KEY for node in self.nodes)

    def without_repeats(self) -> "Graph":
        """A bitwise operation on bytes of the state is done once, however often it is written."""
        first: dict[tuple[Kind, frozenset[Bytes]], Node] = {}
        same: dict[Byte, Byte] = {}
        nodes = []
        for node in self.nodes:
            if not same.keys().isdisjoint(node.reads):
                args = tuple(tuple(same.get(byte, byte) for byte in word) for word in node.args)
                node = replace(node, args=args)
            is_plain = node.kind in BITWISE and len(node.reads) == 2 * len(node.makes)
            earlier = (
                first.setdefault((node.kind, frozenset(node.args)), node) if is_plain else node
            )
            if earlier is node:
                nodes.append(node)
            else:
                same.update(zip(node.makes, earlier.makes, strict=True))
        outputs, spare = (
            tuple(same.get(b, b) for b in each) for each in (self.outputs, self.spare)
        )
        return Graph(self.inputs, nodes, outputs, spare)

    def pruned(self) -> "Graph":
        return Graph(
            self.inputs,
            needed_for({*self.outputs, *self.spare}, self.nodes),
            self.outputs,
            self.spare,
        )


def needed_for(
    wanted: Iterable[Byte], nodes: Sequence[Node], given: Container[int] = ()
) -> list[Node]:
    needed, kept = set(wanted), []
    for node in reversed(nodes):
        if any(byte in needed and byte not in given for byte in node.makes):
            needed.update(node.reads)
            kept.append(node)
    return kept[::-1]


def part(nodes: Sequence[Node], outputs: Iterable[Byte]) -> Graph:
    """Some of a graph's nodes, as a graph of their own."""
    made = {byte for node in nodes for byte in node.makes}
    inputs = sorted({byte for node in nodes for byte in node.reads} - made)
    return Graph(tuple(inputs), nodes, tuple(dict.fromkeys(outputs)))
