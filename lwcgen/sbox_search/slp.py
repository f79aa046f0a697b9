"""Reads the straight-line programs of NIST's list of circuits."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from lwcgen.errors import InputError
from lwcgen.ir.circuit import GATE_FUNCTIONS, Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import MAX_BITS, SBox

_BEGIN = re.compile(r"^\s*begin\s+slp\b", re.MULTILINE)
_RANGE = re.compile(r"([a-z_]+)(\d{1,3})(?::\1?(\d{1,3}))?")
_COPIES = ("equal", "id", "copy")


def is_slp(text: str) -> bool:
    """`text` is in lower case, here and below."""
    return bool(_BEGIN.search(text))


def read_slp(text: str, sbox: SBox) -> Circuit:
    """The files list either end's bits from the top or from the bottom, so the table decides."""
    lines = [(n, re.split("[#%]", line)[0].strip()) for n, line in enumerate(text.split("\n"), 1)]
    inputs, outputs = (_declared(lines, side) for side in ("inputs", "outputs"))
    if (len(inputs), len(outputs)) != (sbox.inputs, sbox.outputs):
        raise InputError(
            f"the circuit maps {len(inputs)} bits to {len(outputs)}, and the table "
            f"{sbox.inputs} to {sbox.outputs}. Give a circuit for this table."
        )
    circuits = []
    for first, last in product((-1, 1), repeat=2):
        builder = Builder(sbox.inputs, share=False)
        wires = {"0": "0", "1": "1"} | {name: f"x{n}" for n, name in enumerate(inputs[::first])}
        for number, words in _statements(lines):
            _assign(number, words, builder, wires)
        if missing := [name for name in outputs if name not in wires]:
            raise InputError(f"the circuit never sets its output {missing[0]}. Add that gate.")
        circuits.append(builder.finish([wires[name] for name in outputs[::last]]))
    return next((circuit for circuit in circuits if circuit.computes(sbox)), circuits[0])


def _declared(lines: Sequence[tuple[int, str]], side: str) -> list[str]:
    listed = next(
        (line.partition(":")[2] for _, line in lines if re.match(rf"{side}\s*:", line)), ""
    )
    names: list[str] = []
    for word in listed.replace(",", " ").split()[: MAX_BITS + 1]:
        if (span := _RANGE.fullmatch(word)) and span[3]:
            first, last = int(span[2]), int(span[3])
            step = 1 if first <= last else -1
            names += (f"{span[1]}{n}" for n in range(first, last + step, step))
        else:
            names.append(word)
    if not names:
        raise InputError(f"the circuit names no {side}. Add a line like {side.title()}: U0:U7.")
    return names


def _statements(lines: Sequence[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    starts = [number for number, line in lines if _BEGIN.match(line)]
    if len(starts) > 1:
        raise InputError(f"line {starts[1]} begins a second circuit. Keep one in the file.")
    for number, line in lines[starts[0] :]:
        if line.split() == ["end", "slp"]:
            return
        if line:
            yield number, line.split()
    raise InputError("the circuit has no `end SLP`, and may be cut short. Save it again.")


def _assign(number: int, words: list[str], builder: Builder, wires: dict[str, str]) -> None:
    op, *names = words
    if (op not in GATE_FUNCTIONS and op not in _COPIES) or len(names) != 3 - (
        op in ("not", *_COPIES)
    ):
        raise InputError(f"line {number} of the circuit is no gate. Write it like XOR t1 U0 U3.")
    if unset := [name for name in names[1:] if name not in wires]:
        raise InputError(
            f"line {number} of the circuit reads {unset[0][:20]} before it is set. Mend its order."
        )
    operands = [wires[name] for name in names[1:]]
    wires[names[0]] = operands[0] if op in _COPIES else builder.gate(op, *operands)
