"""Allocated code as lines of assembly, with saves, branch ranges and their exact cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from lwcgen.codegen.constants import TableAddress
from lwcgen.codegen.target import Listing
from lwcgen.kernels.key_store import StoredLimb
from lwcgen.regalloc.code import Allocation, Move, MoveKind, Placed, Role, reachable
from lwcgen.targets.avr.banks import functions_that_select
from lwcgen.targets.avr.cores import POINTER_NAMES, RAMPZ, TWO_WORDS, timed_as
from lwcgen.targets.avr.isa import BRANCH_REACH, OPCODES, RELATIVE_REACH, STACK_GROWTH, Guard
from lwcgen.targets.avr.module import AvrModule
from lwcgen.targets.avr.parts import AvrPart

PAGE = 256
_LONG_FORMS = {"rjmp": "jmp", "rcall": "call"}
_JUMPS_FOR_CALLS = {"rcall": "rjmp", "call": "jmp"}
_OPPOSITES = {"brne": "breq", "breq": "brne", "brcc": "brcs", "brcs": "brcc"}
_SKIPS = {"cpse", "sbrc", "sbrs"}
_DECIMAL = {"ldd", "std", "adiw", "sbiw", "bst", "bld", "sbrc", "sbrs"}


class Line(NamedTuple):
    """An instruction, or a label if `mnemonic` is empty. `operands` may end before a `symbol`."""

    mnemonic: str
    operands: str = ""
    symbol: StoredLimb | TableAddress | None = None
    target: str = ""
    times: int = 1
    taken: int = 0
    comment: str = ""
    note: str = ""
    growth: int = 0
    """Of the stack, counting all the times in a row that a loop runs it."""
    is_far: bool = False
    """It is assembled only for parts with ELPM."""
    timing: str = ""
    """Its name in the core's table, if that is not the mnemonic."""

    def runs_on(self, part: AvrPart) -> bool:
        return bool(self.mnemonic) and (part.has_elpm or not self.is_far)


_KEEP_RAMPZ = (
    [Line("in", f"r0, {RAMPZ:#x}", is_far=True), Line("push", "r0", growth=1, is_far=True)],
    [Line("pop", "r0", growth=-1, is_far=True), Line("out", f"{RAMPZ:#x}, r0", is_far=True)],
)


@dataclass(frozen=True, kw_only=True)
class AvrListing(Listing):
    routines: Mapping[str, Sequence[Line]]
    adjacent_lookups: frozenset[str]

    @property
    def reaches_far(self) -> bool:
        return any(line.is_far for lines in self.routines.values() for line in lines)


def make_listing(module: AvrModule, allocation: Allocation) -> AvrListing:
    below, saved, part = reachable(module.unit()), module.registers.saved, module.part
    functions = tuple(name for name in module.routines if name in below)
    routines, keep_rampz = {}, functions_that_select(module) if saved else ()
    for name in (*functions, *(name for name in allocation if name not in below)):
        lines = [line for item in allocation[name] for line in _lines(item, part)]
        if name == module.saving_routine or (name in below and not module.saving_routine):
            served = functions if module.saving_routine else (name,)
            items = (
                item for own in served for routine in below[own] for item in allocation[routine]
            )
            written = {register for item in items for register in _written(item)}
            lines = _with_saves(
                lines, sorted(written & saved), not set(served).isdisjoint(keep_rampz)
            )
        if (
            len(lines) > 1
            and lines[-1].mnemonic == "ret"
            and lines[-2].mnemonic in _JUMPS_FOR_CALLS
        ):
            lines[-2:] = [lines[-2]._replace(mnemonic=_JUMPS_FOR_CALLS[lines[-2].mnemonic])]
        routines[name] = lines
    while _lengthen_jumps(routines, part):
        pass
    code_bytes = sum(bytes_of(lines, part) for lines in routines.values())
    tables = dict(module.tables)
    for name in list(tables)[-1:]:
        tables[name] = tables[name] + [None] * (sum(map(len, tables.values())) % 2)
    opcodes = {item.instr.name for items in allocation.values() for item in items}
    return AvrListing(
        flash=code_bytes + sum(map(len, tables.values())) + PAGE * len(module.lookups),
        cycles={name: cycles_of(routines[name], routines, part) for name in functions},
        stack={name: depth_of(routines, name, part) for name in functions},
        lookups={name: contents for contents, name in module.lookups.items()},
        static_ram=PAGE * len(module.lookups) if module.lookups_in_ram else 0,
        has_secret_skips=any(OPCODES[name].secret for name in opcodes if name),
        cycles_per_iteration={
            name: _cycles_per_iteration(routines, name, label, iterations, part)
            for name, (label, iterations) in module.shortened_loops.items()
        },
        routines=routines,
        tables=tables,
        adjacent_lookups=module.adjacent_lookups,
    )


