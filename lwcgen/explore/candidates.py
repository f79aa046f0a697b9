"""The pieces that a job's builds are put together from. They are the same for every budget."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from lwcgen.explore.bounds import Bound, Bounds
from lwcgen.explore.cost import Cost, covers
from lwcgen.explore.space import as_seen_by, schedules, sharing_its_code
from lwcgen.explore.walk import promising_recipes
from lwcgen.recipe import SCHEDULE, Piece, Recipe

# A bound misses the copies that colouring adds, so a piece stays even if a few others have better
# bounds. The smaller it is, the cheaper it is to try, and the more may be ahead of it.
_BYTES_OF_RIVALS = 4000
_RIVALS_RANGE = (2, 8)


@dataclass(eq=False)
class Candidate:
    piece: Piece
    cost: Cost
    """A lower bound, until the piece is allocated."""
    is_exact: bool = False


@dataclass
class Family:
    """Pieces that agree on the key store, by the parts that they have."""

    recipes: list[Recipe] = field(default_factory=list)
    pieces: dict[tuple[str, ...], list[Candidate]] = field(default_factory=dict)


def families(bounds: Bounds) -> list[Family]:
    """They lack their key schedules, which most will never need. See `add_schedules`."""
    compiler, directions = bounds.compiler, bounds.compiler.job.directions
    by_store: dict[Hashable, Family] = defaultdict(Family)
    for recipe in promising_recipes(bounds):
        store = compiler.store_in_ram(recipe)
        by_store[store and store.identity].recipes.append(recipe)
    for family in by_store.values():
        for part in directions:
            alone = [Piece((part,), as_seen_by(recipe, part)) for recipe in family.recipes]
            _add(bounds, family, alone)
        if len(directions) > 1:
            _add(bounds, family, [Piece(directions, recipe) for recipe in family.recipes])
    return list(by_store.values())


def add_schedules(bounds: Bounds, family: Family) -> None:
    compiler = bounds.compiler
    _add(bounds, family, [Piece((SCHEDULE,), r) for r in schedules(compiler, family.recipes[0])])
    sharing = []
    for recipe in map(sharing_its_code, family.recipes):
        whole = bounds.of(Piece(compiler.parts, recipe))
        apart = [
            bounds.of(Piece(parts, recipe)) for parts in ((SCHEDULE,), compiler.job.directions)
        ]
        if whole and whole.cost.flash < sum(bound.cost.flash for bound in apart if bound):
            sharing.append(Piece(compiler.parts, recipe))
    _add(bounds, family, sharing)
    family.pieces.setdefault((SCHEDULE,), [])


def _add(bounds: Bounds, family: Family, pieces: list[Piece]) -> None:
    """The pieces all have the same parts."""
    distinct: dict[Hashable, tuple[Piece, Bound]] = {}
    for piece in pieces:
        if (bound := bounds.of(piece)) and _stands_alone(bounds, piece, bound):
            distinct.setdefault((bound.fingerprint, bound.cost), (piece, bound))
    kept: list[Bound] = []
    for piece, bound in sorted(distinct.values(), key=lambda entry: entry[1][:2]):
        least, most = _RIVALS_RANGE
        ahead = sum(covers(k.cost, bound.cost) and _is_no_riskier(k, bound) for k in kept)
        if ahead < min(max(_BYTES_OF_RIVALS // bound.cost.flash, least), most):
            kept.append(bound)
            family.pieces.setdefault(piece.parts, []).append(Candidate(piece, bound.cost))


def _stands_alone(bounds: Bounds, piece: Piece, bound: Bound) -> bool:
    """Parts are made together only if they gain by it, and both directions share one lookup."""
    if len(piece.parts) > 1:
        return bound.shares_code
    return not (bound.has_lookups and len(bounds.compiler.job.directions) > 1)


def _is_no_riskier(first: Bound, second: Bound) -> bool:
    return first.registers <= max(second.registers, 29)
