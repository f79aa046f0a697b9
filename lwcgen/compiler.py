"""The pipeline for one job: model and recipe to word IR, to machine code, to a listing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lwcgen.ir.plan import make_plan
from lwcgen.job import Job
from lwcgen.kernels.kernel import Kernel
from lwcgen.kernels.key_store import KeyStore
from lwcgen.modes.emit import emit_key_copy, emit_key_schedule, emit_mode, emit_sliding_schedule
from lwcgen.modes.in_memory import emit_mode_in_memory
from lwcgen.recipe import SCHEDULE, Piece, Recipe
from lwcgen.regalloc.allocate import allocate
from lwcgen.targets.avr.emitter import Module, UnsuitableError
from lwcgen.targets.avr.function import REGISTER_FILES, Body
from lwcgen.targets.avr.listing import Listing, joined, make_listing
from lwcgen.targets.avr.lookups import byte_table
from lwcgen.targets.avr.mirror import MirroredRounds
from lwcgen.word_level import WordLevel

# Small code is cheap to anneal, and there a single copy is a large share.
_EFFORT_FOR_ONE_INSTRUCTION = 180_000
_EFFORT_RANGE = (150, 2500)


@dataclass(frozen=True)
class Compiled:
    pieces: tuple[Piece, ...]
    method: str
    listing: Listing
    store: KeyStore | None
    """The round keys in RAM, if that is where they are."""
    round_key_bytes: int
    """The store, and any room after it that the key schedule needs."""

    @property
    def ram(self) -> int:
        return self.round_key_bytes + max(self.listing.stack.values())


class Compiler:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.words = WordLevel(job)
        self.file = REGISTER_FILES[job.abi]
        self.parts = (SCHEDULE, *job.directions) if job.keys == "ram" else job.directions

    def compile(self, pieces: Sequence[Piece], effort: int | None = None) -> Compiled:
        """`pieces` must have every part once, and agree on the key store."""
        pieces = sorted(pieces, key=lambda piece: self.parts.index(piece.parts[0]))
        names: set[str] = set()
        listing = joined([self.listing(self.lower(piece, names), effort) for piece in pieces])
        method, store = self.method(pieces), self.store_in_ram(pieces[0].recipe)
        return Compiled(tuple(pieces), method, listing, store, self.round_key_bytes(pieces[0]))

    def kernels(self, pieces: Sequence[Piece]) -> list[Kernel]:
        names = (piece.recipe.kernel for piece in pieces if piece.parts != (SCHEDULE,))
        return [self.words.kernels[name] for name in dict.fromkeys(names)]

    def method(self, pieces: Sequence[Piece]) -> str:
        return "; ".join(kernel.summary for kernel in self.kernels(pieces))

    def listing(self, module: Module, effort: int | None = None, checked: bool = True) -> Listing:
        if effort is None:
            least, most = _EFFORT_RANGE
            effort = min(max(_EFFORT_FOR_ONE_INSTRUCTION // module.length, least), most)
            if list(module.routines) == ["expand_key"]:
                effort //= 3
        allocation = allocate(module.unit(), self.file, effort, checked=checked)
        return make_listing(module, allocation, self.file.saved, self.job.part)

    def lower(self, piece: Piece, taken_names: set[str] | None = None) -> Module:
        """Machine code on variables. The names that it takes are added to `taken_names`."""
        job, recipe = self.job, piece.recipe
        idioms = replace(
            recipe.idioms,
            multiply=recipe.idioms.multiply and job.part.has_mul,
            secret_skips=recipe.idioms.secret_skips and job.strategy != "bitsliced",
        )
        module = Module(idioms, names=set() if taken_names is None else taken_names)
        self._share_lookups(module, piece.parts)
        if len(piece.parts) > 1 and not job.times(piece.parts[0]):
            module.untimed = frozenset({"expand_key"})
        shared = None
        for part in piece.parts:
            if part != SCHEDULE and self.words.kernels[recipe.kernel].in_memory:
                store = self.words.store(recipe, part)
                emit_mode_in_memory(module, job, recipe, part, self.words.sweeps, store)
            elif part != SCHEDULE:
                body = self.body(recipe, part)
                if recipe.mirrored:
                    shared = shared or MirroredRounds(
                        module, body.steps.steps, body.plan, body.store
                    )
                    body = replace(body, shared=shared, backward=part == "decrypt")
                emit_mode(module, job, recipe, part, body, self.words.lanes(recipe.kernel, part))
            elif recipe.schedule_window is None:
                emit_key_schedule(module, job, self.body(recipe, part))
            elif self.words.key_is_store:
                emit_key_copy(module, job)
            elif self.words.window and self.words.store(recipe, part).is_plain:
                emit_sliding_schedule(module, job, self.words.window, recipe.schedule_window)
            else:
                raise UnsuitableError("the key schedule cannot slide along these round keys")
        return module

    def body(self, recipe: Recipe, part: str) -> Body:
        steps = self.words.steps(recipe, part)
        structure = recipe.schedule_structure if part == SCHEDULE else recipe.structure
        held = recipe.schedule_held_bytes if part == SCHEDULE else recipe.held_bytes
        plan, store = make_plan(steps.steps, structure), self.words.store(recipe, part)
        return Body(steps, plan, store, recipe.key_reading, held)

    def _share_lookups(self, module: Module, parts: Sequence[str]) -> None:
        """Each table that every recipe needs is held by the first part that does."""
        owners = {byte_table(sbox): part for sbox, part in self.words.table_owners.items()}
        names = ("sbox" + f"_{n + 1}" * (n > 0) for n in range(len(owners)))
        module.lookup_names = dict(zip(owners, names, strict=True))
        module.borrowed = frozenset(table for table in owners if owners[table] not in parts)

    def store_in_ram(self, recipe: Recipe) -> KeyStore | None:
        return self.words.store(recipe, SCHEDULE) if self.job.keys == "ram" else None

    def round_key_bytes(self, piece: Piece) -> int:
        """0 unless the piece has the key schedule."""
        if SCHEDULE not in piece.parts:
            return 0
        size, window = self.words.store(piece.recipe, SCHEDULE).size, self.words.window
        if window is None or piece.recipe.schedule_window is None:
            return size
        # Guarded stores stay within the round keys, but a rotated load still looks one byte ahead.
        is_guarded = piece.recipe.schedule_window == "bytes-guarded"
        return size + (min(window.overrun, 1) if is_guarded else window.overrun)
