"""64-bit states seen as 16 nibbles, nibble 0 being the most significant."""

from collections.abc import Callable, Sequence

from lwcgen.ir.linear import Linear


def to_nibbles(x: int) -> list[int]:
    return [x >> 60 - 4 * i & 15 for i in range(16)]


def from_nibbles(nibbles: Sequence[int]) -> int:
    return sum(nibble << 60 - 4 * i for i, nibble in enumerate(nibbles))


def nibble_map(function: Callable[[Sequence[int]], Sequence[int]]) -> Linear:
    """The linear map that `function` computes on a list of nibbles."""
    return Linear.of(lambda x: from_nibbles(function(to_nibbles(x))), 64)