def joined(listings: Sequence[AvrListing]) -> AvrListing:
    """One file from listings that have no name in common."""
    by_name = ("cycles", "stack", "lookups", "cycles_per_iteration", "routines", "tables")
    merged: dict[str, Any] = {
        field: {name: value for each in listings for name, value in getattr(each, field).items()}
        for field in by_name
    }
    return AvrListing(
        flash=sum(each.flash for each in listings),
        static_ram=sum(each.static_ram for each in listings),
        has_secret_skips=any(each.has_secret_skips for each in listings),
        adjacent_lookups=frozenset().union(*(each.adjacent_lookups for each in listings)),
        **merged,
    )


def _cycles_per_iteration(
    routines: Mapping[str, Sequence[Line]], name: str, label: str, iterations: int, part: AvrPart
) -> int:
    top, end = (n for n, line in enumerate(routines[name]) if line.target == label)
    *body, compare, jump = routines[name][top : end + 1]
    going_round = part.cycles(compare.mnemonic) + part.cycles(jump.mnemonic)
    return (cycles_of(body, routines, part) + going_round * compare.times) // iterations


def _written(item: Placed | Move) -> tuple[int, ...]:
    if isinstance(item, Placed):
        return () if item.instr.name == "entry" else item.defs
    extra = {MoveKind.PAIR: item.dest + 1, MoveKind.EXCHANGE: item.source}
    return item.dest, extra.get(item.kind, item.dest)


def _lines(item: Placed | Move, part: AvrPart) -> list[Line]:
    instr = item.instr
    common: dict[str, Any] = {"times": instr.times, "comment": instr.comment}
    if isinstance(item, Move):
        there, back = f"r{item.dest}, r{item.source}", f"r{item.source}, r{item.dest}"
        if item.kind is MoveKind.EXCHANGE:
            return [Line("eor", operands, **common) for operands in (there, back, there)]
        return [Line("movw" if item.kind is MoveKind.PAIR else "mov", there, **common)]
    if instr.role is Role.COPY:
        return []
    if instr.role is Role.LABEL:
        return [Line("", target=instr.target, note=_register_note(instr.payload, item.uses))]
    if instr.name == "call core":  # No piece's size may depend on how far away another is.
        return [Line("call" if part.has_long_jumps else "rcall", target=instr.payload, **common)]
    if instr.name == "loop until":
        again = instr.taken
        compare = Line("cpse", "r{}, r{}".format(*item.uses), taken=instr.times - again, **common)
        return [compare, Line("rjmp", target=instr.target, times=again, comment=instr.comment)]
    if instr.name.startswith("branch"):
        (mnemonic, _), _ = OPCODES[instr.name].lines
        test = Line(mnemonic, f"r{item.uses[0]}, {instr.payload}", taken=instr.times, **common)
        return [test, Line("rjmp", target=instr.target, times=0, comment=instr.comment)]
    if instr.target:
        return [
            Line(
                OPCODES[instr.name].lines[0][0],
                target=instr.target,
                taken=instr.taken,
                **common,
            )
        ]

    fields = dict(zip("abc", (f"r{register}" for register in item.uses), strict=False))
    fields["d"] = f"r{item.defs[0]}" if item.defs else ""
    fields["p"] = POINTER_NAMES.get(item.uses[-2], "") if len(item.uses) > 1 else ""
    opcode = OPCODES[instr.name]
    has_several = type(instr.payload) in (tuple, Guard)
    constants = instr.payload if has_several else [instr.payload] * len(opcode.lines)
    lines = [
        Line(
            mnemonic,
            syntax.format(k=_number(mnemonic, k), **fields),
            k if isinstance(k, StoredLimb | TableAddress) else None,
            is_far=number < opcode.far_lines,
            timing=timed_as(mnemonic, "-{p}" in syntax, k),
            **common,
        )
        for number, ((mnemonic, syntax), k) in enumerate(zip(opcode.lines, constants, strict=False))
    ]
    if instr.name in STACK_GROWTH:
        lines[0] = lines[0]._replace(growth=STACK_GROWTH[instr.name] * (instr.payload or 1))
    if isinstance(guard := instr.payload, Guard):
        skip, store = lines
        return [skip._replace(taken=guard.skips), store._replace(times=instr.times - guard.skips)]
    return lines


