"""Exports are compiled and run with real tools on every input: cc, avr-gcc, simavr and iverilog."""

import json
import re
import runpy
import subprocess
from collections import defaultdict
from random import Random
from xml.etree import ElementTree

import pytest

from lwcgen.errors import InputError
from lwcgen.ir.circuit import GATE_FUNCTIONS, Circuit, Gate
from lwcgen.ir.sbox import SBox
from lwcgen.ir.sbox_program import Program
from lwcgen.sbox_search.construct import compact, term_by_term
from lwcgen.sbox_search.export import export_file, export_text
from lwcgen.sbox_search.export.rendering import EXPORT_FORMATS
from lwcgen.sbox_search.goal import DEFAULT_GATES, Goal
from lwcgen.sbox_search.known import known_sbox
from lwcgen.sbox_search.result import Result
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault


def constructed(sbox):
    return Result(sbox, Goal(), compact(sbox, DEFAULT_GATES, Random(0)))


def every_gate(seed):
    """A circuit with every kind of gate, one with equal operands, a dead one, and masks."""
    random, names, gates = Random(seed), ["x0", "x1", "x2", "x3"], []
    for op in random.sample(list(GATE_FUNCTIONS), len(GATE_FUNCTIONS)):
        operands = random.sample([names[-1], random.choice(names[:4])], 2)
        gates.append(Gate(f"t{len(gates)}", op, (names[-1],) if op == "not" else tuple(operands)))
        names.append(gates[-1].out)
    gates += [Gate("t9", "nand", ("x1", "x1")), Gate("t10", "or", ("t9", "x0"))]
    circuit = Circuit(tuple(gates), 4, ("t8", "t7", "t6", "t5", "t3", "t2", "t1", "t9"), 5, 0x92)
    return Result(circuit.sbox(), Goal(gates=[*GATE_FUNCTIONS], free_complements="both"), circuit)


def with_program():
    circuit = Circuit((Gate("t0", "and", ("x0", "x1")),), 2, ("t0", "x0"))
    program = Program((("mov", 40, 0), ("and", 40, 1)), 2, (40, 0))
    return Result(circuit.sbox(), Goal("avr-pair", any_register=True), circuit, program)


def wires(*outputs):
    circuit = Circuit((), 3, outputs)
    return Result(circuit.sbox(), Goal(), circuit)


RESULTS = {
    "present": constructed(known_sbox("present")),
    "four_to_one": constructed(SBox([y & 1 for y in known_sbox("prince").table])),
    "three_to_three": constructed(known_sbox("sea")),
    "five_to_five": constructed(known_sbox("ascon")),
    "six_to_four": Result(
        known_sbox("des-s1"), Goal(), term_by_term(known_sbox("des-s1"), DEFAULT_GATES)
    ),
    "constant_repeated_and_input": wires("1", "x2", "0", "x2", "x0"),
    "all_constant": wires("0", "1"),
    "every_gate_a": every_gate(1),
    "every_gate_b": every_gate(2),
    "with_program": with_program(),
}
WITH_AES = RESULTS | {"aes": constructed(known_sbox("aes"))}


def expected(result):
    circuit, table = result.circuit, result.sbox.table
    return [table[x ^ circuit.input_mask] ^ circuit.output_mask for x in range(len(table))]


def transpose(words, width):
    return [sum((word >> j & 1) << i for i, word in enumerate(words)) for j in range(width)]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def check_printed(output):
    printed = defaultdict(list)
    for name, value in map(str.split, output.splitlines()):
        printed[name].append(int(value))
    assert printed == {name: expected(result) for name, result in WITH_AES.items()}


