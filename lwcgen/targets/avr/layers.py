"""Lowers the programs that searches found: S-box circuits and linear layers."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, product
from math import inf

from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Var
from lwcgen.codegen.subroutines import call, call_code, finish_subroutine
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Substitution
from lwcgen.ir.sbox_program import Program
from lwcgen.kernels.sbox_programs import best_program_with_complements
from lwcgen.linear_search.blocks import split
from lwcgen.linear_search.catalogue import best_program
from lwcgen.linear_search.program import ByteProgram
from lwcgen.linear_search.searching import searched_program
from lwcgen.regalloc.order import copies_in_twos
from lwcgen.targets.avr.shifts import rotate

_Groups = Sequence[Sequence[Var]]

# A call and its return take 7 cycles, so anything much shorter stays in line.
_LEAST_COST_TO_CALL = 16
_LEAST_BYTES_TO_CALL = 6
_TOO_WIDE_FOR_PAIRS = 7


def substitute(
    e: Emitter, substitution: Substitution, rows: Sequence[Sequence[Var]]
) -> list[list[Var]]:
    """Runs the circuit on two bytes of each row at a time, so that one MOVW serves both."""
    size = (substitution.width + 7) // 8
    results: list[list[Var]] = [[] for _ in rows]
    is_called = e.module.idioms.short_loops and size >= _LEAST_BYTES_TO_CALL
    together = 1 if substitution.sbox.inputs >= _TOO_WIDE_FOR_PAIRS else 2
    for low in range(0, size, together):
        high = min(low + together, size)
        program = substitution.program or best_program_with_complements(
            substitution.sbox, high - low
        )
        run = _call_circuit if is_called and high - low == 2 else _run_circuit
        outputs = run(e, program, [list(row[low:high]) for row in rows])
        for result, output in zip(results, outputs, strict=True):
            result += output
    if untouched := -substitution.width % 8:
        for result, row in zip(results, rows, strict=True):
            changes = e.op("andi", e.op("eor", result[-1], row[size - 1]), k=0xFF >> untouched)
            result[-1] = e.op("eor", row[size - 1], changes)
    return [[*result, *row[size:]] for result, row in zip(results, rows, strict=True)]


def transform(e: Emitter, linear: Linear, word: Sequence[Var], packing: bool) -> list[Var]:
    """If packing is called, that is each part on its own, or all at once if the parts are short."""
    idioms = e.module.idioms
    parts = split(linear, keep_order=not packing)
    program_for = searched_program if e.module.searches_linear_layers else best_program
    programs = [program_for(p.linear, idioms.linear_in_place and not packing) for p in parts]
    costs = [program.cost for program in programs]
    if idioms.secret_skips and not packing and _cost_by_skips(linear) < sum(costs):
        return _fan_out(e, linear, word)
    inputs = [[word[byte] for byte in part.inputs] for part in parts]
    if not (packing and idioms.call_packing and sum(costs) >= _LEAST_COST_TO_CALL):
        outputs = _run_parts(e, programs, inputs)
    elif max(costs) < _LEAST_COST_TO_CALL:
        outputs = _call_parts(e, programs, inputs)
    else:
        outputs = [
            (_call_parts if program.cost > 1 else _run_parts)(e, [program], [each])[0]
            for program, each in zip(programs, inputs, strict=True)
        ]
    pairs = zip(chain(*(part.outputs for part in parts)), chain(*outputs), strict=True)
    return [value for _, value in sorted(pairs)]


@cache
def _cost_by_skips(linear: Linear) -> float:
    """Skips suit a map that only copies bits, if it copies some more than once."""
    masks = [
        column >> low & 0xFF for column in linear.columns for low in range(0, linear.outputs, 8)
    ]
    if any(row.bit_count() > 1 for row in linear.rows) or all(m.bit_count() < 2 for m in masks):
        return inf
    return linear.outputs // 8 + 2 * sum(map(bool, masks))


def _fan_out(e: Emitter, linear: Linear, word: Sequence[Var]) -> list[Var]:
    results = []
    for low in range(0, linear.outputs, 8):
        byte = e.op("clr")
        for source, column in enumerate(linear.columns):
            if mask := column >> low & 0xFF:
                byte = e.op("ori if secret", byte, word[source // 8], k=(source % 8, mask))
        results.append(byte)
    return results


def _run_parts(e: Emitter, programs: Sequence[ByteProgram], inputs: _Groups) -> list[list[Var]]:
    alike: dict[ByteProgram, list[int]] = defaultdict(list)
    for number, program in enumerate(programs):
        alike[program].append(number)
    outputs: dict[int, list[Var]] = {}
    start = len(e.code)
    for program, numbers in alike.items():
        for twins in (numbers[first : first + 2] for first in range(0, len(numbers), 2)):
            results = _run_linear(e, program, [inputs[number] for number in twins])
            outputs.update(zip(twins, results, strict=True))
    if len(programs) == 1:
        e.code[start:] = copies_in_twos(e.code[start:], outputs[0])
    return [outputs[number] for number in range(len(programs))]


def _call_parts(e: Emitter, programs: Sequence[ByteProgram], inputs: _Groups) -> list[list[Var]]:
    made = e.module.made_before
    if (wanted := tuple(programs)) not in made:
        sizes = f"{sum(map(len, inputs))} to {sum(len(program.outputs) for program in programs)}"
        sub = e.module.emitter(e.module.unique_name(f"transpose {sizes}"))
        sub.begin(f"Transpose bits, from {sizes} bytes")
        parameters = [e.module.variables(program.inputs) for program in programs]
        results = _run_parts(sub, programs, parameters)
        made[wanted] = finish_subroutine(sub, [*chain(*parameters)], [*chain(*results)])
    returned = iter(call(e, made[wanted], [*chain(*inputs)]))
    return [[next(returned) for _ in program.outputs] for program in programs]


def _call_circuit(e: Emitter, program: Program, rows: list[list[Var]]) -> list[list[Var]]:
    def in_rows(limbs: list[Var]) -> list[list[Var]]:
        return [limbs[low : low + 2] for low in range(0, len(limbs), 2)]

    def code(sub: Emitter, limbs: list[Var]) -> list[Var]:
        sub.begin("Substitute two bytes of each row")
        return [*chain(*_run_circuit(sub, program, in_rows(limbs)))]

    return in_rows(call_code(e, "substitute", program, code, [*chain(*rows)]))


def _run_circuit(e: Emitter, program: Program, rows: list[list[Var]]) -> list[list[Var]]:
    def complemented(values: list[list[Var]], mask: int) -> list[list[Var]]:
        return [
            [e.op("com", byte) for byte in row] if mask >> bit & 1 else row
            for bit, row in enumerate(values)
        ]

    contents = dict(enumerate(complemented(rows, program.input_mask)))
    for name, dest, source in program.instructions:
        if source is None:
            contents[dest] = [e.op(name, byte) for byte in contents[dest]]
        elif name == "mov":
            # Either of the two may be the one that moves.
            both, width = e.copies(contents[source] * 2), len(contents[source])
            contents[source], contents[dest] = both[:width], both[width:]
        elif name == "eor" and dest == source:
            contents[dest] = [e.op("clr") for _ in rows[0]]
        else:
            contents[dest] = [
                e.op(name, *pair) for pair in zip(contents[dest], contents[source], strict=True)
            ]
    return complemented([contents[register] for register in program.outputs], program.output_mask)


def _run_linear(
    e: Emitter, program: ByteProgram, inputs: Sequence[Sequence[Var]]
) -> list[list[Var]]:
    """Runs the program on each set of inputs in step, so that one MOVW serves two."""
    lanes = [dict(enumerate(each)) for each in inputs]
    for (name, (a, *args)), slots in product(program.ops, lanes):
        match name:
            case "mov":
                slots[a] = slots[args[0]]
            case "xor":
                slots[a] = e.op("eor", slots[a], slots[args[0]])
            case "and":
                slots[a] = e.op("andi", slots[a], k=args[0])
            case "rol":
                (slots[a],) = rotate(e, [slots[a]], args[0])
            case "shl" | "shr":
                slots[a] = e.op("lsl" if name == "shl" else "lsr", slots[a])
            case "clr":
                slots[a] = e.op("clr")
            case "bit":
                e.emit("bst", uses=(slots[args[1]],), k=args[2])
                slots[a] = e.op("bld", slots[a], k=args[0])
    return [[slots[slot] for slot in program.outputs] for slots in lanes]
