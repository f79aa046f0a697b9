"""Runs a linear layer of equal columns as a loop, which turns the word by a column each time."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from lwcgen.codegen.emitter import Emitter
from lwcgen.codegen.loops import looped
from lwcgen.codegen.module import Var
from lwcgen.ir.linear import Linear
from lwcgen.linear_search.blocks import split
from lwcgen.linear_search.searching import expected_cost

_WORDS_OF_A_LOOP = 6


class Lanes(NamedTuple):
    each: Linear
    places: list[int]
    """Of the word's bytes, lane after lane."""


@cache
def lane_of(linear: Linear) -> Lanes | None:
    """None if a loop would not be shorter."""
    first, *others = blocks = split(linear, keep_order=True)
    if any(block.linear != first.linear or block.inputs != block.outputs for block in blocks):
        return None
    is_shorter = len(others) * expected_cost(first.linear) > linear.inputs // 8 + _WORDS_OF_A_LOOP
    return Lanes(first.linear, [n for b in blocks for n in b.inputs]) if is_shorter else None


def in_turn(
    e: Emitter, lanes: Lanes, word: Sequence[Var], apply: Callable[[Linear, list[Var]], list[Var]]
) -> list[Var]:
    state, size = e.copies([word[place] for place in lanes.places]), lanes.each.inputs // 8
    with looped(e, len(state) // size, "column"):
        e.assign(state, [*state[size:], *apply(lanes.each, state[:size])])
    return [byte for _, byte in sorted(zip(lanes.places, state, strict=True))]
