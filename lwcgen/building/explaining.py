"""The stages of a build as text, for `--explain`. docs/architecture.md walks through them."""

import json
from collections.abc import Iterable, Mapping, Sequence

from lwcgen.codegen.compiler import Compiled, Compiler
from lwcgen.codegen.header import prototype
from lwcgen.ir.plan import Node
from lwcgen.ir.printing import plan_lines, program_lines, routine_lines, step_lines, trace_lines
from lwcgen.ir.steps import Step
from lwcgen.ir.trace import trace_cipher
from lwcgen.job import SCHEDULE, Job
from lwcgen.regalloc.printing import code_lines
from lwcgen.support.seals import sealed_in_comment
from lwcgen.targets.registry import planned_in_c, target_for

_Sections = dict[str, Iterable[str]]
_OF_MACHINE_CODE = ("0-recipe", "5-selected", "6-allocated")


def stages(job: Job, compiled: Compiled | None) -> dict[str, str]:
    """By file name. Portable C is not `compiled`."""
    traces = trace_cipher(job.cipher)
    roles = (SCHEDULE, *job.cipher_directions)
    bodies = {role: program_lines(program.body) for role, program in job.programs.items()}
    bodies |= {role: routine_lines(routine.body) for role, routine in job.routines.items()}
    sections: dict[str, _Sections] = {
        "1-program": {prototype(job.signature(role), "P"): bodies[role] for role in bodies},
        "2-trace": {role: trace_lines(getattr(traces, role)) for role in roles},
    }
    if compiled:
        sections |= _machine_stages(job, compiled)
    else:
        sections |= _word_stages({role: planned_in_c(job.cipher, role) for role in roles})
        sections |= {name: {"Portable C has no such stage": ()} for name in _OF_MACHINE_CODE}
    return {f"{name}.txt": _text(sections[name]) for name in sorted(sections)}


def _word_stages(
    planned: Mapping[str, tuple[Sequence[Step], Sequence[Node]]],
) -> dict[str, _Sections]:
    return {
        "3-steps": {role: step_lines(steps) for role, (steps, _) in planned.items()},
        "4-plan": {role: plan_lines(plan, steps) for role, (steps, plan) in planned.items()},
    }


def _machine_stages(job: Job, compiled: Compiled) -> dict[str, _Sections]:
    compiler, names = Compiler(target_for(job)).maker_of(compiled.pieces), set[str]()
    planned: dict[str, tuple[Sequence[Step], Sequence[Node]]] = {}
    recipes, selected, allocated = _Sections(), _Sections(), _Sections()
    for piece in compiled.pieces:
        recipes[", ".join(piece.roles)] = [json.dumps(piece.to_json())]
        for role in piece.roles:
            if body := compiler.planned(piece.recipe, role):
                planned[role] = body.steps.steps, body.plan
            else:
                planned[f"{role} has none: the back end lowers it straight from its trace"] = (), ()
        module = compiler.lower(piece, names)
        selected |= {name: code_lines(code) for name, code in module.unit().routines.items()}
        allocation = compiler.allocation(piece, module)
        allocated |= {name: code_lines(code) for name, code in allocation.items()}
    return _word_stages(planned) | dict(
        zip(_OF_MACHINE_CODE, (recipes, selected, allocated), strict=True)
    )


def _text(sections: _Sections) -> str:
    blocks = ("\n".join([f"== {title}", *lines, ""]) for title, lines in sections.items())
    return sealed_in_comment("\n".join(blocks), "stage", "# {}")
