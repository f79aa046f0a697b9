"""Runs up to eight clocks of shift registers at once: each tap is a byte, with a bit a clock.

A tap that would see bits of this very step is first read without them, and corrected afterwards.
A small search settles where in its byte each feed is computed, and how each tap is reached.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from typing import NamedTuple, get_args

from lwcgen.codegen.constants import Known
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Var
from lwcgen.codegen.recipe import Idioms
from lwcgen.ir.feedback import Clocking, Term
from lwcgen.targets.avr.bit_fields import Crossing, moved, xor_field
from lwcgen.targets.avr.drives import Drives, Input
from lwcgen.targets.avr.isa import cycles_by_opcode
from lwcgen.targets.avr.module import AvrModule, register_file
from lwcgen.targets.avr.parts import PARTS
from lwcgen.targets.avr.sweeps import Cut, Route, sweep

# The search counts only instructions that take the same time on every core.
_PART = PARTS["atmega128"]
_CYCLES = cycles_by_opcode(_PART.core)
# Some copies share a MOVW, and some are a move that the rotation needs anyway.
_COST_OF_A_COPY = 0.75
_COST_OF_A_RESIDENT_CONSTANT = 0.3


class _Choice(NamedTuple):
    """How one feed is computed."""

    place: int
    """The bit that stands for the last clock. Earlier clocks lie above it."""
    crossing: Crossing = "carried"
    routes: tuple[tuple[Cut, Route], ...] = ()
    """For the taps that do not take their shortest."""


_Choices = tuple[_Choice, ...]


def clock(e: Emitter, clocking: Clocking, word: Sequence[Var], drives: Drives) -> list[Var]:
    most, wiring = min(8, clocking.ring.shortest), clocking.wiring
    known = tuple(isinstance(byte, Known) for byte in drives.bytes)
    for first in range(0, len(wiring), most)[:: -1 if clocking.backward else 1]:
        run = clocking._replace(wiring=wiring[first : first + most])
        choices = _best_choices(run, known, e.module.idioms.secret_skips)
        word = _Step(e, run, drives, choices).run(word)
    return list(word)


@cache
def _best_choices(clocking: Clocking, known: tuple[bool, ...], secret_skips: bool) -> _Choices:
    """Tries each place for each feed in turn, and from each place one change at a time."""

    idioms = Idioms(multiply=False, secret_skips=secret_skips)

    def cost(choices: _Choices) -> float:
        e = AvrModule(idioms, register_file(_PART.core, "bare"), part=_PART).emitter(
            "", repeated=True
        )
        stand_ins = [Known((n,)) if each else e.module.variable() for n, each in enumerate(known)]
        step = _Step(e, clocking, Drives(stand_ins, lambda _: e.op("lpm")), choices)
        return _cost(e, step.run(e.module.variables(clocking.ring.bits // 8)))

    def best_for(feed: int, others: _Choices) -> _Choice:
        own_cost = cache(lambda choice: cost((*others[:feed], choice, *others[feed + 1 :])))

        def from_place(place: int) -> _Choice:
            best = min((_Choice(place, each) for each in get_args(Crossing)), key=own_cost)
            for cut in _cuts(clocking, feed, place).values():
                rerouted = [best._replace(routes=(*best.routes, (cut, r))) for r in cut.routes[1:]]
                best = min([best, *rerouted], key=own_cost)
            return best

        return min(map(from_place, places), key=own_cost)

    places = range(9 - len(clocking.wiring))
    choices = [_Choice(places[-1])] * len(clocking.ring.feeds)
    for feed in range(len(choices)):
        choices[feed] = best_for(feed, tuple(choices))
    return tuple(choices)


def _cost(e: Emitter, results: Sequence[Var]) -> float:
    total, needed = _COST_OF_A_RESIDENT_CONSTANT * len(e.module.resident_constants), set(results)
    for instr in reversed(e.code):
        is_copied = instr.tied and needed.issuperset(instr.uses[: 1 + instr.commutes])
        total += _CYCLES[instr.name] + _COST_OF_A_COPY * is_copied
        needed.update(instr.uses)
    return total


def _cuts(clocking: Clocking, feed: int, place: int) -> dict[int, Cut]:
    """By tap, where its bits lie in the word before the step."""
    count = len(clocking.wiring)
    lowest = 1 if clocking.backward else 1 - count
    taps = (tap for term in clocking.ring.feeds[feed].terms for tap in term.taps)
    return {tap: Cut(tap + lowest - place, range(place, place + count)) for tap in taps}


class _Step:
    def __init__(self, e: Emitter, clocking: Clocking, drives: Drives, choices: _Choices) -> None:
        self.e = e
        self.ring, wiring, self.backward = clocking
        self.choices = choices
        self.count = len(wiring)
        self.cuts = [_cuts(clocking, n, choice.place) for n, choice in enumerate(choices)]
        columns = list(zip(*wiring, strict=True))
        self.input = cache(lambda feed, n: Input(e, drives, columns[n], choices[feed].place))
        self.taken: dict[Cut, Var] = {}
        self.products: dict[tuple[int, Term], Var] = {}

    def run(self, word: Sequence[Var]) -> list[Var]:
        left = -self.count if self.backward else self.count
        rotated = [Cut(8 * byte - left, range(8)) for byte in range(len(word))]
        routes = {cut: cut.routes[0] for cuts in self.cuts for cut in cuts.values()}
        routes.update(entry for choice in self.choices for entry in choice.routes)
        way: Route = "left" if 0 < left % 8 < 4 or left == 4 else "right"
        routes.update(dict.fromkeys(rotated, way))

        sums: dict[int, Var] = {}
        waiting = [(n, term) for n, feed in enumerate(self.ring.feeds) for term in feed.terms]
        # A product is a byte of its own, which can take the sum without a copy.
        waiting.sort(key=lambda entry: -len(entry[1].taps) - len(entry[1].inputs))
        for cuts in sweep(self.e, word, routes, way):
            self.taken.update(cuts)
            for feed, term in list(waiting):
                if term.taps and all(self.cuts[feed][tap] in self.taken for tap in term.taps):
                    waiting.remove((feed, term))
                    sums[feed] = self._add(feed, term, sums.get(feed))
        for feed, term in waiting:
            sums[feed] = self._add(feed, term, sums.get(feed))

        result = [self.taken[cut] for cut in rotated]
        for feed, value in self._corrected(sums).items():
            place, crossing, _ = self.choices[feed]
            lowest = self.ring.feeds[feed].top + 1 - self.count * self.backward
            bits = range(place, place + self.count)
            result = xor_field(self.e, result, lowest, value, bits, crossing)
        return result

    def _add(self, feed: int, term: Term, total: Var | None) -> Var:
        if total is not None and not term.taps and len(term.inputs) == 1:
            return self.input(feed, term.inputs[0]).xor_into(total)
        value = self._product(feed, self._taps(feed, term.taps), term.inputs)
        self.products[feed, term] = value
        return value if total is None else self.e.op("eor", value, total)

    def _taps(self, feed: int, taps: Sequence[int]) -> list[Var]:
        return [self.taken[self.cuts[feed][tap]] for tap in taps]

    def _product(self, feed: int, factors: Sequence[Var], numbers: Sequence[int]) -> Var:
        inputs = [self.input(feed, number) for number in numbers]
        value = reduce(partial(self.e.op, "and"), factors or [inputs.pop().spread()])
        for each in inputs:
            value = each.and_into(value)
        return value

    def _near(self, feed: int) -> dict[int, tuple[int, int]]:
        """The taps that new bits reach within the step: from which feed, after how many clocks."""
        way = -1 if self.backward else 1
        return {
            tap: (source, distance)
            for tap in self.cuts[feed]
            for source, (top, _) in enumerate(self.ring.feeds)
            if (distance := way * (tap - top) % self.ring.bits) < self.count
        }

    def _corrected(self, uncorrected: dict[int, Var]) -> dict[int, Var]:
        """Each pass makes a feed right for more clocks, from those that are right so far."""
        sums = dict(sorted(uncorrected.items()))
        near = {feed: self._near(feed) for feed in sums}
        right = {n: min((far for _, far in near[n].values()), default=self.count) for n in sums}
        while unfinished := [feed for feed in sums if right[feed] < self.count]:
            reach = {n: min(right[m] + far for m, far in near[n].values()) for n in unfinished}
            feed = max(unfinished, key=lambda n: (reach[n] >= self.count, reach[n] - right[n]))
            news = {
                tap: self._new_bits(feed, source, distance, sums[source])
                for tap, (source, distance) in near[feed].items()
                if distance < reach[feed]
            }
            sums[feed], right[feed] = uncorrected[feed], reach[feed]
            for change in self._changes(feed, news):
                sums[feed] = self.e.op("eor", sums[feed], change)
        return sums

    def _changes(self, feed: int, news: dict[int, Var]) -> Iterator[Var]:
        for term in self.ring.feeds[feed].terms:
            changed = [tap for tap in term.taps if tap in news]
            factors = self._taps(feed, [tap for tap in term.taps if tap not in news])
            if len(changed) == 1:
                yield self._product(feed, [news[changed[0]], *factors], term.inputs)
            elif changed:
                pairs = zip(changed, self._taps(feed, changed), strict=True)
                factors += [self.e.op("eor", news[tap], old) for tap, old in pairs]
                yield self._product(feed, factors, term.inputs)
                yield self.products[feed, term]

    def _new_bits(self, feed: int, source: int, distance: int, value: Var) -> Var:
        place = self.choices[feed].place
        later = distance if self.backward else -distance
        wanted = (1 << self.count - distance) - 1 << place + max(later, 0)
        unwanted = (1 << self.count) - 1 << place & ~wanted
        return moved(self.e, value, later + place - self.choices[source].place, wanted, unwanted)
