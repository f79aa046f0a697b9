"""Writes a circuit of XORs in the formats of an S-box's."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from lwcgen.linear_search.circuits.matrices import name_of, to_rows
from lwcgen.linear_search.circuits.result import LinearResult
from lwcgen.sbox_search.export import format_for, write_export
from lwcgen.sbox_search.export.banner import labelled
from lwcgen.sbox_search.export.rendering import Subject, render
from lwcgen.support.wording import counted


def export_text(
    result: LinearResult, format: str, *, symbol: str | None = None, registers: Sequence[int] = ()
) -> str:
    """As for an S-box."""
    matrix, circuit, known = result.matrix, result.circuit, name_of(result.matrix)
    cap = "" if result.max_depth is None else f", with a depth of at most {result.max_depth}"
    facts = {
        "Rows": "\n".join(["one for each output, with input 0 first", *to_rows(matrix)]),
        "Circuit": f"{counted(len(circuit.gates), 'XOR')}, depth {circuit.depth}",
        "Search": f"{result.measure} {result.cost}: {result.verdict}{cap}",
    }
    title = f"The matrix {known}" if known else "A matrix"
    lines = labelled(f"{title}, {counted(matrix.inputs, 'bit')} in and {matrix.outputs} out", facts)
    name = (known or "linear").replace("-", "_")
    subject = Subject(circuit, result.program, None, name, result.dumps, lambda _: lines)
    return render(subject, format, symbol, registers)


def export_file(
    result: LinearResult,
    path: str | PathLike[str],
    format: str | None = None,
    *,
    symbol: str | None = None,
    registers: Sequence[int] = (),
) -> None:
    format = format or format_for(Path(path), None)
    write_export(Path(path), export_text(result, format, symbol=symbol, registers=registers))
