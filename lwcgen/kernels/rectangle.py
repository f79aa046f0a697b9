"""Bitsliced RECTANGLE. Its rows are bit planes already, so nothing needs packing."""

from lwcgen.kernels.kernel import Kernel

KERNELS = (
    Kernel("rows", "one block, a row to a register pair"),
    Kernel("side-by-side", "two blocks that share each key load, a row to a register pair", 2),
)
