"""Tracks where each value lies as a spiller walks the code, and emits what moves it.

A value that comes back to a register gets a new variable. In the frame it always has the same one.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lwcgen.regalloc.code import (
    RELOAD,
    SPILL,
    Instr,
    RegisterFile,
    Role,
    Spilled,
    TooFewRegistersError,
    Unit,
)
from lwcgen.regalloc.next_use import NEVER

IN_A_SLOT = 0
"""Stands for the registers that may hold a variable, if it lies in the frame."""
_WIDE_CLASS = 8
_HOMESICK = 64
"""What was asked to stay in the frame is the first to be let go."""

Constants = Mapping[int, tuple[Instr, int]]
"""Variables that are made again rather than stored: by this instruction, in these registers."""


@dataclass
class Places:
    registers: dict[int, int] = field(default_factory=dict)
    """By variable, the new one that holds its value."""
    stored: set[int] = field(default_factory=set)
    constrained: set[int] = field(default_factory=set)
    """Those that were last put in the narrow class of registers that they need."""

    @property
    def variables(self) -> set[int]:
        return self.stored.union(self.registers)

    def only(self, live: int) -> "Places":
        registers = {v: new for v, new in self.registers.items() if live >> v & 1}
        return Places(registers, {v for v in self.stored if live >> v & 1}, set(self.constrained))


class Placer:
    def __init__(
        self,
        unit: Unit,
        file: RegisterFile,
        limit: int,
        constants: Constants,
        homes: Mapping[int, int],
    ) -> None:
        self.homes = homes
        self._unit, self.limit, self._constants = unit, limit, constants
        self._anywhere = file.everywhere
        self._allowed = [registers & self._anywhere for registers in unit.allowed]
        self._classes = sorted(set(self._allowed) - {0, self._anywhere}, key=int.bit_count)
        self._pairs = dict(unit.pairs)
        self._slots: dict[int, int] = {}
        self._lodgings: dict[int, int] = {}
        self._definitions = Counter(v for c in unit.routines.values() for i in c for v in i.defs)
        halves = {half for pair in unit.pairs for half in pair}
        # A wide class binds only the instruction that makes a value, and not those that use it.
        self._needs = [
            self._anywhere
            if own.bit_count() > _WIDE_CLASS and self._definitions[v] == 1 and v not in halves
            else own
            for v, own in enumerate(self._allowed)
        ]
        self._code: list[tuple[Instr, Instr | None]] = []
        self.places = Places()
        self.next_use: dict[int, int] = {}
        self.position = 0
        self.peaks = Counter[int]()
        """By class of registers, the most that this routine uses at once."""
        self.like = Instr(Role.COPY, "")
        """What is inserted runs as often as this, and under its comment."""

    def start_routine(self, next_use: Mapping[int, int]) -> list[tuple[Instr, Instr | None]]:
        self._code, self.places, self.peaks, self.next_use = [], Places(), Counter(), {**next_use}
        return self._code

    def finish(self, routines: Mapping[str, Sequence[tuple[Instr, Instr | None]]]) -> Spilled:
        code = {name: [instr for instr, _ in lines] for name, lines in routines.items()}
        unit = replace(
            self._unit, routines=code, allowed=self._allowed, pairs=[*self._pairs.items()]
        )
        return Spilled(unit, {name: [old for _, old in lines] for name, lines in routines.items()})

    # Where paths meet

    def agree(
        self,
        variables: Sequence[int],
        wanted: Places | None,
        tested: Sequence[int],
        at_home: Collection[int],
    ) -> Places:
        """Places for the variables, which come in the order that they are needed."""
        wanted = wanted or (self.places if self.places.registers else None)
        agreed, first = Places(), [v for v in tested if v in variables]
        for variable in (v for v in dict.fromkeys([*first, *variables]) if self._definitions[v]):
            is_wanted = variable in first or not wanted or variable in wanted.registers
            if is_wanted and variable not in at_home and len(agreed.registers) < self.limit:
                own = self._allowed[variable]
                is_kept = variable in first or not wanted or variable in wanted.constrained
                is_kept = is_kept and own == self._needs[variable] and self._has_room(agreed, own)
                is_own = is_kept or own == self._anywhere
                agreed.registers[variable] = variable if is_own else self._variable(self._anywhere)
            is_clean = wanted and variable in wanted.stored and self._definitions[variable] == 1
            if variable not in self._constants and (is_clean or variable not in agreed.registers):
                agreed.stored.add(variable)
        agreed.constrained = {v for v, new in agreed.registers.items() if v == new}
        return agreed

    def agree_as_they_are(self, variables: Sequence[int], loop: Sequence[Instr]) -> Places:
        """For a loop too short to need other places than it finds, once its operands are loaded."""
        self.load(used := [v for instr in loop for v in instr.uses if v in variables])
        agreed = self.agree(variables, self.places, used, ())
        changed = {v for instr in loop for v in instr.defs}
        agreed.stored |= self.places.stored.intersection(variables) - changed
        agreed.stored -= changed.intersection(agreed.registers)
        return agreed

    def conform(self, agreed: Places, pinned: Collection[int]) -> None:
        """Other variables stay in registers if there is room. The pinned ones do in any case."""
        here, staying = self.places, {*agreed.registers, *pinned}
        for variable in sorted(agreed.stored):
            self._store(variable)
            if variable not in staying:
                here.registers.pop(variable, None)
        for variable in agreed.registers:
            if variable not in here.registers:
                self._reload(variable, self._anywhere, staying)
        sources = {new: here.registers.pop(v) for v, new in agreed.registers.items()}
        for variable, new in agreed.registers.items():
            self._give(variable, new, staying)
        self._move({dest: source for dest, source in sources.items() if dest != source})

    def label(self, instr: Instr, agreed: Places) -> None:
        self.places = agreed.only(-1)
        notes = tuple(agreed.registers[v] for v in instr.uses if v in agreed.registers)
        self._code.append((instr._replace(uses=notes), instr))

    def call(self, instr: Instr, peaks: Counter[int], results: Places) -> None:
        for registers, used in sorted(peaks.items(), key=lambda peak: -peak[0].bit_count()):
            self._make_room(registers, (), used)
        self._code.append((instr, instr))
        self.places.registers |= results.registers
        self.places.stored |= results.stored
        self.places.constrained |= results.constrained

    # Straight code. `after` has a bit for each variable that is needed later.

    def compute(self, instr: Instr, after: int, next_use: Mapping[int, int]) -> None:
        here, in_place = self.places, set(instr.defs).intersection(instr.uses)
        self.load(instr.uses, set(instr.uses[: instr.tied + instr.commutes]) - in_place)
        uses = tuple(here.registers[v] for v in instr.uses)
        self.next_use |= next_use
        # The copy that spares a first operand must not land on a second.
        needs_copy = instr.tied and not instr.commutes and after >> instr.uses[0] & 1
        spent = () if needs_copy else (v for v in instr.uses if not after >> v & 1)
        self._forget({*spent, *instr.defs} - in_place)
        here.stored -= in_place
        for variable in instr.defs:
            if variable not in in_place:
                self._give(variable, variable, (*instr.defs, *(instr.uses if needs_copy else ())))
        defs = tuple(here.registers[v] for v in instr.defs)
        self._code.append((instr._replace(defs=defs, uses=uses), instr))
        self._forget(v for v in (*instr.uses, *instr.defs) if not after >> v & 1)

    def make_way_for(self, instrs: Sequence[Instr]) -> None:
        """So that no spill or reload need come between them."""
        operands = [variable for instr in instrs for variable in instr.uses]
        if self.homes.keys().isdisjoint(operands):  # Otherwise a reload serves as the copy.
            self.load(operands, operands)
            self._make_room(self._anywhere, operands, len(instrs))

    def copy(self, instr: Instr, after: int, next_use: Mapping[int, int]) -> None:
        """What lies in the frame alone is copied there, which is free if the slots can be one."""
        here, moves = self.places, dict(zip(instr.defs, instr.uses, strict=True))
        urgent = [
            v for v, count in Counter(instr.uses).items() if count > 1 or v in self._constants
        ]
        self.load(urgent[: self.limit // 2], urgent)
        in_reach = [
            dest
            for dest, source in moves.items()
            if source in here.registers
            and not (source in here.stored and dest in self._unit.in_frame)
        ]
        copied = {dest: here.registers[moves[dest]] for dest in in_reach[: self.limit]}
        stored = {dest: source for dest, source in moves.items() if dest not in copied}
        for source in stored.values():
            self._store(source, even_a_constant=True)
        self.next_use |= next_use
        sources = list(map(self._slot, stored.values()))
        self._forget([*instr.defs, *(v for v in instr.uses if not after >> v & 1)])
        self._move(dict(zip(map(self._slot, stored), sources, strict=True)))
        here.stored |= stored.keys()
        for dest in copied:
            self._give(dest, dest, copied)
        self._code.append((instr._replace(defs=(*copied,), uses=(*copied.values(),)), instr))

    @property
    def unstored(self) -> list[int]:
        here = self.places
        return [v for v in here.registers if v not in here.stored and v not in self._constants]

    def send_home(self, variable: int) -> None:
        """Stores it where it can share a slot with its home, whose value makes way."""
        here, home = self.places, self.homes[variable]
        if home in here.stored and home not in self._lodgings:
            self.load([variable, home], (variable, home))
            here.stored.remove(home)
        if variable in self._unit.in_frame:  # Its own slot is another's home.
            self._lodgings[variable] = self._variable(IN_A_SLOT)
        self._store(variable)
        del here.registers[variable]

    def in_slots(self, instr: Instr) -> None:
        """The instruction takes or gives values in certain slots."""
        for variable in instr.uses:
            self._store(variable, even_a_constant=True)
        self._forget(instr.defs)
        defs, uses = (tuple(self._variable(IN_A_SLOT) for _ in own) for own in instr[2:4])
        self._move(dict(zip(uses, map(self._slot, instr.uses), strict=True)))
        self._code.append((instr._replace(defs=defs, uses=uses), instr))
        self._move(dict(zip(map(self._slot, instr.defs), defs, strict=True)))
        self.places.stored.update(instr.defs)

    def load(self, variables: Sequence[int], unconstrained: Collection[int] = ()) -> None:
        here = self.places.registers
        for variable in variables:
            needs = self._anywhere if variable in unconstrained else self._needs[variable]
            if variable not in here:
                self._reload(variable, needs, variables)
            elif self._allowed[here[variable]] & ~needs:
                self._constrain([variable], variables)
        for low in variables:
            high = self._pairs.get(low, -1)
            if (
                high in variables
                and low not in unconstrained
                and self._pairs.get(here[low]) != here[high]
            ):
                self._constrain([low, high], variables)
                self._pairs[here[low]] = here[high]

    def _constrain(self, variables: Sequence[int], pinned: Collection[int]) -> None:
        sources = [self.places.registers.pop(variable) for variable in variables]
        dests = [self._give(v, self._variable(self._needs[v]), pinned) for v in variables]
        self._move(dict(zip(dests, sources, strict=True)))

    def _reload(self, variable: int, needs: int, pinned: Collection[int]) -> None:
        is_stored = variable in self.places.stored
        if is_stored or variable not in self._constants:
            new = self._give(variable, self._variable(needs), pinned)
            # If it is not stored either, nothing has set it yet, and any value will do.
            if is_stored:
                self._insert(Instr(Role.PURE, RELOAD, (new,), (self._slot(variable),)))
            return
        maker, registers = self._constants[variable]
        new = self._give(variable, self._variable(registers & self._anywhere), pinned)
        self._insert(maker._replace(defs=(new,)), maker)
        if self._allowed[new] & ~needs:
            self._constrain([variable], pinned)

    def _store(self, variable: int, even_a_constant: bool = False) -> None:
        here = self.places
        if variable in here.stored or (variable in self._constants and not even_a_constant):
            return
        if variable in self._constants:
            self.load([variable], [variable])
        if variable in here.registers:
            self._insert(
                Instr(Role.PURE, SPILL, (self._slot(variable),), (here.registers[variable],))
            )
            here.stored.add(variable)

    def _give(self, variable: int, new: int, pinned: Collection[int]) -> int:
        """Puts the variable in a register, at the cost of any other that is not pinned."""
        self._make_room(self._anywhere, pinned, 1)
        if (own := self._allowed[new]) != self._anywhere:
            for registers in reversed(self._classes):
                if not own & ~registers:
                    self._make_room(registers, pinned, 1)
            self.places.constrained.add(variable)
        self.places.registers[variable] = new
        return new

    def _make_room(self, registers: int, pinned: Collection[int], wanted: int) -> None:
        """From a narrow class a value moves to any register, and from there to the frame."""
        here, is_any = self.places.registers, registers == self._anywhere
        size = self.limit if is_any else registers.bit_count()
        while (
            len(rivals := here if is_any else self._within(self.places, registers)) + wanted > size
        ):
            if not (movable := [v for v in rivals if v not in pinned]):
                raise TooFewRegistersError(f"{self.like.comment!r} needs too many at once")
            variable = max(movable, key=self._idleness)
            self.places.constrained.discard(variable)
            if is_any:
                self._store(variable)
                del here[variable]
            else:
                old, here[variable] = here[variable], self._variable(self._anywhere)
                self._move({here[variable]: old})
        self.peaks[registers] = max(self.peaks[registers], len(rivals) + wanted)

    def _idleness(self, variable: int) -> int:
        """To evict what need not be stored costs half as much."""
        is_clean = variable in self.places.stored or variable in self._constants
        weight = _HOMESICK if variable in self.homes or variable in self._unit.in_frame else 1
        return (self.next_use.get(variable, NEVER) - self.position) * (1 + is_clean * weight)

    def _within(self, places: Places, registers: int) -> list[int]:
        return [v for v, new in places.registers.items() if not self._allowed[new] & ~registers]

    def _has_room(self, places: Places, own: int) -> bool:
        classes = (registers for registers in self._classes if not own & ~registers)
        return all(len(self._within(places, each)) < each.bit_count() for each in classes)

    def _forget(self, variables: Iterable[int]) -> None:
        for variable in variables:
            self.places.registers.pop(variable, None)
            self.places.stored.discard(variable)
            self._lodgings.pop(variable, None)

    def _variable(self, registers: int) -> int:
        self._allowed.append(registers)
        return len(self._allowed) - 1

    def _slot(self, variable: int) -> int:
        if variable not in self._slots:
            self._slots[variable] = self._variable(IN_A_SLOT)
        return self._lodgings.get(variable, self._slots[variable])

    def _move(self, moves: Mapping[int, int]) -> None:
        if moves:
            self._insert(Instr(Role.COPY, "", tuple(moves), tuple(moves.values())))

    def _insert(self, instr: Instr, original: Instr | None = None) -> None:
        like = self.like
        instr = instr._replace(glued=like.glued, times=like.times, comment=like.comment)
        self._code.append((instr, original))
