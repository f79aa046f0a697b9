"""Takes the best circuit through another cost and back, which leads where its own cost would
not."""

from collections.abc import Iterator
from functools import partial
from random import Random

from lwcgen.ir.circuit import GATE_FUNCTIONS, Circuit
from lwcgen.sbox_search.anneal.engine import Annealer, Outcome
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.masks import masks_as_gates
from lwcgen.sbox_search.tasks import Task

_MOST_ROUNDS = 6


def chain(incumbent: Incumbent, annealer: Annealer, seeds: Iterator[int]) -> Task[None]:
    goal = incumbent.goal
    detours = [
        Goal("gates" if goal.cost == "and" else "and", gates=list(goal.weights)),
        Goal(gates=list(GATE_FUNCTIONS)),
        *([Goal()] if goal.is_avr else []),
    ]
    while True:
        if (circuit := incumbent.circuit) is None:
            yield None
            continue
        random = Random(next(seeds))
        for own in (random.choice(detours), goal):
            circuit = yield from _walked(
                annealer.for_goal(own), masks_as_gates(circuit, own), random
            )
        incumbent.offer(circuit, "chain", reorder=False)


def _walked(annealer: Annealer, circuit: Circuit, random: Random) -> Task[Circuit]:
    """The last of the best circuits on the way."""
    outcomes: list[Outcome] = []
    for _ in range(random.randint(2, _MOST_ROUNDS)):
        outcomes.append((yield partial(annealer.roam, circuit, random)))
        circuit = outcomes[-1].last
    return min(reversed(outcomes), key=lambda outcome: outcome.score).best or circuit
