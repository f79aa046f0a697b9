"""Optional faster forms of the ciphers, and the passes that rewrite a model's trace into them."""

from lwcgen import ciphers
from lwcgen.ir.cipher import Cipher
from lwcgen.ir.operations import Kind
from lwcgen.ir.trace import Trace
from lwcgen.kernels import led, present, prince, rectangle
from lwcgen.kernels.clocking import clocking_kernels
from lwcgen.kernels.kernel import MODEL, MODEL_BY_TABLE, MODEL_TWICE, Kernel, sliced
from lwcgen.kernels.layout import Layout

_KERNELS = {
    cipher: kernels
    for variants, kernels in (
        (ciphers.prince.VARIANTS, prince.KERNELS),
        (ciphers.led.VARIANTS, led.KERNELS),
        (ciphers.present.VARIANTS, present.KERNELS),
        (ciphers.rectangle.VARIANTS, rectangle.KERNELS),
    )
    for cipher in variants
}


def kernels_of(cipher: Cipher) -> tuple[Kernel, ...]:
    """Empty for a cipher that is built from its model alone."""
    return _KERNELS.get(cipher, ())


def kernels_for(cipher: Cipher, rounds: Trace) -> tuple[Kernel, ...]:
    """The cipher's own kernels, or the one that its model alone calls for."""
    if kernels := kernels_of(cipher) or clocking_kernels(rounds):
        return kernels
    cells = next((op for op in rounds.ops if op.kind is Kind.CELLS), None)
    if cells is None:
        return (MODEL, MODEL_TWICE)
    cell_bits = cells.attribute.sbox.inputs
    if cell_bits == 8:
        return (MODEL_BY_TABLE,)
    layout = Layout(1, cipher.block.word_bits, cell_bits, lambda _, cell: divmod(cell, 8))
    return (sliced(MODEL.name, "the model's cells in bit planes, with no kernel", layout),)
