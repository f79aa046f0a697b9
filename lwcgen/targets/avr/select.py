"""Selects instructions for straight-line steps. One selection serves every time they run."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from lwcgen.codegen.constants import Known
from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.module import Var
from lwcgen.codegen.recipe import UnsuitableError
from lwcgen.codegen.round_keys import FlashKeys, KeyBytes
from lwcgen.codegen.state import Context, InMemory, Location, State
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Kind
from lwcgen.ir.steps import Shape, Step
from lwcgen.ir.trace import Op
from lwcgen.kernels.key_store import Place
from lwcgen.linear_search.field_programs import field_program
from lwcgen.regalloc.order import schedule_stretches
from lwcgen.targets.avr import clocking, fields, lanes, layers, lookups, shifts
from lwcgen.targets.avr.constants import AvrConstants
from lwcgen.targets.avr.drives import Drives


class _Sum(NamedTuple):
    """An XOR that waits until its result is needed as an index."""

    first: "Byte"
    second: "Byte"


Byte = Location | Known | _Sum


def select_run(
    e: Emitter, context: Context, starts: Sequence[int], length: int, state: State
) -> State:
    """Code for `length` steps, which runs once from each step in `starts`."""
    put_off: dict[int, int] = {}
    for offset in range(length):
        indexes = [start + offset for start in starts]
        following = context.steps[indexes[0] + 1] if offset + 1 < length else None
        selector = _Selector(e, context, indexes, state, put_off)
        state, put_off = selector.select(following)
    if context.reader:
        context.reader.end_run(e, [start + length for start in starts])
    return state


def _only_users(step: Step) -> dict[int, Op]:
    """For each value that one operation uses and the step does not give, that operation."""
    ops = step.shape.ops
    uses = Counter([*(value for op in ops for value in op.args), *step.shape.outputs])
    return {value: op for op in ops for value in op.args if uses[value] == 1}


@lru_cache(maxsize=256)
def _indexes_only(shape: Shape) -> set[tuple[int, int]]:
    """The bytes, by value and place, whose one use is to be looked up."""
    origins = {v: [(v, n) for n in range(bits // 8)] for v, bits in enumerate(shape.bits)}
    uses, indexes = Counter[tuple[int, int]](), set[tuple[int, int]]()
    for op in shape.ops if Kind.CELLS in shape.kinds else ():
        taken = [byte for value in op.args for byte in origins[value]]
        if op.kind in (Kind.SPLIT, Kind.JOIN):
            rest = iter(taken)
            origins |= {value: [next(rest) for _ in origins[value]] for value in op.results}
        else:
            uses.update(taken)
            indexes.update(taken if op.kind is Kind.CELLS else ())
    uses.update(byte for value in shape.outputs for byte in origins[value])
    return {byte for byte in indexes if uses[byte] == 1}


def _fixed(word: Sequence[Byte]) -> int | None:
    values = [b.fixed for b in word if isinstance(b, Known) and b.fixed is not None]
    return int.from_bytes(bytes(values), "little") if len(values) == len(word) else None


class _Selector:
    def __init__(
        self,
        e: Emitter,
        context: Context,
        indexes: Sequence[int],
        state: State,
        put_off: dict[int, int],
    ) -> None:
        """`put_off` gives the inputs that are still to be rotated, and how far."""
        self.e = e
        self.context = context
        assert isinstance(context.constants, AvrConstants)
        self.constants = context.constants
        self.indexes = indexes
        self.step = context.steps[indexes[0]]
        self.words: dict[int, list[Byte]] = {n: [*word] for n, word in enumerate(state)}
        self.put_off = dict(put_off)
        self.loaded: dict[Known | InMemory, Var] = {}
        self.key_bytes: KeyBytes = {}
        self.rotations: dict[int, dict[int, list[Var]]] = {}
        self.last_index: dict[Var, Var] = {}
        self.sums: dict[frozenset[Var], Var] = {}
        self.only_user = _only_users(self.step)
        self.indexes_only = _indexes_only(self.step.shape)

    def select(self, following: Step | None) -> tuple[State, dict[int, int]]:
        e, step, reader = self.e, self.step, self.context.reader
        earlier = self.context.steps[self.indexes[0] - 1].name
        e.begin(f"The rest of {earlier}, fused with {step.name}" if self.put_off else step.name)
        first = len(e.code)
        if step.keys and reader:
            self.key_bytes = reader.read(e, self.indexes)
        fusable = self._fusable_rotations(step) | self._rotations_left_to(following)
        for op in step.shape.ops:
            if op.kind is Kind.ROTATE and self._fuses(op, fusable):
                self.words[op.results[0]] = self.words[op.args[0]]
                self.put_off[op.results[0]] = op.attribute
            else:
                self.words.update(zip(op.results, self._select(op), strict=True))
        # A byte from memory is not kept in its register.
        state: State = [
            [b if isinstance(b, InMemory) else self._register(b) for b in self.words[value]]
            for value in step.shape.outputs
        ]
        self.constants.end_burst(e)
        for byte in self.loaded:
            if isinstance(byte, InMemory):
                byte.buffer.close()
        if step.keys and reader:
            reader.carry_on(e, self.key_bytes)
        if step.shape.kinds & {Kind.KEY, Kind.STORE_KEY} or e.module.idioms.late_loads:
            results = [byte for word in state for byte in word if isinstance(byte, int)]
            needed = [*results, *e.module.resident_constants.values()]
            e.code[first:] = schedule_stretches(
                e.code[first:], needed, self._carried_in(), pairs=True
            )
        outputs = enumerate(step.shape.outputs)
        return state, {n: self.put_off[value] for n, value in outputs if value in self.put_off}

    def _fuses(self, rotation: Op, before_keys: set[int]) -> bool:
        """Whether the rotation is cheaper as part of the operation that uses it."""
        (word,), (result,), distance = rotation.args, rotation.results, rotation.attribute
        if user := self._user(result, Kind.ADD):
            return distance % 8 == 1 and user.args[0] == result
        size = len(self.words[word])
        return result in before_keys and shifts.rotates_by_multiplying(self.e, size, distance)

    def _user(self, value: int, kind: Kind) -> Op | None:
        user = self.only_user.get(value)
        return user if user and user.kind is kind else None

    def _carried_in(self) -> list[Var]:
        """Key bytes that the last round left, in registers that this one needs for its own."""
        reader = self.context.reader
        return list(self.key_bytes.values())[: reader.store.overlap] if reader else []

    def _fusable_rotations(self, step: Step) -> set[int]:
        """Values whose only use is an XOR with a round key that is then spent."""
        ops = step.shape.ops
        uses = Counter([*(value for op in ops for value in op.args), *step.shape.outputs])
        last_user = {value: op for op in ops for value in op.args}
        carried = self.context.reader.words_carried_on if self.context.reader else set()
        keys = (o.results[0] for o in ops if o.kind is Kind.KEY and o.attribute.word not in carried)
        users = ((key, last_user.get(key)) for key in keys)
        return {
            op.args[0]
            for key, op in users
            if op and op.kind is Kind.XOR and op.args[1] == key and uses[op.args[0]] == 1
        }

    def _rotations_left_to(self, following: Step | None) -> set[int]:
        if following is None or not following.keys:
            return set()
        fusable, shape = self._fusable_rotations(following), self.step.shape
        used_here = {value for op in shape.ops for value in op.args}
        return {v for n, v in enumerate(shape.outputs) if n in fusable and v not in used_here}

    def _select(self, op: Op) -> Sequence[list[Byte]]:
        e = self.e
        args = [self.words[value] for value in op.args]
        size = self.step.shape.bits[op.results[0]] // 8 if op.results else 0
        match op.kind:
            case Kind.CONST:
                values = [self.context.steps[m].constants[op.attribute] for m in self.indexes]
                known = [Known(tuple(v >> 8 * i & 0xFF for v in values)) for i in range(size)]
                return [[*self.constants.word(e, self.indexes, known)]]
            case Kind.NEXT_KEY if self.context.reader:
                self.context.reader.move_on(e)
                return []
            case Kind.KEY:
                slot, word = op.attribute
                return [[self.key_bytes[slot, Place(word, byte)] for byte in range(size)]]
            case Kind.SPLIT:
                return [args[0][low : low + size] for low in range(0, len(args[0]), size)]
            case Kind.JOIN:
                return [[byte for word in args for byte in word]]
            case Kind.XOR if op.args[0] in self.put_off:
                distance = self.put_off.pop(op.args[0])
                word, key = map(self._registers, args)
                return [[*shifts.rotate_by_multiplying(e, word, distance, onto=key)]]
            case Kind.XOR:
                return [self._xor_or_wait(op.results[0], *args)]
            case Kind.ROTATE if op.attribute % 8 == 0:
                return [args[0][-op.attribute // 8 :] + args[0][: -op.attribute // 8]]
            case Kind.ADD | Kind.SUB if (amount := _fixed(args[1])) is not None and op.args[
                0
            ] not in self.put_off:
                amount = amount if op.kind is Kind.ADD else -amount
                return [[*shifts.add_constant(e, self._registers(args[0]), amount)]]
            case Kind.PICK:
                return [self._pick(args[0], args[1][0], size)]
            case Kind.CELLS:
                return [self._look_up(op, args[0])]
            case Kind.AND | Kind.OR:
                return [[self._mask(op.kind, a, b) for a, b in zip(*args, strict=True)]]
            case Kind.CLOCK:
                given = [b if isinstance(b, Known) else self._register(b) for (b,) in args[1:]]
                drives = Drives(given, self._register)
                return [[*clocking.clock(e, op.attribute, self._registers(args[0]), drives)]]
            case Kind.SHIFT:
                kept = shifts.shift(e, self._registers(args[0]), op.attribute)
                zeros = [Known((0,) * len(self.indexes))] * (size - len(kept))
                return [[*kept, *zeros] if op.attribute < 0 else [*zeros, *kept]]
        results = self._select_on_registers(op, [self._registers(word) for word in args])
        return [[*word] for word in results]

    def _select_on_registers(self, op: Op, args: list[list[Var]]) -> list[list[Var]]:
        e = self.e
        match op.kind:
            case Kind.ADD if op.args[0] in self.put_off:
                return [shifts.rotate_and_add(e, args[0], self.put_off.pop(op.args[0]), args[1])]
            case Kind.ADD:
                return [shifts.carry_chain(e, "add", "adc", *args)]
            case Kind.SUB:
                return [shifts.carry_chain(e, "sub", "sbc", *args)]
            case Kind.ROTATE:
                return [self._rotate(op.args[0], args[0], op.attribute)]
            case Kind.LINEAR if e.module.idioms.short_loops and (
                own := lanes.lane_of(op.attribute)
            ):
                return [lanes.in_turn(e, own, args[0], self._transform)]
            case Kind.LINEAR:
                return [self._transform(op.attribute, args[0])]
            case Kind.PACK:
                return [layers.transform(e, op.attribute, args[0], packing=True)]
            case Kind.COLUMNS:
                return layers.substitute(e, op.attribute, args)
            case Kind.STORE_KEY if self.context.writer:
                self.context.writer.write(e, args)
                return []
        raise ValueError(f"no instructions for {op.kind}")

    def _transform(self, linear: Linear, word: list[Var]) -> list[Var]:
        if self.e.module.idioms.secret_skips and (program := field_program(linear)):
            return fields.mix(self.e, program, word)
        return layers.transform(self.e, linear, word, packing=False)

    def _rotate(self, value: int, word: list[Var], distance: int) -> list[Var]:
        """Goes on from the nearest rotation of the same word that this step has made."""
        made = self.rotations.setdefault(value, {0: word})
        cycles = partial(shifts.rotation_cycles, self.e, len(word))
        base = min(made, key=lambda done: cycles(distance - done))
        made[distance] = shifts.rotate(self.e, made[base], (distance - base) % (8 * len(word)))
        return made[distance]

    def _xor_or_wait(self, result: int, a: Sequence[Byte], b: Sequence[Byte]) -> list[Byte]:
        waits = [(result, n) in self.indexes_only for n in range(len(a))]
        if all(waits) and self._can_wait(a, b):
            return [_Sum(*pair) for pair in zip(a, b, strict=True)]
        return self._xor(a, b)

    def _pick(self, word: Sequence[Byte], index: Byte, size: int) -> list[Byte]:
        assert isinstance(index, Known)
        if index.fixed is not None:
            return [*word[index.fixed :][:size]]
        if not (isinstance(first := word[0], InMemory) and isinstance(word[-1], InMemory)):
            raise UnsuitableError("an index can only pick from a key that lies in memory")
        offset, cursor = self._register(index), first.buffer.cursor()
        self.e.add_to_pointer(cursor, [offset])
        return [self.e.load_next(cursor) for _ in range(size)]

    def _can_wait(self, *words: Sequence[Byte]) -> bool:
        """Bytes from the function's table must all be used before lookups take Z."""
        varying = any(isinstance(b, Known) and b.fixed is None for word in words for b in word)
        reader = self.context.reader
        return not varying and not (isinstance(reader, FlashKeys) and len(self.indexes) > 1)

    def _look_up(self, op: Op, word: Sequence[Byte]) -> list[Byte]:
        """In the order that the round key's bytes are loaded."""
        self.constants.end_burst(self.e)
        if self.step.constants or self.step.keys:  # Their table may have taken Z.
            self.last_index.clear()
        loads: dict[Byte, int] = {key: n for n, key in enumerate(self.key_bytes.values())}
        turns = [
            loads.get(b.second, len(loads)) if isinstance(b, _Sum) else len(loads) for b in word
        ]
        order = sorted(range(len(word)), key=turns.__getitem__)
        cells = [partial(self._register, word[n]) for n in order]
        results = lookups.look_up(self.e, op.attribute.sbox, cells, self.last_index)
        return [result for _, result in sorted(zip(order, results, strict=True))]

    def _xor(self, a: Sequence[Byte], b: Sequence[Byte]) -> list[Byte]:
        result: dict[int, Byte] = {}
        with_constant: dict[int, tuple[Var, Known]] = {}
        for i, (x, y) in enumerate(zip(a, b, strict=True)):
            x, y = (y, x) if isinstance(x, Known) else (x, y)
            if isinstance(y, Known) and y.fixed == 0:
                result[i] = x
            elif isinstance(y, Known):
                with_constant[i] = (self._register(x), y)
            else:
                first, second = self._register(x), self._register(y)
                if (both := frozenset((first, second))) not in self.sums:
                    self.sums[both] = self.e.op("eor", first, second)
                result[i] = self.sums[both]
        xored = self.constants.xor(self.e, self.indexes, list(with_constant.values()))
        result.update(zip(with_constant, xored, strict=True))
        return [result[i] for i in range(len(a))]

    def _mask(self, kind: Kind, a: Byte, b: Byte) -> Byte:
        a, b = (b, a) if isinstance(a, Known) else (a, b)
        name, neutral = ("and", 0xFF) if kind is Kind.AND else ("or", 0)
        if not isinstance(b, Known) or b.fixed is None:
            return self.e.op(name, self._register(a), self._register(b))
        if b.fixed in (0, 0xFF):
            return a if b.fixed == neutral else b
        return self.e.op(f"{name}i", self._register(a), k=b.fixed)

    def _registers(self, word: Sequence[Byte]) -> list[Var]:
        return [self._register(byte) for byte in word]

    def _register(self, byte: Byte) -> Var:
        if isinstance(byte, int):
            return byte
        if isinstance(byte, _Sum):
            return self._register(self._xor([byte.first], [byte.second])[0])
        if byte not in self.loaded:
            self.loaded[byte] = (
                self.constants.load(self.e, self.indexes, byte)
                if isinstance(byte, Known)
                else byte.buffer.load(byte.offset)
            )
        return self.loaded[byte]
