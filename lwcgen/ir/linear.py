"""Linear maps over GF(2), which include every bit permutation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from random import Random

from lwcgen.errors import InputError

_LINEARITY_PROBES = 8


@dataclass(frozen=True)
class Linear:
    """`columns[i]` is the image of input bit i."""

    columns: tuple[int, ...]
    outputs: int

    @classmethod
    def of(cls, function: Callable[[int], int], inputs: int, outputs: int = 0) -> "Linear":
        """The map that `function` computes on integers."""
        linear = cls(tuple(function(1 << bit) for bit in range(inputs)), outputs or inputs)
        random = Random(0)
        probes = [0, *(random.getrandbits(inputs) for _ in range(_LINEARITY_PROBES))]
        if any(function(x) != linear(x) for x in probes):
            raise InputError(f"{function.__name__} is not linear. Add constants outside it.")
        return linear

    @property
    def inputs(self) -> int:
        return len(self.columns)

    def __call__(self, x: int) -> int:
        image = 0
        for table in self._nibble_tables:
            image ^= table[x & 15]
            x >>= 4
        return image

    def __matmul__(self, first: "Linear") -> "Linear":
        return Linear(tuple(map(self, first.columns)), self.outputs)

    @cached_property
    def inverse(self) -> "Linear":
        if self.try_inverse is None:
            raise InputError("the linear map has no inverse.")
        return self.try_inverse

    @cached_property
    def try_inverse(self) -> "Linear | None":
        if self.inputs != self.outputs:
            return None
        pairs = [(column, 1 << bit) for bit, column in enumerate(self.columns)]
        for bit in range(self.inputs):
            pivot = next((i for i in range(bit, self.inputs) if pairs[i][0] >> bit & 1), None)
            if pivot is None:
                return None
            pairs[bit], pairs[pivot] = pairs[pivot], pairs[bit]
            image, source = pairs[bit]
            for i, (other_image, other_source) in enumerate(pairs):
                if i != bit and other_image >> bit & 1:
                    pairs[i] = (other_image ^ image, other_source ^ source)
        return Linear(tuple(source for _, source in pairs), self.inputs)

    @cached_property
    def rows(self) -> tuple[int, ...]:
        """`rows[j]` has a bit set for each input that output bit j depends on."""
        return tuple(
            sum((column >> j & 1) << i for i, column in enumerate(self.columns))
            for j in range(self.outputs)
        )

    @cached_property
    def _nibble_tables(self) -> tuple[list[int], ...]:
        tables = []
        for low in range(0, self.inputs, 4):
            table = [0]
            for column in self.columns[low : low + 4]:
                table += [entry ^ column for entry in table]
            tables.append(table)
        return tuple(tables)
