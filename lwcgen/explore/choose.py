"""Allocates the most promising recipes for a budget, and keeps the best that really fits."""

from itertools import chain, count

from lwcgen.compiler import Compiled, Compiler
from lwcgen.errors import NothingFitsError
from lwcgen.explore.front import Cost, Estimator, estimated_front
from lwcgen.explore.space import neighbours, refinements, with_fewer_registers
from lwcgen.job import Budget
from lwcgen.recipe import Recipe
from lwcgen.regalloc.code import TooFewRegistersError

_QUICK_EFFORT = 1500
_FULL_EFFORT = 24_000
_LEADERS = 2
_TRIES_IN_A_ROW = 12
_INSTRUCTIONS_TO_ALLOCATE = 20_000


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
        self.instructions = 0

    def best(self, budget: Budget) -> tuple[Compiled, int] | None:
        # More effort or another refinement may shorten the code, so a little too long will do.
        roomier = Budget(budget.flash + budget.flash // 40, budget.ram, budget.goal)
        self.instructions = 0
        candidates = self.front
        tried_around: set[Recipe] = set()
        while True:
            self._try_in_turn(candidates, budget)
            leaders = [self._ranked(self._costs(), limit)[:_LEADERS] for limit in (budget, roomier)]
            leader = next((r for r in chain(*leaders) if r not in tried_around), None)
            if leader is None or self.instructions > _INSTRUCTIONS_TO_ALLOCATE:
                break
            # The front was drawn from estimates, so it may have passed over the real best.
            tried_around.add(leader)
            candidates = self._around(leader)
        for recipe in dict.fromkeys(chain(*leaders)):
            self._build(recipe, _FULL_EFFORT)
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

    def _around(self, leader: Recipe) -> dict[Recipe, Cost]:
        """Estimates for recipes much like `leader`, which will need about as many more copies."""
        nearby = (*refinements(self.compiler, leader), *neighbours(self.compiler, leader))
        costs = {
            recipe: cost for recipe in (leader, *nearby) if (cost := self.estimator.cost(recipe))
        }
        unseen = (self._costs()[leader].flash - costs[leader].flash) * 3 // 4
        return {recipe: cost._replace(flash=cost.flash + unseen) for recipe, cost in costs.items()}

    def _try_in_turn(self, estimates: dict[Recipe, Cost], budget: Budget) -> None:
        """Allocates a few in order of estimate, while they promise more than has been had."""
        untried = {r: cost for r, cost in estimates.items() if (r, _QUICK_EFFORT) not in self.built}
        for tries in count():
            costs = self._costs()
            recipe = next(iter(self._ranked(untried, budget)), None)
            if recipe is None:
                return
            promise = _score(untried.pop(recipe), budget)
            for best in self._ranked(costs, budget)[:1]:
                if promise >= _score(costs[best], budget) or tries >= _TRIES_IN_A_ROW:
                    return
            self._build(recipe, _QUICK_EFFORT)
            if self.built[recipe, _QUICK_EFFORT] is None:
                # Its estimate may have pushed the recipes that do find registers off the front.
                for easier in with_fewer_registers(recipe):
                    if (easier, _QUICK_EFFORT) not in self.built and (
                        cost := self.estimator.cost(easier)
                    ):
                        untried[easier] = cost

    def _build(self, recipe: Recipe, effort: int) -> None:
        if (recipe, effort) in self.built:
            return
        try:
            compiled = self.built[recipe, effort] = self.compiler.compile(recipe, effort)
            self.instructions += sum(map(len, compiled.listing.routines.values()))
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
