"""Restarts for wide tables, where the start decides how far a walk can come.

Many walks get a little time. At each rung the best third goes on, for longer than before.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from random import Random

from lwcgen.ir.circuit import Circuit
from lwcgen.sbox_search.anneal.engine import Annealer, Outcome
from lwcgen.sbox_search.anneal.state import UNREACHED
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.tasks import Task

_ONE_IN = 3
_FIRST_ROUNDS, _GROWTH = 2, 2.2


@dataclass
class _Walk:
    circuit: Circuit
    score: int = UNREACHED
    rung: int = 0


class Restarts:
    def __init__(
        self,
        incumbent: Incumbent,
        annealer: Annealer,
        start: Callable[[int], Circuit],
        seeds: Iterator[int],
    ) -> None:
        """`start` makes a circuit from a seed."""
        self._incumbent, self._annealer, self._start, self._seeds = (
            incumbent,
            annealer,
            start,
            seeds,
        )
        self._scores: dict[int, list[int]] = defaultdict(list)
        """By rung, of every walk that has finished it."""
        self._waiting: list[_Walk] = []
        self._best = UNREACHED

    def task(self) -> Task[None]:
        while True:
            walk = self._promoted() or _Walk((yield partial(self._begin, next(self._seeds))))
            for _ in range(round(_FIRST_ROUNDS * _GROWTH**walk.rung)):
                random = Random(next(self._seeds))
                outcome: Outcome = yield partial(self._annealer.roam, walk.circuit, random)
                walk.circuit, walk.score = outcome.last, min(walk.score, outcome.score)
                if outcome.best and outcome.score < self._best:
                    self._best = outcome.score
                    self._incumbent.offer(outcome.best, "restarts", reorder=False)
            self._scores[walk.rung].append(walk.score)
            self._waiting.append(walk)

    def _begin(self, seed: int, _steps: int) -> Circuit:
        return self._start(seed)

    def _promoted(self) -> _Walk | None:
        """The highest walk that is among the best of its rung, if that may send on another."""
        for walk in sorted(self._waiting, key=lambda each: (-each.rung, each.score)):
            scores = sorted(self._scores[walk.rung])
            places = len(scores) // _ONE_IN
            left = sum(other.rung == walk.rung for other in self._waiting)
            is_tied_out = (
                places and walk.score == scores[places - 1] and len(scores) - left >= places
            )
            if places and walk.score <= scores[places - 1] and not is_tied_out:
                self._waiting.remove(walk)
                walk.rung += 1
                return walk
        return None
