"""The recipes open to a job: where a search starts, and which recipes are one choice apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeVar, get_args

from lwcgen.compiler import Compiler
from lwcgen.ir.operations import Kind
from lwcgen.ir.plan import FULLY, Structure
from lwcgen.ir.steps import Step
from lwcgen.job import SCHEDULE
from lwcgen.kernels.byte_circuits import has_byte_circuits
from lwcgen.recipe import Recipe
from lwcgen.targets.avr.emitter import Idioms
from lwcgen.targets.avr.shifts import suits_a_loop
from lwcgen.targets.avr.start_up import suits_tables_in_ram
from lwcgen.targets.avr.window import WindowForm

_Data = TypeVar("_Data", Recipe, Structure, Idioms)

_UNROLLINGS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 14, 18, FULLY)
_FINE_UNROLLING_BYTES = 2400
_SCHEDULE_STRUCTURES = (
    Structure(leftover="after"),
    Structure(inner_unroll=FULLY),
    Structure(2),
    Structure(2, leftover="after"),
    Structure(3),
    Structure(4),
    Structure(FULLY),
)
_PARKED = (0, 2, 5)
_RECIPES_WITH_TABLES_IN_RAM = 4
_RECIPES_TO_SHRINK = 6
ROOMY_REGISTERS = 29
"""With more than these in use at once, colouring adds copies, or fails."""
_ROOMY_STATE = 20
_HELD_BYTES = (0, 8, 12, 16)
_LAYERS = {Kind.COLUMNS, Kind.CELLS, Kind.LINEAR, Kind.CLOCK}


def starting_points(compiler: Compiler) -> Iterator[Recipe]:
    """For each kernel: small, fast and sparing of registers, so that some recipe is feasible."""
    job, words = compiler.job, compiler.words
    filled = [
        name
        for name, kernel in words.kernels.items()
        if any(words.lanes(name, direction) == kernel.blocks for direction in job.directions)
    ]
    for name in filled or words.kernels:
        if words.kernels[name].in_memory:
            structures = Structure(), Structure(call_rounds="all")
            for rounds, packing in product(structures, (False, True)):
                yield Recipe(name, structure=rounds, idioms=Idioms(call_packing=packing))
            continue
        small = Recipe(name, overlap=len(words.overlaps), idioms=Idioms(call_packing=True))
        called = replace(small, structure=Structure(unroll=2, call_rounds="repeated"))
        recipes = [small, called, Recipe(name, structure=Structure(FULLY, call_rounds="repeated"))]
        if any(op.kind is Kind.CONST for op in words.traces.encrypt.ops):
            flat = Structure(FULLY, FULLY, call_rounds="between-constants")
            recipes.append(replace(small, structure=flat))
        if words.window and SCHEDULE in compiler.parts:
            recipes.append(replace(small, structure=Structure(call_rounds="with-operands")))
        if words.can_mirror and words.kernels[name].blocks == 1:
            mirrored = replace(small, mirrored=True)
            yield mirrored
            if words.kernels[name].looks_up:
                bare = replace(mirrored, constants_in_keys=False)
                names = _callable_steps(compiler, bare)
                yield replace(bare, structure=Structure(call_steps=frozenset(names)))
        if words.key_is_store:
            recipes.append(replace(small, structure=Structure(call_repeats=True)))
            names = _callable_steps(compiler, replace(small, key_reading=words.key_readings[0]))
            recipes.append(replace(small, structure=Structure(call_steps=frozenset(names))))
        for recipe, reading in product(recipes, words.key_readings):
            yield from _with_and_without_room(compiler, replace(recipe, key_reading=reading))
        if len(job.directions) > 1 and (words.key_is_store or job.keys == "on-the-fly"):
            for reading in words.key_readings:
                sharing = _sharing_steps(compiler, replace(small, key_reading=reading))
                yield from _with_and_without_room(compiler, sharing)


def _with_and_without_room(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    sparing = replace(recipe.idioms, hold_constants=False, multiply=False)
    structure = recipe.structure
    if _holds_key(compiler, recipe) and structure != Structure():
        return
    for held in _held_bytes(compiler, recipe):
        yield replace(recipe, held_bytes=held)
        yield (tight := replace(recipe, held_bytes=held, parked=_PARKED[-1], idioms=sparing))
        if held is None and recipe.key_reading == "inline":
            flat = replace(structure, inner_unroll=FULLY)
            yield replace(tight, structure=flat, idioms=replace(sparing, hold_limits=False))


def _sharing_steps(compiler: Compiler, recipe: Recipe) -> Recipe:
    """With a subroutine for each step that both directions have, unless it is trivial."""
    encrypt, decrypt = (
        {step.name for step in steps if len(step.shape.ops) > 2 or step.shape.kinds & _LAYERS}
        for _, steps in (compiler.words.steps(recipe, part) for part in compiler.job.directions)
    )
    return replace(recipe, structure=Structure(call_steps=frozenset(encrypt & decrypt)))


def neighbours(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    job, words, structure = compiler.job, compiler.words, recipe.structure
    used = frozenset().union(*_kinds_by_step(compiler, recipe).values())
    may_call = not _holds_key(compiler, recipe)
    layers = _callable_steps(compiler, recipe) if may_call else []
    steps = words.steps(recipe, job.directions[0]).steps
    is_crowded = job.mode != "block" or job.cipher.block.size > 8 or recipe.key_reading == "inline"
    structures = _vary(
        structure,
        inner_unroll=(1, 2, FULLY),
        call_repeats=(False, True) if words.key_is_store and may_call else (),
        nesting=(2, Structure.nesting),
        call_rounds=("none", "repeated", "all") if layers else (),
        joins_calls=(False, True) if len(structure.call_steps) > 1 else (),
        call_steps=[structure.call_steps ^ {name} for name in layers],
    )
    idioms = _vary(
        recipe.idioms,
        multiply=(True, False) if job.part.has_mul else (),
        hold_constants=(True, False),
        skip_constants=(True, False) if Kind.CONST in used else (),
        call_packing=(True, False) if Kind.PACK in used else (),
        loop_rotations=(True, False) if _has_long_rotations(steps) else (),
    )
    yield from _vary(
        recipe,
        structure=list(structures),
        idioms=list(idioms),
        overlap=range(len(words.overlaps) + 1),
        constants_in_keys=(True, False) if words.can_unfold_keys else (),
        rotates_early=(False, True) if Kind.ADD in used and job.part.has_mul else (),
        chain_in_registers=(False, True) if job.mode == "cbc" else (),
        parked=_PARKED if is_crowded else (0,),
    )
    if job.mode == "cbc":
        yield replace(recipe, chain_in_registers=True, parked=max(recipe.parked, _PARKED[1]))


def growths(recipe: Recipe, flash: int) -> Iterator[Recipe]:
    """The larger a recipe is already, the less it gains, so the fewer unrollings are tried."""
    worthwhile = [u for u in _UNROLLINGS if u <= 4 or u == 8 or u * flash <= _FINE_UNROLLING_BYTES]
    return _vary(recipe, structure=list(_vary(recipe.structure, unroll=worthwhile)))


def other_leftovers(recipe: Recipe) -> Iterator[Recipe]:
    leftovers = _vary(recipe.structure, leftover=("jump-in", "before", "after"))
    return _vary(recipe, structure=list(leftovers))


def refinements(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    """Variants that trade instructions for copies, which only allocation can judge."""
    steps = compiler.words.steps(recipe, compiler.job.directions[0]).steps
    is_linear = any(Kind.LINEAR in step.shape.kinds for step in steps)
    idioms = _vary(recipe.idioms, linear_in_place=(True, False) if is_linear else ())
    return _vary(recipe, circuits=range(len(compiler.words.circuits(recipe))), idioms=list(idioms))


def smaller_forms(compiler: Compiler, smallest: Sequence[Recipe]) -> Iterator[Recipe]:
    """These only spend cycles to save flash, so they are tried on the first few alone."""
    job = compiler.job
    for recipe in smallest[:_RECIPES_TO_SHRINK]:
        if len(job.directions) > 1:
            yield replace(recipe, idioms=replace(recipe.idioms, call_transfers=True))
        is_plain = recipe.key_reading != "inline" and not recipe.mirrored
        if is_plain and (job.mode, job.abi) == ("block", "c") and job.cipher.block.size > 8:
            yield replace(recipe, held_bytes=0, parked=0)


def with_tables_in_ram(compiler: Compiler, leaders: Sequence[Recipe]) -> list[Recipe]:
    """It is for those who want speed, so only the first of the leaders are worth the RAM."""
    kernels = compiler.words.kernels
    suitable = [r for r in leaders if kernels[r.kernel].looks_up and not r.mirrored]
    count = _RECIPES_WITH_TABLES_IN_RAM * suits_tables_in_ram(compiler.job.part)
    return [replace(recipe, tables_in_ram=True) for recipe in suitable[:count]]


def schedules(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    """The ways to fill the key store of `recipe`, each in one plain loop."""
    recipe, words = as_seen_by(recipe, SCHEDULE), compiler.words
    kinds = {op.kind for op in words.traces.schedule.ops}
    if words.key_is_store:
        yield replace(recipe, schedule_window="bytes")
    is_wide = compiler.job.cipher.key.size > _ROOMY_STATE and not words.window
    may_look_up = compiler.job.strategy != "bitsliced" and has_byte_circuits(words.traces.schedule)
    may_loop = _has_long_rotations(words.steps(recipe, SCHEDULE).steps)
    either = True, False
    for multiply, hold, compute, call in product(
        either if Kind.ROTATE in kinds else (False,),
        either,
        either if Kind.CONST in kinds else (False,),
        either if words.kernels[recipe.kernel].layout else (False,),
    ):
        idioms = Idioms(multiply, hold, compute_constants=compute, call_packing=call)
        for held, table, loops in product(
            (None, *_HELD_BYTES * is_wide),
            (False, True)[: 1 + may_look_up],
            (False, True)[: 1 + (may_loop and not multiply)],
        ):
            varied = replace(recipe, idioms=replace(idioms, loop_rotations=loops))
            yield replace(varied, schedule_held_bytes=held, schedule_tables=table)
        for form in get_args(WindowForm) if words.window else ():
            yield replace(recipe, idioms=idioms, schedule_window=form)


def schedule_growths(compiler: Compiler, recipe: Recipe) -> Iterator[Recipe]:
    # Where round keys take turns between layouts, a turn of the loop updates the key twice.
    takes_turns = compiler.words.kernels[recipe.kernel].takes_turns
    may_unroll = recipe.schedule_held_bytes is None and not recipe.idioms.loop_rotations
    for structure in (*_SCHEDULE_STRUCTURES, *[Structure(call_rounds="repeated")] * takes_turns):
        if structure.unroll == 1 or may_unroll:
            yield replace(recipe, schedule_structure=structure)


def sharing_its_code(recipe: Recipe) -> Recipe:
    """With the key schedule most likely to call the subroutines of `recipe`."""
    if recipe.structure.call_rounds != "with-operands":
        return recipe
    return replace(recipe, schedule_structure=Structure(call_rounds="with-operands"))


def as_seen_by(recipe: Recipe, part: str) -> Recipe:
    """The recipe less the choices that cannot change one part's code."""
    if part == SCHEDULE:
        plain = replace(recipe, structure=Structure(), rotates_early=False)
        plain = replace(plain, key_reading="stepping", held_bytes=None)
        return replace(plain, chain_in_registers=False, parked=0)
    chained = recipe.chain_in_registers and part == "decrypt"
    return replace(recipe, schedule_structure=Structure(), chain_in_registers=chained)


