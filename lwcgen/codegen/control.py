"""Lowers a plan's loops and subroutines. State crosses each edge and call by a parallel copy."""

from collections.abc import Sequence
from itertools import groupby

from lwcgen.codegen.constants import Known
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.loops import emit_loop
from lwcgen.codegen.module import Var
from lwcgen.codegen.recipe import UnsuitableError
from lwcgen.codegen.state import Context, InMemory, Location, State, registers_for
from lwcgen.codegen.subroutines import Subroutine, call, finish_subroutine
from lwcgen.ir.plan import Loop, Node, Run, runs_in, steps_run
from lwcgen.ir.plan import Subroutine as PlannedSubroutine
from lwcgen.ir.steps import Step, follow


class PlanLowering:
    """Emits the code of one plan, and makes each of its subroutines at the first call."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._subroutines: dict[PlannedSubroutine, tuple[Subroutine, list[int]]] = {}

    def lower(self, e: Emitter, nodes: Sequence[Node], state: State) -> State:
        for node in nodes:
            if isinstance(node, Run):
                state = self._run(e, node, state)
            elif isinstance(node, Loop):
                state = self._loop(e, node, state)
            else:
                state = self._call(e, node, state)
        return state

    def _run(self, e: Emitter, run: Run, state: State) -> State:
        def skips(offset: int) -> list[bool]:
            return [self.context.steps[start + offset].is_skipped for start in run.starts]

        for skipped, group in groupby(range(run.length), skips):
            offsets = list(group)
            starts = [start + offsets[0] for start in run.starts]
            if not any(skipped):
                state = e.select(self.context, starts, len(offsets), state)
            elif not all(skipped):
                state = self._guarded(e, starts, skipped, state)
        return state

    def _guarded(self, e: Emitter, starts: list[int], skipped: list[bool], state: State) -> State:
        """A counter reaches zero in the one run that skips the step."""
        passes, rest = divmod(e.times, len(starts))
        if sum(skipped) > 1 or rest or e.is_repeated or len(starts) > 1 << 8 * e.limb_bytes:
            raise UnsuitableError("only a plain loop can skip a step, and only once")
        e.begin(f"One round has no {self.context.steps[starts[0]].name}")
        limbs, past = e.copies(registers_for(_flat(state))), e.new_label("skip")
        distances = (skipped.index(True) - n for n in range(len(starts)))
        counts = Known(tuple(distance % (1 << 8 * e.limb_bytes) for distance in distances))
        self.context.constants.load(e, starts, counts)
        e.branch("zero", past, taken=passes)
        fresh = iter(limbs)
        state = [[next(fresh) for _ in word] for word in state]
        e.times -= passes
        del starts[skipped.index(True)]
        e.assign(limbs, registers_for(_flat(e.select(self.context, starts, 1, state))))
        e.times += passes
        e.label(past)
        return state

    def _loop(self, e: Emitter, loop: Loop, state: State) -> State:
        nodes = loop.head + loop.tail
        first = runs_in(nodes)[0].starts[0]
        changing = self._changing(nodes, range(first, first + steps_run(nodes)), state)

        def limbs_of(of: State) -> list[Var]:
            return registers_for([limb for word in changing for limb in of[word]])

        def go_round(of: State) -> None:
            e.begin("Put the state back where the loop expects it")
            e.assign(carried, limbs_of(of))

        e.begin("Set up the loop")
        carried = e.copies(first_values := limbs_of(state))
        e.module.keep_in_frame(carried, first_values)
        fresh, state = iter(carried), [*state]
        for word in changing:
            state[word] = [next(fresh) for _ in state[word]]
        top = e.new_label("round")
        entrance = e.new_label("first round") if loop.tail else top
        with e.aside(loop.iterations) as head:
            e.label(entrance, state=carried)
            after_head = self.lower(e, loop.head, state)
            if not loop.tail:
                go_round(after_head)
        with e.aside(loop.iterations - 1) as tail:
            if loop.tail:
                e.label(top)
                go_round(self.lower(e, loop.tail, after_head))
        runs_once = len(loop.tests) == loop.iterations
        ending = self.context.constants.ending(loop.tests) if runs_once else None
        emit_loop(
            e, loop.iterations, head, tail, ending, self.context.cursors, self.context.shortfall
        )
        return after_head if loop.tail else state

    def _call(self, e: Emitter, planned: PlannedSubroutine, state: State) -> State:
        names = list(dict.fromkeys(step.name for step in self._steps_of(planned.body)))
        if planned not in self._subroutines:
            sub = e.module.emitter(e.module.unique_name(_routine_name(names)), repeated=True)
            self._subroutines[planned] = self._make(sub, planned, state)
        subroutine, sizes = self._subroutines[planned]
        e.begin(", ".join(names))
        arguments = _flat(state)
        returned: list[Location] = [*call(e, subroutine, registers_for(arguments))]
        for result, argument in subroutine.untouched.items():
            returned[result] = arguments[argument]
        fresh = iter(returned)
        return [[next(fresh) for _ in range(size)] for size in sizes]

    def _make(
        self, e: Emitter, planned: PlannedSubroutine, state: State
    ) -> tuple[Subroutine, list[int]]:
        """Also gives the sizes of the words that it leaves."""
        parameters: State = [[*e.module.variables(len(word))] for word in state]
        e.module.keep_in_frame(variables := registers_for(_flat(parameters)), _flat(state))
        returned = registers_for(_flat(results := self.lower(e, planned.body, parameters)))
        # Named steps tend to take turns within a loop, where no renaming can reorder the state.
        caller = self if planned.is_named else None
        return finish_subroutine(e, variables, returned, caller), list(map(len, results))

    def _steps_of(self, nodes: Sequence[Node]) -> list[Step]:
        steps = self.context.steps
        return [steps[run.starts[0] + i] for run in runs_in(nodes) for i in range(run.length)]

    def _changing(self, nodes: Sequence[Node], iteration: range, state: State) -> list[int]:
        """The words of the state that an iteration changes or moves."""
        calls = not all(isinstance(node, Run) for node in nodes)

        def stays(word: int) -> bool:
            uses, place = follow(self.context.steps, iteration, word)
            in_memory = all(isinstance(byte, InMemory) for byte in state[word])
            return place == word and (in_memory or not (calls and uses))

        return [word for word in range(len(state)) if not stays(word)]


def _routine_name(steps: Sequence[str]) -> str:
    """Steps that are named by formulas would make a poor symbol."""
    name = " to ".join(dict.fromkeys((steps[0], steps[-1])))
    return "round" if "=" in name else name


def _flat(state: State) -> list[Location]:
    return [byte for word in state for byte in word]
