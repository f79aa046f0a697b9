"""Makes code fit the registers, by keeping in a frame the values that are needed last.

That is Belady's rule. Where paths meet, a variable's place is the one that it had on the most
frequent path in an earlier pass, so that a loop ends much as it starts.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from lwcgen.regalloc.code import (
    DRAIN,
    FILL,
    RELOAD,
    SPILL,
    Instr,
    RegisterFile,
    Role,
    Spilled,
    Unit,
    call_counts,
)
from lwcgen.regalloc.liveness import Live, must_copy
from lwcgen.regalloc.next_use import NextUses, next_uses
from lwcgen.regalloc.places import Constants, Placer, Places
from lwcgen.support.bit_sets import bit_set

_PASSES = 3
_SHORT_LOOP = 16


class _Callee(NamedTuple):
    entry: Places
    exit: Places
    peaks: Counter[int]


def spill(live: Live, file: RegisterFile, limit: int, constants: Constants) -> Iterator[Spilled]:
    """The result of each pass. At most `limit` of the file's registers are in use at once."""
    distances: dict[str, NextUses] = {}
    for name, code in reversed(list(live.unit.routines.items())):
        distances[name] = next_uses(code, distances)
    arrivals: dict[str, Places] = {}
    homes = _homes(live.unit)
    for _ in range(_PASSES):
        spiller = _Spiller(live, Placer(live.unit, file, limit, constants, homes), arrivals)
        yield spiller.run(distances)
        arrivals = {name: places for name, (_, places) in spiller.arrivals.items()}


def traffic(unit: Unit) -> int:
    """Spills and reloads, weighted by how often they run."""
    runs = call_counts(unit)
    return sum(
        runs[name] * instr.times + 1
        for name, code in unit.routines.items()
        for instr in code
        if instr.name in (SPILL, RELOAD)
    )


class _Spiller:
    def __init__(self, live: Live, placer: Placer, wanted: Mapping[str, Places]) -> None:
        self.live, self.placer, self.wanted = live, placer, wanted
        self.arrivals: dict[str, tuple[int, Places]] = {}
        """By label or subroutine, how often the most frequent path arrives, and with what."""
        self.callees: dict[str, _Callee] = {}

    def run(self, distances: Mapping[str, NextUses]) -> Spilled:
        routines = {}
        for name in reversed(list(self.live.unit.routines)):
            routines[name] = self.placer.start_routine(distances[name].on_entry)
            self._routine(name, distances[name])
        return self.placer.finish(dict(reversed(routines.items())))

    def _routine(self, name: str, distances: NextUses) -> None:
        placer, code, after = self.placer, self.live.unit.routines[name], self.live.after[name]
        labels = {i.target: n for n, i in enumerate(code) if i.role is Role.LABEL}
        branches = _branches_by_test(code)
        tested, jumps = defaultdict[str, list[int]](list), Counter[str]()
        for start, end in branches.items():
            tested[code[end].target] += (v for instr in code[start : end + 1] for v in instr.uses)
            jumps[code[end].target] += _taken(code[end])
        agreed: dict[str, Places] = {}
        in_frame, finished = self.live.unit.in_frame, _finished(code, placer.homes)

        def agree(label: str) -> Places:
            if label not in agreed:
                needed, live = distances.changes[labels[label]], after[labels[label]]
                # A subroutine's results are live, though nothing in it needs them.
                known = [*sorted(needed, key=needed.__getitem__), *sorted(placer.places.variables)]
                variables = [v for v in known if live >> v & 1]
                loop = _short_loop(code, labels[label])
                if (
                    0
                    < len({v for instr in loop for v in instr.uses} & {*variables})
                    <= placer.limit // 2
                ):
                    agreed[label] = placer.agree_as_they_are(variables, loop)
                else:
                    at_home = in_frame.intersection(code[labels[label]].uses)
                    wanted = self.wanted.get(label)
                    agreed[label] = placer.agree(variables, wanted, tested[label], at_home)
            return agreed[label]

        def arrive(label: str, times: int, pinned: Collection[int] = ()) -> None:
            self._note(label, times)
            placer.conform(agree(label), pinned)

        on_entry = sorted(distances.on_entry, key=distances.on_entry.__getitem__)
        wanted = None if self._are_few(on_entry) else self.wanted.get(name)
        entry = placer.agree(on_entry, wanted, (), in_frame)
        placer.places, twin = entry.only(-1), -1
        for position, instr in enumerate(code):
            placer.like, placer.position = instr, position
            changes = distances.changes[position]
            if placer.homes and not instr.glued and instr.role is not Role.LABEL:
                while done := [v for v in placer.unstored if position in finished.get(v, ())]:
                    placer.send_home(done[0])
            if position in branches:
                # Moves may change the flags, so they come before the test.
                *_, branch = test = code[position : branches[position] + 1]
                placer.load(operands := [v for each in test for v in each.uses])
                arrive(branch.target, _taken(branch), operands)
            if instr.role is Role.LABEL:
                if not position or code[position - 1].role is not Role.JUMP:
                    placer.like = instr._replace(times=instr.times - jumps[instr.target])
                    placer.places = placer.places.only(after[position])
                    arrive(instr.target, placer.like.times)
                placer.label(instr, agree(instr.target))
            elif instr.role is Role.COPY:
                callee = self.callees.get(code[position + 1].target)
                if callee and self._are_few(callee.entry.variables) and self._are_few(instr.uses):
                    placer.load(instr.uses, instr.uses)
                placer.copy(instr, after[position], changes)
            elif instr.role is Role.CALL:
                self._call(instr, after[position])
            elif instr.name in (FILL, DRAIN):
                placer.in_slots(instr)
            else:
                if position != twin and _may_share_a_move(code, after, position):
                    placer.make_way_for(code[position : (twin := position + 1) + 1])
                placer.compute(instr, after[position], changes)
            placer.next_use |= changes
            if instr.role is Role.JUMP:
                placer.places = Places()
            elif instr.target or instr.name in (FILL, DRAIN):
                placer.places = placer.places.only(after[position])
        self.callees[name] = _Callee(entry, placer.places.only(after[-1]), placer.peaks)

    def _are_few(self, arguments: Collection[int]) -> bool:
        """Then a subroutine takes them in registers, wherever its callers have them."""
        return len(arguments) <= self.placer.limit // 2

    def _note(self, name: str, times: int) -> None:
        if times >= self.arrivals.get(name, (0, None))[0]:
            self.arrivals[name] = times, self.placer.places.only(-1)

    def _call(self, instr: Instr, after: int) -> None:
        placer, (entry, exit_, peaks) = self.placer, self.callees[instr.target]
        self._note(instr.target, instr.times)
        placer.conform(entry, ())
        theirs = bit_set([*entry.variables, *exit_.variables])
        placer.places = placer.places.only(after & ~theirs)
        placer.call(instr, peaks, exit_)


