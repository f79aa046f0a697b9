"""The child process that runs a SAT solver. It answers pickled requests until its input ends."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from lwcgen.sbox_search.sat.cnf import Formula

Answer = frozenset[int] | str | None
"""The true variables of a model, or None if that is still open. If there is no model, it is the
proof in DRAT, which is empty unless the solver logs one."""

CERTIFYING = "cadical-drat"

_Solve = Callable[[int], Answer]


def _z3(formula: Formula) -> _Solve:
    import z3

    solver = z3.SolverFor("QF_FD", ctx=z3.Context())
    solver.from_string(formula.dimacs())

    def solve(conflicts: int) -> Answer:
        solver.set("max_conflicts", conflicts)
        verdict = solver.check()
        if verdict != z3.sat:
            return "" if verdict == z3.unsat else None
        model = solver.model()
        # z3 names the variable 7 of a DIMACS file k!7.
        return frozenset(int(d.name()[2:]) for d in model.decls() if z3.is_true(model[d]))

    return solve


def _cadical(formula: Formula, logs_proof: bool = False) -> _Solve:
    from pysat.solvers import Cadical195

    solver = Cadical195(bootstrap_with=formula.clauses, with_proof=logs_proof)

    def solve(conflicts: int) -> Answer:
        solver.conf_budget(conflicts)
        verdict: bool | None = solver.solve_limited()
        if verdict is False:
            return "\n".join([*solver.get_proof(), "0\n"]) if logs_proof else ""
        return frozenset(v for v in solver.get_model() if v > 0) if verdict else None

    return solve


_SOLVERS: dict[str, Callable[[Formula], _Solve]] = {
    "z3": _z3,
    "cadical": _cadical,
    CERTIFYING: partial(_cadical, logs_proof=True),
}


def _serve(load: Callable[[Formula], _Solve]) -> None:
    while True:
        formula, conflicts = pickle.load(sys.stdin.buffer)
        if formula is not None:
            solve = load(formula)
        pickle.dump(solve(conflicts), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(BrokenPipeError, EOFError):
        _serve(_SOLVERS[sys.argv[1]])
