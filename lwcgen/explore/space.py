"""The recipes open to a job: where a search starts, and which recipes are one choice apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lwcgen.compiler import SCHEDULE, Compiler
from lwcgen.ir.operations import Kind
from lwcgen.ir.plan import FULLY, Structure
from lwcgen.recipe import Recipe
from lwcgen.targets.avr.emitter import Idioms

_Data = TypeVar("_Data", Recipe, Structure, Idioms)

_UNROLLINGS = (1, 2, 3, 4, 6, 8, FULLY)
_PARKED = (0, 2, 5)
_LAYERS = {Kind.COLUMNS, Kind.LINEAR}


def starting_points(compiler: Compiler) -> Iterator[Recipe]:
    """For each kernel: small, fast and sparing of registers, so that some recipe is feasible."""
    masking: Any = "overlapped" if compiler.shared_key_bytes else "each"
    for kernel in compiler.kernels:
        small = Recipe(kernel, key_masks=masking, idioms=Idioms(call_packing=True))
        called = replace(small, structure=Structure(unroll=2, call_rounds="repeated"))
        unrolled = Structure(unroll=FULLY, call_rounds="repeated")
        fast = [Recipe(kernel, structure=unrolled)]
        if any(op.kind is Kind.CONST for op in compiler.traces["encrypt"].ops):
            flat = Structure(FULLY, FULLY, call_rounds="between-constants")
            fast.append(replace(small, structure=flat))
        for recipe in (small, called, *fast):
            yield recipe
            if compiler.job.blocks > 1:
                yield replace(
                    recipe, parked=_PARKED[-1], idioms=replace(recipe.idioms, hold_constants=False)
                )


def neighbours(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    job, structure = compiler.job, recipe.structure
    steps = [step for part in job.directions for step in compiler.steps(recipe, part)[0].steps]
    kinds = {step.name: step.shape.kinds for step in steps}
    used = frozenset().union(*kinds.values())

    layers = [name for name in kinds if kinds[name] & _LAYERS]
    structures = _vary(
        structure,
        unroll=_UNROLLINGS,
        inner_unroll=(1, 2, FULLY),
        leftover=("jump-in", "before", "after"),
        call_rounds=("none", "repeated", "all") if layers else (),
        call_steps=[structure.call_steps ^ {name} for name in layers],
    )
    idioms = _vary(
        recipe.idioms,
        multiply=(True, False) if job.part.has_mul else (),
        hold_constants=(True, False),
        skip_constants=(True, False) if Kind.CONST in used else (),
        call_packing=(True, False) if Kind.PACK in used else (),
    )
    schedules = _vary(recipe.schedule_structure, unroll=_UNROLLINGS, leftover=("jump-in", "after"))
    maskings = ["each", "alike"] if layers else []
    yield from _vary(
        recipe,
        structure=list(structures),
        idioms=list(idioms),
        key_masks=maskings + ["overlapped"] * bool(compiler.shared_key_bytes),
        schedule_structure=list(schedules) if SCHEDULE in compiler.parts else (),
        chain_in_registers=(False, True) if job.mode == "cbc" else (),
        parked=_PARKED,
    )


def refinements(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    """Variants that trade instructions for copies, which only allocation can judge."""
    steps = compiler.steps(recipe, compiler.job.directions[0])[0].steps
    is_linear = any(Kind.LINEAR in step.shape.kinds for step in steps)
    for circuits in range(len(compiler.circuits(recipe.key_masks))):
        for in_place in (True, False) if is_linear else (True,):
            idioms = replace(recipe.idioms, linear_in_place=in_place)
            yield replace(recipe, circuits=circuits, idioms=idioms)


def with_fewer_registers(recipe: Recipe) -> Iterator[Recipe]:
    idioms = _vary(recipe.idioms, hold_constants=(False,), multiply=(False,))
    more_parked = [count for count in _PARKED if count > recipe.parked]
    yield from _vary(recipe, idioms=list(idioms), chain_in_registers=(False,), parked=more_parked)


def as_seen_by(recipe: Recipe, part: str) -> Recipe:
    """The recipe less the choices that cannot change one part's code."""
    if part == SCHEDULE:
        return replace(recipe, structure=Structure(), chain_in_registers=False, parked=0)
    chained = recipe.chain_in_registers and part == "decrypt"
    return replace(recipe, schedule_structure=Structure(), chain_in_registers=chained)


def _vary(data: _Data, **choices: Sequence[Any]) -> Iterator[_Data]:
    for name, values in choices.items():
        for value in values:
            if value != getattr(data, name):
                yield replace(data, **{name: value})
