"""Finds loops and subroutines in a sequence of steps, as a Structure asks for them."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from lwcgen.ir.operations import Kind
from lwcgen.ir.steps import Shape, Step

FULLY = 0

_Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Structure:
    unroll: int = 1
    """Iterations of an outermost loop that one pass through its code makes, or FULLY."""
    inner_unroll: int = 1
    leftover: Literal["after", "before", "jump-in", "skip"] = "jump-in"
    """Where the steps go that do not fill an iteration. The last jumps in too, and has a first or
    last round that lacks a step skip it."""
    call_rounds: Literal["none", "repeated", "all", "between-constants", "with-operands"] = "none"
    """Which stretches between key additions become subroutines. The last two choices cut them at
    constants too. With the last, the caller loads keys and constants and passes them in."""
    call_steps: frozenset[str] = frozenset()
    """Steps that become subroutines, by name."""
    joins_calls: bool = False
    """Those of them that follow one another, up to a repeat, are a single subroutine."""
    call_repeats: bool = False
    """Steps that come up several times in an iteration of a loop become a subroutine."""
    nesting: int = 4
    """Loops within more loops than this, themselves included, are unrolled."""


@dataclass(eq=False)
class Run:
    """Straight-line code for `length` steps. It runs once from each of the steps in `starts`."""

    length: int
    starts: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Loop:
    """`head` runs `iterations` times, and `tail` between one iteration and the next."""

    iterations: int
    head: list["Node"]
    tail: list["Node"]
    tests: list[int] = field(default_factory=list)
    """The step that comes next, each time the loop decides whether to go on."""


@dataclass(eq=False)
class Subroutine:
    """Each mention in a plan is a call."""

    body: list["Node"]
    is_named: bool = False
    """It was asked for by the names of its steps."""


Node = Run | Loop | Subroutine


def make_plan(steps: Sequence[Step], structure: Structure) -> list[Node]:
    nodes = _Planner(steps, structure).plan()
    _note_starts(nodes, 0)
    return nodes


def runs_in(nodes: Sequence[Node]) -> list[Run]:
    """The runs in the order they first execute; a subroutine's appear at each mention."""
    runs = []
    for node in nodes:
        if isinstance(node, Run):
            runs.append(node)
        else:
            runs += runs_in(node.head + node.tail if isinstance(node, Loop) else node.body)
    return runs


def steps_run(nodes: Sequence[Node]) -> int:
    """How many steps the nodes execute."""
    return sum(
        node.length
        if isinstance(node, Run)
        else node.iterations * steps_run(node.head) + (node.iterations - 1) * steps_run(node.tail)
        if isinstance(node, Loop)
        else steps_run(node.body)
        for node in nodes
    )


def static_length(nodes: Sequence[Node]) -> int:
    """How many steps' worth of code the plan takes."""
    return sum(run.length for run in set(runs_in(nodes)))


def outline(nodes: Sequence[Node]) -> Hashable:
    """Equal for plans of the same steps that give the same code."""
    return tuple(
        (node.length, node.starts[0])
        if isinstance(node, Run)
        else (node.iterations, outline(node.head), outline(node.tail))
        if isinstance(node, Loop)
        else (outline(node.body),)
        for node in nodes
    )


