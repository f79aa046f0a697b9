"""Gives a loop's body its form once, and copies that to every iteration.

Otherwise the first and last rounds, which have other neighbours, would come out otherwise.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count, takewhile
from typing import cast

from lwcgen.canonical.graph import Byte, Bytes, Const, Graph, Node, needed_for, part
from lwcgen.canonical.linear_layers import with_matrices
from lwcgen.canonical.ordering import key_direction, ordered
from lwcgen.canonical.packing import packed
from lwcgen.canonical.stepping import Step, in_steps, outline
from lwcgen.ir.loops import Stage, main_repetition
from lwcgen.ir.operations import Kind
from lwcgen.ir.plan import Repetition
from lwcgen.kernels.kernel import LinearCost

_PHASES_TO_TRY = 6
_NO_ACCIDENT = 24
"""So many operations on bytes do not repeat by chance."""


def canonical_steps(graph: Graph, linear_cost: LinearCost) -> list[Step]:
    steps = _Shaper(linear_cost, key_direction(graph.nodes)).steps(replace(graph, spare=()))
    needed = set(needed_for(graph.outputs, [node for step in steps for node in step]))
    while needed.isdisjoint(steps[-1]):
        steps.pop()
    return steps


@dataclass(frozen=True)
class _Shaper:
    linear_cost: LinearCost
    direction: int

    def steps(self, graph: Graph) -> list[Step]:
        if repetition := _loop_in(graph.nodes):
            return self._with_loop(graph, repetition)
        return in_steps(ordered(packed(with_matrices(graph, self.linear_cost)), self.direction))

    def _with_loop(self, graph: Graph, repetition: Repetition) -> list[Step]:
        nodes, (start, end, period) = graph.nodes, repetition
        borders = range(_first_border(graph, repetition, self.linear_cost), end + 1, period)
        body = _body(graph, borders)
        pattern = self.steps(body)

        def copies(border: int, steps: Iterable[Step]) -> list[Step]:
            """As many of them as lie within the repetition."""
            places = range(max(border, start), min(border + period, end))
            new = {
                old: byte
                for n in places
                for old, byte in zip(_bytes(body.nodes[n - border]), _bytes(nodes[n]), strict=True)
            }
            made = {byte for n in places for byte in body.nodes[n - border].makes}
            within = takewhile(
                lambda step: all(
                    made.issuperset(n.makes) and new.keys() >= set(_bytes(n)) for n in step
                ),
                steps,
            )
            return [[_renamed(node, new) for node in step] for step in within]

        middle = copies(borders[0] - period, reversed(pattern))[::-1]
        middle += (step for border in borders for step in copies(border, pattern))
        given = {byte for step in middle for node in step for byte in node.makes}
        after = needed_for(graph.outputs, nodes[borders[-1] :], given)
        later = (node for step in (*middle, after) for node in step)
        wanted = [*graph.outputs, *(byte for node in later for byte in node.reads)]
        before = needed_for(wanted, nodes[: borders[0]], given)
        return [*self._part(before, wanted), *middle, *self._part(after, graph.outputs)]

    def _part(self, nodes: Sequence[Node], wanted: Iterable[Byte]) -> list[Step]:
        own = {byte for node in nodes for byte in (*node.reads, *node.makes)}
        return self.steps(part(nodes, (b for b in wanted if b in own))) if nodes else []


def _loop_in(nodes: Sequence[Node]) -> Repetition | None:
    """The same work on independent bytes is no loop: it may become one operation on a word."""
    stages = [Stage(_outline(node), node.reads, node.makes) for node in nodes]
    if not (repetition := main_repetition(stages)):
        return None
    start, end, period = repetition
    first, rest = nodes[start : start + period], nodes[start + period : end]
    if any(node.kind is Kind.STORE_KEY for node in first):
        return repetition
    made = {byte for node in first for byte in node.makes}
    is_chained = any(not made.isdisjoint(node.reads) for node in rest)
    is_round = any(node.is_nonlinear for node in first) and end - start >= min(
        _NO_ACCIDENT, 3 * period
    )
    return repetition if (is_chained and is_round) or _loop_in(first) else None


def _outline(node: Node) -> Hashable:
    """A mask is part of what an operation does, where other constants are data."""
    is_data = node.kind in (Kind.XOR, Kind.ADD, Kind.SUB, Kind.CONST, Kind.STORE_KEY)
    masks = () if is_data else (b[:2] for word in node.args for b in word if isinstance(b, Const))
    return outline([node]), *masks


def _first_border(graph: Graph, repetition: Repetition, linear_cost: LinearCost) -> int:
    """What comes before or after a loop may happen to look like its end or its start."""
    start, end, period = repetition
    last_use = {byte: n for n, node in enumerate(graph.nodes) for byte in node.reads}
    starts = range(start, start + (end - start) % period + 1)
    growths = (
        len(node.makes) - sum(last_use[byte] == n for byte in set(node.reads))
        for n, node in enumerate(graph.nodes[start : starts[-1]], start)
    )
    live = dict(zip(starts, accumulate(growths, initial=0), strict=True))
    likely = {starts[0], starts[-1], *sorted(starts, key=live.__getitem__)[:_PHASES_TO_TRY]}

    def operations(border: int) -> int:
        return len(
            packed(with_matrices(_body(graph, range(border, end + 1, period)), linear_cost)).nodes
        )

    return min(sorted(likely), key=lambda n: (operations(n), live[n])) if len(likely) > 1 else start


def _body(graph: Graph, borders: range) -> Graph:
    """One iteration. Its outputs are what any iteration hands on, and its loads have sites."""
    nodes, outputs, handed_on = graph.nodes, set(graph.outputs), set[tuple[int, int]]()
    for border in borders[:-1]:
        for offset, node in enumerate(nodes[border : border + borders.step]):
            for n, byte in enumerate(node.makes):
                users = graph.users[byte]
                if byte in outputs or (
                    users and graph.position[users[-1]] >= border + borders.step
                ):
                    handed_on.add((offset, n))
    sites, typical = count(1), borders[(len(borders) - 1) // 2]

    def sited(word: Bytes) -> Bytes:
        return tuple(b if isinstance(b, int) else b._replace(site=next(sites)) for b in word)

    own = [
        replace(n, args=tuple(map(sited, n.args))) for n in nodes[typical : typical + borders.step]
    ]
    read = (byte for node in own for byte in node.reads)
    kept = (
        b
        for b in read
        if b in outputs or graph.position[graph.users[b][-1]] >= typical + borders.step
    )
    return part(own, (*(own[offset].makes[n] for offset, n in sorted(handed_on)), *kept))


def _bytes(node: Node) -> Iterator[Byte]:
    return (byte for word in (*node.args, *node.results) for byte in word)


def _renamed(node: Node, new: dict[Byte, Byte]) -> Node:
    args = tuple(tuple(map(new.__getitem__, word)) for word in node.args)
    results = tuple(tuple(cast(int, new[byte]) for byte in word) for word in node.results)
    return Node(node.kind, args, results, node.attribute, node.name)
