"""A first colouring: merge what wishes to share a register or a pair, then colour greedily."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from random import Random
from typing import NamedTuple

from lwcgen.regalloc.code import TooFewRegistersError, members
from lwcgen.regalloc.problem import Problem, Tie, Transfer

_EVEN = 0x5555555555555555
_ATTEMPTS = 60


class _Cluster(NamedTuple):
    """Nodes in one register, and in `other` those in the other register of its pair."""

    own: int
    other: int
    own_neighbours: int
    other_neighbours: int
    allowed: int

    def flipped(self) -> "_Cluster":
        allowed = (self.allowed & _EVEN) << 1 | self.allowed >> 1 & _EVEN
        return _Cluster(self.other, self.own, self.other_neighbours, self.own_neighbours, allowed)


class _Clusters:
    """Union-find that also records which half of its root's pair a node is in, and can undo."""

    def __init__(self, problem: Problem) -> None:
        nodes = enumerate(zip(problem.neighbours, problem.allowed, strict=True))
        self.roots = {n: _Cluster(1 << n, 0, near, 0, allowed) for n, (near, allowed) in nodes}
        self.parent: dict[int, tuple[int, bool]] = {}

    def find(self, node: int) -> tuple[int, bool]:
        flipped = False
        while node in self.parent:
            node, flip = self.parent[node]
            flipped ^= flip
        return node, flipped

    def join(self, first: int, second: int, as_pair: bool = False) -> bool:
        """Puts two nodes in one register, or in an even register and the next, if they fit."""
        (root, flipped), (child, child_flipped) = self.find(first), self.find(second)
        flip = flipped ^ child_flipped ^ as_pair
        a = self.roots[root]
        allowed = a.allowed & (_EVEN << flipped if as_pair else -1)
        if root == child:
            if flip or not allowed:
                return False
            self.roots[root] = a._replace(allowed=allowed)
            return True
        b = self.roots[child].flipped() if flip else self.roots[child]
        if not allowed & b.allowed or a.own & b.own_neighbours or a.other & b.other_neighbours:
            return False
        self.roots[root] = _Cluster(
            a.own | b.own,
            a.other | b.other,
            a.own_neighbours | b.own_neighbours,
            a.other_neighbours | b.other_neighbours,
            allowed & b.allowed,
        )
        del self.roots[child]
        self.parent[child] = (root, flip)
        return True

    def join_for_movw(self, low: tuple[int, int], high: tuple[int, int]) -> bool:
        before = {root: self.roots[root] for root, _ in map(self.find, (*low, *high))}
        if self.join(low[0], high[0], as_pair=True) and self.join(low[1], high[1], as_pair=True):
            return True
        self.roots.update(before)
        for root in before:
            self.parent.pop(root, None)
        return False


def first_colouring(problem: Problem, random: Random) -> list[int]:
    """A cluster that finds no register goes first next time, and is then broken up."""
    failures: Counter[int] = Counter()
    loners: set[int] = set()
    clusters = _coalesce(problem, loners)
    for _ in range(_ATTEMPTS):
        outcome = _colour(problem, clusters, failures)
        if isinstance(outcome, list):
            return outcome
        nodes = members(outcome.own | outcome.other)
        failures.update(nodes)
        if failures[nodes[0]] > 2:
            near = members(outcome.own_neighbours | outcome.other_neighbours)
            loners.update(
                random.sample(near, len(near) // 3) if loners.issuperset(nodes) else nodes
            )
            clusters = _coalesce(problem, loners)
    raise TooFewRegistersError("too many values need the same few registers at once")


def _coalesce(problem: Problem, loners: set[int]) -> _Clusters:
    clusters = _Clusters(problem)
    for low, high in problem.pairs:
        if not clusters.join(low, high, as_pair=True):
            raise TooFewRegistersError("a pointer has no register pair that it may use")
    ranked = sorted(problem.wishes, key=lambda wish: -wish.weight)
    for _, group in groupby(ranked, key=lambda wish: wish.weight):
        wishes = list(group)
        for wish in wishes:
            if isinstance(wish, Tie):
                any(clusters.join(s, d) for d, s in wish.links() if not loners & {d, s})
        transfers = [wish for wish in wishes if isinstance(wish, Transfer)]
        left_over = [
            [m for m in wish.moves if not loners.intersection(m) and not clusters.join(*m)]
            for wish in transfers
        ]
        for moves in left_over:
            _pair_up(clusters, moves)
    return clusters


def _pair_up(clusters: _Clusters, moves: list[tuple[int, int]]) -> None:
    while moves:
        move = moves.pop(0)
        for other in moves:
            if clusters.join_for_movw(move, other) or clusters.join_for_movw(other, move):
                moves.remove(other)
                break


def _colour(problem: Problem, clusters: _Clusters, failures: Counter[int]) -> list[int] | _Cluster:
    """A register for each node, or the cluster that found none."""

    def urgency(cluster: _Cluster) -> tuple[int, ...]:
        nodes = cluster.own | cluster.other
        first = (nodes & -nodes).bit_length() - 1
        choices = cluster.allowed.bit_count()
        return choices > 3, -failures[first], choices, not cluster.other, first

    order: Sequence[int] = problem.file.order
    holds = [0] * (max(order) + 2)
    for cluster in sorted(clusters.roots.values(), key=urgency):
        for register in order:
            if (
                cluster.allowed >> register & 1
                and not holds[register] & cluster.own_neighbours
                and not holds[register ^ 1] & cluster.other_neighbours
            ):
                holds[register] |= cluster.own
                holds[register ^ 1] |= cluster.other
                break
        else:
            return cluster
    register_of = {node: register for register in order for node in members(holds[register])}
    return [register_of[node] for node in range(len(problem.allowed))]
