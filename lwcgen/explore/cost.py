"""What a piece or a whole build costs, and what each goal makes of that."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")


class Cost(NamedTuple):
    flash: int = 0
    fixed_ram: int = 0
    """Round keys and tables."""
    stack: int = 0
    cycles: int = 0
    """Of the functions whose speed counts."""
    other_cycles: int = 0

    @property
    def ram(self) -> int:
        return self.fixed_ram + self.stack

    def plus(self, other: "Cost") -> "Cost":
        """The cost of two pieces in one build. Their functions never run at once."""
        return Cost(
            self[0] + other[0],
            self[1] + other[1],
            max(self[2], other[2]),
            self[3] + other[3],
            self[4] + other[4],
        )


Score = Callable[[Cost], tuple[int, ...]]

# No score may fall when a cost rises: the search relies on that.
SCORES: dict[str, Score] = {
    "speed": lambda c: (c.cycles, c.other_cycles, c.flash, c.ram),
    "size": lambda c: (c.flash, c.ram, c.cycles, c.other_cycles),
    "balanced": lambda c: ((c.cycles + c.other_cycles) * (c.flash + 2 * c.ram), c.cycles, c.flash),
    "ram": lambda c: (c.ram, c.flash, c.cycles, c.other_cycles),
    "speed-then-size": lambda c: (c.cycles, c.flash, c.other_cycles, c.ram),
}


def covers(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return all(map(int.__le__, first, second))


def pareto(items: Iterable[_Item], cost: Callable[[_Item], tuple[int, ...]]) -> list[_Item]:
    """Those that no other is as good as in every way. Of equals, the first."""
    front: list[_Item] = []
    for item in sorted(items, key=cost):
        if not any(covers(cost(kept), cost(item)) for kept in reversed(front)):
            front.append(item)
    return front
