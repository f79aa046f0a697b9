"""The SAT engines: bounds that rise, exact synthesis, and the rewriting of windows."""

from contextlib import suppress
from functools import partial
from itertools import count
from random import Random

from lwcgen.errors import InputError
from lwcgen.ir.circuit import Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import SBox
from lwcgen.ir.sbox_program import Program
from lwcgen.sbox_search.bounds import gate_bound
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.sat.certificates import Certificate
from lwcgen.sbox_search.sat.gates import GateEncoding
from lwcgen.sbox_search.sat.questions import (
    Code,
    Question,
    TooLargeError,
    ask_ands,
    ask_depth,
    ask_gates,
    ask_program,
)
from lwcgen.sbox_search.sat.solver import Solver
from lwcgen.sbox_search.sat.windows import random_window
from lwcgen.sbox_search.sat.worker import Answer
from lwcgen.sbox_search.tasks import Task

_STEPS_PER_CONFLICT = 20
_WINDOW_GATES = (3, 7)
_WINDOW_DRAWS = 20
_WINDOW_CONFLICTS = 2000


def raise_bound(incumbent: Incumbent, solver: Solver) -> Task[None]:
    """Ask for a circuit at the lower bound until there is one, or the formulas grow too large."""
    goal = incumbent.goal
    with suppress(TooLargeError):
        if goal.counts_gates:
            yield from _prove_gates(incumbent, solver)
        if goal.is_avr:
            yield from _prove_program(incumbent, solver)
        if not (find := {"and": _with_ands, "depth": _with_depth}.get(goal.cost)):
            return
        for cost in count(incumbent.lower_bound):
            if isinstance(found := (yield from find(incumbent, solver, cost)), Circuit):
                incumbent.offer(found, "sat")
                return
            incumbent.raise_bound(cost + 1, "sat", found)


def meet_depth_cap(incumbent: Incumbent, solver: Solver) -> Task[None]:
    """Find some circuit within the depth cap, for the other engines to improve."""
    depth = incumbent.goal.max_depth
    with suppress(TooLargeError):
        if depth is not None and incumbent.cost is None:
            found = yield from _with_depth(incumbent, solver, depth)
            if isinstance(found, Certificate):
                raise InputError(f"SAT proves that no circuit has depth {depth}. Raise the cap.")
            incumbent.offer(found, "sat")


def _with_ands(incumbent: Incumbent, solver: Solver, ands: int) -> Task[Circuit | Certificate]:
    return _ask(solver, ask_ands(incumbent.sbox, incumbent.goal, ands))


def _with_depth(incumbent: Incumbent, solver: Solver, depth: int) -> Task[Circuit | Certificate]:
    """It solves each output alone if it can, which is faster."""
    sbox, goal = incumbent.sbox, incumbent.goal
    if goal.free_inputs:
        return (yield from _ask(solver, ask_depth(sbox, goal, depth)))
    builder, outputs, mask = Builder(sbox.inputs), [], 0
    for j in range(sbox.outputs):
        tree = yield from _ask(solver, ask_depth(SBox(y >> j & 1 for y in sbox.table), goal, depth))
        if isinstance(tree, Certificate):
            return tree._replace(claim=f"for y{j} {tree.claim}")
        outputs += builder.add_circuit(tree)
        mask |= tree.output_mask << j
    return builder.finish(outputs, 0, mask)


def _prove_gates(incumbent: Incumbent, solver: Solver) -> Task[None]:
    sbox, goal = incumbent.sbox, incumbent.goal
    # A certificate must cover the smaller counts too.
    ask = partial(ask_gates, sbox, goal, exactly=not solver.logs_proofs)
    while True:
        gates = incumbent.gate_bound
        if isinstance(found := (yield from _ask(solver, ask(gates))), Circuit):
            incumbent.offer(found, "sat")
            break
        incumbent.raise_gate_bound(gates + 1, "sat", found)
    lightest = min(goal.weights.values())
    # With weights, more gates can cost less.
    while goal.cost == "gates" and (cost := incumbent.cost) and gates * lightest < cost:
        if isinstance(found := (yield from _ask(solver, ask(gates, cost - 1))), Circuit):
            incumbent.offer(found, "sat")
            if incumbent.cost == cost:
                return
        else:
            gates += 1
            incumbent.raise_bound(min(incumbent.cost or cost, gates * lightest), "sat", found)


def _prove_program(incumbent: Incumbent, solver: Solver) -> Task[None]:
    sbox, goal = incumbent.sbox, incumbent.goal
    while True:
        # A certificate may lean on algebra, but on no other search.
        gates = gate_bound(sbox, goal) if solver.logs_proofs else incumbent.gate_bound
        cost = incumbent.lower_bound
        found = yield from _ask(solver, ask_program(sbox, goal, cost, gates))
        if isinstance(found, Program):
            incumbent.offer_as_is(found.circuit(), found, "sat")
            return
        incumbent.raise_bound(cost + 1, "sat", found)


def _ask(solver: Solver, question: Question[Code]) -> Task[Code | Certificate]:
    formula, decode, denial = question
    answer: Answer = None
    while answer is None:
        answer = yield lambda steps: solver.solve(formula, max(1, steps // _STEPS_PER_CONFLICT))
    return Certificate(denial, formula, answer) if isinstance(answer, str) else decode(answer)


def rewrite_windows(incumbent: Incumbent, solver: Solver, random: Random) -> Task[None]:
    """Rebuild random windows of the best circuit with fewer gates, or else with other gates."""
    circuit, cost = incumbent.circuit, incumbent.cost
    weights = incumbent.goal.weights
    while True:
        if incumbent.cost != cost:
            circuit, cost = incumbent.circuit, incumbent.cost
        if circuit is None or not circuit.gates:
            yield None
            continue
        rewritten = yield partial(_rewrite, circuit, weights, solver, Random(random.random()))
        if rewritten is not None and incumbent.offer(rewritten, "windows", reorder=False):
            circuit = rewritten


def _rewrite(
    circuit: Circuit, weights: dict[str, int], solver: Solver, random: Random, steps: int
) -> Circuit | None:
    sizes = (random.randint(*_WINDOW_GATES) for _ in range(_WINDOW_DRAWS))
    window = next(filter(None, (random_window(circuit, size, random) for size in sizes)), None)
    if window is None:
        return None
    size, weight = len(window.gates), sum(weights.get(gate.op, 0) for gate in window.gates)
    uneven = min(weights.values()) != max(weights.values())
    for saving in (1, 0):
        limit = weight - saving if uneven else None
        gates = size if uneven else size - saving
        encoding = GateEncoding(window.specification, weights, gates, limit, exactly=False)
        answer = solver.solve(encoding.formula, min(steps, _WINDOW_CONFLICTS))
        if isinstance(answer, frozenset):
            return window.replaced_by(encoding.decode(answer))
        if answer is None:
            break
    return None
