"""Allocates the most promising recipes for a budget, and keeps the best that really fits."""

from lwcgen.compiler import Compiled, Compiler
from lwcgen.errors import NothingFitsError
from lwcgen.explore.front import Cost, Estimator, estimated_front
from lwcgen.explore.space import refinements
from lwcgen.job import Budget
from lwcgen.recipe import Recipe
from lwcgen.regalloc.code import TooFewRegistersError

_QUICK_EFFORT = 400
FULL_EFFORT = 6000
_RECIPES_TO_REFINE = 4
_QUICK_ALLOCATIONS = 36
_FULL_ALLOCATIONS = 3


def cost_of(compiled: Compiled) -> Cost:
    return Cost(compiled.listing.flash, compiled.ram, sum(compiled.listing.cycles.values()))


def choose(compiler: Compiler, budget: Budget) -> tuple[Compiled, int]:
    """The best build found, and the allocation effort that gives it again."""
    chooser = _Chooser(compiler)
    best = chooser.best(budget)
    if best is None:
        raise NothingFitsError(chooser.explain_miss(budget))
    return best


class _Chooser:
    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.estimator = Estimator(compiler)
        self.front = estimated_front(self.estimator)
        self.built: dict[tuple[Recipe, int], Compiled | None] = {}

    def best(self, budget: Budget) -> tuple[Compiled, int] | None:
        self._try_in_turn(self.front, budget, _QUICK_ALLOCATIONS // 3)
        # Refining may shorten the code, so recipes that are a little too long get a second chance.
        roomier = Budget(budget.flash + budget.flash // 50, budget.ram, budget.goal)
        leaders = [*self._ranked(self._costs(), roomier)[:2], *self._ranked(self.front, roomier)]
        refined = {
            variant: cost
            for leader in list(dict.fromkeys(leaders))[:_RECIPES_TO_REFINE]
            for variant in refinements(self.compiler, leader)
            if (cost := self.estimator.cost(variant))
        }
        self._try_in_turn(self.front | refined, budget, _QUICK_ALLOCATIONS)
        finalists = self._ranked(self._costs(), budget)[: _FULL_ALLOCATIONS - 1]
        for recipe in finalists + self._ranked(self._costs(), roomier)[:1]:
            self._build(recipe, FULL_EFFORT)
        fitting = [
            (compiled, effort)
            for (_, effort), compiled in self.built.items()
            if compiled and _fits(cost_of(compiled), budget)
        ]
        return min(fitting, key=lambda entry: _score(cost_of(entry[0]), budget), default=None)

    def explain_miss(self, budget: Budget) -> str:
        part, name = self.compiler.job.part, self.compiler.job.cipher.name
        least_ram = min((cost.ram for cost in self.front.values()), default=0)
        nearest = set()
        for ram in dict.fromkeys((max(budget.ram, least_ram), part.ram_bytes)):
            if found := self.best(Budget(part.flash_bytes, min(ram, part.ram_bytes), "size")):
                nearest.add(cost_of(found[0]))
        costs = self._costs().values()
        nearest |= {min(costs, key=lambda cost: (cost.ram, cost.flash))} if costs else set()
        options = [
            f"\n  --max-flash {cost.flash} --max-ram {cost.ram}  ({cost.cycles:,} cycles)"
            for cost in sorted(nearest)
            if cost.flash <= part.flash_bytes and cost.ram <= part.ram_bytes
        ]
        miss = f"no build of {name} fits in {budget.flash} B of flash and {budget.ram} B of RAM."
        if not options:
            return f"{miss} Choose a larger part with --mcu."
        return f"{miss} The nearest that do:{''.join(options)}"

    def _try_in_turn(self, estimates: dict[Recipe, Cost], budget: Budget, most: int) -> None:
        """Allocates in order of estimate, until no estimate promises more than has been had."""
        for recipe in self._ranked(estimates, budget):
            costs = self._costs()
            leaders = self._ranked(costs, budget)
            beaten = leaders and _score(costs[leaders[0]], budget) <= _score(
                estimates[recipe], budget
            )
            if beaten or (most <= 0 and leaders):
                return
            most -= (recipe, _QUICK_EFFORT) not in self.built
            self._build(recipe, _QUICK_EFFORT)

    def _build(self, recipe: Recipe, effort: int) -> None:
        if (recipe, effort) not in self.built:
            try:
                self.built[recipe, effort] = self.compiler.compile(recipe, effort)
            except TooFewRegistersError:
                self.built[recipe, effort] = None

    def _costs(self) -> dict[Recipe, Cost]:
        return {recipe: cost_of(built) for (recipe, _), built in self.built.items() if built}

    @staticmethod
    def _ranked(costs: dict[Recipe, Cost], budget: Budget) -> list[Recipe]:
        fitting = (recipe for recipe, cost in costs.items() if _fits(cost, budget))
        return sorted(fitting, key=lambda recipe: _score(costs[recipe], budget))


def _fits(cost: Cost, budget: Budget) -> bool:
    return cost.flash <= budget.flash and cost.ram <= budget.ram


def _score(cost: Cost, budget: Budget) -> tuple[int, ...]:
    if budget.goal == "speed":
        return cost.cycles, cost.flash, cost.ram
    if budget.goal == "size":
        return cost.flash, cost.ram, cost.cycles
    return cost.cycles * (cost.flash + 2 * cost.ram), cost.cycles
