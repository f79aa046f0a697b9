"""What a module will cost at least, found without allocating it."""

from collections.abc import Hashable
from typing import NamedTuple

from lwcgen.codegen.target import Estimate
from lwcgen.regalloc.code import Instr, Role, TooFewRegistersError, reachable
from lwcgen.regalloc.liveness import analyse, must_copy
from lwcgen.support.bit_sets import bit_set
from lwcgen.targets.avr.banks import functions_that_select
from lwcgen.targets.avr.isa import (
    ANY,
    BRANCH_REACH,
    LOOKUPS,
    OPCODES,
    STACK_GROWTH,
    WORDS,
    cycles_by_opcode,
)
from lwcgen.targets.avr.listing import PAGE
from lwcgen.targets.avr.module import AvrModule

_TAIL_CALL = [Role.CALL, Role.RETURN]
_WORDS_TO_KEEP_RAMPZ = 4
_PLAIN = [
    name
    for name, opcode in OPCODES.items()
    if opcode.role in (Role.PURE, Role.FETCH, Role.LOAD) and not opcode.far_lines and name != "ldd"
]


class _Routine(NamedTuple):
    words: float
    cycles: float
    stack: int
    variables: int
    registers: int


def estimate(module: AvrModule) -> Estimate:
    """Counts the copies that liveness forces. Those that colouring adds are not seen."""
    live = analyse(module.unit())
    done: dict[str, _Routine] = {}
    file, part, core = module.registers, module.part, module.part.core
    cycles_of, save_cycles = cycles_by_opcode(core), core.cycles("push") + core.cycles("pop")
    plain_costs = {name: (WORDS[name], cycles_of[name]) for name in _PLAIN}
    for name in reversed(list(live.unit.routines)):
        code = live.unit.routines[name]
        variables = bit_set([*{v for instr in code for v in instr.defs + instr.uses}])
        for instr in code:
            if instr.target in done:
                variables |= done[instr.target].variables
        words = cycles = 0.0
        depth = stack = registers = 0
        copied_before, index, looked_past = False, 0, 0
        labels: dict[str, float] = {}
        for instr, after in zip(code, live.after[name], strict=True):
            if not instr.name:
                # What outlived one lookup cannot lie in the register that holds the index.
                is_moved = (
                    module.allowed[instr.defs[0]] == index and looked_past >> instr.uses[0] & 1
                )
                forced = 1 if is_moved else _forced_copies(module, instr, after)
                words, cycles = words + forced, cycles + forced * instr.times
                continue
            if plain := plain_costs.get(instr.name):  # Most instructions take this short way.
                copied_before = instr.tied and must_copy(instr, after) and not copied_before
                words += plain[0] + copied_before
                cycles += (plain[1] + copied_before) * instr.times
                if (live_here := (after & variables).bit_count()) > registers:
                    registers = live_here
                if instr.name in LOOKUPS:
                    index, looked_past = module.allowed[instr.uses[0]], after
                continue
            left_out = 0 if part.has_elpm else OPCODES[instr.name].far_lines
            size, time = WORDS[instr.name] - left_out, cycles_of[instr.name] - left_out
            if instr.name in ("ldd", "std") and not instr.payload:
                time = core.cycles(instr.name[:2])
            # Two copies in a row may share a MOVW.
            copied_before = must_copy(instr, after) and not copied_before
            words += size + copied_before
            cycles += (time + copied_before) * instr.times
            if instr.name in STACK_GROWTH:
                depth += (instr.payload or 1) * STACK_GROWTH[instr.name]
            live_here, deeper = (after & variables).bit_count(), 0
            if instr.role is Role.LABEL:
                labels[instr.target] = words
            elif instr.name == "std if set":
                cycles -= instr.payload.skips
            elif instr.name == "loop until":
                cycles -= instr.times - instr.taken
            elif instr.name.startswith("branch"):
                cycles -= instr.times
            elif instr.role is Role.BRANCH and instr.target in labels:
                is_long = int(labels[instr.target] - words) not in BRANCH_REACH
                words, cycles = words + is_long, cycles + instr.taken + is_long * instr.times
            elif instr.role is Role.CALL:
                callee = done[instr.target]
                cycles += callee.cycles * instr.times
                live_here = (after & variables & ~callee.variables).bit_count() + callee.registers
                deeper = part.return_address_bytes + callee.stack
            stack, registers = max(stack, depth + deeper), max(registers, live_here)
        if [instr.role for instr in code if instr.name][-2:] == _TAIL_CALL:
            words, cycles = (
                words - 1,
                cycles - (cycles_of["call"] + cycles_of["return"] - cycles_of["jump"]),
            )
            stack -= part.return_address_bytes
        done[name] = _Routine(words, cycles, stack, variables, registers)

    all_words = {name: int(routine.words) for name, routine in done.items()}
    total_cycles = deepest = 0
    keep_rampz = functions_that_select(module) if file.saved and part.has_elpm else ()
    for name in reachable(live.unit):
        if done[name].registers > len(file.order):
            raise TooFewRegistersError(f"{name} needs {done[name].registers} registers")
        # The zero that C expects back in r1 may also be the one that the code uses.
        needed = done[name].registers - (0 in module.resident_constants)
        saves = max(needed - len(file.order) + len(file.saved), 0)
        all_words[name] += 2 * saves
        total_cycles += int(done[name].cycles) + saves * save_cycles
        # Two variables that hold one value may share a register.
        pushes = max(saves - 2, 0)
        if name in keep_rampz:
            all_words[name] += _WORDS_TO_KEEP_RAMPZ
            total_cycles, pushes = total_cycles + 2 + save_cycles, pushes + 1
        deepest = max(deepest, part.return_address_bytes + pushes + done[name].stack)
    sizes: dict[Hashable, int] = {
        hash(module.identities[name]) if name in module.identities else name: 2 * words
        for name, words in all_words.items()
    }
    sizes |= {name: len(table) for name, table in module.tables.items()}
    sizes |= dict.fromkeys(module.lookups, PAGE)
    registers = max(routine.registers for routine in done.values())
    lines = tuple(i[1:4] for code in live.unit.routines.values() for i in code)
    total_cycles -= total_cycles // 1000  # Colouring sometimes spares a copy that seemed forced.
    return Estimate(sizes, total_cycles, deepest, registers, hash(lines))


def _forced_copies(module: AvrModule, copy: Instr, live_after: int) -> int:
    if copy.glued:
        return 1  # It takes a product out of r1:r0 before the next one arrives.
    if any(module.allowed[variable] != ANY for variable in copy.defs):
        return 0
    duplicated = len(copy.uses) - len(set(copy.uses))
    kept = len(copy.uses) <= 2 and bool(live_after & bit_set(copy.uses))
    return max((duplicated + 1) // 2, kept)
