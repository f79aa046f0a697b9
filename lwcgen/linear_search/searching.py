"""Chooses the search that suits a map, and runs it on first use if the catalogue lacks that."""

import logging
from functools import cache
from pathlib import Path

from lwcgen.ir.linear import Linear
from lwcgen.linear_search.beam import search_moves
from lwcgen.linear_search.catalogue import best_program, stored_programs
from lwcgen.linear_search.exchanges import exchange_program
from lwcgen.linear_search.masked_search import is_masked_xor, search_masked
from lwcgen.linear_search.program import ByteProgram
from lwcgen.linear_search.xor_search import is_plain_xor, search_xors
from lwcgen.support.caching import cache_name, remembered, source_digest

_WINDOWS, _FACTORINGS, _BEAM_WIDTH = 2000, 20, 2
_MOST_BYTES_OF_XORS, _MOST_BYTES_OF_MOVES = 32, 4
# Below this many instructions a byte, a search finds nothing.
_CHEAP = 2
# What the searches have been seen to leave of a direct program, and to need for two bytes.
_SHARE_OF_XORS, _SHARE_OF_MASKED, _SHARE_OF_MOVES, _COST_OF_TWO_BYTES = 0.5, 0.65, 0.85, 28
_SPARSE = 3

_log = logging.getLogger(__name__)


def search(linear: Linear, in_place: bool, effort: int, seed: int) -> ByteProgram | None:
    """Runs the search that suits the map, and checks its result.

    `effort` counts windows for plain XORs, factorings for masked ones, or the beam's width.
    """
    if is_plain_xor(linear):
        program = search_xors(linear, in_place, effort, seed)
    elif is_masked_xor(linear):
        program = search_masked(linear, in_place, effort, seed)
    else:
        program = search_moves(linear, in_place, effort, seed)
    if program and program.linear != linear:
        raise AssertionError("the search found a program for another map")
    return program


@cache
def searched_program(linear: Linear, prefer_in_place: bool) -> ByteProgram:
    """The best program for a map, after a search if one is worth it.

    Efforts count steps, so the result is the same with or without the cache.
    """
    known = best_program(linear, prefer_in_place)
    if not _is_worth_a_search(linear):
        return known
    in_place = prefer_in_place and is_masked_xor(linear)
    found = _first_use(linear, in_place)
    return found if found and found.cost <= known.cost else known


@cache
def expected_cost(linear: Linear) -> float:
    """About what `searched_program` will cost, with no search."""
    cost = best_program(linear, False).cost
    if not _is_worth_a_search(linear):
        return cost
    if is_plain_xor(linear) or is_masked_xor(linear):
        return cost * (_SHARE_OF_XORS if is_plain_xor(linear) else _SHARE_OF_MASKED)
    is_easy = linear.inputs == 16 and max(map(int.bit_count, linear.rows)) <= _SPARSE
    return min(cost * _SHARE_OF_MOVES, _COST_OF_TWO_BYTES if is_easy else cost)


def _is_worth_a_search(linear: Linear) -> bool:
    size = linear.inputs // 8
    if linear in stored_programs() or best_program(linear, False).cost < _CHEAP * size:
        return False
    most = _MOST_BYTES_OF_XORS if is_plain_xor(linear) else _MOST_BYTES_OF_MOVES
    return 1 < size <= most and bool(linear.try_inverse) and not exchange_program(linear)


@cache
def _first_use(linear: Linear, in_place: bool) -> ByteProgram | None:
    def find() -> ByteProgram | None:
        _log.info("Searching for a program for a linear layer on %d bytes.", linear.inputs // 8)
        if is_masked_xor(linear):  # It takes small plain XORs too, and has nothing to compile.
            return search_masked(linear, in_place, _FACTORINGS, 0)
        return search(linear, False, _WINDOWS if is_plain_xor(linear) else _BEAM_WIDTH, 0)

    program: ByteProgram | None = remembered(
        cache_name("linear", source_digest(Path(__file__).parent), linear, in_place),
        find,
        lambda found: found and [found.to_text(), " ".join(map(str, found.outputs))],
        lambda stored: ByteProgram.from_text(linear.inputs // 8, *stored),
    )
    return program
