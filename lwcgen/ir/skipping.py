"""Lets a first or last round that lacks a step run in the loop, which then jumps over that step."""

from collections.abc import Sequence
from dataclasses import replace

from lwcgen.ir.plan import longest_repetition
from lwcgen.ir.steps import Shape, Step


def with_skipped_steps(steps: Sequence[Step]) -> tuple[Step, ...]:
    return _extended(_extended(steps)[::-1])[::-1]


def _extended(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Fills the gap, if the steps after the main loop are those of an iteration but for one."""
    numbers: dict[Shape, int] = {}
    tokens = tuple(numbers.setdefault(step.shape, len(numbers)) for step in steps)
    if repetition := longest_repetition(tokens):
        _, end, period = repetition
        missing = steps[end - period]
        follows = tokens[end : end + 1] == tokens[end - period + 1 :][:1]
        if period > 1 and follows and _can_be_skipped(missing):
            return *steps[:end], replace(missing, is_skipped=True), *steps[end:]
    return tuple(steps)


def _can_be_skipped(step: Step) -> bool:
    """It reads nothing that a later step would miss, and leaves words like those it takes."""
    shape = step.shape
    sizes = tuple(shape.bits[value] for value in shape.outputs)
    return not (step.keys or step.constants) and sizes == shape.bits[: shape.inputs]
