"""Puts a two-operand program into AVR registers, inside a function that C can call."""

from collections.abc import Sequence
from dataclasses import dataclass

from lwcgen.errors import InputError, VerificationError
from lwcgen.ir.circuit import Circuit
from lwcgen.ir.circuit_builder import Builder
from lwcgen.ir.sbox import MAX_BITS, input_columns
from lwcgen.ir.sbox_program import Program
from lwcgen.sbox_search.goal import DEFAULT_GATES
from lwcgen.sbox_search.two_operand.lowering import lower

_CALLEE_SAVED = (*range(2, 18), 28, 29)
# The cheapest first. Z, in r30 and r31, points at the data.
_BY_PRICE = (*range(18, 28), 0, 1, *_CALLEE_SAVED)


@dataclass(frozen=True)
class Function:
    """The lines of an exported function, and the registers of its inputs and outputs."""

    program: Program
    load: list[str]
    body: list[str]
    store: list[str]
    inputs: list[str]
    outputs: list[str]


def usable_registers(paired: bool) -> list[int]:
    return [register for register in _BY_PRICE if not paired or register % 2 == 0]


def check_registers(registers: Sequence[int], paired: bool) -> None:
    for register in registers:
        if register not in usable_registers(paired):
            allowed = "even registers from r0 to r28" if paired else "r0 to r29"
            raise InputError(f"r{register} cannot hold a bit of the S-box. Use {allowed}.")
        if registers.count(register) > 1:
            raise InputError(f"r{register} is listed twice. List each register once.")


def function(
    circuit: Circuit, given: Program | None, *, paired: bool, registers: Sequence[int] = ()
) -> Function:
    offered = list(registers) or usable_registers(paired)
    program = (
        given if given and given.registers <= len(offered) else _lowered(circuit, len(offered))
    )
    numbers = sorted({*range(program.inputs), *(dest for _, dest, _ in program.instructions)})
    if len(numbers) > len(offered):
        unit = "register pairs" if paired else "registers"
        mend = (
            f"Search with --cost {'avr-pair' if paired else 'avr'} --max-registers {len(offered)}."
        )
        if circuit.inputs > MAX_BITS:
            may_fit = circuit.inputs <= len(offered)
            mend = "Search with --cost in-place." if may_fit else "Export it to C."
        raise InputError(
            f"the program needs {len(numbers)} {unit}, and {len(offered)} are free. {mend}"
        )
    home = dict(zip(numbers, offered, strict=False))
    halves = (0, 1) if paired else (0,)
    body = []
    for op, dest, source in program.instructions:
        operands = [home[number] for number in (dest, source) if number is not None]
        if op == "mov" and paired:
            body.append(_line("movw", *(f"r{r}" for r in operands)))
        else:
            body += [_line(op, *(f"r{r + half}" for r in operands)) for half in halves]

    def spread(planes: Sequence[int]) -> list[tuple[int, int]]:
        return list(enumerate(home[plane] + half for plane in planes for half in halves))

    def named(planes: Sequence[int]) -> list[str]:
        return [":".join(f"r{home[plane] + half}" for half in halves[::-1]) for plane in planes]

    used = [register for _, register in spread(numbers)]
    saved = [register for register in used if register in _CALLEE_SAVED]
    load = [_line("push", f"r{register}") for register in saved]
    load.append(_line("movw", "r30", "r24"))
    load += [_line("ldd", f"r{r}", f"Z+{at}") for at, r in spread(range(program.inputs))]
    store = [_line("std", f"Z+{at}", f"r{r}") for at, r in spread(program.outputs)]
    store += [_line("pop", f"r{register}") for register in reversed(saved)]
    if 1 in used:
        store.append(_line("clr", "r1"))
    store.append("ret")
    return Function(
        program, load, body, store, named(range(program.inputs)), named(program.outputs)
    )


def _lowered(circuit: Circuit, registers: int) -> Program:
    plain, inputs = circuit, [1 << n for n in range(circuit.inputs)]
    if circuit.inputs <= MAX_BITS:  # A wider one has only XORs, and a basis is test enough.
        builder, inputs = (
            Builder(circuit.inputs, DEFAULT_GATES, share=False),
            list(input_columns(circuit.inputs)),
        )
        plain = builder.finish(
            builder.add_circuit(circuit), circuit.input_mask, circuit.output_mask
        )
    # The function stores each output from wherever it ends, so none need be moved into place.
    program = lower(plain, in_place=False, max_registers=registers) or lower(plain, in_place=False)
    ones = (1 << max(inputs).bit_length()) - 1
    if program is None or program.run(inputs, ones) != circuit.run(inputs, ones):
        raise VerificationError("the lowered program does not compute what the circuit does.")
    return program


def _line(mnemonic: str, *operands: str) -> str:
    return f"{mnemonic:<6}{', '.join(operands)}"
