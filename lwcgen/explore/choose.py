"""Allocates the most promising recipes for a budget, and keeps the best that really fits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count

from lwcgen.compiler import Compiled, Compiler
from lwcgen.errors import NothingFitsError
from lwcgen.explore.front import Cost, Estimator, estimated_front
from lwcgen.explore.space import neighbours, refinements, with_fewer_registers
from lwcgen.job import Budget
from lwcgen.recipe import Recipe
from lwcgen.regalloc.code import TooFewRegistersError

_QUICK_EFFORT = 1200
_FULL_EFFORT = 14_000
_LEADERS = 2
_TRIES_IN_A_ROW = 10
_INSTRUCTIONS_TO_ALLOCATE = 15_000
_CROWDED = 1.02

_SCORES: dict[str, Callable[[Cost], tuple[int, ...]]] = {
    "speed": lambda cost: (cost.cycles, cost.flash, cost.ram),
    "size": lambda cost: (cost.flash, cost.ram, cost.cycles),
    "balanced": lambda cost: (cost.cycles * (cost.flash + 2 * cost.ram), cost.cycles),
    "ram": lambda cost: (cost.ram, cost.flash, cost.cycles),
}


@dataclass(frozen=True)
class _Aim:
    flash: int
    ram: int
    goal: str

    def allows(self, cost: Cost) -> bool:
        return cost.flash <= self.flash and cost.ram <= self.ram

    def score(self, cost: Cost) -> tuple[int, ...]:
        return _SCORES[self.goal](cost)

    def ranked(self, costs: Mapping[Recipe, Cost]) -> list[Recipe]:
        fitting = (recipe for recipe, cost in costs.items() if self.allows(cost))
        return sorted(fitting, key=lambda recipe: self.score(costs[recipe]))

    def best_of(self, builds: list[Compiled]) -> Compiled | None:
        fitting = (build for build in builds if self.allows(cost_of(build)))
        return min(fitting, key=lambda build: self.score(cost_of(build)), default=None)


def cost_of(compiled: Compiled) -> Cost:
    return Cost(compiled.listing.flash, compiled.ram, sum(compiled.listing.cycles.values()))


def choose(compiler: Compiler, budget: Budget) -> Compiled:
    estimator = Estimator(compiler)
    front = estimated_front(estimator)

    @cache
    def build(recipe: Recipe, effort: int) -> Compiled | None:
        try:
            return compiler.compile(recipe, effort)
        except TooFewRegistersError:
            return None

    job = compiler.job
    aim = _Aim(budget.flash, min(budget.ram, job.spare_ram), budget.goal)
    if best := _Search(estimator, build, aim).run(front):
        return best
    # These two do not depend on the budget, so a budget suggested below is sure to be met.
    aims = (_Aim(job.part.flash_bytes, job.spare_ram, goal) for goal in ("size", "ram"))
    extremes = [found for each in aims if (found := _Search(estimator, build, each).run(front))]
    if best := aim.best_of(extremes):
        return best
    nearest = [
        f"\n  --max-flash {cost.flash} --max-ram {cost.ram}  ({cost.cycles:,} cycles)"
        for cost in sorted(set(map(cost_of, extremes)))
    ]
    if not nearest:
        raise NothingFitsError(
            f"no build of {job.cipher.name} fits {job.part.name} together with its data. "
            "Choose a larger --mcu, a shorter --length or --keys flash."
        )
    raise NothingFitsError(
        f"no build of {job.cipher.name} fits in {budget.flash} B of flash and {budget.ram} B of "
        f"RAM. The nearest that do:{''.join(nearest)}"
    )


class _Search:
    def __init__(
        self, estimator: Estimator, build: Callable[[Recipe, int], Compiled | None], aim: _Aim
    ) -> None:
        self.estimator = estimator
        self.build = build
        self.aim = aim
        self.tried: set[Recipe] = set()
        self.costs: dict[Recipe, Cost] = {}
        self.instructions = 0

    def run(self, front: Mapping[Recipe, Cost]) -> Compiled | None:
        # More effort or a small change may shorten the code, so a little too long may still lead.
        roomier = replace(self.aim, flash=self.aim.flash + self.aim.flash // 30)
        candidates, explored = front, set()
        while True:
            self._try_in_turn(candidates)
            leaders = [*chain(*(aim.ranked(self.costs)[:_LEADERS] for aim in (self.aim, roomier)))]
            leader = next((recipe for recipe in leaders if recipe not in explored), None)
            if leader is None or self.instructions > _INSTRUCTIONS_TO_ALLOCATE:
                break
            # The front was drawn from estimates, so it may have passed over the real best.
            explored.add(leader)
            candidates = self._around(leader)
        efforts = (_QUICK_EFFORT, _FULL_EFFORT)
        builds = (self.build(recipe, effort) for recipe in leaders for effort in efforts)
        return self.aim.best_of([build for build in builds if build])

    def _around(self, leader: Recipe) -> dict[Recipe, Cost]:
        """Estimates for recipes much like `leader`, which will need about as many more copies."""
        compiler = self.estimator.compiler
        costs = self._estimates(
            leader, *refinements(compiler, leader), *neighbours(compiler, leader)
        )
        unseen = (self.costs[leader].flash - costs[leader].flash) * 3 // 4
        return {recipe: cost._replace(flash=cost.flash + unseen) for recipe, cost in costs.items()}

    def _try_in_turn(self, estimates: Mapping[Recipe, Cost]) -> None:
        """Allocates a few in order of estimate, while they promise more than has been had."""
        aim, estimates = self.aim, dict(estimates)
        for tries in count():
            recipe = next((r for r in aim.ranked(estimates) if r not in self.tried), None)
            if recipe is None:
                return
            for best in aim.ranked(self.costs)[:1]:
                is_beaten = aim.score(estimates[recipe]) >= aim.score(self.costs[best])
                if is_beaten or tries >= _TRIES_IN_A_ROW:
                    return
            self.tried.add(recipe)
            if built := self.build(recipe, _QUICK_EFFORT):
                self.costs[recipe] = cost_of(built)
                self.instructions += sum(map(len, built.listing.routines.values()))
            if not built or self.costs[recipe].cycles > estimates[recipe].cycles * _CROWDED:
                # Its estimate may have pushed the recipes that do find registers off the front.
                estimates |= self._estimates(*with_fewer_registers(recipe))

    def _estimates(self, *recipes: Recipe) -> dict[Recipe, Cost]:
        return {recipe: cost for recipe in recipes if (cost := self.estimator.cost(recipe))}
