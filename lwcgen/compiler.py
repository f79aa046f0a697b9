"""The pipeline for one job: model and recipe to word IR, to machine code, to a listing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from lwcgen.ir.plan import make_plan
from lwcgen.ir.steps import Steps, cut_into_steps
from lwcgen.ir.trace import Trace, trace_cipher
from lwcgen.job import Job
from lwcgen.kernels import kernels_for
from lwcgen.kernels.complements import (
    KeyMasks,
    Programs,
    apply_offsets,
    find_offsets,
    key_masks_for,
)
from lwcgen.kernels.kernel import Kernel
from lwcgen.kernels.key_store import (
    KeyStore,
    masks_keeping,
    overlapped,
    plain_store,
    schedule_for_store,
    shared_bytes,
)
from lwcgen.kernels.sbox_programs import shortlist
from lwcgen.kernels.slicing import apply_kernel
from lwcgen.modes.emit import emit_key_schedule, emit_mode, independent_blocks
from lwcgen.recipe import KeyMasking, Recipe
from lwcgen.regalloc.allocate import allocate
from lwcgen.targets.avr.emitter import Module
from lwcgen.targets.avr.function import REGISTER_FILES, Body
from lwcgen.targets.avr.listing import Listing, make_listing

SCHEDULE = "schedule"


@dataclass(frozen=True)
class Compiled:
    recipe: Recipe
    effort: int
    kernel: Kernel
    listing: Listing
    store: KeyStore | None
    """The round keys in RAM, if that is where they are."""

    @property
    def round_key_bytes(self) -> int:
        return self.store.size if self.store else 0

    @property
    def ram(self) -> int:
        return self.round_key_bytes + max(self.listing.stack.values())


class Compiler:
    """Remembers the word-level stages, which many recipes have in common."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.traces: dict[str, Trace] = trace_cipher(job.cipher)._asdict()
        self.kernels = {k.name: k for k in kernels_for(job.cipher, self.traces["encrypt"])}
        self.file = REGISTER_FILES[job.abi]
        self.parts = (SCHEDULE, *job.directions) if job.keys == "ram" else job.directions
        self.circuits: Callable[[KeyMasking], list[Programs]] = cache(self._circuits)
        self.shared_key_bytes = shared_bytes(
            job.cipher, plain_store(self.traces[SCHEDULE], {}, None)
        )
        self._word_level = cache(self._rewrite)

    def compile(self, recipe: Recipe, effort: int) -> Compiled:
        module = self.lower(recipe, self.parts)
        allocation = allocate(module.unit(), self.file, effort)
        listing = make_listing(module, allocation, self.file.saved, self.job.part)
        return Compiled(
            recipe, effort, self.kernels[recipe.kernel], listing, self.store_in_ram(recipe)
        )

    def lower(self, recipe: Recipe, parts: Sequence[str]) -> Module:
        """Machine code on variables, for the key schedule and directions named in `parts`."""
        multiply = recipe.idioms.multiply and self.job.part.has_mul
        module = Module(replace(recipe.idioms, multiply=multiply))
        for part in parts:
            body = self.body(recipe, part)
            if part == SCHEDULE:
                emit_key_schedule(module, self.job, body)
            else:
                emit_mode(module, self.job, recipe, part, body, self.lanes(recipe.kernel, part))
        return module

    def body(self, recipe: Recipe, part: str) -> Body:
        steps, store = self.steps(recipe, part)
        structure = recipe.schedule_structure if part == SCHEDULE else recipe.structure
        return Body(steps, make_plan(steps.steps, structure), store)

    def steps(self, recipe: Recipe, part: str) -> tuple[Steps, KeyStore]:
        return self._word_level(recipe.kernel, recipe.circuits, recipe.key_masks, part)

    def store_in_ram(self, recipe: Recipe) -> KeyStore | None:
        return self.steps(recipe, SCHEDULE)[1] if self.job.keys == "ram" else None

    def lanes(self, kernel: str, direction: str) -> int:
        blocks = self.kernels[kernel].blocks
        return 1 if independent_blocks(self.job, direction) % blocks else blocks

    def _circuits(self, masking: KeyMasking) -> list[Programs]:
        traces = [self.traces[direction] for direction in self.job.directions]
        return shortlist(traces, partial(self._key_masks, masking))

    def _key_masks(self, masking: KeyMasking, trace: Trace, programs: Programs) -> KeyMasks:
        # One store in RAM serves both directions, so the first direction settles its masks.
        leader = self.traces[self.job.directions[0]] if self.job.keys == "ram" else trace
        masks = key_masks_for(leader, programs, alike=masking != "each")
        return masks_keeping(self.shared_key_bytes, masks) if masking == "overlapped" else masks

    def _rewrite(
        self, kernel_name: str, circuits: int, masking: KeyMasking, part: str
    ) -> tuple[Steps, KeyStore]:
        kernel, trace = self.kernels[kernel_name], self.traces[part]
        choices = self.circuits(masking)
        programs = choices[min(circuits, len(choices) - 1)]
        masks = self._key_masks(masking, trace, programs)
        store = plain_store(self.traces[SCHEDULE], masks, kernel.layout)
        if masking == "overlapped" and not kernel.layout:
            store = overlapped(store, self.shared_key_bytes)
        if part == SCHEDULE:
            return cut_into_steps(schedule_for_store(trace, store)), store
        trace = apply_offsets(trace, programs, find_offsets(trace, programs, masks))
        return cut_into_steps(apply_kernel(trace, kernel, self.lanes(kernel_name, part))), store
