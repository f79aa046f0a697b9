"""The cipher on one block, with no mode around it."""

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import DIRECTIONS, Buffer, Program
from lwcgen.modes.ecb import each_block_alone


def programs(_: Shape) -> list[Program]:
    block = Buffer("block", noun="data")
    return [
        Program(
            direction,
            direction,
            (block,),
            (each_block_alone(block),),
            f"{direction.capitalize()}s one block in place. It does not authenticate.",
        )
        for direction in DIRECTIONS
    ]


MODE = Mode("block", programs, "one block")


def _permuting(_: Shape) -> list[Program]:
    state = Buffer("state")
    purpose = "Applies the permutation in place."
    return [Program("permute", "encrypt", (state,), (each_block_alone(state),), purpose)]


PERMUTE = Mode("permute", _permuting, "one block")
"""What a permutation has instead of the modes."""
