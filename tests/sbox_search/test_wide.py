"""Tables of 6 to 8 inputs: the designs that are recognised, and the team that searches."""

from random import Random

import pytest
from sbox_search_support import assert_right, random_permutation, random_table

from lwcgen.ir.linear import Linear
from lwcgen.sbox_search import Goal, SBox, known_sbox, search
from lwcgen.sbox_search.effort import HELPERS
from lwcgen.sbox_search.structure.starts import has_structure

AES = known_sbox("aes")


def disguised(sbox, random, is_affine):
    def side(bits):
        linear = Linear.permutation(random.sample(range(bits), bits))
        while (
            is_affine and not (linear := Linear(tuple(random.sample(range(256), 8)), 8)).try_inverse
        ):
            pass
        constant = random.getrandbits(bits) * is_affine
        return lambda x: linear(x) ^ constant

    before, after = side(sbox.inputs), side(sbox.outputs)
    return SBox((after(sbox.table[before(x)]) for x in range(len(sbox.table))), sbox.outputs)


def found(sbox, goal, steps, **options):
    result = search(sbox, goal, steps=steps, fresh=True, **options)
    assert_right(result, sbox)
    return result


@pytest.mark.parametrize("seed", range(4))
def test_any_affine_equivalent_of_inversion_is_recognised(seed):
    sbox = disguised(AES, Random(seed), is_affine=True)
    assert found(sbox, "gates", 100_000).cost <= 135
    assert found(sbox, "and", 100_000).cost == 32


@pytest.mark.parametrize(("name", "most"), [("aes", 112), ("clefia-s0", 90)])
def test_the_order_of_the_bits_does_not_matter(name, most):
    sbox = disguised(known_sbox(name), Random(1), is_affine=False)
    assert found(sbox, "gates", 200_000).cost <= most


@pytest.mark.parametrize("name", ["aes", "clefia-s0"])
def test_a_near_miss_is_taken_for_no_design(name):
    table = list(known_sbox(name).table)
    table[200], table[201] = table[201], table[200]
    assert not has_structure(SBox(table))
    assert not has_structure(random_permutation(Random(0), 8))


@pytest.mark.parametrize("gates", ["nand", "and,xor,xnor", "+andn,nor"])
def test_a_design_is_written_in_any_gate_set(gates):
    goal = Goal(gates=gates)
    for name in ("aes", "clefia-s0"):
        assert {gate.op for gate in found(known_sbox(name), goal, 0).circuit.gates} <= {
            *goal.weights
        }


@pytest.mark.parametrize("helper", HELPERS[1:])
def test_each_helper_gives_right_circuits_and_repeats(helper):
    sbox, others = random_table(Random(3), 6, 1), [each for each in HELPERS if each != helper]
    one, two = (found(sbox, "gates", 2_000_000, without=others, jobs=jobs) for jobs in (1, 2))
    assert one == two
    assert one.cost < found(sbox, "gates", 0).cost


def test_restarts_reach_what_one_walk_does_not():
    des = known_sbox("des-s4")
    assert (
        found(des, "gates", 8_000_000).cost < found(des, "gates", 8_000_000, engine="anneal").cost
    )
