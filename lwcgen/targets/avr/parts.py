"""The supported parts, by avr-gcc's names."""

from dataclasses import dataclass

from lwcgen.errors import unknown_choice


@dataclass(frozen=True)
class Part:
    name: str
    flash_bytes: int
    ram_start: int
    ram_bytes: int
    has_mul: bool = True
    has_long_jumps: bool = True
    return_address_bytes: int = 2


PARTS = {
    part.name: part
    for part in (
        Part("atmega128", 131072, 0x100, 4096),
        Part("atmega328p", 32768, 0x100, 2048),
        Part("atmega32u4", 32768, 0x100, 2560),
        Part("atmega2560", 262144, 0x200, 8192, return_address_bytes=3),
        Part("attiny45", 4096, 0x60, 256, has_mul=False, has_long_jumps=False),
        Part("attiny85", 8192, 0x60, 512, has_mul=False, has_long_jumps=False),
    )
}


def find_part(name: str) -> Part:
    if name.lower() not in PARTS:
        raise unknown_choice("part", name, PARTS)
    return PARTS[name.lower()]