class _Planner:
    """Steps are tokens from 0 up, one for each shape; subroutines are tokens below 0."""

    def __init__(self, steps: Sequence[Step], structure: Structure) -> None:
        self.steps = steps
        self.structure = structure
        self.subroutines: dict[int, Subroutine] = {}
        self.token_of_body: dict[_Tokens, int] = {}

    def plan(self) -> list[Node]:
        stretches = []
        cut_at = {Kind.KEY, Kind.STORE_KEY, Kind.PACK}
        if self.structure.call_rounds in ("between-constants", "with-operands"):
            cut_at.add(Kind.CONST)
        for between_keys, group in groupby(self._tokens(), lambda each: not each[1] & cut_at):
            stretches.append((between_keys, tuple(token for token, _ in group)))

        occurrences = Counter(stretches)
        least = {"none": len(stretches) + 1, "all": 1}.get(self.structure.call_rounds, 2)
        main: list[int] = []
        for between_keys, stretch in stretches:
            called = between_keys and len(stretch) > 1
            if called and occurrences[between_keys, stretch] >= least:
                main.append(self._call(stretch))
            else:
                main += stretch
        return self._roll(tuple(main), self.structure.unroll, 1)

    def _tokens(self) -> Iterator[tuple[int, frozenset[Kind]]]:
        """Each with the kinds of operation that it runs."""
        shapes: dict[Shape, int] = {}
        called, joins = self.structure.call_steps, self.structure.joins_calls
        body: dict[str, Step] = {}
        for step, following in zip_longest(self.steps, self.steps[1:]):
            if step.name not in called:
                yield shapes.setdefault(step.shape, len(shapes)), step.shape.kinds
                continue
            body[step.name] = step
            if not (joins and following and following.name in called - body.keys()):
                own = [each.shape for each in body.values()]
                token = self._call(tuple(shapes.setdefault(shape, len(shapes)) for shape in own))
                self.subroutines[token].is_named = True
                yield token, frozenset[Kind]().union(*(shape.kinds for shape in own))
                body = {}

    def _call(self, body: _Tokens) -> int:
        if body not in self.token_of_body:
            token = self.token_of_body[body] = -1 - len(self.token_of_body)
            self.subroutines[token] = Subroutine(self._roll(body, self.structure.inner_unroll, 2))
        return self.token_of_body[body]

    def _roll(self, tokens: _Tokens, unroll: int, depth: int) -> list[Node]:
        is_a_few_calls = self.structure.call_repeats and depth > 1 and min(tokens, default=0) < 0
        can_loop = depth <= self.structure.nesting and not is_a_few_calls
        repetition = longest_repetition(tokens) if can_loop else None
        if repetition is None:
            return _merged([self.subroutines[t] if t < 0 else Run(1) for t in tokens])
        start, end, period = repetition
        before, after = (self._roll(part, unroll, depth) for part in (tokens[:start], tokens[end:]))
        return _merged(before + self._loop(tokens[start:end], period, unroll, depth) + after)

    def _iteration(self, tokens: _Tokens, depth: int) -> list[Node]:
        if self.structure.call_repeats and depth == 1 and (repeat := _best_repeat(tokens)):
            tokens = _replaced(tokens, repeat, self._call(repeat))
        return self._roll(tokens, self.structure.inner_unroll, depth + 1)

    def _loop(self, tokens: _Tokens, period: int, unroll: int, depth: int) -> list[Node]:
        def straight(part: _Tokens) -> list[Node]:
            iterations = (part[i : i + period] for i in range(0, len(part), period))
            return _merged(
                [node for iteration in iterations for node in self._iteration(iteration, depth)]
            )

        size = period * unroll or len(tokens)
        iterations, left = divmod(len(tokens), size)
        if left and iterations and self.structure.leftover in ("jump-in", "skip"):
            return [Loop(iterations + 1, straight(tokens[:left]), straight(tokens[left:size]))]
        if iterations < 2:
            return straight(tokens)
        if self.structure.leftover == "before":
            return [*straight(tokens[:left]), Loop(iterations, straight(tokens[left:][:size]), [])]
        return [
            Loop(iterations, straight(tokens[:size]), []),
            *straight(tokens[iterations * size :]),
        ]


class Repetition(NamedTuple):
    start: int
    end: int
    period: int


@lru_cache(maxsize=1024)
def longest_repetition(tokens: _Tokens) -> Repetition | None:
    """The stretch of at least two whole periods that a loop would shorten most."""
    best, most_saved = None, 0
    for period in range(1, len(tokens) // 2 + 1):
        if len(tokens) - period <= most_saved:
            break
        # A stretch that saves more cannot lie between two of these places.
        end, stride = 0, max(period, most_saved)
        for place in range(period, len(tokens), stride):
            if place < end or tokens[place] != tokens[place - period]:
                continue
            start = end = place
            while start > period and tokens[start - 1] == tokens[start - 1 - period]:
                start -= 1
            while end < len(tokens) and tokens[end] == tokens[end - period]:
                end += 1
            if end - start >= period and end - start > most_saved:
                best, most_saved = Repetition(start - period, end, period), end - start
    return best


@lru_cache(maxsize=256)
def _best_repeat(tokens: _Tokens) -> _Tokens:
    """The run of steps that a subroutine would shorten `tokens` most by, or none."""
    lengths = range(2, len(tokens) // 2 + 1)
    runs = dict.fromkeys(tokens[i : i + n] for n in lengths for i in range(len(tokens) - n + 1))
    left = {run: len(run) + len(_replaced(tokens, run, 0)) for run in runs}
    best = min(left, key=left.__getitem__, default=())
    return best if best and left[best] <= len(tokens) else ()


def _replaced(tokens: _Tokens, run: _Tokens, token: int) -> _Tokens:
    shorter, position = [], 0
    while position < len(tokens):
        matches = tokens[position : position + len(run)] == run
        shorter.append(token if matches else tokens[position])
        position += len(run) if matches else 1
    return tuple(shorter)


def _merged(nodes: list[Node]) -> list[Node]:
    merged: list[Node] = []
    for node in nodes:
        if isinstance(node, Run) and merged and isinstance(merged[-1], Run):
            merged[-1] = Run(merged[-1].length + node.length)
        else:
            merged.append(node)
    return merged


def _note_starts(nodes: Sequence[Node], position: int) -> int:
    """Executes the plan from step `position`, and returns the step that comes next."""
    for node in nodes:
        if isinstance(node, Run):
            node.starts.append(position)
            position += node.length
        elif isinstance(node, Subroutine):
            position = _note_starts(node.body, position)
        else:
            for iteration in range(node.iterations):
                position = _note_starts(node.tail + node.head if iteration else node.head, position)
                node.tests.append(position)
    return position
