"""Walks from recipe to recipe along the Pareto front of their estimated costs."""

from typing import NamedTuple

from lwcgen.compiler import Compiler
from lwcgen.explore.space import as_seen_by, neighbours, starting_points
from lwcgen.ir.plan import static_length
from lwcgen.recipe import Recipe
from lwcgen.regalloc.code import TooFewRegistersError
from lwcgen.targets.avr.emitter import UnsuitableError
from lwcgen.targets.avr.estimate import Estimate, estimate

# Budgets count work, not seconds, so that a build repeats exactly.
_INSTRUCTIONS_TO_ESTIMATE = 250_000
_MOST_STEPS_OF_CODE = 72


class Cost(NamedTuple):
    flash: int
    ram: int
    cycles: int

    def covers(self, other: "Cost") -> bool:
        return self.flash <= other.flash and self.ram <= other.ram and self.cycles <= other.cycles


class Estimator:
    """Estimates each function once for all the recipes that agree on it."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.instructions = 0
        self._parts: dict[tuple[Recipe, str], Estimate | None] = {}

    def cost(self, recipe: Recipe) -> Cost | None:
        """None if the recipe cannot be built."""
        parts = []
        for part in reversed(self.compiler.parts):
            key = (as_seen_by(recipe, part), part)
            if key not in self._parts:
                self._parts[key] = self._estimate(*key)
            if (estimated := self._parts[key]) is None:
                return None
            parts.append(estimated)
        words = {name: count for part in parts for name, count in part.words.items()}
        store = self.compiler.store_in_ram(recipe)
        return Cost(
            2 * sum(words.values()) + sum(part.table_bytes for part in parts),
            (store.size if store else 0) + max(part.stack for part in parts),
            sum(part.cycles for part in parts),
        )

    def _estimate(self, recipe: Recipe, part: str) -> Estimate | None:
        compiler = self.compiler
        if static_length(compiler.body(recipe, part).plan) > _MOST_STEPS_OF_CODE:
            return None
        try:
            module = compiler.lower(recipe, (part,))
            self.instructions += sum(map(len, module.routines.values()))
            return estimate(module, compiler.file, compiler.job.part)
        except (UnsuitableError, TooFewRegistersError):
            return None


def estimated_front(estimator: Estimator) -> dict[Recipe, Cost]:
    """The recipes that no other of their kernel beats. It does not depend on any budget."""
    compiler = estimator.compiler
    front: dict[Recipe, Cost] = {}
    seen: set[Recipe] = set()
    expanded: set[Recipe] = set()
    candidates = list(starting_points(compiler))
    while True:
        for recipe in candidates:
            cost = None if recipe in seen else estimator.cost(recipe)
            seen.add(recipe)
            rivals = {other: c for other, c in front.items() if other.kernel == recipe.kernel}
            if cost and not any(rival.covers(cost) for rival in rivals.values()):
                front = {o: c for o, c in front.items() if o not in rivals or not cost.covers(c)}
                front[recipe] = cost
        waiting = [recipe for recipe in front if recipe not in expanded]
        if not waiting or estimator.instructions > _INSTRUCTIONS_TO_ESTIMATE:
            return front
        # Small recipes first: they are quick to estimate, and lead on to the larger ones.
        recipe = min(waiting, key=lambda recipe: front[recipe].flash * front[recipe].cycles ** 3)
        expanded.add(recipe)
        candidates = list(neighbours(compiler, recipe))
