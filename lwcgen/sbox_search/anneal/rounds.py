"""Annealing as an engine of the portfolio: one round after another, on any number of tasks."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from lwcgen.ir.circuit import Circuit
from lwcgen.sbox_search.anneal.engine import Annealer, Outcome
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.tasks import Task

# Far apart, so that searches with neighbouring seeds share no round.
SEED_STRIDE = 1_000_000_007


def seeds(first: int, done: int = 0) -> Iterator[int]:
    return count(first + done * SEED_STRIDE, SEED_STRIDE)


class Rounds:
    """What the rounds share: a sequence of seeds, and the elite circuit that they go on from."""

    def __init__(self, incumbent: Incumbent, annealer: Annealer, given: Circuit | None) -> None:
        self._incumbent, self._annealer = incumbent, annealer
        self._elite = given
        self._elite_energy: int | None = None
        self._to_beat: int | None = None
        self._known_cost = incumbent.cost
        done = -(-incumbent.steps // annealer.round_steps)
        self._seeds = seeds(incumbent.seed, done)

    def task(self) -> Task[None]:
        while True:
            self._follow_the_incumbent()
            cost_before = self._known_cost
            outcome: Outcome = yield partial(
                self._annealer.run, next(self._seeds), self._elite, self._to_beat
            )
            self._follow_the_incumbent()
            self._offer(outcome)
            # A walk from a circuit that has been overtaken since is not worth going on from.
            if self._elite_energy is not None or cost_before == self._known_cost:
                self._go_on_from(outcome)

    def _follow_the_incumbent(self) -> None:
        """Move to the best circuit if it came from elsewhere than the walk being refined."""
        incumbent = self._incumbent
        if incumbent.cost != self._known_cost:
            self._elite, self._elite_energy = incumbent.circuit, None
            self._known_cost = incumbent.cost

    def _offer(self, outcome: Outcome) -> None:
        is_better = self._to_beat is None or outcome.score < self._to_beat
        circuit = outcome.best
        if is_better and circuit and self._incumbent.offer(circuit, "anneal", reorder=False):
            self._to_beat = outcome.score

    def _go_on_from(self, outcome: Outcome) -> None:
        energy = outcome.energy
        if energy is not None and (self._elite_energy is None or energy <= self._elite_energy):
            self._elite, self._elite_energy = outcome.last, energy
            self._known_cost = self._incumbent.cost
