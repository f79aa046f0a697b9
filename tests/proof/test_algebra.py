"""Whatever shortcuts the algebra takes, each form must have the value of its bit."""

from random import Random

import pytest

from lwcgen.verify.proof.algebra import Algebra, inverted
from lwcgen.verify.proof.forms import ONE, ZERO
from lwcgen.verify.proof.questions import Question, newest_gates
from lwcgen.verify.proof.solver import PATTERNS, SatSweeper, Simulation
from lwcgen.verify.proof.truth_tables import projections

ALL = (1 << PATTERNS) - 1
PRESENT = (12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2)


@pytest.mark.parametrize("seed", range(40))
def test_forms_are_exact_on_every_input(seed):
    """Eight variables, so that spans overlap often, and 256 patterns are all the inputs."""
    random, algebra = Random(seed), Algebra()
    variables = algebra.atoms.variables(8)
    simulation = Simulation(algebra.atoms)
    simulation._values |= {min(v): p for v, p in zip(variables, projections(8), strict=True)}
    bits = [(ZERO, 0), (ONE, ALL), *zip(variables, projections(8), strict=True)]
    for step in range(150):
        algebra.is_modelling = step < 60
        recent = bits[: 4 + seed % 7] + bits[-8:]
        (a, x), (b, y), (c, z) = random.choices(recent, k=3)
        if (choice := random.random()) < 0.4:
            bits.append((a ^ b, x ^ y))
        elif choice < 0.8:
            bits.append((algebra.conjoin(a, b, c), x & y ^ z))
        else:
            index = random.choices(recent, k=random.choice((3, 4, 4)))
            table = PRESENT if len(index) == 4 else tuple(random.choices(range(16), k=8))
            rows = [sum((v >> p & 1) << n for n, (_, v) in enumerate(index)) for p in range(256)]
            values = (sum((table[r] >> j & 1) << p for p, r in enumerate(rows)) for j in range(4))
            bits += zip(algebra.look_up(table, tuple(f for f, _ in index), 4), values, strict=True)
    assert [simulation(form) for form, _ in bits] == [value for _, value in bits]


def test_undoing_a_sum_or_an_sbox_gives_back_the_same_forms():
    algebra = Algebra()
    a, b = (algebra.atoms.variables(16) for _ in range(2))
    total, cell = algebra.add(a, b), algebra.look_up(PRESENT, a[:4], 4)
    algebra.is_modelling = False
    assert algebra.add(total, inverted(b), ONE) == a
    assert algebra.look_up(tuple(map(PRESENT.index, range(16))), cell, 4) == a[:4]


def test_z3_settles_a_reassociated_sum_and_finds_a_rare_difference():
    algebra = Algebra()
    a, b, c = (algebra.atoms.variables(8) for _ in range(3))
    modelled = algebra.add(algebra.add(a, b), c)
    algebra.is_modelling, sweeper = False, SatSweeper(algebra, print)
    other = algebra.add(a, algebra.add(b, c))
    assert other != modelled
    assert all(map(sweeper.equal, other, modelled))

    rare, pattern = ONE, [*a, *inverted(b), *c[::2], *inverted(c[1::2])]
    for bit in pattern:
        rare = algebra.conjoin(rare, bit)
    assert not sweeper.equal(other[7] ^ rare, modelled[7])
    question = Question(algebra.atoms, newest_gates(algebra.atoms, rare, 0), [rare], pattern)
    assert question.ask()[:2] == (True, [True] * 24)
