"""Shares the cores out among the engines, and brings what they find to the board."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from time import monotonic

from lwcgen.sbox_search.anneal.engine import Annealer, Outcome
from lwcgen.sbox_search.board import Board
from lwcgen.sbox_search.circuit import Circuit
from lwcgen.sbox_search.effort import Effort

# With a step budget, a round sees the rounds up to this many before it, whatever the cores.
_REPEATABLE_LAG = 8
_SEED_STRIDE = 0x9E3779B1
_POLL_SECONDS = 0.1


class Team:
    def __init__(
        self,
        board: Board,
        effort: Effort,
        given: Circuit | None,
        report: Callable[[str, float], None],
    ) -> None:
        self._board, self._effort, self._report = board, effort, report
        self._annealer = Annealer(board.sbox, board.goal)
        self._elite, self._elite_energy = given, None
        self._to_beat: int | None = None
        self._rounds: deque[Future[Outcome]] = deque()
        self._started = monotonic()

    def run(self) -> float:
        self._annealer.run(0, 0, None, None)
        self._started = monotonic()
        with ThreadPoolExecutor(self._effort.workers) as pool:
            for seed, steps in self._plan():
                self._rounds.append(
                    pool.submit(self._annealer.run, seed, steps, self._elite, self._to_beat)
                )
                if len(self._rounds) >= _REPEATABLE_LAG:
                    self._commit(self._rounds.popleft().result())
                if monotonic() - self._started > self._effort.seconds:
                    break
            while self._rounds:
                self._commit(self._rounds.popleft().result())
        return monotonic() - self._started

    def _plan(self) -> Iterator[tuple[int, int]]:
        size, budget = self._annealer.round_steps, self._effort.steps
        first = -(-self._board.steps // size)
        for index in count():
            steps = size if budget is None else min(size, budget - index * size)
            if steps <= 0:
                return
            yield self._effort.seed + (first + index) * _SEED_STRIDE, steps

    def _commit(self, outcome: Outcome) -> None:
        self._board.steps += outcome.steps
        better = self._to_beat is None or outcome.score < self._to_beat
        if better and outcome.best and self._board.offer(outcome.best, "anneal", reorder=False):
            self._to_beat = outcome.score
        if self._elite_energy is None or outcome.energy <= self._elite_energy:
            self._elite, self._elite_energy = outcome.last, outcome.energy
