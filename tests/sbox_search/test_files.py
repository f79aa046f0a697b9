"""Saved results, users' circuits and the command line."""

import json
import signal
import subprocess
import sys
from random import Random

import pytest
from sbox_search_support import circuit_table, program_table, run_cli

import lwcgen.sbox_search as api
from lwcgen.errors import InputError
from lwcgen.sbox_search import Goal, Result, SBox, known_sbox, read_circuit, search

SMALL = SBox([0, 1, 3, 2])
PRESENT = known_sbox("present")
VERSION_1 = """{"generator": "lwcgen", "format": "sbox-result", "version": 1, "table": [0, 1, 3, 2],
"goal": {"cost": "avr", "gates": {"and": 1, "or": 1, "xor": 1, "not": 1}, "max_registers": 3,
"max_depth": null, "any_register": false, "free_complements": "none", "mask_difference": null},
"cost": 1, "lower_bound": 1, "found_by": "anneal", "bound_by": "sat", "seed": 4, "steps": 9,
"circuit": {"gates": [{"out": "t0", "op": "xor", "in": ["x0", "x1"]}], "outputs": ["t0", "x1"]},
"program": {"instructions": [["eor", "r0", "r1"]], "outputs": ["r0", "r1"]}}"""


def test_the_json_of_the_interface():
    data = json.loads(run_cli("search", "0 1 3 2", "--cost", "avr", "--json").stdout)
    assert (data["table"], data["cost"], data["lower_bound"]) == ([0, 1, 3, 2], 1, 1)
    assert data["program"] == {"instructions": [["eor", "r0", "r1"]], "outputs": ["r0", "r1"]}
    assert circuit_table(data["circuit"], 2) == [0, 1, 3, 2]


def test_inverse_and_the_summary():
    run = run_cli("search", "present", "--inverse", "--cost", "avr-pair", "--steps", 0, "--json")
    assert program_table(json.loads(run.stdout)["program"], 4) == list(PRESENT.inverse().table)
    text = run_cli("search", "present", "--cost", "avr-pair", "--timeout", 0).stdout
    assert "30, best found, at least" in text
    assert "Published: 32 (Bao et al.)" in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_result_opens_whole(tmp_path, encoding):
    (tmp_path / "r.json").write_text(VERSION_1, encoding)
    result = Result.load(tmp_path / "r.json")
    assert result.to_json().items() >= json.loads(VERSION_1).items()
    assert result.goal == Goal("avr", max_registers=3)


def test_damaged_results_are_refused_without_a_crash():
    random, refused = Random(1), 0
    junk = [None, -1, 2**70, 1.5, "", "r9", "t0", [], [[]], {}, {"a": 1}, True]
    for _ in range(1500):
        data = holder = json.loads(VERSION_1)
        key = random.choice(list(holder))
        while isinstance(holder[key], dict | list) and random.random() < 0.8:
            holder = holder[key]
            key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = random.choice(junk)
        try:
            result = Result.from_json(data)
        except InputError:
            refused += 1
        else:
            assert circuit_table(json.loads(result.dumps())["circuit"], 2) == list(
                result.sbox.table
            )
    assert refused > 500


@pytest.mark.parametrize(
    "text",
    [
        "y0 = x0 ^ x1\ny1 = x1\n",
        "\ufeff/* two\r\nlines */ uint8_t t = (x[0] | x[1]) & ~(x[0] & x[1]);"
        "y[0] = t;\r\ny[1] = x[1];",
        "X0 ^= X1  # in place\nY0 = X0\nY1 = not(NOT(x1))",
        "t0 = xnor(x0, x1)\ny0 = t0 ^ 1\ny1 = and(x1, x1)",
        "; a comment\n  EOR r0, r1 ; y0\n",
        '{"gates": [{"out": "sum", "op": "XOR", "in": ["x0", "x1"]}], "outputs": ["sum", "x1"]}',
        '{"program": {"instructions": [["eor", "r0", "r1"]], "outputs": ["r0", "r1"]}}',
        VERSION_1,
    ],
    ids=range(8),
)
def test_circuits_as_users_hold_them(tmp_path, text):
    (tmp_path / "c").write_bytes(text.encode())
    assert read_circuit(tmp_path / "c", SMALL).computes(SMALL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y0 = x0\ny1 = x1", "maps 0x2 to 0x2, and the table to 0x3"),
        ("y0 = x0 ^ x1", "never sets y1"),
        ("\ny0 = a ^ b", "line 2 of the circuit reads a before"),
        ("y0 = x0 + x1", "line 1 of the circuit is not an assignment"),
        ("y0 = print(x0)", "not an assignment"),
        ("y0 = " + "(" * 150 + "~" * 240 + "x0", "not an assignment"),
        ("eor r0, r1\nret", "line 2 of the program"),
        ("{", "not JSON"),
    ],
    ids=range(8),
)
def test_a_bad_circuit_is_refused_with_the_reason(tmp_path, text, message):
    (tmp_path / "c").write_text(text)
    run = run_cli("search", "0 1 3 2", "--improve", tmp_path / "c")
    assert (run.exit_code, message in run.stderr) == (2, True), run.stderr


