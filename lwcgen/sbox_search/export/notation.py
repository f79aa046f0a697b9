"""How each language spells a gate. The templates use these as filters."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from lwcgen.ir.circuit import Circuit, Gate

# C, Python and Verilog agree on these.
_INFIX = {
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "nand": "~({0} & {1})",
    "nor": "~({0} | {1})",
    "xnor": "~({0} ^ {1})",
    "andn": "{0} & ~{1}",
    "orn": "{0} | ~{1}",
}
_LATEX_OPERATORS = {"&": r"\land", "|": r"\lor", "^": r"\oplus", "~": r"\lnot "}


def infix(gate: Gate) -> str:
    return _INFIX[gate.op].format(*gate.operands)


def python(gate: Gate) -> str:
    """Python's ~ gives a negative number, so a complement is an XOR with `ones`."""
    complement = r"(\1 ^ ones)" if gate.op in ("andn", "orn") else r"\1 ^ ones"
    return re.sub(r"~(.*)", complement, infix(gate))


def latex(text: str) -> str:
    spelled = re.sub(r"[&|^~]", lambda match: _LATEX_OPERATORS[match[0]], text)
    return re.sub(r"\b([xyt])(\d+)", r"\1_{\2}", spelled)


def used_inputs(circuit: Circuit) -> list[int]:
    read = {*circuit.outputs, *(name for gate in circuit.gates for name in gate.operands)}
    return [bit for bit, name in enumerate(circuit.input_names) if name in read]


class StraightLine(NamedTuple):
    internal: list[str]
    statements: list[tuple[str, tuple[str, ...]]]


def straight_line(circuit: Circuit) -> StraightLine:
    """In NIST's gates. One that gives an output takes its name, and ANDN and ORN take two."""
    gates = {gate.out for gate in circuit.gates}
    names = {n: f"y{j}" for j, n in reversed(list(enumerate(circuit.outputs))) if n in gates}
    statements: list[tuple[str, tuple[str, ...]]] = []
    for gate in circuit.gates:
        op, wires = gate.op, [names.get(name, name) for name in (gate.out, *gate.operands)]
        if op in ("andn", "orn"):
            statements.append(("NOT", (f"n{gate.out[1:]}", wires[2])))
            op, wires[2] = op[:-1], f"n{gate.out[1:]}"
        statements.append((op.upper(), tuple(wires)))
    for j, name in enumerate(circuit.outputs):
        if names.get(name) != f"y{j}":
            statements.append(("EQUAL", (f"y{j}", names.get(name, name))))
    return StraightLine([own[0] for _, own in statements if own[0][0] != "y"], statements)


FILTERS: dict[str, Callable[..., Any]] = {
    "infix": infix,
    "python": python,
    "latex": latex,
    "used_inputs": used_inputs,
    "short": lambda number: f"{round(number, 2):g}",
}
