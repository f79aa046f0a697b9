"""Asks z3 about a part of the circuit. Its budget counts steps, so that an answer repeats."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce

from lwcgen.verify.proof.forms import FOREIGN, ONE, Atoms, Echelon, Form
from lwcgen.verify.proof.truth_tables import everywhere

MOST_GATES = 1500
_EFFORT = 3_000_000


class Question:
    """Can all the facts be 1? Atoms that none of `gates` defines count as free variables."""

    def __init__(
        self,
        atoms: Atoms,
        gates: Iterable[int],
        facts: Sequence[Form],
        observed: Sequence[Form] = (),
    ) -> None:
        self._names = {atom: f"g{n}" for n, atom in enumerate(gates)}
        self.size, self._observed = len(self._names), len(observed)
        self._free = Echelon()
        claims = [f"(= o{n} {self._term(form)})" for n, form in enumerate(observed)]
        observed_variables = len(self._free.rows)
        claims += map(self._term, facts)
        for table, inputs, whole in map(atoms.gates.__getitem__, self._names):
            function = _function(table, len(inputs)).format(*map(self._term, inputs))
            claims.append(f"(= {self._term(whole)} {function})")
        self.is_all_observed = len(self._free.rows) == observed_variables
        """Whether the observed forms settle every variable that matters."""
        names = [*self._names.values(), *(f"v{n}" for n in range(len(self._free.rows)))]
        names += (f"o{n}" for n in range(len(observed)))
        lines = [*(f"(declare-const {n} Bool)" for n in names), *(f"(assert {c})" for c in claims)]
        self.text = "\n".join(lines)

    def ask(self) -> tuple[bool | None, list[bool], int]:
        """The answer if there is one, the observed values if it is yes, and the effort it took."""
        import z3  # It is slow to load, and most proofs never ask.

        solver = z3.SolverFor("QF_FD", ctx=z3.Context())
        solver.set(rlimit=_EFFORT)
        solver.from_string(self.text)
        answer, values = solver.check(), []
        if answer == z3.sat and self._observed:
            model = solver.model()
            ones = {name.name() for name in model if z3.is_true(model[name])}
            values = [f"o{n}" in ones for n in range(self._observed)]
        effort = solver.statistics().get_key_value("rlimit count")
        return None if answer == z3.unknown else answer == z3.sat, values, effort

    def _term(self, form: Form) -> str:
        terms = [self._names[atom] for atom in sorted(form & self._names.keys())]
        # Each independent sum of the rest is as good as a variable, and far shorter.
        left, used = self._free.reduce(form.difference(self._names, ONE))
        if left:
            self._free.add(left, used ^ (own := 1 << len(self._free.rows)))
            used = own
        terms += [f"v{n}" for n in range(used.bit_length()) if used >> n & 1]
        return reduce("(xor {} {})".format, terms, "true" if 0 in form else "false")


def newest_gates(atoms: Atoms, form: Form, model_gates: int) -> Iterator[int]:
    """The gates behind a form, the newest first, with only so many of the model's."""
    seen, waiting = set(form), sorted(-atom for atom in form)
    for _ in range(MOST_GATES):
        while waiting and -waiting[0] not in atoms.gates:
            heapq.heappop(waiting)
        if not waiting or (model_gates := model_gates - (-waiting[0] < FOREIGN)) < 0:
            return
        yield (atom := -heapq.heappop(waiting))
        _, inputs, whole = atoms.gates[atom]
        for older in whole.union(*inputs) - seen:
            seen.add(older)
            heapq.heappush(waiting, -older)


@cache
def _function(table: int, count: int) -> str:
    if table in (0, everywhere(count)):
        return "true" if table else "false"
    if_one, if_zero = (_function(half, count - 1) for half in divmod(table, 1 << (1 << count - 1)))
    return if_one if if_one == if_zero else f"(ite {{{count - 1}}} {if_one} {if_zero})"
