from itertools import product
from random import Random

import pytest
from random_code import RandomUnit, move, run_allocation, run_unit

from lwcgen.regalloc.allocate import allocate
from lwcgen.regalloc.checker import AllocationError, check_allocation
from lwcgen.regalloc.code import (
    Instr,
    Move,
    MoveKind,
    Placed,
    RegisterFile,
    Role,
    TooFewRegistersError,
    Unit,
)
from lwcgen.regalloc.moves import sequence
from lwcgen.regalloc.order import schedule


def registers(count, **options):
    return RegisterFile(
        tuple(range(count)), **{"moves_pairs": True, "exchanges_keep_flags": True} | options
    )


def moves_in(allocation):
    return [line for lines in allocation.values() for line in lines if isinstance(line, Move)]


def gate(dest, a, b, commutes=True, times=1):
    return Instr(Role.PURE, "gate", (dest,), (a, b), True, commutes, times=times)


def unit_of(inputs, code, outputs, count):
    code = [Instr(Role.EFFECT, "input", inputs), *code, Instr(Role.RETURN, "ret", uses=outputs)]
    variables = 1 + max(variable for instr in code for variable in instr.defs)
    return Unit({"main": code}, [(1 << count) - 1] * variables)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_compute_the_same_after_allocation(seed):
    random = Random(seed)
    for _ in range(10):
        size = random.randint(2, 8)
        count = size + size % 2 + random.choice([4, 6, 12])
        unit = RandomUnit(random, count, size).unit
        file = registers(count, saved=frozenset(range(count - 3, count)), save_cost=seed % 2 * 6)
        assert run_allocation(allocate(unit, file, effort=10, seed=seed)) == run_unit(unit)


@pytest.mark.parametrize("seed", range(10))
def test_a_register_file_without_pair_moves_gets_none(seed):
    random = Random(seed)
    for _ in range(10):
        size = random.randint(2, 8)
        count = size + size % 2 + random.choice([4, 6])
        unit = RandomUnit(random, count, size).unit
        allocation = allocate(unit, RegisterFile(tuple(range(count))), effort=10, seed=seed)
        assert run_allocation(allocation) == run_unit(unit)
        assert MoveKind.PAIR not in {move.kind for move in moves_in(allocation)}


def mutate(random, line, count):
    if isinstance(line, Move):
        changed = line._replace(**{random.choice(["dest", "source"]): random.randrange(count - 1)})
        return random.choice([[], [changed]])
    field = random.choice(["defs", "uses"])
    operands = list(getattr(line, field))
    if operands:
        operands[random.randrange(len(operands))] = random.randrange(count)
    return [line._replace(**{field: tuple(operands)})]


def test_the_checker_rejects_every_mutant_that_computes_something_else():
    random, harmful = Random(1), 0
    for _ in range(60):
        source = RandomUnit(random, 12, 5).unit
        allocation = allocate(source, registers(12), effort=2)
        code = {n: [x.instr for x in ls if isinstance(x, Placed)] for n, ls in allocation.items()}
        allowed = [*source.allowed, *[(1 << 12) - 1] * 200]  # The allocator adds variables.
        unit = Unit(code, allowed, source.pairs)
        check_allocation(unit, allocation, registers(12))
        for _ in range(20):
            name = random.choice(list(allocation))
            lines, position = list(allocation[name]), random.randrange(len(allocation[name]))
            lines[position : position + 1] = mutate(random, lines[position], 12)
            mutant = allocation | {name: lines}
            if run_allocation(mutant) != run_unit(source):
                harmful += 1
                with pytest.raises(AllocationError):
                    check_allocation(unit, mutant, registers(12))
    assert harmful > 400


@pytest.mark.parametrize(
    ("defs", "problem"), [((0, 1), "may not use"), ((2, 5), "not in a pair"), ((2, 2), "twice")]
)
def test_the_checker_enforces_classes_and_pairs(defs, problem):
    code = [Instr(Role.EFFECT, "input", (0, 1)), Instr(Role.RETURN, "ret")]
    unit = Unit({"main": code}, [0b111100] * 2, [(0, 1)])
    with pytest.raises(AllocationError, match=problem):
        check_allocation(
            unit, {"main": [Placed(code[0], defs, ()), Placed(code[1], (), ())]}, registers(6)
        )


def fewest_copies(gates, outputs, count):
    """Tries every register for every gate of a loop body, then pays for the back edge."""
    inputs, best = len(outputs), 99
    for choice in product(range(count), repeat=len(gates)):
        holds, copies = dict(enumerate(range(inputs))), 0
        where = dict(holds)
        for (dest, a, b), register in zip(gates, choice, strict=True):
            if holds[where[a]] != a or holds[where[b]] != b:
                break
            copies += register not in (where[a], where[b])
            holds[register], where[dest] = dest, register
        else:
            if all(holds[where[v]] == v for v in outputs):
                back = {r: where[v] for r, v in enumerate(outputs)}
                best = min(best, copies + len(sequence(back, range(count), pairs=True)))
    return best


