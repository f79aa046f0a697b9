"""The least that a piece can cost, found without allocating it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from lwcgen.compiler import Compiler
from lwcgen.explore.cost import Cost
from lwcgen.explore.space import as_seen_by
from lwcgen.ir.plan import Structure, outline, static_length
from lwcgen.recipe import SCHEDULE, Piece, Recipe
from lwcgen.regalloc.code import TooFewRegistersError
from lwcgen.targets.avr.emitter import UnsuitableError
from lwcgen.targets.avr.estimate import Estimate, estimate

ROOMY_REGISTERS = 29
"""With more than these in use at once, colouring adds copies, or fails."""
_MOST_STEPS_OF_CODE = 80


class Bound(NamedTuple):
    cost: Cost
    registers: int
    shares_code: bool
    """Whether the parts are smaller together than apart."""
    has_lookups: bool
    fingerprint: Hashable
    """Equal for pieces with the same code."""


class Bounds:
    """Estimates each function once for all the recipes that agree on it."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.instructions = 0
        self._by_recipe: dict[Piece, Estimate | None] = {}
        self._by_plan: dict[Hashable, Estimate | None] = {}

    def of(self, piece: Piece) -> Bound | None:
        """None if the piece cannot be built."""
        parts: dict[str, Estimate] = {}
        for part in piece.parts:
            if (estimated := self._part(as_seen_by(piece.recipe, part), part)) is None:
                return None
            parts[part] = estimated
        estimates, job = parts.values(), self.compiler.job
        sizes = {name: size for each in estimates for name, size in each.sizes.items()}
        cycles = sum(each.cycles for part, each in parts.items() if job.times(part))
        cost = Cost(
            sum(sizes.values()),
            self.compiler.round_key_bytes(piece),
            max(each.stack for each in estimates),
            cycles,
            sum(each.cycles for each in estimates) - cycles,
        )
        return Bound(
            cost,
            max(each.registers for each in estimates),
            len(sizes) < sum(len(each.sizes) for each in estimates),
            any(isinstance(name, bytes) for name in sizes),
            tuple(each.fingerprint for each in estimates),
        )

    def _part(self, recipe: Recipe, part: str) -> Estimate | None:
        piece = Piece((part,), recipe)
        if piece not in self._by_recipe:
            body = self.compiler.body(recipe, part)
            structure = recipe.schedule_structure if part == SCHEDULE else recipe.structure
            rest = replace(recipe, structure=Structure(), schedule_structure=Structure())
            key = (part, rest, structure.call_rounds == "with-operands", outline(body.plan))
            if key not in self._by_plan:
                is_too_long = static_length(body.plan) > _MOST_STEPS_OF_CODE
                self._by_plan[key] = None if is_too_long else self._estimate(piece)
            self._by_recipe[piece] = self._by_plan[key]
        return self._by_recipe[piece]

    def _estimate(self, piece: Piece) -> Estimate | None:
        compiler = self.compiler
        try:
            module = compiler.lower(piece)
            self.instructions += module.length
            return estimate(module, compiler.file, compiler.job.part)
        except (UnsuitableError, TooFewRegistersError):
            return None
