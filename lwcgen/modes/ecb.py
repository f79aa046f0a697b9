"""Electronic codebook (NIST SP 800-38A)."""

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import DIRECTIONS, Apply, Assign, Buffer, EachBlock, Local, Program


def each_block_alone(data: Buffer) -> EachBlock:
    state = Local("state")
    return EachBlock(
        Assign("Load the block", (state, data)),
        Apply(state),
        Assign("Store the block", (data, state)),
    )


def programs(shape: Shape) -> list[Program]:
    data = Buffer("data")
    return [
        Program(
            f"ecb_{direction}",
            direction,
            (data,),
            (each_block_alone(data),),
            f"{direction.capitalize()}s {shape.amount('blocks')} in place, each block on its own. "
            "Equal blocks show, and ECB does not authenticate.",
        )
        for direction in DIRECTIONS
    ]


MODE = Mode("ecb", programs, "blocks")