def _number(mnemonic: str, value: object) -> str:
    if not isinstance(value, int):
        return ""
    return str(value) if mnemonic in _DECIMAL or value < 10 else f"0x{value:02x}"


def _register_note(counts: Sequence[tuple[str, int]], registers: Sequence[int]) -> str:
    notes, rest = [], list(registers)
    for name, count in counts:
        group, rest = rest[:count], rest[count:]
        runs = [[r for _, r in run] for _, run in groupby(enumerate(group), lambda e: e[1] - e[0])]
        spans = (f"r{run[0]}" + (f"-r{run[-1]}" if len(run) > 1 else "") for run in runs)
        if group:
            notes.append(f"{name} {' '.join(spans)}")
    return "; ".join(notes)


def _with_saves(lines: list[Line], registers: Sequence[int], keeps_rampz: bool) -> list[Line]:
    save, restore = _KEEP_RAMPZ if keeps_rampz else ([], [])
    pushes = [*save, *(Line("push", f"r{r}", growth=1) for r in registers)]
    pops = [*(Line("pop", f"r{r}", growth=-1) for r in reversed(registers)), *restore]
    return [
        *(line._replace(comment="Save the caller's registers") for line in pushes),
        *lines[:-1],
        *(line._replace(comment=lines[-1].comment) for line in pops),
        lines[-1],
    ]


def bytes_of(lines: Sequence[Line], part: AvrPart) -> int:
    return sum(2 * _words(line) for line in lines if line.runs_on(part))


def _words(line: Line) -> int:
    return 1 + (line.mnemonic in TWO_WORDS) if line.mnemonic else 0


def _lengthen_jumps(routines: dict[str, list[Line]], part: AvrPart) -> bool:
    """Gives a long form to jumps that cannot reach on some part, and says whether any did."""
    addresses, after, address = {}, {}, 0
    for name, lines in routines.items():
        addresses[name] = address
        for position, line in enumerate(lines):
            address += _words(line)
            if not line.mnemonic:
                addresses[line.target] = address
            elif line.target:
                after[name, position] = address
    changed = False
    for (name, position), address in reversed(after.items()):
        line = routines[name][position]
        distance = addresses.get(line.target, address) - address
        if line.mnemonic in _OPPOSITES and distance not in BRANCH_REACH:
            opposite, done = _OPPOSITES[line.mnemonic], f"{line.target}_done"
            routines[name][position : position + 1] = (
                line._replace(mnemonic=opposite, target=done, taken=line.times - line.taken),
                line._replace(mnemonic="rjmp", times=line.taken, taken=0),
                Line("", target=done),
            )
            changed = True
        # Parts without long jumps have so little flash that relative ones wrap around it.
        elif (
            line.mnemonic in _LONG_FORMS and distance not in RELATIVE_REACH and part.has_long_jumps
        ):
            routines[name][position] = line._replace(mnemonic=_LONG_FORMS[line.mnemonic])
            if (skip := routines[name][position - 1]).mnemonic in _SKIPS:
                routines[name][position - 1] = skip._replace(taken=2 * skip.taken)
            changed = True
    return changed


def cycles_of(lines: Sequence[Line], routines: Mapping[str, Sequence[Line]], part: AvrPart) -> int:
    total = 0
    for line in lines:
        if line.runs_on(part):
            each = part.cycles(line.timing or line.mnemonic)
            if line.target in routines:
                each += cycles_of(routines[line.target], routines, part)
            total += each * line.times + line.taken
    return total


def depth_of(routines: Mapping[str, Sequence[Line]], function: str, part: AvrPart) -> int:
    return part.return_address_bytes + _stack(routines, function, part)


def depth_at_calls(listing: AvrListing, callee: str, part: AvrPart) -> int:
    """The most that its functions have on the stack, above the return address of that callee."""
    deep = Line("push", growth=(marker := 1 << 20))
    routines = {**listing.routines, callee: [deep]}
    deepest = max(depth_of(routines, function, part) for function in listing.stack)
    return max(deepest - marker - part.return_address_bytes, 0)


def _stack(routines: Mapping[str, Sequence[Line]], name: str, part: AvrPart) -> int:
    depth = deepest = 0
    for line in (line for line in routines[name] if line.runs_on(part)):
        depth += line.growth
        called = 0
        if line.target in routines:
            pushed = part.return_address_bytes if line.mnemonic.endswith("call") else 0
            called = pushed + _stack(routines, line.target, part)
        deepest = max(deepest, depth + called)
    return deepest
