"""One routine for several key sizes, whose rounds are alike and differ only in number.

The code is that of the longest key. A byte ahead of the round keys says how much shorter they are.
"""

from collections.abc import Sequence

from lwcgen.ir.plan import Loop, Node
from lwcgen.targets.avr.emitter import UnsuitableError
from lwcgen.targets.avr.isa import TIMING
from lwcgen.targets.avr.listing import Listing, cycles_of
from lwcgen.targets.avr.parts import Part


def turns_and_stride(
    plan: Sequence[Node], store_size: int, shortfalls: Sequence[int]
) -> tuple[int, int]:
    """Of the plan's one loop. The stride is in bytes of round keys."""
    if len(plan) == 1 and isinstance(loop := plan[0], Loop) and not loop.tail:
        stride = store_size // loop.turns
        if not any(shortfall % stride for shortfall in shortfalls):
            return loop.turns, stride
    raise UnsuitableError("the rounds of each key size must be whole turns of one loop")


def cycles_with_fewer_turns(
    listing: Listing, function: str, turns: int, fewer: int, part: Part
) -> int:
    lines = listing.routines[function]
    top, end = (n for n, line in enumerate(lines) if line.target == f"{function}_round")
    *body, compare, jump = lines[top : end + 1]
    going_round = sum(TIMING[line.mnemonic].cycles_on(part) for line in (compare, jump))
    all_turns = cycles_of(body, listing.routines, part) + going_round * compare.times
    return listing.cycles[function] - all_turns // turns * fewer
