"""One search for XORs: a first answer at once, and then walks on every core."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from itertools import count
from random import Random
from time import monotonic

from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox_program import Program
from lwcgen.linear_search.circuits import catalogue
from lwcgen.linear_search.circuits.matrices import MatrixLike, as_matrix
from lwcgen.linear_search.circuits.result import COSTS, LinearResult, least_depth, least_xors
from lwcgen.linear_search.circuits.sums import (
    Sums,
    as_circuit,
    balanced_trees,
    common_pairs,
    eliminated,
    of_circuit,
    of_program,
)
from lwcgen.sbox_search.effort import Effort
from lwcgen.sbox_search.progress import Progress, slow_notice
from lwcgen.support.arguments import integer
from lwcgen.support.cleanup import cleaned_up

_REPEATABLE_WALKS = 4
_POLL_SECONDS = 0.1


def search(
    matrix: MatrixLike,
    cost: str = "xor",
    *,
    max_depth: int | None = None,
    timeout: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    fresh: bool = False,
    start: LinearResult | None = None,
    on_progress: Callable[[Progress[LinearResult]], None] | None = None,
) -> LinearResult:
    """The best circuit found for a matrix: a Linear, its rows, a known name or a file.

    It stops at the lower bound, after `timeout` seconds or `steps` (10 s if neither is given), or
    at Ctrl-C. `start` is a result to resume.
    """
    effort = Effort(timeout=timeout, steps=steps, seed=seed, jobs=jobs, fresh=fresh)
    running = LinearSearch(as_matrix(matrix), cost, integer(max_depth, "max_depth"), effort, start)
    with suppress(KeyboardInterrupt):
        running.run(on_progress or (lambda _: None))
    return running.best


class LinearSearch:
    """It keeps the best result so far, even if `run` is interrupted."""

    def __init__(
        self,
        matrix: Linear,
        cost: str,
        max_depth: int | None,
        effort: Effort,
        start: LinearResult | None = None,
    ) -> None:
        _refuse_impossible(matrix, cost, max_depth)
        if start and start.matrix != matrix:
            raise InputError("the saved search is for another matrix. Give that matrix.")
        self._effort, self._in_place = effort, cost == "in-place"
        # The least depth is met at once, so the time goes on fewer XORs at that depth.
        self._depth = least_depth(matrix) if cost == "depth" else max_depth
        program = eliminated(matrix) if self._in_place else None
        circuit = as_circuit(matrix, of_program(program) if program else balanced_trees(matrix))
        self.best = LinearResult(
            matrix, cost, circuit, program, max_depth, "construction", effort.seed
        )
        if not self._in_place:
            self._offer(common_pairs(matrix, Random(effort.seed)), "construction")
        for result in [
            *filter(None, [start]),
            *(() if effort.fresh else catalogue.results(matrix)),
        ]:
            self._offer(result.program or of_circuit(result.circuit), result.found_by)
        self.best = replace(self.best, steps=start.steps if start else 0)

    def run(self, on_progress: Callable[[Progress[LinearResult]], None]) -> None:
        on_progress(Progress("searching", 0.0, self.best))
        seconds = 0.0
        if not (self._is_done or self._effort.is_nil):
            for seconds in self._rounds(lambda: on_progress(Progress("compiling", 0.0, self.best))):
                on_progress(Progress("searching", seconds, self.best))
        on_progress(Progress("done", seconds, self.best))

    def _rounds(self, on_compiling: Callable[[], None]) -> Iterator[float]:
        """Yields the time now and then. All walks take a round together, so a step budget
        repeats."""
        from lwcgen.linear_search.circuits.walks import ROUND_STEPS, Walks  # Loads numba.

        effort, walks = self._effort, Walks(self.best, self._depth)
        with slow_notice(on_compiling):
            walks.load()
        lanes = range(effort.workers if effort.steps is None else _REPEATABLE_WALKS)
        started, left = monotonic(), effort.steps
        randoms = (Random(f"{effort.seed} {self.best.steps} {n}") for n in count())
        with ThreadPoolExecutor(effort.workers) as pool, cleaned_up(walks.stop):
            while left != 0 and not self._is_done and monotonic() - started < effort.seconds:
                shares = [
                    min(ROUND_STEPS, left - n * ROUND_STEPS) if left else ROUND_STEPS for n in lanes
                ]
                shares = [share for share in shares if share > 0]
                running = [
                    pool.submit(walks.advance, n, self.best, next(randoms), share)
                    for n, share in enumerate(shares)
                ]
                while wait(running, _POLL_SECONDS).not_done:
                    if (seconds := monotonic() - started) >= effort.seconds:
                        walks.stop()
                    yield seconds
                for future in running:
                    self._offer(*future.result())
                self.best = replace(self.best, steps=self.best.steps + sum(shares))
                left = left and left - sum(shares)
                yield monotonic() - started

    @property
    def _is_done(self) -> bool:
        return _size(self.best) <= least_xors(self.best.matrix)

    def _offer(self, found: Sums | Program, found_by: str) -> None:
        program = found if isinstance(found, Program) else None
        circuit = as_circuit(
            self.best.matrix, found if isinstance(found, list) else of_program(found)
        )
        if (self._in_place and not program) or circuit.depth > (self._depth or circuit.depth):
            return
        program = program if self._in_place else None
        if (program.cost if program else len(circuit.gates)) < _size(self.best):
            self.best = replace(self.best, circuit=circuit, program=program, found_by=found_by)


def _size(result: LinearResult) -> int:
    return result.program.cost if result.program else len(result.circuit.gates)


def _refuse_impossible(matrix: Linear, cost: str, max_depth: int | None) -> None:
    if cost not in COSTS:
        raise unknown_choice("cost", cost, COSTS)
    if max_depth is not None and max_depth < least_depth(matrix):
        raise InputError(f"no circuit has a depth under {least_depth(matrix)}. Raise the cap.")
    if cost == "in-place" and max_depth is not None:
        raise InputError("the cost in-place takes no depth cap. Drop one of them.")
    if cost == "in-place" and not (matrix.inputs == matrix.outputs and matrix.try_inverse):
        raise InputError(
            "only a square matrix with an inverse can be applied in place. Use --cost xor."
        )
