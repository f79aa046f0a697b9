"""Finds the best build for a budget among a job's candidates, allocating as few as it can.

The answer is the best of a set that no budget changes, so more flash never gives slower code.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from lwcgen.codegen.compiler import Compiler
from lwcgen.codegen.recipe import Piece, Recipe, UnsuitableError
from lwcgen.errors import LwcgenError, NothingFitsError
from lwcgen.explore.bounds import Bounds, cost_of
from lwcgen.explore.candidates import Candidate, Family, add_schedules, families
from lwcgen.explore.cost import SCORES, Cost, covers, pareto
from lwcgen.explore.space import framed
from lwcgen.explore.starting_points import attempts
from lwcgen.job import SCHEDULE, Budget, Job
from lwcgen.regalloc.code import TooFewRegistersError


@dataclass(frozen=True)
class _Aim:
    flash: int
    ram: int
    goal: str
    ram_for_tables: int = 0
    """The limit if tables lie in RAM: what the user has offered, less their padding."""

    def for_family(self, family: Family) -> "_Aim":
        return replace(self, ram=self.ram_for_tables) if family.recipes[0].tables_in_ram else self

    def allows(self, cost: Cost) -> bool:
        return cost.flash <= self.flash and cost.ram <= self.ram


class Choice(NamedTuple):
    cost: Cost
    candidates: tuple[Candidate, ...] = ()

    @property
    def pieces(self) -> list[Piece]:
        return [candidate.piece for candidate in self.candidates]


class Chooser:
    """What it learns for one budget serves the next."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self._attempts = attempts(compiler)
        self._search(*next(self._attempts))

    def choose(self, budget: Budget) -> Choice:
        return self._first(self._aim(budget), budget)

    def front(self, budget: Budget) -> Iterator[Choice]:
        """From the fastest build that fits to the smallest. Each is smaller, and slower."""
        aim = replace(self._aim(budget), goal="speed-then-size")
        choice: Choice | None = self._first(aim, budget)
        while choice:
            yield choice
            choice = self._best(replace(aim, flash=choice.cost.flash - 1))

    def _search(self, compiler: Compiler, starts: list[Recipe]) -> None:
        self._maker, self._bounds = compiler, Bounds(compiler)
        self._families = families(self._bounds, starts)

    def _first(self, aim: _Aim, budget: Budget) -> Choice:
        """The part alone decides whether the next attempt is made, and the budget has no say."""
        while not (choice := self._best(aim)):
            if self._best(self._whole_part) or not (attempt := next(self._attempts, None)):
                raise self._nothing_fits(budget)
            self._search(*attempt)
        return choice

    @property
    def _whole_part(self) -> _Aim:
        return _Aim(self.compiler.job.part.flash_bytes, self.compiler.job.spare_ram, "size")

    def _aim(self, budget: Budget) -> _Aim:
        ram = min(budget.ram, self.compiler.job.spare_ram)
        for_tables = ram - self.compiler.target.ram_table_padding if budget.offers_ram else 0
        return _Aim(budget.flash, ram, budget.goal, for_tables)

    def _best(self, aim: _Aim) -> Choice | None:
        """Takes what looks best, and learns its true cost, until what looks best is true."""
        score = SCORES[aim.goal]

        def best_of(family: Family) -> Choice | None:
            choices = self._choices(family, aim.for_family(family).allows)
            return min(choices, key=lambda c: score(c.cost), default=None)

        leaders = list(map(best_of, self._families))
        while True:
            ranked = [(score(choice.cost), n, choice) for n, choice in enumerate(leaders) if choice]
            if not ranked:
                return None
            _, number, choice = min(ranked)
            family = self._families[number]
            unsure = [candidate for candidate in choice.candidates if not candidate.is_exact]
            if self._lacks_schedules(family):
                add_schedules(self._bounds, family)
            elif unsure:
                self._allocate(family, min(unsure, key=lambda candidate: candidate.cost.flash))
            else:
                return choice
            leaders[number] = best_of(family)

    def _lacks_schedules(self, family: Family) -> bool:
        return SCHEDULE in self._maker.job.roles and (SCHEDULE,) not in family.pieces

    def _choices(self, family: Family, allows: Callable[[Cost], bool]) -> list[Choice]:
        """Every unbeaten way to cover the roles with the family's pieces."""
        roles = self._maker.all_roles
        covering: list[list[Choice]] = [[Choice(Cost())], *([] for _ in roles)]
        if self._lacks_schedules(family) and (store := self._maker.store_in_ram(family.recipes[0])):
            covering[1].append(Choice(Cost(fixed_ram=store.size)))
        for start in range(len(roles)):
            before = pareto(covering[start], lambda choice: choice.cost)
            for end in range(start + 1, len(roles) + 1):
                fitting = (c for c in family.pieces.get(roles[start:end], ()) if allows(c.cost))
                covering[end] += [
                    Choice(cost, (*choice.candidates, candidate))
                    for candidate in pareto(fitting, lambda candidate: candidate.cost)
                    for choice in before
                    if allows(cost := choice.cost.plus(candidate.cost))
                ]
        return covering[len(self._maker.job.roles) if self._lacks_schedules(family) else -1]

    def _allocate(self, family: Family, candidate: Candidate) -> None:
        compiler, piece = self._maker, candidate.piece
        try:
            listing = compiler.listing(piece, compiler.lower(piece, checked=False), checked=False)
        except (TooFewRegistersError, UnsuitableError):
            own = family.pieces[piece.roles]
            has_frame = piece.recipe.registers or piece.recipe.schedule_registers
            if (has_frame or len(own) == 1) and (roomier := framed(compiler, piece)):
                candidate.piece, candidate.is_spilled_further = roomier, True
            else:
                own.remove(candidate)
            return
        cycles, stack = (
            dict(zip(piece.roles, figures.values(), strict=True))
            for figures in (listing.cycles, listing.stack)
        )
        cost, by_role = cost_of(compiler, piece, listing.flash, len(listing.lookups), cycles, stack)
        if candidate.is_spilled_further:
            cost = Cost(*map(max, cost, candidate.cost))
        elif not covers(candidate.cost, cost):
            # Beating its bound, it could be found under one budget and missed under a larger one.
            family.pieces[piece.roles].remove(candidate)
        candidate.cost, candidate.cycles = cost, by_role

    def _role_with_no_piece(self) -> str | None:
        """One that could not be built on any part, whatever its size."""
        for role in (*self._maker.job.directions, *self._maker.job.roles):
            lacks = all(
                not (role == SCHEDULE and self._lacks_schedules(family))
                and not any(role in roles and some for roles, some in family.pieces.items())
                for family in self._families
            )
            if lacks:
                return "the key schedule" if role == SCHEDULE else f"{role}ion"
        return None

    def _nothing_fits(self, budget: Budget) -> LwcgenError:
        job = self.compiler.job
        asked, anything = self._aim(budget), self._whole_part
        aims = (
            replace(anything, ram=asked.ram),
            replace(anything, flash=asked.flash, goal="ram"),
        )
        found = [choice for aim in aims if (choice := self._best(aim))]
        extremes = (anything, replace(anything, goal="ram"))
        found = found or [choice for aim in extremes if (choice := self._best(aim))]
        if not found and (role := self._role_with_no_piece()):
            registers = len(self.compiler.target.registers.order)
            return NothingFitsError(
                f"no recipe keeps {role} of {job.cipher.name} within the {registers} registers, "
                "and in loops. Give each step fewer or narrower words, and all rounds the same "
                "steps."
            )
        if not found:
            return NothingFitsError(
                f"no build of {job.cipher.name} fits the {job.part.flash_bytes} B of flash and "
                f"{job.part.ram_bytes} B of RAM of {job.part.name} together with its data. "
                f"Choose {' or '.join(_savings(job))}."
            )
        nearest = [
            f"\n  --max-flash {cost.flash} --max-ram {cost.ram}  ({cost.cycles:,} cycles)"
            for cost in sorted({choice.cost for choice in found})
        ]
        return NothingFitsError(
            f"no build of {job.cipher.name} fits in {budget.flash} B of flash and {budget.ram} B "
            f"of RAM. The nearest that do:{''.join(nearest)}"
        )


def _savings(job: Job) -> Iterator[str]:
    """What might make a job fit."""
    yield "a larger --mcu"
    if job.blocks > 1:
        yield "a shorter --length"
    if len(job.directions) > 1:
        yield "one --direction"
    if not (job.key_sizes or job.cipher.is_permutation):
        yield from (f"--keys {keys}" for keys in ("flash", "on-the-fly") if keys != job.keys)
