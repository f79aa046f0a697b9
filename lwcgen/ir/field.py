"""Arithmetic on bytes in GF(256), and its matrices as linear maps."""

from collections.abc import Sequence
from functools import reduce
from operator import xor

from lwcgen.ir.linear import Linear

Matrix = tuple[tuple[int, ...], ...]


def multiply(a: int, b: int, modulus: int) -> int:
    product = 0
    for bit in range(8):
        product ^= a * (b >> bit & 1)
        a = a << 1 ^ modulus * (a >> 7)
    return product


def matrix_map(matrix: Sequence[Sequence[int]], modulus: int, columns: int = 1) -> Linear:
    """Multiplies each run of adjacent bytes, the least significant first, by the matrix."""
    size = len(matrix)
    images = (
        reduce(xor, (multiply(r[j], 1 << bit, modulus) << 8 * i for i, r in enumerate(matrix)))
        << 8 * size * column
        for column in range(columns)
        for j in range(size)
        for bit in range(8)
    )
    return Linear(tuple(images), 8 * size * columns)
