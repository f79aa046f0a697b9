"""Calls and subroutines. Equal code is kept once, whichever function made it."""

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from os import getpid
from typing import NamedTuple

from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import KeptCode, Var
from lwcgen.regalloc.code import Role

Code = Callable[[Emitter, list[Var]], list[Var]]

# Identities are compared by hash across modules, where an object's address might come up again.
_UNIQUE = count()


class Subroutine(NamedTuple):
    name: str
    parameters: dict[int, Var]
    """By their place among the arguments. Those that the code never reads are left out."""
    results: tuple[Var, ...]
    untouched: dict[int, int]
    """Results that are only an argument handed back, and which one."""


def call(e: Emitter, subroutine: Subroutine, arguments: Sequence[Var]) -> list[Var]:
    name, parameters, results, untouched = subroutine
    e.assign(list(parameters.values()), [arguments[place] for place in parameters])
    e.emit("call", target=name)
    e.strides.update({low: e.times * far for low, far in e.module.strides[name].items()})
    made = iter(e.copies([result for n, result in enumerate(results) if n not in untouched]))
    return [arguments[untouched[n]] if n in untouched else next(made) for n in range(len(results))]


def call_code(
    e: Emitter, name: str, variant: Hashable, code: Code, arguments: Sequence[Var]
) -> list[Var]:
    """Calls `code` as a subroutine, which is made once for each name and variant."""
    module = e.module
    if (name, variant) not in module.made_before:
        sub = module.emitter(module.unique_name(name), repeated=True)
        parameters = module.variables(len(arguments))
        results = code(sub, list(parameters))
        module.made_before[name, variant] = finish_subroutine(sub, parameters, results)
    return call(e, module.made_before[name, variant], arguments)


def finish_subroutine(
    e: Emitter, parameters: Sequence[Var], results: Sequence[Var], caller: object = None
) -> Subroutine:
    """One `caller` gets a copy for each order of arguments, which spares it exchanging them."""
    module = e.module
    e.emit("return")
    variables = list(dict.fromkeys(v for instr in e.code for v in (*instr.uses, *instr.defs)))
    identity = _identity(e, variables, parameters, results)
    order = tuple(variables.index(v) for v in parameters if v in variables)
    copies = module.subroutines.setdefault(identity, [])
    suitable = [copy for copy in copies if copy.order == order]
    suitable += [copy for copy in copies if caller is None or copy.caller is not caller]
    if suitable:
        module.names.remove(e.name)
    else:
        module.routines[e.name], module.identities[e.name] = e.code, (identity, len(copies))
        module.strides[e.name] = e.strides
        copies.append(KeptCode(e.name, variables, order, caller))
    name, theirs, *_ = (suitable or copies[-1:])[0]
    same = dict(zip(variables, theirs, strict=True))
    unread = {v: place for place, v in enumerate(parameters) if v not in same}
    return Subroutine(
        name,
        {place: same[v] for place, v in enumerate(parameters) if v in same},
        tuple(same.get(v, v) for v in results),
        {n: unread[v] for n, v in enumerate(results) if v in unread},
    )


def _identity(
    e: Emitter, variables: Sequence[Var], parameters: Sequence[Var], results: Sequence[Var]
) -> Hashable:
    """Equal for code that differs only in its comments and in the numbers of its variables."""
    module = e.module
    numbers: dict[Var, Hashable] = {
        v: (n, module.allowed[v], v in parameters, v in results) for n, v in enumerate(variables)
    }
    resident: dict[Var, Hashable] = {v: value for value, v in module.resident_constants.items()}
    for purpose, pointer in module.common_pointers.items():
        resident |= {half: (purpose, n) for n, half in enumerate(pointer)}
    defined, labels = set(parameters), dict[str, int]()
    lines: list[Hashable] = []
    for instr in e.code:
        for use in set(instr.uses) - defined:
            # A cursor or a count belongs to one function, but a constant is the same in all.
            numbers[use] = (
                ("resident", resident[use]) if use in resident else ("own", getpid(), next(_UNIQUE))
            )
        defined.update(instr.uses, instr.defs)
        target = (
            module.identities[instr.target]
            if instr.role is Role.CALL
            else labels.setdefault(instr.target, len(labels))
        )
        operands = tuple(numbers[v] for v in (*instr.defs, *instr.uses))
        payload = None if instr.role is Role.LABEL else instr.payload
        lines.append((instr.name, operands, instr.times, target, payload, instr.taken))
    return tuple(lines)