def test_small_loops_get_no_more_copies_than_exhaustive_search_finds():
    random = Random(2)
    for _ in range(40):
        gates = [(dest, *random.sample(range(dest - 3, dest), 2)) for dest in range(3, 8)]
        outputs = random.sample(range(5, 8), 3)
        body = [
            Instr(Role.LABEL, "label", target="top"),
            *(gate(*operands, times=9) for operands in gates),
            Instr(Role.COPY, "", (0, 1, 2), tuple(outputs), times=9),
            Instr(Role.BRANCH, "branch", target="top", payload=9, times=9),
        ]
        allocation = allocate(unit_of((0, 1, 2), body, (0, 1, 2), 6), registers(6), effort=1000)
        assert len(moves_in(allocation)) <= fewest_copies(gates, outputs, 6)


def test_two_copies_side_by_side_become_one_movw():
    unit = unit_of((0, 1, 2, 3), [gate(4, 0, 2), gate(5, 1, 3)], (0, 1, 2, 3, 4, 5), 8)
    assert [m.kind for m in moves_in(allocate(unit, registers(8), effort=0))] == [MoveKind.PAIR]


def test_operands_commute_to_spare_a_copy():
    for commutes, copies in ((True, 0), (False, 1)):
        unit = unit_of((0, 1), [gate(2, 0, 1, commutes)], (0, 2), 4)
        assert len(moves_in(allocate(unit, registers(4), effort=50))) == copies


def test_colouring_alone_refuses_too_many_values():
    unit = unit_of((0, 1, 2, 3), [gate(4, 0, 1)], (0, 1, 2, 3, 4), 4)
    with pytest.raises(TooFewRegistersError, match="needs 5 registers, and 4 exist"):
        allocate(unit, registers(4), effort=0)


@pytest.mark.parametrize("spare", [(), (9,), (8, 9)])
@pytest.mark.parametrize("pairs", [True, False])
def test_parallel_copies_are_sequenced_correctly(spare, pairs):
    random = Random(3)
    for _ in range(500):
        dests = random.sample(range(8), random.randint(1, 8))
        sources = random.choice([random.sample(dests, len(dests)), random.choices(range(8), k=8)])
        moves = dict(zip(dests, sources, strict=False))
        cells = {register: register for register in range(10)}
        for step in sequence(moves, spare, pairs):
            assert pairs or step[0] is not MoveKind.PAIR
            move(cells, Move(*step, None))
        assert [cells[r] for r in range(8)] == [moves.get(r, r) for r in range(8)]


@pytest.mark.parametrize(
    ("moves", "count"),
    [
        ({0: 2, 1: 3}, 1),
        ({0: 3, 1: 2}, 2),
        ({0: 1, 1: 0}, 3),
        ({0: 3, 2: 0, 3: 1}, 3),
        ({0: 2, 1: 3, 2: 0, 3: 1}, 3),
    ],
)
def test_the_cost_of_a_parallel_copy(moves, count):
    assert len(sequence(moves, (8, 9), pairs=True)) == count


def test_each_load_is_used_before_the_next_one():
    loads = [Instr(Role.LOAD, f"load{n}", (n, 9), (9,)) for n in (2, 3)]
    first, second = gate(4, 0, 2), gate(5, 1, 3)
    assert schedule([*loads, second, first], {4, 5, 9}, (), pairs=True) == [
        loads[0],
        first,
        loads[1],
        second,
    ]


@pytest.mark.parametrize("seed", range(20))
def test_scheduling_keeps_what_code_computes(seed):
    random = Random(seed)
    code, known = [], [0, 1, 2]
    for dest in range(4, 40):
        a, b = random.sample(known, 2)
        code.append(
            random.choice(
                [
                    gate(dest, a, b),
                    gate(dest, a, b, commutes=False)._replace(glued=bool(code)),
                    Instr(Role.LOAD, "load", (dest, 3), (3,)),
                    Instr(Role.EFFECT, "store", (dest,), (a, 3)),
                ]
            )
        )
        known.append(dest)

    def run(instructions):
        values, memory, flags = {v: v for v in range(4)}, 0, 0
        for instr in instructions:
            inputs = [values[use] for use in instr.uses]
            seen = (flags * instr.glued, memory * (instr.role is not Role.PURE))
            flags = hash((*inputs, *seen))
            values.update({d: hash((flags, d)) for d in instr.defs})
            memory = flags if instr.role is Role.EFFECT else memory
        return values

    ordered = schedule(
        code, kept=random.sample(known, 6), urgent=random.sample(known, 2), pairs=bool(seed % 2)
    )
    assert ordered != code
    assert run(ordered) == run(code)


def test_a_feistel_swap_rides_on_the_copy_that_the_round_needs_anyway():
    x, y, key, mixed, rotated, result = range(6)
    body = [
        Instr(Role.LABEL, "label", target="top"),
        Instr(Role.EFFECT, "load", (key,), times=9),
        gate(mixed, key, y, times=9),
        Instr(Role.PURE, "rotate", (rotated,), (x,), True, times=9),
        gate(result, rotated, mixed, times=9),
        Instr(Role.COPY, "", (x, y), (result, x), times=9),
        Instr(Role.BRANCH, "branch", target="top", payload=9, times=9),
    ]
    assert len(moves_in(allocate(unit_of((x, y), body, (x, y), 6), registers(6), 200))) == 1
