"""Measures each cipher's fastest build, that of its model alone, and avr-gcc on its portable C.

Cycles are for one block each way, without the key schedule. Writes models_alone.json.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lwcgen
from lwcgen.ciphers import CIPHERS, known_answers
from lwcgen.kernels import kernels_of
from lwcgen.support.processes import map_in_processes
from lwcgen.targets.parts import find_part
from lwcgen.verify.machines.avr.simulator import simulate
from lwcgen.verify.machines.avr.toolchain import link
from lwcgen.verify.machines.machine import Call, Fault

PATH = Path(__file__).with_name("models_alone.json")
LEVELS = ("-O2", "-Os")
_KEY, _BLOCK, _ROUND_KEYS = 0x900, 0x940, 0x980
# It makes a function of the start-up code, which copies the C's constants to RAM.
_START_UP = {
    "start.s": '.section .init0, "ax"\n.global start\nstart:\n.section .init9, "ax"\nret\n'
}


def data_cycles(report: Mapping[str, Any]) -> int:
    return sum(n for name, n in report["cycles"].items() if "expand_key" not in name)


def compiled_cycles(name: str) -> dict[str, int]:
    """By level of optimisation. The compiled code must give the cipher's known answer."""
    files = lwcgen.build(name, target="c", strategy="tables", prefix="p").files
    # The compiler is not charged for wiping a stack that the assembly does not use.
    sources = {"p.c": files["p.c"].replace("clean_up();", ""), "p.h": files["p.h"]}
    part, answer, cycles = find_part("atmega128"), known_answers(CIPHERS[name])[0], {}
    calls = (
        ("p_expand_key", _ROUND_KEYS, _KEY, answer.plaintext),
        ("p_encrypt", _BLOCK, _ROUND_KEYS, answer.ciphertext),
        ("p_decrypt", _BLOCK, _ROUND_KEYS, answer.plaintext),
    )
    top, given = (
        part.ram_start + part.ram_bytes - 1,
        answer.key.ljust(_BLOCK - _KEY) + answer.plaintext,
    )
    for level in LEVELS:
        with simulate(link(sources | _START_UP, part, [level, "-std=c99"]), part) as avr:
            ram = (bytes(_KEY - part.ram_start) + given).ljust(part.ram_bytes)
            ram, cycles[level] = avr.run(Call("start", bytes(32), ram, top)).ram, 0
            for function, first, second, block in calls:
                arguments = (first << 16 | second).to_bytes(4, "little")
                outcome = avr.run(Call(function, bytes(22) + arguments + bytes(6), ram, top))
                ram = outcome.ram
                assert outcome.fault is Fault.NONE, (name, function)
                assert ram[_BLOCK - part.ram_start :].startswith(block), (name, function)
                cycles[level] += outcome.cycles * (first == _BLOCK)
    return cycles


def measure(name: str) -> dict[str, Any]:
    options: dict[str, Any] = {"optimize": "speed", "reach": "near", "require_simavr": True}
    alone = lwcgen.build(name, strategy="no-kernels", **options).report
    has_kernels = bool(kernels_of(CIPHERS[name]))
    best = lwcgen.build(name, **options).report if has_kernels else alone
    return {
        "cipher": name,
        "has_kernels": has_kernels,
        "best": data_cycles(best),
        "alone": data_cycles(alone),
        "avr-gcc": compiled_cycles(name),
        "recipe": alone["recipe"],
    }


if __name__ == "__main__":
    rows = ",\n".join(map(json.dumps, map_in_processes(measure, list(CIPHERS), 2)))
    PATH.write_text(f"[\n{rows}\n]\n")