@pytest.mark.parametrize(("suffix", "word"), [("c", "uint64_t"), ("h", "uint8_t")])
def test_c(tmp_path, suffix, word):
    lines = ["#include <stdio.h>"]
    for name, result in WITH_AES.items():
        export_file(result, tmp_path / f"{name}.{suffix}", symbol=name)
        lines.append(f'#include "{name}.{suffix}"')
    lines.append("int main(void) { SBOX_WORD p[8]; unsigned x, y, bit;")
    for name, result in WITH_AES.items():
        # In place, with every lane the same, so each word must come out all 0s or all 1s.
        lines.append(
            f"""for (x = 0; x < {len(result.sbox.table)}; x++) {{
                for (bit = 0; bit < 8; bit++) p[bit] = x >> bit & 1 ? (SBOX_WORD)-1 : 0;
                {name}(p, p);
                for (y = bit = 0; bit < {result.sbox.outputs}; bit++)
                    y |= p[bit] == (SBOX_WORD)-1 ? 1u << bit : p[bit] ? 999u : 0u;
                printf("{name} %u\\n", y);
            }}"""
        )
    (tmp_path / "main.c").write_text("\n".join([*lines, "return 0; }\n"]))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
    run(tmp_path, "cc", *strict, f"-DSBOX_WORD={word}", "main.c", "-o", "main")
    check_printed(run(tmp_path, "./main"))


def test_verilog(tmp_path):
    declarations, loops = [], []
    for name, result in WITH_AES.items():
        export_file(result, tmp_path / f"{name}.v", symbol=name)
        sbox = result.sbox
        declarations.append(
            f"reg [{sbox.inputs - 1}:0] x_{name}; wire [{sbox.outputs - 1}:0] y_{name};"
            f"{name} u_{name}(.x(x_{name}), .y(y_{name}));"
        )
        loops.append(
            f"for (i = 0; i < {len(sbox.table)}; i = i + 1) begin "
            f'x_{name} = i; #1 $display("{name} %0d", y_{name}); end'
        )
    bench = ["module bench; integer i;", *declarations, "initial begin", *loops, "end endmodule"]
    (tmp_path / "bench.v").write_text("\n".join(bench))
    sources = [f"{name}.v" for name in ("bench", *WITH_AES)]
    run(tmp_path, "iverilog", "-g2001", "-Wall", "-o", "bench", *sources)
    check_printed(run(tmp_path, "vvp", "bench"))


@pytest.mark.parametrize("name", WITH_AES)
def test_python(tmp_path, name):
    result, path = WITH_AES[name], tmp_path / "exported.py"
    export_file(result, path, symbol="f")
    module, size = runpy.run_path(str(path)), len(result.sbox.table)
    assert module["TABLE"] == result.sbox.table
    planes = module["f"](*transpose(range(size), result.sbox.inputs), ones=(1 << size) - 1)
    assert list(planes) == transpose(expected(result), result.sbox.outputs)


def check_avr(results, format, part_name, **options):
    """Runs every input, and checks the calling convention and that no other memory changes."""
    part, width, random = find_part(part_name), 2 if format == "avr-pair" else 1, Random(0)
    sources = {f"{n}.S": export_text(r, format, symbol=n, **options) for n, r in results.items()}
    offset, kept = 7, [1, *range(2, 18), 28, 29]

    def packed(values, bits):
        return b"".join(plane.to_bytes(width, "little") for plane in transpose(values, bits))

    with simulate(link(sources, part), part) as machine:
        for name, result in results.items():
            sbox, table = result.sbox, expected(result)
            for first in range(0, len(table), 8 * width):
                lanes = [(first + lane) % len(table) for lane in range(8 * width)]
                registers, ram = (bytearray(random.randbytes(n)) for n in (32, part.ram_bytes))
                registers[1], registers[24:26] = 0, (part.ram_start + offset).to_bytes(2, "little")
                ram[offset : offset + width * sbox.inputs] = packed(lanes, sbox.inputs)
                top = part.ram_start + part.ram_bytes - 1
                outcome = machine.run(Call(name, bytes(registers), bytes(ram), top))
                outputs = packed([table[x] for x in lanes], sbox.outputs)
                ram[offset : offset + len(outputs)] = outputs
                assert (outcome.fault, outcome.stack_pointer) == (Fault.NONE, top), name
                assert outcome.ram[:-40] == ram[:-40], name
                assert [outcome.registers[r] for r in kept] == [registers[r] for r in kept], name


@pytest.mark.parametrize(("format", "part"), [("avr", "attiny85"), ("avr-pair", "atmega128")])
def test_avr(format, part):
    check_avr(RESULTS, format, part)


@pytest.mark.parametrize("format", ["avr", "avr-pair"])
def test_avr_in_chosen_registers(format):
    check_avr(
        {"f": RESULTS["present"]}, format, "atmega328p", registers=[0, 28, 24, *range(2, 18, 2)]
    )
    text = export_text(RESULTS["with_program"], format, registers=[4, 2, 16])
    assert ("movw  r16, r4" if format == "avr-pair" else "mov   r16, r4") in text


