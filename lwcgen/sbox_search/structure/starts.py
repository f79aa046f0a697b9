"""Circuits that follow an S-box's design, whichever of the known kinds that is."""

from functools import partial
from random import Random

from lwcgen.ir.circuit import Circuit
from lwcgen.ir.sbox import SBox
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.structure.inversion import as_inversion
from lwcgen.sbox_search.structure.peeling import peeled
from lwcgen.sbox_search.structure.two_layers import as_two_layers, layered_circuit

_SMALL_STEPS = 20_000
_SMALL_ROUNDS = {"gates": 4, "and": 16}
_MEAN_RANK = 25


def has_structure(sbox: SBox) -> bool:
    return bool(as_inversion(sbox) or as_two_layers(sbox) or peeled(sbox))


def structured_start(sbox: SBox, goal: Goal, seed: int = 0) -> Circuit | None:
    """Each seed gives another, if the design leaves a choice. It heeds no cap of the goal."""
    random = Random(seed)
    search = partial(_small_circuit, goal=goal, random=random)
    if inversion := as_inversion(sbox):
        from lwcgen.sbox_search.structure.tower import tower_circuit  # Loads numba, which is slow.

        rank = int(random.expovariate(1 / _MEAN_RANK)) if seed else 0
        return tower_circuit(inversion, goal.weights, rank, random, search)
    if layers := as_two_layers(sbox):
        return layered_circuit(layers, goal.weights, random, search)
    return peeled(sbox, goal.weights)


def _small_circuit(sbox: SBox, goal: Goal, random: Random) -> Circuit:
    from lwcgen.sbox_search.anneal.engine import Annealer

    cost = "and" if goal.cost in ("and", "and-depth") else "gates"
    annealer = Annealer(sbox, Goal(cost, gates=goal.weights))
    seeds = (random.getrandbits(32) for _ in range(_SMALL_ROUNDS[cost]))
    outcomes = (annealer.run(seed, None, None, _SMALL_STEPS) for seed in seeds)
    outcome = min(outcomes, key=lambda each: each.score)
    return outcome.best or outcome.last
