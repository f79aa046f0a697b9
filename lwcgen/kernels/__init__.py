"""Optional faster forms of the ciphers, and the passes that rewrite a model's trace into them."""

from lwcgen import ciphers
from lwcgen.ir.cipher import Cipher
from lwcgen.ir.trace import Traces
from lwcgen.kernels import present, prince, rectangle
from lwcgen.kernels.clocking import clocking_kernels
from lwcgen.kernels.derived import derived_kernels
from lwcgen.kernels.kernel import Datapath, Kernel

_KERNELS: dict[Cipher, tuple[Kernel, ...]] = {
    cipher: kernels
    for variants, kernels in (
        (ciphers.prince.VARIANTS, prince.KERNELS),
        (ciphers.present.VARIANTS, present.KERNELS),
        (ciphers.rectangle.VARIANTS, rectangle.KERNELS),
    )
    for cipher in variants
}


def kernels_of(cipher: Cipher) -> tuple[Kernel, ...]:
    """Empty for a cipher that is built from its model alone."""
    return _KERNELS.get(cipher, ())


def kernels_for(
    cipher: Cipher, traces: Traces, datapath: Datapath, strategy: str, two_blocks: bool
) -> tuple[Kernel, ...]:
    """The cipher's own kernels if they are wanted, or those that its model alone calls for.

    The former, and those for shift registers, are laid out in bytes.
    """
    in_bytes = (() if strategy == "no-kernels" else kernels_of(cipher)) or clocking_kernels(
        traces.encrypt
    )
    if in_bytes and datapath.register_bits == 8:
        return in_bytes
    return derived_kernels(traces, datapath, two_blocks, strategy == "bitsliced")
