"""Several modes in one build, around one copy of the cipher."""

from collections.abc import Sequence
from functools import cache

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import Program
from lwcgen.ir.routines import Derivation, Routine
from lwcgen.modes.parts.out_of_line import as_routine


@cache
def together(*modes: Mode) -> Mode:
    def routines(shape: Shape) -> list[Routine]:
        return [routine for mode in modes for routine in _routines(mode, shape)]

    def derivation(shape: Shape) -> Derivation:
        """EAX's begins with CMAC's."""
        return max((mode.derivation(shape) for mode in modes), key=lambda each: each.size)

    lengths = {mode.lengths for mode in modes}
    return Mode(
        ",".join(mode.name for mode in modes),
        routines,
        "blocks" if "blocks" in lengths else "bytes",
        any(mode.has_counter for mode in modes),
        derivation,
        streams=any(mode.streams for mode in modes),
        members=modes,
    )


def _routines(mode: Mode, shape: Shape) -> Sequence[Routine]:
    programs = mode.programs(shape)
    return [
        as_routine(each, shape, mode.lengths, len(programs) > 1)
        if isinstance(each, Program)
        else each
        for each in programs
    ]
