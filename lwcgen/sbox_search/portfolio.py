"""Runs the engines side by side: shares the cores among them, and keeps them to the budget."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from random import Random
from time import monotonic
from typing import Any

from lwcgen.errors import InputError
from lwcgen.ir.circuit import Circuit
from lwcgen.sbox_search.anneal.chaining import chain
from lwcgen.sbox_search.anneal.engine import Annealer
from lwcgen.sbox_search.anneal.restarts import Restarts
from lwcgen.sbox_search.anneal.rounds import Rounds, seeds
from lwcgen.sbox_search.effort import WIDE_INPUTS, Effort
from lwcgen.sbox_search.exhaustive.engine import Enumeration
from lwcgen.sbox_search.exhaustive.programs import (
    can_enumerate_programs,
    load_program_loop,
    raise_program_bound,
)
from lwcgen.sbox_search.exhaustive.prover import Enumerator, can_enumerate
from lwcgen.sbox_search.goal import Goal
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.progress import slow_notice
from lwcgen.sbox_search.sat import provers
from lwcgen.sbox_search.sat.solver import Solver
from lwcgen.sbox_search.sat.worker import CERTIFYING
from lwcgen.sbox_search.structure.starts import has_structure, structured_start
from lwcgen.sbox_search.tasks import Slice, Task
from lwcgen.support.cleanup import cleaned_up

# With a step budget, this many slices are under way, and are taken back in order, on any machine.
_REPEATABLE_SLICES = 8
_POLL_SECONDS = 0.1
# A bound this near the best cost may yet meet it, and earns the provers a larger share.
_WITHIN_REACH = 2
# Annealing from the best circuit has a share of 1.
_RESTARTS_SHARE, _CHAIN_SHARE, _SMALL_SHARE = 5.0, 0.7, 0.15


@dataclass(eq=False)
class _Engine:
    """An engine's account of the time that it has used. It gets time in proportion to `share`."""

    share: Callable[[], float] = lambda: 1.0
    used: float = 0.0


@dataclass(eq=False)
class _TaskState:
    """One task of an engine, with at most one slice of work under way."""

    engine: _Engine
    task: Task[None]
    work: Slice | None = None


