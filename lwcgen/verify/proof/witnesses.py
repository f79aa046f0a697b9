"""Finds an input that sets a form, however rare that is.

z3 cannot see through a whole cipher. So it is asked only for the state just before the form, under
one key. The model takes that state on to a ciphertext, and decrypts it to get the block.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from lwcgen.ir.cipher import Reference
from lwcgen.verify.claims import Inputs
from lwcgen.verify.proof.algebra import Algebra
from lwcgen.verify.proof.forms import ONE, ZERO, Atoms, Bits, Form, value_of
from lwcgen.verify.proof.model import SymbolicCipher
from lwcgen.verify.proof.prover import Prover
from lwcgen.verify.proof.questions import MOST_GATES, Question
from lwcgen.verify.proof.solver import Simulation

Values = dict[int, bool]
"""By the atoms of variables."""

_QUESTIONS_FOR_A_BLOCK = 3


def inputs_that_set(prover: Prover, form: Form) -> Iterator[Inputs]:
    """For the latest call."""
    atoms = prover.algebra.atoms
    if patterns := (simulation := Simulation(atoms))(form):
        yield prover.inputs(simulation, patterns.bit_length() - 1)
        return
    for values in chain(_through_the_model(prover, form), _solved(atoms, [form])):
        if patterns := (simulation := Simulation(atoms, values))(form):
            yield prover.inputs(simulation, patterns.bit_length() - 1)


def _through_the_model(prover: Prover, form: Form) -> Iterator[Values]:
    atoms, model, cipher = prover.algebra.atoms, prover.model.cipher, prover.job.cipher
    if cipher.decrypt is None:
        return
    key = prover.inputs(simulation := Simulation(atoms), 0).key
    of_the_key = _ancestors(atoms, (*model.key, *model.round_key_bits), ())
    keyed = {atom: bool(simulation(frozenset({atom})) & 1) for atom in of_the_key}
    key_values = {atom: value for atom, value in keyed.items() if atom not in atoms.gates}
    concrete, behind = SymbolicCipher(Algebra(), cipher, key), _ancestors(atoms, [form], ())
    for block in prover.model.encrypted_blocks:
        with prover.algebra.modelling():
            states = model.states(block)
        for state, others in _states_that_set(atoms, form, states, keyed, behind):
            image = value_of(concrete.finish(state)) or 0
            plain = Reference(cipher, key).decrypt(image.to_bytes(cipher.block.size, "little"))
            number = int.from_bytes(plain, "little")
            facts = [bit ^ _constant(not number >> n & 1) for n, bit in enumerate(block)]
            facts += _as_facts(key_values)
            yield from (key_values | others | values for values in _solved(atoms, facts))


def _states_that_set(
    atoms: Atoms, form: Form, states: list[dict[int, Bits]], keyed: Values, behind: Collection[int]
) -> Iterator[tuple[dict[int, Bits], Values]]:
    """From the last state that settles the form, with values for the variables that enter later."""
    earlier, born = set(keyed), []
    for state in states:
        born.append(_ancestors(atoms, chain(*state.values()), earlier))
        earlier |= born[-1]
    questions = 0
    for state, own in zip(reversed(states), reversed(born), strict=True):
        is_relevant = state is states[0] or not own.isdisjoint(behind)
        later = _ancestors(atoms, [form], earlier) if is_relevant else set()
        earlier -= own
        gates = sorted(later & atoms.gates.keys())
        if len(gates) > MOST_GATES or questions == _QUESTIONS_FOR_A_BLOCK:
            return
        if not is_relevant:
            continue
        bits = [bit for word in state.values() for bit in word]
        read = form.union(
            *bits, *(chain(g.form, *g.inputs) for g in map(atoms.gates.__getitem__, gates))
        )
        known = {atom: keyed[atom] for atom in sorted(read & keyed.keys())}
        free = sorted(later - atoms.gates.keys())
        observed = [*bits, *(frozenset({atom}) for atom in (*free, *known))]
        question = Question(atoms, gates, [form, *_as_facts(known)], observed)
        if question.is_all_observed:
            questions += 1
            if found := question.ask()[1]:
                values = iter(found)
                words = {
                    n: tuple(_constant(next(values)) for _ in word) for n, word in state.items()
                }
                yield words, dict(zip(free, values, strict=False))


def _solved(atoms: Atoms, facts: list[Form]) -> Iterator[Values]:
    """By z3 alone, if the whole circuit behind the facts is small enough."""
    behind = _ancestors(atoms, facts, ())
    gates, free = sorted(behind & atoms.gates.keys()), sorted(behind - atoms.gates.keys())
    if len(gates) <= 4 * MOST_GATES:
        observed = [frozenset({atom}) for atom in free]
        if found := Question(atoms, gates, facts, observed).ask()[1]:
            yield dict(zip(free, found, strict=True))


def _ancestors(atoms: Atoms, forms: Iterable[Form], but: Collection[int]) -> set[int]:
    found: set[int] = set()
    waiting = list(chain(*forms))
    while waiting:
        if (atom := waiting.pop()) and atom not in found and atom not in but:
            found.add(atom)
            if gate := atoms.gates.get(atom):
                waiting += gate.form.union(*gate.inputs)
    return found


def _as_facts(values: Mapping[int, bool]) -> list[Form]:
    return [_constant(not value) | {atom} for atom, value in values.items()]


def _constant(value: bool) -> Form:
    return ONE if value else ZERO
