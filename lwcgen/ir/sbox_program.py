"""A two-operand program for an S-box, as AVR runs it on bitsliced registers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lwcgen.errors import InputError
from lwcgen.ir.circuit import MAX_WIRES, Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import SBox, tabulate
from lwcgen.support.arguments import with_integers

Instruction = tuple[str, int, int | None]
"""`(op, dest, source)`; the source of `com` is None."""

OPERATIONS = ("and", "or", "eor", "com", "mov")
MAX_REGISTERS = 4096


@dataclass(frozen=True)
class Program:
    """An S-box as instructions. It computes `S(x ^ input_mask) ^ output_mask`.

    xi starts in register i and yj ends in register `outputs[j]`. Other registers start with any
    value, and only `eor r, r`, which clears one, may read it before it is written.
    """

    instructions: tuple[Instruction, ...]
    inputs: int
    outputs: tuple[int, ...]
    input_mask: int = 0
    output_mask: int = 0

    def __post_init__(self) -> None:
        with_integers(self, "inputs", "input_mask", "output_mask")
        if not (1 <= self.inputs <= MAX_WIRES and 1 <= len(self.outputs) <= MAX_WIRES):
            raise InputError(f"a program needs 1 to {MAX_WIRES} inputs and outputs.")
        if self.input_mask >> self.inputs or self.output_mask >> len(self.outputs):
            raise InputError("a mask of the program is wider than its inputs or outputs.")
        written = set(range(self.inputs))
        for op, dest, source in self.instructions:
            if op not in OPERATIONS or (source is None) != (op == "com"):
                raise InputError(
                    f"{op[:20]!r} with these operands is not an instruction. "
                    "Use and, or, eor or mov with two registers, or com with one."
                )
            if not 0 <= dest < MAX_REGISTERS:
                raise InputError(f"r{dest} is not a register from r0 to r{MAX_REGISTERS - 1}.")
            _require_written(_reads((op, dest, source)), written)
            written.add(dest)
        _require_written(self.outputs, written)

    @property
    def registers(self) -> int:
        """How many registers it uses, the inputs' included."""
        return len({*range(self.inputs), *(dest for _, dest, _ in self.instructions)})

    @property
    def copies(self) -> int:
        return sum(op == "mov" for op, _, _ in self.instructions)

    @property
    def cost(self) -> int:
        """The `avr` cost: instructions, copies included."""
        return len(self.instructions)

    @property
    def pair_cost(self) -> int:
        """The `avr-pair` cost of two register sets side by side: 2 an operation, 1 a MOVW."""
        return 2 * self.cost - self.copies

    @property
    def in_place(self) -> bool:
        """Whether every yj ends in register j."""
        return self.outputs == tuple(range(len(self.outputs)))

    def run(self, inputs: Sequence[int], ones: int) -> tuple[int, ...]:
        """The output words for bitsliced input words; `ones` has every lane set."""
        values = dict(enumerate(inputs))
        for op, dest, source in self.instructions:
            if source is None:
                values[dest] ^= ones
            elif op == "mov":
                values[dest] = values[source]
            elif op == "and":
                values[dest] &= values[source]
            elif op == "or":
                values[dest] |= values[source]
            else:
                values[dest] = 0 if dest == source else values[dest] ^ values[source]
        return tuple(values[register] for register in self.outputs)

    def sbox(self) -> SBox:
        """The S of `S(x ^ input_mask) ^ output_mask`, found by running on every input."""
        return tabulate(self.run, self.inputs, self.input_mask, self.output_mask)

    def computes(self, sbox: SBox) -> bool:
        return self.sbox() == sbox

    def circuit(self) -> Circuit:
        """The same computation as gates, without the copies."""
        builder = Builder(self.inputs, share=False)
        values = {i: f"x{i}" for i in range(self.inputs)}
        for op, dest, source in self.instructions:
            if source is None:
                values[dest] = builder.gate("not", values[dest])
            elif op == "mov":
                values[dest] = values[source]
            elif op == "eor" and dest == source:
                values[dest] = "0"
            else:
                values[dest] = builder.gate(op.replace("eor", "xor"), values[dest], values[source])
        outputs = [values[register] for register in self.outputs]
        return builder.finish(outputs, self.input_mask, self.output_mask)

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "instructions": [
                [op, f"r{dest}"] if source is None else [op, f"r{dest}", f"r{source}"]
                for op, dest, source in self.instructions
            ],
            "outputs": [f"r{register}" for register in self.outputs],
        }
        if self.input_mask or self.output_mask:
            data |= {"input_mask": self.input_mask, "output_mask": self.output_mask}
        return data

    @classmethod
    def from_json(cls, data: Any, inputs: int) -> "Program":
        try:
            return cls(
                tuple(_instruction(*fields) for fields in data["instructions"]),
                inputs,
                tuple(_register(name) for name in data["outputs"]),
                data.get("input_mask", 0),
                data.get("output_mask", 0),
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(
                'the program is malformed. Write it as {"instructions": [["eor", "r0", "r1"]], '
                '"outputs": ["r0", "r1"]}.'
            ) from None

    def __str__(self) -> str:
        return "\n".join(
            f"{op:<4}r{dest}" + ("" if source is None else f", r{source}")
            for op, dest, source in self.instructions
        )


def _reads(instruction: Instruction) -> tuple[int, ...]:
    op, dest, source = instruction
    if source is None:
        return (dest,)
    if op == "mov":
        return (source,)
    return () if op == "eor" and dest == source else (dest, source)


def _require_written(registers: Sequence[int], written: set[int]) -> None:
    for register in registers:
        if register not in written:
            raise InputError(f"the program reads r{register} before writing it.")


def _instruction(op: str, dest: str, source: str | None = None) -> Instruction:
    return op, _register(dest), None if source is None else _register(source)


def _register(name: str) -> int:
    if not name.startswith("r"):
        raise ValueError(name)
    return int(name[1:])
