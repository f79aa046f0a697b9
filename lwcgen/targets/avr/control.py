"""Lowers a plan's loops and subroutines. State crosses each edge and call by a parallel copy."""

from collections.abc import Sequence

from lwcgen.ir.plan import Loop, Node, Run, runs_in
from lwcgen.ir.plan import Subroutine as PlannedSubroutine
from lwcgen.ir.steps import Step
from lwcgen.targets.avr.emitter import Emitter, Var
from lwcgen.targets.avr.loops import emit_loop
from lwcgen.targets.avr.select import Context, Held, State, registers_for, select_run
from lwcgen.targets.avr.subroutines import Subroutine, call, finish_subroutine


class PlanLowering:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._subroutines: dict[PlannedSubroutine, Subroutine] = {}

    def lower(self, e: Emitter, nodes: Sequence[Node], state: State) -> State:
        for node in nodes:
            if isinstance(node, Run):
                state = select_run(e, self.context, node.starts, node.length, state)
            elif isinstance(node, Loop):
                state = self._loop(e, node, state)
            else:
                state = self._call(e, node, state)
        return state

    def _loop(self, e: Emitter, loop: Loop, state: State) -> State:
        passed_on = self._passed_on(loop.head + loop.tail, len(state))
        changing = [word for word in range(len(state)) if word not in passed_on]

        def changing_bytes(of: State) -> list[Var]:
            return registers_for(e, [byte for word in changing for byte in of[word]])

        e.begin("Set up the loop")
        carried = e.copies(changing_bytes(state))
        state = [*state]
        fresh = iter(carried)
        for word in changing:
            state[word] = [next(fresh) for _ in state[word]]
        top = e.module.unique_name(f"{e.name} round")
        entrance = e.module.unique_name(f"{e.name} first round") if loop.tail else top
        with e.aside(loop.turns) as head:
            e.label(entrance, state=carried)
            after_head = self.lower(e, loop.head, state)
            if not loop.tail:
                e.begin("Put the state back where the loop expects it")
                e.assign(carried, changing_bytes(after_head))
        with e.aside(loop.turns - 1) as tail:
            if loop.tail:
                e.label(top)
                after_tail = self.lower(e, loop.tail, after_head)
                e.begin("Put the state back where the loop expects it")
                e.assign(carried, changing_bytes(after_tail))
        runs_once = len(loop.tests) == loop.turns
        ending = self.context.constants.ending(loop.tests) if runs_once else None
        emit_loop(e, loop.turns, head, tail, ending, self.context.cursors)
        return after_head if loop.tail else state

    def _call(self, e: Emitter, planned: PlannedSubroutine, state: State) -> State:
        steps = self._steps_of(planned.body)
        names = list(dict.fromkeys(step.name for step in steps))
        if planned not in self._subroutines:
            name = e.module.unique_name(_routine_name(names))
            sub = Emitter(e.module, name, repeated=True)
            parameters = [list(e.module.variables(len(word))) for word in state]
            results = self.lower(sub, planned.body, [[*word] for word in parameters])
            flat = [variable for word in parameters for variable in word]
            returned = registers_for(sub, _flat(results))
            self._subroutines[planned] = finish_subroutine(sub, flat, returned)
        e.begin(", ".join(names))
        made = iter(call(e, self._subroutines[planned], registers_for(e, _flat(state))))
        shape = steps[-1].shape
        return [[next(made) for _ in range(shape.bits[value] // 8)] for value in shape.outputs]

    def _steps_of(self, nodes: Sequence[Node]) -> list[Step]:
        steps = self.context.steps
        return [steps[run.starts[0] + i] for run in runs_in(nodes) for i in range(run.length)]

    def _passed_on(self, nodes: Sequence[Node], words: int) -> set[int]:
        """The words of the state that a turn of a loop leaves as they are, where they are."""
        if not all(isinstance(node, Run) for node in nodes):
            return set()
        origins = list(range(words))
        for step in self._steps_of(nodes):
            origins = [origins[v] if v < step.shape.inputs else -1 for v in step.shape.outputs]
        return {word for word, origin in enumerate(origins) if word == origin}


def _routine_name(steps: Sequence[str]) -> str:
    """Steps that are named by formulas would make a poor symbol."""
    name = " to ".join(dict.fromkeys((steps[0], steps[-1])))
    return "round" if "=" in name else name


def _flat(state: State) -> list[Held]:
    return [byte for word in state for byte in word]