def test_pair_takes_as_many_instructions_as_the_search_counted():
    result = RESULTS["with_program"]
    assert f"The S-box: {result.cost} instructions" in export_text(result, "avr-pair")


@pytest.mark.parametrize("name", WITH_AES)
def test_dot_graph_computes_the_table(name):
    result = WITH_AES[name]
    text, size = export_text(result, "dot"), len(result.sbox.table)
    ones, arriving = (1 << size) - 1, defaultdict(list)
    values = {f"x{i}": plane for i, plane in enumerate(transpose(range(size), 8))}
    values |= {"0": 0, "1": ones}
    labels = dict(re.findall(r'(t\d+) \[label="(\w+)"', text))
    for tail, head, ring in re.findall(r"(\w+) -> (\w+)( \[arrowhead=odot)?", text):
        arriving[head].append(values[tail] ^ (ones if ring else 0))
        function = GATE_FUNCTIONS[labels.get(head, "and").lower()]
        values[head] = function(arriving[head][0], arriving[head][-1]) & ones
    outputs = [values[f"y{bit}"] for bit in range(result.sbox.outputs)]
    assert transpose(outputs, size) == expected(result)


@pytest.mark.parametrize("name", RESULTS)
def test_latex_equations_compute_the_table(name):
    result = RESULTS[name]
    equations = re.findall(r"\[l\]\{\$(.*)\$\}", export_text(result, "latex"))
    program = re.sub(r"_\{(\d+)\}", r"\1", "\n".join(equations))
    for command, operator in {"land": "&", "lor": "|", "oplus": "^", "lnot": "~"}.items():
        program = program.replace(f"\\{command}", operator)
    for x, y in enumerate(expected(result)):
        values = {f"x{i}": x >> i & 1 for i in range(8)}
        exec(program, values)
        assert sum((values[f"y{j}"] & 1) << j for j in range(result.sbox.outputs)) == y


@pytest.mark.parametrize("name", RESULTS)
def test_svg_shows_every_gate_and_port_inside_its_frame(name):
    result = RESULTS[name]
    svg = ElementTree.fromstring(export_text(result, "svg"))
    labels = " ".join(text.text for text in svg.findall("{*}text"))
    ports = [*result.circuit.input_names, *(f"y{j}" for j in range(result.sbox.outputs))]
    assert sorted(re.findall(r"[xy]\d", labels)) == ports
    circles = [
        [float(c.get(key)) for key in ("cx", "cy", "r")] for c in svg.findall(".//{*}circle")
    ]
    left, top, width, height = map(float, svg.get("viewBox").split())
    assert all(left < x < left + width and top < y < top + height for x, y, _ in circles)
    two_input_gates = re.findall(r"t\d+ = .*[&|^]", export_text(result, "verilog"))
    assert sum(radius > 10 for _, _, radius in circles) == len(two_input_gates)


def test_json_loads_again():
    for result in RESULTS.values():
        assert Result.from_json(json.loads(export_text(result, "json"))) == result


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_file_states_the_bit_order_and_masks(tmp_path, format):
    export_file(RESULTS["every_gate_a"], tmp_path / "out", format)
    text = (tmp_path / "out").read_text()
    assert "x0 and y0 are the least significant" in text
    assert "S(x ^ 0x5) ^ 0x92" in text or '"input_mask": 5' in text


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("verilgo", {}, "nearest is 'verilog'"),
        ("c", {"symbol": "a; b"}, "cannot name a function"),
        ("verilog", {"symbol": "module"}, "reserved word"),
        ("python", {"registers": [2]}, "has no registers"),
        ("avr", {"registers": [2, 30]}, "r0 to r29"),
        ("avr", {"registers": [2, 2]}, "listed twice"),
        ("avr-pair", {"registers": [3]}, "even registers"),
        ("avr", {"registers": [2, 3, 4, 5]}, "--max-registers 4"),
    ],
)
def test_bad_request_is_refused(format, options, message):
    with pytest.raises(InputError, match=message):
        export_text(RESULTS["present"], format, **options)
