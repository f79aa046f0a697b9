"""A wrong bound would be a false proof, so independent methods are set against each other."""

from itertools import product
from random import Random

import pytest
from pysat.formula import CNF
from pysat.solvers import Cadical195
from sbox_search_support import TRUTH, assert_right, random_circuit, random_table

from lwcgen.sbox_search import Goal, SBox, dimacs, known_sbox, search
from lwcgen.sbox_search.bounds import algebraic_bound
from lwcgen.sbox_search.exhaustive.engine import Enumeration
from lwcgen.sbox_search.incumbent import Incumbent
from lwcgen.sbox_search.sat.gates import GateEncoding
from lwcgen.sbox_search.sat.windows import random_window

GATE_SETS = [
    ("and", "or", "xor", "not"),
    ("nand",),
    ("andn", "xor", "nor"),
    tuple(TRUTH),
]


def is_satisfiable(sbox, goal, at_most):
    with Cadical195(bootstrap_with=CNF(from_string=dimacs(sbox, goal, at_most)).clauses) as solver:
        return solver.solve()


def enumerates(sbox, gates, count, shards=1):
    for shard in range(shards):
        enumeration = Enumeration(sbox, gates, count, shard, shards)
        if enumeration.advance(10**9):
            circuit = enumeration.circuit()
            assert circuit.computes(sbox)
            assert len(circuit.gates) <= count
            return True
    return False


def cheapest_by_brute_force(weights, limit):
    """The least weight of each two-input function, over every set of wires."""
    best, frontier = {0b1010: 0, 0b1100: 0}, {frozenset({0b1010, 0b1100}): 0}
    while frontier:
        following = {}
        for (wires, weight), op in product(frontier.items(), weights):
            for a, b in product(wires, repeat=2):
                bits = (int(TRUTH[op][2 * (a >> i & 1) + (b >> i & 1)]) << i for i in range(4))
                table, total = sum(bits), weight + weights[op]
                if table not in wires and total <= limit:
                    best[table] = min(total, best.get(table, limit))
                    following[wires | {table}] = min(total, following.get(wires | {table}, limit))
        frontier = following
    return best


@pytest.mark.parametrize(
    "weights",
    [
        {"nand": 1},
        {"andn": 1, "orn": 1},
        {"and": 2, "xor": 1, "xnor": 1},
        {"nor": 2, "xor": 3, "not": 5},
    ],
    ids=str,
)
def test_sat_agrees_with_brute_force_on_every_two_input_function(weights):
    goal = Goal(gates=weights)
    for table, weight in cheapest_by_brute_force(weights, 6).items():
        if 0 < table < 15:
            sbox = SBox(table >> x & 1 for x in range(4))
            assert is_satisfiable(sbox, goal, weight)
            assert weight == 0 or not is_satisfiable(sbox, goal, weight - 1)
            assert algebraic_bound(sbox, goal) <= weight


@pytest.mark.parametrize("gates", GATE_SETS, ids=str)
def test_sat_and_enumeration_agree_on_random_circuits(gates):
    random, goal = Random(6), Goal(gates=gates)
    for _ in range(25):
        circuit = random_circuit(random, random.randint(2, 4), 7, random.randint(1, 3), gates)
        sbox = circuit.sbox()
        start = Incumbent(sbox, goal).gate_bound
        least = next(n for n in range(start, len(circuit.gates) + 1) if enumerates(sbox, gates, n))
        assert is_satisfiable(sbox, goal, least)
        assert least == 0 or not is_satisfiable(sbox, goal, least - 1)


def test_the_parts_of_an_enumeration_miss_nothing():
    random, gates = Random(7), GATE_SETS[0]
    for _ in range(12):
        sbox = random_table(random, 3, 2)
        least = next(n for n in range(2, 12) if enumerates(sbox, gates, n))
        assert enumerates(sbox, gates, least, shards=16)


@pytest.mark.parametrize(
    "goal",
    [
        Goal(),
        Goal("and"),
        Goal("depth"),
        Goal("depth", free_complements="both"),
        Goal(free_complements="both"),
        Goal(free_complements="inputs"),
        Goal(max_depth=3),
        Goal(gates={"nand": 2, "nor": 2, "xor": 3, "not": 1}),
    ],
    ids=range(8),
)
def test_proofs_match_what_annealing_finds(goal):
    random = Random(8)
    for solver in ("z3", "cadical"):
        sbox = random_table(random, 3, 2)
        proved = search(sbox, goal, engine="sat", solver=solver, timeout=120)
        assert_right(proved, sbox)
        assert proved.proved_minimal
        assert search(sbox, goal, engine="anneal", steps=400_000).cost == proved.cost
        assert is_satisfiable(sbox, goal, proved.cost)
        assert not is_satisfiable(sbox, goal, proved.cost - 1)


@pytest.mark.parametrize(
    ("name", "cost", "engine", "least"),
    [
        ("present", "and", "sat", 4),
        ("rectangle", "and", "sat", 4),
        ("prince", "and", "sat", 5),
        ("prince", "depth", "auto", 4),
        ("pride", "gates", "enumerate", 8),
        ("piccolo", "gates", "auto", 10),
    ],
)
def test_known_minima_are_proved(name, cost, engine, least):
    result = search(known_sbox(name), cost, engine=engine, fresh=True, timeout=120)
    assert (result.cost, result.lower_bound, result.verdict) == (least, least, "proved minimal")


def test_the_algebraic_bound_on_ands_is_one_that_sat_confirms():
    random = Random(9)
    for _ in range(15):
        sbox = random_table(random, random.randint(2, 4), random.randint(1, 2))
        bound = algebraic_bound(sbox, Goal("and"))
        assert bound == 0 or not is_satisfiable(sbox, Goal("and"), bound - 1)


def test_a_search_that_runs_out_claims_no_proof():
    result = search(known_sbox("prince"), steps=1_000_000, fresh=True)
    assert result.verdict == f"best found, at least {result.lower_bound}"
    assert result.lower_bound < 12


def test_rewritten_windows_keep_the_function_and_shrink_the_circuit():
    sbox, random, gates = known_sbox("des-s1"), Random(1), Goal().weights
    circuit = search(sbox, steps=0, fresh=True).circuit
    saved = 0
    for window in filter(None, (random_window(circuit, 5, random) for _ in range(50))):
        encoding = GateEncoding(window.specification, gates, 5, exactly=False)
        with Cadical195(bootstrap_with=encoding.formula.clauses) as solver:
            assert solver.solve()
            rewritten = window.replaced_by(encoding.decode(set(solver.get_model())))
        assert rewritten.computes(sbox)
        saved += len(circuit.gates) - len(rewritten.gates)
    assert saved > 0


def test_sat_alone_improves_a_circuit_too_large_to_synthesise():
    sbox = known_sbox("ascon")
    result = search(sbox, steps=4_000_000, fresh=True, engine="sat")
    assert_right(result, sbox)
    assert result.found_by == "windows"
    assert result.cost < search(sbox, steps=0, fresh=True).cost
