"""`lwcgen linear`, checked by an evaluator that shares nothing with it."""

import json
import runpy
import shlex
import subprocess
from pathlib import Path
from random import Random

import pytest
from command_line import lwcgen

from lwcgen.ir.linear import Linear
from lwcgen.linear_search.circuits import LinearResult, catalogue, export_text, search
from lwcgen.linear_search.circuits.matrices import KNOWN, read_matrix
from lwcgen.sbox_search.export.rendering import EXPORT_FORMATS

SMALL = "1100\n0111\n1001\n0110\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.txt").write_text(SMALL)


def rows_of(data):
    wires = {"0": set()} | {f"x{n}": {n} for n in range(data["inputs"])}
    for gate in data["circuit"]["gates"]:
        assert gate["op"] == "xor"
        wires[gate["out"]] = wires[gate["in"][0]] ^ wires[gate["in"][1]]
    sums = [wires[name] for name in data["circuit"]["outputs"]]
    if "program" in data:
        registers = {f"r{n}": {n} for n in range(data["inputs"])}
        for _, dest, source in data["program"]["instructions"]:
            registers[dest] = registers[dest] ^ registers[source]
        assert [registers[name] for name in data["program"]["outputs"]] == sums
    return [[int(n in own) for n in range(data["inputs"])] for own in sums]


def random_rows(random, rows, columns, density):
    return [[int(random.random() < density) for _ in range(columns)] for _ in range(rows)]


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 64), (6, 5), (12, 20), (64, 3), (64, 64)])
@pytest.mark.parametrize("cost", ["xor", "depth"])
def test_random_matrices_get_right_circuits(shape, cost):
    random = Random(1)
    for density in (0.1, 0.5):
        rows = random_rows(random, *shape, density)
        first, result = (search(rows, cost, steps=steps) for steps in (0, 20_000))
        assert rows_of(result.to_json()) == rows
        assert result.lower_bound <= result.cost <= first.cost
        assert cost == "xor" or result.verdict == "proved minimal"


@pytest.mark.parametrize("size", [1, 2, 7, 16, 64])
def test_invertible_matrices_are_applied_in_place(size):
    random, rows = Random(size), [[int(i == j) for j in range(size)] for i in range(size)]
    for a, b in (random.sample(range(size), 2) for _ in range(2 * size * (size > 1))):
        rows[a] = [x ^ y for x, y in zip(rows[a], rows[b], strict=True)]
    random.shuffle(rows)
    result = search(rows, "in-place", steps=400_000)
    assert rows_of(result.to_json()) == rows
    assert result.cost <= 2.2 * size


def test_mix_columns_in_any_order_of_rows_and_columns():
    random, matrix = Random(2), KNOWN["aes-mixcolumns"]
    assert matrix(int.from_bytes(bytes.fromhex("db135345"), "little")) == 0xBCA14D8E
    before, after = (Linear.permutation(random.sample(range(32), 32)) for _ in range(2))
    one, three = (search(after @ matrix @ before, steps=4_000_000, jobs=jobs) for jobs in (1, 3))
    assert one == three
    assert one.cost <= 92


def test_stored_circuits_load_and_a_command_finds_its_circuit_again():
    assert all(catalogue.entries(matrix) for matrix in KNOWN.values())
    command, stored = next(iter(catalogue.entries(KNOWN["clefia-m0"]).items()))
    again = json.loads(lwcgen(*shlex.split(command)[1:], "--json").stdout)
    assert LinearResult.from_json(again).circuit == stored.circuit
    assert command in lwcgen("linear", "catalogue").stdout


def test_a_search_is_saved_resumed_and_never_lost():
    arguments = ("linear", "search", "aes-mixcolumns", "--fresh")
    lwcgen(*arguments, "--max-depth", 5, "--steps", 1000, "-o", "saved.json")
    first = LinearResult.load("saved.json")
    assert "--resume" in lwcgen(*arguments, "--max-depth", 5, "-o", "saved.json", status=2).stderr
    assert "(anneal)" in lwcgen(*arguments, "--resume", "saved.json", "--steps", 400_000).stderr
    second = LinearResult.load("saved.json")
    assert (second.steps, second.max_depth) == (401_000, 5)
    assert second.cost < first.cost


def test_ctrl_c_keeps_the_best():
    def interrupt(progress):
        if progress.best.found_by == "anneal":
            raise KeyboardInterrupt

    assert search("aes-mixcolumns", fresh=True, timeout=600, on_progress=interrupt).cost < 108


def test_exports_compute_the_matrix():
    lwcgen("linear", "search", "small.txt", "--cost", "in-place", "--steps", 1, "-o", "saved.json")
    for name in ("f.py", "f.c", "f.v", "f.S"):
        lwcgen("linear", "export", "saved.json", "-o", name)
    assert runpy.run_path("f.py")["linear"](1, 2, 4, 8) == (3, 14, 9, 6)
    for command in ("cc -Wall -Werror -c f.c", "iverilog f.v", "avr-gcc -mmcu=atmega128 -c f.S"):
        subprocess.run(command.split(), check=True)
    wide = search("aes-mixcolumns", timeout=0)
    for format in EXPORT_FORMATS:
        assert "S-box" not in export_text(search("small.txt", steps=1), format)
        assert format.startswith("avr") or "1" * 2 + "0" * 6 in export_text(wide, format)


@pytest.mark.parametrize(
    "text",
    [
        "1 1 0 0\r\n0 1 1 1\r\n1 0 0 1\r\n0 1 1 0\r\n\r\n",
        "My matrix\n1;1;0;0\n0;1;1;1\n1;0;0;1\n0;1;1;0",
        "1\n4 4\n" + SMALL,
        "x0,x1,x2,x3\n" + SMALL.replace("0", "0.0e+00 ").replace("1", "1.00 "),
        "M = [[1, 1, 0, 0], [0, 1, 1, 1],\n [1, 0, 0, 1], [0, 1, 1, 0]]  # rows",
        "[1 1 0 0]\n[0 1 1 1]\n[1 0 0 1]\n[0 1 1 0]",
    ],
)
def test_a_matrix_reads_as_people_write_it(text):
    assert read_matrix(text) == read_matrix(SMALL)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("110\n01\n101\n", "", "row 2 of the matrix has 2 entries"),
        ("11\n011\n101\n", "", "row 1 of the matrix has 2 entries"),
        ("1 1\n0 2\n", "", "row 2 of the matrix has '2'"),
        ("O11\n011\n101\n", "", "row 1 of the matrix has 'O'"),
        ("NaN,1,1\n0,1,1\n", "", "row 1 of the matrix has 'N'"),
        ("#REF!,1,1\n0,1,1\n", "", "row 1 of the matrix has '#'"),
        ("1x11\n0111\n", "", "row 1 of the matrix has 'x'"),
        ("1" * 65, "", "limit is 64 by 64"),
        ("1\n" * 65, "", "limit is 64 by 64"),
        ("# nothing\n", "", "empty"),
        ("11\n11\n", "--cost in-place", "inverse"),
        ("111\n", "--max-depth 1", "depth under 2"),
        (SMALL, "--resume m.txt", "not JSON"),
    ],
)
def test_bad_input_gets_one_message(text, options, message):
    Path("m.txt").write_text(text)
    result = lwcgen("linear", "search", "m.txt", *options.split(), status=2)
    assert message in result.stderr
    assert len(result.output.splitlines()) == 1
