"""Figures of hand-written assembly for the same jobs, with their source."""

from typing import NamedTuple

from lwcgen.job import Job

SOURCE = (
    "Bao, Luo and Lin, Bitsliced Implementations of the PRINCE, LED and RECTANGLE Block Ciphers "
    "on AVR 8-bit Microcontrollers, ICICS 2015, Tables 1 to 3"
)


class Published(NamedTuple):
    name: str
    flash: int
    cycles: int


# By cipher and scenario, on the ATmega128. The paper's FixOrder code is not standard CTR.
_FIGURES = {
    ("prince", 1): (Published("Bao et al.", 2454, 84656),),
    ("prince", 2): (Published("Bao et al., ReOrder", 2642, 4236),),
    ("led-128", 1): (Published("Bao et al.", 2374, 362889),),
    ("led-128", 2): (Published("Bao et al., ReOrder", 1480, 13254),),
    ("rectangle-128", 1): (Published("Bao et al.", 682, 60298),),
    ("rectangle-128", 2): (
        Published("Bao et al., LessTime", 582, 3405),
        Published("Bao et al., LowFlash", 428, 3995),
    ),
    ("speck-64-128", 1): (Published("Bao et al.", 560, 44264),),
    ("speck-64-128", 2): (Published("Bao et al.", 294, 2563),),
}


def published_figures(job: Job) -> tuple[Published, ...]:
    if job.part.name != "atmega128" or (job.mode == "cbc" and job.direction != "both"):
        return ()
    return _FIGURES.get((job.cipher.name, job.scenario or 0), ())


def options_for_like_terms(job: Job) -> list[str]:
    """What to add to a build so that it does no more work than the published code."""
    options = ["--abi bare"] if job.abi != "bare" else []
    return options + ["--counter-bytes 1"] * (job.counter_bytes > 1)