def _may_share_a_move(code: Sequence[Instr], after: Sequence[int], position: int) -> bool:
    """Whether this instruction and the next each work on a copy."""
    both = range(position, min(position + 2, len(code)))
    is_each_copied = len(both) == 2 and all(must_copy(code[n], after[n]) for n in both)
    return is_each_copied and not set(code[position + 1].uses) & set(code[position].defs)


def _homes(unit: Unit) -> dict[int, int]:
    """For each value that copies bring to a variable in the frame, that variable."""
    instrs = [instr for code in unit.routines.values() for instr in code]
    copies = [instr for instr in instrs if instr.role is Role.COPY]
    worked_on = {v for instr in instrs if instr.role is not Role.COPY for v in instr.uses}
    homes: dict[int, int] = {}
    ends = {variable: variable for variable in unit.in_frame}
    while ends:
        moves = (move for copy in copies for move in zip(copy.defs, copy.uses, strict=True))
        found = {source: ends[dest] for dest, source in moves if dest in ends}
        found = {v: home for v, home in found.items() if v not in homes}
        ends = {v: home for v, home in found.items() if v not in worked_on}
        homes |= found
    return homes


def _finished(code: Sequence[Instr], homes: Collection[int]) -> dict[int, range]:
    """Where each only waits to be copied: its last work is done, and any loop around that."""
    finished: dict[int, range] = {}
    copied = {v: n for n, instr in enumerate(code) if instr.role is Role.COPY for v in instr.uses}
    for position, instr in enumerate(code):
        operands = instr.defs + instr.uses
        if instr.role is Role.COPY:
            operands = tuple(v for v in instr.defs if v not in finished)
        for variable in (v for v in operands if v in homes):
            end = copied.get(variable, len(code) - 1)
            outside = (n for n in range(position + 1, end) if code[n].times <= code[end].times)
            finished[variable] = range(next(outside, end), end + 1)
    return finished


def _short_loop(code: Sequence[Instr], label: int) -> Sequence[Instr]:
    """The straight-line loop that starts there, if there is one."""
    end = next((n for n in range(label + 1, len(code)) if code[n].target), label)
    is_loop = code[end].target == code[label].target and end - label <= _SHORT_LOOP
    return code[label + 1 : end + 1] if is_loop else ()


def _taken(branch: Instr) -> int:
    return branch.times if branch.role is Role.JUMP else branch.taken


def _branches_by_test(code: Sequence[Instr]) -> dict[int, int]:
    """The position of each jump or branch, by that of the first instruction of its test."""
    branches, start = {}, 0
    for position, instr in enumerate(code):
        start = start if instr.glued else position
        if instr.role in (Role.JUMP, Role.BRANCH):
            branches[start] = position
    return branches
