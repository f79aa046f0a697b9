"""Ciphers that decrypt by encrypting with their round keys and constants in reverse order."""

from itertools import pairwise

from lwcgen.ir.operations import Kind
from lwcgen.ir.steps import Shape, Step, Steps
from lwcgen.ir.trace import Op


def shared_by_both(encrypt: Steps, decrypt: Steps, doubles_back: bool) -> Steps | None:
    """Encryption's steps, with one more wherever the key pointer must move. None if no mirror.

    If the store doubles back, reading moves the pointer, and only the middle needs such a step.
    """
    if encrypt.entry != decrypt.entry or _shapes(encrypt) != _shapes(decrypt):
        return None
    keys = [key for step in encrypt.steps for key in step.keys]
    mirrored_keys = [max(keys) - key for step in decrypt.steps for key in step.keys]
    if keys != mirrored_keys or _constants(encrypt) != _constants(decrypt)[::-1]:
        return None
    strides = {after - before for before, after in pairwise([-1, *keys])}
    if keys[0] or not strides <= ({1} if doubles_back else {0, 1}):
        return None
    moves_before = {len(keys) // 2} if doubles_back else set(keys[1:]) - {0}
    steps = []
    for step in encrypt.steps:
        if len(step.keys) > 1:
            return None
        if moves_before.intersection(step.keys):
            moves_before -= set(step.keys)
            words, move = step.shape.inputs, Op(Kind.NEXT_KEY, (), ())
            shape = Shape(words, (move,), tuple(range(words)), step.shape.bits[:words])
            steps.append(Step("Move to the keys that this direction reads next", shape, (), ()))
        steps.append(step)
    return Steps(encrypt.entry, tuple(steps))


def _shapes(steps: Steps) -> list[Shape]:
    return [step.shape for step in steps.steps]


def _constants(steps: Steps) -> list[tuple[int, ...]]:
    return [step.constants for step in steps.steps if step.constants]
