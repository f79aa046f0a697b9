"""Finds the outermost loops of unrolled code, and the state that each hands round."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from lwcgen.ir.plan import Repetition, longest_repetition


class Stage(NamedTuple):
    """A step, as far as loops care."""

    outline: Hashable
    """What it does, whichever values it does it to."""
    reads: tuple[int, ...]
    makes: tuple[int, ...]


States = dict[int, tuple[int, ...]]
"""Before each of some stages, a period apart: the values that play the same parts there."""


class FoundLoop(NamedTuple):
    borders: States
    exits: States
    """If the code ends in mid-iteration: the same point in every iteration."""


_Source = tuple[int, int] | None
"""How many stages ago a value was last read or made, and as which of that stage's values."""


def find_loops(stages: Sequence[Stage], outputs: Sequence[int]) -> list[FoundLoop]:
    return list(_Finder(stages, outputs).loops(0, len(stages)))


def main_repetition(stages: Sequence[Stage]) -> Repetition | None:
    """The stretch that a loop would shorten most."""
    return _Finder(stages, ()).repetition(0, len(stages))


class _Finder:
    def __init__(self, stages: Sequence[Stage], outputs: Sequence[int]) -> None:
        self.stages, self.outputs = stages, outputs
        self.sources: list[tuple[_Source, ...]] = []
        last: dict[int, tuple[int, int]] = {}
        for number, (_, reads, makes) in enumerate(stages):
            last |= {value: (number, -1 - n) for n, value in enumerate(makes)}
            sources = []
            for n, value in enumerate(reads):
                sources.append((number - last[value][0], last[value][1]) if value in last else None)
                last[value] = number, n
            self.sources.append(tuple(sources))
        numbers: dict[Hashable, int] = {}
        self.outlines = [numbers.setdefault(stage.outline, len(numbers)) for stage in stages]
        wirings = zip(self.outlines, self.sources, strict=True)
        self.wirings = tuple(numbers.setdefault(wiring, len(numbers)) for wiring in wirings)

    def repetition(self, low: int, high: int) -> Repetition | None:
        """Wiring repeats only once every value has been round, so a loop may start sooner."""
        if not (repetition := longest_repetition(self.wirings[low:high])):
            return None
        steady, end, period = low + repetition.start, low + repetition.end, repetition.period
        first = steady
        while first > low and self.outlines[first - 1] == self.outlines[first - 1 + period]:
            first -= 1
        starts = range(first, steady + 1)
        start = starts[bisect_left(starts, True, key=lambda n: self._may_start(n, steady, period))]
        return Repetition(start, end, period)

    def loops(self, low: int, high: int) -> Iterator[FoundLoop]:
        if not (repetition := self.repetition(low, high)):
            return
        start, end, period = repetition
        yield from self.loops(low, start)
        borders = self._states(range(start, end + 1, period), end)
        exits: States = {}
        if self.outputs and end == len(self.stages):
            if end not in borders:
                exits = self._states(range(start + (end - start) % period, end + 1, period), end)
            self._order_as_outputs(exits or borders)
        yield FoundLoop(borders, exits)
        yield from self.loops(end, high)

    def _may_start(self, start: int, steady: int, period: int) -> bool:
        def within(source: _Source, stage: int) -> _Source:
            return source if source and stage - source[0] >= start else None

        return all(
            within(own, stage) == within(usual, stage)
            for stage in range(start, steady)
            for own, usual in zip(
                self.sources[stage], self.sources[steady + (stage - steady) % period], strict=True
            )
        )

    def _states(self, borders: range, end: int) -> States:
        """The first iteration shows where each value of the state goes, and the others follow."""

        def made_in(border: int) -> list[int]:
            return [v for stage in self.stages[border : border + borders.step] for v in stage.makes]

        state, following = (self._needed(border, end) for border in borders[:2])
        places = {value: n for n, value in enumerate([*state, *made_in(borders[0])])}
        # Values that no iteration needs again fill the places that no iteration needs filled.
        following += [value for value in state if value not in following]
        origins = [places[value] for value in following[: len(state)]]
        order = sorted(range(len(state)), key=state.__getitem__)
        states = {}
        for border in borders:
            states[border] = tuple(state[n] for n in order)
            if border != borders[-1]:
                state = list(map([*state, *made_in(border)].__getitem__, origins))
        return states

    def _needed(self, border: int, end: int) -> list[int]:
        """What comes from before the border, in the order that it is read."""
        stages = self.stages[border:end]
        made = {value for stage in stages for value in stage.makes}
        return list(dict.fromkeys(v for stage in stages for v in stage.reads if v not in made))

    def _order_as_outputs(self, states: States) -> None:
        last = states[max(states)]
        order = sorted(range(len(last)), key=lambda n: [*self.outputs, last[n]].index(last[n]))
        states.update({at: tuple(state[n] for n in order) for at, state in states.items()})
