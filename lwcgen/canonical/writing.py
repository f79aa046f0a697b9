"""Writes steps on bytes as a trace on words, with the marks of its loops."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count

from lwcgen.canonical.graph import THE_KEY, Byte, Bytes, Const, Graph, KeyByte
from lwcgen.canonical.round_keys import KeyWords
from lwcgen.canonical.stepping import Step, outline
from lwcgen.ir.cipher import Format
from lwcgen.ir.loops import Stage, States, find_loops
from lwcgen.ir.marking import loop_marks
from lwcgen.ir.operations import MARKS, Kind
from lwcgen.ir.trace import Op, Trace, Tracer
from lwcgen.ir.words import Word

Names = dict[Hashable, str]
"""By outline. Recipes make subroutines by name, so a name must stand for one thing."""

_RENAMING = "Rename the bytes"


def best_format(given: Format, graph: Graph) -> Format:
    """The one whose words the operations take as they are."""
    used = {word for node in graph.nodes for word in node.args if len(word) > 1}
    rotations = {
        word[n:] + word[:n] for word in used for n in range(len(word)) if word[0] in graph.inputs
    }

    def bytes_in_place(layout: Format) -> int:
        words = list(map(tuple, layout.offsets()))
        return sum(len(word) * ((word in used) + (word in rotations)) for word in words)

    sizes = (size for size in range(1, given.size + 1) if given.size % size == 0)
    others = [Format(given.size // n, 8 * n, order) for n in sizes for order in ("little", "big")]
    return max([*others[:1], given, *others], key=bytes_in_place)


def written(
    graph: Graph, steps: Sequence[Step], layout: Format, keys: KeyWords, names: Names
) -> Trace:
    writer = _Writer(graph, layout, keys)
    stages = [
        Stage(outline(step), sum((n.reads for n in step), ()), sum((n.makes for n in step), ()))
        for step in steps
    ]
    words = [
        [graph.outputs[offset] for offset in word]
        for word in layout.offsets()
        if not graph.is_schedule
    ]
    marks = defaultdict[int, list[tuple[Kind, list[Bytes]]]](list)
    for borders, exits in find_loops(
        stages, [b for word in words for b in word if isinstance(b, int)]
    ):
        if not _is_worth_rolling(borders, stages):
            continue
        states = writer.in_words(borders) | writer.in_words(exits)
        for border, kind in loop_marks(borders, exits):
            marks[border].append((kind, states[border]))
    for number, (step, stage) in enumerate(zip(steps, stages, strict=True)):
        writer.mark(marks[number])
        writer.step(_name(names, stage.outline, step), step)
    writer.mark(marks[len(steps)])
    writer.tracer.step(_RENAMING)
    trace = _with_rotations_joined(writer.tracer.finish([writer.word(tuple(w)) for w in words]))
    following = [*(op.kind for op in trace.ops[1:]), Kind.STEP]
    pairs = zip(trace.ops, following, strict=True)
    ops = tuple(op for op, kind in pairs if not (op.kind is Kind.STEP and kind in MARKS))
    return Trace(trace.inputs, ops, trace.outputs, trace.bits)


def _with_rotations_joined(trace: Trace) -> Trace:
    """One by whole bytes is part of another just before or after it in the same step."""
    ops: list[Op] = []
    in_step: dict[int, Op] = {}
    for op in trace.ops:
        if op.kind in MARKS:
            in_step = {}
        elif op.kind is Kind.ROTATE:
            (value,), before = op.args, in_step.get(op.args[0])
            if before and (
                before.attribute % 8 == 0
                or (op.attribute % 8 == 0 and trace.use_counts[value] == 1)
            ):
                op = op._replace(
                    args=before.args,
                    attribute=(before.attribute + op.attribute) % trace.bits[value],
                )
            in_step[op.results[0]] = op
        ops.append(op)
    return Trace(trace.inputs, tuple(ops), trace.outputs, trace.bits).pruned()


def _is_worth_rolling(borders: States, stages: Sequence[Stage]) -> bool:
    """Not if it would take more to move the state round than to repeat the code."""
    (start, before), (end, after), *_ = borders.items()
    moves = sum(new != old and new in before for old, new in zip(before, after, strict=True))
    size = sum(max(len(stage.reads), len(stage.makes)) for stage in stages[start:end])
    return (len(borders) - 2) * size > moves


def _name(names: Names, shape: Hashable, step: Step) -> str:
    if shape not in names:
        stem, taken = (
            " and ".join(list(dict.fromkeys(node.name for node in step))[-2:]),
            set(names.values()),
        )
        options = (f"{stem}, part {n}" if n > 1 else stem for n in count(1))
        names[shape] = next(name for name in options if name not in taken)
    return names[shape]


class _Writer:
    def __init__(self, graph: Graph, layout: Format, keys: KeyWords) -> None:
        self.graph, self.keys, self.tracer = graph, keys, Tracer()
        self.key_places = {b: word for word in keys for b in word if isinstance(b, KeyByte)}
        self.places: dict[Byte, tuple[Word, Bytes]] = {}
        """The word that holds each byte, and all the bytes of that."""
        self.parts: dict[Byte, Word] = {}
        """Bytes that have been split off. A word is split once, or it could not be put back."""
        self.keys_read: list[Byte] = []
        self.inputs = list(map(tuple, layout.offsets()))
        for word in self.inputs:
            self.key = self.tracer.input(layout.word_bits)
            self._place(self.key, word)

    def in_words(self, states: States) -> dict[int, list[Bytes]]:
        """Groups the bytes at every border as those at the middle one were made."""
        if not states:
            return {}
        typical = states[sorted(states)[len(states) // 2]]
        groups, first = list[list[int]](), states[min(states)]
        for byte in typical:
            if not any(typical.index(byte) in group for group in groups):
                taken = {typical[n] for group in groups for n in group}
                words = (w for w in self._words_with(byte) if set(w) <= set(typical) - taken)
                groups.append(
                    self._as_it_enters([*map(typical.index, next(words, (byte,)))], first)
                )
        return {
            at: [tuple(state[n] for n in group) for group in groups] for at, state in states.items()
        }

    def _as_it_enters(self, group: list[int], first: tuple[int, ...]) -> list[int]:
        """Rotated, if that spares rotating a word before the loop."""
        maker = self.graph.maker.get(first[group[0]])
        held = maker.results if maker else self.inputs
        rotations = (group[n:] + group[:n] for n in range(len(group)))
        return next((each for each in rotations if tuple(first[n] for n in each) in held), group)

    def mark(self, marks: Sequence[tuple[Kind, list[Bytes]]]) -> None:
        for kind, state in marks:
            if kind is Kind.ENTER:
                self.tracer.step(_RENAMING)
            words = list(map(self.word, state))
            self.tracer.apply(kind, words if self.graph.inputs else [*words, self.key], ())
            for word, own in zip(words, state, strict=True):
                self._place(word, own)

    def step(self, name: str, step: Step) -> None:
        self.tracer.step(name)
        while self.keys_read:  # Each step reads its own.
            self.places.pop(self.keys_read.pop(), None)
        for node in step:
            args = list(map(self.word, node.args))
            if node.kind is Kind.STORE_KEY:
                self.tracer.apply(node.kind, args, ())
                continue
            sizes = [8 * len(word) for word in node.results]
            results = (
                args
                if node.kind is Kind.CONST
                else self.tracer.apply(node.kind, args, sizes, node.attribute)
            )
            for word, own in zip(results, node.results, strict=True):
                self._place(word, own)

    def word(self, wanted: Bytes) -> Word:
        if all(isinstance(byte, Const) for byte in wanted):
            value = bytes(byte.value for byte in wanted if isinstance(byte, Const))
            return self.tracer.constant(int.from_bytes(value, "little"), 8 * len(wanted))
        if offsets := [b.byte for b in wanted if isinstance(b, KeyByte) and b.key == THE_KEY]:
            return self._picked(wanted, offsets)
        for byte in wanted:
            if isinstance(byte, KeyByte) and byte not in self.places:
                self._read_key(self.key_places[byte])
        word, held = next(self.places[byte] for byte in wanted if not isinstance(byte, Const))
        if held == wanted:
            return word
        for distance in range(1, len(held)):
            if held[-distance:] + held[:-distance] == wanted:
                return word.rotl(8 * distance)
        parts = list(map(self._part, wanted))
        return self.tracer.join(*parts) if len(parts) > 1 else parts[0]

    def _picked(self, wanted: Bytes, offsets: list[int]) -> Word:
        if offsets != list(range(offsets[0], offsets[0] + len(wanted))):
            if offsets[::-1] == list(range(offsets[-1], offsets[-1] + len(wanted))):
                return self.tracer.join(*self.word(wanted[::-1]).split(8)[::-1])
            return self.tracer.join(*(self.word((byte,)) for byte in wanted))
        args = self.key, self.tracer.constant(offsets[0], 8)
        return self.tracer.apply(Kind.PICK, args, [8 * len(wanted)])[0]

    def _words_with(self, byte: int) -> list[tuple[int, ...]]:
        maker = self.graph.maker.get(byte)
        used = (w for user in self.graph.users[byte] for w in user.args if len(set(w)) == len(w))
        words = [*(maker.results if maker else ()), *used]
        return [tuple(b for b in w if isinstance(b, int)) for w in words if byte in w]

    def _part(self, byte: Byte) -> Word:
        if isinstance(byte, Const):
            return self.tracer.constant(byte.value, 8)
        if byte not in self.parts:
            word, held = self.places[byte]
            parts = word.split(8) if len(held) > 1 else [word]
            self.parts |= {
                b: part for b, part in zip(held, parts, strict=True) if self.places[b][0] is word
            }
        return self.parts[byte]

    def _read_key(self, held: Bytes) -> None:
        self.keys_read += held
        self._place(self.tracer.apply(Kind.KEY, (), [8 * len(held)], self.keys[held])[0], held)

    def _place(self, word: Word, held: Bytes) -> None:
        for byte in held:
            self.places[byte] = word, held
            self.parts.pop(byte, None)
