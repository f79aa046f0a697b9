"""The least that a piece can cost, found without allocating it."""

from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from lwcgen.codegen.compiler import Compiler
from lwcgen.codegen.function import Body
from lwcgen.codegen.recipe import Piece, UnsuitableError
from lwcgen.codegen.target import Estimate
from lwcgen.explore.cost import Cost
from lwcgen.explore.space import as_seen_by
from lwcgen.ir.operations import Kind
from lwcgen.ir.plan import Structure, outline, runs_in, static_length
from lwcgen.job import SCHEDULE
from lwcgen.regalloc.code import TooFewRegistersError

_MOST_STEPS_OF_CODE = 80
_WORK_OF_SPILLING = 6
_COMPUTING = {Kind.XOR, Kind.ADD, Kind.SUB, Kind.CELLS}


class Bound(NamedTuple):
    cost: Cost
    registers: int
    shares_code: bool
    """Whether the roles are smaller together than apart."""
    has_lookups: bool
    """Whether it holds tables that another piece would have to repeat."""
    fingerprint: Hashable
    """Equal for pieces with the same code."""


def cost_of(
    compiler: Compiler,
    piece: Piece,
    flash: int,
    lookups: int,
    cycles: Mapping[str, int],
    stack: Mapping[str, int],
) -> tuple[Cost, dict[str, int]]:
    """What a piece adds to a build, given the figures of its own code. Also its cycles by role."""
    job, by_role = compiler.job, Counter(cycles)
    fixed_ram = compiler.round_key_bytes(piece)
    if job.keys_on_stack:
        callers = {role: compiler.target.stack_keys_overhead(fixed_ram, role) for role in stack}
        stack = {role: depth + callers[role].ram for role, depth in stack.items()}
        if SCHEDULE in piece.roles:
            flash += callers[SCHEDULE].flash * len(job.directions)
            by_role[SCHEDULE] += callers[SCHEDULE].cycles
    if piece.recipe.tables_in_ram and lookups and (copy := compiler.target.ram_table_overhead):
        flash, fixed_ram = flash + copy.flash * lookups, fixed_ram + copy.ram * lookups
        by_role[SCHEDULE] += copy.cycles * lookups
    cost = Cost(
        flash,
        fixed_ram,
        max(stack.values()),
        sum(count * job.times(role) for role, count in by_role.items()),
        sum(count for role, count in by_role.items() if not job.times(role)),
    )
    return cost, by_role


class Bounds:
    """Estimates each function once for all the recipes that agree on it."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.instructions = 0
        self.of_shorter_keys = {role: Bounds(each) for role, each in compiler.shorter_keys.items()}
        self._by_recipe: dict[Piece, Estimate | None] = {}
        self._by_plan: dict[Hashable, Estimate | None] = {}

    def of(self, piece: Piece) -> Bound | None:
        """None if the piece cannot be built."""
        recipe, job = piece.recipe, self.compiler.job
        groups: list[tuple[str, ...]] = [(role,) for role in piece.roles]
        if recipe.mirrored and (directions := tuple(p for p in piece.roles if p != SCHEDULE)):
            if directions != job.directions:
                return None
            groups[-2:] = [directions]
        roles: dict[str, Estimate] = {}
        for group in groups:
            if (estimated := self._known(Piece(group, as_seen_by(recipe, group[-1])))) is None:
                return None
            roles[group[-1]] = estimated
        estimates = roles.values()
        sizes = {name: size for each in estimates for name, size in each.sizes.items()}
        lookups = sum(isinstance(name, bytes) for name in sizes)
        cycles = {role: each.cycles for role, each in roles.items()}
        stack = {role: each.stack for role, each in roles.items()}
        if recipe.registers and len(roles) > 1:  # Spilled together, they may need less.
            stack = dict.fromkeys(stack, recipe.kept_in_frame)
        cost, _ = cost_of(self.compiler, piece, sum(sizes.values()), lookups, cycles, stack)
        return Bound(
            cost,
            max(each.registers for each in estimates),
            recipe.mirrored or len(sizes) < sum(len(each.sizes) for each in estimates),
            lookups > 0 and not self.compiler.words.table_owners,
            tuple(each.fingerprint for each in estimates),
        )

    def _known(self, piece: Piece) -> Estimate | None:
        if piece not in self._by_recipe:
            self._by_recipe[piece] = None
            with suppress(UnsuitableError, TooFewRegistersError):
                self._by_recipe[piece] = self._estimate(piece)
        return self._by_recipe[piece]

    def _estimate(self, piece: Piece) -> Estimate | None:
        """Many structures come to the same plan."""
        compiler, (roles, recipe) = self.compiler, piece
        body = compiler.body(recipe, roles[0])
        plan = body.plan
        structure = recipe.schedule_structure if roles == (SCHEDULE,) else recipe.structure
        rest = replace(recipe, structure=Structure(), schedule_structure=Structure())
        key = (roles, rest, structure.call_rounds == "with-operands", outline(plan))
        is_modest = static_length(plan) <= _MOST_STEPS_OF_CODE or structure == Structure()
        if key not in self._by_plan and is_modest and self._may_fit(body):
            self._by_plan[key] = None
            module = compiler.lower(piece, checked=False)
            self.instructions += module.length * (_WORK_OF_SPILLING if module.has_frame else 1)
            self._by_plan[key] = compiler.target.estimate(module)
        return self._by_plan.get(key)

    def _may_fit(self, body: Body) -> bool:
        """Every limb that a step computes takes an instruction, of two bytes or more."""
        shapes = [
            step.shape
            for run in set(runs_in(body.plan))
            for step in body.steps.steps[run.starts[0] :][: run.length]
        ]
        bits = sum(s.bits[op.results[0]] for s in shapes for op in s.ops if op.kind in _COMPUTING)
        limbs = bits // self.compiler.target.datapath.register_bits
        return limbs <= self.compiler.job.part.flash_bytes
