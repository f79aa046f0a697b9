"""Ciphers that decrypt by encrypting with their round keys and constants in reverse order."""

from lwcgen.ir.operations import Kind
from lwcgen.ir.steps import Shape, Step, Steps
from lwcgen.ir.trace import Op


def shared_by_both(encrypt: Steps, decrypt: Steps) -> Steps | None:
    """Encryption's steps, with one more wherever it moves on to the next key. None if no mirror."""
    if encrypt.entry != decrypt.entry or _shapes(encrypt) != _shapes(decrypt):
        return None
    keys = [key for step in encrypt.steps for key in step.keys]
    mirrored_keys = [max(keys) - key for step in decrypt.steps for key in step.keys]
    if keys != mirrored_keys or _constants(encrypt) != _constants(decrypt)[::-1]:
        return None
    steps, current = [], 0
    for step in encrypt.steps:
        if step.keys == (current + 1,):
            words = step.shape.inputs
            move = Op(Kind.NEXT_KEY, (), ())
            shape = Shape(words, (move,), tuple(range(words)), step.shape.bits[:words])
            steps.append(Step("Move to the next key, or back to the one before", shape, (), ()))
            current += 1
        elif step.keys not in ((), (current,)):
            return None
        steps.append(step)
    return Steps(encrypt.entry, tuple(steps))


def _shapes(steps: Steps) -> list[Shape]:
    return [step.shape for step in steps.steps]


def _constants(steps: Steps) -> list[tuple[int, ...]]:
    return [step.constants for step in steps.steps if step.constants]
