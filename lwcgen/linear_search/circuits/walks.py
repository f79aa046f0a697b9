"""The walks of a search for XORs, one on each lane. A walk that has stalled starts again."""

from dataclasses import dataclass
from random import Random
from sys import maxsize

import numpy as np

from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox_program import Program
from lwcgen.linear_search.circuits.annealing import anneal
from lwcgen.linear_search.circuits.result import LinearResult
from lwcgen.linear_search.circuits.sums import (
    Sums,
    as_circuit,
    balanced_trees,
    common_pairs,
    of_circuit,
)
from lwcgen.linear_search.xor_search import improved, reduced
from lwcgen.support.jit import Array

ROUND_STEPS = 200_000
_TEMPERATURES = (0.09, 0.16)
_PATIENCE = 25
"""Rounds without a gain."""
_STEPS_OF_A_WINDOW = 1 / 40
"""For each cube of the matrix's size."""
_RESTARTS_IN_A_ROUND = 6
_BATCH = 8
"""Windows between two looks at the clock."""


@dataclass
class _Walk:
    at: Sums | Program
    least: int = maxsize
    stalled: int = 0


class Walks:
    def __init__(self, first: LinearResult, max_depth: int | None) -> None:
        self._matrix, self._in_place, self._depth = first.matrix, bool(first.program), max_depth
        self._stop = np.zeros(1, np.int64)
        self._lanes: dict[int, _Walk] = {}

    def load(self) -> None:
        """Loads the compiled loops, or compiles them."""
        if self._in_place:
            improved(*reduced(_views(Linear((1,), 1)), 1, 0), 0, 0)
        else:
            anneal(Linear((1,), 1), [], Random(0), 0.1, 1, 0, self._stop)

    def stop(self) -> None:
        self._stop[0] = 1

    def advance(
        self, lane: int, best: LinearResult, random: Random, steps: int
    ) -> tuple[Sums | Program, str]:
        """The best of a round, and the engine's name. Even lanes go back to the best of all."""
        walk = self._lanes.get(lane)
        if walk is None or walk.stalled > _PATIENCE:
            goes_back = lane % 2 == 0 and (walk is None or random.randrange(2))
            is_found = best.found_by != "construction"
            start = None if goes_back and is_found else self._start(random)
            walk = self._lanes[lane] = _Walk(start or best.program or of_circuit(best.circuit))
        found: Sums | Program
        if isinstance(walk.at, Program):
            found = walk.at = self._rewritten(walk.at, random, steps)
        else:
            temperature, depth = random.uniform(*_TEMPERATURES), self._depth or maxsize
            found, walk.at = anneal(
                self._matrix, self._tidy(walk.at), random, temperature, depth, steps, self._stop
            )
        size = found.cost if isinstance(found, Program) else len(found)
        walk.stalled = 0 if size < walk.least else walk.stalled + 1
        walk.least = min(size, walk.least)
        return found, "windows" if self._in_place else "anneal"

    def _start(self, random: Random) -> Sums | Program | None:
        if self._in_place:
            return self._greedy(random)
        sums = common_pairs(self._matrix, random)
        is_too_deep = as_circuit(self._matrix, sums).depth > (self._depth or maxsize)
        return balanced_trees(self._matrix) if is_too_deep else sums

    def _tidy(self, sums: Sums) -> Sums:
        return of_circuit(as_circuit(self._matrix, sums))

    def _greedy(self, random: Random) -> Program | None:
        views, best, limit = _views(self._matrix), None, self._matrix.inputs**2 // 3 + 8
        for _ in range(_RESTARTS_IN_A_ROUND):
            if not self._stop[0]:
                pairs, places = reduced(views, limit, random.getrandbits(31))
                if len(places):
                    best, limit = _program(pairs, places), len(pairs)
        return best

    def _rewritten(self, program: Program, random: Random, steps: int) -> Program:
        pairs = np.array([each[1:] for each in program.instructions], np.int64).reshape(-1, 2)
        places = np.array(program.outputs, np.int64)
        per_batch = int(1 + _STEPS_OF_A_WINDOW * max(program.inputs, 16) ** 3 * _BATCH)
        for _ in range(0, steps, per_batch):
            if not self._stop[0]:
                pairs, places = improved(pairs, places, _BATCH, random.getrandbits(31))
        return _program(pairs, places)


def _views(matrix: Linear) -> Array:
    inverse = matrix.inverse
    return np.array([matrix.rows, matrix.columns, inverse.columns, inverse.rows], np.uint64).view(
        np.int64
    )


def _program(pairs: Array, places: Array) -> Program:
    return Program(
        tuple(("eor", a, b) for a, b in pairs.tolist()), len(places), tuple(places.tolist())
    )
