import json
from operator import xor
from random import Random

import pytest

from lwcgen.ir.field import matrix_map, multiply
from lwcgen.ir.linear import Linear
from lwcgen.kernels.search_linear import wanted_programs
from lwcgen.linear_search import catalogue, searching
from lwcgen.linear_search.blocks import split
from lwcgen.linear_search.direct import direct_program
from lwcgen.linear_search.field_programs import field_program
from lwcgen.linear_search.masked_search import search_masked
from lwcgen.linear_search.program import ByteProgram
from lwcgen.linear_search.searching import search

ENTRIES = {entry["name"]: entry for entry in json.loads(catalogue.PATH.read_text())["entries"]}


def program_of(entry):
    return ByteProgram.from_text(entry["inputs"], entry["program"], entry["outputs"])


def random_map(random, size):
    def column(bit):
        sparse = [1 << random.randrange(8 * size) for _ in range(random.randint(0, 2))]
        return random.choice([sum(set(sparse)), 1 << bit, 1 << (bit + 8) % (8 * size)])

    return Linear(tuple(map(column, range(8 * size))), 8 * size)


def test_direct_programs_compute_any_map_part_by_part():
    random = Random(0)
    for _ in range(300):
        size = random.randint(1, 4)
        linear, x = random_map(random, size), random.getrandbits(8 * size)
        result = {}
        for part in split(linear, keep_order=random.random() < 0.5):
            program = direct_program(part.linear)
            assert program.linear == part.linear
            y = program.linear(sum((x >> 8 * b & 0xFF) << 8 * n for n, b in enumerate(part.inputs)))
            result |= {byte: y >> 8 * n & 0xFF for n, byte in enumerate(part.outputs)}
        assert sum(value << 8 * byte for byte, value in result.items()) == linear(x)


def test_the_catalogue_holds_what_the_kernels_need():
    wanted = wanted_programs()
    assert ENTRIES.keys() == wanted.keys()
    for name, (linear, in_place) in wanted.items():
        program = program_of(ENTRIES[name])
        assert (program.linear, program.cost) == (linear, ENTRIES[name]["cost"])
        assert program.in_place or not in_place


@pytest.mark.parametrize(
    "name", ["prince/interleaved/pack-the-state-into-bit-planes/0", "prince/tables/m-layer/0"]
)
def test_a_stored_command_finds_its_program_again(name):
    *_, effort, _, seed = ENTRIES[name]["command"].split()
    assert search(*wanted_programs()[name], int(effort), int(seed)) == program_of(ENTRIES[name])


@pytest.mark.parametrize("masked", [False, True])
def test_searches_find_programs_as_short_as_those_that_made_the_maps(masked):
    random = Random(1)
    for seed in range(6):
        pairs = [tuple(random.sample(range(4), 2)) for _ in range(5)]
        ops = [("xor", pair) for pair in pairs]
        if masked:
            ops[2:2] = [("mov", (4, 0)), ("and", (4, 0x3C)), ("xor", (1, 4))]
        known = ByteProgram(4, tuple(ops), (0, 1, 2, 3))
        found = search(known.linear, True, 200, seed)
        assert found.in_place
        assert found.linear == known.linear
        assert found.cost <= known.cost


@pytest.mark.parametrize("size", [2, 3, 4])
def test_masked_maps_get_right_programs_in_place_or_not(size):
    random = Random(size)
    for seed in range(4):
        ops = []
        for _ in range(3):
            a, b = random.sample(range(size), 2)
            mask = random.randrange(1, 255)
            ops += [("xor", (b, a)), ("mov", (4, a)), ("and", (4, mask)), ("xor", (b, 4))]
        linear = ByteProgram(size, tuple(ops), tuple(range(size))).linear
        fixed, free = (search_masked(linear, in_place, 3, seed) for in_place in (True, False))
        assert fixed.linear == free.linear == linear
        assert fixed.in_place
        assert free.cost <= fixed.cost


def test_field_programs_compute_matrices_whose_rows_add_up_to_one():
    random = Random(0)
    for _ in range(12):
        modulus, row = random.choice([0x11B, 0x11D]), [random.randrange(16) for _ in range(3)]
        row.append(1 ^ row[0] ^ row[1] ^ row[2])
        entry = random.choice([lambda i, j: (j - i) % 4, xor])
        linear = matrix_map([[row[entry(i, j)] for j in range(4)] for i in range(4)], modulus)
        program, column = field_program(linear), bytearray(random.randbytes(4))
        expected = linear(int.from_bytes(column, "little")).to_bytes(4, "little")
        for target, factors in program.updates:
            for factor, byte in zip(factors, bytes(column), strict=True):
                column[target] ^= multiply(factor, byte, program.modulus)
        assert column == expected
    assert field_program(random_map(random, 4)) is None


def test_a_new_layer_gets_the_same_program_with_any_cache(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("LWCGEN_CACHE", str(tmp_path))
    caplog.set_level("INFO", "lwcgen")
    linear = Linear.of(lambda x: (x ^ x << 8 ^ x << 16 ^ x << 24) & 0xFFFFFFFF ^ x >> 24 << 8, 32)

    def afresh():
        searching.searched_program.cache_clear()
        searching._first_use.cache_clear()
        caplog.clear()
        return searching.searched_program(linear, False), "Searching" in caplog.text

    program, has_searched = afresh()
    assert has_searched and program.linear == linear
    assert program.cost < direct_program(linear).cost
    assert afresh() == (program, False)
    (path,) = tmp_path.glob("linear/*")
    for damage in (json.dumps([program.to_text(), "0 0 0 0"]), "[1]", "{"):
        path.write_text(damage)
        assert afresh() == (program, True)
