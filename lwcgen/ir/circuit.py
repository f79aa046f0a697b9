"""A circuit of one- and two-input gates."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.sbox import SBox, tabulate
from lwcgen.support.arguments import with_integers

MAX_GATES = 20_000
MAX_WIRES = 64
"""On each side. Only a linear map has more than an S-box."""
CONSTANTS = ("0", "1")

# On Python's signed integers, so the caller masks the result.
GATE_FUNCTIONS: Mapping[str, Callable[[int, int], int]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "not": lambda a, _: ~a,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn": lambda a, b: a & ~b,
    "orn": lambda a, b: a | ~b,
}
LINEAR_GATES = frozenset({"xor", "xnor", "not"})
INVERTERS = frozenset({"not", "nand", "nor"})  # Each complements a wire given as both operands.

_GATE_NAME = re.compile(r"t(0|[1-9][0-9]{0,5})")


@dataclass(frozen=True)
class Gate:
    """`out = op(*operands)`. `andn` and `orn` complement their second operand."""

    out: str
    op: str
    operands: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.out} = {self.op}({', '.join(self.operands)})"


@dataclass(frozen=True)
class Circuit:
    """An S-box as gates. It computes `S(x ^ input_mask) ^ output_mask`.

    Inputs are named x0, x1, ... and gates t0, t1, ...; a gate reads inputs and earlier gates. An
    output is an input, a gate, "0" or "1".
    """

    gates: tuple[Gate, ...]
    inputs: int
    outputs: tuple[str, ...]
    input_mask: int = 0
    output_mask: int = 0

    def __post_init__(self) -> None:
        with_integers(self, "inputs", "input_mask", "output_mask")
        if not (1 <= self.inputs <= MAX_WIRES and 1 <= len(self.outputs) <= MAX_WIRES):
            raise InputError(f"a circuit needs 1 to {MAX_WIRES} inputs and outputs.")
        if len(self.gates) > MAX_GATES:
            raise InputError(f"the circuit has {len(self.gates)} gates; the limit is {MAX_GATES}.")
        if self.input_mask >> self.inputs or self.output_mask >> len(self.outputs):
            raise InputError("a mask of the circuit is wider than its inputs or outputs.")
        defined = set(self.input_names)
        for gate in self.gates:
            if gate.op not in GATE_FUNCTIONS:
                raise unknown_choice("gate", gate.op, GATE_FUNCTIONS)
            if gate.out in defined or not _GATE_NAME.fullmatch(gate.out):
                raise InputError(
                    f"{gate.out[:20]!r} cannot name this gate. Use t0, t1, ..., each once."
                )
            if len(gate.operands) != (arity := 1 if gate.op == "not" else 2):
                raise InputError(f"the {gate.op} gate {gate.out} needs {arity} operand(s).")
            _require_defined(gate.operands, defined)
            defined.add(gate.out)
        _require_defined(self.outputs, defined.union(CONSTANTS))

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(f"x{i}" for i in range(self.inputs))

    @property
    def and_count(self) -> int:
        """The number of gates that are not XOR, XNOR or NOT."""
        return sum(gate.op not in LINEAR_GATES for gate in self.gates)

    @property
    def depth(self) -> int:
        """The most gates on a path from an input to an output, NOT included."""
        return self._depth(())

    @property
    def and_depth(self) -> int:
        """The most nonlinear gates on such a path."""
        return self._depth(LINEAR_GATES)

    def _depth(self, free: Container[str]) -> int:
        levels = dict.fromkeys((*self.input_names, *CONSTANTS), 0)
        for gate in self.gates:
            levels[gate.out] = (gate.op not in free) + max(levels[name] for name in gate.operands)
        return max(levels[name] for name in self.outputs)

    def signals(self, inputs: Sequence[int], ones: int) -> dict[str, int]:
        """The word on every named wire, for bitsliced input words; `ones` has every lane set."""
        values = {"0": 0, "1": ones, **dict(zip(self.input_names, inputs, strict=True))}
        simulate(self.gates, values, ones)
        return values

    def run(self, inputs: Sequence[int], ones: int) -> tuple[int, ...]:
        """The output words for bitsliced input words."""
        values = self.signals(inputs, ones)
        return tuple(values[name] for name in self.outputs)

    def sbox(self) -> SBox:
        """The S of `S(x ^ input_mask) ^ output_mask`, found by running on every input."""
        return tabulate(self.run, self.inputs, self.input_mask, self.output_mask)

    def computes(self, sbox: SBox) -> bool:
        return self.sbox() == sbox

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "gates": [
                {"out": gate.out, "op": gate.op, "in": list(gate.operands)} for gate in self.gates
            ],
            "outputs": list(self.outputs),
        }
        if self.input_mask or self.output_mask:
            data |= {"input_mask": self.input_mask, "output_mask": self.output_mask}
        return data

    @classmethod
    def from_json(cls, data: Any, inputs: int) -> "Circuit":
        """Reads a circuit whose gates may have any names, and renames them t0, t1, ..."""
        try:
            names = {name: name for name in (*CONSTANTS, *(f"x{i}" for i in range(inputs)))}
            gates = []
            for index, gate in enumerate(data["gates"]):
                _require_defined(gate["in"], names)
                if gate["out"] in names:
                    raise InputError(f"the circuit defines {gate['out'][:20]!r} twice.")
                operands = tuple(names[name] for name in gate["in"])
                names[gate["out"]] = f"t{index}"
                gates.append(Gate(f"t{index}", gate["op"].lower(), operands))
            _require_defined(data["outputs"], names)
            return cls(
                tuple(gates),
                inputs,
                tuple(names[name] for name in data["outputs"]),
                data.get("input_mask", 0),
                data.get("output_mask", 0),
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(
                'the circuit is malformed. Write it as {"gates": [{"out": "t0", "op": "xor", '
                '"in": ["x0", "x1"]}], "outputs": ["t0", "x1"]}.'
            ) from None

    def __str__(self) -> str:
        outputs = (f"y{j} = {name}" for j, name in enumerate(self.outputs))
        return "\n".join((*map(str, self.gates), *outputs))


def simulate(gates: Sequence[Gate], values: dict[str, int], ones: int) -> None:
    """Runs the gates on bitsliced words, and adds each one's result to `values`."""
    for gate in gates:
        first, last = values[gate.operands[0]], values[gate.operands[-1]]
        values[gate.out] = GATE_FUNCTIONS[gate.op](first, last) & ones


def _require_defined(names: Sequence[str], defined: Container[str]) -> None:
    for name in names:
        if name not in defined:
            raise InputError(
                f"the circuit reads {name[:20]!r}, which is not an input or an earlier gate."
            )