@pytest.mark.parametrize("cost", ["gates", "avr"])
def test_a_printed_listing_can_be_improved(tmp_path, cost):
    first = search(PRESENT, cost, steps=0, fresh=True)
    (tmp_path / "c").write_text(str(first))
    options = ["--cost", cost, "--improve", tmp_path / "c", "--fresh", "--json", "--steps"]
    kept, improved = (
        json.loads(run_cli("search", "present", *options, n).stdout) for n in (0, 9000)
    )
    assert kept["found_by"] == "user"
    assert improved["cost"] < kept["cost"] <= first.cost


def test_saving_and_resuming_lose_nothing(tmp_path):
    saved, mine = tmp_path / "saved.json", tmp_path / "mine.json"
    run_cli("search", "gift", "--cost", "avr", "--max-registers", 6, "--steps", 500, "-o", saved)
    first, text = Result.load(saved), saved.read_text()
    mine.write_text("{}")
    for arguments, message in [
        (["gift", "-o", mine], "not generated by lwcgen"),
        (["gift", "--cost", "avr", "--max-registers", 6, "-o", saved], "Go on with --resume"),
        (["present", "--resume", saved], "another table or goal"),
        (["gift", "--resume", saved, "--cost", "avr-pair"], "another table or goal"),
    ]:
        assert message in run_cli("search", *arguments).stderr
    assert (mine.read_text(), saved.read_text()) == ("{}", text)
    run_cli("search", "gift", "--resume", saved, "--steps", 20_000)
    second = Result.load(saved)
    assert (second.goal, second.steps) == (first.goal, 20_500)
    assert second.cost <= first.cost


def test_ctrl_c_prints_and_saves_the_best(tmp_path):
    saved = tmp_path / "saved.json"
    arguments = ["sbox", "search", "ascon", "--fresh", "--timeout", "600", "--json", "-o", saved]
    with subprocess.Popen(
        [sys.executable, "-m", "lwcgen", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        next(line for line in process.stderr if "(anneal)" in line)
        process.send_signal(signal.SIGINT)
        printed, errors = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in errors) == (0, False)
    assert Result.from_json(json.loads(printed)) == Result.load(saved)
    assert Result.load(saved).found_by == "anneal"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search present --cost gate", "nearest is 'gates'"),
        ("search present --gates and,xorr", "nearest is 'xor'"),
        ("search present --gates nand=1.5", "whole number"),
        ("search present --cost avr --gates +nand", "Leave the gate set out"),
        ("search present --any-register", "Use avr or avr-pair"),
        ("search present --timeout nan", "from 0 up"),
        ("search present --jobs 0", "from 1 to"),
        ("search ascon --engine enumerate --fresh", "up to 4 inputs"),
        ("search 0,0,0,1 --inverse", "not a permutation"),
        ("search present --resume nowhere.json", "cannot read"),
        ("dimacs aes --at-most 100", "limit"),
        ("dimacs present --cost and-depth --at-most 3", "DIMACS export covers"),
    ],
)
def test_bad_options_get_one_clear_message(arguments, message):
    run = run_cli(*arguments.split())
    assert (run.exit_code, message in run.stderr) == (2, True), run.stderr


def test_dimacs_goes_to_standard_output_alone():
    lines = run_cli("dimacs", "pride", "--at-most", 3).stdout.splitlines()
    header, *clauses = (line for line in lines if not line.startswith("c "))
    assert header.split()[:2] == ["p", "cnf"]
    assert int(header.split()[3]) == len(clauses)


def test_the_public_names_resolve_and_the_catalogue_loads_no_solver():
    assert all(getattr(api, name).__name__ == name for name in api.__all__)
    script = (
        "import sys, lwcgen.sbox_search.catalogue;"
        "print({'numba', 'numpy', 'z3', 'pysat'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
