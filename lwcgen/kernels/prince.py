"""PRINCE in bit planes or by table. Nibble 4 * column + row is a cell, and M' mixes each column."""

from lwcgen.kernels.kernel import sliced
from lwcgen.kernels.layout import Layout


def _interleaved(block: int, cell: int) -> tuple[int, int]:
    """A byte is one row of both blocks, so ShiftRows rotates whole bytes."""
    column, row = divmod(cell, 4)
    return row, 2 * column + block


def _row_pairs(_block: int, cell: int) -> tuple[int, int]:
    """Rows r and r + 2 share a byte, so one nibble swap brings a column's cells together.

    With the middle columns a row further on, and the columns in reverse, the linear layer moves
    more of its bits by the same distances.
    """
    column, row = divmod(cell, 4)
    row = (row + (column in (1, 2))) % 4
    return row % 2, 4 * (row // 2) + -column % 4


def _cell_of_each_block(block: int, cell: int) -> tuple[int, int]:
    """ShiftRows only renames bytes, and M' never moves a bit within its byte."""
    return cell, block


def _opposite_columns(_block: int, cell: int) -> tuple[int, int]:
    """A byte is one row of two columns that are two apart, so ShiftRows only swaps nibbles.

    Each byte has an outer column in its high half, so M' is the same on both groups of bytes.
    """
    column, row = divmod(cell, 4)
    return 4 * (column % 2) + row, int(column in (0, 3))


KERNELS = (
    sliced(
        "interleaved",
        "bit planes of two blocks, interleaved bit by bit",
        Layout(blocks=2, word_bits=64, cell_bits=4, place=_interleaved),
    ),
    sliced(
        "row-pairs",
        "bit planes of one block, two rows to a byte",
        Layout(blocks=1, word_bits=64, cell_bits=4, place=_row_pairs),
        fuses_linear_steps=True,
    ),
    sliced(
        "nibble-sliced",
        "S-box tables on two blocks, with one nibble of each in a byte",
        Layout(blocks=2, word_bits=64, cell_bits=4, place=_cell_of_each_block, keeps_cells=True),
    ),
    sliced(
        "tables",
        "S-box tables on one block, with two columns in a byte",
        Layout(blocks=1, word_bits=64, cell_bits=4, place=_opposite_columns, keeps_cells=True),
    ),
)
