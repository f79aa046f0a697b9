"""What the functions that take a message in pieces have in common."""

from lwcgen.ir.programs import Buffer, Length
from lwcgen.ir.routines import Block, Routine

_PIECE = Length("bytes", 1, "data")


def context_for(mode: str, size: int, positions: int) -> Buffer:
    """Its last byte is a position, below `positions`."""
    return Buffer("context", size + 1, type_name=f"{mode}_context", positions=positions)


def updating(mode: str, context: Buffer, data: Buffer, body: Block, verb: str) -> Routine:
    purpose = f"{verb} the next piece. Pieces of any length give the bytes of one call."
    parameters = context, data, _PIECE
    return Routine(f"{mode}_update", None, parameters, body, purpose, has_fixable_length=False)
