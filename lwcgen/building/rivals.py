"""The races, each with its rival's figures and where those come from."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lwcgen.building.options import make_job
from lwcgen.job import Job

SOURCES = {
    "bao": "Bao, Luo and Lin, Bitsliced Implementations of the PRINCE, LED and RECTANGLE Block "
    "Ciphers on AVR 8-bit Microcontrollers, ICICS 2015. Their code "
    "(github.com/FreeDisciplina/BlockCiphersOnAVR), measured under simavr. FixOrder leaves out the "
    "packing, and so is not standard CTR.",
    "beaulieu": "Beaulieu, Shors, Smith, Treatman-Clark, Weeks and Wingers, The Simon and Speck "
    "Block Ciphers on AVR 8-bit Microcontrollers, ePrint 2014/947, Tables 7 and 8. Cycles a block "
    "are the most that round to the published cycles a byte, less the call.",
    "avr-aes-faster": "The AVR-AES-faster library with its S-box in flash, measured under simavr.",
    "aes-and-c": "The AVR-AES-faster library under a mode written in C for the race, measured "
    "under simavr. It beats the libraries that have these modes: AVR-Crypto-Lib, TinyCrypt and "
    "arduinolibs.",
    "ascon-c": "The AVR code of Ascon's designers (github.com/ascon/ascon-c), measured under "
    "simavr. The padding of its hash was mended to match NIST SP 800-232.",
    "avr-crypto-lib": "The assembly of AVR-Crypto-Lib, measured under simavr.",
    "felics-in-bao": "FELICS, as Table 3 of Bao, Luo and Lin (ICICS 2015) quotes it.",
    "kwon": "The assembly of Kwon et al., measured under simavr. It has no key schedule, so 468 B "
    "are added to its flash.",
    "osvik": "Osvik's AES, as Table 9 of Beaulieu et al. (ePrint 2014/947) gives it.",
    "roadrunner": "The assembly of the designers, Baysal and Sahin, measured under simavr.",
    "seo": "Seo, Liu, Choi, Park and Kim, Compact Implementations of LEA Block Cipher for Low-End "
    "Microprocessors, WISA 2015, as published. Where their code has no key schedule, 518 B are "
    "added to its flash.",
    "felics": "The FELICS collection (Dinu et al., cryptolux.org/index.php/FELICS), measured under "
    "simavr.",
    "papapagiannopoulos": "Papapagiannopoulos, High Throughput in Slices: the Case of PRESENT, "
    "PRINCE and KATAN64 Ciphers, RFIDSec 2014, as published.",
    "shahverdi": "Shahverdi, Chen and Eisenbarth, AVRprince: An Efficient Implementation of PRINCE "
    "for 8-bit Microprocessors, 2014, as published.",
}


@dataclass(frozen=True)
class Race:
    """The budgets are the rival's own, with about 12 bytes for the stack, which papers omit."""

    name: str
    cipher: str
    options: str
    max_flash: int
    max_ram: int
    timed: str
    """Which functions' cycles are added up: `all`, `data` for all but the key schedule, or their
    names, with the bytes of associated data and of message, as in `seal+open 16 128`."""
    rival: str
    rival_flash: int
    rival_cycles: int
    source: str

    @property
    def arguments(self) -> dict[str, Any]:
        """`options` as keyword arguments. The rivals keep their tables in the first 64 KiB."""
        words = [*self.options.split(), "--reach", "near"]
        return {
            option.removeprefix("--").replace("-", "_"): int(value) if value.isdigit() else value
            for option, value in zip(words[::2], words[1::2], strict=True)
        }

    @property
    def times_messages(self) -> bool:
        return self.timed not in ("all", "data")

    @property
    def job(self) -> Job:
        return make_job(self.cipher, **self.arguments)


@cache
def all_races() -> tuple[Race, ...]:
    lines = Path(__file__).with_name("races.csv").read_text(encoding="utf-8").splitlines()
    rows: list[dict[str, Any]] = [
        {column: int(text) if text.isdigit() else text for column, text in row.items()}
        for row in csv.DictReader(lines)
    ]
    return tuple(Race(**row) for row in rows)


def timed_cycles(cycles: dict[str, int], timed: str) -> int:
    """`cycles` is a report's."""
    return sum(n for name, n in cycles.items() if timed == "all" or "_expand_key" not in name)