class Portfolio:
    """Gives each free core to the engine that is furthest behind its share."""

    def __init__(
        self,
        incumbent: Incumbent,
        effort: Effort,
        given: Circuit | None,
        report: Callable[[str, float], None],
        certifies: bool = False,
    ) -> None:
        self._certifies = certifies
        self._incumbent, self._effort, self._report = incumbent, effort, report
        self._repeatable = effort.steps is not None
        self._width = _REPEATABLE_SLICES if self._repeatable else effort.workers
        self._annealer = Annealer(incumbent.sbox, incumbent.goal)
        self._solvers: list[Solver] = []
        may_enumerate = effort.engine == "enumerate" or (effort.engine == "auto" and not certifies)
        self._enumerates = may_enumerate and can_enumerate(incumbent.sbox, incumbent.goal)
        if effort.engine == "enumerate" and not self._enumerates:
            raise InputError(
                "enumeration counts gates for up to 4 inputs, with not, nand or nor in the gate "
                "set and no free complements. Use --engine auto."
            )
        self._idle = [
            _TaskState(engine, task) for engine, tasks in self._engines(given) for task in tasks
        ]
        self._running: dict[Future[tuple[Any, float]], tuple[_TaskState, int]] = {}
        self._steps_left = effort.steps

    def run(self) -> float:
        """Searches until the bound is met or the budget is spent. Returns the seconds taken."""
        self._compile()
        started = monotonic()
        deadline = started + self._effort.seconds
        pool = ThreadPoolExecutor(self._effort.workers)
        try:
            with cleaned_up(self._stop):
                while not self._incumbent.is_optimal and monotonic() < deadline:
                    self._dispatch(pool)
                    if not self._running:
                        break
                    self._collect(min(_POLL_SECONDS, deadline - monotonic()))
                    self._report("searching", monotonic() - started)
        finally:
            self._shut_down(pool)
        self._polish()
        return monotonic() - started

    def _engines(self, given: Circuit | None) -> Iterator[tuple[_Engine, list[Task[None]]]]:
        """Each engine that suits the goal, with its tasks."""
        incumbent, wanted, lanes = self._incumbent, self._effort.engine, range(self._width)
        if wanted in ("auto", "anneal"):
            rounds = Rounds(incumbent, self._annealer, given)
            yield _Engine(), [rounds.task() for _ in lanes]
        if wanted == "auto" and incumbent.sbox.inputs >= WIDE_INPUTS:
            yield from self._helpers()
        if self._enumerates:
            enumerator = Enumerator(incumbent)
            tasks = [enumerator.task() for _ in lanes]
            if can_enumerate_programs(incumbent.sbox, incumbent.goal):
                tasks.append(raise_program_bound(incumbent))
            yield _Engine(self._proof_share), tasks
        # Enumeration is far faster, but sees neither weights nor depth.
        plain = not incumbent.goal.limits_depth and len(set(incumbent.goal.weights.values())) == 1
        if wanted == "sat" or (wanted == "auto" and not (self._enumerates and plain)):
            yield (
                _Engine(self._proof_share),
                [provers.raise_bound(incumbent, self._solver(self._certifies))],
            )
        if wanted in ("auto", "sat") and incumbent.cost is None:
            yield _Engine(), [provers.meet_depth_cap(incumbent, self._solver())]
        if wanted == "sat":
            randoms = [Random(f"{incumbent.seed} {incumbent.steps} {lane}") for lane in lanes]
            windows = [provers.rewrite_windows(incumbent, self._solver(), r) for r in randoms]
            yield _Engine(), windows

    def _helpers(self) -> Iterator[tuple[_Engine, list[Task[None]]]]:
        incumbent, annealer, without = self._incumbent, self._annealer, self._effort.without
        sbox, goal = incumbent.sbox, incumbent.goal
        random = Random(f"{incumbent.seed} {incumbent.steps}")
        own_seeds = seeds(random.getrandbits(48))
        is_structured = "structure" not in without and has_structure(sbox)

        def start(seed: int) -> Circuit:
            is_capped = goal.limits_depth or goal.max_registers is not None
            follows = is_structured and not (is_capped and seed % 2)
            circuit = structured_start(sbox, goal, seed) if follows else None
            return circuit or annealer.fresh_start(Random(seed))

        if "restarts" not in without:
            restarts = Restarts(incumbent, annealer, start, own_seeds)
            # From its normal form, a wider table needs all the time for one descent.
            share = _RESTARTS_SHARE if is_structured or sbox.inputs == WIDE_INPUTS else _SMALL_SHARE
            yield _Engine(lambda: share), [restarts.task() for _ in range(self._width)]
        if "chain" not in without:
            yield _Engine(lambda: _CHAIN_SHARE), [chain(incumbent, annealer, own_seeds)]
        if "windows" not in without:
            windows = provers.rewrite_windows(incumbent, self._solver(), random)
            yield _Engine(lambda: _SMALL_SHARE), [windows]

    def _solver(self, certifies: bool = False) -> Solver:
        name = CERTIFYING if certifies else self._effort.solver
        if name == "auto":
            # CaDiCaL measures faster, except on the formulas for depth.
            name = "z3" if self._incumbent.goal.cost == "depth" else "cadical"
        self._solvers.append(Solver(name))
        return self._solvers[-1]

    def _proof_share(self) -> float:
        incumbent = self._incumbent
        is_wide = incumbent.sbox.inputs >= WIDE_INPUTS
        if (
            self._effort.engine == "sat"
            or self._certifies
            or not (incumbent.goal.counts_gates or is_wide)
        ):
            return 1.0
        cost = incumbent.cost
        return 1.5 if cost is not None and cost - incumbent.lower_bound <= _WITHIN_REACH else 0.1

    def _compile(self) -> None:
        """Load the compiled loops, or compile them. The timeout starts after that."""
        with slow_notice(lambda: self._report("compiling", 0.0)):
            if self._effort.engine in ("auto", "anneal"):
                self._annealer.load()
            if self._enumerates:
                Enumeration(self._incumbent.sbox, self._incumbent.goal.weights, 0).advance(0)
            if self._enumerates and self._incumbent.goal.is_avr:
                load_program_loop()

    def _dispatch(self, pool: ThreadPoolExecutor) -> None:
        waiting = []
        while self._idle and len(self._running) < self._width and self._steps_left != 0:
            state = min(self._idle, key=lambda idle: idle.engine.used)
            self._idle.remove(state)
            if state.work is None and not _resume(state, None):
                continue
            if state.work is None:
                waiting.append(state)
                continue
            steps = min(self._annealer.round_steps, self._steps_left or self._annealer.round_steps)
            self._running[pool.submit(_timed, state.work, steps)] = state, steps
            if self._steps_left is not None:
                self._steps_left -= steps
                state.engine.used += 1 / state.engine.share()
        self._idle += waiting

    def _collect(self, seconds: float) -> None:
        awaited = list(self._running)[: 1 if self._repeatable else None]
        for future in wait(awaited, max(0.0, seconds), FIRST_COMPLETED).done:
            self._complete(future)

    def _complete(self, future: Future[tuple[Any, float]]) -> None:
        state, steps = self._running.pop(future)
        result, seconds = future.result()
        self._incumbent.steps += steps
        if not self._repeatable:
            state.engine.used += seconds / state.engine.share()
        if _resume(state, result):
            self._idle.append(state)

    def _stop(self) -> None:
        self._annealer.stop()
        for solver in self._solvers:
            solver.stop()

    def _shut_down(self, pool: ThreadPoolExecutor) -> None:
        pool.shutdown(cancel_futures=True)
        for solver in self._solvers:
            solver.close()
        # Rounds that were cut short may still hold the best circuit.
        for future in list(self._running):
            if not (self._incumbent.is_optimal or future.cancelled() or future.exception()):
                self._complete(future)

    def _polish(self) -> None:
        """Shrinks the result if the cost, being ANDs or depth, ignores its size."""
        incumbent = self._incumbent
        goal, circuit = incumbent.goal, incumbent.circuit
        if circuit and self._effort.engine == "auto" and not goal.counts_gates:
            if goal.cost == "depth":
                capped = {"cost": "gates", "max_depth": incumbent.cost}
                goal = Goal.from_json(goal.to_json() | capped)
            if polished := Annealer(incumbent.sbox, goal).polish(circuit, incumbent.seed):
                incumbent.offer(polished, incumbent.found_by)


def _resume(state: _TaskState, result: Any) -> bool:
    """Sends a task its result and takes its next slice. Returns False once it has ended."""
    try:
        state.work = state.task.send(result)
    except StopIteration:
        return False
    return True


def _timed(work: Slice, steps: int) -> tuple[Any, float]:
    started = monotonic()
    return work(steps), monotonic() - started
