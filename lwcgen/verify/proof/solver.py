"""The slow means, for when forms differ: simulation, and z3 on a part of the circuit.

Its budgets count steps and not seconds, so that a verdict repeats.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import combinations
from operator import xor
from random import Random

from lwcgen.verify.proof.algebra import Algebra
from lwcgen.verify.proof.forms import FOREIGN, ONE, ZERO, Atoms, Form
from lwcgen.verify.proof.questions import Question, newest_gates
from lwcgen.verify.proof.truth_tables import evaluate

PATTERNS = 256
_ALL = (1 << PATTERNS) - 1
_MODEL_GATES_TRIED = (0, 8, 40, 200)
_PARTINGS_REPORTED = 3
_EFFORT_FOR_A_PROOF = 40_000_000
_EFFORT_FOR_A_GATE = 150


class Simulation:
    """The value of any form for `PATTERNS` inputs at once, a bit for each."""

    def __init__(self, atoms: Atoms, given: Mapping[int, bool] | None = None) -> None:
        """Variables that are not `given` are random: some mostly ones, and some mostly zeros."""
        self._gates, self._random = atoms.gates, Random(0)
        self._values = {0: _ALL} | {atom: _ALL * value for atom, value in (given or {}).items()}

    def __call__(self, form: Form) -> int:
        values, waiting = self._values, list(form)
        while waiting:
            if (atom := waiting[-1]) in values:
                waiting.pop()
            elif atom not in self._gates:
                values[atom] = self._variable()
            else:
                table, inputs, whole = self._gates[atom]
                if missing := whole.union(*inputs).difference(values, (atom,)):
                    waiting += sorted(missing)
                else:
                    function = evaluate(table, list(map(self._sum, inputs)), _ALL)
                    values[atom] = function ^ self._sum(whole - {atom})
        return self._sum(form)

    def _sum(self, form: Form) -> int:
        return reduce(xor, map(self._values.__getitem__, form), 0)

    def _variable(self) -> int:
        even, *others = (self._random.getrandbits(PATTERNS // 4) for _ in range(6))
        rare = reduce(int.__and__, others)
        low = self._random.getrandbits(PATTERNS // 4) << PATTERNS // 4 | even
        return (rare << PATTERNS // 4 | rare ^ _ALL >> 3 * PATTERNS // 4) << PATTERNS // 2 | low


class SatSweeper:
    """Gives a bit of the code the form that the model has for it, if z3 shows them equal."""

    def __init__(self, algebra: Algebra, on_parting: Callable[[Form], None]) -> None:
        """`on_parting` gets the first differences from the model that no simulation shows, and
        that z3 does not rule out."""
        self._algebra, self._on_parting, self._partings = algebra, on_parting, 0
        self._simulate = Simulation(algebra.atoms)
        self._known: dict[int, list[Form]] = defaultdict(list)
        self._rules: dict[int, Form] = {}
        self._swept: dict[Form, Form] = {}
        self._planes_learnt = self._spans_learnt = 0
        self._effort = _EFFORT_FOR_A_PROOF
        self._answers: dict[str, bool] = {}

    def learn(self) -> None:
        """Notes the bits that enter the model's products and S-boxes, since the last time."""
        planes = [
            plane
            for plane, either in list(self._algebra.planes.items())[self._planes_learnt :]
            if max(either) < FOREIGN
        ]
        spans = self._algebra.spans.all[self._spans_learnt :]
        for group in (*planes, *(_sums(span.variables) for span in spans)):
            for form in sorted((form - ONE for form in group), key=sorted):
                if self._swept.setdefault(form, form) is form:
                    self._known[self._signature(form)].append(form)
        self._planes_learnt = len(self._algebra.planes)
        self._spans_learnt += len(spans)

    def __call__(self, form: Form) -> Form:
        bare = self._rewritten(form)
        constant, bare = bare & ONE, bare - ONE
        if bare and bare not in self._swept:
            alike = [*self._known.get(self._signature(bare), ())]
            alike += [ZERO] if not self._signature(bare) else []
            flipped = (each ^ ONE if self._simulate(each ^ bare) else each for each in alike)
            candidates = list(flipped)
            self._swept[bare] = next((each for each in candidates if self.equal(each, bare)), bare)
            is_parting = self._swept[bare] is bare and self._signature(bare) and candidates
            if is_parting and self._partings < _PARTINGS_REPORTED:
                self._partings += 1
                self._on_parting(candidates[0] ^ bare)
        return self._swept.get(bare, bare) ^ constant

    def equal(self, a: Form, b: Form) -> bool:
        if not (difference := self._rewritten(a ^ b)):
            return True
        if self._simulate(difference):
            return False
        for model_gates in _MODEL_GATES_TRIED:
            if self._effort > 0 and self._is_never_set(difference, model_gates):
                if max(difference) > FOREIGN:
                    self._rules[max(difference)] = difference
                return True
        return False

    def _is_never_set(self, form: Form, model_gates: int) -> bool:
        """Rounds repeat, and so does the text of their questions."""
        atoms = self._algebra.atoms
        question = Question(atoms, newest_gates(atoms, form, model_gates), [form])
        self._effort -= _EFFORT_FOR_A_GATE * question.size
        if question.text not in self._answers:
            is_possible, _, effort = question.ask()
            self._answers[question.text], self._effort = is_possible is False, self._effort - effort
        return self._answers[question.text]

    def _rewritten(self, form: Form) -> Form:
        while pivots := self._rules.keys() & form:
            form ^= self._rules[max(pivots)]
        return form

    def _signature(self, form: Form) -> int:
        value = self._simulate(form)
        return min(value, value ^ _ALL)


def is_never_set(atoms: Atoms, form: Form) -> bool:
    """Whether z3 shows that, from as few of the model's gates as will do."""
    return not form or any(
        Question(atoms, newest_gates(atoms, form, count), [form]).ask()[0] is False
        for count in _MODEL_GATES_TRIED
    )


def _sums(forms: Iterable[Form]) -> list[Form]:
    """What a circuit may multiply first. Wider S-boxes are looked up by their inputs."""
    each = list(forms)
    sizes = range(1, len(each) + 1 if len(each) <= 5 else 2)
    return [reduce(xor, chosen) for size in sizes for chosen in combinations(each, size)]