def _holds_key(compiler: Compiler, recipe: Recipe) -> bool:
    """Then each call would have to bring other bytes of the key into the same registers."""
    return recipe.key_reading == "inline" and compiler.words.key_is_store


def _held_bytes(compiler: Compiler, recipe: Recipe) -> tuple[int | None, ...]:
    """How much of the rounds' state to keep in registers. None is all of it."""
    cipher, words = compiler.job.cipher, compiler.words
    size = cipher.block.size + cipher.key.size
    if recipe.key_reading != "inline":
        return (None,)
    if words.kernels[recipe.kernel].blocks > 1:
        return ()
    # A key that never changes is better read where it lies than copied to a frame.
    needs_frame = size > _ROOMY_STATE and not words.key_is_store
    return (*[None] * (size < ROOMY_REGISTERS), *_HELD_BYTES[1:] * needs_frame)


def _has_long_rotations(steps: Sequence[Step]) -> bool:
    return any(
        op.kind is Kind.ROTATE and suits_a_loop(shape.bits[op.args[0]] // 8, op.attribute)
        for shape in {step.shape for step in steps}
        for op in shape.ops
    )


def _kinds_by_step(compiler: Compiler, recipe: Recipe) -> dict[str, frozenset[Kind]]:
    bodies = (compiler.words.steps(recipe, part) for part in compiler.job.directions)
    return {step.name: step.shape.kinds for body in bodies for step in body.steps}


def _callable_steps(compiler: Compiler, recipe: Recipe) -> list[str]:
    worth_a_call = _LAYERS | {Kind.KEY} if recipe.mirrored else _LAYERS
    if compiler.words.key_is_store:
        worth_a_call = worth_a_call | {Kind.KEY, Kind.ROTATE}
    return [
        name for name, kinds in _kinds_by_step(compiler, recipe).items() if kinds & worth_a_call
    ]


def _vary(data: _Data, **choices: Sequence[Any]) -> Iterator[_Data]:
    for name, values in choices.items():
        for value in values:
            if value != getattr(data, name):
                yield replace(data, **{name: value})
