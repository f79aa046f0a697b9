"""How long a search runs, and with what."""

import os
from dataclasses import dataclass
from math import inf

from lwcgen.errors import InputError, unknown_choice
from lwcgen.support.arguments import with_integers

ENGINES = ("auto", "sat", "anneal", "enumerate")
HELPERS = ("structure", "restarts", "chain", "windows")
"""What `auto` adds for wide tables."""
SOLVERS = ("auto", "z3", "cadical")
WIDE_INPUTS = 6
DEFAULT_TIMEOUT = 10.0
MAX_JOBS = 1024


@dataclass(frozen=True, kw_only=True)
class Effort:
    """A search's budget, seed and engines.

    With `steps` and no `timeout`, the result depends on neither the clock nor `jobs`.
    """

    timeout: float | None = None
    steps: int | None = None
    seed: int = 0
    engine: str = "auto"
    solver: str = "auto"
    jobs: int | None = None
    fresh: bool = False
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        with_integers(self, "steps", "seed", "jobs")
        if self.engine not in ENGINES:
            raise unknown_choice("engine", self.engine, ENGINES)
        if self.solver not in SOLVERS:
            raise unknown_choice("solver", self.solver, SOLVERS)
        for name in set(self.without).difference(HELPERS):
            raise unknown_choice("engine", name, HELPERS)
        if self.timeout is not None and not self.timeout >= 0:
            raise InputError("the timeout must be a number of seconds from 0 up.")
        if self.seed < 0 or (self.steps is not None and self.steps < 0):
            raise InputError("the seed and the step budget must be whole numbers from 0 up.")
        if self.jobs is not None and not 1 <= self.jobs <= MAX_JOBS:
            raise InputError(f"the number of jobs must be from 1 to {MAX_JOBS}.")

    @property
    def seconds(self) -> float:
        if self.timeout is not None:
            return self.timeout
        return DEFAULT_TIMEOUT if self.steps is None else inf

    @property
    def is_nil(self) -> bool:
        return self.seconds == 0 or self.steps == 0

    @property
    def workers(self) -> int:
        if hasattr(os, "sched_getaffinity"):
            return self.jobs or len(os.sched_getaffinity(0))
        return self.jobs or os.cpu_count() or 1
