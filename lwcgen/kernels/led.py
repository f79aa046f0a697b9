"""Bitsliced LED. Nibble 4 * row + column is one cell."""

from lwcgen.kernels.kernel import sliced
from lwcgen.kernels.layout import Layout


def _interleaved(block: int, cell: int) -> tuple[int, int]:
    """A byte is one row of both blocks: ShiftRows rotates bytes, and MixColumns XORs them."""
    row, column = divmod(cell, 4)
    return row, 2 * column + block


KERNELS = (
    sliced(
        "interleaved",
        "bit planes of two blocks, interleaved bit by bit",
        Layout(blocks=2, word_bits=64, cell_bits=4, place=_interleaved),
    ),
)
