"""Gives a module's functions a frame, for the values that the registers cannot hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Module, Var
from lwcgen.codegen.recipe import UnsuitableError
from lwcgen.regalloc.code import DRAIN, FILL, Instr, Role, call_counts, reachable
from lwcgen.regalloc.framing import framed, slots_used
from lwcgen.regalloc.places import Constants

_POINT = "point to the frame"


def take_from_block(e: Emitter, address: Sequence[Var], limbs: int) -> list[Var]:
    """Makes the caller's block the frame. Gives its limbs, which are loaded only when needed."""
    variables = e.module.variables(limbs)
    e.module.block_limbs = limbs
    e.code.append(Instr(Role.EFFECT, _POINT, (), tuple(address), times=e.times, comment=e.comment))
    e.code.append(Instr(Role.EFFECT, FILL, variables, payload=range(limbs), comment=e.comment))
    return list(variables)


def copy_to_frame(e: Emitter, address: Sequence[Var], limbs: int) -> list[Var]:
    """Has the frame start as a copy of so much of an argument's buffer. Loops leave them there."""
    variables = e.module.variables(limbs)
    e.module.in_frame.update(variables)
    e.module.copied_to_frame[e.name] = address, limbs * e.limb_bytes
    e.code.insert(1, Instr(Role.EFFECT, FILL, variables, payload=range(limbs), comment=e.comment))
    return list(variables)


def leave_in_block(e: Emitter, limbs: Sequence[Var]) -> None:
    slots = range(len(limbs))
    e.code.append(Instr(Role.EFFECT, DRAIN, (), tuple(limbs), payload=slots, comment=e.comment))


def add_frames(module: Module, limit: int, checked: bool) -> None:
    """At most `limit` registers then hold values."""
    file, constants = module.registers, _constants(module)
    file = replace(file, order=tuple(r for r in file.order if r not in module.frame_registers))
    unit = framed(module.unit(), file, min(limit, len(file.order)), constants, checked)
    module.allowed, module.pairs = list(unit.allowed), list(unit.pairs)
    module.identities = {}  # What was the same code in two modules may now differ.
    pointer, runs = module.pointer("frame"), call_counts(unit)
    cycles = sum(runs[name] * i.times for name, code in unit.routines.items() for i in code)
    functions = reachable(unit)
    for name, code in unit.routines.items():
        e = module.emitter(name)
        size = slots_used(unit, functions[name]) * e.limb_bytes if name in functions else 0
        if module.block_limbs and size > module.block_limbs * e.limb_bytes:
            raise UnsuitableError("the state needs more room than the block")
        is_on_stack = size and not module.block_limbs
        # What a frame may cost in time, for each instruction that this saves.
        patience = cycles / module.length
        if is_on_stack:
            e.code.append(code[0])
            e.begin("Make a frame on the stack, for what has no room in registers")
            patience = inf if name in module.copied_to_frame else patience
            e.open_frame(pointer, size, patience, *module.copied_to_frame.get(name, ((), 0)))
        body = code[1:-1] if is_on_stack else code
        body = [
            instr._replace(role=Role.COPY, name="", defs=pointer) if instr.name == _POINT else instr
            for instr in body
            if instr.name not in (FILL, DRAIN) and (instr.role is not Role.COPY or instr.defs)
        ]
        e.access_frame(body, pointer, 0 if module.block_limbs else e.frame_offset)
        if is_on_stack:
            e.begin("Wipe the frame, and give it back")
            e.close_frame(pointer, size, patience)
            e.code.append(code[-1])
        module.routines[name] = e.code


def _constants(module: Module) -> Constants:
    code = [instr for routine in module.routines.values() for instr in routine]
    definitions, e = Counter(v for instr in code for v in instr.defs), module.emitter("")
    literals = {
        instr.defs[0]: instr.payload
        for instr in code
        if instr.name in e.literals and definitions[instr.defs[0]] == 1
    }
    literals |= {variable: value for value, variable in module.resident_constants.items()}
    registers = [module.allowed[e.literal(value)] for value in literals.values()]
    return dict(zip(literals, zip(e.code, registers, strict=True), strict=True))
