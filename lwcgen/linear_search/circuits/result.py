"""The outcome of a search for XORs, and its JSON form, which is also the checkpoint."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lwcgen.errors import InputError, VerificationError, unknown_choice
from lwcgen.ir.circuit import Circuit
from lwcgen.ir.linear import Linear
from lwcgen.ir.sbox_program import Program
from lwcgen.linear_search.circuits.matrices import from_rows, to_rows
from lwcgen.sbox_search.result import read_json
from lwcgen.support.arguments import integer
from lwcgen.support.files import write_files
from lwcgen.support.seals import blank_seal, sealed
from lwcgen.support.wording import json_by_field

FORMAT, VERSION = "linear-result", 1
COSTS = ("xor", "in-place", "depth")


@dataclass(frozen=True)
class LinearResult:
    """A circuit of XORs for `matrix`, checked on every basis vector.

    With the cost in-place, `program` does the same with no register beside the inputs'.
    """

    matrix: Linear
    measure: str
    circuit: Circuit
    program: Program | None = None
    max_depth: int | None = None
    found_by: str = "user"
    seed: int = 0
    steps: int = 0

    bound_by = "algebra"

    def __post_init__(self) -> None:
        if self.measure not in COSTS:
            raise unknown_choice("cost", self.measure, COSTS)
        units, circuit = [1 << n for n in range(self.matrix.inputs)], self.circuit
        ops = {g.op for g in circuit.gates} | {
            op for op, _, _ in (self.program.instructions if self.program else ())
        }
        codes: list[Circuit | Program] = [circuit, self.program or circuit]
        for code in codes:
            is_affine = code.input_mask or code.output_mask or "1" in code.outputs
            if is_affine or code.run(units, sum(units)) != self.matrix.rows or ops - {"xor", "eor"}:
                raise VerificationError("the circuit does not compute the matrix with XORs.")
        if (self.measure == "in-place") != bool(self.program) or circuit.depth > (
            self.max_depth or circuit.depth
        ):
            raise VerificationError("the circuit breaks the rules of its cost, or its depth cap.")

    @property
    def cost(self) -> int:
        if self.program:
            return self.program.cost
        return self.circuit.depth if self.measure == "depth" else len(self.circuit.gates)

    @property
    def lower_bound(self) -> int:
        return least_depth(self.matrix) if self.measure == "depth" else least_xors(self.matrix)

    @property
    def verdict(self) -> str:
        if self.lower_bound == self.cost:
            return "proved minimal"
        return f"best found, at least {self.lower_bound}"

    def to_json(self) -> dict[str, Any]:
        return {
            "generator": "lwcgen",
            "format": FORMAT,
            "version": VERSION,
            "matrix": to_rows(self.matrix),
            "inputs": self.matrix.inputs,
            "outputs": self.matrix.outputs,
            "goal": {"cost": self.measure, "max_depth": self.max_depth},
            "cost": self.cost,
            "lower_bound": self.lower_bound,
            "verdict": self.verdict,
            "found_by": self.found_by,
            "bound_by": self.bound_by,
            "seed": self.seed,
            "steps": self.steps,
            "circuit": self.circuit.to_json(),
            **({"program": self.program.to_json()} if self.program else {}),
        }

    @classmethod
    def from_json(cls, data: Any) -> "LinearResult":
        try:
            if data["version"] > VERSION:
                raise InputError("the result was saved by a later lwcgen. Upgrade to read it.")
            matrix, goal = from_rows(list(data["matrix"])), data["goal"]
            return cls(
                matrix,
                goal["cost"],
                Circuit.from_json(data["circuit"], matrix.inputs),
                Program.from_json(data["program"], matrix.inputs) if "program" in data else None,
                integer(goal["max_depth"], "max_depth"),
                data["found_by"] if data["found_by"].isalpha() else "user",
                int(data["seed"]),
                max(int(data["steps"]), 0),
            )
        except VerificationError as error:
            raise InputError(f"{error} Mend the file, or search again.") from None
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise InputError(
                "this is not the result of a linear search. Save one with "
                "`lwcgen linear search -o FILE`."
            ) from None

    def dumps(self) -> str:
        return sealed(
            json_by_field(self.to_json() | {"checksum": blank_seal("linear-search")}) + "\n"
        )

    def save(self, path: str | PathLike[str]) -> None:
        write_files({Path(path): self.dumps()})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "LinearResult":
        return cls.from_json(read_json(Path(path)))

    def listing(self) -> str:
        if not self.program:
            return str(self.circuit)
        ends = ", ".join(f"y{j} in r{r}" for j, r in enumerate(self.program.outputs))
        return f"// xi starts in ri; it ends with {ends}\n{self.program}".rstrip()

    def __str__(self) -> str:
        return f"// {self.measure} {self.cost}, {self.verdict}\n{self.listing()}"


def least_depth(matrix: Linear) -> int:
    return (max(1, *map(int.bit_count, matrix.rows)) - 1).bit_length()


def least_xors(matrix: Linear) -> int:
    """One for each new output, and enough before the first of those to join its inputs."""
    needs = [row.bit_count() - 1 for row in set(matrix.rows) if row.bit_count() > 1]
    return max(min(needs, default=1) + len(needs) - 1, max(needs, default=0))
