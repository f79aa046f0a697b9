"""Runs up to eight clocks of shift registers at once: each tap is a byte, with a bit a clock.

A tap that would see bits of this very step is first read without them, and corrected afterwards.
A small search settles where in its byte each feed is computed, and how each tap is reached.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from typing import NamedTuple

from lwcgen.ir.feedback import Clocking, Term
from lwcgen.targets.avr.emitter import Emitter, Idioms, Module, Var
from lwcgen.targets.avr.isa import WORDS_AND_CYCLES
from lwcgen.targets.avr.shifts import rotate, shift
from lwcgen.targets.avr.sweeps import Cut, Route, sweep

# Some copies share a MOVW, and some are a move that the rotation needs anyway.
_COST_OF_A_COPY = 0.75


class _Choice(NamedTuple):
    """How one feed is computed."""

    place: int
    """The bit that stands for the last clock. Earlier clocks lie above it."""
    routes: tuple[tuple[Cut, Route], ...] = ()
    """For the taps that do not take their shortest."""


def clock(e: Emitter, clocking: Clocking, word: Sequence[Var], drives: Sequence[Var]) -> list[Var]:
    most, wiring = min(8, clocking.ring.shortest), clocking.wiring
    for first in range(0, len(wiring), most)[:: -1 if clocking.backward else 1]:
        part = clocking._replace(wiring=wiring[first : first + most])
        choices = _best_choices(part, len(drives), e.module.idioms.secret_skips)
        word = _Step(e, part, drives, choices).run(word)
    # The bytes have changed places. A subroutine can put them back once for all its callers.
    return e.copies(word)


@cache
def _best_choices(clocking: Clocking, drives: int, secret_skips: bool) -> tuple[_Choice, ...]:
    """Tries each place for each feed in turn, and from each, one other route at a time."""

    @cache
    def cost(choices: tuple[_Choice, ...]) -> float:
        e = Emitter(Module(Idioms(multiply=False, secret_skips=secret_skips)), "", repeated=True)
        step = _Step(e, clocking, e.module.variables(drives), choices)
        return _cost(e, step.run(e.module.variables(clocking.ring.bits // 8)))

    def with_best_routes(
        choices: tuple[_Choice, ...], feed: int, place: int
    ) -> tuple[_Choice, ...]:
        best = (*choices[:feed], _Choice(place), *choices[feed + 1 :])
        for cut in _cuts(clocking, feed, place).values():
            others = (_Choice(place, (*best[feed].routes, (cut, r))) for r in cut.routes[1:])
            best = min([best, *((*best[:feed], o, *best[feed + 1 :]) for o in others)], key=cost)
        return best

    places = range(9 - len(clocking.wiring))
    best = (_Choice(places[-1]),) * len(clocking.ring.feeds)
    for feed in range(len(best)):
        best = min([with_best_routes(best, feed, place) for place in places], key=cost)
    return best


def _cost(e: Emitter, results: Sequence[Var]) -> float:
    total, needed = 0.0, set(results)
    for instr in reversed(e.code):
        is_copied = instr.tied and needed.issuperset(instr.uses[: 1 + instr.commutes])
        total += WORDS_AND_CYCLES[instr.name][1] + _COST_OF_A_COPY * is_copied
        needed.update(instr.uses)
    return total + len(e.module.held_constants) / 100


def _cuts(clocking: Clocking, feed: int, place: int) -> dict[int, Cut]:
    """By tap, where its bits lie in the word before the step."""
    count = len(clocking.wiring)
    lowest = 1 if clocking.backward else 1 - count
    taps = (tap for term in clocking.ring.feeds[feed].terms for tap in term.taps)
    return {tap: Cut(tap + lowest - place, range(place, place + count)) for tap in taps}


class _Step:
    def __init__(
        self, e: Emitter, clocking: Clocking, drives: Sequence[Var], choices: Sequence[_Choice]
    ) -> None:
        self.e = e
        self.clocking = clocking
        self.drives = drives
        self.choices = choices
        self.feeds = clocking.ring.feeds
        self.count = len(clocking.wiring)
        self.cuts = [_cuts(clocking, n, choice.place) for n, choice in enumerate(choices)]
        self.taken: dict[Cut, Var] = {}
        self.products: dict[tuple[int, Term], Var] = {}

    def run(self, word: Sequence[Var]) -> list[Var]:
        left = -self.count if self.clocking.backward else self.count
        rotated = [Cut(8 * byte - left, range(8)) for byte in range(len(word))]
        routes = {cut: cut.routes[0] for cuts in self.cuts for cut in cuts.values()}
        routes.update(entry for choice in self.choices for entry in choice.routes)
        way: Route = "left" if 0 < left % 8 < 4 or left == 4 else "right"
        routes.update(dict.fromkeys(rotated, way))

        sums: dict[int, Var] = {}
        waiting = [(n, term) for n, feed in enumerate(self.feeds) for term in feed.terms]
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
            top = self.feeds[feed].top
            self._inject(result, value, feed, top + 1 - self.count * self.clocking.backward)
        return result

    def _add(self, feed: int, term: Term, total: Var | None) -> Var:
        e = self.e
        if total is not None and not term.taps and len(term.inputs) == 1:
            masks = self._skip_masks(feed, term.inputs[0])
            for (drive, bit), mask in masks.items():
                total = e.op("eor if secret", total, e.constant(mask), drive, k=bit)
            if masks:
                return total
        value = self._product(feed, self._taps(feed, term.taps), term.inputs)
        self.products[feed, term] = value
        return value if total is None else e.op("eor", value, total)

    def _taps(self, feed: int, taps: Sequence[int]) -> list[Var]:
        return [self.taken[self.cuts[feed][tap]] for tap in taps]

    def _product(self, feed: int, factors: Sequence[Var], inputs: Sequence[int]) -> Var:
        e = self.e
        value = reduce(partial(e.op, "and"), factors) if factors else None
        for number in inputs:
            if value is not None and (masks := self._skip_masks(feed, number)):
                for (drive, bit), mask in masks.items():
                    value = e.op("andi unless secret", value, drive, k=(bit, ~mask & 0xFF))
            else:
                spread = self._spread(feed, number)
                value = spread if value is None else e.op("and", value, spread)
        assert value is not None
        return value

    def _masks(self, feed: int, number: int) -> dict[tuple[Var, int], int]:
        """For each bit of a drive that is this input, the bits whose clocks it serves."""
        masks: dict[tuple[Var, int], int] = defaultdict(int)
        for bit, wires in enumerate(self.clocking.wiring[::-1], self.choices[feed].place):
            masks[self.drives[wires[number] // 8], wires[number] % 8] |= 1 << bit
        return masks

    def _is_in_line(self, masks: dict[tuple[Var, int], int]) -> bool:
        """Whether a drive holds the input as it is needed, but for a shift."""
        shifts = {(drive, mask / (1 << bit)) for (drive, bit), mask in masks.items()}
        return len(masks) == self.count > len(shifts) == 1

    def _skip_masks(self, feed: int, number: int) -> dict[tuple[Var, int], int]:
        masks = self._masks(feed, number)
        return masks if self.e.module.idioms.secret_skips and not self._is_in_line(masks) else {}

    def _spread(self, feed: int, number: int) -> Var:
        e, masks = self.e, self._masks(feed, number)
        if self._is_in_line(masks):
            (drive, bit), mask = next(iter(masks.items()))
            return self._moved(drive, mask.bit_length() - 1 - bit)
        value = e.op("anything")
        for (drive, bit), mask in masks.items():
            e.emit("bst", uses=(drive,), k=bit)
            for place in (place for place in range(8) if mask >> place & 1):
                value = e.op("bld", value, k=place)
        return value

    def _near(self, tap: int) -> Iterator[tuple[int, int]]:
        """The feeds whose new bits reach this tap within the step, and after how many clocks."""
        for feed, (top, _) in enumerate(self.feeds):
            distance = (
                top - tap if self.clocking.backward else tap - top
            ) % self.clocking.ring.bits
            if distance < self.count:
                yield feed, distance

    def _corrected(self, uncorrected: dict[int, Var]) -> dict[int, Var]:
        """Each pass makes a feed right for more clocks, from those that are right so far."""
        sums = dict(sorted(uncorrected.items()))
        near = {n: [e for tap in self.cuts[n] for e in self._near(tap)] for n in sums}
        right = {n: min((far for _, far in near[n]), default=self.count) for n in sums}
        while min(right.values()) < self.count:
            reach = {n: min(right[m] + far for m, far in near[n]) for n in sums if near[n]}
            feed = max(
                (n for n in reach if right[n] < self.count), key=lambda n: reach[n] - right[n]
            )
            total = uncorrected[feed]
            for change in self._changes(feed, sums):
                total = self.e.op("eor", total, change)
            sums[feed], right[feed] = total, reach[feed]
        return sums

    def _changes(self, feed: int, sums: dict[int, Var]) -> Iterator[Var]:
        e = self.e
        for term in self.feeds[feed].terms:
            news = {tap: self._new_bits(feed, tap, sums) for tap in term.taps}
            changed = {tap: new for tap, new in news.items() if new is not None}
            factors = self._taps(feed, [tap for tap in term.taps if tap not in changed])
            if len(changed) == 1:
                yield self._product(feed, [*changed.values(), *factors], term.inputs)
            elif changed:
                factors += [e.op("eor", n, *self._taps(feed, [t])) for t, n in changed.items()]
                yield self._product(feed, factors, term.inputs)
                yield self.products[feed, term]

    def _new_bits(self, feed: int, tap: int, sums: dict[int, Var]) -> Var | None:
        place = self.choices[feed].place
        for source, distance in self._near(tap):
            later = distance if self.clocking.backward else -distance
            wanted = (1 << self.count - distance) - 1 << place + max(later, 0)
            left = later + place - self.choices[source].place
            return self._moved(sums[source], left, wanted, (1 << self.count) - 1 << place & ~wanted)
        return None

    def _inject(self, word: list[Var], value: Var, feed: int, lowest: int) -> None:
        e, place = self.e, self.choices[feed].place
        byte, bit = divmod(lowest, 8)
        mask, left = (1 << self.count) - 1 << bit, bit - place
        if mask <= 0xFF:
            parts = [self._moved(value, left, mask, mask ^ 0xFF)]
        elif 1 < left < 7:
            (turned,) = rotate(e, [value], left)
            parts = [e.op("andi", turned, k=half) for half in (mask & 0xFF, mask >> 8)]
        else:
            own = mask >> left
            clean, zero = self._moved(value, 0, own, own ^ 0xFF), e.op("clr")
            parts = shift(e, [clean, zero], 1) if left == 1 else shift(e, [zero, clean], -1)
        for index, part in enumerate(parts, byte):
            word[index % len(word)] = e.op("eor", word[index % len(word)], part)

    def _moved(self, value: Var, left: int, wanted: int = 0xFF, cleared: int = 0) -> Var:
        """Shifts the `wanted` bits into place, and makes the `cleared` ones zero."""
        e = self.e
        if abs(left) == 7 and cleared:
            e.emit("bst", uses=(value,), k=7 * (left < 0))
            return e.op("bld", e.op("clr", glued=True), k=7 * (left > 0))
        if abs(left) > 2:
            swapped = left - 4 if left > 0 else left + 4
            if _shifted(_shifted(wanted, -swapped), swapped) == wanted:
                value, left = e.op("swap", value), swapped
        for _ in range(abs(left)):
            value = e.op("lsl" if left > 0 else "lsr", value)
        return e.op("andi", value, k=wanted) if _shifted(0xFF, left) & cleared else value


def _shifted(byte: int, left: int) -> int:
    return byte << left & 0xFF if left > 0 else byte >> -left
