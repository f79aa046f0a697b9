"""Derives decryption from encryption, by undoing its operations from the last to the first."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from heapq import heappop, heappush

from lwcgen.ir.inversion import NotInvertibleError, solve
from lwcgen.ir.linear_stretches import Stretch, invertible_stretch
from lwcgen.ir.operations import Kind
from lwcgen.ir.steps import cuts_of
from lwcgen.ir.trace import Op, Trace, Tracer
from lwcgen.ir.words import Word

_LONGEST_STRETCH = 400


class StuckError(Exception):
    """`op` is the last whose result is known and whose arguments are not, if there is one."""

    def __init__(self, op: Op | None) -> None:
        self.op = op


def undone(trace: Trace) -> Trace:
    """What an operation needs in order to be undone, such as a Feistel function, runs forward."""
    return _Undoer(_without_repeats(trace)).run()


def _without_repeats(trace: Trace) -> Trace:
    """A sum that the model writes twice is then known both times, and not computed again."""
    first: dict[frozenset[int], int] = {}
    same: dict[int, int] = {}
    ops = []
    for op in trace.ops:
        op = op._replace(args=tuple(same.get(value, value) for value in op.args))
        if op.kind is Kind.XOR and frozenset(op.args) in first:
            same[op.results[0]] = first[frozenset(op.args)]
            continue
        if op.kind is Kind.XOR and all(v in trace.inputs or trace.maker[v].args for v in op.args):
            first[frozenset(op.args)] = op.results[0]
        ops.append(op)
    return replace(trace, ops=tuple(ops), outputs=tuple(same.get(v, v) for v in trace.outputs))


class _Undoer:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._tracer = trace, Tracer()
        self._widths = replace(trace, ops=())
        self._cuts = cuts_of(trace)
        self._ops = [op for cut in self._cuts for op in cut.ops if op.results]
        self._cut_of = {op.results: n for n, cut in enumerate(self._cuts) for op in cut.ops}
        self._touching: dict[int, list[int]] = defaultdict(list)
        for position, op in enumerate(self._ops):
            for value in (*op.args, *op.results):
                self._touching[value].append(position)
        self._known = {value: self._tracer.input(trace.bits[value]) for value in trace.outputs}
        self._in_reach: set[int] = set()
        """The values that are known, or follow from those by running forward."""
        self._to_try: list[int] = []
        self._step: int | None = None

    def run(self) -> Trace:
        loads = [op.results[0] for op in self._ops if not op.args]
        self._reach([*self._known, *loads])
        stuck: set[int] = set()
        while not self._in_reach.issuperset(self._trace.inputs):
            position = -self._to_try[0] if self._to_try else -1
            stuck = {n for n in stuck if self._is_next(self._ops[n])}
            # Later operations go first, even as a stretch, so that every round is undone alike.
            end = max(stuck, default=-1) + 1
            later = self._ops[max(position + 1, end - _LONGEST_STRETCH) : end]
            if stretch := invertible_stretch(self._trace, later, self._in_reach):
                self._undo_stretch(stretch)
            elif not self._to_try:
                raise StuckError(self._ops[end - 1] if stuck else None)
            elif self._is_next(op := self._ops[-heappop(self._to_try)]):
                stuck.add(position)
                with suppress(NotInvertibleError):
                    self._undo(op)
        return self._tracer.finish([self._word(value) for value in self._trace.inputs])

    def _is_next(self, op: Op) -> bool:
        return self._in_reach.issuperset(op.results) and not self._in_reach.issuperset(op.args)

    def _undo_stretch(self, stretch: Stretch) -> None:
        results, sources = [self._word(value) for value in stretch.results], stretch.sources
        self._begin(stretch.last)
        joined = self._tracer.join(*results) if len(results) > 1 else results[0]
        word = joined.transform(stretch.inverse)
        words = word.split(self._trace.bits[sources[0]]) if len(sources) > 1 else (word,)
        self._known.update(zip(sources, words, strict=True))
        self._reach(list(sources))

    def _reach(self, values: list[int]) -> None:
        while values:
            if (value := values.pop()) in self._in_reach:
                continue
            self._in_reach.add(value)
            for position in self._touching[value]:
                if self._in_reach.issuperset((op := self._ops[position]).args):
                    values += op.results
                else:
                    heappush(self._to_try, -position)

    def _undo(self, op: Op) -> None:
        missing = [value for value in op.args if value not in self._in_reach]
        if len(missing) > 1 and op.kind not in (Kind.JOIN, Kind.COLUMNS):
            return
        given = [value for value in (*op.results, *op.args) if value in self._in_reach]
        # Keys and constants come last, so that they are fetched in the step that uses them.
        for value in sorted(given, key=self._is_load):
            if self._is_load(value):
                self._begin(op)
            self._word(value)
        self._begin(op)
        if op.kind is Kind.CLOCK and missing == [op.args[0]]:
            back = op._replace(attribute=op.attribute._replace(backward=not op.attribute.backward))
            args = [self._known[value] for value in (*op.results, *op.args[1:])]
            (self._known[op.args[0]],) = self._tracer.copy(self._trace, back, args)
        else:
            solve(self._tracer, self._widths, [op], self._known, op.args)
        self._reach(missing)

    def _word(self, wanted: int) -> Word:
        """Runs forward what the value needs, in the model's own order."""
        needed, waiting = {}, [wanted]
        while waiting:
            if (value := waiting.pop()) not in self._known:
                op = self._trace.maker[value]
                waiting += () if op.results in needed else op.args
                needed[op.results] = op
        for _, op in sorted(needed.items()):
            if len(needed) > 1 or op.args:
                self._begin(op)
            made = self._tracer.copy(self._trace, op, [self._known[value] for value in op.args])
            for value, word in zip(op.results, made, strict=True):
                self._known.setdefault(value, word)
        return self._known[wanted]

    def _is_load(self, value: int) -> bool:
        return value in self._trace.maker and not self._trace.maker[value].args

    def _begin(self, op: Op) -> None:
        if (number := self._cut_of[op.results]) != self._step:
            self._step = number
            self._tracer.step(f"Undo: {self._cuts[number].name}")
