"""Certificates, exact bounds on programs, and AND depth."""

import re
from random import Random

import drup
import pytest
from pysat.formula import CNF
from pysat.solvers import Cadical195
from sbox_search_support import assert_right, random_permutation, random_table, run_cli

from lwcgen.errors import InputError
from lwcgen.sbox_search import Goal, SBox, best_known, dimacs, known_names, known_sbox, search


def is_accepted(folder):
    """This checker reads no comments, and no deletions, which only save time."""
    texts = ((folder / name).read_text() for name in ("bound.cnf", "bound.drat"))
    checked = drup.check_proof_from_strings(*(re.sub(r"(?m)^[cd] .*\n", "", t) for t in texts))
    return checked.outcome == drup.Outcome.VALID


def has_solution(sbox, goal, at_most):
    with Cadical195(bootstrap_with=CNF(from_string=dimacs(sbox, goal, at_most)).clauses) as solver:
        return solver.solve()


@pytest.mark.parametrize(
    ("table", "cost", "claim"),
    [
        ("0 1 1 2 1 2 2 3", "gates", "no circuit has at most 4 gates"),
        ("0 1 1 0", "depth", ""),
        ("0 0 0 1 0 1 1 1", "depth", "for y0 no circuit has a depth of at most 2"),
        ("0 2 1 3", "avr", "costs at most 2"),
    ],
)
def test_another_checker_accepts_a_certificate_and_rejects_a_damaged_one(
    table, cost, claim, tmp_path
):
    run = run_cli(
        "search",
        table,
        "--cost",
        cost,
        "--certificate",
        tmp_path,
        "--engine",
        "sat",
        "--timeout",
        300,
    )
    assert "proved minimal" in run.stdout
    if not claim:
        assert "comes from algebra, and has no certificate" in run.stderr
        assert not list(tmp_path.iterdir())
        return
    assert claim in (tmp_path / "bound.cnf").read_text()
    assert is_accepted(tmp_path)
    (tmp_path / "bound.drat").write_text("-1 0\n0\n")
    assert not is_accepted(tmp_path)
    assert run_cli("search", table, "--certificate", tmp_path).exit_code == 2


def test_a_bound_from_enumeration_says_so(tmp_path):
    run = run_cli("search", "pride", "--engine", "enumerate", "--certificate", tmp_path)
    assert "comes from enumeration, and has no certificate" in run.stderr


@pytest.mark.parametrize(
    "goal",
    [Goal("avr"), Goal("avr-pair"), Goal("avr", any_register=True), Goal("avr", max_registers=4)],
    ids=range(4),
)
def test_sat_and_enumeration_agree_on_the_shortest_program(goal):
    random = Random(6)
    tables = [random_table(random, *shape) for shape in [(2, 2), (2, 3), (3, 1), (3, 1), (2, 1)]]
    for sbox in [
        *tables,
        random_permutation(random, 2),
        SBox([0, 1, 2, 7, 4, 5, 6, 3]),
        SBox([2, 2, 2, 3]),
    ]:
        is_plain = {0, (1 << len(sbox.table)) - 1}.isdisjoint(sbox.columns())
        result = search(sbox, goal, steps=200_000_000 if is_plain else 400_000, fresh=True)
        assert_right(result, sbox)
        assert result.proved_minimal or not is_plain
        assert has_solution(sbox, goal, result.cost)
        assert not result.cost or not has_solution(sbox, goal, result.cost - 1)


def test_a_program_for_a_4_bit_sbox_is_proved_minimal():
    result = search("spook", "avr", steps=10**9, fresh=True)
    assert (result.cost, result.lower_bound, result.bound_by) == (10, 10, "enumerate")


def test_each_small_sbox_of_the_catalogue_has_a_minimal_program():
    small = [name for name in known_names() if best_known(name).cost <= 10]
    assert {"pride", "piccolo", "spook", "roadrunner"} <= set(small)
    assert [name for name in small if not best_known(name, "avr").proved_minimal] == []


def test_and_depth_is_met_and_then_ands_are_saved():
    first, result = (search("present", "and-depth", steps=n, fresh=True) for n in (0, 3_000_000))
    assert (result.cost, result.verdict) == (2, "proved minimal")
    assert result.circuit.and_count == 4 < first.circuit.and_count
    assert_right(result, known_sbox("present"))


def test_a_cap_on_and_depth_can_cost_gates():
    # x0 x1 x2 x3 and x0 x1 x2: a chain has three gates, and depth 3.
    sbox = SBox((x == 15) | (x & 7 == 7) << 1 for x in range(16))
    for cost in ("gates", "and"):
        free, capped = (search(sbox, Goal(cost, max_and_depth=cap), timeout=300) for cap in (3, 2))
        assert (free.cost, capped.cost, capped.lower_bound) == (3, 4, 4)
        assert capped.circuit.and_depth == 2
    with pytest.raises(InputError, match="AND depth of 2"):
        search(sbox, Goal(max_and_depth=1))


def test_a_gate_set_may_be_text_as_in_the_option():
    assert Goal(gates="+andn") == Goal(gates=["and", "or", "xor", "not", "andn"])
    assert Goal(gates="nand=3, XOR=8").weights == {"xor": 8, "nand": 3}
